"""A hide's defects, usable share and grade."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline.config.grading import Grading
from flawline.quality.blind_areas import rectangle_of
from flawline.quality.coverage import Gap
from flawline.quality.hides import ROW_MM, read_runs
from flawline.quality.rectangles import Rectangle, covered_mm2, parts_within
from flawline.quality.rolls import StoredRoll
from flawline.reasons import NARROW
from flawline.store.records import Hide

REJECTED = "rejected"
NOT_GRADED = "not graded"

_BOX = ["id", "across_mm", "along_mm", "width_mm", "length_mm"]
_Box = tuple[int, float, float, float, float]


@dataclass(frozen=True)
class GradedHide:
    hide: Hide
    defects: tuple[int, ...]
    usable_percent: float
    grade: str
    reason: str
    """Why it is not graded."""

    @property
    def outline_mm(self) -> list[NDArray[np.float64]]:
        """Polygons around the hide and its holes, whose corners are across the belt and along the roll."""
        contours, _ = cv2.findContours(_cells(self.hide).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        corner = np.array([self.hide.across_mm, self.hide.along_mm]) + ROW_MM / 2
        return [corner + ROW_MM * cv2.approxPolyDP(contour, 0.9, closed=True)[:, 0] for contour in contours]


def grade_hides(stored: StoredRoll, gaps: Sequence[Gap], grading: Grading, not_graded_reason: str) -> list[GradedHide]:
    """`not_graded_reason` is a reason to grade none."""
    defects, length_mm = stored.defects, stored.roll.length_mm
    wide = [rectangle_of(area) for area in stored.blind_areas if area.reason not in NARROW]
    narrow = [rectangle_of(area) for area in stored.blind_areas if area.reason in NARROW]
    starts_mm = np.ascontiguousarray(defects["along_mm"])
    reach_mm = np.maximum.accumulate(starts_mm + defects["length_mm"])
    graded = []
    for hide in stored.hides:
        # An outline is known to a row, so what lies within a row of it may have cut the hide short.
        top_mm, bottom_mm = hide.along_mm - ROW_MM, hide.along_mm + hide.length_mm + ROW_MM
        near = defects[reach_mm.searchsorted(top_mm) : starts_mm.searchsorted(bottom_mm)]
        own, usable_percent = _defects_and_usable_percent(hide, tuple(near[_BOX].tolist()), grading.hide_margin_mm)
        next_gap = bisect_left(gaps, top_mm, key=lambda gap: gap.end_mm)
        box = Rectangle(hide.across_mm - ROW_MM, top_mm, hide.across_mm + hide.width_mm + ROW_MM, bottom_mm)
        if (
            (next_gap < len(gaps) and gaps[next_gap].along_mm <= bottom_mm)
            or parts_within(wide, box)
            or 100 * covered_mm2(parts_within(narrow, box)) > grading.max_uninspected_percent * hide.area_mm2
        ):
            reason = "part of it was not inspected"
        elif hide.along_mm < ROW_MM or hide.along_mm + hide.length_mm > length_mm - ROW_MM / 2:
            reason = "it crosses an end of the roll"
        else:
            reason = not_graded_reason
        met = (
            grade.name
            for grade in grading.hide_grades
            if usable_percent >= grade.min_usable_percent
            and (grade.max_defects is None or len(own) <= grade.max_defects)
        )
        graded.append(GradedHide(hide, own, usable_percent, NOT_GRADED if reason else next(met, REJECTED), reason))
    return graded


@lru_cache(4096)  # A running roll is graded again every few seconds, and only its last hides change.
def _defects_and_usable_percent(hide: Hide, near: tuple[_Box, ...], margin_mm: float) -> tuple[tuple[int, ...], float]:
    """The defects that lie on the hide, and the percentage of it that is clear of them and their margins.

    A hole counts as leather that is lost, or it would cost less than a stain of its size.
    """
    leather = _cells(hide)
    usable, whole, own = leather.copy(), leather.copy(), []
    with_holes = _filled(leather) if near else leather
    for number, across_mm, along_mm, width_mm, length_mm in near:
        box = (along_mm - hide.along_mm, across_mm - hide.across_mm, length_mm, width_mm)
        if leather[_around(*box, ROW_MM)].any():
            own.append(number)
            whole[_around(*box, ROW_MM)] = with_holes[_around(*box, ROW_MM)]
            usable[_around(*box, max(margin_mm, ROW_MM / 2))] = False
    return tuple(own), round(100 * int(usable.sum()) / max(1, int(whole.sum())), 1)


def _filled(cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """With all that they enclose."""
    outside = np.pad(cells, 1).astype(np.uint8)
    cv2.floodFill(outside, None, (0, 0), 2)
    filled: NDArray[np.bool_] = outside[1:-1, 1:-1] != 2
    return filled


def _cells(hide: Hide) -> NDArray[np.bool_]:
    """Where the hide lies, in squares of ROW_MM."""
    rows, lefts, rights = read_runs(hide.runs).T
    width = round(hide.width_mm / ROW_MM) + 2
    edges = (np.stack([lefts, rights], axis=1) / ROW_MM).round().astype(int) + rows[:, None] * width
    lengths = np.diff(edges.ravel(), prepend=0, append=(rows[-1] + 1) * width)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(-1, width)


def _around(top_mm: float, left_mm: float, length_mm: float, width_mm: float, margin_mm: float) -> tuple[slice, ...]:
    return tuple(
        slice(max(0, round((start - margin_mm) / ROW_MM)), max(0, round((start + size + margin_mm) / ROW_MM)))
        for start, size in ((top_mm, length_mm), (left_mm, width_mm))
    )
