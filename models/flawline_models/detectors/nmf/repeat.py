"""Finding a pattern's repeat from the distance matching function."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats
from flawline_models.core.planes import blur
from flawline_models.errors import InputError

MAX_REPEAT_PX = 128
_MIN_BLOCK_PX = 12
_DIP = 0.3
"""At a repeat, the distance falls this far below its highest before. Between unrelated pictures it is 1."""
_NEARLY = 0.75
"""The first dip that is this share of the deepest is the repeat, and the deepest is one of its multiples."""


def distance_matching(pieces: Sequence[Floats], axis: int) -> NDArray[np.float64]:
    """For each shift from 0 px, the mean squared difference from the shifted picture, over twice the variance.

    Pieces hold NaN where they are not material. A shift is at most half a piece.
    """
    sums, counts = np.zeros(MAX_REPEAT_PX + 2), np.zeros(MAX_REPEAT_PX + 2)
    for piece in pieces:
        lines = np.ascontiguousarray(np.moveaxis(piece, axis, 0))
        known, lines = np.isfinite(lines).view(np.uint8), np.nan_to_num(lines)
        spread = 2 * float(lines[known > 0].var()) + 1e-3
        for shift in range(min(len(sums), len(lines) // 2 + 2)):
            both = known[shift:] & known[: len(lines) - shift]
            sums[shift] += cv2.norm(lines[shift:], lines[: len(lines) - shift], cv2.NORM_L2SQR, both) / spread
            counts[shift] += cv2.countNonZero(both)
    return sums[counts > 0] / counts[counts > 0]


def find_repeat(pieces: Sequence[Floats]) -> tuple[int | None, int | None]:
    """The repeat along and across the web, in pixels. Stripes have only one of them."""
    patterns = [_pattern(piece) for piece in pieces]
    along, across = (_first_dip(distance_matching(patterns, axis)) for axis in (0, 1))
    if along is None and across is None:
        raise InputError(
            f"This material shows no repeat of up to {MAX_REPEAT_PX} px along or across the web, and 'nmf' needs one. "
            "Use the method 'texture' or, for leather, 'bilateral'. If it is patterned, give pictures that are "
            "straight and hold two repeats or more."
        )
    return along, across


def block_side(repeat_px: int | None) -> int:
    """One repeat, or enough of a fine one to describe."""
    return -(-_MIN_BLOCK_PX // repeat_px) * repeat_px if repeat_px else 2 * _MIN_BLOCK_PX


def _pattern(piece: Floats) -> Floats:
    """The piece after a mean filter, without the light's slow changes."""
    known = np.isfinite(piece)
    filled = np.where(known, piece, piece[known].mean())
    return np.where(known, cv2.blur(filled, (3, 3)) - blur(filled, 32, 64), np.float32(np.nan))


def _first_dip(distances: NDArray[np.float64]) -> int | None:
    inner = distances[1:-1]
    lowest = (inner < distances[:-2]) & (inner <= distances[2:])
    # Grain of one size, such as pebbles, has a dip too, but the picture does not match itself there.
    depths = np.where(lowest & (inner < 0.7), np.maximum.accumulate(distances)[1:-1] - inner, 0)
    if depths.max(initial=0) < _DIP:
        return None
    return int(np.argmax(depths >= _NEARLY * depths.max())) + 1
