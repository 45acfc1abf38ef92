"""From scores to findings with tight boxes. Only the flagged cells are looked at again, at a finer resolution."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats
from flawline_models.core.detector import Finding
from flawline_models.core.findings import flagged_runs
from flawline_models.core.strips import Strip
from flawline_models.detectors.texture.kernels import kernel
from flawline_models.detectors.texture.normal import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.planes import MARGIN, Planes

_FRINGE, _SEED = 0.6, 0.93
"""No cell below the fringe is part of a defect, and a weak one only beside a seed."""
_PLAIN, _BULKY = 6.0, 5.5
"""From so many deviations of shade4, or of shade8, a fault is plain to see, and its shade gives its outline."""
_HOLE = (-0.72, 0.75)
"""Material that seems this much darker or lighter than normal is not there."""
_LOOKS = ("", "stain", "hole")


class Clues(NamedTuple):
    """Maps of cells, which span the judged bands and one more on each side."""

    scores: Floats
    sharp: Floats
    """The scores of the channels that place a fault exactly."""
    specks: Floats
    """Of the two finest."""
    broad: Floats
    """Of those for stains."""
    long: Floats
    """Of those for faults that run far across the web."""
    flecks: Floats
    """The signed response of the fleck filter."""


class _Shades(NamedTuple):
    detail: Floats
    fleck_filter: Floats
    shade4: Floats
    shade8: Floats
    contrast: Floats
    spread4: float
    spread8: float


def outline(
    strip: Strip, planes: Planes, clues: Clues, fleck_filter: Floats, spreads: tuple[float, float]
) -> list[Finding]:
    shades = _Shades(
        planes.detail, fleck_filter, planes.named["shade4"], planes.named["shade8"], planes.contrast, *spreads
    )
    kept, boxes = _keep(clues, shades, (planes.core.start - 1) * BAND_CELLS)
    runs = flagged_runs(kept, BAND_CELLS, _FRINGE)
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
            findings.append(Finding(left, first + upper, *size, score, peak_x, first + peak_y, _LOOKS[box[4]]))
    return findings


@kernel
def _keep(clues: Clues, shades: _Shades, top: int) -> tuple[Floats, NDArray[np.uint8]]:
    """The scores of the judged cells that hold part of a fault, and for each its box within the cell and its look.

    `top` is the row of the planes' cells at which the clues start.
    """
    scores = clues.scores
    rows, columns = len(scores) - 2 * BAND_CELLS, scores.shape[1]
    kept, boxes = np.zeros((rows, columns), f32), np.empty((rows, columns, 5), np.uint8)
    for row in range(BAND_CELLS, BAND_CELLS + rows):
        for column in range(columns):
            if scores[row, column] >= _FRINGE:
                band = row - row % BAND_CELLS
                near = _peak(scores, band, band + BAND_CELLS, column - 8, column + 9)
                ceiling = _peak(clues.sharp, row - 4, row + 5, column - 5, column + 6)
                box = boxes[row - BAND_CELLS, column]
                if _counts(clues, row, column, near, ceiling) and _trim(
                    clues, shades, row, column, top + row, near, ceiling, box
                ):
                    kept[row - BAND_CELLS, column] = scores[row, column]
    return kept, boxes


@kernel
def _counts(clues: Clues, row: int, column: int, near: float, ceiling: float) -> bool:
    """Filters ring, and sums reach beyond a fault. So a cell must be strong, and not far weaker than its neighbours.

    `near` is the highest score beside it in its band, and `ceiling` the highest sharp one around it.
    """
    score, band = clues.scores[row, column], row - row % BAND_CELLS
    if score == clues.sharp[row, column]:
        return bool(score >= max(0.78, 0.42 * ceiling) and max(ceiling, near) >= _SEED)
    # A strong fault upsets the normal far around it, and with that the faint evidence.
    wide = _peak(clues.sharp, band - BAND_CELLS, band + 2 * BAND_CELLS, column - 16, column + 17)
    if score == clues.long[row, column]:
        seed = _peak(clues.long, band, band + BAND_CELLS, column - 64, column + 65)
        return bool(seed >= _SEED and score >= 0.45 * seed and (wide < 1.7 or score >= 0.75 * wide))
    if score == clues.broad[row, column]:
        strong = near >= _SEED and score >= 0.55 * near
    else:
        strong = score >= 0.8 * near and score >= (0.72 if near >= max(_SEED, ceiling) else 0.87)
    if not strong or score < 0.75 * ceiling:
        return False
    return bool(score >= 1.15 or wide < max(1, 1.15 * score))


@kernel
def _trim(
    clues: Clues, shades: _Shades, row: int, column: int, cell: int, near: float, ceiling: float, box: NDArray[np.uint8]
) -> bool:
    """Fill `box` with the part of the cell that reaches about half the fault's depth, if any does.

    A speck's depth is its filter's response, and that of a plain fault its shade. Other faults fill their cells.
    """
    detail, fleck_filter, shade, coarse, contrast, spread, coarse_spread = shades
    score, is_top = clues.scores[row, column], clues.sharp[row, column] >= max(1, ceiling)
    bulk = _peak(coarse, cell - 6, cell + 7, column - 8, column + 9)
    if (
        abs(bulk) >= _BULKY * coarse_spread
        and ceiling >= 0.8
        and -0.5 < coarse[cell, column] / bulk < 0.3
        and not is_top
    ):
        return False
    peak = _peak(shade, 2 * cell - 7, 2 * cell + 9, 2 * column - 7, 2 * column + 9)
    fleck = _peak(clues.flecks, row - 2, row + 3, column - 2, column + 3)
    speck = _peak(clues.specks, row - 2, row + 3, column - 2, column + 3)
    is_speck = speck >= max(0.78, 0.75 * max(ceiling, near)) and abs(bulk) < 2 * _BULKY * coarse_spread
    is_plain = abs(peak) >= _PLAIN * spread * (0.7 if abs(bulk) >= _BULKY * coarse_spread else 1)
    left, upper, right, lower = CELL_PX, CELL_PX, 0, 0
    for y in range(4 * cell, 4 * cell + 4):
        for x in range(4 * column, 4 * column + 4):
            part = True
            if is_speck:
                response = f32(0)
                for v in range(7):
                    for u in range(7):
                        response += fleck_filter[v, u] * detail[MARGIN + y + v - 3, MARGIN + x + u - 3]
                part = bool(response / fleck >= 0.5)
            elif is_plain and ceiling >= min(score, 0.8):
                part = detail[MARGIN + y, MARGIN + x] / peak >= 0.45 and shade[y // 2, x // 2] / peak >= 0.3
            if part:
                left, right = min(left, 2 * (x % 4)), max(right, 2 * (x % 4) + 2)
                upper, lower = min(upper, 2 * (y % 4)), max(lower, 2 * (y % 4) + 2)
    if not right and is_top:
        left, upper, right, lower = 2, 2, CELL_PX - 2, CELL_PX - 2
    is_hole = is_plain and not _HOLE[0] < peak * contrast[cell, column] < _HOLE[1]
    look = 2 if is_hole else int(clues.broad[row, column] >= 0.8 * score)
    box[0], box[1], box[2], box[3], box[4] = left, upper, right, lower, look
    return right > 0


@kernel
def _peak(plane: Floats, top: int, bottom: int, left: int, right: int) -> float:
    """The strongest value in a window, with its sign."""
    low = high = f32(0)
    for y in range(max(0, top), min(len(plane), bottom)):
        for x in range(max(0, left), min(plane.shape[1], right)):
            low, high = min(low, plane[y, x]), max(high, plane[y, x])
    return float(high if high > -low else low)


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
