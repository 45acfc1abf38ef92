"""From stored positions, which leave out the cloth that passed uncounted, to positions on the roll."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import msgspec
import numpy as np

from flawline.quality.coverage import Gap, find_gaps, merge_gaps
from flawline.quality.rolls import StoredRoll
from flawline.quality.uncounted import UncountedGap

ROUNDING_MM = 0.06
"""Positions are stored to 0.1 mm, so what begins at a gap may seem to begin just before it."""


class RollPositions:
    def __init__(self, uncounted: Sequence[UncountedGap], recorded_length_mm: float) -> None:
        self._uncounted = uncounted
        self._places_mm = [min(gap.recorded_mm, recorded_length_mm) for gap in uncounted]
        self._added_mm = [0.0, *accumulate(gap.passed_mm or 0.0 for gap in uncounted)]
        self.starts_mm = [at + added for at, added in zip(self._places_mm, self._added_mm, strict=False)]
        """Where each uncounted gap starts on the roll."""

    def on_roll(self, recorded_mm: float) -> float:
        """For something that begins here."""
        added_mm = self._added_mm[bisect_right(self._places_mm, recorded_mm + ROUNDING_MM)]
        return round(recorded_mm + added_mm, 6) if added_mm else recorded_mm

    def recorded(self, along_mm: float) -> float:
        """The reverse of `on_roll`. All that lies in a gap has the gap's position."""
        if not (count := bisect_right(self.starts_mm, along_mm)):
            return along_mm
        return max(self._places_mm[count - 1], along_mm - self._added_mm[count])

    def place(self, stored: StoredRoll) -> StoredRoll:
        """With the whole length, and with defects, blind areas and hides where they lie on the roll."""
        if not self._added_mm[-1]:
            return stored
        defects, changed = stored.defects.copy(), msgspec.structs.replace
        added_mm = np.take(self._added_mm, np.searchsorted(self._places_mm, defects["along_mm"] + ROUNDING_MM, "right"))
        defects["along_mm"] = (defects["along_mm"] + added_mm).round(6)
        spans = ((area, self._span(area.along_mm, area.length_mm)) for area in stored.blind_areas)
        return replace(
            stored,
            roll=changed(stored.roll, length_mm=stored.roll.length_mm + self._added_mm[-1]),
            defects=defects,
            blind_areas=[
                changed(area, along_mm=along_mm, length_mm=length_mm) for area, (along_mm, length_mm) in spans
            ],
            hides=[changed(hide, along_mm=self.on_roll(hide.along_mm)) for hide in stored.hides],
        )

    def gaps(self, stored: StoredRoll) -> list[Gap]:
        """All that was not inspected, for a roll as it is stored."""
        known = {number for gap in self._uncounted if gap.passed_mm is not None for number in gap.stretch_ids}
        stretches = [
            msgspec.structs.replace(each, unknown_length=False) if each.id in known else each
            for each in stored.stretches
        ]
        recorded = find_gaps(stretches, stored.roll.length_mm, stored.roll.cameras)
        if not known:
            return recorded
        # A hide that lay under the camera was recorded in two parts, even if nothing passed.
        passed = [
            Gap(start_mm, gap.passed_mm, gap.reasons)
            for gap, start_mm in zip(self._uncounted, self.starts_mm, strict=True)
            if gap.passed_mm is not None and (gap.passed_mm or stored.hides)
        ]
        moved = (Gap(*self._span(gap.along_mm, gap.length_mm), gap.reasons, gap.unknown_length) for gap in recorded)
        return merge_gaps([*passed, *moved])

    def _span(self, recorded_mm: float, length_mm: float) -> tuple[float, float]:
        """It grows by the gaps that lie within it."""
        start_mm, end_mm = self.on_roll(recorded_mm), recorded_mm + length_mm
        end_mm += self._added_mm[bisect_left(self._places_mm, end_mm - ROUNDING_MM)]
        return start_mm, max(length_mm, round(end_mm - start_mm, 6))
