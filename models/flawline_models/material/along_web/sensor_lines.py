"""Running lines that belong to the camera: dead pixels, and dirt that keeps its column while the cloth wanders."""

import math
from dataclasses import dataclass, replace

from flawline_models.core.detector import BandStatus, BlindArea, Finding, Look
from flawline_models.core.stitching import LINE_GAP_LINES
from flawline_models.core.strips import BAND_LINES
from flawline_models.material.along_web.band import LONGEST_FLAW_LINES, Band, Mark, area_finding
from flawline_models.material.background import change

_NEAR_PX = 24
_STUCK_LINES = 4 * BAND_LINES
_STUCK_GAP_LINES = 6 * BAND_LINES
"""A dead pixel shows wherever material is judged, while dirt may fade in and out."""
_STUCK_DRIFT_PX = 4
"""A line of constant pixels that moves further than this is in the cloth."""
_BESIDE_PX, _PLAIN_CHANGE = 64, math.log(1.3)
"""A line can show only where the level this far around it is within that factor of the material's."""
_WANDER_PX, _LONE_WANDER_PX = 8, 20
"""How far both edges must have moved one way; or the only edge in view, whose fraying cannot be told from wandering."""
_STILL_SHARE = 0.35
"""Of the cloth's movement, which the line may seem to share."""
_SMOOTHING = 0.3
_STRONGER = 1.5
"""A finding this many times as strong as the line is a flaw beneath it."""
_MOST_LINES = 64


@dataclass
class _SensorLine:
    top: int
    bottom: int
    left: float
    right: float
    score: float
    centre_px: float
    leftmost: tuple[float, float, float] | None = None
    rightmost: tuple[float, float, float] | None = None
    """Where the cloth's two edges and the line lay, when the cloth was furthest to that side."""
    stuck_lines: int = 0
    stuck_at_px: float | None = None
    missing_lines: int = 0
    """Since it was last found, counting only those in which it could have shown."""
    moves: bool = False
    cause: BandStatus | None = None
    proven: bool = False


class SensorLineWatch:
    def __init__(self) -> None:
        self._lines: list[_SensorLine] = []

    def __bool__(self) -> bool:
        return bool(self._lines)

    def step(self, band: Band, findings: list[Finding], edges_px: tuple[float, float]) -> list[Mark]:
        """The findings that stand, and the blind areas. An edge that is not in view or not sharp is NaN."""
        for finding in sorted(findings, key=lambda each: -each.score):
            if finding.suspect and finding.look in (Look.LINE, Look.STUCK):
                self._note(finding, band, edges_px)
        marks: list[Mark] = []
        for line in list(self._lines):
            if line.bottom < band.bottom and _could_show(line, band, findings):
                line.missing_lines += BAND_LINES
            has_ended = line.missing_lines > (_STUCK_GAP_LINES if line.stuck_lines else LINE_GAP_LINES)
            if has_ended or line.moves:
                if line.cause and not line.proven and line.bottom - line.top <= LONGEST_FLAW_LINES:
                    marks.append(area_finding(line.left, line.top, line.right, line.bottom, line.score, Look.LINE))
                line.cause = None
                if has_ended:
                    self._lines.remove(line)
                continue
            top = band.top if line.cause else line.top
            line.proven = line.proven or _stays_while_cloth_wanders(line)
            if line.stuck_lines >= _STUCK_LINES or line.proven:
                line.cause = line.cause or (BandStatus.DEAD_PIXELS if line.stuck_lines else BandStatus.DIRTY_LENS)
                marks.append(BlindArea(line.left, top, line.right - line.left, band.bottom - top, line.cause))
        for finding in findings:
            lines = [line for line in self._lines if _is_part(finding, line)]
            if not any(line.cause for line in lines):
                marks.append(replace(finding, suspect=not any(line.moves for line in lines)) if lines else finding)
        return marks

    def _note(self, finding: Finding, band: Band, edges_px: tuple[float, float]) -> None:
        line = next((each for each in self._lines if abs(each.centre_px - finding.peak_x) <= _NEAR_PX), None)
        if line is None:
            if len(self._lines) == _MOST_LINES:
                return
            line = _SensorLine(band.top, band.top, finding.x, finding.x + finding.width, finding.score, finding.peak_x)
            self._lines.append(line)
        if line.bottom == band.bottom:
            return
        line.bottom = band.bottom
        line.centre_px += _SMOOTHING * (finding.peak_x - line.centre_px)
        line.missing_lines = 0
        if finding.look is Look.STUCK:
            line.stuck_lines += BAND_LINES
            line.stuck_at_px = line.centre_px if line.stuck_at_px is None else line.stuck_at_px
            line.moves |= abs(line.centre_px - line.stuck_at_px) > _STUCK_DRIFT_PX
        if not line.cause:
            line.left, line.right = min(line.left, finding.x), max(line.right, finding.x + finding.width)
            line.score = max(line.score, finding.score)
        if band.bottom - line.top >= 3 * BAND_LINES and not math.isnan(place := _place(edges_px)):
            here = (*edges_px, line.centre_px)
            if line.leftmost is None or place < _place(line.leftmost):
                line.leftmost = here
            if line.rightmost is None or place > _place(line.rightmost):
                line.rightmost = here


def _could_show(line: _SensorLine, band: Band, findings: list[Finding]) -> bool:
    """It cannot on the belt between hides, or within a flaw."""
    level = band.level_between(line.left - _BESIDE_PX, line.right + _BESIDE_PX)
    is_covered = any(each.x < line.left and line.right < each.x + each.width for each in findings)
    return abs(change(band.level, level)) < _PLAIN_CHANGE and not is_covered


def _place(edges_px: tuple[float, ...]) -> float:
    left, right = edges_px[:2]
    return right if math.isnan(left) else left if math.isnan(right) else (left + right) / 2


def _stays_while_cloth_wanders(line: _SensorLine) -> bool:
    if line.leftmost is None or line.rightmost is None:
        return False
    left, right, own = (after - before for before, after in zip(line.leftmost, line.rightmost, strict=True))
    moves = [move for move in (left, right) if not math.isnan(move)]
    wander_px = min(moves, default=0.0)
    return wander_px >= (_WANDER_PX if len(moves) == 2 else _LONE_WANDER_PX) and abs(own) <= _STILL_SHARE * wander_px


def _is_part(finding: Finding, line: _SensorLine) -> bool:
    """Whether the finding is only what a detector makes of the line."""
    left, right = finding.x, finding.x + finding.width
    if line.cause is BandStatus.DEAD_PIXELS and line.left <= left and right <= line.right:
        return True
    if finding.score > _STRONGER * line.score:
        return False
    if finding.suspect:
        return line.left - 3 * _NEAR_PX <= left and right <= line.right + 3 * _NEAR_PX
    return finding.look is not Look.HOLE and line.left - _NEAR_PX <= left and right <= line.right + _NEAR_PX
