"""From a strip to its material mask and its planes, by the one path that teaching and judging share."""

from dataclasses import dataclass

import numpy as np

from flawline_models.core.allocator import reuse_large_buffers
from flawline_models.core.arrays import Flags
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.detectors.texture.cells import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.planes import CONTEXT_LINES, BaselineLimits, Planes, make_planes
from flawline_models.material.description import Material
from flawline_models.material.mask import MaterialMask, find_mask


@dataclass(frozen=True, slots=True)
class PreparedStrip:
    mask: MaterialMask
    planes: Planes
    judged: Flags
    """The cells of the judged bands that count."""


class Preprocessor:
    """A prepared strip is valid only until the next one, which takes over its memory."""

    def __init__(self, material: Material, limits: BaselineLimits) -> None:
        self._material, self._limits = material, limits
        self._buffer = np.empty(0, np.float32)
        reuse_large_buffers()

    def prepare(self, strip: Strip) -> PreparedStrip:
        mask = find_mask(self._material, strip, CONTEXT_LINES)
        pixels = strip.pixels[strip.above - mask.core.start * BAND_LINES : strip.above + strip.lines + CONTEXT_LINES]
        planes = make_planes(pixels, mask, self._limits, self._buffer)
        if planes.detail.size > self._buffer.size:
            self._buffer = planes.detail.reshape(-1)
        judged = planes.inside[mask.core.start * BAND_CELLS : mask.core.stop * BAND_CELLS].copy()
        cells = mask.judged(CELL_PX, strip)
        judged[: len(cells), : cells.shape[1]] &= cells
        return PreparedStrip(mask, planes, judged)
