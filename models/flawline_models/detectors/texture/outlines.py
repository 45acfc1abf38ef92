"""From scores to findings with tight boxes. Only the flagged cells are looked at again, at a finer resolution."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats
from flawline_models.core.detector import Finding, Look
from flawline_models.core.findings import flagged_runs
from flawline_models.core.strips import Strip
from flawline_models.detectors.texture.cells import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.kernels import kernel, window_peak
from flawline_models.detectors.texture.planes import MARGIN, Planes
from flawline_models.detectors.texture.scoring import ScoreMaps

# Which cells belong to a fault. A reach is in cells on each side, and a share is of the highest score within it.
_FRINGE_SCORE, _SEED_SCORE = 0.6, 0.93
"""No cell below the fringe is part of a defect, and a weak one only beside a seed."""
_NEAR_COLUMNS = 8
"""A cell is compared with the scores this near it in its band."""
_SHARP_ROWS, _SHARP_COLUMNS = 4, 5
"""The filters of the sharp channels ring this far from a fault."""
_SHARP_SCORE, _SHARP_SHARE = 0.78, 0.42
"""What a sharp cell needs, so that neither noise nor ringing widens a box."""
_WIDE_COLUMNS = 16
"""A strong sharp fault upsets the baseline this far around it, and with that the faint evidence."""
_LONG_COLUMNS, _LONG_SHARE = 64, 0.45
"""A fault across the web fades in and out, so its seed may lie far away and be much stronger."""
_UPSETTING_SCORE = 1.7
"""A sharp fault that scores this much can make false evidence for a long one."""
_BROAD_SHARE = 0.55
"""A stain ends where it has about half its strength."""
_FAINT_SHARE = 0.8
"""The other channels sum along lines that reach beyond a fault, so only their strongest cells count."""
_FAINT_SCORE_BESIDE_SEED, _FAINT_SCORE_ALONE = 0.72, 0.87
_RIVAL_SHARE = 0.75
"""One kind of evidence needs this share of another kind's score nearby, or it is taken for a side effect of that."""
_CLEAR_FACTOR = 1.15
"""Faint evidence that scores this much stands by itself. Below that it yields to a sharp fault this much stronger."""

# Which part of a cell belongs to it. A share is of the fault's depth.
_PLAIN_DEVIATIONS, _BULKY_DEVIATIONS = 6.0, 5.5
"""From so many deviations of shade4, or of shade8, a fault is plain to see, and its shade gives its outline."""
_BULKY_DISCOUNT = 0.7
"""A bulky fault is plain from this share of the deviations that others need."""
_TOO_BULKY_FOR_SPECK = 2 * _BULKY_DEVIATIONS
_BULK_ROWS, _BULK_COLUMNS = 6, 8
"""The reach, in cells, within which a fault's depth is sought in shade8."""
_SHADE_REACH = 7
"""The same in shade4, in its own values beyond the cell."""
_SPECK_REACH = 2
"""The same for a speck, in cells."""
_OUTSIDE_BULK = (-0.5, 0.3)
"""A cell whose shade lies between these shares is beside a bulky fault, not in it."""
_TRIM_SCORE = 0.8
"""Shade gives the outline only where a sharp channel scores this much."""
_SPECK_DEPTH, _DETAIL_DEPTH, _SHADE_DEPTH = 0.5, 0.45, 0.3
"""A pixel is part of a fault from about half its depth. shade4 is more blurred, so it needs less."""
_FALLBACK_INSET_PX = 2
"""The strongest cell always gets a box, if need be the cell less this much on each side."""

_STAIN_SHARE = 0.8
"""A fault is a stain if the broad channels give this share of its score."""


class _Shades(NamedTuple):
    detail: Floats
    fleck_filter: Floats
    shade4: Floats
    shade8: Floats
    spread4: float
    spread8: float


