"""Belt that a hide encloses is a hole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from flawline_models.core.detector import Finding, Look
from flawline_models.material.along_web.band import area_finding

Span = tuple[float, float]


@dataclass(eq=False)
class _BeltArea:
    left: float
    top: float
    right: float
    bottom: float
    runs: list[Span]
    """In the last row."""
    is_outside: bool


class HoleFinder:
    """Labels the gaps between the leather row by row, in any one unit of length."""

    def __init__(self) -> None:
        self._areas: list[_BeltArea] = []
        self._hull: Span = (0.0, 0.0)

    @property
    def pending_from(self) -> float:
        """Where the first gap begins that may yet close."""
        return min((area.top for area in self._areas if not area.is_outside), default=math.inf)

    def add_row(self, top: float, bottom: float, spans: Sequence[Span]) -> list[Finding]:
        """The holes that end above this row. Its spans of leather are in order; a row that was not seen has none."""
        hull = (spans[0][0], spans[-1][1]) if spans else (0.0, 0.0)
        earlier, self._areas = self._areas, []
        for area in earlier:
            area.is_outside |= any(left < hull[0] or hull[1] < right for left, right in area.runs)
        continued: dict[_BeltArea, _BeltArea] = {}
        for (_, left), (right, _) in pairwise(spans):
            new = _BeltArea(left, top, right, bottom, [(left, right)], left < self._hull[0] or self._hull[1] < right)
            for area in earlier:
                if any(start < right and left < end for start, end in area.runs):
                    joined = continued.get(area, area)
                    if joined is not new:
                        self._absorb(new, joined)
                        continued = {old: new if now is joined else now for old, now in continued.items()}
                    continued[area] = new
            self._areas.append(new)
        self._hull = hull
        ended = [area for area in earlier if area not in continued and not area.is_outside]
        return [area_finding(area.left, area.top, area.right, area.bottom, look=Look.HOLE) for area in ended]

    def _absorb(self, area: _BeltArea, other: _BeltArea) -> None:
        area.left, area.top, area.right = (
            min(area.left, other.left),
            min(area.top, other.top),
            max(area.right, other.right),
        )
        area.is_outside |= other.is_outside
        if other in self._areas:
            self._areas.remove(other)
            area.runs += other.runs
