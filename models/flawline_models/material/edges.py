"""Where the cloth's two edges lie in each band, to a pixel or two, and the level of what lies beside them."""

import math
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.overview import BLOCK_PX, CRISP, SOFT
from flawline_models.material.background import stands_out
from flawline_models.material.blocks import BAND_BINS, BIN_PX, BLOCK_BINS, Blocks

MAX_SELVEDGE_BLOCKS = 12
_GAP_BINS = 8
"""Cloth goes on beyond a narrower strip of background, which is then a split or an open selvedge."""
_FRINGE_BINS = 6
"""A crisp edge gives way to the background within this distance."""
_BESIDE_BLOCKS = 16


@dataclass(frozen=True, slots=True)
class Edges:
    """A row for each band, as in an Overview."""

    cloth_level: Floats
    edges_px: Floats
    sharp: NDArray[np.uint8]
    margins: Floats
    beside: Floats
    """The level of the cloth near each edge."""


def find_edges(blocks: Blocks, like: Flags, cloth: Flags) -> Edges:
    """`cloth` is one run of blocks in each band, or none."""
    bands = len(like)
    edges_px, margins, beside = np.full((3, bands, 2), np.nan, np.float32)
    found = Edges(np.full(bands, np.nan, np.float32), edges_px, np.zeros((bands, 2), np.uint8), margins, beside)
    _levels(blocks.level, like, cloth, found.cloth_level, found.edges_px, found.margins, found.beside)
    pairs = zip(found.margins.ravel().tolist(), found.beside.ravel().tolist(), strict=True)
    found.sharp.ravel()[:] = [stands_out(margin, level) for margin, level in pairs]
    _refine(blocks.bins, found.margins, found.beside, found.edges_px, found.sharp)
    return found


@numba.njit(cache=True, nogil=True)
def _levels(
    level: Floats, like: Flags, cloth: Flags, cloth_level: Floats, edges_px: Floats, margins: Floats, beside: Floats
) -> None:
    for band in range(len(level)):
        places = np.flatnonzero(cloth[band] & like[band])
        if not len(places):
            continue
        levels = level[band][places]
        cloth_level[band] = np.median(levels)
        first, end = places[0], places[-1] + 1
        edges_px[band, 0], edges_px[band, 1] = first * BLOCK_PX, end * BLOCK_PX
        beside[band, 0], beside[band, 1] = np.median(levels[:_BESIDE_BLOCKS]), np.median(levels[-_BESIDE_BLOCKS:])
        if first > 0:
            margins[band, 0] = _margin(level[band, : max(1, first - 1)], beside[band, 0])
        if end < level.shape[1]:
            margins[band, 1] = _margin(level[band, min(end + 1, level.shape[1] - 1) :], beside[band, 1])


@numba.njit(cache=True, nogil=True)
def _margin(outside: Floats, level: float) -> float:
    """Of the two quartiles, the one less like the cloth: a smooth selvedge may fill much of what seems outside."""
    ordered = np.sort(outside)
    low, high = ordered[len(ordered) // 4], ordered[-1 - len(ordered) // 4]
    return float(low if level / low > high / level else high)


@numba.njit(cache=True, nogil=True)
def _refine(bins: Floats, margins: Floats, beside: Floats, edges_px: Floats, sharp: NDArray[np.uint8]) -> None:
    """Move the edges that stand out to where the level changes."""
    width, rows = bins.shape[1], np.empty((2, BAND_BINS), np.float32)
    for band in range(len(margins)):
        for side in range(2):
            if not sharp[band, side]:
                continue
            start = int(edges_px[band, side]) // BIN_PX
            for row in range(BAND_BINS):
                line = bins[band * BAND_BINS + row]
                if side:
                    rows[0, row], rows[1, row] = _crossing(line[::-1], width - start, margins[band, 1], beside[band, 1])
                else:
                    rows[0, row], rows[1, row] = _crossing(line[::1], start, margins[band, 0], beside[band, 0])
            found = rows[0][~np.isnan(rows[0])]
            if 2 * len(found) <= BAND_BINS:
                sharp[band, side] = 0
            else:
                sharp[band, side] = CRISP if np.median(rows[1]) <= _FRINGE_BINS else SOFT
                edges_px[band, side] = BIN_PX * (width - np.median(found) if side else np.median(found))


@numba.njit(cache=True, nogil=True)
def _crossing(line: Floats, start: int, margin: float, level: float) -> tuple[float, float]:
    """In a row of bins that has the margin first: where the cloth begins, or NaN; and over how many it fades in."""
    span = level - margin
    outermost, at = -1, min(len(line) - 1, start + 2 * BLOCK_BINS)
    limit = max(0, start - MAX_SELVEDGE_BLOCKS * BLOCK_BINS)
    while at >= limit and (outermost < 0 or outermost - at <= _GAP_BINS or at >= start):
        if (line[at] - margin) / span >= 0.5:
            outermost = at
        at -= 1
    if outermost <= limit:
        return math.nan, math.inf
    covered, clear = 0.0, outermost
    for at in range(max(0, outermost - 2), outermost + 1):
        covered += min(1.0, max(0.0, (line[at] - margin) / span))
    while clear > 0 and (line[clear] - margin) / span > 0.15:
        clear -= 1
    return float(outermost + 1 - covered), float(outermost - clear)
