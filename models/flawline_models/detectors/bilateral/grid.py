"""The bilateral filter as a blur in three dimensions, on a coarse grid (Paris and Durand, 2006)."""

import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats

Bytes = NDArray[np.uint8]

MAX_STEP_PX = 16
_REACH = 3
"""Nodes on each side that the blur takes in."""
_SPREAD = 1 / 12 + 1 / 6
"""The variance, in squared steps, that rounding to a node and interpolating between nodes add by themselves."""


def grid_step_px(sigma_px: float) -> int:
    """A power of two, so that the grid falls on the same lines wherever a strip begins."""
    return min(MAX_STEP_PX, 1 << int(np.log2(1.2 * sigma_px)))


def reach_px(sigma_px: float) -> int:
    """No pixel further than this from a node's cell has a say in it."""
    return (_REACH + 1) * grid_step_px(sigma_px)


def bilateral_filter(grey: Bytes, sigma_px: float, sigma_level: float) -> Bytes:
    """Each pixel becomes the mean of those near it in place and in level. `sigma_px` is from 2 to 16."""
    step = grid_step_px(sigma_px)
    places = np.exp(-0.5 * np.arange(_REACH + 1) ** 2 / ((sigma_px / step) ** 2 - _SPREAD)).astype(np.float32)
    count = int(np.ceil(255 / sigma_level)) + 1
    nodes = np.arange(count)
    levels = np.exp(-0.5 * (nodes[:, None] - nodes) ** 2 / ((sigma_level * (count - 1) / 255) ** 2 - 1 / 12))
    levels[levels < 1e-3] = 0
    filtered = np.empty(grey.shape, np.uint8)
    _filter(np.ascontiguousarray(grey), step, places, levels.astype(np.float32), filtered)
    return filtered


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _gather(lines: Bytes, step: int, node_of: Bytes, tallies: NDArray[np.uint32], out: Floats) -> None:
    """Each cell's count and sum of pixels at each level, for one row of cells. One addition does both."""
    tallies[:] = 0
    flat, cells, width = tallies.reshape(-1), np.uint64(tallies.shape[1]), np.uint64(lines.shape[1])
    shift = np.uint64(np.log2(step) + 0.5)
    for line in lines:
        for x in range(width):
            flat[node_of[line[x]] * cells + (x >> shift)] += np.uint32(line[x]) + np.uint32(1 << 16)
    for level in range(len(tallies)):
        tally, counts, sums = tallies[level], out[0, level, _REACH:], out[1, level, _REACH:]
        for cell in range(len(tally)):
            counts[cell], sums[cell] = np.int32(tally[cell] >> 16), np.int32(tally[cell] & 0xFFFF)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _blur(ring: Floats, middle: int, places: Floats, levels: Floats, work: Floats, means: Floats) -> None:
    """The filter's result at each node of one row: blurred sums over blurred counts, along, across and in level."""
    w0, w1, w2, w3 = places[0], places[1], places[2], places[3]
    rows = ring.reshape(len(ring), -1)
    a, b, c = rows[(middle - 3) % 7], rows[(middle - 2) % 7], rows[(middle - 1) % 7]
    d, e, f, g = rows[middle % 7], rows[(middle + 1) % 7], rows[(middle + 2) % 7], rows[(middle + 3) % 7]
    along, both = work[0].reshape(-1), work[1].reshape(-1)
    for i in range(len(along)):
        along[i] = w0 * d[i] + w1 * (c[i] + e[i]) + w2 * (b[i] + f[i]) + w3 * (a[i] + g[i])
    for i in range(len(along) - 6):
        near = w0 * along[i + 3] + w1 * (along[i + 2] + along[i + 4])
        both[i] = near + w2 * (along[i + 1] + along[i + 5]) + w3 * (along[i] + along[i + 6])
    counts, sums, cells = work[0, 0, 0], work[0, 1, 0], means.shape[1] - 2
    for level in range(len(levels)):
        counts.fill(1e-9)
        sums.fill(0)
        for other in range(len(levels)):
            weight = levels[level, other]
            if weight > 0:
                more_counts, more_sums = work[1, 0, other], work[1, 1, other]
                for cell in range(cells):
                    counts[cell] += weight * more_counts[cell]
                for cell in range(cells):
                    sums[cell] += weight * more_sums[cell]
        mean = means[level]
        for cell in range(cells):
            mean[cell + 1] = sums[cell] / counts[cell]
        mean[0] = mean[1]
        mean[cells + 1] = mean[cells]


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _read_off(line: Bytes, step: int, means: Floats, count: int, out: Bytes) -> None:
    """Interpolate one line's pixels between the nodes around them, across the web and in level."""
    stride, shift = np.uint32(len(means) // (count + 1)), np.uint32(np.log2(step) + 0.5)
    per_level, per_px, half = np.float32((count - 1) / 255), np.float32(1 / step), np.uint32(step // 2)
    centre = np.float32(0.5 / step)
    for x in range(len(line)):
        height, place = np.float32(line[x]) * per_level, np.uint32(x + half)
        level, cell = np.int32(height), np.uint32(place >> shift)
        right = np.float32(np.int32(place - (cell << shift))) * per_px + centre
        low = np.uint32(np.uint32(level) * stride + cell)
        high = np.uint32(low + stride)
        below = means[low] + right * (means[low + np.uint32(1)] - means[low])
        above = means[high] + right * (means[high + np.uint32(1)] - means[high])
        out[x] = np.int32(below + (height - np.float32(level)) * (above - below) + np.float32(0.5))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _filter(grey: Bytes, step: int, places: Floats, levels: Floats, out: Bytes) -> None:
    """Seven rows of the grid are kept at a time, so that it stays in the processor's cache."""
    (lines, width), count = grey.shape, len(levels)
    rows, cells = -(-lines // step), -(-width // step)
    node_of = (np.arange(256) * (count - 1) / 255 + 0.5).astype(np.uint8)
    tallies = np.empty((count, cells), np.uint32)
    ring = np.zeros((7, 2, count, cells + 2 * _REACH), np.float32)
    work = np.zeros((2, 2, count, cells + 2 * _REACH), np.float32)
    means = np.zeros((2, count + 1, cells + 2), np.float32)
    between = np.empty(means[0].size, np.float32)
    for row in range(-_REACH, rows + 1):
        ahead = row + _REACH
        _gather(grey[ahead * step : (ahead + 1) * step], step, node_of, tallies, ring[ahead % 7])
        if 0 <= row < rows:
            _blur(ring, row, places, levels, work, means[row % 2])
        before, after = means[max(row - 1, 0) % 2].reshape(-1), means[min(row, rows - 1) % 2].reshape(-1)
        for y in range(max(0, row * step - step // 2), min(lines, row * step + step // 2)):
            share = np.float32((y + 0.5) / step + 0.5 - row)
            for i in range(len(between)):
                between[i] = before[i] + share * (after[i] - before[i])
            _read_off(grey[y], step, between, count, out[y])
