"""Judging the rim of a hide, which the detectors leave out: its tears and small holes, and its shade."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from flawline_models.core.arrays import Flags, Floats
from flawline_models.material import runs
from flawline_models.material.background import stands_out
from flawline_models.material.blocks import BAND_BINS, BLOCK_BINS
from flawline_models.material.mask import MaterialMask

_TEAR_SCORE = 3.0
_LEAST_UNEVENNESS = 0.25
_TAUGHT_ROOM = 1.3


def _disc(radius: int) -> Any:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


# In bins. Together these reach 24 bins, which is the context that a mask has.
_OUTLINE = _disc(8)
"""The hide's own line is what a disc of this size can follow. Natural bays are wider."""
_TEAR_DEPTH, _TEAR_MOUTH = _disc(4), _disc(4)
"""A tear goes this far within that line, and its box this far back towards the outside."""
_FRAY = _disc(3)
_NEAR_BINS = 33
_SQUARE = np.ones((2, 2), np.uint8)


def rim_scores(mask: MaterialMask) -> Floats | None:
    """A score for each bin of the judged bands, NaN outside the hides; None if there are none."""
    if not mask.present[mask.core].any():
        return None
    material = mask.material
    leather, outline, unevenness = _measure(mask)
    taught = material.spread - 1 if material.rim_unevenness is None else _TAUGHT_ROOM * material.rim_unevenness
    scores = unevenness / np.float32(max(_LEAST_UNEVENNESS, taught))
    missing = cv2.morphologyEx(outline & ~leather, cv2.MORPH_OPEN, _SQUARE, anchor=(0, 0))
    deep = missing & cv2.erode(outline, _TEAR_DEPTH)
    if deep.any():
        scores[(cv2.dilate(deep, _TEAR_MOUTH) & outline & ~leather) > 0] = _TEAR_SCORE
    scores[outline == 0] = np.nan
    core: Floats = scores[mask.core.start * BAND_BINS : mask.core.stop * BAND_BINS]
    core[~mask.judged_bands.repeat(BAND_BINS)] = np.nan
    return core


def learn_rim(masks: Sequence[MaterialMask]) -> float:
    """The unevenness that the rims of all but one band in a hundred keep within."""
    peaks = []
    for mask in masks:
        unevenness = _measure(mask)[2] * ~_in_bins(runs.around(mask.inside, np.logical_and))
        peaks.append(unevenness.reshape(len(mask.inside), -1).max(1)[mask.core])
    return float(np.quantile(np.concatenate(peaks), 0.99))


def _in_bins(blocks: Flags) -> Flags:
    return blocks.repeat(BAND_BINS, 0).repeat(BLOCK_BINS, 1)


def _measure(mask: MaterialMask) -> tuple[Any, Any, Any]:
    """For each bin: 1 if it is leather; 1 if it lies within the hide's line; and how far its level strays."""
    material, bins = mask.material, mask.blocks.bins
    belt, level = material.belt_level or 0.0, material.expectation.level
    leather: Any
    if stands_out(belt, level):
        limit = material.darkest if belt < level else material.lightest
        near = cv2.dilate(mask.present.view(np.uint8), np.ones((1, 5), np.uint8)).view(np.bool_)
        leather = ((bins > limit) if belt < level else (bins < limit)) & _in_bins(near)
    else:
        leather = _in_bins(mask.present)
    leather = leather.view(np.uint8)
    # Whole numbers add up the same wherever the strip was cut.
    body, levels = cv2.erode(leather, _FRAY), (bins * np.float32(16)).astype(np.uint16)
    sums, counts = (
        cv2.boxFilter(plane, cv2.CV_32S, (_NEAR_BINS, _NEAR_BINS), normalize=False) for plane in (levels * body, body)
    )
    squares = cv2.boxFilter(levels, cv2.CV_32S, (2, 2), normalize=False)
    shares = squares.astype(np.float32) * counts.astype(np.float32) / (4 * sums + 1).astype(np.float32)
    return leather, cv2.morphologyEx(leather, cv2.MORPH_CLOSE, _OUTLINE), np.abs(shares - 1) * body
