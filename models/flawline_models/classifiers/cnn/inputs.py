"""The planes that the network takes, computed from pixels in the same way for training and on the line."""

import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.contrast import STEPS, TINT_PX, lightness_steps, log_brightness, tint_steps
from flawline_models.core.arrays import Floats
from flawline_models.core.planes import shrink
from flawline_models.core.strips import Pixels


def inputs(pixels: Pixels) -> tuple[Floats, Floats]:
    """One plane of detail; and three of tone, at a quarter of the size: the brightness and two tints."""
    squares = shrink(pixels, TINT_PX)
    tone = np.concatenate([3 * log_brightness(squares)[None], _companded(tint_steps(squares))])
    return _companded(lightness_steps(pixels)[None]), tone


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _companded(steps: NDArray[np.int16]) -> Floats:
    """4 c / √(|c| + 0.03) of each contrast c: faint ones are raised, so one network suits smooth and rough material."""
    companded = np.empty(steps.shape, np.float32)
    source, target = steps.reshape(-1), companded.reshape(-1)
    for at in range(len(source)):
        contrast = np.float32(source[at]) * np.float32(1 / STEPS)
        target[at] = np.float32(4) * contrast / np.sqrt(abs(contrast) + np.float32(0.03))
    return companded
