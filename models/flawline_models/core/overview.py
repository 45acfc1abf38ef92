"""A coarse picture of a strip, for the decisions that need more of the web than a strip shows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats

BLOCK_PX = 16
"""A block is this wide and one band long."""
SOFT, CRISP = 1, 2


@dataclass(frozen=True, slots=True)
class Expectation:
    """What teaching showed of the whole web. Levels run from 0 to 255."""

    hides: bool
    has_edges: bool
    level: float
    """The material's usual level."""
    level_change: float
    """The logarithm of a factor by which the level of a whole band never changes in good material."""
    edge_tolerance_px: float
    """How far a good edge may stray from its line."""
    background: tuple[float, float] | None = None
    """The least and greatest level beside the material, if that was seen."""
    width_px: float | None = None
    """From edge to edge, if both were seen."""
    pattern_range: tuple[float, float] | None = None
    """How much pattern most bands have. None for an article that has none."""
    longest_unlike_bands: int = 0
    """The longest stretch of good bands outside that range, such as the plain ground between two rows of motifs."""


@dataclass(frozen=True, slots=True)
class Overview:
    """Each array but `odd_runs` has a row for each judged band. Pairs are for the left and the right side."""

    expectation: Expectation
    width_px: int
    levels: Floats
    """Of each block."""
    cloth_level: Floats
    """NaN in a band with no material, as are its edges."""
    edges_px: Floats
    sharp: NDArray[np.uint8]
    """Above 0 where an edge stands out from its background by its level, and so is known to a pixel or two.
    CRISP where it also gives way to the background at once, as the border of a shadow does not."""
    margins: Floats
    """The level of the background. NaN where the material reaches the picture's side."""
    pattern: Floats
    """How much the level differs between blocks that lie near each other, as a logarithm."""
    strangeness: Floats
    """0 for a band that looks as taught, and 1 or more for one that is plainly of another article."""
    odd_runs: NDArray[np.int32]
    """Runs of blocks within the material that are far darker or lighter than it: rows of band, first block, end."""

    def is_sound(self, bands: int) -> bool:
        """Whether it can be true of so many bands."""
        blocks = -(-self.width_px // BLOCK_PX)
        singles, pairs = (self.cloth_level, self.pattern, self.strangeness), (self.edges_px, self.sharp, self.margins)
        if {each.shape for each in singles} != {(bands,)} or {each.shape for each in pairs} != {(bands, 2)}:
            return False
        if (self.levels.shape, self.odd_runs.shape[1:], self.odd_runs.dtype.name) != ((bands, blocks), (3,), "int32"):
            return False
        expected, (_, firsts, ends) = self.expectation, self.odd_runs.T
        numbers = (expected.level, expected.level_change, expected.edge_tolerance_px, *(expected.background or ()))
        return bool(
            blocks > 0
            and all(0 < number < 1e6 for number in (*numbers, expected.width_px or 1))
            and ((self.levels > 0) & (self.levels < 257)).all()
            and not ((self.cloth_level <= 0) | (self.cloth_level > 257)).any()
            and not ((self.margins <= 0) | (self.margins > 257)).any()
            and not ((self.edges_px < 0) | (self.edges_px > self.width_px)).any()
            and (np.isnan(self.edges_px) == np.isnan(self.cloth_level)[:, None]).all()
            and ((firsts >= 0) & (firsts < ends) & (ends <= blocks)).all()
        )
