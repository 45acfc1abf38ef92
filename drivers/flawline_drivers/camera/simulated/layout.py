"""Where a simulated web's edges and defects lie, in mm. All cameras that share a seed see the same layout."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from flawline_drivers.camera.settings import DefectKind, SimulatedSettings

_DEFAULT_KINDS: dict[str, tuple[DefectKind, ...]] = {
    "weave": ("hole", "stain", "warp-line", "spot", "weft-bar"),
    "leather": ("cut", "stain", "hole", "spot", "dent"),
}
_SIZES_MM: dict[DefectKind, tuple[float, float]] = {
    "spot": (3.0, 3.0),
    "hole": (5.0, 6.0),
    "stain": (14.0, 18.0),
    "warp-line": (1.2, 45.0),
    "running-line": (1.2, 1500.0),
    "weft-bar": (90.0, 2.4),
    "colour": (18.0, 18.0),
    "dent": (10.0, 10.0),
    "cut": (16.0, 9.0),
}
_LONGEST_MM = 2000.0
_MARGIN_MM = 12.0
_HIDE_PITCH = 1.2


@dataclass(frozen=True, slots=True)
class DefectPlacement:
    """A defect's box on the web, in mm."""

    kind: DefectKind | Literal["roller-mark"]
    across_mm: float
    along_mm: float
    width_mm: float
    length_mm: float
    shape_angle: float
    """A random angle from 0 to 2π, which varies the defect's outline."""


def edges(settings: SimulatedSettings, along_mm: NDArray[np.float64]) -> NDArray[np.float64]:
    """The left and right edge at each place. Between hides they meet."""
    if settings.edges_mm is None:
        return np.empty((0, 2))
    left, right = settings.edges_mm

    def wave(length_mm: float) -> NDArray[np.float64]:
        return np.sin(along_mm * (math.tau / length_mm) + settings.seed % 1000 * length_mm)

    middle = (left + right) / 2 + 2.5 * wave(1730) + 1.0 * wave(410)
    halves = [(right - left) / 2 + 0.25 * wave(fray_mm) + 0.15 * wave(fray_mm / 3.7) for fray_mm in (37, 43)]
    if settings.hide_mm:
        place = (along_mm / settings.hide_mm % _HIDE_PITCH - _HIDE_PITCH / 2) * 2
        outline = np.sqrt(np.maximum(0, 1 - place**4))
        halves = [
            half * outline * (0.87 + 0.08 * wave(settings.hide_mm * lobe) + 0.04 * wave(settings.hide_mm * lobe / 2.9))
            for half, lobe in zip(halves, (0.53, 0.61), strict=True)
        ]
    return np.stack([middle - halves[0], middle + halves[1]], axis=1)


def drift_mm(
    settings: SimulatedSettings, defect: DefectPlacement, along_mm: NDArray[np.float64]
) -> NDArray[np.float64]:
    """How far a defect has moved across at each place. A running line wanders with the cloth, as dirt does not."""
    if defect.kind != "running-line" or settings.edges_mm is None:
        return np.zeros_like(along_mm)
    middles: NDArray[np.float64] = edges(settings, np.append(along_mm, defect.along_mm)).mean(1)
    return middles[:-1] - middles[-1:]


def place_defects(settings: SimulatedSettings, start_mm: float, end_mm: float) -> Iterator[DefectPlacement]:
    """Yields every defect that the camera sees between two places along the web, and possibly some nearby."""
    kinds = settings.defects or _DEFAULT_KINDS[settings.material]
    # A web with no edges is endless across too, and is planted in lanes as wide as the picture.
    lane_mm = settings.width_px * settings.mm_per_px
    position = settings.offset_mm / lane_mm
    for lane in [0] if settings.edges_mm else range(math.floor(position), math.ceil(position) + 1):
        sides = lane * lane_mm, (lane + 1) * lane_mm
        if settings.defects_per_m:
            slot_mm = 1000 / settings.defects_per_m
            reach_mm = _LONGEST_MM if "running-line" in kinds else slot_mm
            for slot in range(max(0, int((start_mm - reach_mm) // slot_mm)), int(end_mm // slot_mm) + 1):
                rng = random.Random(f"{settings.seed} {lane} {slot}")
                kind = kinds[slot % len(kinds)]
                width_mm, length_mm = (size * rng.uniform(0.8, 1.3) for size in _SIZES_MM[kind])
                if kind != "running-line":
                    length_mm = min(length_mm, slot_mm / 2)
                along_mm = slot * slot_mm + slot_mm / 5 + rng.random() * max(0, slot_mm * 0.6 - length_mm)
                if along_mm < end_mm and along_mm + length_mm > start_mm:
                    yield from _place_across(settings, sides, kind, along_mm, width_mm, length_mm, rng)
        if settings.roller_mm:
            rng = random.Random(f"{settings.seed} {lane} roller")
            left, right = settings.edges_mm or sides
            across_mm = left + (right - left) * rng.uniform(0.3, 0.7)
            for turn in range(int(start_mm // settings.roller_mm), int(end_mm // settings.roller_mm) + 1):
                mark = DefectPlacement("roller-mark", across_mm, (turn + 0.5) * settings.roller_mm, 5.0, 3.5, 1.0)
                left, right = _usable_span(settings, sides, mark.along_mm, mark.length_mm)
                if left <= across_mm <= right - mark.width_mm:
                    yield mark


def _usable_span(
    settings: SimulatedSettings, sides: tuple[float, float], along_mm: float, length_mm: float
) -> list[float]:
    """The span across that is well inside the material over this whole length."""
    left, right = sides
    if settings.edges_mm:
        outline = edges(settings, np.linspace(along_mm - _MARGIN_MM, along_mm + length_mm + _MARGIN_MM, 64))
        left, right = float(outline[:, 0].max()), float(outline[:, 1].min())
    margin_mm = min(_MARGIN_MM, (sides[1] - sides[0]) / 5)
    return [left + margin_mm, right - margin_mm]


def _place_across(
    settings: SimulatedSettings,
    sides: tuple[float, float],
    kind: DefectKind,
    along_mm: float,
    width_mm: float,
    length_mm: float,
    rng: random.Random,
) -> Iterator[DefectPlacement]:
    left, right = _usable_span(settings, sides, along_mm, length_mm)
    if right - left > 3:
        width_mm = min(width_mm, right - left)
        across_mm = rng.uniform(left, right - width_mm)
        yield DefectPlacement(kind, across_mm, along_mm, width_mm, length_mm, rng.uniform(0, math.tau))
