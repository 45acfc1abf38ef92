"""Defects that come again at one place across the web, at a fixed distance along it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from flawline.config.grading import Roller
from flawline.quality.points import Defects

MIN_MARKS = 4
PERIODS_MM = (50.0, 10_000.0)
ROLLER_FIT = 0.02
"""Cloth stretches and slips on a roller, so the period may differ from the circumference by this share."""

_SIDEWAYS_MM = 6.0
"""How far a mark may lie across from the one before."""
_NEIGHBOURS = 4
_TRIAL_TURNS = 10
_MISSED_TURNS = 5
_CHANCE = 0.002
"""The accepted chance that a roll of scattered defects shows a repeat."""

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Repeat:
    period_mm: float
    diameter_mm: float
    """Of a roller that would leave these marks."""
    across_mm: float
    along_mm: float
    length_mm: float
    """From the first mark to the last."""
    defects: tuple[int, ...]
    rollers: tuple[str, ...]
    """Those whose circumference fits, the closest first."""


def find_repeats(defects: Defects, rollers: Sequence[Roller]) -> list[Repeat]:
    """Each pair of near neighbours proposes a period. One that later marks bear out is followed both ways."""
    if len(defects) < MIN_MARKS:
        return []
    lanes = _Lanes(defects["across_mm"] + defects["width_mm"] / 2, defects["along_mm"] + defects["length_mm"] / 2)
    follower, repeats = _RepeatFollower(lanes), []
    for first, second, period_mm in lanes.proposals():
        if not (marks := follower.follow(first, second, period_mm)):
            continue
        places, along_mm = list(marks.values()), lanes.along_mm[list(marks.values())]
        period_mm = float(np.polyfit(list(marks), along_mm, 1)[0])
        misfits = sorted((abs(math.pi * roller.diameter_mm / period_mm - 1), roller.name) for roller in rollers)
        repeats.append(
            Repeat(
                period_mm=round(period_mm, 1),
                diameter_mm=round(period_mm / math.pi, 1),
                across_mm=round(median(lanes.across_mm[places].tolist()), 1),
                along_mm=round(float(along_mm[0]), 1),
                length_mm=round(float(along_mm[-1] - along_mm[0]), 1),
                defects=tuple(defects["id"][places].tolist()),
                rollers=tuple(name for misfit, name in misfits if misfit <= ROLLER_FIT),
            )
        )
    return sorted(repeats, key=lambda repeat: -len(repeat.defects))


def _tolerance_mm(period_mm: _Floats | float) -> _Floats:
    return np.add(3.0, np.multiply(0.005, period_mm))


class _Lanes:
    """The defects' middles, sorted by lane and then along. Lanes overlap by half, so near marks share one."""

    def __init__(self, across_mm: _Floats, along_mm: _Floats) -> None:
        self.across_mm, self.along_mm = across_mm, along_mm
        self._lane_mm = float(along_mm.max()) + 2 * (_TRIAL_TURNS + 2) * PERIODS_MM[1]
        lanes = across_mm // (2 * _SIDEWAYS_MM)
        keys = np.concatenate([lanes * self._lane_mm + along_mm, (lanes + 1) * self._lane_mm + along_mm])
        order = np.argsort(keys)
        self.keys, self.members = keys[order], order % len(along_mm)

    def key(self, across_mm: float, along_mm: float) -> float:
        """In the lane that holds everything within _SIDEWAYS_MM."""
        return round(across_mm / (2 * _SIDEWAYS_MM)) * self._lane_mm + along_mm

    def proposals(self) -> list[tuple[int, int, float]]:
        """Pairs of defects, with a period that too many later marks fit for chance. Short periods come first."""
        keys, across_mm = self.keys, self.across_mm[self.members]
        first = np.concatenate([np.arange(len(keys) - step) for step in range(1, _NEIGHBOURS + 1)])
        second = np.concatenate([np.arange(step, len(keys)) for step in range(1, _NEIGHBOURS + 1)])
        periods = keys[second] - keys[first]
        plausible = (periods >= PERIODS_MM[0]) & (periods <= PERIODS_MM[1])
        plausible &= abs(across_mm[second] - across_mm[first]) <= _SIDEWAYS_MM
        first, second, periods = first[plausible], second[plausible], periods[plausible]

        last, last_turn, hits = second.copy(), np.ones(len(first), int), np.zeros(len(first), int)
        for turn in range(2, _TRIAL_TURNS + 2):
            alive = np.flatnonzero(turn - last_turn <= 3)
            period = periods[alive]
            expected, tolerance = keys[first[alive]] + turn * period, _tolerance_mm(period)
            found = np.searchsorted(keys, expected - tolerance).clip(max=len(keys) - 1)
            hit = abs(keys[found] - expected) <= tolerance
            hit &= abs(across_mm[found] - across_mm[last[alive]]) <= _SIDEWAYS_MM
            alive, found = alive[hit], found[hit]
            last[alive], last_turn[alive], periods[alive] = found, turn, (keys[found] - keys[first[alive]]) / turn
            hits[alive] += 1

        # The other defects in the lane between the first mark and the last say how easily a turn is hit by accident.
        others = last - first - hits - 1
        accident = (2 * _tolerance_mm(periods) * (others + 1) / (keys[last] - keys[first])).clip(max=1)
        ways = np.array([[math.comb(turns, n) for n in range(_TRIAL_TURNS + 1)] for turns in range(_TRIAL_TURNS + 1)])
        likely = (hits + 2 >= MIN_MARKS) & (ways[last_turn - 1, hits] * accident**hits * len(first) < _CHANCE)
        order = np.flatnonzero(likely)[np.argsort(periods[likely])]
        columns = self.members[first[order]], self.members[second[order]], periods[order]
        return list(zip(*(column.tolist() for column in columns), strict=True))


