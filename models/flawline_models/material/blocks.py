"""The one pass over a strip's pixels that sums them up in blocks."""

from dataclasses import dataclass
from typing import Any

import cv2
import numba
import numpy as np
from numpy import int32 as i32

from flawline_models.core.arrays import Floats, to_level
from flawline_models.core.overview import BLOCK_PX
from flawline_models.core.strips import BAND_LINES, Pixels

BIN_PX = 4
"""The side of the squares whose means give the coarser contrasts."""
BAND_BINS, BLOCK_BINS = BAND_LINES // BIN_PX, BLOCK_PX // BIN_PX


@dataclass(frozen=True, slots=True)
class Blocks:
    """Levels run from 0 to 255 at any bit depth. Contrasts are mean absolute differences, as shares of the level."""

    grey: Pixels
    """The picture, mirrored at its far sides to whole blocks."""
    bins: Floats
    """The level of each bin."""
    level: Floats
    contrasts: Floats
    """Four planes: between near pixels across and along the web, then between bins across and along it."""
    tints: Floats | None
    """For a colour picture, two planes: red and blue over green."""


def measure_blocks(pixels: Pixels) -> Blocks:
    grey: Any = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    grey, unit = fill_blocks(grey), to_level(pixels)
    sums = np.empty((5, len(grey) // BAND_LINES, grey.shape[1] // BLOCK_PX), np.float32)
    bins = np.empty((len(grey) // BIN_PX, grey.shape[1] // BIN_PX), np.float32)
    _sum_up(read_only(grey), np.float32(unit), sums, bins)
    level, tints = sums[0] + np.float32(0.5), None
    if pixels.ndim == 3:
        # Two lines of each band are plenty for its colour.
        rows = pixels[np.minimum(np.arange(0, len(grey), BAND_LINES // 2), len(pixels) - 1)]
        rows = np.pad(rows, ((0, 0), (0, grey.shape[1] - rows.shape[1]), (0, 0)), "edge")
        means = (
            cv2.resize(rows, level.shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32) * np.float32(unit) + 4
        )
        tints = np.stack([means[..., 0], means[..., 2]]) / means[..., 1]
    return Blocks(grey, bins, level, (sums[1:] + np.float32(0.02)) / level, tints)


def fill_blocks(pixels: Pixels) -> Pixels:
    below, right = -len(pixels) % BAND_LINES, -pixels.shape[1] % BLOCK_PX
    if below or right:
        return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REFLECT)  # type: ignore[return-value]
    return np.ascontiguousarray(pixels)


def read_only(pixels: Pixels) -> Pixels:
    """Frames from a socket are read-only, and numba would compile each kernel again for those that are not."""
    view = pixels.view()
    view.flags.writeable = False
    return view


@numba.njit(cache=True, nogil=True)
def _sum_up(grey: Pixels, unit: np.float32, sums: Floats, levels: Floats) -> None:
    """Fill `sums` with each block's level and four mean absolute differences, and `levels` with each bin's level.

    Pixels are compared with those three away, and in one line of four, which is plenty for a block's mean.
    """
    width, rows = grey.shape[1], BAND_LINES // BIN_PX
    work, bins = np.empty((3, width), np.int32), np.empty((5, width // 4), np.int32)
    four, across, along, total, bins_across, bins_along = work[0], work[1], work[2], bins[2], bins[3], bins[4]
    for band in range(sums.shape[1]):
        for x in range(width):
            across[x] = along[x] = 0
        for x in range(width // 4):
            total[x] = bins_across[x] = bins_along[x] = 0
        for row in range(band * rows, (band + 1) * rows):
            a, b, c, d = grey[4 * row], grey[4 * row + 1], grey[4 * row + 2], grey[4 * row + 3]
            for x in range(width):
                four[x] = i32(a[x]) + i32(b[x]) + i32(c[x]) + i32(d[x])
                along[x] += abs(i32(i32(a[x]) - i32(d[x])))
            for x in range(width - 3):
                across[x] += abs(i32(i32(b[x]) - i32(b[x + 3])))
            here, before = bins[row % 2], bins[(row + (row % rows > 0)) % 2]
            for x in range(width // 4):
                here[x] = four[4 * x] + four[4 * x + 1] + four[4 * x + 2] + four[4 * x + 3]
            out, bin_unit = levels[row], unit / np.float32(BIN_PX * BIN_PX)
            for x in range(width // 4):
                out[x] = np.float32(here[x]) * bin_unit
            for x in range(width // 4):
                total[x] += here[x]
                bins_along[x] += abs(i32(here[x] - before[x]))
            for x in range(width // 4 - 1):
                bins_across[x] += abs(i32(here[x] - here[x + 1]))
        for x in range(width - 3, width):
            across[x] = across[x - 3]
        bins_across[width // 4 - 1] = bins_across[width // 4 - 2]
        for block in range(width // BLOCK_PX):
            level = fine_x = fine_y = coarse_x = coarse_y = 0
            for x in range(BLOCK_PX):
                fine_x += across[BLOCK_PX * block + x]
                fine_y += along[BLOCK_PX * block + x]
            for x in range(4):
                level += total[4 * block + x]
                coarse_x += bins_across[4 * block + x]
                coarse_y += bins_along[4 * block + x]
            sums[0, band, block] = level * unit / (BLOCK_PX * BAND_LINES)
            sums[1, band, block] = fine_x * unit / (BLOCK_PX * rows)
            sums[2, band, block] = fine_y * unit / (BLOCK_PX * rows)
            sums[3, band, block] = coarse_x * unit / (64 * rows)
            sums[4, band, block] = coarse_y * unit / (64 * (rows - 1))
