"""From a score map to findings."""

import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.detector import Finding
from flawline_models.core.strips import BAND_LINES, Strip

MAX_PER_BAND = 32
"""Further findings in a band are folded into the last one, so that a flood costs little downstream."""


def findings_from_map(scores: NDArray[np.float32], cell_px: int, strip: Strip, floor: float = 1.0) -> list[Finding]:
    """One finding for each run of columns that reaches `floor` within a band."""
    width, first = strip.pixels.shape[1], strip.first_line
    return [
        Finding(
            x=left * cell_px,
            y=first + top * cell_px,
            width=min(right * cell_px, width) - left * cell_px,
            height=min(bottom * cell_px, strip.lines) - top * cell_px,
            score=float(scores[row, column]),
            peak_x=min(column * cell_px + cell_px // 2, width - 1),
            peak_y=first + min(row * cell_px + cell_px // 2, strip.lines - 1),
        )
        for left, top, right, bottom, column, row in flagged_runs(scores, BAND_LINES // cell_px, floor).tolist()
    ]


def flagged_runs(scores: NDArray[np.float32], band_rows: int, floor: float) -> NDArray[np.int32]:
    """Rows of (left, top, right, bottom, peak column, peak row), in cells."""
    return _runs(np.require(scores, np.float32, ["C", "W"]), band_rows, np.float32(floor))


@numba.njit((numba.float32[:, ::1], numba.int64, numba.float32), cache=True, nogil=True)
def _runs(scores: NDArray[np.float32], band_rows: int, floor: np.float32) -> NDArray[np.int32]:
    rows, columns = scores.shape
    runs = np.empty((-(-rows // band_rows) * MAX_PER_BAND, 6), np.int32)
    flagged = np.empty(columns, np.bool_)
    count = 0
    for start in range(0, rows, band_rows):
        end, first_run = min(start + band_rows, rows), count
        for x in range(columns):
            flagged[x] = False
        for y in range(start, end):
            for x in range(columns):
                flagged[x] |= scores[y, x] >= floor
        for x in range(columns):
            if not flagged[x]:
                continue
            if (x == 0 or not flagged[x - 1]) and count - first_run < MAX_PER_BAND:
                runs[count, 0], runs[count, 1], runs[count, 3], runs[count, 4] = x, end, start, -1
                count += 1
            run = runs[count - 1]
            run[2] = x + 1
            for y in range(start, end):
                if scores[y, x] >= floor:
                    run[1], run[3] = min(run[1], y), max(run[3], y + 1)
                    if run[4] < 0 or scores[y, x] > scores[run[5], run[4]]:
                        run[4], run[5] = x, y
    return runs[:count]
