"""A strip as planes of shade, grain and colour, each relative to its local baseline."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy import float32 as f32
from pydantic import BaseModel

from flawline_models.core.arrays import Flags, Floats, to_level
from flawline_models.core.overview import BLOCK_PX
from flawline_models.core.strips import BAND_LINES, Pixels
from flawline_models.detectors.texture.cells import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.kernels import halve, kernel
from flawline_models.detectors.texture.local_baseline import local_baseline
from flawline_models.material.blocks import fill_blocks, read_only
from flawline_models.material.mask import MaterialMask

CONTEXT_LINES = 4 * BAND_LINES
"""The baseline takes up one band of it, the filters one, and the lines two."""
MARGIN = 16
"""The zeros around `Planes.detail`, in its own pixels."""

_GRADIENT_FLOOR = f32(80)
"""Added to sums of gradients: about a sixth of a grey level for each."""
_UNIT = 3.0
"""A shade of 1 is this many times the contrast between bins."""
_HALVING_SUM = 64
"""The sum of the weights 1 3 3 1 each way. A cell has as many pixels."""
_BORDER_PX = 5
"""A cell whose gradients reach this near the picture's far sides lacks some of its neighbours."""
_DARK_LEVEL = 4
"""Added to each colour before its logarithm, so that noise in the dark is no change of tint."""


class BaselineLimits(BaseModel):
    """The baseline stays within the taught range, so that a fault that fills the view cannot pass for good material."""

    contrast: tuple[float, float] = (1e-3, 10.0)
    tints: list[tuple[float, float]] = []
    """For red and for blue over green; empty for a grey article."""


