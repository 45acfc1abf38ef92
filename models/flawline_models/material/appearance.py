"""What the pixels of a finding show: a hole, a running line, or something that the camera may have caused."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numba
import numpy as np

from flawline_models.core.arrays import Flags, Floats, to_level
from flawline_models.core.detector import Finding, Look
from flawline_models.core.overview import BLOCK_PX
from flawline_models.core.strips import BAND_LINES, Pixels
from flawline_models.material import runs
from flawline_models.material.background import hole_levels, stands_out
from flawline_models.material.blocks import BAND_BINS, BIN_PX, read_only
from flawline_models.material.description import LEVEL_ROOM
from flawline_models.material.mask import MaterialMask

_WIDEST_LINE_PX = 192
_LEAST_LINE_DEPTH = 0.03
_LINE_DEVIATIONS = 3.5
"""A line stands this many median deviations clear of the columns beside it."""
_FLANK_BINS = 32
_STUCK_RANGE, _LIVE_RANGE = 3.0, 4.0
"""Within a band, a dead pixel's level varies by no more than the first, and that of its neighbours by the second."""
_MOST_STUCK_PX, _MOST_STUCK_OPEN_PX = 16, 2
"""A wider line is a flaw. One that is as light or dark as the background is a split from a far smaller width."""
_ECHO_PX = 64
"""A detector also responds this far beside a line."""
_SHADOW_REACH = np.ones((7, 33), np.uint8)
"""The same around a shadow, in bands and blocks."""


def describe(findings: Sequence[Finding], mask: MaterialMask, first_line: int) -> list[Finding]:
    """The findings with their `look` and `suspect`. `first_line` is that of the first judged band."""
    if not findings:
        return []
    shadows, offset = _near_shadows(mask), mask.core.start * BAND_LINES - first_line
    described = [_describe(finding, mask, int(finding.y) + offset, shadows) for finding in findings]
    lines = [each for each in described if each.suspect and each.look in (Look.LINE, Look.STUCK)]
    return [
        replace(each, suspect=True, look=Look.PLAIN) if not each.suspect and _echoes(each, lines) else each
        for each in described
    ]


