"""The array types that every method uses, and the scale of grey levels."""

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.strips import Pixels

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


def to_level(pixels: Pixels) -> float:
    """The factor from a pixel's value to its level, which runs from 0 to 255 at any bit depth."""
    return 1.0 if pixels.dtype == np.uint8 else 1 / 257
