"""What every detector takes and gives."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.strips import Strip


class BandStatus(IntEnum):
    """Whether a band could be judged and, if not, why."""

    OK = 0
    NO_MATERIAL = 1
    DARK = 2
    SATURATED = 3
    WRONG_ARTICLE = 4


@dataclass(frozen=True, slots=True)
class Finding:
    """A suspect box within one band, in pixels, with `y` counted from the last break.

    A score of 1 is the alarm threshold. A weaker finding is no defect alone, but extends one that it touches.
    """

    x: float
    y: float
    width: float
    height: float
    score: float
    peak_x: float
    peak_y: float
    look: str = ""
    """What the detector saw that a box cannot tell: "hole", "stain" or nothing."""
    name: str = ""
    """A classifier's label."""


@dataclass(frozen=True, slots=True)
class Verdict:
    findings: list[Finding]
    scores: NDArray[np.float32]
    """One score per cell of the judged lines, the last row and column rounded up; NaN where nothing was judged."""
    cell_px: int
    """The side of a cell: a divisor of BAND_LINES."""
    band_status: NDArray[np.uint8]
    """A BandStatus for each band. A band that is not OK has no findings."""
    spans: NDArray[np.int32]
    """Where the material lies: rows of (band within the strip, first column, column after the last), in order."""


class Detector(Protocol):
    """Holds no stream state: a band's result depends only on the lines within `context_lines` of that band."""

    @property
    def context_lines(self) -> int:
        """At most MAX_CONTEXT_LINES."""

    @property
    def join_px(self) -> tuple[int, int]:
        """Findings with no more than this gap between them, across and along the web, are one defect."""

    def judge(self, strip: Strip) -> Verdict: ...
