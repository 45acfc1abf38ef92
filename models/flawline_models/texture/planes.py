"""A strip as planes of shade, grain and colour, each relative to what is normal around it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy import float32 as f32
from pydantic import BaseModel

from flawline_models.blocks import BLOCK_PX, Floats, fill_blocks, to_level
from flawline_models.material import Flags, Survey
from flawline_models.strips import BAND_LINES, Pixels
from flawline_models.texture.kernels import halve, kernel
from flawline_models.texture.normal import BAND_CELLS, CELL_PX, normal_of

CONTEXT_LINES = 4 * BAND_LINES
"""The normal takes up one band of it, the filters one, and the lines two."""
MARGIN = 16
"""The zeros around `Planes.detail`, in its own pixels."""

_UNIT = 3.0
"""A shade of 1 is this many times the contrast between bins."""


class Limits(BaseModel):
    """The normal stays within the taught range, so that a fault that fills the view cannot pass as normal."""

    contrast: tuple[float, float] = (1e-3, 10.0)
    tints: list[tuple[float, float]] = []
    """For red and for blue over green; empty for a grey article."""


@dataclass(frozen=True, slots=True)
class Planes:
    """They span the surveyed lines, are 0 where nothing is judged, and hold for three bands around the judged ones."""

    detail: Floats
    """Shade at half resolution, within its MARGIN."""
    named: dict[str, Floats]
    """shade4, shade8, level16, grain8, upright8, oblique8 and perhaps red8 and blue8: each named with its step in px."""
    inside: Flags
    level: Floats
    contrast: Floats
    """The share of the level that a shade of 1 stands for. It, `level` and `inside` have one value per cell."""
    tints: list[Floats]
    core: slice
    """The judged bands."""


def make_planes(pixels: Pixels, survey: Survey, limits: Limits, room: Floats | None = None) -> Planes:
    """`room` is memory for `detail` to use if it is large enough."""
    blocks, like, (lines, width) = survey.blocks, survey.like, pixels.shape[:2]
    inside = survey.inside.repeat(BLOCK_PX // CELL_PX, 1).repeat(BAND_CELLS, 0)
    inside[-(-lines // CELL_PX) :] = inside[:, -(-width // CELL_PX) :] = False
    level = np.maximum(normal_of(blocks.level, like), f32(1))
    contrast = normal_of((blocks.contrasts[2] + blocks.contrasts[3]) * f32(_UNIT / 2), like).clip(*limits.contrast)
    offset = inside / contrast
    shape = len(blocks.grey) // 2 + 2 * MARGIN, blocks.grey.shape[1] // 2 + 2 * MARGIN
    size = shape[0] * shape[1]
    detail = (room[:size] if room is not None and room.size >= size else np.empty(size, f32)).reshape(shape)
    detail[:MARGIN] = detail[MARGIN + lines // 2 :] = detail[:, :MARGIN] = detail[:, MARGIN + width // 2 :] = 0
    grains, unit = np.empty((3, *inside.shape), f32), f32(to_level(pixels) / 64)
    _first_pass(_read_only(blocks.grey), unit, offset / level, offset, lines // 2, width // 2, detail, grains)

    shade4 = halve(detail, MARGIN)
    shade8 = halve(shade4, 0)
    # The median drops specks and thin streaks, which leaves the stain channels to what is broad.
    named = {"shade4": shade4, "shade8": shade8, "level16": halve(cv2.medianBlur(shade8 * contrast, 3), 0)}
    # A cell at the picture's border lacks some of its neighbours, and would seem smooth.
    whole = inside.copy()
    whole[0] = whole[:, 0] = whole[(lines - 1) // CELL_PX :] = whole[:, (width - 1) // CELL_PX :] = False
    np.log(grains[0], out=grains[0])
    for name, plane in zip(("grain8", "upright8", "oblique8"), grains, strict=True):
        named[name] = (plane - normal_of(plane, like, BAND_LINES - CELL_PX)) * whole
    tints = []
    if limits.tints and pixels.ndim == 3:
        red, green, blue = np.log(_colour_cells(_read_only(fill_blocks(pixels))) * unit + f32(4))
        for name, plane, taught in zip(("red8", "blue8"), (red - green, blue - green), limits.tints, strict=True):
            tints.append(normal_of(plane, like).clip(*taught))
            named[name] = (plane - tints[-1]) * inside
    return Planes(detail, named, inside, level, contrast, tints, survey.core)


def _read_only(pixels: Pixels) -> Pixels:
    """Frames from a socket are read-only, and numba would compile each kernel again for those that are not."""
    view = pixels.view()
    view.flags.writeable = False
    return view


@kernel
def _first_pass(
    grey: Pixels, unit: f32, gain: Floats, offset: Floats, rows: int, columns: int, detail: Floats, grains: Floats
) -> None:
    """Halve the picture. Write `rows` and `columns` of it to `detail`, times each cell's gain, less its offset.

    `grains` gets each cell's mean absolute gradient, and how much of it is across rather than along the web, and
    down one diagonal rather than the other.
    """
    lines, width, half = len(grey), grey.shape[1], grey.shape[1] // 2
    tall, ring = np.empty(width + 2, f32), np.zeros((3, half + 2), f32)
    work = np.zeros((6, half), f32)
    across, along, falling, rising, gains, offsets = work[0], work[1], work[2], work[3], work[4], work[5]
    middle = tall[1:]
    for y in range(lines // 2 + 1):
        below = ring[y % 3]
        if y < lines // 2:
            a, b, c, d = grey[max(2 * y - 1, 0)], grey[2 * y], grey[2 * y + 1], grey[min(2 * y + 2, lines - 1)]
            for x in range(width):
                inner = np.int32(np.int32(b[x]) + np.int32(c[x]))
                middle[x] = f32(np.int32(np.int32(a[x]) + np.int32(d[x]) + np.int32(3) * inner))
            tall[0], tall[width + 1], line = tall[1], tall[width], below[1:]
            for x in range(half):
                line[x] = (tall[2 * x] + tall[2 * x + 3] + f32(3) * (tall[2 * x + 1] + tall[2 * x + 2])) * unit
            below[0], below[half + 1] = below[1], below[half]
            if y % 4 == 0:
                cell_gains, cell_offsets = gain[y // 4], offset[y // 4]
                for x in range(half // 4):
                    gains[4 * x] = gains[4 * x + 1] = gains[4 * x + 2] = gains[4 * x + 3] = cell_gains[x]
                for x in range(half // 4):
                    offsets[4 * x] = offsets[4 * x + 1] = offsets[4 * x + 2] = offsets[4 * x + 3] = cell_offsets[x]
            out = detail[MARGIN + y, MARGIN:]
            for x in range(columns if y < rows else 0):
                out[x] = line[x] * gains[x] - offsets[x]
        if y == 0:
            continue
        above, here = ring[max(y - 2, 0) % 3], ring[(y - 1) % 3]
        for x in range(half):
            across[x] += abs(here[x + 2] - here[x])
            along[x] += abs(below[x + 1] - above[x + 1])
        for x in range(half):
            falling[x] += abs(below[x + 2] - above[x])
            rising[x] += abs(below[x] - above[x + 2])
        if y % 4 == 0:
            grain, upright, oblique = grains[0, y // 4 - 1], grains[1, y // 4 - 1], grains[2, y // 4 - 1]
            for x in range(half // 4):
                p = across[4 * x] + across[4 * x + 1] + across[4 * x + 2] + across[4 * x + 3]
                q = along[4 * x] + along[4 * x + 1] + along[4 * x + 2] + along[4 * x + 3]
                grain[x], upright[x] = p + q + f32(5), (p - q) / (p + q + f32(5))
            for x in range(half // 4):
                p = falling[4 * x] + falling[4 * x + 1] + falling[4 * x + 2] + falling[4 * x + 3]
                q = rising[4 * x] + rising[4 * x + 1] + rising[4 * x + 2] + rising[4 * x + 3]
                oblique[x] = (p - q) / (p + q + f32(5))
            for x in range(half):
                across[x] = along[x] = falling[x] = rising[x] = 0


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
