"""What every classifier takes and gives."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from flawline_models.core.strips import Pixels

GOOD = "good"
UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Classification:
    label: str
    confidence: float
    second_label: str | None = None


class Classifier(Protocol):
    @property
    def crop_px(self) -> int:
        """The side of the square that `classify` takes: at most twice MAX_CONTEXT_LINES."""

    def classify(self, crop: Pixels) -> Classification: ...


def cut_crop(pixels: Pixels, x: int, y: int, side_px: int) -> Pixels:
    """The square around a place, mirrored where it leaves the picture. Training and the line both cut with this."""
    top, left = y - side_px // 2, x - side_px // 2
    if 0 <= top <= pixels.shape[0] - side_px and 0 <= left <= pixels.shape[1] - side_px:
        return pixels[top : top + side_px, left : left + side_px].copy()

    def mirrored(centre: int, size: int) -> np.ndarray:
        places = (np.arange(side_px) + centre - side_px // 2) % (2 * size)
        return np.minimum(places, 2 * size - 1 - places)

    crop: Pixels = pixels[np.ix_(mirrored(y, pixels.shape[0]), mirrored(x, pixels.shape[1]))]
    return crop
