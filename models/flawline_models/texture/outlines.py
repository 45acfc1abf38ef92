"""From scores to findings with tight boxes. Only the flagged cells are looked at again, at a finer resolution."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from flawline_models.blocks import Floats
from flawline_models.detector import Finding
from flawline_models.findings import flagged_runs
from flawline_models.strips import Strip
from flawline_models.texture.kernels import kernel
from flawline_models.texture.normal import BAND_CELLS, CELL_PX
from flawline_models.texture.planes import MARGIN, Planes

_FRINGE, _FLOOR, _SEED = 0.6, 0.78, 0.93
"""A weak cell extends a defect: from the floor by itself, and from the fringe with a seed beside it in its band."""
_PLAIN = 6.0
_BULKY = 5.5
"""From this many deviations of its shade, a fault is plain to see, and its shade gives its outline."""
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
    flecks: Floats
    """The signed response of `fleck_filter`."""


def outline(
    strip: Strip, planes: Planes, clues: Clues, fleck_filter: Floats, spreads: tuple[float, float]
) -> list[Finding]:
    top = (planes.core.start - 1) * BAND_CELLS
    shades = planes.named["shade4"], planes.named["shade8"], f32(spreads[0]), f32(spreads[1])
    kept, boxes = _keep(*clues, top, planes.detail, fleck_filter, *shades, planes.contrast)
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
def _keep(
    scores: Floats,
    sharp: Floats,
    specks: Floats,
    broad: Floats,
    flecks: Floats,
    top: int,
    detail: Floats,
    fleck_filter: Floats,
    shade: Floats,
    coarse: Floats,
    spread: f32,
    coarse_spread: f32,
    contrast: Floats,
) -> tuple[Floats, NDArray[np.uint8]]:
    """The scores of the judged cells that hold part of a fault, and for each its box within the cell and its look.

    Filters ring, and sums reach beyond a fault. So a cell with under half the score of a sharp one nearby is dropped.
    `top` is the row of the planes' cells at which the maps start.
    """
    rows, columns = len(scores) - 2 * BAND_CELLS, scores.shape[1]
    kept, boxes = np.zeros((rows, columns), f32), np.empty((rows, columns, 5), np.uint8)
    for row in range(BAND_CELLS, BAND_CELLS + rows):
        for column in range(columns):
            score = scores[row, column]
            if score < _FRINGE:
                continue
            band = row - row % BAND_CELLS
            near = _peak(scores, band, band + BAND_CELLS, column - 8, column + 9)
            ceiling = _peak(sharp, row - 4, row + 5, column - 5, column + 6)
            if score == sharp[row, column]:
                strong_enough = score >= _FLOOR and max(ceiling, near) >= _SEED
            elif score == broad[row, column]:
                strong_enough = near >= _SEED and score >= 0.55 * near
            else:
                strong_enough = score >= 0.8 * near and score >= (0.72 if near >= max(_SEED, ceiling) else 0.87)
            if not strong_enough or score < ceiling * (0.42 if score == sharp[row, column] else 0.75):
                continue
            # A strong fault upsets the normal around it, and with it the faint evidence.
            if sharp[row, column] < score < 1.15 and _peak(
                sharp, band - BAND_CELLS, band + 2 * BAND_CELLS, column - 16, column + 17
            ) >= max(1, 1.15 * score):
                continue
            cell, is_top = top + row, sharp[row, column] >= max(1, ceiling)
            bulk = _peak(coarse, cell - 6, cell + 7, column - 8, column + 9)
            is_bulky = abs(bulk) >= _BULKY * coarse_spread and ceiling >= 0.8
            if is_bulky and -0.5 < coarse[cell, column] / bulk < 0.3 and not is_top:
                continue
            peak = _peak(shade, 2 * cell - 7, 2 * cell + 9, 2 * column - 7, 2 * column + 9)
            fleck = _peak(flecks, row - 2, row + 3, column - 2, column + 3)
            speck = _peak(specks, row - 2, row + 3, column - 2, column + 3)
            is_speck = speck >= max(_FLOOR, 0.75 * max(ceiling, near)) and abs(bulk) < 2 * _BULKY * coarse_spread
            is_plain = abs(peak) >= _PLAIN * spread and ceiling >= min(score, 0.8) and not is_speck
            left, upper, right, lower = CELL_PX, CELL_PX, 0, 0
            for y in range(4 * cell, 4 * cell + 4):
                for x in range(4 * column, 4 * column + 4):
                    part = True
                    if is_plain:
                        part = detail[MARGIN + y, MARGIN + x] / peak >= 0.45 and shade[y // 2, x // 2] / peak >= 0.3
                    elif is_speck:
                        response = f32(0)
                        for v in range(7):
                            for u in range(7):
                                response += fleck_filter[v, u] * detail[MARGIN + y + v - 3, MARGIN + x + u - 3]
                        part = response / fleck >= 0.5
                    if part:
                        left, right = min(left, 2 * (x % 4)), max(right, 2 * (x % 4) + 2)
                        upper, lower = min(upper, 2 * (y % 4)), max(lower, 2 * (y % 4) + 2)
            if not right:
                if not is_top:
                    continue
                left, upper, right, lower = 2, 2, CELL_PX - 2, CELL_PX - 2
            depth = peak * contrast[cell, column]
            look = (
                2
                if abs(peak) >= _PLAIN * spread and not -0.72 < depth < 0.75
                else int(broad[row, column] >= 0.8 * score)
            )
            box, kept[row - BAND_CELLS, column] = boxes[row - BAND_CELLS, column], score
            box[0], box[1], box[2], box[3], box[4] = left, upper, right, lower, look
    return kept, boxes


@kernel
def _peak(plane: Floats, top: int, bottom: int, left: int, right: int) -> f32:
    """The strongest value in a window, with its sign."""
    low = high = f32(0)
    for y in range(max(0, top), min(len(plane), bottom)):
        for x in range(max(0, left), min(plane.shape[1], right)):
            low, high = min(low, plane[y, x]), max(high, plane[y, x])
    return high if high > -low else low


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
