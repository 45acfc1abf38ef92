"""The four-point system of ASTM D5430, in yards or metres."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from flawline.config.grading import Grading

MOST_POINTS = 4

DEFECT = np.dtype(
    [
        ("id", "i8"),
        ("across_mm", "f8"),
        ("along_mm", "f8"),
        ("width_mm", "f8"),
        ("length_mm", "f8"),
        ("score", "f8"),
        ("label", "O"),
    ]
)
Defects = NDArray[np.void]
"""Rows of DEFECT, in order along the roll."""


@dataclass(frozen=True)
class Unit:
    symbol: str
    mm: float
    steps_mm: tuple[float, float, float]
    """The largest defects that score 1, 2 and 3."""
    small_hole_mm: float

    def show(self, length_mm: float, decimals: int = 2) -> str:
        return f"{length_mm / self.mm:.{decimals}f} {self.symbol}"


UNITS = {
    "metres": Unit("m", 1000.0, (75.0, 150.0, 230.0), 25.0),
    "yards": Unit("yd", 914.4, (76.2, 152.4, 228.6), 25.4),
}


def defect_points(defects: Defects, grading: Grading) -> NDArray[np.int64]:
    """What each defect scores by itself."""
    unit, size_mm = UNITS[grading.units], np.maximum(defects["width_mm"], defects["length_mm"])
    holes, labels = {label.casefold() for label in grading.hole_labels}, defects["label"].tolist()
    spellings = {label for label in set(labels) if label.casefold() in holes}
    is_hole = np.fromiter(map(spellings.__contains__, labels), bool, len(labels))
    is_small = (size_mm <= unit.small_hole_mm) & (grading.holes == "by-size")
    return np.where(is_hole, np.where(is_small, 2, MOST_POINTS), np.searchsorted(unit.steps_mm, size_mm) + 1)


def is_running(defects: Defects, unit: Unit) -> NDArray[np.bool_]:
    running: NDArray[np.bool_] = defects["length_mm"] > unit.mm
    return running


def scores_in_each(lengths_mm: NDArray[np.float64], grading: Grading) -> NDArray[np.bool_]:
    """Which defects score in each metre or yard that they touch. The others score where their middle lies."""
    unit = UNITS[grading.units]
    return lengths_mm > (unit.steps_mm[-1] if grading.long_scores_in_each else unit.mm)


def unit_points(defects: Defects, length_mm: float, grading: Grading) -> NDArray[np.int64]:
    """The points of each metre or yard."""
    unit = UNITS[grading.units]
    count = max(1, math.ceil(length_mm / unit.mm - 1e-9))
    starts, lengths = defects["along_mm"], defects["length_mm"]
    middles = ((starts + lengths / 2) // unit.mm).clip(0, count - 1).astype(int)
    points = np.bincount(middles, defect_points(defects, grading), count).astype(np.int64)
    long = scores_in_each(lengths, grading)
    points[touched(starts[long], (starts + lengths)[long], unit.mm, count)] = MOST_POINTS
    return points.clip(max=MOST_POINTS)


def touched(starts: NDArray[np.float64], ends: NDArray[np.float64], step: float, count: int) -> NDArray[np.bool_]:
    """Which of `count` steps hold any part of the ranges. A range with no length touches the step where it lies."""
    first = np.floor(starts / step + 1e-9).clip(0, count - 1).astype(int)
    after = np.ceil(ends / step - 1e-9).clip(first + 1, count).astype(int)
    return np.cumsum(np.bincount(first, minlength=count + 1) - np.bincount(after, minlength=count + 1))[:count] > 0


def points_per_100(points: int, length_mm: float, width_mm: float, unit: Unit) -> float:
    """Per 100 m² or 100 yd²."""
    return points * 100 * unit.mm**2 / (length_mm * width_mm)


def allowance_per_mm(width_mm: float, grading: Grading) -> Fraction:
    """The points that each millimetre of first quality may have. It is exact, so a roll at the limit passes."""
    return exact(grading.max_points) * exact(width_mm) / (100 * exact(UNITS[grading.units].mm) ** 2)


def exact(value: float) -> Fraction:
    return Fraction(round(value * 1000), 1000)
