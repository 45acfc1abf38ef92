"""Judging the selvedge, which the detectors leave out. Each distance from the edge is compared only with itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from flawline_models.core.arrays import Floats
from flawline_models.material.blocks import BAND_BINS, BIN_PX, BLOCK_BINS
from flawline_models.material.description import SelvedgeLook
from flawline_models.material.edges import MAX_SELVEDGE_BLOCKS
from flawline_models.material.mask import MaterialMask

_FIRST_BIN, _FIRST_VAGUE_BIN = 3, 5
"""Nearer to a sharp edge, or to one that is known only to a block, the edge's own fraying would show."""
_STEADY_PX = 24
"""An edge has a line where most of five bands agree on it this closely."""
_NOISE_FACTOR = 7.0
"""A flaw is this many times the mean deviation at its distance from the edge, which is 5.6 standard deviations."""
_LEAST_UNEVENNESS = 0.35
_TAUGHT_ROOM = 1.4
_RUNNING_ROOM, _OPEN_ROOM = 1.8, 1.15
"""A selvedge's look changes from roll to roll. So a running flaw must lie this many times outside the taught range, or
that many times if it shows the background."""
_BLACK_SHARE = 0.25
_SHIFT_BINS = 9
"""The selvedge's stripes may lie anywhere within this many bins, from roll to roll."""
_UNTAUGHT_FIRST_BIN = 8
"""With no taught look, a line of background counts from here on. Nearer to the edge it may be a leno selvedge."""
_OPEN_SHARE = 0.55
"""Of the way from the cloth's level to the background's. A split of one bin's width that straddles two gives this."""
_DARK_SHARE, _DARK_OPEN_SHARE = 0.35, 0.75


@dataclass(frozen=True, slots=True)
class _Selvedges:
    """Indexed by judged band, side and distance from the edge in bins. Levels are shares of the cloth's beside them."""

    origins: NDArray[np.int32]
    """The bin in which the edge's line lies, counted from the picture's side; -1 where there is none."""
    means: Floats
    noise: Floats
    unevenness: Floats
    """It has an axis for the band's rows of bins, after the side's."""


def selvedge_scores(mask: MaterialMask, unjudged_bins: NDArray[np.int32]) -> Floats | None:
    """A score for each bin of the judged bands, NaN outside the selvedges; None if there are none.

    `unjudged_bins` says for each band and side how far from the picture's side the detector's scores begin.
    """
    if np.isnan(mask.edges.margins[mask.core]).all():
        return None
    found, material = _measure(mask), mask.material
    depth = found.means.shape[2]
    background = np.where(mask.edges.sharp, mask.edges.margins / mask.edges.beside, np.float32(1))[mask.core, :, None]
    # A selvedge is often darker than its cloth, so only a very dark background tells a split from it.
    open_below = np.where(background < _DARK_SHARE, 1 + _DARK_OPEN_SHARE * (background - 1), _BLACK_SHARE)
    open_above = np.where(background > 1, 1 + _OPEN_SHARE * (background - 1), np.inf)
    if look := material.selvedge:
        darkest, lightest, taught = (_to_depth(each, depth) for each in (look.darkest, look.lightest, look.unevenness))
        # A pattern runs into the selvedge, where teaching may have shown little of it.
        spread = material.spread if material.has_pattern else 1.0
        darkest, lightest = np.minimum(darkest, 1 / spread), np.maximum(lightest, spread)
        limit = np.maximum(_TAUGHT_ROOM * taught, max(_LEAST_UNEVENNESS, spread - 1))
        low = np.maximum(darkest / _RUNNING_ROOM, np.minimum(open_below, darkest / _TAUGHT_ROOM))
        high = np.minimum(lightest * _RUNNING_ROOM, np.maximum(open_above, lightest * _OPEN_ROOM))
        running = np.maximum((darkest - found.means) / (darkest - low), (found.means - lightest) / (high - lightest))
    else:
        limit = np.float32(max(_LEAST_UNEVENNESS, material.spread - 1))
        running = np.maximum((1 - found.means) / (1 - open_below), (found.means - 1) / (open_above - 1))
        running *= np.arange(depth) >= _UNTAUGHT_FIRST_BIN
    local = found.unevenness / np.maximum(_NOISE_FACTOR * found.noise, limit)[:, :, None]
    scores = np.full((len(found.means) * BAND_BINS, mask.blocks.bins.shape[1]), np.nan, np.float32)
    first_bins = np.where(mask.edges.sharp[mask.core], _FIRST_BIN, _FIRST_VAGUE_BIN)
    aligned = np.maximum(local, running[:, :, None], dtype=np.float32)
    _place(aligned, found.origins, first_bins, unjudged_bins * mask.judged_bands[:, None], scores)
    return scores


def learn_selvedge(masks: Sequence[MaterialMask]) -> SelvedgeLook | None:
    """Both sides share one look. The rarest values are left out, since they may be flaws that nobody noticed."""
    means, unevenness = [], []
    for mask in masks:
        found = _measure(mask)
        seen = (found.origins >= 0) & mask.judged_bands[:, None]
        means.append(found.means[seen])
        unevenness.append(found.unevenness.max(2)[seen])
    if not sum(map(len, means)):
        return None
    low, high = np.quantile(np.concatenate(means), (0.01, 0.99), axis=0)
    # The edge itself is neither judged nor to widen the range beside it. Plain cloth is always in range.
    low[:_FIRST_BIN] = high[:_FIRST_BIN] = 1
    return SelvedgeLook(
        darkest=minimum_filter1d(low, _SHIFT_BINS).clip(0.01, 1).round(3).tolist(),
        lightest=maximum_filter1d(high, _SHIFT_BINS).clip(min=1).round(3).tolist(),
        unevenness=np.quantile(np.concatenate(unevenness), 0.99, axis=0).round(3).tolist(),
    )


