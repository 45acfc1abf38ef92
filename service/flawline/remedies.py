"""What a person can do about each reason for which a camera could not see the material."""

from flawline.reasons import Reason

WHOLE_WIDTH: dict[str, str] = {
    Reason.DARK: "check that the light is on, and that nothing covers the lens",
    Reason.SATURATED: "dim the light or shorten the exposure, and keep daylight out",
    Reason.NO_MATERIAL: "check that the material runs under the camera",
    Reason.WRONG_ARTICLE: "choose the article that is running, or check the focus",
    Reason.LIGHT_STEP: "check the lamp and its power supply, and switch off automatic exposure",
    Reason.LOST_PACKETS: "check the camera's cable and its network settings",
}
"""For lines that were not inspected at all. The other reasons for that are not faults of the picture."""


def remedy_between(reason: str, left_mm: float, right_mm: float) -> str:
    """For a part of the width."""
    middle_mm = (left_mm + right_mm) / 2
    if reason == Reason.DIRTY_LENS:
        return f"clean the lens at {middle_mm:.0f} mm"
    if reason == Reason.DEAD_PIXELS:
        return f"replace or correct the dead pixels at {middle_mm:.0f} mm"
    if reason == Reason.SATURATED:
        return f"check the lamp and look for glare between {left_mm:.0f} and {right_mm:.0f} mm"
    return f"check the lamp and the lens between {left_mm:.0f} and {right_mm:.0f} mm"
