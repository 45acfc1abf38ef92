"""Finding faint straight lines in any direction, by summing along them."""

import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats

REACH = 10
"""Cells on each side of a line's middle."""
DIRECTIONS = 20
_LOPSIDED = 3.0
"""A line counts for at most this many times its weaker half. So it ends where the defect does, and a speck is none."""


def line_steps() -> NDArray[np.int64]:
    """For each direction, the (row, column) of the cells on one side of the middle."""
    angles = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    ways = np.column_stack([np.sin(angles), np.cos(angles)])
    ways /= np.abs(ways).max(1, keepdims=True)
    steps: NDArray[np.int64] = np.rint(ways[:, None] * np.arange(1, REACH + 1)[:, None]).astype(np.int64)
    return steps


_STEPS = line_steps()


def strongest_lines(plane: Floats) -> Floats:
    """Two planes: the strongest light line and the strongest dark line through each cell, as a sum over its cells."""
    padded = np.pad(plane, REACH)
    out = np.zeros((2, *plane.shape), np.float32)
    _sum_lines(padded.reshape(-1), padded.shape[1], _STEPS[..., 0] * padded.shape[1] + _STEPS[..., 1], out)
    return out


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sum_half(flat: Floats, at: int, way: NDArray[np.int64], side: int, out: Floats) -> None:
    middle = flat[at:]
    for x in range(len(out)):
        out[x] = np.float32(0.5) * middle[x]
    for i in range(0, REACH, 5):
        a, b, c = flat[at + side * way[i] :], flat[at + side * way[i + 1] :], flat[at + side * way[i + 2] :]
        d, e = flat[at + side * way[i + 3] :], flat[at + side * way[i + 4] :]
        for x in range(len(out)):
            out[x] += a[x] + b[x] + c[x] + d[x] + e[x]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _stronger(before: Floats, after: Floats, sign: np.float32, best: Floats, out: Floats) -> None:
    """Not in place, which would compile to masked stores: they are slow on AMD processors."""
    for x in range(len(best)):
        one, other = sign * before[x], sign * after[x]
        out[x] = max(best[x], min(one + other, np.float32(_LOPSIDED) * min(one, other)))


@numba.njit(cache=True, nogil=True)
def _sum_lines(flat: Floats, stride: int, steps: NDArray[np.int64], out: Floats) -> None:
    """`out` holds zeros. The best so far goes to and fro between it and `spare`, an even number of times."""
    before, after = np.empty(out.shape[2], np.float32), np.empty(out.shape[2], np.float32)
    spare = np.empty((2, out.shape[2]), np.float32)
    for y in range(out.shape[1]):
        at = (y + REACH) * stride + REACH
        light, dark, next_light, next_dark = out[0, y], out[1, y], spare[0], spare[1]
        for way in steps:
            _sum_half(flat, at, way, -1, before)
            _sum_half(flat, at, way, 1, after)
            _stronger(before, after, np.float32(1), light, next_light)
            _stronger(before, after, np.float32(-1), dark, next_dark)
            light, dark, next_light, next_dark = next_light, next_dark, light, dark
