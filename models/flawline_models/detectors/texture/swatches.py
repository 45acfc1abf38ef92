"""Good material for the network to learn from, and crops of it that vary as they do on a line."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.planes import MARGIN, Planes

CROP_PX = 80
"""All lengths here are in the pixels of `Planes.detail`, which has half the picture's resolution."""

_BOX_SIDES = (1, 2, 4, 8, 16, 32)
"""A spread is measured only for these sides, so that it can be kept."""
_SPREAD_PX, _SPREAD_STEP = 256, 3
"""A spread is measured on every third pixel of a square of this side, which is quick and close enough."""

_EXACT_CHANCE = 0.3
"""These crops are not resampled, which would blur the finest weave."""
_USUAL_SPEED_CHANCE, _USUAL_SPEED_DEVIATION, _RARE_SPEED_DEVIATION = 0.8, 0.1, 0.3
"""Line speed stretches the material along the web: mostly a little, and sometimes far. The deviations are of logs."""
_WIDTH_FACTORS = (0.95, 1.05)
_SKEW_DEVIATION = 0.03
_TURN_CHANCE, _MIRROR_CHANCE = 0.5, 0.15
"""A half turn keeps a twill's direction. A mirror reverses it, so that is rarer."""
_LEAST_SHIFT_PX = 4
"""A crop moves by up to this much even on a swatch that is no larger than itself."""
_CONTRAST_DEVIATION = 0.1


@dataclass
class Swatch:
    """A piece of good material as the network sees it."""

    detail: Floats
    """NaN where there is nothing to learn from."""
    contrast: float
    """The share of the level that a detail of 1 stands for."""
    _spreads: dict[tuple[int, int], float] = field(default_factory=dict)

    @classmethod
    def of(cls, planes: Planes, left: int, right: int) -> Swatch:
        """The part between two columns of cells."""
        inside = planes.inside[:, left:right].repeat(4, 0).repeat(4, 1)
        detail = planes.detail[MARGIN:-MARGIN, MARGIN + 4 * left : MARGIN + 4 * right]
        contrast = float(np.median(planes.contrast[:, left:right]))
        return cls(np.where(inside, detail, np.float32(np.nan))[inside.any(1)], contrast)

    def spread(self, height: float, width: float) -> float:
        """How much the mean of a box of this size differs from its neighbours' on this material."""
        key = tuple(_BOX_SIDES[min(len(_BOX_SIDES) - 1, max(0, round(np.log2(side))))] for side in (height, width))
        if key not in self._spreads:
            part, sample = self.detail[:_SPREAD_PX, :_SPREAD_PX], np.s_[::_SPREAD_STEP, ::_SPREAD_STEP]
            known = cv2.blur(np.nan_to_num(part), key[::-1])[sample][~np.isnan(part[sample])]
            self._spreads[key] = float(known.std()) if known.size else 1.0  # type: ignore[index]
        return self._spreads[key]  # type: ignore[index]

    def random_crop(self, random: np.random.Generator) -> Floats:
        height, width = self.detail.shape
        along, across, skew = 1.0, 1.0, 0.0
        if not (exact := random.random() < _EXACT_CHANCE):
            deviation = _USUAL_SPEED_DEVIATION if random.random() < _USUAL_SPEED_CHANCE else _RARE_SPEED_DEVIATION
            along = float(np.exp(random.normal(0, deviation)))
            across, skew = random.uniform(*_WIDTH_FACTORS), random.normal(0, _SKEW_DEVIATION)
        turn = -1 if random.random() < _TURN_CHANCE else 1
        mirror = -1 if random.random() < _MIRROR_CHANCE else 1
        matrix = np.array([[across * turn * mirror, 0, 0], [skew, along * turn, 0]])
        room = np.maximum(np.array((width - CROP_PX * across, height - CROP_PX * along)) / 2, _LEAST_SHIFT_PX)
        centre = np.array((width, height)) / 2 + random.uniform(-room, room)
        matrix[:, 2] = np.round(centre - matrix[:, :2] @ (CROP_PX / 2, CROP_PX / 2))
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if exact else cv2.INTER_CUBIC)
        crop: Any = cv2.warpAffine(self.detail, matrix, (CROP_PX, CROP_PX), flags=flags, borderValue=(np.nan,))
        crop *= np.float32(np.exp(random.normal(0, _CONTRAST_DEVIATION)))
        return crop  # type: ignore[no-any-return]
