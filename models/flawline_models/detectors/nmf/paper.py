"""The paper's form: each block is factored by itself, and its sorted coefficients are compared with the usual ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.planes import levels
from flawline_models.core.strips import BAND_LINES, Pixels
from flawline_models.detectors.nmf.factoring import factor_blocks
from flawline_models.detectors.nmf.grid import CELL_PX, blocks_of_cells
from flawline_models.detectors.nmf.products import COLUMNS
from flawline_models.images import to_grey

ITERATIONS = 30
_MAX_RANK = 32


def rank_for(height: int, width: int) -> int:
    """Near the shorter side, as the paper advises, and where it can be a whole number of the processor's vectors."""
    side = min(height, width, _MAX_RANK)
    return side if side < 2 * COLUMNS else side // COLUMNS * COLUMNS


def features(blocks: Floats) -> Floats:
    """Each block's H, flattened and sorted, so that it matters little where in the repeat the block starts."""
    _, h = factor_blocks(blocks, rank_for(*blocks.shape[1:]), ITERATIONS)
    return np.sort(h.reshape(len(h), h.shape[1] * h.shape[2]))


def distances(found: Floats, standard: Floats) -> Floats:
    rms: Floats = np.sqrt(np.square(np.log1p(found) - np.log1p(standard)).mean(1))
    return rms


def smoothed(grey: Floats) -> Floats:
    third = np.full(3, 1 / 3, np.float32)
    return cv2.sepFilter2D(grey, -1, third, third)  # type: ignore[return-value]


def whole_blocks(piece: Floats, block: tuple[int, int]) -> Iterator[Floats]:
    """The blocks of a piece that hold no NaN, row by row."""
    if len(piece) >= block[0] and piece.shape[1] >= block[1]:
        for row in sliding_window_view(smoothed(piece), block)[:: block[0], :: block[1]]:
            yield row[np.isfinite(row).all((1, 2))]


@dataclass(frozen=True)
class BlockMapper:
    block: tuple[int, int]
    standard: Floats
    """The mean feature of good blocks."""
    cell_px = CELL_PX

    @property
    def reach_lines(self) -> int:
        return -(-(self.block[0] + CELL_PX + 1) // BAND_LINES) * BAND_LINES

    def maps(self, pixels: Pixels, judged: Flags, first_line: int) -> Floats:
        """A block that would leave the picture is moved into it. One that crosses the material's edge is not judged."""
        (height, width), (lines, columns) = self.block, pixels.shape[:2]
        if lines < height or columns < width:
            return np.full((1, *judged.shape), np.nan, np.float32)
        rows, places = blocks_of_cells(len(judged), height, first_line), blocks_of_cells(judged.shape[1], width)
        top = (first_line + CELL_PX // 2) // height * height - first_line
        tops = np.clip(top + np.arange(rows[-1] + 1) * height, 0, lines - height)
        lefts = np.minimum(np.arange(places[-1] + 1) * width, columns - width)
        known = judged.repeat(CELL_PX, 0).repeat(CELL_PX, 1)
        whole = sliding_window_view(known, self.block)[np.ix_(tops, lefts)].all((2, 3))
        blocks = sliding_window_view(smoothed(levels(to_grey(pixels), (1, 1))), self.block)[np.ix_(tops, lefts)]
        found = np.full(whole.shape, np.nan, np.float32)
        found[whole] = distances(features(blocks[whole]), self.standard)
        return found.take(rows, 0).take(places, 1)[None]
