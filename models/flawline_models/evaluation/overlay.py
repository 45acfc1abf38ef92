"""Pictures of what was found."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.strips import Pixels
from flawline_models.images import to_8_bit
from flawline_models.inspector import Box

MAX_PIXELS = 1 << 25
_RED, _MARGIN_PX = (255, 40, 40), 3


def draw_overlay(pixels: Pixels, boxes: Sequence[Box], scores: NDArray[np.float32]) -> Pixels:
    """The picture in RGB with its defects boxed, and tinted blue where it was not judged. A huge one is shrunk."""
    picture = to_8_bit(pixels)
    scale = min(1.0, (MAX_PIXELS / (pixels.shape[0] * pixels.shape[1])) ** 0.5)
    if scale < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
    canvas = np.dstack([picture] * 3) if picture.ndim == 2 else picture.copy()
    unseen = cv2.resize(np.isnan(scores).view(np.uint8), canvas.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    canvas[unseen > 0] = canvas[unseen > 0] // 2 + np.array((20, 40, 110), np.uint8)
    for box in boxes:
        left, top = int(box.x * scale) - _MARGIN_PX, int(box.y * scale) - _MARGIN_PX
        right, bottom = int((box.x + box.width) * scale) + _MARGIN_PX, int((box.y + box.height) * scale) + _MARGIN_PX
        cv2.rectangle(canvas, (left, top), (right, bottom), _RED, 2)
        corner = (max(0, min(left, canvas.shape[1] - 90)), top - 5 if top > 20 else min(bottom + 16, len(canvas) - 4))
        cv2.putText(canvas, f"{box.label} {box.score:.1f}", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, _RED, 1, cv2.LINE_AA)
    return canvas
