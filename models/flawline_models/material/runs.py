"""Steps on flags that have a row for each band and a column for each block."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Flags

SOLID_BLOCKS = 4
"""Material is at least this wide, so a glint on a roller is none."""


def around(values: NDArray[Any], combine: np.ufunc) -> NDArray[Any]:
    """Each band's value combined with those of the bands before and after it."""
    result = values.copy()
    combine(result[1:], values[:-1], out=result[1:])
    combine(result[:-1], values[1:], out=result[:-1])
    return result


def lasting(flags: Flags) -> Flags:
    """The flags that hold for three bands in a row."""
    return around(around(flags, np.logical_and), np.logical_or)


def erode(flags: Flags, blocks: int) -> Flags:
    """Across the web only, and not from the picture's sides."""
    return cv2.erode(flags.view(np.uint8), np.ones((1, blocks), np.uint8)).view(np.bool_)


def runs_of(flags: Flags, blocks: int) -> Flags:
    """The runs that are at least `blocks` long, or as long as the picture is wide."""
    blocks = min(blocks, flags.shape[1])
    kernel = np.ones((1, blocks), np.uint8)
    starts = cv2.erode(flags.view(np.uint8), kernel, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return cv2.dilate(starts, kernel, anchor=(blocks - 1, 0)).view(np.bool_)


def solid(flags: Flags) -> Flags:
    return runs_of(flags, SOLID_BLOCKS)


def list_runs(flags: Flags) -> NDArray[np.int32]:
    """Rows of (band, first block, block after the last), in order."""
    changes = np.diff(flags, axis=1, prepend=False, append=False)
    bands, places = np.divmod(np.flatnonzero(changes), changes.shape[1])
    return np.column_stack([bands[::2], places[::2], places[1::2]]).astype(np.int32)


def between_edges(like: Flags) -> Flags:
    """In each band, the stretch with the most solid material in it. A block of material makes up for three of none."""
    material = solid(like)
    gains = np.where(material, 3, -1)
    sums = gains.cumsum(1)
    before = sums - gains
    last = (sums - np.minimum.accumulate(before, 1)).argmax(1)[:, None]
    places = np.arange(like.shape[1])
    first = np.where(places <= last, before, len(places) * 4).argmin(1)[:, None]
    between: Flags = (first <= places) & (places <= last) & material.any(1, keepdims=True)
    return between


def hull(flags: Flags) -> Flags:
    """In each band, all from the first flag to the last."""
    within: Flags = np.logical_or.accumulate(flags, 1) & np.logical_or.accumulate(flags[:, ::-1], 1)[:, ::-1]
    return within


def runs_touching(flags: Flags, seeds: Flags) -> Flags:
    """The runs of flags that hold a seed."""
    numbers = np.diff(flags, axis=1, prepend=False).cumsum().reshape(flags.shape)
    seeded = np.zeros(numbers[-1, -1] + 1, np.bool_)
    seeded[numbers[flags & seeds]] = True
    touching: Flags = flags & seeded[numbers]
    return touching
