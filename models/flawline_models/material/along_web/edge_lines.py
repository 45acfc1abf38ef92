"""The lines that the cloth's two edges follow, and what is missing between an edge and its line."""

import math
from dataclasses import dataclass

from flawline_models.core.detector import Finding, Look
from flawline_models.core.overview import BLOCK_PX, CRISP, Expectation
from flawline_models.core.strips import BAND_LINES
from flawline_models.material.along_web.band import GROSS_SCORE, Band, area_finding
from flawline_models.material.along_web.occlusions import HiddenRun
from flawline_models.material.background import VISIBLE, change, looks_like

_SLOPE, _LONE_SLOPE = 0.04, 0.08
"""How steeply an edge may move by itself; and where no other edge shows how much of that is wandering."""
_VAGUE_TOLERANCE_PX = 3.5 * BLOCK_PX
_FRAYING_ROOM, _FRAYING_BANDS = 1.5, 2
"""For so many bands an edge may stray this many times as far."""
_YOUNG_LINES = 1536
"""A line that is younger than this may have begun within a bite."""
_REGAINED_TOLERANCES = 2.5
"""It did, if the edge then comes back this many times its tolerance."""
_OTHER_BACKGROUND = math.log(1.5)
_NARROW_SHARE = 0.85
_DARK_SHARE = 0.35
_INWARD = (1, -1)


@dataclass
class _Side:
    line_px: float
    outermost_px: float
    """Where the line lay before a bite or a shadow, and may return to at once."""
    background: float
    """NaN if none was in view."""
    cloth_level: float
    """When the background was measured."""
    shadowed: bool = False
    inherited: bool = False
    """The shadow was there from the first band."""
    bitten_bands: int = 0


