"""The cuts that give the most first-quality length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, groupby

import numpy as np

from flawline.config.grading import Grading
from flawline.quality.blind_areas import PartialGap, lost_before_mm
from flawline.quality.coverage import Gap
from flawline.quality.points import (
    UNITS,
    Defects,
    allowance_per_mm,
    is_running,
    points_per_100,
    touched,
    unit_points,
)
from flawline.quality.rejection import LongRun, full_width_in_each, full_width_per_mm
from flawline.reasons import NARROW
from flawline.store.records import StoredBlindArea


@dataclass(frozen=True)
class CutPiece:
    along_mm: float
    length_mm: float
    points: int
    points_per_100: float


@dataclass(frozen=True)
class _CutPoint:
    """A place where a piece may begin or end."""

    number: int
    """Whole metres or yards from the roll's start."""
    at_um: int
    excess: int
    """The points before it less their allowance, scaled to a whole number. A piece is good if this does not rise."""
    full_width_excess: int
    """The same for the full-width defects."""


def barred_lengths(
    gaps: Sequence[Gap],
    blind_areas: Sequence[StoredBlindArea],
    partial_gaps: Sequence[PartialGap],
    long_runs: Sequence[LongRun],
    grading: Grading,
) -> list[tuple[float, float]]:
    """Where no piece may lie. Narrow columns are let through while they hide no more of the width than a roll may."""
    most_share = grading.max_uninspected_percent / 100 + 1e-9
    return [
        *((gap.along_mm, gap.end_mm) for gap in gaps),
        *((area.along_mm, area.along_mm + area.length_mm) for area in blind_areas if area.reason not in NARROW),
        *((gap.along_mm, gap.end_mm) for gap in partial_gaps if gap.share > most_share),
        *((run.along_mm, run.along_mm + run.length_mm) for run in long_runs),
    ]


def plan_cuts(
    defects: Defects,
    barred_mm: Sequence[tuple[float, float]],
    partial_gaps: Sequence[PartialGap],
    length_mm: float,
    width_mm: float,
    grading: Grading,
) -> list[CutPiece]:
    """The pieces to keep: the most length, in the fewest pieces.

    Cuts fall on whole metres or yards, and through no defect but a running one. No piece holds any part of a barred
    length, and only its inspected area earns an allowance.
    """
    unit, points = UNITS[grading.units], unit_points(defects, length_mm, grading)
    totals, count = [0, *accumulate(points.tolist())], len(points)
    places_um = [round(min(number * unit.mm, length_mm) * 1000) for number in range(count + 1)]
    lost_mm = lost_before_mm(partial_gaps, [at_um / 1000 for at_um in places_um])
    seen_um = [at_um - round(lost * 1000) for at_um, lost in zip(places_um, lost_mm, strict=True)]
    excess, full_width_excess = _excess(totals, seen_um, allowance_per_mm(width_mm, grading)), [0] * (count + 1)
    if grading.max_full_width is not None and (in_each := full_width_in_each(defects, width_mm, unit, count)).any():
        bars = [0, *accumulate(in_each.tolist())]
        full_width_excess = _excess(bars, seen_um, full_width_per_mm(grading.max_full_width, unit))
    cut_points = list(map(_CutPoint, range(count + 1), places_um, excess, full_width_excess, strict=True))
    short = defects[~is_running(defects, unit)]
    next_marks = np.floor(short["along_mm"] / unit.mm + 1e-9) + 1
    crossed = set(next_marks[next_marks * unit.mm + 1e-6 < short["along_mm"] + short["length_mm"]].tolist()) - {count}
    starts_mm, ends_mm = np.array(barred_mm, float).reshape(-1, 2).T
    unseen = touched(starts_mm, ends_mm, unit.mm, count)

    pieces = []
    for is_unseen, group in groupby(range(count), key=unseen.tolist().__getitem__):
        if is_unseen:
            continue
        numbers = list(group)
        usable = [cut for cut in cut_points[numbers[0] : numbers[-1] + 2] if cut.number not in crossed]
        for start, end in _best_pieces(usable, max(1, round(grading.min_piece * unit.mm * 1000))):
            piece_mm, held = (end.at_um - start.at_um) / 1000, totals[end.number] - totals[start.number]
            seen_mm = (seen_um[end.number] - seen_um[start.number]) / 1000
            pieces.append(CutPiece(start.at_um / 1000, piece_mm, held, points_per_100(held, seen_mm, width_mm, unit)))
    return pieces


def _excess(totals: Sequence[int], seen_um: Sequence[int], allowance_per_mm: Fraction) -> list[int]:
    allowed, per_um = (allowance_per_mm / 1000).as_integer_ratio()
    return [total * per_um - seen * allowed for total, seen in zip(totals, seen_um, strict=True)]


def _ranks(values: Iterable[int]) -> dict[int, int]:
    """From 1 for the highest."""
    return {value: rank for rank, value in enumerate(sorted(set(values), reverse=True), 1)}


def _best_pieces(cut_points: Sequence[_CutPoint], shortest_um: int) -> list[tuple[_CutPoint, _CutPoint]]:
    """Dynamic programming over the marks, in n log² n.

    A piece that ends at a mark may start at any mark that is far enough back and at which neither excess is lower. A
    Fenwick tree over the ranks of both gives the best such start.
    """
    ranks, rows = _ranks(cut.excess for cut in cut_points), _ranks(cut.full_width_excess for cut in cut_points)
    tree: list[dict[int, tuple[int, int, int]]] = [{} for _ in range(len(rows) + 1)]
    best = [(0, 0)] * len(cut_points)
    """Up to each mark: the length kept, and the number of pieces negated."""
    starts: list[int | None] = [None] * len(cut_points)
    entered = 0
    for index, cut in enumerate(cut_points[1:], 1):
        while cut_points[entered].at_um + shortest_um <= cut.at_um:
            offer = (best[entered][0] - cut_points[entered].at_um, best[entered][1] - 1, entered)
            row = rows[cut_points[entered].full_width_excess]
            while row <= len(rows):
                nodes, rank = tree[row], ranks[cut_points[entered].excess]
                # Each further node covers this one, so it holds an offer that is no worse.
                while rank <= len(ranks) and offer >= nodes.get(rank, offer):
                    nodes[rank] = offer
                    rank += rank & -rank
                row += row & -row
            entered += 1
        best[index], row = best[index - 1], rows[cut.full_width_excess]
        while row:
            nodes, rank = tree[row], ranks[cut.excess]
            while rank:
                if (found := nodes.get(rank)) and (plan := (found[0] + cut.at_um, found[1])) > best[index]:
                    best[index], starts[index] = plan, found[2]
                rank -= rank & -rank
            row -= row & -row

    pieces, index = [], len(cut_points) - 1
    while index > 0:
        if (start := starts[index]) is None:
            index -= 1
        else:
            pieces.append((cut_points[start], cut_points[index]))
            index = start
    return pieces[::-1]