def _describe(finding: Finding, mask: MaterialMask, row: int, shadows: Flags) -> Finding:
    band, left, right = row // BAND_LINES, int(finding.x), math.ceil(finding.x + finding.width)
    level = mask.level_near(band)
    background = _background(mask, band, level)
    bins = mask.blocks.bins
    box = bins[row // BIN_PX : math.ceil((row + finding.height) / BIN_PX), left // BIN_PX : -(-right // BIN_PX)]
    is_hole = bool(box.size and _shows_background(box, mask, band, left, level, background))
    is_backlit = is_hole and background > level and stands_out(background, level)
    suspect = not is_backlit and bool(shadows[band, left // BLOCK_PX : -(-right // BLOCK_PX)].any())
    look, peak_x = Look.HOLE if is_hole else finding.look, finding.peak_x
    if finding.width <= _WIDEST_LINE_PX:
        depth, centre_px = _running_line(bins, band, left // BIN_PX, -(-right // BIN_PX), *_inner_bins(mask, band))
        grey = read_only(mask.blocks.grey)
        stuck_px = _stuck_columns(grey, to_level(grey), band, left, right) if depth and not suspect else 0
        is_open = is_hole and stands_out(background, level)
        has_edge = bool(mask.edges.sharp[max(0, band - 1) : band + 2].any()) and not mask.material.expectation.hides
        if 0 < stuck_px <= (_MOST_STUCK_OPEN_PX if is_open or depth > 0 else _MOST_STUCK_PX):
            # A slit before a clipped backlight is as still as a dead pixel, so only the cloth's wandering can tell.
            look, suspect = (Look.LINE, has_edge) if is_backlit else (Look.STUCK, True)
            peak_x = centre_px
        elif depth and not is_hole:
            look, peak_x, suspect = Look.LINE, centre_px, suspect or (depth < 0 and has_edge)
    return replace(finding, look=look, peak_x=peak_x, suspect=suspect)


def _shows_background(box: Floats, mask: MaterialMask, band: int, left: int, level: float, background: float) -> bool:
    """A box may reach over the cloth's edge, where the background is no hole."""
    first, end = _inner_bins(mask, band)
    within = box[:, max(0, first - left // BIN_PX) : max(0, end - left // BIN_PX)]
    darker, lighter = hole_levels(background, level)
    missing = (within < darker) | (within > lighter)
    if not stands_out(background, level):  # A thread may be as dark or light, so a hole must be two bins each way.
        missing = missing[1:] & missing[:-1]
        missing = missing[:, 1:] & missing[:, :-1]
    return bool(missing.any())


def _inner_bins(mask: MaterialMask, band: int) -> tuple[int, int]:
    left, right = mask.edges.edges_px[band].tolist()
    width = mask.blocks.bins.shape[1]
    if math.isnan(left) or mask.material.expectation.hides:
        return 0, width
    has_left, has_right = (~np.isnan(mask.edges.margins[band])).tolist()
    return (int(left) // BIN_PX + 2 if has_left else 0), (int(right) // BIN_PX - 2 if has_right else width)


def _background(mask: MaterialMask, band: int, level: float) -> float:
    """What a hole would show: what lies beside the cloth or, failing that, what did in teaching."""
    taught = mask.material.expectation.background
    seen = mask.edges.margins[band][mask.edges.sharp[band] > 0].tolist()
    if seen and not mask.material.expectation.hides and mask.material.has_edges:
        return float(max(seen))
    return sum(taught) / 2 if taught else max(seen, default=math.nan)


def _near_shadows(mask: MaterialMask) -> Flags:
    """The blocks near an area that is dark or shows no cloth, and is not the taught background."""
    dark = mask.tone < 0
    if taught := mask.material.expectation.background:
        dark &= mask.blocks.level < taught[0] / LEVEL_ROOM
    if not mask.material.has_edges:
        dark |= ~mask.present
    return cv2.dilate(runs.solid(dark).view(np.uint8), _SHADOW_REACH).view(np.bool_)


def _echoes(finding: Finding, lines: Sequence[Finding]) -> bool:
    return any(
        line.y // BAND_LINES == finding.y // BAND_LINES
        and finding.score <= line.score
        and line.x - _ECHO_PX <= finding.x <= line.x + line.width + _ECHO_PX - finding.width
        for line in lines
    )


@numba.njit(cache=True, nogil=True)
def _running_line(bins: Floats, band: int, first: int, end: int, least: int, most: int) -> tuple[float, float]:
    """The signed depth and the middle of a line in these bins that holds through three bands, or a depth of 0."""
    flank = max(_FLANK_BINS, 2 * (end - first))
    low, high = max(least, first - flank), min(most, end + flank)
    first, end = max(low, first - 1) - low, min(high, end + 1) - low
    best = centre = 0.0
    bands = len(bins) // BAND_BINS
    for start in range(max(0, band - 2), min(band, bands - 3) + 1 if first < end else 0):
        profiles = np.empty((3, high - low), np.float32)
        for index in range(3):
            top = (start + index) * BAND_BINS
            sums = bins[top : top + BAND_BINS, low:high].sum(0) + np.float32(1)
            profiles[index] = sums / np.median(sums) - 1
        mean = profiles.sum(0) / 3
        peak = first + np.abs(mean[first:end]).argmax()
        depth = mean[peak]
        if abs(depth) <= max(_LEAST_LINE_DEPTH, _LINE_DEVIATIONS * np.median(np.abs(mean)), abs(best)):
            continue
        if min([(profiles[index, max(0, peak - 1) : peak + 2] / depth).max() for index in range(3)]) < 0.4:
            continue
        weights = np.maximum(mean[first:end] / depth - 0.3, 0)
        best, centre = depth, (low + first + 0.5 + (weights * np.arange(end - first)).sum() / weights.sum()) * BIN_PX
    return best, centre


@numba.njit(cache=True, nogil=True)
def _stuck_columns(grey: Pixels, unit: float, band: int, left: int, right: int) -> int:
    """How many columns here keep one level through this band or the next, between columns that do not."""
    low, high = max(0, left - BLOCK_PX), min(grey.shape[1], right + BLOCK_PX)
    most = 0
    for top in range(band * BAND_LINES, min(band + 2, len(grey) // BAND_LINES) * BAND_LINES, BAND_LINES):
        ranges = np.empty(high - low)
        for column in range(low, high):
            values = grey[top : top + BAND_LINES, column]
            ranges[column - low] = (float(values.max()) - float(values.min())) * unit
        live = min(np.median(ranges[:8]), np.median(ranges[-8:]))
        if live >= _LIVE_RANGE:
            most = max(most, int((ranges <= min(_STUCK_RANGE, live / 3)).sum()))
    return most