def _to_depth(values: tuple[float, ...], depth: int) -> Floats:
    return np.array(values, np.float32).take(np.arange(depth), mode="clip")


def _measure(mask: MaterialMask) -> _Selvedges:
    bands = len(mask.band_status)
    depth = (mask.material.selvedge_blocks + MAX_SELVEDGE_BLOCKS) * BLOCK_BINS
    found = _Selvedges(
        np.full((bands, 2), -1, np.int32),
        np.ones((bands, 2, depth), np.float32),
        np.zeros((bands, 2, depth), np.float32),
        np.zeros((bands, 2, BAND_BINS, depth), np.float32),
    )
    edges = mask.edges
    visible = np.where(np.isnan(edges.margins), np.float32(np.nan), edges.edges_px)
    arrays = (found.origins, found.means, found.noise, found.unevenness)
    _compare(mask.blocks.bins, visible, edges.beside, mask.core.start, *arrays)
    return found


@numba.njit(cache=True, nogil=True)
def _compare(
    bins: Floats,
    edges_px: Floats,
    beside: Floats,
    first_band: int,
    origins: NDArray[np.int32],
    means: Floats,
    noise: Floats,
    unevenness: Floats,
) -> None:
    """Compare squares of two bins a side with the median of seven bands at the same columns, or one column aside."""
    width, depth = bins.shape[1], means.shape[2]
    squares, levels = np.empty((7, BAND_BINS, depth), np.float32), np.empty((2, depth, 7), np.float32)
    usual, pairs = np.empty((2, depth), np.float32), np.empty((BAND_BINS, depth + 1), np.float32)
    for index in range(len(origins)):
        band = first_band + index
        for side in range(2):
            near = edges_px[max(0, band - 2) : band + 3, side]
            known = near[~np.isnan(near)]
            if np.isnan(beside[band, side]) or not len(known):
                continue
            line = np.median(known)
            if 2 * (np.abs(known - line) <= _STEADY_PX).sum() <= len(near):
                continue
            origin = origins[index, side] = int((width * BIN_PX - line if side else line) / BIN_PX + 0.5)
            count = own = 0
            gain = np.float32(1 / np.nanmedian(beside[max(0, band - 3) : band + 4, side]))
            for other in range(max(0, band - 3), min(len(beside), band + 4)):
                if np.isnan(beside[other, side]):
                    continue
                for row in range(BAND_BINS):
                    given = bins[other * BAND_BINS + row]
                    for at in range(depth + 1):
                        column = min(origin + at, width - 1)
                        pairs[row, at] = given[width - 1 - column if side else column] * gain
                _squares(pairs, squares[count], levels[0, :, count], levels[1, :, count])
                if other == band:
                    own = count
                    means[index, side] = pairs[:, :depth].sum(0) / BAND_BINS
                count += 1
            for kind in range(2):
                for at in range(depth):
                    usual[kind, at] = _median(levels[kind, at, :count])
            for at in range(depth):
                before, after = max(0, at - 1), min(depth - 1, at + 1)
                low = min(usual[0, before], usual[0, at], usual[0, after])
                high = max(usual[0, before], usual[0, at], usual[0, after])
                noise[index, side, at] = (usual[1, before] + usual[1, at] + usual[1, after]) / 3
                for row in range(BAND_BINS):
                    value = squares[own, row, at]
                    unevenness[index, side, row, at] = max(low - value, value - high, 0)


@numba.njit(cache=True, nogil=True)
def _squares(rows: Floats, squares: Floats, means: Floats, deviations: Floats) -> None:
    """The mean of each bin with those after and below it; and the mean and mean deviation of these in each column."""
    for row in range(BAND_BINS):
        upper, lower, out = rows[min(row, BAND_BINS - 2)], rows[min(row + 1, BAND_BINS - 1)], squares[row]
        for at in range(len(out)):
            out[at] = (upper[at] + upper[at + 1] + lower[at] + lower[at + 1]) * np.float32(0.25)
    for at in range(len(means)):
        total = deviation = np.float32(0)
        for row in range(BAND_BINS):
            total += squares[row, at]
        means[at] = total / BAND_BINS
        for row in range(BAND_BINS):
            deviation += abs(squares[row, at] - total / BAND_BINS)
        deviations[at] = deviation / BAND_BINS


@numba.njit(cache=True, nogil=True, inline="always")
def _median(few: Floats) -> float:
    """Sorts them in place, which for so few is far quicker than np.median."""
    for end in range(1, len(few)):
        for at in range(end, 0, -1):
            few[at - 1], few[at] = min(few[at - 1], few[at]), max(few[at - 1], few[at])
    return float(few[(len(few) - 1) // 2] + few[len(few) // 2]) / 2


@numba.njit(cache=True, nogil=True)
def _place(
    aligned: Floats, origins: NDArray[np.int32], firsts: NDArray[np.int64], ends: NDArray[np.int32], scores: Floats
) -> None:
    """From distances to columns. Up to `firsts` only the edge's line is judged, which is done elsewhere."""
    width = scores.shape[1]
    for band in range(len(origins)):
        for side in range(2):
            origin = origins[band, side]
            for at in range(min(aligned.shape[3], min(ends[band, side], width) - origin) if origin >= 0 else 0):
                column = width - 1 - origin - at if side else origin + at
                for row in range(BAND_BINS):
                    score = aligned[band, side, row, at] if at >= firsts[band, side] else 0
                    scores[band * BAND_BINS + row, column] = max(score, 0)
