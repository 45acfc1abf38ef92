"""Changes of level across the whole cloth: a flaw, unless the background shows that the light changed."""

import math
from dataclasses import dataclass

import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.core.detector import JUDGED, BandStatus, Finding, Look
from flawline_models.core.overview import BLOCK_PX, Expectation
from flawline_models.material.along_web.band import GROSS_SCORE, LONGEST_FLAW_LINES, Band, area_finding
from flawline_models.material.along_web.occlusions import HiddenRun
from flawline_models.material.background import BLACK, VISIBLE, change, follows_light, looks_like

_DRIFT = 1.01
"""The usual level follows the cloth by at most this factor in a band."""
_RETURN_SHARE = 0.4
"""The level is back when no more than this share of its greatest change is left."""
_LEAST_CHANGE = 0.06
_DIMMED, _LEAST_DIMMED_BLOCKS = 0.2, 8
"""A lamp segment is out where so many blocks lost this much more light than the rest, as a logarithm."""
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
        self._gross, self._taught = expectation.level_change, expectation.level
        self._first_top: int | None = None
        """Of the first cloth, for as long as the usual level is only what that happened to have."""
        self._usual = 0.0
        self._usual_levels: Floats = np.empty(0, np.float32)
        self._change: _LevelChange | None = None
        self._dimmed: tuple[HiddenRun, slice, Floats] | None = None
        """With the blocks that kept their light, and the levels from before."""

    @property
    def pending_from(self) -> float:
        """The first line of a stretch that may yet be reported."""
        return self._change.top if self._change and not self._change.is_light else math.inf

    def step(self, band: Band, left_px: float, right_px: float) -> Finding | None:
        """The cloth should lie between these columns. It sets the band's status where it knows better."""
        has_cloth = band.level > 0
        if not self._usual:
            self._accept(band)
            self._first_top = band.top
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
        is_seen = has_cloth and band.status in JUDGED
        if band.top - ongoing.top > LONGEST_FLAW_LINES or (is_seen and (is_back or ongoing.is_light)):
            if ongoing.is_light and has_cloth:
                self._find_dimmed(band, left_px, right_px)
            self._accept(band)
            if is_back and not ongoing.is_light and ongoing.unreported and band.status is BandStatus.OK:
                top, bottom = ongoing.unreported
                score = max(1.0, GROSS_SCORE * min(1.0, ongoing.greatest / self._gross))
                return area_finding(left_px, top, right_px, bottom, score, Look.HOLE if ongoing.is_open else Look.PLAIN)
            return None
        margins = self._margins(band, left_px, right_px)
        ongoing.is_light |= any(follows_light(moved if is_step else deviation, moved) for _, moved in margins)
        if is_back or ongoing.is_light:
            return None
        if is_seen and self._is_nearer_taught(level):
            first_top = self._first_top
            self._accept(band)
            is_flaw = margins and first_top is not None and band.top - first_top <= LONGEST_FLAW_LINES
            return area_finding(left_px, first_top or 0, right_px, band.top) if is_flaw else None
        return self._blame_cloth(ongoing, band, level, [margin for margin, _ in margins], (left_px, right_px))

    def dimmed(self, band: Band) -> HiddenRun | None:
        """The part of the cloth that a change of light left darker than the rest, for as long as it stays so."""
        if self._dimmed is None:
            return None
        run, lit, lit_levels = self._dimmed
        changes = _changes(lit_levels, band.levels)
        if np.median(changes[_blocks(run.left, run.right)]) > np.median(changes[lit]) - _DIMMED / 2:
            self._dimmed = None
            return None
        return run

    def _find_dimmed(self, band: Band, left_px: float, right_px: float) -> None:
        cloth = _blocks(left_px, right_px)
        changes = _changes(self._usual_levels, band.levels)[cloth]
        dim = np.flatnonzero(changes < np.quantile(changes, 0.9) - _DIMMED) + cloth.start
        if self._dimmed is None and len(dim) >= _LEAST_DIMMED_BLOCKS:
            first, end = (int(place) for place in np.quantile(dim, (0.02, 0.98)).round())
            lit = max(slice(cloth.start, first), slice(end + 1, cloth.stop), key=lambda part: part.stop - part.start)
            if lit.stop - lit.start >= _LEAST_DIMMED_BLOCKS:
                run = HiddenRun(first * BLOCK_PX, (end + 1) * BLOCK_PX, covers_background=True)
                self._dimmed = run, lit, self._usual_levels

    def _is_nearer_taught(self, level: float) -> bool:
        """Whether this is the right level, and the usual one was not."""
        wrong = abs(change(self._taught, self._usual))
        return wrong > self._gross and abs(change(self._taught, level)) < _RETURN_SHARE * wrong

    def _accept(self, band: Band) -> None:
        self._first_top = None
        self._change, self._usual, self._usual_levels = None, band.level if band.level > 0 else 0.0, band.levels

    def _margins(self, band: Band, left_px: float, right_px: float) -> list[tuple[float, float]]:
        """For each side whose background would show a change of light: its usual level, and how that has changed."""
        cloth, changes = _blocks(left_px, right_px), _changes(self._usual_levels, band.levels)
        sides = [
            side for side in (slice(max(0, cloth.start - 1)), slice(cloth.stop + 1, None)) if len(changes[side]) > 1
        ]
        margins = [(float(np.median(self._usual_levels[side])), float(np.median(changes[side]))) for side in sides]
        return [(margin, moved) for margin, moved in margins if margin >= VISIBLE]

    def _blame_cloth(
        self, ongoing: _LevelChange, band: Band, level: float, margins: list[float], extent_px: tuple[float, float]
    ) -> Finding | None:
        """A finding, if the background shows at once that the cloth has changed."""
        (left, right), deviation = extent_px, change(self._usual, level)
        is_open = not band.level > 0 and any(looks_like(level, margin) for margin in margins)
        ongoing.is_open |= is_open
        if is_open and band.status in _EMPTY:
            band.status = BandStatus.NO_MATERIAL
        elif margins and abs(deviation) > self._gross and band.status in (BandStatus.OK, *_EMPTY):
            band.status = BandStatus.OK
            cloth = _blocks(left, right)
            changed = cloth.start + np.flatnonzero(_changes(self._usual_levels, band.levels)[cloth] / deviation > 0.5)
            if len(changed):
                left, right = max(left, int(changed[0]) * BLOCK_PX), min(right, int(changed[-1] + 1) * BLOCK_PX)
            return area_finding(left, band.top, right, band.bottom, look=Look.HOLE if is_open else Look.PLAIN)
        ongoing.unreported = (ongoing.unreported[0] if ongoing.unreported else band.top, band.bottom)
        return None


def _changes(before: Floats, after: Floats) -> Floats:
    return np.log((after + np.float32(BLACK)) / (before + np.float32(BLACK)))


def _blocks(left_px: float, right_px: float) -> slice:
    return slice(max(0, int(left_px // BLOCK_PX)), math.ceil(right_px / BLOCK_PX))
