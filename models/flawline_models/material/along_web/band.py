"""One band of a verdict, and the findings that are made from whole runs of it."""

from dataclasses import dataclass

import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.core.detector import BandStatus, BlindArea, Finding, Look
from flawline_models.core.overview import BLOCK_PX

Mark = Finding | BlindArea

GROSS_SCORE = 3.0
"""For a flaw that needs no detector to be seen."""
EXTENDING_SCORE = 0.9
"""For an area that may be part of the pattern. It joins up what a detector finds at its borders."""
LONGEST_FLAW_LINES = 25_000
"""What stays unchanged for longer is the state of the line or of the article, and no longer one flaw."""


@dataclass(slots=True)
class Band:
    """Its values are those of an Overview. Pairs are for the left and the right side."""

    top: int
    bottom: int
    status: BandStatus
    level: float
    edges_px: list[float]
    sharp: list[int]
    margins: list[float]
    pattern: float
    strangeness: float
    levels: Floats

    def level_between(self, left_px: float, right_px: float) -> float:
        first = min(max(0, round(left_px / BLOCK_PX)), len(self.levels) - 1)
        return float(np.median(self.levels[first : max(first + 1, round(right_px / BLOCK_PX))]))


def area_finding(
    left: float,
    top: float,
    right: float,
    bottom: float,
    score: float = GROSS_SCORE,
    look: Look = Look.PLAIN,
    *,
    suspect: bool = False,
) -> Finding:
    middle = (left + right) / 2, (top + bottom) / 2
    return Finding(left, top, right - left, bottom - top, score, *middle, look, suspect=suspect)
