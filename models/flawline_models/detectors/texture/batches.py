"""The network's training batches: crops of good material with synthetic defects, and a label for each cell."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.swatches import CROP_PX, Swatch
from flawline_models.detectors.texture.synthetic_defects import DefectPainter

_CROPS = 6
_CELLS = CROP_PX // 4
_DEFECTS = (0, 5)
"""The range of the number of defects in a crop, without its end."""
_EDGE_CHANCE, _EDGE_PX = 0.3, (1, 28)
"""Some crops lose a strip on one side, so that the network learns that the material's edge is no fault."""
_OUTSIDE_SHARE = 0.99
"""A cell with this share of background is no example at all."""
_LEAST_COVER = 0.02
"""A defect that covers less of every cell is too small to be an example."""
_CORE_SHARE = 0.5
"""The cells that a defect covers at least this much, relative to its fullest, are examples of it."""
_SIZE_POWER = -0.6
"""Each weighs the number of them to this power, so that large defects do not drown out small ones."""
_GOOD_COVER = 0.01
"""A cell is an example of good material only if a defect, grown by a pixel, covers less of it."""


class TextureBatch(NamedTuple):
    detail: Floats
    bad: Floats
    good: Floats
    """Each cell's weight as an example of a defect, and of good material."""


class BatchMaker:
    def __init__(self, swatches: Sequence[Swatch], random: np.random.Generator) -> None:
        self._swatches, self._random, self._painter = swatches, random, DefectPainter(random)
        areas = np.array([np.isfinite(swatch.detail).sum() for swatch in swatches])
        self._shares = np.cumsum(areas) / areas.sum()

    def batch(self) -> TextureBatch:
        return TextureBatch(
            *(np.stack(planes) for planes in zip(*(self._example() for _ in range(_CROPS)), strict=True))
        )

    def _example(self) -> tuple[Floats, ...]:
        random = self._random
        swatch = self._swatches[int(np.searchsorted(self._shares, random.random()))]
        detail = swatch.random_crop(random)
        if random.random() < _EDGE_CHANCE:
            np.rot90(detail, int(random.integers(4)))[: random.integers(*_EDGE_PX)] = np.nan
        outside = np.isnan(detail)
        detail[outside] = 0
        inside = (_cells(outside.astype(np.float32)) < _OUTSIDE_SHARE).astype(np.float32)
        clean, bad, good = detail.copy(), np.zeros_like(inside), inside.copy()
        for _ in range(random.integers(*_DEFECTS)):
            mask = self._painter.paint(detail, clean, swatch)
            cover = _cells(mask) * inside
            if cover.max() > _LEAST_COVER:
                core = cover >= _CORE_SHARE * cover.max()
                bad = np.maximum(bad, core * np.float32(core.sum() ** _SIZE_POWER))
            good *= _cells(cv2.dilate(mask, np.ones((3, 3), np.uint8))) < _GOOD_COVER
        detail[outside] = 0
        return detail, bad, good


def _cells(plane: Any) -> Floats:
    return cv2.resize(plane, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)  # type: ignore[no-any-return]
