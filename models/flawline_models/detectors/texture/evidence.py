"""Each channel's evidence on a strip, in deviations of the good material nearby."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.cells import BAND_CELLS
from flawline_models.detectors.texture.channels import CHANNELS, NORMALISED
from flawline_models.detectors.texture.filters import BANKS
from flawline_models.detectors.texture.kernels import UNMASKED, correlate, kernel, stronger, weaker
from flawline_models.detectors.texture.network import TextureNetwork
from flawline_models.detectors.texture.planes import Planes
from flawline_models.detectors.texture.responses import FilterResponses, filter_responses
from flawline_models.detectors.texture.sweeps import SWEEPS, gains_key

_SIZE_SQUARES = 17
"""A response's local size is its mean over this many squares across the web, and three along."""
_LEAST_KNOWN = f32(0.02)
"""Added to the share of squares that are material, so that a few squares cannot set a size."""
_TOLERATED_VARIATION = 1.3
"""Stains and bars are discounted only where the material varies over this many times as much as usual."""
_EDGE_WEIGHT, _EDGE_SQUARES = 0.45, 9
"""Near an edge the baseline is extrapolated, and its errors could pass for a broad fault. So broad evidence is weighed
by the share of material in this many squares, down to this weight."""
_STAIN_REACH = np.ones((9, 21), np.uint8)
"""A stain's filters ring within this window of the plane level16."""
_OWN_SHARE = f32(0.45)
"""A response is a fault's own, and not ringing, where the plane reaches this share of its peak nearby."""
_BAR_ROWS_BEFORE, _BAR_ROWS_AFTER = 11, 12
"""A bar is compared with the level this many cells before and after it, which is as far as the context allows."""
_BAR_RESIDUE_COLUMNS, _BAR_COLUMNS = 9, 33
"""The residue, and then the evidence for a bar, are averaged over this many values of 16 px across the web."""
_UNFAMILIARITY_WEIGHT = 2
"""The logits are lowered by this many times the amount by which the whole web looks unfamiliar."""
_UNFAMILIARITY_STEP = 3
"""That amount is measured on every third column of cells, which saves sorting them all."""
_ABOVE_ANY_LOGIT = f32(1e3)


class Evidence(NamedTuple):
    channel: str
    values: Floats
    """Signed, over the strip's bands from `first_band`, at any step from a cell to a band each way."""
    band_rows: int
    """The rows of values in a band."""
    column_cells: int
    """The cells in a column of values."""
    first_band: int
    weights: Floats
    """A factor for each square of a band's side."""


def all_evidence(planes: Planes, network: TextureNetwork, taught: Mapping[str, Floats]) -> Iterator[Evidence]:
    """`taught` holds the model's arrays. A channel with several sweeps gives evidence for each."""
    responses = filter_responses(planes, taught)
    sweeps = [responses.sweep(sweep, taught[gains_key(index)]) for index, sweep in enumerate(SWEEPS)]
    weights = _local_weights(responses, sweeps[0], taught["scales"])
    first, ones = responses.first_band, np.ones_like(responses.known)
    for name, values in responses.cells.items():
        if side := CHANNELS[name].ringing_cells:
            peaks = _highest(values, np.ones((side, side), np.uint8))
            values = _without_ringing(values[None], values, peaks) * responses.rim
        yield Evidence(name, values, BAND_CELLS, 1, first, weights.get(name, ones))
    for sweep, best in zip(SWEEPS, sweeps, strict=True):
        band_rows, column_cells = (1, 1) if sweep.lines.along else (BAND_CELLS, BAND_CELLS)
        yield Evidence(sweep.channel, best, band_rows, column_cells, first, weights[sweep.normalised_by])
    yield from _level_evidence(planes, taught, weights["stain"][planes.core.start - first :], ones)
    yield _pattern_evidence(planes, network, taught["usual_logit"])


def _local_weights(responses: FilterResponses, weft: Floats, taught: Floats) -> dict[str, Floats]:
    """For each channel that has them, the factors that discount evidence where the material varies more than usual."""
    weights = dict(zip(NORMALISED, _inverse_sizes(responses.scales(weft), responses.known, taught), strict=True))
    edges = f32(_EDGE_WEIGHT) + f32(1 - _EDGE_WEIGHT) * _mean_across(responses.known, _EDGE_SQUARES)
    picks = np.minimum(_TOLERATED_VARIATION * weights["weft"], 1)
    return weights | {
        "weft": weights["dot"] * picks,
        "band": weights["patch"] * picks,
        "streak": weights["patch"] * edges,
        "stain": np.minimum(_TOLERATED_VARIATION * weights["stain"], 1) * edges,
    }


