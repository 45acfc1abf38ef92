"""Small operations on planes that numpy and OpenCV lack, or do too slowly."""

import numba
import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from flawline_models.core.arrays import Floats

kernel = numba.njit(cache=True, nogil=True, fastmath={"contract", "nnan", "ninf"}, error_model="numpy")
"""Sums keep their order, so that a pixel's result does not depend on where in a strip it lies."""
inline = numba.njit(inline="always", fastmath={"contract", "nnan", "ninf"})

UNMASKED = f32(0)
"""Added to a value that may replace itself, which would otherwise compile to a masked store: very slow on AMD."""
_CHUNK_VALUES = 2048
"""A run of this many values stays in the processor's first cache."""


@inline
def stronger(a: f32, b: f32) -> f32:
    return b if abs(b) > abs(a) else a


@inline
def weaker(a: f32, b: f32) -> f32:
    """The one nearer to 0, or 0 if their signs differ."""
    return min(max(a, min(b, f32(0))), max(b, f32(0)))


@kernel
def correlate(plane: Floats, bank: Floats, first: int, last: int) -> Floats:
    """Rows `first` to `last` of the plane under each filter of a bank, with zeros around the plane.

    Each filter must be the same when turned half round, which halves the work.
    """
    (count, rows, columns), width = bank.shape, plane.shape[1]
    stride, taps = width + columns - 1, rows * columns // 2 + 1
    padded, out = np.empty((last - first + rows - 1) * stride, f32), np.empty((count, last - first, width), f32)
    for y in range(last - first + rows - 1):
        source, line = first + y - rows // 2, padded[y * stride :]
        for x in range(stride):
            line[x] = 0
        if 0 <= source < len(plane):
            given, line = plane[source], line[columns // 2 :]
            for x in range(width):
                line[x] = given[x]
    weights, near = np.zeros((count, taps + 3), f32), np.zeros(taps + 3, np.uint64)
    for tap in range(taps):
        near[tap] = tap // columns * stride + tap % columns
        for index in range(count):
            weights[index, tap] = bank[index, tap // columns, tap % columns] / (1 + (tap == taps - 1))
    # Rows lie end to end in `padded`, so a few at a time make one run that is long, yet stays in the cache.
    chunk = max(1, _CHUNK_VALUES // stride)
    total = np.empty(chunk * stride, f32)
    for top in range(0, last - first, chunk):
        some = min(chunk, last - first - top)
        start, end, size = (
            u64(top * stride),
            u64((top + rows - 1) * stride + columns - 1),
            u64(some * stride - columns + 1),
        )
        for index in range(count):
            for x in range(size):
                total[x] = 0
            for tap in range(0, taps, 4):
                w0, w1, w2, w3 = (
                    weights[index, tap],
                    weights[index, tap + 1],
                    weights[index, tap + 2],
                    weights[index, tap + 3],
                )
                a, b, c, d = start + near[tap], start + near[tap + 1], start + near[tap + 2], start + near[tap + 3]
                e, f, g, h = end - near[tap], end - near[tap + 1], end - near[tap + 2], end - near[tap + 3]
                for x in range(size):
                    value = total[x] + w0 * (padded[a + x] + padded[e + x]) + w1 * (padded[b + x] + padded[f + x])
                    total[x] = value + w2 * (padded[c + x] + padded[g + x]) + w3 * (padded[d + x] + padded[h + x])
            for y in range(some):
                given, line = total[y * stride :], out[index, top + y]
                for x in range(width):
                    line[x] = given[x]
    return out


@kernel
def halve(plane: Floats, margin: int) -> Floats:
    """Smooth by 1 3 3 1 each way and take every second value, leaving out the margin."""
    rows, columns = len(plane) - 2 * margin, plane.shape[1] - 2 * margin
    out, line = np.empty((rows // 2, columns // 2), f32), np.empty(columns + 2, f32)
    line[0] = line[columns + 1] = 0
    middle = line[1:]
    for y in range(rows // 2):
        a, b = plane[margin + max(2 * y - 1, 0), margin:], plane[margin + 2 * y, margin:]
        c, d = plane[margin + 2 * y + 1, margin:], plane[margin + min(2 * y + 2, rows - 1), margin:]
        first, last, target = f32(y > 0), f32(2 * y + 2 < rows), out[y]
        for x in range(columns):
            middle[x] = first * a[x] + last * d[x] + f32(3) * (b[x] + c[x])
        for x in range(columns // 2):
            target[x] = (line[2 * x] + line[2 * x + 3] + f32(3) * (line[2 * x + 1] + line[2 * x + 2])) * f32(1 / 64)
    return out


@kernel
def pair_peaks(plane: Floats, rows: int, columns: int) -> Floats:
    """The strongest value, with its sign, of each group of one or two rows by one or two columns."""
    out = np.empty((len(plane) // rows, plane.shape[1] // columns), f32)
    for y in range(len(out)):
        a, b, line = plane[rows * y], plane[rows * y + rows - 1], out[y]
        for x in range(len(line) if columns == 1 else 0):
            line[x] = stronger(a[x], b[x])
        for x in range(len(line) if columns == 2 else 0):
            line[x] = stronger(stronger(a[2 * x], a[2 * x + 1]), stronger(b[2 * x], b[2 * x + 1]))
    return out


@kernel
def square_means(cells: Floats) -> Floats:
    """The mean size over each four by four values. A square that the plane does not fill gets 0."""
    out = np.zeros((len(cells) // 4, -(-cells.shape[1] // 4)), f32)
    for y in range(len(cells)):
        line, total = cells[y], out[y // 4]
        for x in range(len(line) // 4):
            total[x] += (abs(line[4 * x]) + abs(line[4 * x + 1]) + abs(line[4 * x + 2]) + abs(line[4 * x + 3])) / f32(
                16
            )
    return out


@kernel
def window_peak(plane: Floats, top: int, bottom: int, left: int, right: int) -> float:
    """The strongest value in a window, with its sign."""
    low = high = f32(0)
    for y in range(max(0, top), min(len(plane), bottom)):
        for x in range(max(0, left), min(plane.shape[1], right)):
            low, high = min(low, plane[y, x]), max(high, plane[y, x])
    return float(high if high > -low else low)
