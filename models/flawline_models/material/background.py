"""Telling the background from the material by its level, which runs from 0 to 255."""

import math

CLIPPED = 250.0
_CONTRAST = 1.5
_CLEAR_OF_CLIPPING = 240.0
_HOLE_DEPTH = 0.85
"""A hole shows a level this far on the way from the material to the background."""
_DARK_HOLE, _LIGHT_HOLE = 0.28, 1.75
"""With no background to go by, what is this many times as light as the material is taken to be missing."""
BLACK = 2.0
"""Added to levels before they are compared, so that noise near black is no change."""
VISIBLE = 6.0
"""A darker background shows no change of light, and cannot be told from a shadow."""
LEAST_STEP = 0.05
_MARGIN_SHARE = 0.4
"""A backlight that is clipped at white shows only part of a change of light."""
ALIKE = 0.2


def stands_out(background: float, level: float) -> bool:
    """Whether material of this level can be told from the background by its level alone. NaN never does."""
    clipped = background >= CLIPPED and level < _CLEAR_OF_CLIPPING
    return clipped or abs(change(level, background)) > math.log(_CONTRAST)


def change(before: float, after: float) -> float:
    """The logarithm of the factor between two levels."""
    return math.log((after + BLACK) / (before + BLACK))


def looks_like(level: float, background: float) -> bool:
    return abs(change(background, level)) < ALIKE


def follows_light(cloth_change: float, margin_change: float) -> bool:
    """Whether the background changed with the cloth, as it does when the light changes."""
    least = min(_MARGIN_SHARE * max(abs(cloth_change), LEAST_STEP), 0.3)
    return cloth_change * margin_change > 0 and abs(margin_change) >= least


def hole_levels(background: float, level: float) -> tuple[float, float]:
    """A place that is darker than the first, or lighter than the second, shows no material."""
    if not stands_out(background, level):
        return _DARK_HOLE * level, min(_LIGHT_HOLE * level, max(CLIPPED, level + 2 * (255 - _CLEAR_OF_CLIPPING)))
    limit = level + _HOLE_DEPTH * (background - level)
    return (limit, math.inf) if background < level else (-math.inf, limit)
