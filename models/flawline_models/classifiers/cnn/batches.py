"""Batches of crops to train on, augmented by shifts, turns, stretches and changes of light."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.cnn.inputs import inputs
from flawline_models.classifiers.cnn.network import CELL_PX
from flawline_models.classifiers.crops import Crops
from flawline_models.classifiers.saliency import centre_within
from flawline_models.core.arrays import Floats
from flawline_models.core.planes import shrink

BATCH_SIZE = 32

_GOOD_SHARE = 0.3
_JITTER_PX, _TILT, _STRETCH = 2, np.radians(20), 0.12


class CropBatch(NamedTuple):
    """The arrays have the shape (crop, row, column, plane)."""

    detail: Floats
    tone: Floats
    label: NDArray[np.int32]
    upright: Floats
    bad: Floats
    good: Floats
    """These two flag the cells that are known to be defective, and known to be good."""


class BatchSampler:
    def __init__(self, crops: Crops, random: np.random.Generator, *, swap_colours: bool) -> None:
        self._crops, self._random, self._swap_colours = crops, random, swap_colours
        self.side_px = crops.side_px
        self._masked = [example.marked for example in crops.examples]
        shares = np.full(len(crops.classes), (1 - _GOOD_SHARE) / (len(crops.classes) - 1))
        shares[0] = _GOOD_SHARE
        self._order = np.argsort(crops.labels, kind="stable")
        self._ends = np.cumsum((shares / np.bincount(crops.labels))[crops.labels[self._order]])

    def __call__(self, count: int = BATCH_SIZE) -> CropBatch:
        # Evenly spaced draws give every batch the same mix of classes.
        draws = (np.arange(count) + self._random.random(count)) / count * self._ends[-1]
        samples = map(self._sample, self._order[np.searchsorted(self._ends, draws)])
        return CropBatch(*map(np.array, zip(*samples, strict=True)))

    def _sample(self, index: int) -> tuple[Any, ...]:
        random, side, location = self._random, self.side_px, self._crops.locations[index]
        example, upright = self._crops.examples[location.picture], random.random() < 0.5
        x, y = (location.place + random.integers(-side // 4, side // 4 + 1, 2)).tolist()
        x, y = centre_within(example.pixels, (x, y), side)
        top, left = max(0, y - side), max(0, x - side)
        window, affine = np.s_[top : y + side, left : x + side], self._random_affine(x - left, y - top, upright=upright)

        def warped(plane: Any, smoothing: int) -> Any:
            flags = smoothing | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(plane, affine, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)

        crop = warped(example.pixels[window], cv2.INTER_CUBIC)
        if self._swap_colours and crop.ndim == 3:
            crop = crop.take(random.permutation(3), 2)
        bad: Any = np.zeros((side // CELL_PX,) * 2, np.float32)
        good = bad + (location.label == 0)
        if example.mask is not None and self._masked[location.picture]:
            bad = np.float32(shrink(warped(np.float32(example.mask[window] != 0), cv2.INTER_LINEAR), CELL_PX) > 0.1)
            good = 1 - cv2.dilate(bad, np.ones((3, 3), np.uint8))
        detail, tone = inputs(crop)
        detail *= np.float32(np.exp(random.uniform(-0.15, 0.15)))
        # The light mostly changes a little, and sometimes by as much as a line will accept.
        tone[0] += random.uniform(-1, 1) * (0.3 if random.random() < 0.8 else 1.6)
        planes = detail.transpose(1, 2, 0), tone.transpose(1, 2, 0)
        return *planes, np.int32(location.label), np.float32(1 if upright else -1), bad, good

    def _random_affine(self, x: int, y: int, *, upright: bool) -> NDArray[np.float64]:
        """The matrix that maps a crop's pixels to those around a centre in its picture."""
        tilt, *draws = self._random.uniform(-1, 1, 7)
        stretches, flips, jitters = np.reshape(draws, (3, 2))
        cos, sin = np.cos(_TILT * tilt), np.sin(_TILT * tilt)
        turn = np.array([(cos, sin), (-sin, cos)] if upright else [(sin, cos), (cos, -sin)])
        matrix = turn * np.copysign(np.exp(_STRETCH * stretches), flips)
        shift = np.array((x - 0.5, y - 0.5)) + _JITTER_PX * jitters - matrix.sum(1) * (self.side_px - 1) / 2
        return np.column_stack([matrix, shift])
