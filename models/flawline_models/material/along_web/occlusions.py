"""Areas that show neither cloth nor background: a flaw, or a lamp that is out or something before the lens.

A shadow is the camera's if it covers the background too, or if it keeps to the same columns for long. Until then it is
a suspect finding. One that ends again, and had only its length against it, is a flaw after all.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

from flawline_models.core.detector import BandStatus, BlindArea, Finding, Look
from flawline_models.core.overview import CRISP
from flawline_models.core.strips import BAND_LINES
from flawline_models.material.along_web.band import (
    EXTENDING_SCORE,
    GROSS_SCORE,
    LONGEST_FLAW_LINES,
    Band,
    Mark,
    area_finding,
)
from flawline_models.material.background import change, hole_levels

_DECIDING_LINES, _INHERITED_LINES = 1536, 256
"""How long a shadow must keep its columns; and one that was there from the first band."""
_STILL_PX, _STILL_SHARE = 48, 0.1
"""Its sides may move by this much, or by this share of its width, since a shadow's border is soft."""
_FRAYING_PX = 12
"""A sharp border that moves more than this is the cloth's own edge."""
_BORDER_PX = 96
"""A detector is misled this far beyond a shadow, so that is not inspected either."""
_HALO_PX = 256
"""What it finds within that border may reach this far."""
_WIDE_PX, _WIDE_SHARE = 512, 0.25
"""No pattern has an untaught area this wide, or over this share of the cloth."""


@dataclass(frozen=True, slots=True)
class HiddenRun:
    left: float
    right: float
    side: int | None = None
    """0 or 1 if it lies at the cloth's left or right edge."""
    inherited: bool = False
    """It was there from the first band."""
    may_be_edge: bool = False
    """No taught width says that there is cloth in it."""
    at_real_edge: bool = False
    covers_background: bool = False


class _Blame(Enum):
    UNDECIDED = auto()
    CAMERA = auto()
    CLOTH = auto()


@dataclass
class _Occlusion:
    run: HiddenRun
    """As it was first seen."""
    top: int
    bottom: int
    left: float
    right: float
    cause: BandStatus
    blame: _Blame = _Blame.UNDECIDED
    proven: bool = False


class OcclusionWatch:
    def __init__(self) -> None:
        self._occlusions: list[_Occlusion] = []
        self.real_edges: list[int] = []
        """The sides at which the last step found the cloth's own edge, where it had seemed to be in shadow."""

    def __bool__(self) -> bool:
        return bool(self._occlusions)

    def step(
        self, band: Band, runs: list[HiddenRun], extent_px: tuple[float, float], level: float, background: float
    ) -> list[Mark]:
        """`level` is the cloth's, and `background` that which a hole would show."""
        marks: list[Mark] = []
        earlier, self._occlusions, self.real_edges = self._occlusions, [], []
        for run in runs:
            own_level = band.level_between(run.left, run.right)
            shadow = next((each for each in earlier if each.left < run.right and run.left < each.right), None)
            if shadow is None:
                shadow = _Occlusion(
                    run,
                    band.top,
                    band.top,
                    run.left,
                    run.right,
                    BandStatus.DARK if run.covers_background and own_level < level else _cause(own_level, level),
                )
            else:
                earlier.remove(shadow)
            if _has_moved(shadow, run, band):
                if run.may_be_edge and run.side is not None:
                    self.real_edges.append(run.side)
                    continue
                if shadow.blame is _Blame.UNDECIDED and not (run.inherited and run.side is not None):
                    shadow.blame = _Blame.CLOTH
            shadow.left, shadow.right, shadow.bottom = run.left, run.right, band.bottom
            shadow.proven |= run.covers_background
            self._occlusions.append(shadow)
            length = band.bottom - shadow.top
            is_long = length >= (_INHERITED_LINES if shadow.run.inherited else _DECIDING_LINES)
            if shadow.blame is _Blame.CAMERA:
                marks.append(_blind_area(shadow, band.top, extent_px))
            elif shadow.proven or (is_long and shadow.blame is _Blame.UNDECIDED) or length > LONGEST_FLAW_LINES:
                shadow.blame = _Blame.CAMERA
                marks.append(_blind_area(shadow, shadow.top, extent_px))
            elif not (run.inherited and run.side is not None):
                finding = run_finding(band, run, extent_px, own_level, level, background)
                marks.append(finding if shadow.blame is _Blame.CLOTH else replace(finding, suspect=True))
        return marks + [
            area_finding(each.left, each.top, each.right, each.bottom)
            for each in earlier
            if each.blame is _Blame.CAMERA and not (each.proven or each.run.inherited)
            if each.bottom - each.top <= LONGEST_FLAW_LINES
        ]

    def finish(self, extent_px: tuple[float, float]) -> list[BlindArea]:
        """The web breaks. A shadow that has lasted from one break to the next is the camera's."""
        return [
            _blind_area(each, each.top, extent_px)
            for each in self._occlusions
            if each.run.inherited and each.blame is _Blame.UNDECIDED and each.bottom - each.top >= 3 * BAND_LINES
        ]

    def hides(self, finding: Finding) -> bool:
        """Whether the finding is only what a detector makes of the camera's shadow."""
        left, right = finding.x, finding.x + finding.width
        reach_px = _HALO_PX if finding.suspect else _BORDER_PX
        return any(
            each.left - reach_px <= left and right <= each.right + reach_px
            for each in self._occlusions
            if each.blame is _Blame.CAMERA and left < each.right + _BORDER_PX and each.left - _BORDER_PX < right
        )


def run_finding(
    band: Band, run: HiddenRun, extent_px: tuple[float, float], own_level: float, level: float, background: float
) -> Finding:
    """Unless it is wide or breaks an edge, a run may be a motif, and is a flaw only where the detector agrees."""
    is_wide = run.right - run.left >= min(_WIDE_PX, _WIDE_SHARE * (extent_px[1] - extent_px[0]))
    is_gross = run.at_real_edge or (is_wide and _cause(own_level, level) is not BandStatus.NO_MATERIAL)
    darker, lighter = hole_levels(background, level)
    look = Look.PLAIN if darker < own_level < lighter else Look.HOLE
    return area_finding(run.left, band.top, run.right, band.bottom, GROSS_SCORE if is_gross else EXTENDING_SCORE, look)


def _cause(own_level: float, level: float) -> BandStatus:
    if abs(difference := change(level, own_level)) < math.log(1.5):
        return BandStatus.NO_MATERIAL
    return BandStatus.DARK if difference < 0 else BandStatus.SATURATED


def _has_moved(shadow: _Occlusion, run: HiddenRun, band: Band) -> bool:
    first = shadow.run
    room_px = max(_STILL_PX, _STILL_SHARE * (first.right - first.left))
    if run.may_be_edge and run.side is not None and band.sharp[run.side] == CRISP:
        room_px = _FRAYING_PX
    moves = [abs(run.left - first.left), abs(run.right - first.right)]
    return (max(moves) if run.side is None else moves[1 - run.side]) > room_px


def _blind_area(shadow: _Occlusion, top: int, extent_px: tuple[float, float]) -> BlindArea:
    left, right = max(extent_px[0], shadow.left - _BORDER_PX), min(extent_px[1], shadow.right + _BORDER_PX)
    return BlindArea(left, top, max(0.0, right - left), shadow.bottom - top, shadow.cause)