class _RepeatFollower:
    """Follows repeats mark by mark, so that the web may wander. Each defect joins at most one."""

    def __init__(self, lanes: _Lanes) -> None:
        self._lanes, self._taken = lanes, set[int]()

    def follow(self, first: int, second: int, period_mm: float) -> dict[int, int]:
        """The repeat's defects by their turn, in order; none if an earlier repeat explains the pair."""
        if first in self._taken or second in self._taken:
            return {}
        marks = dict(sorted([(0, first), *self._walk(first, period_mm, 1), *self._walk(first, period_mm, -1)]))
        if len(marks) < MIN_MARKS:
            return {}
        self._taken.update(marks.values())
        return marks

    def _walk(self, start: int, period_mm: float, step: int) -> Iterator[tuple[int, int]]:
        lanes, last, last_turn, turn = self._lanes, start, 0, step
        tolerance_mm = float(_tolerance_mm(period_mm))
        while abs(turn - last_turn) <= _MISSED_TURNS + 1:
            along_mm = lanes.along_mm[last] + (turn - last_turn) * period_mm
            if (found := self._mark_at(lanes.across_mm[last], along_mm, tolerance_mm)) is not None:
                yield turn, found
                last, last_turn = found, turn
                if abs(turn) >= _TRIAL_TURNS:
                    period_mm = (lanes.along_mm[found] - lanes.along_mm[start]) / turn
            turn += step

    def _mark_at(self, across_mm: float, along_mm: float, tolerance_mm: float) -> int | None:
        lanes, key = self._lanes, self._lanes.key(across_mm, along_mm)
        start, end = lanes.keys.searchsorted((key - tolerance_mm, key + tolerance_mm))
        near = [
            (math.hypot(sideways_mm, lanes.along_mm[member] - along_mm), member)
            for member in lanes.members[start:end].tolist()
            if (sideways_mm := abs(lanes.across_mm[member] - across_mm)) <= _SIDEWAYS_MM and member not in self._taken
        ]
        return int(min(near)[1]) if near else None
