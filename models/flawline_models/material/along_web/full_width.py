"""Changes of level across the whole cloth: a flaw, unless the background shows that the light changed."""

import math
from dataclasses import dataclass

import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.core.detector import BandStatus, Finding, Look
from flawline_models.core.overview import BLOCK_PX, Expectation
from flawline_models.material.along_web.band import LONGEST_FLAW_LINES, Band, area_finding
from flawline_models.material.background import BLACK, VISIBLE, change, follows_light, looks_like

_DRIFT = 1.01
"""The usual level follows the cloth by at most this factor in a band."""
_RETURN_SHARE = 0.4
"""The level is back when no more than this share of its greatest change is left."""
_LEAST_CHANGE = 0.06
_EMPTY = (BandStatus.NO_MATERIAL, BandStatus.DARK, BandStatus.SATURATED)


@dataclass
class _LevelChange:
    top: int
    greatest: float = 0.0
    is_light: bool = False
    is_open: bool = False
    """Whether the background showed in the cloth's place."""
    unreported: tuple[int, int] | None = None
    """The lines that have changed with no finding to show for it."""


class FullWidthWatch:
    def __init__(self, expectation: Expectation) -> None:
        self._gross = expectation.level_change
        self._usual = 0.0
        self._usual_levels: Floats = np.empty(0, np.float32)
        self._change: _LevelChange | None = None

    @property
    def pending_from(self) -> float:
        """The first line of a stretch that may yet be reported."""
        return self._change.top if self._change and not self._change.is_light else math.inf

    def step(self, band: Band, left_px: float, right_px: float) -> Finding | None:
        """The cloth should lie between these columns. It sets the band's status where it knows better."""
        has_cloth = band.level > 0
        if not self._usual:
            self._accept(band)
            return None
        level = band.level if has_cloth else band.level_between(left_px, right_px)
        deviation, is_step = change(self._usual, level), band.status is BandStatus.LIGHT_STEP
        if self._change is None:
            if band.status is BandStatus.LOST_PACKETS:
                return None
            if abs(deviation) <= self._gross and not is_step and (has_cloth or band.status not in _EMPTY):
                self._usual = min(max(level, self._usual / _DRIFT), self._usual * _DRIFT)
                self._usual_levels = band.levels
                return None
            self._change = _LevelChange(band.top)
        ongoing = self._change
        ongoing.greatest = max(ongoing.greatest, abs(deviation) if has_cloth else max(abs(deviation), self._gross))
        is_back = has_cloth and abs(deviation) < max(_LEAST_CHANGE, min(_RETURN_SHARE * ongoing.greatest, self._gross))
        if band.top - ongoing.top > LONGEST_FLAW_LINES or (has_cloth and not is_step and (is_back or ongoing.is_light)):
            self._accept(band)
            if is_back and not ongoing.is_light and ongoing.unreported:
                top, bottom = ongoing.unreported
                return area_finding(left_px, top, right_px, bottom, look=Look.HOLE if ongoing.is_open else Look.PLAIN)
            return None
        return None if is_back else self._weigh(ongoing, band, level, left_px, right_px)

    def _accept(self, band: Band) -> None:
        self._change, self._usual, self._usual_levels = None, band.level if band.level > 0 else 0.0, band.levels

    def _weigh(self, ongoing: _LevelChange, band: Band, level: float, left: float, right: float) -> Finding | None:
        """A finding, if the background shows at once that the cloth has changed."""
        first, end = int(left // BLOCK_PX), math.ceil(right / BLOCK_PX)
        changes = np.log((band.levels + BLACK) / (self._usual_levels + BLACK))
        deviation = change(self._usual, level)
        sides = [side for side in (slice(0, max(0, first - 1)), slice(end + 1, None)) if len(changes[side])]
        margins = [(float(np.median(self._usual_levels[side])), float(np.median(changes[side]))) for side in sides]
        margins = [(margin, moved) for margin, moved in margins if margin >= VISIBLE]
        ongoing.is_light |= any(follows_light(deviation, moved) for _, moved in margins)
        if ongoing.is_light:
            return None
        is_open = not band.level > 0 and any(looks_like(level, margin) for margin, _ in margins)
        ongoing.is_open |= is_open
        if is_open and band.status in _EMPTY:
            band.status = BandStatus.NO_MATERIAL
        elif margins and abs(deviation) > self._gross and band.status in (BandStatus.OK, *_EMPTY):
            band.status = BandStatus.OK
            changed = first + np.flatnonzero(changes[first:end] / deviation > 0.5)
            if len(changed):
                left, right = max(left, int(changed[0]) * BLOCK_PX), min(right, int(changed[-1] + 1) * BLOCK_PX)
            return area_finding(left, band.top, right, band.bottom, look=Look.HOLE if is_open else Look.PLAIN)
        ongoing.unreported = (ongoing.unreported[0] if ongoing.unreported else band.top, band.bottom)
        return None
