"""Naming a defect by its shape, for lines with no classifier."""

SHAPES = ("spot", "warp", "weft", "stain", "hole")


def shape_label(width_px: float, height_px: float, look: str) -> str:
    """One of SHAPES, from the whole defect's box and the look of its strongest finding."""
    if height_px >= max(4 * width_px, 48):
        return "warp"
    if width_px >= max(4 * height_px, 48):
        return "weft"
    return look or ("stain" if min(width_px, height_px) >= 48 else "spot")
