"""Non-negative factoring of many small blocks: V ≈ WH, by multiplicative updates from an NNDSVD start."""

import numba
import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.detectors.nmf.products import COLUMNS, ROWS, multiply

_LANES = 64
"""Blocks whose singular vectors are found side by side, in the processor's vectors."""
_SWEEPS = 7
_TINY = np.float32(1e-20)

_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def factor_blocks(blocks: Floats, rank: int, iterations: int) -> tuple[Floats, Floats]:
    """W and H for each of the (count, rows, columns) blocks. The rank is at most a block's shorter side."""
    count, rows, columns = blocks.shape
    ranks = -(-rank // COLUMNS) * COLUMNS
    w = np.zeros((count, -(-rows // ROWS) * ROWS, ranks), np.float32)
    h = np.zeros((count, -(-columns // ROWS) * ROWS, ranks), np.float32)
    _factor(np.ascontiguousarray(blocks, np.float32), rank, iterations, w, h)
    return w[:, :rows, :rank], h[:, :columns, :rank].transpose(0, 2, 1)


@_kernel
def _orthogonalise(lanes: Floats) -> None:
    """Turn pairs of rows until all are at right angles (Jacobi): each is then a right singular vector times its value.

    The number of sweeps is fixed, so that a block's result does not depend on those beside it.
    """
    work = np.empty((5, lanes.shape[2]), np.float32)
    first, second, shared, cosines, sines = work[0], work[1], work[2], work[3], work[4]
    for _ in range(_SWEEPS):
        for i in range(len(lanes) - 1):
            for j in range(i + 1, len(lanes)):
                work.fill(0)
                for k in range(lanes.shape[1]):
                    a, b = lanes[i, k], lanes[j, k]
                    for lane in range(len(a)):
                        x, y = a[lane], b[lane]
                        first[lane] += x * x
                        second[lane] += y * y
                        shared[lane] += x * y
                for lane in range(len(shared)):
                    gap, twice = second[lane] - first[lane], np.float32(2) * shared[lane]
                    size = abs(gap) + np.sqrt(gap * gap + twice * twice) + _TINY
                    tangent = twice / (size if gap >= 0 else -size)
                    cosines[lane] = np.float32(1) / np.sqrt(np.float32(1) + tangent * tangent)
                    sines[lane] = cosines[lane] * tangent
                for k in range(lanes.shape[1]):
                    a, b = lanes[i, k], lanes[j, k]
                    for lane in range(len(a)):
                        x, y = a[lane], b[lane]
                        a[lane], b[lane] = cosines[lane] * x - sines[lane] * y, sines[lane] * x + cosines[lane] * y


@_kernel
def _norms(vector: Floats) -> tuple[float, float]:
    """The lengths of the positive and of the negative part."""
    positive = negative = 1e-30
    for value in vector:
        positive += max(value, 0.0) ** 2
        negative += min(value, 0.0) ** 2
    return np.sqrt(positive), np.sqrt(negative)


@_kernel
def _start(v: Floats, scaled: Floats, rank: int, w: Floats, h: Floats) -> None:
    """NNDSVD: of each pair of singular vectors, keep the positive or the negative parts, whichever hold more."""
    lengths = np.zeros(len(scaled), np.float32)
    for i in range(len(scaled)):
        for k in range(scaled.shape[1]):
            lengths[i] += scaled[i, k] ** 2
    for j in range(rank):
        i = int(lengths.argmax())
        for k in range(scaled.shape[1]):
            h[k, j] = scaled[i, k] / np.sqrt(lengths[i] + _TINY)
        lengths[i] = -1
    multiply(v, h[: scaled.shape[1]], w)
    for j in range(rank):
        (w_up, w_down), (h_up, h_down) = _norms(w[:, j]), _norms(h[:, j])
        sign, w_norm, h_norm = (1, w_up, h_up) if w_up * h_up > w_down * h_down else (-1, w_down, h_down)
        for k in range(len(w)):
            w[k, j] = max(sign * w[k, j], 0.0) * np.sqrt(h_norm / w_norm)
        for k in range(len(h)):
            h[k, j] = max(sign * h[k, j], 0.0) * np.sqrt(w_norm / h_norm)


@_kernel
def _update(v: Floats, other: Floats, factor: Floats, gram: Floats, above: Floats, below: Floats) -> None:
    """factor *= (v @ other) / (factor @ otherᵀ @ other)"""
    multiply(v, other, above)
    multiply(other.T, other, gram)
    multiply(factor, gram, below)
    values, numerators, denominators = factor.reshape(-1), above.reshape(-1), below.reshape(-1)
    for i in range(len(values)):
        values[i] = values[i] * numerators[i] / (denominators[i] + _TINY)


@_kernel
def _factor(blocks: Floats, rank: int, iterations: int, w: Floats, h: Floats) -> None:
    """`h` holds each H transposed, so that both updates have one form."""
    count, rows, columns = blocks.shape
    lanes = np.zeros((rows, columns, _LANES), np.float32)
    v, turned = np.zeros((w.shape[1], h.shape[1]), np.float32), np.zeros((h.shape[1], w.shape[1]), np.float32)
    gram = np.empty((w.shape[2], w.shape[2]), np.float32)
    w_work = np.empty((2, w.shape[1], w.shape[2]), np.float32)
    h_work = np.empty((2, h.shape[1], h.shape[2]), np.float32)
    for first in range(0, count, _LANES):
        for lane in range(_LANES):
            for y in range(rows):
                for x in range(columns):
                    lanes[y, x, lane] = blocks[min(first + lane, count - 1), y, x]
        _orthogonalise(lanes)
        for block in range(first, min(first + _LANES, count)):
            for y in range(rows):
                for x in range(columns):
                    v[y, x] = turned[x, y] = blocks[block, y, x]
            _start(v, lanes[:, :, block - first], rank, w[block], h[block])
            for _ in range(iterations):
                _update(v, h[block, :columns], w[block], gram, w_work[0], w_work[1])
                _update(turned, w[block, :rows], h[block], gram, h_work[0], h_work[1])
