"""The faults of light and link that a strip shows by itself."""

import math
from typing import Any

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.overview import BLOCK_PX
from flawline_models.core.strips import BAND_LINES, Pixels
from flawline_models.material.background import ALIKE, BLACK, CLIPPED, LEAST_STEP, VISIBLE, follows_light
from flawline_models.material.description import GROSS_CHANGE

NO_EVIDENCE, CLOTH, CLOTH_ENDS, LIGHT = range(4)
"""What changed around a band. CLOTH_ENDS means that background takes the cloth's place, or the reverse.
Of two sides, the later in this list counts."""

_SAMPLE_PX = 128
_PACKET_SAMPLES = 4
"""A packet fills at least so many samples of a line."""
_MOST_LOST_LINES = 16
_BESIDE_BLOCKS = 8
_SAME_WEAVE = 1.2
"""The factor within which the contrast stays."""
_follows_light = numba.njit(cache=True, nogil=True)(follows_light)


def lost_packets(grey: Pixels, edges_px: Floats) -> Flags:
    """The bands with lines of exact zeros that no cloth gives: one or two lines, or a few through the whole picture."""
    zero = grey[:, min(_SAMPLE_PX, grey.shape[1]) // 2 :: _SAMPLE_PX] == 0
    lost = np.zeros(len(grey), np.bool_)
    if zero.any():
        flags = zero.view(np.uint8)
        thick, thin = (
            cv2.morphologyEx(flags, cv2.MORPH_OPEN, np.ones((n, 1), np.uint8)) for n in (_MOST_LOST_LINES + 1, 3)
        )
        new = zero & (thick == 0) & (zero.all(1, keepdims=True) | (thin == 0))
        samples = min(_PACKET_SAMPLES, zero.shape[1])
        windows: Any = np.lib.stride_tricks.sliding_window_view(new, samples, 1).all(2)
        for row in np.flatnonzero(windows.any(1)).tolist():
            first = int(windows[row].argmax()) * _SAMPLE_PX + min(_SAMPLE_PX, grey.shape[1]) // 2
            lost[row] = not grey[row, first : first + max(BLOCK_PX, (samples - 1) * _SAMPLE_PX)].any()
            lost[row] &= not _ends_at_edges(grey[row], edges_px[row // BAND_LINES])
    return np.asarray(lost.reshape(-1, BAND_LINES).any(1))


def _ends_at_edges(line: Pixels, edges_px: Floats) -> bool:
    """Whether the zeros span the cloth and spare the background on both sides, which no packet would."""
    ends_px = np.flatnonzero(line == 0)[[0, -1]]
    return bool(line[0] and line[-1] and (np.abs(ends_px - edges_px) <= BLOCK_PX).all())


@numba.njit(cache=True, nogil=True)
def level_changes(
    level: Floats, contrast: Floats, edges_px: Floats, least_step: float, hides: bool
) -> NDArray[np.uint8]:
    """For each band, what made the level change between the bands before and after it.

    The light did if the background changed with the cloth beside it. With no background in view, it did if all the
    cloth changed by one moderate factor, of at least `least_step` as a logarithm, stayed so, and kept its weave.
    """
    bands, blocks = level.shape
    causes = np.zeros(bands, np.uint8)
    for band in range(bands):
        before, after = max(0, band - 1), min(bands - 1, band + 1)
        left, right = math.inf, -math.inf
        for other in range(before, after + 1):
            if not math.isnan(edges_px[other, 0]):
                left, right = min(left, edges_px[other, 0]), max(right, edges_px[other, 1])
        if left >= right:
            continue
        first, end = int(left // BLOCK_PX), min(blocks, math.ceil(right / BLOCK_PX))
        inner_first, inner_end = first, end
        if hides:  # The outline moves from band to band, so only leather that all three have shows the light.
            inner_first = math.ceil(np.nanmax(edges_px[before : after + 1, 0]) / BLOCK_PX)
            inner_end = int(np.nanmin(edges_px[before : after + 1, 1]) // BLOCK_PX)
            if inner_first >= inner_end:
                continue
        # A flicker within one band leaves the bands before and after it alike.
        for a, b in ((before, after), (before, band)):
            ratios = (level[b] + np.float32(BLACK)) / (level[a] + np.float32(BLACK))
            for side in range(2):
                outside = slice(end + 1, blocks) if side else slice(0, max(0, first - 1))
                beside = (
                    slice(max(inner_first, inner_end - _BESIDE_BLOCKS), inner_end)
                    if side
                    else slice(inner_first, inner_first + _BESIDE_BLOCKS)
                )
                cause = _cause_at_side(level[a], level[b], ratios, outside, beside)
                causes[band] = max(causes[band], cause)
        if causes[band] == NO_EVIDENCE and not hides and 2 <= band < bands - 2:
            around = (slice(band - 2, band + 3), slice(first + (first > 0), end - (end < blocks)))
            causes[band] = LIGHT if _is_even_step(level[around], contrast[around], least_step) else NO_EVIDENCE
    return causes


@numba.njit(cache=True, nogil=True)
def _cause_at_side(before: Floats, after: Floats, ratios: Floats, outside: slice, beside: slice) -> int:
    if len(ratios[outside]) < 2 or max(before[outside].max(), after[outside].max()) < VISIBLE:
        return NO_EVIDENCE
    cloth = math.log(np.median(ratios[beside]))
    if abs(cloth) < LEAST_STEP:
        return CLOTH
    if _follows_light(cloth, math.log(np.median(ratios[outside]))):
        return LIGHT
    background = np.median(before[outside]) + BLACK
    if 0 < cloth <= GROSS_CHANGE and background > CLIPPED and np.median(after[beside]) < CLIPPED:
        return NO_EVIDENCE  # A backlight that is white already cannot show more light.
    nearest = min(
        abs(math.log((np.median(before[beside]) + BLACK) / background)),
        abs(math.log((np.median(after[beside]) + BLACK) / background)),
    )
    return CLOTH_ENDS if nearest < ALIKE else CLOTH


@numba.njit(cache=True, nogil=True)
def _is_even_step(level: Floats, contrast: Floats, least_step: float) -> bool:
    """Between the second and the fourth of five bands."""
    if not level.size:
        return False
    step = math.log(level[3].sum() / level[1].sum())
    if not max(least_step, 1.4 * LEAST_STEP) <= abs(step) <= GROSS_CHANGE:
        return False
    shares, weaves = np.sort(np.log(level[3] / level[1]) / step), contrast.sum(1)
    is_even = shares[len(shares) // 8] > 0.5 and shares[-1 - len(shares) // 8] < 1.5
    stays = 0.75 < math.log(level[4].sum() / level[0].sum()) / step < 1.25
    return bool(is_even and stays and weaves.max() < _SAME_WEAVE * weaves.min())