def outline(
    strip: Strip, planes: Planes, maps: ScoreMaps, fleck_filter: Floats, spreads: tuple[float, float]
) -> list[Finding]:
    shades = _Shades(planes.detail, fleck_filter, planes.named["shade4"], planes.named["shade8"], *spreads)
    kept, boxes = _kept_cells(maps, shades, (planes.core.start - 1) * BAND_CELLS)
    runs = flagged_runs(kept, BAND_CELLS, _FRINGE_SCORE)
    width, first = strip.pixels.shape[1], strip.first_line
    findings = []
    for (left, upper, right, lower), (*_, column, row) in zip(
        _bounds(runs, kept, boxes).tolist(), runs.tolist(), strict=True
    ):
        right, lower = min(right, width), min(lower, strip.lines)
        box = boxes[row, column].tolist()
        peak_x = min(column * CELL_PX + (box[0] + box[2]) // 2, width - 1)
        peak_y = min(row * CELL_PX + (box[1] + box[3]) // 2, strip.lines - 1)
        if left < right and upper < lower:
            size, score = (right - left, lower - upper), float(kept[row, column])
            look = Look.STAIN if box[4] else Look.PLAIN
            findings.append(Finding(left, first + upper, *size, score, peak_x, first + peak_y, look))
    return findings


@kernel
def _kept_cells(maps: ScoreMaps, shades: _Shades, top: int) -> tuple[Floats, NDArray[np.uint8]]:
    """The scores of the judged cells that hold part of a fault, each with its box in the cell, and 1 for a stain.

    `top` is the row of the planes' cells at which the maps start.
    """
    scores = maps.scores
    rows, columns = len(scores) - 2 * BAND_CELLS, scores.shape[1]
    kept, boxes = np.zeros((rows, columns), f32), np.empty((rows, columns, 5), np.uint8)
    for row in range(BAND_CELLS, BAND_CELLS + rows):
        for column in range(columns):
            if scores[row, column] >= _FRINGE_SCORE:
                band = row - row % BAND_CELLS
                near = window_peak(scores, band, band + BAND_CELLS, column - _NEAR_COLUMNS, column + _NEAR_COLUMNS + 1)
                ceiling = _peak_around(maps.sharp, row, column, _SHARP_ROWS, _SHARP_COLUMNS)
                box = boxes[row - BAND_CELLS, column]
                if _belongs_to_fault(maps, row, column, near, ceiling) and _trim_cell(
                    maps, shades, row, column, top + row, near, ceiling, box
                ):
                    kept[row - BAND_CELLS, column] = scores[row, column]
    return kept, boxes


@kernel
def _belongs_to_fault(maps: ScoreMaps, row: int, column: int, near: float, ceiling: float) -> bool:
    """Filters ring, and sums reach beyond a fault. So a cell must be strong, and not far weaker than its neighbours.

    `near` is the highest score beside it in its band, and `ceiling` the highest sharp one around it.
    """
    score, band = maps.scores[row, column], row - row % BAND_CELLS
    if score == maps.sharp[row, column]:
        return bool(score >= max(_SHARP_SCORE, _SHARP_SHARE * ceiling) and max(ceiling, near) >= _SEED_SCORE)
    wide = window_peak(
        maps.sharp, band - BAND_CELLS, band + 2 * BAND_CELLS, column - _WIDE_COLUMNS, column + _WIDE_COLUMNS + 1
    )
    if score == maps.long[row, column]:
        seed = window_peak(maps.long, band, band + BAND_CELLS, column - _LONG_COLUMNS, column + _LONG_COLUMNS + 1)
        undisturbed = wide < _UPSETTING_SCORE or score >= _RIVAL_SHARE * wide
        return bool(seed >= _SEED_SCORE and score >= _LONG_SHARE * seed and undisturbed)
    if score == maps.broad[row, column]:
        strong = near >= _SEED_SCORE and score >= _BROAD_SHARE * near
    else:
        least = _FAINT_SCORE_BESIDE_SEED if near >= max(_SEED_SCORE, ceiling) else _FAINT_SCORE_ALONE
        strong = score >= _FAINT_SHARE * near and score >= least
    if not strong or score < _RIVAL_SHARE * ceiling:
        return False
    return bool(score >= _CLEAR_FACTOR or wide < max(1, _CLEAR_FACTOR * score))


@kernel
def _trim_cell(
    maps: ScoreMaps,
    shades: _Shades,
    row: int,
    column: int,
    cell: int,
    near: float,
    ceiling: float,
    box: NDArray[np.uint8],
) -> bool:
    """Fill `box` with the part of the cell that reaches about half the fault's depth, if any does.

    A speck's depth is its filter's response, and that of a plain fault its shade. Other faults fill their cells.
    """
    detail, fleck_filter, shade, coarse, spread, coarse_spread = shades
    score, is_top = maps.scores[row, column], maps.sharp[row, column] >= max(1, ceiling)
    bulk = _peak_around(coarse, cell, column, _BULK_ROWS, _BULK_COLUMNS)
    is_bulky = abs(bulk) >= _BULKY_DEVIATIONS * coarse_spread
    trims_to_bulk = is_bulky and ceiling >= _TRIM_SCORE and not is_top
    if trims_to_bulk and _OUTSIDE_BULK[0] < coarse[cell, column] / bulk < _OUTSIDE_BULK[1]:
        return False
    before, after = _SHADE_REACH, _SHADE_REACH + 2
    peak = window_peak(shade, 2 * cell - before, 2 * cell + after, 2 * column - before, 2 * column + after)
    fleck = _peak_around(maps.flecks, row, column, _SPECK_REACH, _SPECK_REACH)
    speck = _peak_around(maps.specks, row, column, _SPECK_REACH, _SPECK_REACH)
    is_small = abs(bulk) < _TOO_BULKY_FOR_SPECK * coarse_spread
    is_speck = is_small and speck >= max(_SHARP_SCORE, _RIVAL_SHARE * max(ceiling, near))
    is_plain = abs(peak) >= _PLAIN_DEVIATIONS * spread * (_BULKY_DISCOUNT if is_bulky else 1)
    left, upper, right, lower = CELL_PX, CELL_PX, 0, 0
    for y in range(4 * cell, 4 * cell + 4):
        for x in range(4 * column, 4 * column + 4):
            part = True
            if is_speck:
                response = f32(0)
                for v in range(7):
                    for u in range(7):
                        response += fleck_filter[v, u] * detail[MARGIN + y + v - 3, MARGIN + x + u - 3]
                part = bool(response / fleck >= _SPECK_DEPTH)
            elif is_plain and ceiling >= min(score, _TRIM_SCORE):
                part = (
                    detail[MARGIN + y, MARGIN + x] / peak >= _DETAIL_DEPTH
                    and shade[y // 2, x // 2] / peak >= _SHADE_DEPTH
                )
            if part:
                left, right = min(left, 2 * (x % 4)), max(right, 2 * (x % 4) + 2)
                upper, lower = min(upper, 2 * (y % 4)), max(lower, 2 * (y % 4) + 2)
    if not right and is_top:
        left = upper = _FALLBACK_INSET_PX
        right = lower = CELL_PX - _FALLBACK_INSET_PX
    is_stain = maps.broad[row, column] >= _STAIN_SHARE * score
    box[0], box[1], box[2], box[3], box[4] = left, upper, right, lower, is_stain
    return right > 0


@kernel
def _peak_around(plane: Floats, row: int, column: int, rows: int, columns: int) -> float:
    """The strongest value, with its sign, within so many rows and columns of a place."""
    return window_peak(plane, row - rows, row + rows + 1, column - columns, column + columns + 1)


@kernel
def _bounds(runs: NDArray[np.int32], kept: Floats, boxes: NDArray[np.uint8]) -> NDArray[np.int64]:
    """For each run of cells, the box in pixels around its cells' own boxes."""
    bounds = np.empty((len(runs), 4), np.int64)
    for index in range(len(runs)):
        left = upper = 1 << 30
        right = lower = 0
        for row in range(runs[index, 1], runs[index, 3]):
            for column in range(runs[index, 0], runs[index, 2]):
                if kept[row, column] > 0:
                    box, x, y = boxes[row, column], column * CELL_PX, row * CELL_PX
                    left, right = min(left, x + box[0]), max(right, x + box[2])
                    upper, lower = min(upper, y + box[1]), max(lower, y + box[3])
        bounds[index, 0], bounds[index, 1], bounds[index, 2], bounds[index, 3] = left, upper, right, lower
    return bounds
