"""The two finest matched filters, in one pass that keeps only each cell's strongest response."""

import numpy as np
from numpy import float32 as f32

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.kernels import kernel, stronger
from flawline_models.detectors.texture.planes import MARGIN

SPECK_SIDE = 5


@kernel
def speck_responses(detail: Floats, weights: Floats, first: int, last: int) -> Floats:
    """For the rows of cells from `first` to `last`: the signed peak of the filtered detail, the same after smoothing
    by 1 2 1 each way, and the mean size of each of the two. The weights must be the same when turned half round.
    """
    width = detail.shape[1] - 2 * MARGIN
    out = np.empty((4, last - first, width // 4), f32)
    ring, work = np.empty((8, width + 2), f32), np.empty((2, width), f32)
    tall, smooth, peaks, sizes = np.empty(width + 2, f32), np.empty((4, width), f32), work[0], work[1]
    w0, w1, w2, w3, w4 = weights[0, 0], weights[0, 1], weights[0, 2], weights[0, 3], weights[0, 4]
    w5, w6, w7, w8, w9 = weights[1, 0], weights[1, 1], weights[1, 2], weights[1, 3], weights[1, 4]
    w10, w11, w12 = weights[2, 0], weights[2, 1], weights[2, 2]
    for y in range(4 * first - 1, 4 * last + 1):
        row, left, below = MARGIN + y, MARGIN - 3, ring[y % 8]
        a, b, c = detail[row - 2, left:], detail[row - 1, left:], detail[row, left:]
        d, e = detail[row + 1, left:], detail[row + 2, left:]
        for x in range(width + 2):
            outer = w0 * (a[x] + e[x + 4]) + w1 * (a[x + 1] + e[x + 3]) + w2 * (a[x + 2] + e[x + 2])
            outer += w3 * (a[x + 3] + e[x + 1]) + w4 * (a[x + 4] + e[x])
            inner = w5 * (b[x] + d[x + 4]) + w6 * (b[x + 1] + d[x + 3]) + w7 * (b[x + 2] + d[x + 2])
            inner += w8 * (b[x + 3] + d[x + 1]) + w9 * (b[x + 4] + d[x])
            below[x] = outer + inner + (w10 * (c[x] + c[x + 4]) + w11 * (c[x + 1] + c[x + 3]) + w12 * c[x + 2])
        if y <= 4 * first:
            continue
        above, here, line = ring[(y - 2) % 8], ring[(y - 1) % 8], smooth[(y - 1) % 4]
        for x in range(width + 2):
            tall[x] = above[x] + below[x] + f32(2) * here[x]
        for x in range(width):
            line[x] = (tall[x] + tall[x + 2] + f32(2) * tall[x + 1]) * f32(1 / 16)
        for kind in range(0 if y % 4 else 2):
            rows, top, skip = (smooth, 0, 0) if kind else (ring, (y - 4) % 8, 1)
            p, q, r, s = rows[top, skip:], rows[top + 1, skip:], rows[top + 2, skip:], rows[top + 3, skip:]
            for x in range(width):
                peaks[x] = stronger(stronger(p[x], q[x]), stronger(r[x], s[x]))
                sizes[x] = abs(p[x]) + abs(q[x]) + abs(r[x]) + abs(s[x])
            peak, size = out[kind, y // 4 - 1 - first], out[2 + kind, y // 4 - 1 - first]
            for x in range(width // 4):
                peak[x] = stronger(
                    stronger(peaks[4 * x], peaks[4 * x + 1]), stronger(peaks[4 * x + 2], peaks[4 * x + 3])
                )
            for x in range(width // 4):
                size[x] = (sizes[4 * x] + sizes[4 * x + 1] + sizes[4 * x + 2] + sizes[4 * x + 3]) * f32(1 / 16)
    return out
