"""What every detector takes and gives."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.overview import Overview
from flawline_models.core.strips import Strip


class BandStatus(IntEnum):
    """Whether a band, or a part of one, could be judged and, if not, why."""

    OK = 0
    NO_MATERIAL = 1
    DARK = 2
    SATURATED = 3
    WRONG_ARTICLE = 4
    """Only glaring flaws are found here, since the taught thresholds do not hold."""
    LIGHT_STEP = 5
    LOST_PACKETS = 6
    DIRTY_LENS = 7
    DEAD_PIXELS = 8


JUDGED = (BandStatus.OK, BandStatus.WRONG_ARTICLE)
"""The bands in which a detector looks for flaws."""


class Look(StrEnum):
    """What the pixels of a finding show, and its box does not."""

    PLAIN = ""
    STAIN = "stain"
    HOLE = "hole"
    LINE = "line"
    """Part of a narrow line that runs along the web."""
    STUCK = "stuck"
    """Part of such a line whose pixels never change."""


@dataclass(frozen=True, slots=True)
class Finding:
    """A box that may hold a flaw, in pixels, with `y` counted from the last break.

    A score of 1 is the alarm threshold. A weaker finding is no defect alone, but extends one that it touches.
    A detector's findings each lie within one band.
    """

    x: float
    y: float
    width: float
    height: float
    score: float
    peak_x: float
    peak_y: float
    look: Look = Look.PLAIN
    name: str = ""
    """A classifier's label."""
    suspect: bool = False
    """It may be a fault of the camera or the light, which only more of the web can show."""


@dataclass(frozen=True, slots=True)
class BlindArea:
    """A part of the material that the camera could not see, in the units of a Finding."""

    x: float
    y: float
    width: float
    height: float
    cause: BandStatus


@dataclass(frozen=True, slots=True)
class Verdict:
    findings: list[Finding]
    scores: NDArray[np.float32]
    """One score per cell of the judged lines, the last row and column rounded up; NaN where nothing was judged."""
    cell_px: int
    """The side of a cell: a divisor of BAND_LINES."""
    band_status: NDArray[np.uint8]
    """A BandStatus for each band. Only those of JUDGED have findings."""
    spans: NDArray[np.int32]
    """Where the material lies: rows of (band within the strip, first column, column after the last), in order."""
    overview: Overview


class Detector(Protocol):
    """Holds no stream state: a band's result depends only on the lines within `context_lines` of that band."""

    @property
    def context_lines(self) -> int:
        """At most MAX_CONTEXT_LINES."""

    @property
    def join_px(self) -> tuple[int, int]:
        """Findings with no more than this gap between them, across and along the web, are one defect."""

    def judge(self, strip: Strip) -> Verdict: ...
