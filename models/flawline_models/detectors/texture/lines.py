"""Sums along straight lines, which show a fault that is too faint to see at any one place."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.kernels import UNMASKED, inline, kernel, stronger, weaker

_MIDDLE_SHARE = 0.4
"""A line counts at a place only as far as its middle there holds this share of its mean, so it ends where it ends."""


class Fan(NamedTuple):
    """Lines of similar direction, each made of five or fifteen segments that are as long as a band."""

    along: bool
    """Whether they run along the web rather than across it."""
    slopes: tuple[float, ...]
    segments: int = 5


def fan(along: bool, first: float, last: float, count: int, segments: int = 5) -> Fan:
    return Fan(along, tuple(np.linspace(first, last, count).tolist()), segments)


@kernel
def strongest_lines(plane: Floats, rows: int, segments: int, slopes: Floats, gains: Floats) -> Floats:
    """For each `rows` rows and each column: the signed sum, times its slope's gain, of the strongest line whose middle
    segment lies there. Lines run down the plane. Segments are summed once, and shared by the lines that pass through.
    """
    bands, width, reach = -(-len(plane) // rows), plane.shape[1], segments // 2
    least, most = int(np.floor(slopes[0] * rows + 0.5)), int(np.floor(slopes[-1] * rows + 0.5))
    pad = (max(-least, most) + 1) * (reach + 2)
    # The bands lie end to end, with zeros between, so that each loop is one long run whatever the plane's shape.
    stride = width + pad
    size, start = bands * stride, reach * stride + pad
    spread, sums = np.zeros((rows, size + 2 * pad), f32), np.zeros(size + 2 * start, f32)
    for y in range(len(plane)):
        given, line = plane[y], spread[y % rows, pad + pad // 2 + y // rows * stride :]
        for x in range(width):
            line[x] = given[x]
    best, middle, whole = np.zeros(size, f32), np.empty(size, f32), np.empty(size, f32)
    flat, summed, room = spread.reshape(-1), 1000, f32(5 / _MIDDLE_SHARE)
    for index in range(len(slopes)):
        step, gain = slopes[index] * rows, gains[index]
        lean = int(np.floor(step + 0.5))
        for row in range(0, rows if lean != summed else 0, 4):
            a, b = _segment_row(row, rows, lean, size, pad), _segment_row(row + 1, rows, lean, size, pad)
            c, d = _segment_row(row + 2, rows, lean, size, pad), _segment_row(row + 3, rows, lean, size, pad)
            total, kept = sums[start:], f32(row > 0)
            for x in range(u64(size)):
                total[x] = kept * total[x] + ((flat[a + x] + flat[b + x]) + (flat[c + x] + flat[d + x]))
        summed, here = lean, u64(start)
        near, far = _apart(1, step, stride), _apart(2, step, stride)
        if segments == 5:
            for x in range(u64(size)):
                at = here + x
                value = sums[at] + (sums[at - near] + sums[at + near]) + (sums[at - far] + sums[at + far])
                best[x] = stronger(best[x], weaker(value, sums[at] * room) * gain) + UNMASKED
            continue
        for x in range(u64(size)):
            at = here + x
            middle[x] = sums[at] + (sums[at - near] + sums[at + near]) + (sums[at - far] + sums[at + far])
        a, b, c, d, e = (
            _apart(3, step, stride),
            _apart(4, step, stride),
            _apart(5, step, stride),
            _apart(6, step, stride),
            _apart(7, step, stride),
        )
        for x in range(u64(size)):
            at = here + x
            whole[x] = (sums[at - a] + sums[at + a]) + (sums[at - b] + sums[at + b]) + (sums[at - c] + sums[at + c])
        for x in range(u64(size)):
            at = here + x
            value = middle[x] + whole[x] + (sums[at - d] + sums[at + d]) + (sums[at - e] + sums[at + e])
            best[x] = stronger(best[x], weaker(value, middle[x] * f32(3 / _MIDDLE_SHARE)) * gain) + UNMASKED
    out = np.empty((bands, width), f32)
    for band in range(bands):
        given, line = best[pad // 2 + band * stride :], out[band]
        for x in range(width):
            line[x] = given[x]
    return out


@inline
def _segment_row(row: int, rows: int, lean: int, size: int, pad: int) -> u64:
    return u64(row * (size + 2 * pad) + pad + int(np.floor(lean * (row - (rows - 1) / 2) / rows + 0.5)))


@inline
def _apart(segments: int, step: float, stride: int) -> u64:
    return u64(segments * stride + int(np.floor(step * segments + 0.5)))
