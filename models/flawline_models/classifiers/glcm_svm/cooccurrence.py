"""Haralick's features of grey-level co-occurrence matrices."""

import numba
import numpy as np
from numpy.typing import NDArray

LEVELS = 32
FEATURES = ("energy", "contrast", "entropy", "homogeneity", "variance", "shade", "prominence")
"""Energy is the root of the summed squares. The last two are the third and fourth central moments of i + j."""

_COUNTS = np.arange(4096, dtype=np.float64)
_N_LOG_N = _COUNTS * np.log(np.maximum(_COUNTS, 1))


def cooccurrence_features(levels: NDArray[np.uint8], offsets: NDArray[np.int64]) -> NDArray[np.float64]:
    """FEATURES of the symmetric, normalised matrix for each offset of (rows down, columns right)."""
    return _features(np.ascontiguousarray(levels), offsets, _N_LOG_N)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _features(
    levels: NDArray[np.uint8], offsets: NDArray[np.int64], n_log_n: NDArray[np.float64]
) -> NDArray[np.float64]:
    rows, columns = levels.shape
    features = np.empty((len(offsets), 7))
    flat, cells = levels.reshape(-1), np.empty(rows * columns + 4, np.uint16)
    # Neighbours often fall in one cell. Four tables keep each count from waiting for the one before.
    tables = np.empty((4, LEVELS * LEVELS + 1), np.int32)
    counts, sums, gaps = np.empty(LEVELS * LEVELS, np.int32), np.empty(2 * LEVELS), np.empty(LEVELS)
    for index in range(len(offsets)):
        down, right = offsets[index]
        if down < 0 or down >= rows or abs(right) >= columns or (down == 0 and right < 0):
            raise ValueError("an offset must point forwards, and stay within the picture")
        second = flat[down * columns + right :][: (rows - down) * columns]
        for at in range(len(second)):
            cells[at] = (flat[at] & (LEVELS - 1)) * LEVELS + (second[at] & (LEVELS - 1))
        # Pairs that wrap round a side go to a spare cell.
        for at in range(len(second), len(second) + 4):
            cells[at] = LEVELS * LEVELS
        for y in range(rows - down):
            for x in range(abs(right)):
                cells[y * columns + (columns - 1 - x if right > 0 else x)] = LEVELS * LEVELS
        tables[:] = 0
        a, b, c, d = tables[0], tables[1], tables[2], tables[3]
        for at in range((len(second) + 3) // 4):
            a[cells[4 * at]] += 1
            b[cells[4 * at + 1]] += 1
            c[cells[4 * at + 2]] += 1
            d[cells[4 * at + 3]] += 1
        for at in range(LEVELS * LEVELS):
            counts[at] = a[at] + b[at] + c[at] + d[at]
        total, squares, logs = 2.0 * (rows - down) * (columns - abs(right)), 0.0, 0.0
        sums[:], gaps[:] = 0, 0
        for i in range(LEVELS):
            for j in range(i + 1):
                n = np.uint64(counts[np.uint64(i * LEVELS + j)] + counts[np.uint64(j * LEVELS + i)])
                if n:
                    twice = 1.0 if i == j else 2.0
                    squares += twice * n * n
                    logs += twice * (n_log_n[n] if n < len(n_log_n) else n * np.log(n))
                    sums[i + j] += twice * n
                    gaps[i - j] += twice * n
        mean = contrast = homogeneity = second_moment = shade = prominence = 0.0
        for k in range(LEVELS):
            contrast += gaps[k] * k * k
            homogeneity += gaps[k] / (1 + k * k)
        for k in range(2 * LEVELS):
            mean += sums[k] * k / total
        for k in range(2 * LEVELS):
            second_moment += sums[k] * (k - mean) ** 2
            shade += sums[k] * (k - mean) ** 3
            prominence += sums[k] * (k - mean) ** 4
        found = features[index]
        found[0], found[1], found[3] = np.sqrt(squares), contrast, homogeneity
        found[4], found[5], found[6] = (second_moment + contrast) / 4, shade, prominence
        found /= total
        found[2] = np.log(total) - logs / total
    return features
