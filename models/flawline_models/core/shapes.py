"""Naming a defect by its shape, for lines with no classifier."""

from flawline_models.core.detector import Look

SHAPES = ("spot", "warp", "weft", "stain", "hole")
_LARGE_PX = 48


def shape_label(width_px: float, height_px: float, look: Look) -> str:
    """One of SHAPES, from the whole defect's box and look. A hole stays one in any shape, since it scores more."""
    if look is Look.HOLE:
        return "hole"
    if is_elongated(height_px, width_px):
        return "warp"
    if is_elongated(width_px, height_px):
        return "weft"
    return "stain" if look is Look.STAIN or min(width_px, height_px) >= _LARGE_PX else "spot"


def is_elongated(length_px: float, breadth_px: float) -> bool:
    return length_px >= max(4 * breadth_px, _LARGE_PX)
