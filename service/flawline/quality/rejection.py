"""The defects that fail a roll whatever its points: those that run too far, and too many of the full width."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from flawline.config.grading import Grading
from flawline.quality.points import UNITS, Defects, Unit, exact
from flawline.quality.rectangles import Rectangle, covered_widths

FULL_WIDTH = 0.8
"""The share of the width from which a defect is of full width. A bar fades towards the selvedges."""

_SHORTEST_PIECE_MM = 20.0
_LONGEST_REACH_MM = 500.0
"""A piece of a running defect reaches its own length beyond each of its ends, but no more than this."""
_LANE_MM = 25.0
"""A piece also lies in the lane on each side of it, since the web wanders."""
_NARROWEST_PIECE = 0.1
"""Of a full-width defect, as a share of the width."""
_SKEW_MM = 10.0
"""How far a piece of a full-width defect reaches along the web, since the weft is seldom straight."""

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class LongRun:
    """A defect, whole or in pieces, that runs for more than `max_running`."""

    along_mm: float
    length_mm: float


def find_long_runs(defects: Defects, grading: Grading) -> list[LongRun]:
    """In order. Runs that lie side by side count as one."""
    if grading.max_running is None:
        return []
    pieces = defects[defects["length_mm"] >= _SHORTEST_PIECE_MM]
    reach_mm = pieces["length_mm"].clip(max=_LONGEST_REACH_MM)
    starts_mm, ends_mm = pieces["along_mm"].copy(), pieces["along_mm"] + pieces["length_mm"]
    first_lanes = pieces["across_mm"] // _LANE_MM - 1
    last_lanes = (pieces["across_mm"] + pieces["width_mm"]) // _LANE_MM + 1
    limit_mm, found = grading.max_running * UNITS[grading.units].mm + 1e-6, [np.empty((0, 2))]
    # Any other lane holds only some of the pieces of the last of these before it.
    for lane in np.unique(first_lanes):
        within = (first_lanes <= lane) & (lane <= last_lanes)
        runs = _joined(starts_mm[within], ends_mm[within], reach_mm[within])
        found.append(runs[runs[:, 1] - runs[:, 0] > limit_mm])
    starts_mm, ends_mm = np.concatenate(found).T
    return [LongRun(round(start, 1), round(end - start, 1)) for start, end in _joined(starts_mm, ends_mm).tolist()]


def find_full_width(defects: Defects, width_mm: float) -> _Floats:
    """The start and end of each length that holds a full-width defect, whole or in pieces, in order."""
    least_mm = FULL_WIDTH * width_mm
    wide = defects[(defects["width_mm"] >= _NARROWEST_PIECE * width_mm) & (width_mm > 0)]
    tops_mm, bottoms_mm = wide["along_mm"] - _SKEW_MM, wide["along_mm"] + wide["length_mm"] + _SKEW_MM
    # Pieces that are too narrow even side by side are left out first, since the exact sum is slow.
    groups = _joined(tops_mm, bottoms_mm)[:, 0].searchsorted(tops_mm, "right") - 1
    enough = np.bincount(groups, wide["width_mm"])[groups] >= least_mm
    boxes = np.stack([wide["across_mm"], tops_mm, wide["across_mm"] + wide["width_mm"], bottoms_mm], axis=1)
    covered = np.array(list(covered_widths(map(Rectangle._make, boxes[enough].tolist())))).reshape(-1, 3)
    tops_mm, bottoms_mm, _ = covered[covered[:, 2] >= least_mm - 1e-6].T
    return _joined(tops_mm, bottoms_mm)


def count_full_width(defects: Defects, width_mm: float, grading: Grading) -> int:
    """The fewest metres or yards that cover them all. So two that grow into one count no less."""
    unit_mm, count, reached_mm = UNITS[grading.units].mm, 0, -math.inf
    for start_mm, end_mm in find_full_width(defects, width_mm).tolist():
        reached_mm = max(reached_mm, start_mm)
        more = max(0, math.ceil((end_mm - reached_mm) / unit_mm))
        count, reached_mm = count + more, reached_mm + more * unit_mm
    return count


def full_width_per_mm(limit: float, unit: Unit) -> Fraction:
    """The full-width defects that each millimetre of first quality may have."""
    return exact(limit) / (100 * exact(unit.mm))


def is_over_full_width_limit(count: int, length_mm: float, grading: Grading) -> bool:
    """However short a roll is, it may have one, unless the limit itself is below one."""
    if grading.max_full_width is None or count <= min(1, grading.max_full_width):
        return False
    return count > full_width_per_mm(grading.max_full_width, UNITS[grading.units]) * exact(length_mm)


def _joined(starts: _Floats, ends: _Floats, reach: _Floats | float = 0.0) -> _Floats:
    """The start and end of each group of ranges that touch when each is lengthened by its reach, in order."""
    order = np.argsort(starts - reach, kind="stable")
    reached = np.maximum.accumulate(np.concatenate([[-np.inf], (ends + reach)[order]]))
    firsts = np.flatnonzero((starts - reach)[order] > reached[:-1])
    return np.stack([np.minimum.reduceat(starts[order], firsts), np.maximum.reduceat(ends[order], firsts)], axis=1)
