"""What calibration tells the user: the false-alarm rate to expect, and whether there was enough material."""


def calibration_report(
    *, area_m2: float, enough_m2: float, budget: float | None, alarms: int, held_out_share: float = 1.0
) -> list[str]:
    """`alarms` counts the tiles of good material that reach a threshold. `budget` is None if a paper's rule set it."""
    aim = f"for {budget:g} false alarms per 100 m²" if budget else "by the paper's rule"
    material = "held-out good material"
    if held_out_share < 1:
        material = f"good material, {held_out_share:.0%} of it left out of the learning"
    if area_m2 < enough_m2:
        amount = f"This is little material. Give {enough_m2:.2g} m² or more for a sound threshold."
    else:
        amount = "This is enough material for a sound threshold."
    return [
        f"The threshold was set {aim}, on {area_m2:.3g} m² of {material}.",
        _outlook(area_m2, budget, alarms),
        amount,
    ]


def _outlook(area_m2: float, budget: float | None, alarms: int) -> str:
    if alarms:
        cause = ", taken for defects that nobody noticed" if budget else ""
        return (
            f"That material raised {alarms} {'alarm' if alarms == 1 else 'alarms'}{cause}. Look with `flawline inspect "
            f"--overlays`: if such marks are acceptable, expect about {100 * alarms / area_m2:,.0f} per 100 m², or set "
            "a minimum defect size or a lower sensitivity."
        )
    if budget and area_m2 < 100 / budget:
        return "That material raised no alarm. The rate is an extrapolation, so watch the first roll."
    return "That material raised no alarm."
