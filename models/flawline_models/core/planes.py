"""Steps on planes of cells that give the same values wherever a strip was cut, as running sums would not."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats, to_level
from flawline_models.core.strips import Pixels

_FAR = np.float32(1e30)


def levels(pixels: Pixels, step_px: tuple[int, int]) -> Floats:
    """Levels from 0 to 255 at any bit depth, mirrored at the far sides to whole steps along and across the web."""
    whole = cv2.copyMakeBorder(
        pixels, 0, -len(pixels) % step_px[0], 0, -pixels.shape[1] % step_px[1], cv2.BORDER_REFLECT
    )
    return np.multiply(whole, np.float32(to_level(pixels)), dtype=np.float32)


def shrink[ValueT: np.generic](plane: NDArray[ValueT], rows: int, columns: int | None = None) -> NDArray[ValueT]:
    """The mean of each whole block of cells, in the plane's own type."""
    columns = columns or rows
    means: Any = plane[: len(plane) // rows * rows, : plane.shape[1] // columns * columns]
    # OpenCV halves much faster than it takes any other mean, but whole numbers would be rounded at each halving.
    while rows % 2 == columns % 2 == 0 and means.dtype.kind == "f":
        means = cv2.resize(means, (means.shape[1] // 2, len(means) // 2), interpolation=cv2.INTER_AREA)
        rows, columns = rows // 2, columns // 2
    if rows * columns > 1:
        means = cv2.resize(means, (means.shape[1] // columns, len(means) // rows), interpolation=cv2.INTER_AREA)
    return means  # type: ignore[no-any-return]


def enlarge(plane: Floats, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> Floats:
    return cv2.resize(plane, (shape[1], shape[0]), interpolation=interpolation)  # type: ignore[return-value]


def blur(plane: Floats, sigma: float, reach: int, border: int = cv2.BORDER_REFLECT_101) -> Floats:
    return cv2.GaussianBlur(plane, (2 * reach + 1, 2 * reach + 1), sigma, borderType=border)  # type: ignore[return-value]


def usual(plane: Floats, weights: Floats, rows: int, columns: int, first_row: int) -> Floats:
    """For each block of cells, the median of the weighted means of the 5×5 blocks around it.

    Blocks with no weight count as very high and very low in turn, so they cancel; where all are such, the result is 0.
    `first_row` counts from the break.
    """
    shares = shrink(weights, rows, columns)
    means = shrink(plane * weights, rows, columns) / np.maximum(shares, np.float32(1e-6))
    turns = (np.arange(len(means) + 4)[:, None] + np.arange(means.shape[1] + 4) + first_row // rows) % 2
    padded = np.where(turns, _FAR, -_FAR)
    # The outer columns are repeated: else light that falls off towards a side would look like a defect there.
    places = np.clip(np.arange(-2, means.shape[1] + 2), 0, means.shape[1] - 1)
    np.copyto(padded[2:-2], means[:, places], where=shares[:, places] > 0)
    medians = cv2.medianBlur(padded, 5)[2:-2, 2:-2]
    return np.where(np.abs(medians) < _FAR, medians, means)
