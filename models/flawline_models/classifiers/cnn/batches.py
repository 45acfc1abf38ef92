"""Batches of crops to train on: moved, turned, stretched and lit anew."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.cnn.network import CELL_PX, inputs
from flawline_models.classifiers.contrast import shrink
from flawline_models.classifiers.crops import Crops
from flawline_models.classifiers.saliency import centre_within
from flawline_models.core.arrays import Floats

BATCH = 32

_GOOD_SHARE = 0.3
_NUDGE_PX, _TILT, _STRETCH = 2, np.radians(20), 0.12


class Batch(NamedTuple):
    """Planes come last."""

    detail: Floats
    tone: Floats
    label: NDArray[np.int32]
    upright: Floats
    bad: Floats
    good: Floats
    """These two flag the cells that are known to be defective, and known to be good."""


class Batches:
    def __init__(self, crops: Crops, random: np.random.Generator, *, swap_colours: bool) -> None:
        self._crops, self._random, self._swap_colours = crops, random, swap_colours
        self._masked = [example.marked for example in crops.examples]
        shares = np.full(len(crops.classes), (1 - _GOOD_SHARE) / (len(crops.classes) - 1))
        shares[0] = _GOOD_SHARE
        self._order = np.argsort(crops.labels, kind="stable")
        self._ends = np.cumsum((shares / np.bincount(crops.labels))[crops.labels[self._order]])

    def __call__(self, count: int = BATCH) -> Batch:
        # Evenly spaced draws give every batch the same mix of classes.
        draws = (np.arange(count) + self._random.random(count)) / count * self._ends[-1]
        samples = map(self._sample, self._order[np.searchsorted(self._ends, draws)])
        return Batch(*map(np.array, zip(*samples, strict=True)))

    def _sample(self, index: int) -> tuple[Any, ...]:
        random, side, cut = self._random, self._crops.side_px, self._crops.cuts[index]
        example, upright = self._crops.examples[cut.picture], random.random() < 0.5
        x, y = (cut.place + random.integers(-side // 4, side // 4 + 1, 2)).tolist()
        x, y = centre_within(example.pixels, (x, y), side)
        top, left = max(0, y - side), max(0, x - side)
        window, view = np.s_[top : y + side, left : x + side], self._view(x - left, y - top, upright=upright)

        def seen(plane: Any, smoothing: int) -> Any:
            flags = smoothing | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(plane, view, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)

        crop = seen(example.pixels[window], cv2.INTER_CUBIC)
        if self._swap_colours and crop.ndim == 3:
            crop = crop.take(random.permutation(3), 2)
        bad: Any = np.zeros((side // CELL_PX,) * 2, np.float32)
        good = bad + (cut.label == 0)
        if example.mask is not None and self._masked[cut.picture]:
            bad = np.float32(shrink(seen(np.float32(example.mask[window] != 0), cv2.INTER_LINEAR), CELL_PX) > 0.1)
            good = 1 - cv2.dilate(bad, np.ones((3, 3), np.uint8))
        detail, tone = inputs(crop)
        detail *= np.float32(np.exp(random.uniform(-0.15, 0.15)))
        # The light mostly changes a little, and sometimes by as much as a line will accept.
        tone[0] += random.uniform(-1, 1) * (0.3 if random.random() < 0.8 else 1.6)
        planes = detail.transpose(1, 2, 0), tone.transpose(1, 2, 0)
        return *planes, np.int32(cut.label), np.float32(1 if upright else -1), bad, good

    def _view(self, x: int, y: int, *, upright: bool) -> NDArray[np.float64]:
        """From a crop's pixels to those around a centre."""
        tilt, *draws = self._random.uniform(-1, 1, 7)
        stretches, flips, nudges = np.reshape(draws, (3, 2))
        cos, sin = np.cos(_TILT * tilt), np.sin(_TILT * tilt)
        turn = np.array([(cos, sin), (-sin, cos)] if upright else [(sin, cos), (cos, -sin)])
        matrix = turn * np.copysign(np.exp(_STRETCH * stretches), flips)
        shift = np.array((x - 0.5, y - 0.5)) + _NUDGE_PX * nudges - matrix.sum(1) * (self._crops.side_px - 1) / 2
        return np.column_stack([matrix, shift])
