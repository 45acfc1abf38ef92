"""The one pass over a strip's pixels that sums them up in bins and blocks."""

from dataclasses import dataclass
from typing import Any

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.strips import BAND_LINES, Pixels

Floats = NDArray[np.float32]

BIN_PX = 4
BLOCK_PX = 16
"""A block is this wide and one band long."""

PIXEL_TYPES = [numba.types.Array(kind, 2, "C", readonly=True) for kind in (numba.uint8, numba.uint16)]


@dataclass(frozen=True, slots=True)
class Blocks:
    """Levels run from 0 to 255 at any bit depth. Contrasts are mean absolute differences, as shares of the level."""

    grey: Pixels
    """The picture, mirrored at its far sides to whole blocks."""
    bins: Floats
    """The mean level of each square of BIN_PX."""
    columns: Floats
    """The mean level of each column in each band."""
    level: Floats
    contrasts: Floats
    """Four planes: between near pixels across and along the web, then between bins across and along it."""


def measure_blocks(pixels: Pixels) -> Blocks:
    grey: Any = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    grey = fill_blocks(grey)
    (lines, width), bands = grey.shape, len(grey) // BAND_LINES
    bins, columns = np.empty((lines // BIN_PX, width // BIN_PX), np.float32), np.empty((bands, width), np.float32)
    sums = np.zeros((5, bands, width // BLOCK_PX), np.float32)
    _sum_up(grey, to_level(grey), bins, columns, sums)
    level = sums[0] + np.float32(0.5)
    return Blocks(grey, bins, columns, level, (sums[1:] + np.float32(0.02)) / level)


def fill_blocks(pixels: Pixels) -> Pixels:
    below, right = -len(pixels) % BAND_LINES, -pixels.shape[1] % BLOCK_PX
    if below or right:
        return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REFLECT)  # type: ignore[return-value]
    return np.ascontiguousarray(pixels)


def to_level(pixels: Pixels) -> float:
    """The factor from a pixel's value to its level."""
    return 1.0 if pixels.dtype == np.uint8 else 1 / 257


_PLANE, _PLANES = numba.float32[:, ::1], numba.float32[:, :, ::1]


@numba.njit([(kind, numba.float32, _PLANE, _PLANE, _PLANES) for kind in PIXEL_TYPES], cache=True, nogil=True)
def _sum_up(grey: Pixels, unit: np.float32, bins: Floats, columns: Floats, sums: Floats) -> None:
    """Fill `bins` and `columns`, and `sums` with each block's level and four mean absolute differences.

    Pixels are compared with those three away, and in one line of four, which is plenty for a block's mean.
    """
    width, rows = grey.shape[1], BAND_LINES // BIN_PX
    four, work = np.empty(width, np.float32), np.empty((5, width), np.float32)
    across, along, bins_across, bins_along = work[1], work[2], work[3], work[4]
    for band in range(len(columns)):
        total = columns[band]
        for x in range(width):
            total[x] = across[x] = along[x] = bins_across[x] = bins_along[x] = 0
        for row in range(band * rows, (band + 1) * rows):
            a, b, c, d = grey[4 * row], grey[4 * row + 1], grey[4 * row + 2], grey[4 * row + 3]
            for x in range(width):
                four[x] = np.float32(np.int32(a[x]) + np.int32(b[x]) + np.int32(c[x]) + np.int32(d[x]))
            for x in range(width):
                total[x] += four[x] * (unit / np.float32(BAND_LINES))
            for x in range(width):
                along[x] += abs(np.float32(a[x]) - np.float32(d[x]))
            for x in range(width - 3):
                across[x] += abs(np.float32(b[x]) - np.float32(b[x + 3]))
            here, before = bins[row], bins[row - 1 if row % rows else row]
            for x in range(width // 4):
                here[x] = (four[4 * x] + four[4 * x + 1] + four[4 * x + 2] + four[4 * x + 3]) * (unit / np.float32(16))
            for x in range(width // 4):
                bins_along[x] += abs(here[x] - before[x])
            for x in range(width // 4 - 1):
                bins_across[x] += abs(here[x] - here[x + 1])
        for x in range(width - 3, width):
            across[x] = across[x - 3]
        bins_across[width // 4 - 1] = bins_across[width // 4 - 2]
        for block in range(width // BLOCK_PX):
            level = fine_x = fine_y = coarse_x = coarse_y = np.float32(0)
            for x in range(BLOCK_PX):
                level += total[BLOCK_PX * block + x]
                fine_x += across[BLOCK_PX * block + x]
                fine_y += along[BLOCK_PX * block + x]
            for x in range(4):
                coarse_x += bins_across[4 * block + x]
                coarse_y += bins_along[4 * block + x]
            sums[0, band, block] = level / BLOCK_PX
            sums[1, band, block] = fine_x * unit / (BLOCK_PX * rows)
            sums[2, band, block] = fine_y * unit / (BLOCK_PX * rows)
            sums[3, band, block] = coarse_x / (4 * rows)
            sums[4, band, block] = coarse_y / (4 * (rows - 1))