class EdgeLines:
    """It starts from the first band that shows cloth."""

    def __init__(self, expectation: Expectation, width_px: int, band: Band) -> None:
        self._expected, self._first_line = expectation, band.top
        self._sides = [
            _Side(edge, edge, margin, band.level) for edge, margin in zip(band.edges_px, band.margins, strict=True)
        ]
        hidden = [self._is_no_background(band, side) for side in range(2)]
        if hidden[0] != hidden[1]:
            side, other = hidden.index(True), hidden.index(False)
            line_px = float(width_px * side)
            if expectation.width_px and band.margins[other] > 0:
                line_px = min(max(0.0, band.edges_px[other] + _INWARD[other] * expectation.width_px), width_px)
            if _INWARD[side] * (band.edges_px[side] - line_px) > _VAGUE_TOLERANCE_PX:
                self._sides[side] = _Side(line_px, line_px, math.nan, band.level, shadowed=True, inherited=True)

    @property
    def lines_px(self) -> tuple[float, float]:
        return self._sides[0].line_px, self._sides[1].line_px

    @property
    def background(self) -> float:
        """The level that a hole would show, or NaN."""
        seen = [side.background for side in self._sides if side.background > 0]
        taught = self._expected.background
        return max(seen) if seen else sum(taught) / 2 if taught else math.nan

    def accept_edge(self, side: int, band: Band) -> None:
        """What was taken for a shadow is the background."""
        self._sides[side] = _Side(band.edges_px[side], band.edges_px[side], band.margins[side], band.level)

    def step(self, band: Band) -> tuple[list[Finding], list[HiddenRun]]:
        """The bites; and the runs in which neither cloth nor background shows."""
        bites, hidden = [], []
        both = band.margins[0] > 0 and band.margins[1] > 0
        if both:
            self._wander(band)
        creep_px = (_SLOPE if both else _LONE_SLOPE) * BAND_LINES
        for index, side in enumerate(self._sides):
            depth_px = _INWARD[index] * (band.edges_px[index] - side.line_px)
            tolerance_px = max(self._expected.edge_tolerance_px, 0 if band.sharp[index] else _VAGUE_TOLERANCE_PX)
            left, right = sorted((side.line_px, band.edges_px[index]))
            if depth_px <= tolerance_px:
                if -depth_px > _REGAINED_TOLERANCES * tolerance_px and self._began_in_bite(side, band, index):
                    bites.append(area_finding(left, self._first_line, right, band.top, look=Look.HOLE))
                    side.outermost_px = band.edges_px[index]
                _follow_edge(side, band, index, creep_px)
            elif self._shows_background(side, band, index, left, right):
                side.shadowed, side.bitten_bands = False, side.bitten_bands + 1
                least_px = tolerance_px * (_FRAYING_ROOM if side.bitten_bands <= _FRAYING_BANDS else 1)
                score = min(GROSS_SCORE, depth_px / least_px)
                bites.append(area_finding(left, band.top, right, band.bottom, score, Look.HOLE))
                side.line_px += _INWARD[index] * creep_px
            else:
                side.shadowed = True
                may_be_edge = side.inherited and not self._expected.width_px
                hidden.append(
                    HiddenRun(left, right, index, side.inherited, may_be_edge, *self._evidence(side, band, index))
                )
        return bites, hidden

    def _wander(self, band: Band) -> None:
        """As far as both edges have moved the same way, the cloth has."""
        left, right = self._sides
        moves = band.edges_px[0] - left.line_px, band.edges_px[1] - right.line_px
        if moves[0] * moves[1] > 0 and not (left.shadowed or right.shadowed):
            shift_px = min(moves, key=abs)
            for side in self._sides:
                side.line_px += shift_px
                side.outermost_px += shift_px

    def _began_in_bite(self, side: _Side, band: Band, index: int) -> bool:
        is_young = band.top - self._first_line < _YOUNG_LINES and not side.shadowed
        is_beyond = _INWARD[index] * (side.outermost_px - band.edges_px[index]) > self._expected.edge_tolerance_px
        return (
            is_young and is_beyond and self._expected.has_edges and band.sharp[index] == CRISP and side.background > 0
        )

    def _shows_background(self, side: _Side, band: Band, index: int, left: float, right: float) -> bool:
        shown = [band.margins[index]] + ([] if band.sharp[index] == CRISP else [band.level_between(left, right)])
        if side.background > 0:
            relit = side.background * band.level / side.cloth_level
            known = side.background >= VISIBLE
            return known and all(looks_like(each, side.background) or looks_like(each, relit) for each in shown)
        taught = self._expected.background
        return bool(taught) and not side.inherited and all(self._is_taught_background(each, band) for each in shown)

    def _evidence(self, side: _Side, band: Band, index: int) -> tuple[bool, bool]:
        """Whether there was a background beyond the line, and whether that has changed too."""
        if not side.background >= VISIBLE:
            return side.background > 0, False
        beyond = (side.line_px + BLOCK_PX, len(band.levels) * BLOCK_PX) if index else (0, side.line_px - BLOCK_PX)
        return True, abs(change(side.background, band.level_between(*beyond))) > _OTHER_BACKGROUND

    def _is_taught_background(self, margin: float, band: Band) -> bool:
        """Under the taught light, or under as much as the cloth shows."""
        low, high = self._expected.background or (math.nan, math.nan)
        return any(
            change(low * gain, margin) > -_OTHER_BACKGROUND and change(high * gain, margin) < _OTHER_BACKGROUND
            for gain in (1, band.level / self._expected.level)
        )

    def _is_no_background(self, band: Band, side: int) -> bool:
        """Whether what lies beside the cloth in the first band may hide more of it."""
        margin, other, expected = band.margins[side], band.margins[1 - side], self._expected
        if not margin > 0:
            return False
        if expected.background:
            width_px = band.edges_px[1] - band.edges_px[0]
            is_narrow = width_px < _NARROW_SHARE * (expected.width_px or 0)
            wider_margin = band.edges_px[0] > len(band.levels) * BLOCK_PX - band.edges_px[1]
            is_black = margin < VISIBLE and wider_margin == (side == 0)
            fades = band.sharp[1 - side] == CRISP != band.sharp[side]
            may_hide = is_narrow or margin < _DARK_SHARE * band.level
            return (is_narrow and (is_black or fades)) or (may_hide and not self._is_taught_background(margin, band))
        if change(band.level, margin) > _OTHER_BACKGROUND:
            return False
        return not expected.has_edges or change(margin, other) > _OTHER_BACKGROUND


def _follow_edge(side: _Side, band: Band, index: int, creep_px: float) -> None:
    """The line creeps towards a sound edge. After a bite or a shadow it may return at once to where it lay."""
    inward = _INWARD[index]
    depth_px = inward * (band.edges_px[index] - side.line_px)
    free_px = max(creep_px, math.inf if side.shadowed else inward * (side.line_px - side.outermost_px))
    side.line_px += inward * min(max(depth_px, -free_px), creep_px)
    if inward * (side.line_px - side.outermost_px) > creep_px and not side.shadowed:
        side.outermost_px += inward * creep_px
    else:
        side.outermost_px = side.line_px
    side.shadowed = side.inherited = False
    side.bitten_bands = 0
    side.background, side.cloth_level = band.margins[index], band.level