@dataclass(frozen=True, slots=True)
class Planes:
    """They span the mask's lines, are 0 where nothing is judged, and hold for three bands around the judged ones."""

    detail: Floats
    """Shade at half resolution, within its MARGIN."""
    named: dict[str, Floats]
    """shade4, shade8, level16, grain8, upright8, oblique8 and perhaps red8 and blue8, named with their step in px."""
    inside: Flags
    level: Floats
    contrast: Floats
    """The share of the level that a shade of 1 stands for. It, `level` and `inside` have one value per cell."""
    tints: list[Floats]
    core: slice
    """The judged bands."""

    def around(self, more: int) -> slice:
        """The judged bands and so many more on each side, as far as there are any."""
        return slice(max(0, self.core.start - more), min(len(self.inside) // BAND_CELLS, self.core.stop + more))


def make_planes(pixels: Pixels, mask: MaterialMask, limits: BaselineLimits, buffer: Floats | None = None) -> Planes:
    """`buffer` is memory for `detail` to use if it is large enough."""
    blocks, like, (lines, width) = mask.blocks, mask.ordinary, pixels.shape[:2]
    inside = mask.inside.repeat(BLOCK_PX // CELL_PX, 1).repeat(BAND_CELLS, 0)
    inside[-(-lines // CELL_PX) :] = inside[:, -(-width // CELL_PX) :] = False
    level = np.maximum(local_baseline(blocks.level, like), f32(1))
    contrast = local_baseline((blocks.contrasts[2] + blocks.contrasts[3]) * f32(_UNIT / 2), like).clip(*limits.contrast)
    offset = inside / contrast
    shape = len(blocks.grey) // 2 + 2 * MARGIN, blocks.grey.shape[1] // 2 + 2 * MARGIN
    size = shape[0] * shape[1]
    detail = (buffer[:size] if buffer is not None and buffer.size >= size else np.empty(size, f32)).reshape(shape)
    detail[:MARGIN] = detail[MARGIN + lines // 2 :] = detail[:, :MARGIN] = detail[:, MARGIN + width // 2 :] = 0
    grains, unit = np.empty((3, *inside.shape), f32), f32(to_level(pixels) / _HALVING_SUM)
    _first_pass(read_only(blocks.grey), unit, offset / level, offset, lines // 2, width // 2, detail, grains)

    shade4 = halve(detail, MARGIN)
    shade8 = halve(shade4, 0)
    # The median drops specks and thin streaks, which leaves the stain channels to what is broad.
    named = {"shade4": shade4, "shade8": shade8, "level16": halve(cv2.medianBlur(shade8 * contrast, 3), 0)}
    # A cell at the picture's border lacks some of its neighbours, and would seem smooth.
    whole = inside.copy()
    whole[0] = whole[max(0, lines - _BORDER_PX) // CELL_PX :] = False
    whole[:, 0] = whole[:, max(0, width - _BORDER_PX) // CELL_PX :] = False
    np.log(grains[0], out=grains[0])
    for name, plane in zip(("grain8", "upright8", "oblique8"), grains, strict=True):
        named[name] = (plane - local_baseline(plane, like, BAND_LINES - CELL_PX)) * whole
    tints = []
    if limits.tints and pixels.ndim == 3:
        red, green, blue = np.log(_colour_cells(read_only(fill_blocks(pixels))) * unit + f32(_DARK_LEVEL))
        for name, plane, taught in zip(("red8", "blue8"), (red - green, blue - green), limits.tints, strict=True):
            tints.append(local_baseline(plane, like).clip(*taught))
            named[name] = (plane - tints[-1]) * inside
    return Planes(detail, named, inside, level, contrast, tints, mask.core)


@kernel
def _first_pass(
    grey: Pixels, unit: f32, gain: Floats, offset: Floats, rows: int, columns: int, detail: Floats, grains: Floats
) -> None:
    """Halve the picture. Write `rows` and `columns` of it to `detail`, times each cell's gain, less its offset.

    `grains` gets each cell's mean absolute gradient, and how much of it is across rather than along the web, and
    down one diagonal rather than the other.
    """
    lines, width, half = len(grey), grey.shape[1], grey.shape[1] // 2
    tall, ring, ramps = np.empty(width + 2, f32), np.zeros((4, half + 2), f32), np.empty((2, half), f32)
    slopes, wide, sums = np.zeros((4, 4, half), f32), np.zeros(half + 4, f32), np.empty((4, half // 4), f32)
    middle, gains, offsets = tall[1:], ramps[0], ramps[1]
    for y in range(lines // 2 + 3):
        if y < lines // 2:
            a, b, c, d = grey[max(2 * y - 1, 0)], grey[2 * y], grey[2 * y + 1], grey[min(2 * y + 2, lines - 1)]
            for x in range(width):
                inner = np.int32(np.int32(b[x]) + np.int32(c[x]))
                middle[x] = f32(np.int32(np.int32(a[x]) + np.int32(d[x]) + np.int32(3) * inner))
            tall[0], tall[width + 1], line = tall[1], tall[width], ring[y % 4, 1:]
            for x in range(half):
                line[x] = (tall[2 * x] + tall[2 * x + 3] + f32(3) * (tall[2 * x + 1] + tall[2 * x + 2])) * unit
            ring[y % 4, 0], line[half] = line[0], line[half - 1]
            if y % 4 == 0:
                cell_gains, cell_offsets = gain[y // 4], offset[y // 4]
                for x in range(half // 4):
                    gains[4 * x] = gains[4 * x + 1] = gains[4 * x + 2] = gains[4 * x + 3] = cell_gains[x]
                for x in range(half // 4):
                    offsets[4 * x] = offsets[4 * x + 1] = offsets[4 * x + 2] = offsets[4 * x + 3] = cell_offsets[x]
            out = detail[MARGIN + y, MARGIN:]
            for x in range(columns if y < rows else 0):
                out[x] = line[x] * gains[x] - offsets[x]
        if y == 0 or y % 2:
            continue
        # The gradients of the two rows before this one.
        p, q, r, s, pair = ring[(y + 1) % 4], ring[(y + 2) % 4], ring[(y + 3) % 4], ring[y % 4], (y // 2 - 1) % 4
        across, along, falling, rising = slopes[0, pair], slopes[1, pair], slopes[2, pair], slopes[3, pair]
        for x in range(half):
            across[x] = abs(q[x + 2] - q[x]) + abs(r[x + 2] - r[x])
            along[x] = abs(r[x + 1] - p[x + 1]) + abs(s[x + 1] - q[x + 1])
        for x in range(half):
            falling[x] = abs(r[x + 2] - p[x]) + abs(s[x + 2] - q[x])
            rising[x] = abs(r[x] - p[x + 2]) + abs(s[x] - q[x + 2])
        if y % 4 == 0 or y == 2:
            continue
        # A cell takes some of its neighbours too. With a sharp border, a fine weave would beat against the cells.
        for way in range(4):
            e, f, g, h = (
                slopes[way, (pair + 1) % 4],
                slopes[way, (pair + 2) % 4],
                slopes[way, (pair + 3) % 4],
                slopes[way, pair],
            )
            line, total = wide[2:], sums[way]
            for x in range(half):
                line[x] = e[x] + h[x] + f32(3) * (f[x] + g[x])
            for x in range(half // 4):
                outer = wide[4 * x] + wide[4 * x + 1] + wide[4 * x + 6] + wide[4 * x + 7]
                total[x] = outer + f32(3) * (wide[4 * x + 2] + wide[4 * x + 3] + wide[4 * x + 4] + wide[4 * x + 5])
        grain, upright, oblique = grains[0, y // 4 - 1], grains[1, y // 4 - 1], grains[2, y // 4 - 1]
        for x in range(half // 4):
            grain[x] = sums[0, x] + sums[1, x] + _GRADIENT_FLOOR
        for x in range(half // 4):
            upright[x] = (sums[0, x] - sums[1, x]) / grain[x]
            oblique[x] = (sums[2, x] - sums[3, x]) / (sums[2, x] + sums[3, x] + _GRADIENT_FLOOR)


@kernel
def _colour_cells(pixels: Pixels) -> Floats:
    """The sum of each colour over each cell."""
    rows, columns = len(pixels) // CELL_PX, pixels.shape[1] // CELL_PX
    flat = pixels.reshape(len(pixels), columns * CELL_PX * 3)
    sums, total = np.empty((3, rows, columns), f32), np.empty(flat.shape[1], np.int32)
    for row in range(rows):
        for x in range(len(total)):
            total[x] = 0
        for y in range(row * CELL_PX, (row + 1) * CELL_PX):
            line = flat[y]
            for x in range(len(total)):
                total[x] += line[x]
        for x in range(columns):
            red = green = blue = 0
            for at in range(CELL_PX):
                start = 3 * (CELL_PX * x + at)
                red, green, blue = red + total[start], green + total[start + 1], blue + total[start + 2]
            sums[0, row, x], sums[1, row, x], sums[2, row, x] = red, green, blue
    return sums
