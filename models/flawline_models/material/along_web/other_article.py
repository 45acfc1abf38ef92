"""Another article: plain cloth where a pattern should be, and the flood of findings that either would raise."""

from flawline_models.core.detector import BandStatus, Finding
from flawline_models.core.overview import Expectation
from flawline_models.material.along_web.band import Band, Mark

_PLAIN_ROOM, _PLAIN_BANDS = 1.5, 3
"""A plain stretch may be this many times as long as any that was taught, and this much longer."""
_MOST_FLAWED_BANDS = 8
_QUIET_BANDS = 32
"""On another article, so many bands in a row may have flaws. It takes so many quiet ones to earn one more."""


class OtherArticleWatch:
    def __init__(self, expectation: Expectation) -> None:
        self._plain_below = expectation.plain_below
        self._most_plain_bands = _PLAIN_ROOM * expectation.longest_plain_bands + _PLAIN_BANDS
        self._plain_bands = 0
        self._allowance = float(_MOST_FLAWED_BANDS)

    def step(self, band: Band) -> None:
        """Sets the status of a band in a plain stretch that has grown too long."""
        self._plain_bands = self._plain_bands + 1 if band.pattern < self._plain_below else 0
        if self._plain_bands > self._most_plain_bands and band.status is BandStatus.OK:
            band.status = BandStatus.WRONG_ARTICLE
        if self._allowance < _MOST_FLAWED_BANDS:
            self._allowance += 1 / _QUIET_BANDS

    def without_flood(self, marks: list[Mark]) -> list[Mark]:
        """Of a band of another article."""
        if not any(isinstance(mark, Finding) and mark.score >= 1 for mark in marks):
            return marks
        self._allowance = max(self._allowance - 1, -_MOST_FLAWED_BANDS)
        return marks if self._allowance >= 0 else [mark for mark in marks if not isinstance(mark, Finding)]
