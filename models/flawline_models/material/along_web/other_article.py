"""Another article: the wrong amount of pattern, a foreign piece, and the flood that they would raise."""

import math

from flawline_models.core.detector import BandStatus, Finding
from flawline_models.core.overview import Expectation
from flawline_models.material.along_web.band import LONGEST_FLAW_LINES, Band, Mark, area_finding

_UNLIKE_ROOM, _UNLIKE_BANDS = 1.5, 3
"""A stretch with the wrong amount of pattern may be this many times as long as any taught one, and this much more."""
_HELD_BANDS = 12
"""Another pattern may pass for the taught one in places, so the status holds this long."""
_FAMILIAR, _FOREIGN, _FOREIGN_BANDS = 0.5, 1.5, 3
"""So many bands of this strangeness, between bands of less than that, are a foreign piece within the cloth."""
_MOST_FLAWED_PLACES = 8
_QUIET_BANDS = 32
_PLACE_PX = 512
"""On another article, so many places of this width and one band's length may have flaws. Each so many bands allow
one more. Places that are left out count too, so a flood that lasts allows none."""


class OtherArticleWatch:
    def __init__(self, expectation: Expectation) -> None:
        self._least_pattern, self._most_pattern = expectation.pattern_range or (0.0, math.inf)
        self._most_unlike_bands = _UNLIKE_ROOM * expectation.longest_unlike_bands + _UNLIKE_BANDS
        self._unlike_bands = self._held_bands = 0
        self._was_familiar = False
        self._strange_from, self._strange_to, self._strange_bands = math.inf, 0, 0
        self._allowance = float(_MOST_FLAWED_PLACES)

    @property
    def pending_from(self) -> float:
        """The first line of a stretch that may yet be reported."""
        return self._strange_from if self._strange_bands >= _FOREIGN_BANDS else math.inf

    def step(self, band: Band, left_px: float, right_px: float) -> list[Finding]:
        """Sets the status where the pattern has been wrong for too long. Gives a foreign piece that has ended."""
        is_unlike = band.pattern < self._least_pattern or band.pattern > self._most_pattern
        self._unlike_bands = self._unlike_bands + 1 if is_unlike else 0
        self._held_bands = _HELD_BANDS if self._unlike_bands > self._most_unlike_bands else self._held_bands - 1
        if self._held_bands > 0 and band.status is BandStatus.OK:
            band.status = BandStatus.WRONG_ARTICLE
        if self._allowance < _MOST_FLAWED_PLACES:
            self._allowance += 1 / _QUIET_BANDS
        if band.strangeness >= _FOREIGN:
            self._strange_from, self._strange_to = min(self._strange_from, band.top), band.bottom
            self._strange_bands += 1
        if self._strange_bands and band.top - self._strange_from > LONGEST_FLAW_LINES:
            self._was_familiar = False
        is_familiar = band.strangeness < _FAMILIAR and band.status is BandStatus.OK
        is_piece = is_familiar and self._was_familiar and self._strange_bands >= _FOREIGN_BANDS
        pieces = [area_finding(left_px, self._strange_from, right_px, self._strange_to)] if is_piece else []
        if is_familiar or not self._was_familiar:
            self._was_familiar, self._strange_from, self._strange_bands = is_familiar, math.inf, 0
        return pieces

    def without_flood(self, marks: list[Mark]) -> list[Mark]:
        """Of a band of another article."""
        places = {mark.x // _PLACE_PX for mark in marks if isinstance(mark, Finding) and mark.score >= 1}
        self._allowance = max(self._allowance - len(places), -_MOST_FLAWED_PLACES)
        return marks if self._allowance >= 0 else [mark for mark in marks if not isinstance(mark, Finding)]
