"""The network's input: each pixel's departure from the level around it, in units of the contrast around it."""

from dataclasses import dataclass

import numba
import numpy as np

from flawline_models.blocks import BLOCK_PX, PIXEL_TYPES, Floats, to_level
from flawline_models.material import Flags, Survey
from flawline_models.strips import BAND_LINES, Pixels

NODE_PX = 128
LIMIT = 8.0
"""Detail is clipped here."""

_REACH_BLOCKS = 16
_UNIT = 3.0
"""Detail of 1 is this many times the contrast between bins."""
_PLANE, _FLAGS = numba.float32[:, ::1], numba.boolean[:, ::1]


@dataclass(frozen=True, slots=True)
class Normal:
    """What is normal around each node. Nodes lie on the borders of bands, NODE_PX apart."""

    survey: Survey
    size: tuple[int, int]
    """The surveyed lines and columns."""
    level: Floats
    contrast: Floats

    @classmethod
    def of(cls, survey: Survey, size: tuple[int, int], contrast_range: tuple[float, float]) -> "Normal":
        """The taught `contrast_range` keeps a fault that fills the view from passing as normal."""
        blocks, usable = survey.blocks, survey.like
        contrast = medians_around((blocks.contrasts[2] + blocks.contrasts[3]) * np.float32(_UNIT / 2), usable)
        return cls(survey, size, medians_around(blocks.level, usable), contrast.clip(*contrast_range))

    def write(self, detail: Floats, top: int, left: int) -> None:
        """Fill `detail` with the part that starts at (top, left), a corner of a block. What is not judged is 0."""
        grey = self.survey.blocks.grey
        gain = 1 / (self.level * self.contrast)
        _write(
            grey,
            gain * np.float32(to_level(grey)),
            1 / self.contrast,
            self.survey.inside,
            *self.size,
            top,
            left,
            detail,
        )


@numba.njit((_PLANE, _FLAGS), cache=True, nogil=True)
def medians_around(values: Floats, usable: Flags) -> Floats:
    """At each node, the median over pairs of blocks within reach in its two bands: the usable ones, if any."""
    bands, count = values.shape
    step = NODE_PX // BLOCK_PX
    medians = np.empty((bands + 1, (count - 1) // step + 2), np.float32)
    pool = np.empty(2 * _REACH_BLOCKS, np.float32)
    for row in range(bands + 1):
        first = max(0, min(row - 1, bands - 2))
        for node in range(medians.shape[1]):
            size, centre = 0, min(node * step, count)
            for strict in (True, False):
                for band in range(first, min(first + 2, bands)):
                    for x in range(max(0, centre - _REACH_BLOCKS), min(count, centre + _REACH_BLOCKS), 2):
                        other = min(x + 1, count - 1)
                        if not strict or (usable[band, x] and usable[band, other]):
                            pool[size] = (values[band, x] + values[band, other]) / 2
                            size += 1
                if size:
                    break
            # Counting ranks has no branches to mispredict, which makes it quicker than sorting so few values.
            lower, upper = np.float32(-np.inf), np.float32(np.inf)
            for i in range(size):
                rank = np.int32(0)
                for j in range(size):
                    rank = np.int32(rank + np.int32(pool[j] < pool[i]))
                lower = max(lower, pool[i] if rank <= (size - 1) // 2 else lower)
                upper = min(upper, pool[i] if rank >= size // 2 else upper)
            medians[row, node] = lower if upper == np.inf else (lower + upper) / 2
    return medians


@numba.njit(
    [
        (kind, _PLANE, _PLANE, _FLAGS, numba.int64, numba.int64, numba.int64, numba.int64, _PLANE)
        for kind in PIXEL_TYPES
    ],
    cache=True,
    nogil=True,
)
def _write(
    grey: Pixels, gain: Floats, offset: Floats, inside: Flags, lines: int, width: int, top: int, left: int, out: Floats
) -> None:
    """out = pixel × gain - offset, with both interpolated between the nodes."""
    start, end = max(left, 0), min(left + out.shape[1], width)
    count = end - start
    ramps = np.empty((4, count), np.float32)
    gains, gain_steps, offsets, offset_steps = ramps[0], ramps[1], ramps[2], ramps[3]
    for row in range(len(out)):
        y, line = top + row, out[row]
        if not 0 <= y < lines:
            line[:] = 0
            continue
        band = y // BAND_LINES
        if row == 0 or y % BAND_LINES == 0:
            for block in range(start // BLOCK_PX, (end - 1) // BLOCK_PX + 1):
                node, first = block * BLOCK_PX // NODE_PX, block * BLOCK_PX - start
                keep, place = np.float32(inside[band, block]), np.float32(block * BLOCK_PX % NODE_PX)
                for nodes, base, steps in ((gain, gains, gain_steps), (offset, offsets, offset_steps)):
                    upper, lower = keep * nodes[band, node], keep * nodes[band + 1, node]
                    upper_rise = (keep * nodes[band, node + 1] - upper) / np.float32(NODE_PX)
                    lower_rise = (keep * nodes[band + 1, node + 1] - lower) / np.float32(NODE_PX)
                    these, those = base[first : first + BLOCK_PX], steps[first : first + BLOCK_PX]
                    for x in range(len(these)):
                        these[x] = upper + upper_rise * (place + np.float32(x))
                        those[x] = lower + lower_rise * (place + np.float32(x)) - these[x]
        line[: start - left] = 0
        line[end - left :] = 0
        source, target, share = (
            grey[y, start:end],
            line[start - left : end - left],
            np.float32(y % BAND_LINES / BAND_LINES),
        )
        for x in range(count):
            value = np.float32(source[x]) * (gains[x] + share * gain_steps[x]) - (offsets[x] + share * offset_steps[x])
            target[x] = min(max(value, np.float32(-LIMIT)), np.float32(LIMIT))