def _level_evidence(
    planes: Planes, taught: Mapping[str, Floats], stain_weights: Floats, bar_weights: Floats
) -> Iterator[Evidence]:
    """The channels that work on the plane level16, which has two rows in a band and two cells in a column."""
    level, core = planes.named["level16"], planes.core
    rows = slice(2 * core.start, 2 * core.stop)
    peaks = _highest(level, _STAIN_REACH)[rows]
    for name in (name for name, bank in BANKS.items() if bank.plane == "level16"):
        values = _without_ringing(correlate(level, taught[name], rows.start, rows.stop), level[rows], peaks)
        yield Evidence(name, values, 2, 2, core.start, stain_weights)
    residue = _mean_across(level[rows], _BAR_RESIDUE_COLUMNS)
    bars = _bars(planes.level, residue, rows.start) * planes.inside[::2, ::2][rows]
    yield Evidence("bar", _mean_across(bars, _BAR_COLUMNS) / taught["level_spread"], 2, 2, core.start, bar_weights)


def _pattern_evidence(planes: Planes, network: TextureNetwork, usual_logit: Floats) -> Evidence:
    logits = network.logits(planes) - usual_logit
    logits -= _UNFAMILIARITY_WEIGHT * np.maximum(_unfamiliarity(logits, planes), 0).repeat(BAND_CELLS)[:, None]
    weights = np.ones((len(logits) // BAND_CELLS, -(-logits.shape[1] // BAND_CELLS)), np.float32)
    return Evidence("pattern", logits, BAND_CELLS, 1, planes.around(1).start, weights)


def _unfamiliarity(logits: Floats, planes: Planes) -> Floats:
    """For each band, the logit that three quarters of even its lowest row exceed.

    It rises when the whole web looks unfamiliar, as at a far lower speed, but not for a fault in good material.
    """
    inside = planes.inside[planes.around(1).start * BAND_CELLS :][: len(logits), ::_UNFAMILIARITY_STEP]
    ordered = np.sort(np.where(inside, logits[:, ::_UNFAMILIARITY_STEP], _ABOVE_ANY_LOGIT), 1)
    quartiles: Floats = ordered[np.arange(len(logits)), inside.sum(1) // 4].reshape(-1, BAND_CELLS).min(1)
    return quartiles


def _inverse_sizes(scales: Floats, known: Floats, taught: Floats) -> Floats:
    """The usual size of each response over its geometric mean nearby, kept within the taught range."""
    usual, least, most = taught[:, :, None, None]
    stack = np.concatenate([(scales - usual) * known, known[None]]).reshape(-1, known.shape[1])
    rows = _mean_across(stack, _SIZE_SQUARES).reshape(-1, *known.shape)
    sums = rows.copy()
    sums[:, 1:] += rows[:, :-1]
    sums[:, :-1] += rows[:, 1:]
    logs = sums[:-1] / (sums[-1] + _LEAST_KNOWN)
    # A bar must not hide itself, so the weft goes by the lowest of the three bands.
    logs[-1] = cv2.erode(
        np.where(rows[-1] > 0, rows[-2] / (rows[-1] + _LEAST_KNOWN), most[-1]), np.ones((3, 1), np.uint8)
    )
    return np.exp(-logs.clip(least, most))  # type: ignore[no-any-return]


def _highest(plane: Floats, reach: NDArray[np.uint8]) -> Floats:
    return cv2.dilate(np.abs(plane), reach)  # type: ignore[return-value]


def _mean_across(plane: Floats, count: int) -> Floats:
    """The mean of so many values across the web, with zeros beyond the sides."""
    return cv2.filter2D(plane, -1, np.full((1, count), 1 / count, f32), borderType=cv2.BORDER_CONSTANT)  # type: ignore[return-value]


@kernel
def _without_ringing(responses: Floats, plane: Floats, peaks: Floats) -> Floats:
    """A filter also responds beside a fault. This keeps the strongest response where the plane has the same sign, and
    nearly half of the peak nearby.
    """
    out = np.zeros(plane.shape, f32)
    for index in range(len(responses)):
        for y in range(len(out)):
            line, given, here, peak = out[y], responses[index, y], plane[y], peaks[y]
            for x in range(len(line)):
                own = (here[x] if given[x] > 0 else -here[x]) >= _OWN_SHARE * peak[x]
                line[x] = stronger(line[x], given[x] * f32(own)) + UNMASKED
    return out


@kernel
def _bars(level: Floats, residue: Floats, first: int) -> Floats:
    """A wide bar becomes part of the baseline level, so this compares that with itself before and after.

    It counts only where the material itself, the baseline and the residue together, differs too.
    """
    out = np.empty_like(residue)
    for y in range(len(out)):
        row, line = 2 * (first + y), out[y]
        before, here = level[max(0, row - _BAR_ROWS_BEFORE)], level[row]
        after = level[min(len(level) - 1, row + _BAR_ROWS_AFTER)]
        for x in range(len(line)):
            bar = weaker(here[2 * x] - before[2 * x], here[2 * x] - after[2 * x]) / here[2 * x]
            line[x] = weaker(bar, bar + residue[y, x])
    return out
