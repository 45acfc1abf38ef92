"""Finding each hide's outline on the belt, from the spans of material that the cameras report."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.detector import Finding
from flawline_models.material.along_web.enclosed import HoleFinder
from flawline_models.material.along_web.tears import find_tears, leather_row

ROW_MM = 5.0
"""Outlines are sampled in rows this far apart, which all cameras share."""
MIN_AREA_MM2 = 5_000.0
"""Anything smaller is a scrap on the belt."""
MAX_LENGTH_MM = 6_000.0
"""No hide is this long, so hides that lie on each other are cut here."""

_JOIN_MM = 2.0
_MAX_SPANS_IN_ROW = 32
_MAX_WAITING_ROWS = 20_000

Span = tuple[float, float]
_Run = tuple[int, float, float]
"""A row's number, with the left and right edge of material in it."""


@dataclass(frozen=True)
class Outline:
    top_mm: float
    """On the endless web."""
    across_mm: float
    width_mm: float
    length_mm: float
    area_mm2: float
    runs: bytes
    """For each run of material, three little-endian uint16: its row, and its edges in mm from `across_mm`."""


def read_runs(runs: bytes) -> NDArray[np.int64]:
    return np.frombuffer(runs, "<u2").reshape(-1, 3).astype(np.int64)


class HideFinder:
    """Labels connected material row by row, so it holds only the hides that are under the cameras."""

    def __init__(self) -> None:
        self._waiting: dict[int, list[Span]] = {}
        self._row = -1
        self._edge: list[tuple[Span, list[_Run]]] = []
        """The spans of the last row, each with the runs of the hide to which it belongs."""
        self._hole_finder, self._holes = HoleFinder(), list[Finding]()

    @property
    def holes_pending_from_mm(self) -> float:
        return self._hole_finder.pending_from

    def take_holes(self) -> list[Finding]:
        """Those that `close` has found since the last call, in millimetres."""
        holes, self._holes = self._holes, []
        return holes

    def add(self, top_mm: float, length_mm: float, spans_mm: Iterable[Span]) -> None:
        """One band of one camera: where it lies on the endless web, and each left and right edge across it."""
        spans = list(spans_mm)
        for row in range(max(_rows_before(top_mm), self._row + 1), _rows_before(top_mm + length_mm)):
            if spans and (row in self._waiting or len(self._waiting) < _MAX_WAITING_ROWS):
                self._waiting.setdefault(row, []).extend(spans)

    def close(self, horizon_mm: float) -> list[Outline]:
        """The hides that have ended, given that no band will start before the horizon."""
        limit = _rows_before(horizon_mm) if math.isfinite(horizon_mm) else horizon_mm
        ended: list[list[_Run]] = []
        for row in sorted(row for row in self._waiting if row < limit):
            if row > self._row + 1:
                ended += self._advance(row - 1, [])
            ended += self._advance(row, _united(self._waiting.pop(row)))
        if limit > self._row + 1:
            ended += self._advance(self._row, [])
        outlines = [found for found in map(_outline, ended) if found.area_mm2 >= MIN_AREA_MM2]
        self._holes += [tear for outline in outlines for tear in _tears(outline)]
        return sorted(outlines, key=lambda found: found.top_mm)

    def _advance(self, row: int, spans: list[Span]) -> list[list[_Run]]:
        """Join the row's spans to the hides that they touch. Gives the hides that did not go on."""
        self._holes += self._hole_finder.add_row(row * ROW_MM, (row + 1) * ROW_MM, spans)
        above = [entry for entry in self._edge if (row - entry[1][0][0]) * ROW_MM < MAX_LENGTH_MM]
        before, edge = _distinct(runs for _, runs in self._edge), list[tuple[Span, list[_Run]]]()
        for left, right in spans:
            touched = _distinct(runs for (start, end), runs in above if start < right and left < end)
            hide, *others = sorted(touched, key=lambda runs: runs[0][0]) or [[]]
            for other in others:
                hide += other
                above, edge = ([(at, hide if runs is other else runs) for at, runs in side] for side in (above, edge))
                other.clear()
            hide.append((row, left, right))
            edge.append(((left, right), hide))
        self._row, self._edge = row, edge
        return [runs for runs in before if runs and not any(runs is going_on for _, going_on in edge)]


def _tears(outline: Outline) -> Iterable[Finding]:
    spans = defaultdict[int, list[Span]](list)
    for row, left, right in read_runs(outline.runs).tolist():
        spans[row].append((left, right))
    leather = [leather_row(spans[row], outline.width_mm, ROW_MM) for row in range(max(spans) + 1)]
    return find_tears(np.array(leather), outline.across_mm, outline.top_mm, ROW_MM)


def _rows_before(position_mm: float) -> int:
    """A row is sampled at its middle."""
    return math.ceil(position_mm / ROW_MM - 0.5 - 1e-6)


def _distinct(hides: Iterable[list[_Run]]) -> list[list[_Run]]:
    return list({id(runs): runs for runs in hides}.values())


def _united(spans: list[Span]) -> list[Span]:
    united: list[Span] = []
    for left, right in sorted(spans):
        if united and (left <= united[-1][1] + _JOIN_MM or len(united) == _MAX_SPANS_IN_ROW):
            united[-1] = (united[-1][0], max(right, united[-1][1]))
        else:
            united.append((left, right))
    return united


def _outline(runs: list[_Run]) -> Outline:
    rows, lefts, rights = np.array(sorted(runs)).T
    across_mm = float(lefts.min())
    packed = np.stack([rows - rows[0], lefts - across_mm, rights - across_mm], axis=1).round().clip(0, 65535)
    return Outline(
        top_mm=float(rows[0]) * ROW_MM,
        across_mm=round(across_mm, 1),
        width_mm=round(float(rights.max()) - across_mm, 1),
        length_mm=float(rows[-1] - rows[0] + 1) * ROW_MM,
        area_mm2=round(float((rights - lefts).sum()) * ROW_MM, 1),
        runs=packed.astype("<u2").tobytes(),
    )
