"""A stretch of a roll as shapes to draw: along it from left to right, and across it downwards, all in percent."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from flawline.quality.assessment import Assessment
from flawline.quality.hide_grading import GradedHide
from flawline.quality.points import Defects, touched
from flawline.store.records import Hide, StoredBlindArea

MAX_MARKS = 1000
"""More defects than this are shown by their density, and only the largest one by one."""
MAX_HIDES = 100

_LARGEST = 100
_CELLS = (125, 20)
_SHADES = 5
_GAP_STEPS = 400


@dataclass(frozen=True)
class DefectMark:
    id: int
    label: str
    along_mm: float
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class MapWindow:
    """The part of the web that a picture shows."""

    from_mm: float
    to_mm: float
    left_mm: float
    right_mm: float

    def x(self, along_mm: float) -> float:
        return round(min(100, max(0, 100 * (along_mm - self.from_mm) / (self.to_mm - self.from_mm))), 2)

    def y(self, across_mm: float) -> float:
        return round(min(100, max(0, 100 * (across_mm - self.left_mm) / (self.right_mm - self.left_mm))), 2)

    def marks(self, defects: Defects) -> list[DefectMark]:
        marks = []
        for number, across_mm, along_mm, width_mm, length_mm, _, label in defects.tolist():
            x, y = self.x(along_mm), self.y(across_mm)
            width, height = round(self.x(along_mm + length_mm) - x, 2), round(self.y(across_mm + width_mm) - y, 2)
            marks.append(DefectMark(number, label, along_mm, x, y, width, height))
        return marks

    def path(self, polygons_mm: Iterable[NDArray[np.float64]]) -> str:
        """An SVG path in a box of 100 by 100."""
        return "".join(
            "M" + " ".join(f"{self.x(along):g},{self.y(across):g}" for across, along in polygon.tolist()) + "Z"
            for polygon in polygons_mm
        )


@dataclass(frozen=True)
class RollMap:
    window: MapWindow
    count: int
    marks: list[DefectMark]
    shades: list[str]
    """An SVG path for each level of density, from the lowest; empty while all defects have marks."""
    gaps: list[tuple[float, float]]
    """Where each starts, and its width."""
    unknown_gaps: list[float]
    blind_areas: list[tuple[float, float, float, float]]
    """The corner, width and height of each."""
    hides: list[GradedHide]
    outlines: str
    along_ticks: list[tuple[float, str]]
    across_ticks: list[tuple[float, str]]


def between(defects: Defects, from_mm: float, to_mm: float) -> Defects:
    within: NDArray[np.bool_] = (defects["along_mm"] <= to_mm) & (defects["along_mm"] + defects["length_mm"] >= from_mm)
    return defects[within]


def draw_map(roll: Assessment, from_mm: float = 0.0, to_mm: float = math.inf) -> RollMap:
    """The whole roll by default."""
    defects, unit, hides = roll.defects, roll.unit, roll.placed.hides
    end_mm = max(roll.roll.length_mm, defects["along_mm"].max(initial=0.0), 1.0)
    to_mm = min(to_mm, end_mm)
    from_mm = max(0.0, min(from_mm, to_mm - 1))
    rights_mm = (defects["across_mm"] + defects["width_mm"]).max(initial=roll.roll.width_mm or 100)
    boxes: list[Hide | StoredBlindArea] = [*hides, *roll.blind_areas]
    right_mm = max([float(rights_mm), *(box.across_mm + box.width_mm for box in boxes)])
    left_mm = min([float(defects["across_mm"].min(initial=0.0)), *(box.across_mm for box in boxes)])
    window = MapWindow(from_mm, max(float(to_mm), from_mm + 1), left_mm, math.ceil(right_mm / 20) * 20)

    shown = defects if (from_mm, to_mm) == (0, end_mm) else between(defects, from_mm, to_mm)
    crowded = len(shown) > MAX_MARKS
    sizes_mm = np.maximum(shown["width_mm"], shown["length_mm"])
    gaps = [gap for gap in roll.gaps if gap.end_mm >= from_mm and gap.along_mm <= to_mm]
    in_view = [graded for graded in roll.hides if from_mm - graded.hide.length_mm < graded.hide.along_mm < window.to_mm]
    outlined = in_view if len(in_view) <= MAX_HIDES else []
    return RollMap(
        window=window,
        count=len(shown),
        marks=window.marks(shown[np.argpartition(-sizes_mm, _LARGEST)[:_LARGEST]] if crowded else shown),
        shades=_shades(window, shown) if crowded else [],
        gaps=_bands(
            np.array([window.x(gap.along_mm) for gap in gaps]), np.array([window.x(gap.end_mm) for gap in gaps])
        ),
        unknown_gaps=sorted({round(window.x(gap.along_mm), 1) for gap in gaps if gap.unknown_length}),
        blind_areas=_blind_boxes(window, roll.blind_areas),
        hides=in_view,
        outlines=window.path(polygon for graded in outlined for polygon in graded.outline_mm),
        along_ticks=[
            (window.x(at * unit.mm), f"{at:.10g} {unit.symbol}")
            for at in _round_numbers(window.from_mm / unit.mm, window.to_mm / unit.mm, 8)
        ],
        across_ticks=[(window.y(at), f"{at:g}") for at in _round_numbers(window.left_mm, window.right_mm, 4)],
    )


def _shades(window: MapWindow, defects: Defects) -> list[str]:
    columns, rows = _CELLS
    column = (defects["along_mm"] - window.from_mm) / (window.to_mm - window.from_mm) * columns
    row = (defects["across_mm"] + defects["width_mm"] / 2 - window.left_mm) / (window.right_mm - window.left_mm) * rows
    counts = np.bincount(column.clip(0, columns - 1).astype(int) * rows + row.clip(0, rows - 1).astype(int))
    levels = np.ceil(_SHADES * np.sqrt(counts / counts.max()))
    width, height = 100 / columns, 100 / rows
    return [
        "".join(
            f"M{cell // rows * width:.4g},{cell % rows * height:g}h{width:g}v{height:g}h-{width:g}z"
            for cell in np.flatnonzero(levels == level).tolist()
        )
        for level in range(1, _SHADES + 1)
    ]


def _blind_boxes(window: MapWindow, areas: Iterable[StoredBlindArea]) -> list[tuple[float, float, float, float]]:
    """Widened to whole percents across the web, so that the narrowest column shows."""
    lanes = defaultdict[tuple[int, int], list[tuple[float, float]]](list)
    for area in areas:
        if (end_mm := area.along_mm + area.length_mm) > window.from_mm and area.along_mm < window.to_mm:
            top = min(99, math.floor(window.y(area.across_mm)))
            height = max(1, math.ceil(window.y(area.across_mm + area.width_mm)) - top)
            lanes[top, height].append((window.x(area.along_mm), window.x(end_mm)))
    return [(x, top, width, height) for (top, height), ends in lanes.items() for x, width in _bands(*np.array(ends).T)]


def _bands(starts: NDArray[np.float64], ends: NDArray[np.float64]) -> list[tuple[float, float]]:
    """Widened to whole steps, so that the shortest gap shows and a thousand make few shapes."""
    step = 100 / _GAP_STEPS
    unseen = touched(starts, ends, step, _GAP_STEPS).tolist()
    runs = (list(steps) for is_unseen, steps in groupby(range(_GAP_STEPS), unseen.__getitem__) if is_unseen)
    return [(run[0] * step, len(run) * step) for run in runs]


def _round_numbers(low: float, high: float, most: int) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * most >= high - low)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
