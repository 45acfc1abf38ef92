"""Pictures as contrast with their surroundings, so that classifiers see the same under any strength of light."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats
from flawline_models.core.planes import shrink
from flawline_models.core.strips import Pixels
from flawline_models.images import to_grey

REACH_PX = 32
"""A pixel is compared with those that lie no further away than this."""
TINT_PX = 4
"""Colour is measured in squares of this side."""

STEPS = 2048
# Sums of whole numbers are exact, so a pixel's contrast is the same wherever its strip begins.
_LOGS = np.round(STEPS * np.log(np.arange(65536) / 257 + 4)).astype(np.int16)
_LOGS_8_BIT = _LOGS[::257].copy()


def lightness(pixels: Pixels) -> Floats:
    """The log of each pixel's ratio to its surroundings."""
    return _from_steps(lightness_steps(pixels))


def lightness_steps(pixels: Pixels) -> NDArray[np.int16]:
    """The same in whole numbers: STEPS of them make 1."""
    return _against_surroundings(_log(to_grey(pixels)), REACH_PX)


def grain(light: Floats) -> Floats:
    """The strength of the finest detail in a plane of lightness."""
    strength: Floats = np.abs(light - cv2.blur(light, (5, 5)), dtype=np.float32)
    return strength


def log_brightness(squares: Pixels) -> Floats:
    """The log of each level, against mid-grey. Unlike the rest, this changes with the light."""
    return _from_steps(_log(to_grey(squares)) - _LOGS_8_BIT[124])


def tints(pixels: Pixels) -> Floats:
    """The contrast of red to green and of blue to green, as two planes of whole squares. Grey has no tint."""
    return _from_steps(tint_steps(shrink(pixels, TINT_PX)))


def tint_steps(squares: Pixels) -> NDArray[np.int16]:
    if squares.ndim == 2:
        return np.zeros((2, *squares.shape), np.int16)
    red, green, blue = cv2.split(_log(squares))
    return np.array([_against_surroundings(cv2.subtract(plane, green), REACH_PX // TINT_PX) for plane in (red, blue)])


def tint_features(crop: Pixels) -> Floats:
    """How far the crop strays from its own colour in each of four directions, beyond a camera's noise."""
    planes = tints(crop)
    peaks = np.concatenate([planes.max((1, 2)), -planes.min((1, 2))])
    features: Floats = np.log(np.maximum(peaks / np.float32(0.04), 1))
    return features


def _log(pixels: Pixels) -> Any:
    return cv2.LUT(pixels, _LOGS_8_BIT) if pixels.dtype == np.uint8 else _LOGS.take(pixels)


def _against_surroundings(logs: Any, reach: int) -> NDArray[np.int16]:
    around = cv2.blur(logs, (2 * reach + 1,) * 2, borderType=cv2.BORDER_REFLECT)
    return cv2.subtract(logs, around, dst=around)  # type: ignore[no-any-return]


def _from_steps(steps: NDArray[np.int16]) -> Floats:
    contrast: Floats = np.multiply(steps, np.float32(1 / STEPS), dtype=np.float32)
    return contrast
