"""From any detector's findings to a verdict on the whole material, edge to edge."""

import math
from collections.abc import Sequence

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats
from flawline_models.core.detector import BandStatus, Finding, Verdict
from flawline_models.core.findings import findings_from_map
from flawline_models.core.overview import BLOCK_PX, Overview
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.material import runs
from flawline_models.material.appearance import describe
from flawline_models.material.background import BLACK
from flawline_models.material.blocks import BAND_BINS, BIN_PX, BLOCK_BINS
from flawline_models.material.description import LEVEL_ROOM
from flawline_models.material.mask import MaterialMask
from flawline_models.material.rim import rim_scores
from flawline_models.material.selvedge import selvedge_scores

_FLOOR = 0.8
"""A place that scores this much extends a flaw that it touches."""
_GLARING_SCORE, _GLARING_FACTOR = 2.5, 2.5
"""On another article a flaw needs its band's strangeness as a score, up to the first of these; and the second times
what most of its band reaches."""
_PEAK_PX = 32
_GLARING_LEVEL_FACTOR = 1.5
"""Or its level lies this many times as far from the cloth's as the taught levels spread."""


def complete_verdict(
    findings: Sequence[Finding], scores: Floats, cell_px: int, mask: MaterialMask, strip: Strip, sensitivity: float
) -> Verdict:
    """`scores` are the detector's, NaN where it did not look. They are changed in place."""
    width_px = strip.pixels.shape[1]
    if mask.material.expectation.hides:
        border = rim_scores(mask)
    else:
        border = selvedge_scores(mask, _unjudged_bins(scores, cell_px, mask.blocks.bins.shape[1]))
    findings, bins = list(findings), (slice(-(-strip.lines // BIN_PX)), slice(-(-width_px // BIN_PX)))
    if border is not None:
        border = border[bins]
        if _fill_in(scores, cell_px, border, np.float32(sensitivity)) >= _FLOOR:
            findings += findings_from_map(border, BIN_PX, strip, _FLOOR)
    if (other := mask.band_status == BandStatus.WRONG_ARTICLE).any():
        findings = [each for each in findings if not other[int(each.y - strip.first_line) // BAND_LINES]]
        findings += findings_from_map(
            _only_glaring(scores, cell_px, other, mask.strangeness[mask.core]), cell_px, strip, _FLOOR
        )
        findings += findings_from_map(_far_from_level(mask, other)[bins], BIN_PX, strip)
    described = describe(findings, mask, strip.first_line)
    return Verdict(described, scores, cell_px, mask.band_status, mask.spans(width_px), _overview(mask, width_px))


def _overview(mask: MaterialMask, width_px: int) -> Overview:
    material, core, edges = mask.material, mask.core, mask.edges
    levels, tone = mask.blocks.level[core], mask.tone[core]
    dark, light = (tone < 0) & mask.present[core], (tone > 0) & mask.present[core]
    if material.belt_level is not None:
        dark |= (tone < 0) & (levels < material.belt_level / LEVEL_ROOM)
    odd = [runs.list_runs(runs.solid(flags)) for flags in (dark, light) if flags.any()]
    return Overview(
        material.expectation,
        width_px,
        levels[:, : -(-width_px // BLOCK_PX)],
        edges.cloth_level[core],
        edges.edges_px[core],
        edges.sharp[core],
        edges.margins[core],
        mask.pattern[core],
        mask.strangeness[core],
        np.concatenate(odd) if odd else np.zeros((0, 3), np.int32),
    )


def _far_from_level(mask: MaterialMask, bands: NDArray[np.bool_]) -> Floats:
    """For the bins of these bands: a flaw that fills its band is not unusual in it, but its level may still show."""
    scores = np.zeros((len(bands) * BAND_BINS, mask.blocks.bins.shape[1]), np.float32)
    limit = np.float32(math.log(_GLARING_LEVEL_FACTOR * mask.material.spread))
    for index in np.flatnonzero(bands).tolist():
        band = mask.core.start + index
        squares = cv2.blur(mask.blocks.bins[band * BAND_BINS : (band + 1) * BAND_BINS], (2, 2))
        apart = np.abs(np.log((squares + BLACK) / (mask.level_near(band) + BLACK)))
        scores[index * BAND_BINS : (index + 1) * BAND_BINS] = apart / limit * mask.inside[band].repeat(BLOCK_BINS)
    return scores


def _only_glaring(scores: Floats, cell_px: int, bands: NDArray[np.bool_], strangeness: Floats) -> Floats:
    """Scale these bands' scores so that 1 is far above what is usual in each. Gives a map of them alone."""
    rows, alone = BAND_LINES // cell_px, np.zeros_like(scores)
    for band in np.flatnonzero(bands).tolist():
        own = scores[band * rows : (band + 1) * rows]
        peaks = np.fmax.reduceat(np.fmax.reduce(own), np.arange(0, own.shape[1], max(1, _PEAK_PX // cell_px)))
        if len(peaks := peaks[~np.isnan(peaks)]):
            least = min(max(float(strangeness[band]), 1), _GLARING_SCORE)
            own /= np.float32(max(least, _GLARING_FACTOR * float(np.median(peaks))))
            alone[band * rows : (band + 1) * rows] = own
    return alone


@numba.njit(cache=True, nogil=True)
def _unjudged_bins(scores: Floats, cell_px: int, width_bins: int) -> NDArray[np.int32]:
    """For each band and side, how many bins from the picture's side the scores begin."""
    rows = BAND_LINES // cell_px
    counts = np.full((-(-len(scores) // rows), 2), width_bins // 2, np.int32)
    for band in range(len(counts)):
        judged = np.flatnonzero(~np.isnan(scores[band * rows]))
        if len(judged):
            counts[band, 0] = -(-judged[0] * cell_px // BIN_PX)
            counts[band, 1] = width_bins - (judged[-1] + 1) * cell_px // BIN_PX
    return counts


@numba.njit(cache=True, nogil=True)
def _fill_in(scores: Floats, cell_px: int, border: Floats, sensitivity: np.float32) -> float:
    """Give the cells with no score those of the border, whose other bins lose theirs. Gives the highest."""
    highest = 0.0
    for row in range(len(border)):
        for column in range(border.shape[1]):
            if not np.isnan(border[row, column]):
                judged = not np.isnan(scores[row * BIN_PX // cell_px, column * BIN_PX // cell_px])
                border[row, column] *= np.float32(np.nan) if judged else sensitivity
    cells = max(1, BIN_PX // cell_px)
    for row in range(len(border)):
        for column in range(border.shape[1]):
            score = border[row, column]
            if np.isnan(score):
                continue
            highest, top, left = max(highest, score), row * BIN_PX // cell_px, column * BIN_PX // cell_px
            for y in range(top, min(top + cells, len(scores))):
                for x in range(left, min(left + cells, scores.shape[1])):
                    if not scores[y, x] >= score:
                        scores[y, x] = score
    return highest
