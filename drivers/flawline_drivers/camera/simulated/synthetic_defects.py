"""How light and defects look on a simulated web."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flawline_drivers.camera.base import Lamp
from flawline_drivers.camera.simulated.layout import DefectPlacement
from flawline_drivers.camera.simulated.texture import BACKGROUND

Grid = NDArray[np.float64]

_DENT_SLOPE = 0.9
_DYE = np.array([1.45, 0.85, 0.6])


def irradiance(lamps: Sequence[Lamp], slope: Grid | float = 0.0) -> Grid:
    """Lambert's law, for a surface that rises along the web by `slope`. It is 1 under one axial lamp at full level."""
    total = np.zeros_like(slope, dtype=np.float64)
    for lamp in lamps:
        angle = math.radians(lamp.angle_deg)
        total += lamp.level * np.maximum(0, math.cos(angle) + slope * math.sin(angle))
    total /= np.hypot(1, slope)
    return total


def paint(patch: Grid, defect: DefectPlacement, u: Grid, v: Grid, lamps: Sequence[Lamp], lit: Grid) -> Grid:
    """Returns `patch` (channels, lines, columns) with the defect painted on it.

    `u` and `v` run from -1 to 1 across and along the defect's box, and `lit` is what a reflectance of 1 would read.
    """
    angle, radius = np.arctan2(v, u), np.hypot(u, v)
    ragged: Grid = radius / (
        0.9 + 0.06 * np.sin(3 * angle + defect.shape_angle) + 0.04 * np.sin(5 * angle - 2 * defect.shape_angle)
    )

    def inside(distance: Grid, sharpness: float) -> Grid:
        return np.clip((1 - distance) * sharpness, 0, 1)

    match defect.kind:
        case "hole":
            return patch + inside(ragged, 6) * (lit * BACKGROUND - patch)
        case "spot" | "roller-mark":
            return patch * (1 - 0.6 * inside(ragged, 3))
        case "stain":
            return patch * (1 - 0.35 * inside(ragged, 3))
        case "warp-line" | "running-line":
            cover: Grid = 0.85 * inside(abs(u), 3) * inside(abs(v), defect.length_mm / 2)
            return patch + cover * (lit * 0.45 - patch)
        case "weft-bar":
            return patch + inside(abs(v), 4) * inside(abs(u), 20) * (lit * 1.5 - patch) * 0.8
        case "cut":
            path = (u + 0.25 * (1 - u * u) * math.cos(defect.shape_angle)) * math.copysign(
                0.9, math.sin(defect.shape_angle)
            )
            return patch * (1 - 0.75 * inside(abs(v - path) * defect.length_mm / 1.4, 2) * inside(abs(u), 10))
        case "colour":
            dye: Grid | float = _DYE[:, None, None] if len(patch) == 3 else 0.8
            return patch * (1 + inside(ragged, 3) * (dye - 1))
        case "dent":
            # A dent has no colour of its own. Its height is -(1 - r²)², and only the slope shows.
            slope = _DENT_SLOPE * v * np.maximum(0, 1 - radius**2)
            return patch * irradiance(lamps, slope) / max(float(irradiance(lamps)), 1e-6)
