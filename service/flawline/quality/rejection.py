"""The defects that fail a roll whatever its points: those that run too far, and too many of the full width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from flawline.config.grading import Grading
from flawline.quality.coverage import Gap
from flawline.quality.points import UNITS, Defects, Unit, exact, touched
from flawline.quality.rectangles import Rectangle, covered_widths
from flawline.reasons import NARROW
from flawline.store.records import StoredBlindArea

FULL_WIDTH = 0.8
"""The share of the width from which a defect is of full width. A bar fades towards the selvedges."""

_SHORTEST_PIECE_MM = 20.0
_LONGEST_REACH_MM = 250.0
"""A piece of a running defect reaches its own length beyond each of its ends, but no more than this."""
_LANE_MM = 10.0
"""A piece also lies in the lane on each side of it, since the web wanders."""
_LEAST_SEEN = 0.25
"""A long run's pieces add up to this share of the limit, so that two marks beside a gap are none."""
_NARROWEST_PIECE = 0.1
"""Of a full-width defect, as a share of the width."""
_SKEW_MM = 10.0
"""How far a piece of a full-width defect reaches along the web, since the weft is seldom straight."""
_BAR_MM = 150.0
"""Full-width defects within this length count as one, and a band counts once for each such length."""

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class LongRun:
    """A defect, whole or in pieces, that runs for more than `max_running`."""

    along_mm: float
    length_mm: float


def find_long_runs(
    defects: Defects, gaps: Sequence[Gap], blind_areas: Sequence[StoredBlindArea], grading: Grading
) -> list[LongRun]:
    """In order. Runs that lie side by side count as one, and a run goes on through what was not seen."""
    if grading.max_running is None:
        return []
    limit_mm, unseen = grading.max_running * UNITS[grading.units].mm + 1e-6, _unseen_boxes(gaps, blind_areas)
    pieces = defects[defects["length_mm"] >= _SHORTEST_PIECE_MM]
    # Most pieces are in no long run even across all lanes, and going through the lanes is slow.
    _, is_in_long_run = _long_runs(pieces, unseen, limit_mm)
    pieces = pieces[is_in_long_run]
    first_lanes = pieces["across_mm"] // _LANE_MM - 1
    last_lanes = (pieces["across_mm"] + pieces["width_mm"]) // _LANE_MM + 1
    lefts_mm, rights_mm, found = unseen[:, 2], unseen[:, 3], [np.empty((0, 2))]
    # Any other lane holds only some of the pieces of the last of these before it.
    for lane in np.unique([*first_lanes, *(lefts_mm[np.isfinite(lefts_mm)] // _LANE_MM)]):
        within = (first_lanes <= lane) & (lane <= last_lanes)
        hidden = (lefts_mm < (lane + 1) * _LANE_MM) & (lane * _LANE_MM <= rights_mm)
        found.append(_long_runs(pieces[within], unseen[hidden], limit_mm)[0])
    starts_mm, ends_mm = np.concatenate(found).T
    return [LongRun(round(start, 1), round(end - start, 1)) for start, end in _joined(starts_mm, ends_mm).tolist()]


def _long_runs(pieces: Defects, unseen: _Floats, limit_mm: float) -> tuple[_Floats, NDArray[np.bool_]]:
    """The start and end of each, wherever its pieces lie across the web, and which pieces are in one."""
    tops_mm, bottoms_mm = pieces["along_mm"], pieces["along_mm"] + pieces["length_mm"]
    reach_mm = pieces["length_mm"].clip(max=_LONGEST_REACH_MM)
    reached = _joined(
        np.concatenate([tops_mm - reach_mm, unseen[:, 0]]), np.concatenate([bottoms_mm + reach_mm, unseen[:, 1]])
    )
    numbers = reached[:, 0].searchsorted(tops_mm, "right") - 1
    runs = np.full(reached.shape, (np.inf, -np.inf))
    np.minimum.at(runs[:, 0], numbers, tops_mm)
    np.maximum.at(runs[:, 1], numbers, bottoms_mm)
    seen_mm = np.bincount(numbers, pieces["length_mm"], len(runs))
    is_long = (runs[:, 1] - runs[:, 0] > limit_mm) & (seen_mm >= _LEAST_SEEN * limit_mm)
    return runs[is_long], is_long[numbers]


def _unseen_boxes(gaps: Sequence[Gap], blind_areas: Sequence[StoredBlindArea]) -> _Floats:
    """The top, bottom, left and right of each. A narrow column is left out, since it hides little of a lane."""
    wide = (area for area in blind_areas if area.reason not in NARROW)
    boxes = [
        *((gap.along_mm, gap.end_mm, -math.inf, math.inf) for gap in gaps),
        *(
            (area.along_mm, area.along_mm + area.length_mm, area.across_mm, area.across_mm + area.width_mm)
            for area in wide
        ),
    ]
    return np.array(boxes, float).reshape(-1, 4)


def _find_full_width(defects: Defects, width_mm: float) -> _Floats:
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


def count_full_width(defects: Defects, width_mm: float) -> int:
    return len(_bar_positions(_find_full_width(defects, width_mm)))


def full_width_in_each(defects: Defects, width_mm: float, unit: Unit, count: int) -> NDArray[np.int64]:
    """For each of `count` metres or yards. One that holds any part of a full-width defect has at least one."""
    lengths_mm = _find_full_width(defects, width_mm)
    numbers = (np.array(_bar_positions(lengths_mm)) // unit.mm).clip(0, count - 1).astype(int)
    holds_any = touched(lengths_mm[:, 0] + _SKEW_MM, lengths_mm[:, 1] - _SKEW_MM, unit.mm, count)
    return np.maximum(np.bincount(numbers, minlength=count), holds_any)


def _bar_positions(lengths_mm: _Floats) -> list[float]:
    """One for each of the fewest steps of _BAR_MM that cover the lengths. So two that grow into one count no less."""
    positions_mm, reached_mm = [], -math.inf
    for start_mm, end_mm in lengths_mm.tolist():
        reached_mm = max(reached_mm, start_mm)
        while reached_mm < end_mm:
            positions_mm.append(min(reached_mm + _SKEW_MM, end_mm - _SKEW_MM))
            reached_mm += _BAR_MM
    return positions_mm


def full_width_per_mm(limit: float, unit: Unit) -> Fraction:
    """The full-width defects that each millimetre of first quality may have."""
    return exact(limit) / (100 * exact(unit.mm))


def is_over_full_width_limit(count: int, length_mm: float, grading: Grading) -> bool:
    """However short a roll is, it may have one, unless the limit itself is below one."""
    if grading.max_full_width is None or count <= min(1, grading.max_full_width):
        return False
    return count > full_width_per_mm(grading.max_full_width, UNITS[grading.units]) * exact(length_mm)


def _joined(starts: _Floats, ends: _Floats) -> _Floats:
    """The start and end of each group of ranges that touch, in order."""
    order = np.argsort(starts, kind="stable")
    reached = np.maximum.accumulate(np.concatenate([[-np.inf], ends[order]]))
    firsts = np.flatnonzero(starts[order] > reached[:-1])
    return np.stack([starts[order][firsts], np.maximum.reduceat(ends[order], firsts)], axis=1)
