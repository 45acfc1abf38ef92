"""The area that has passed each camera in this run, as inspected or by the reason why not, for the metrics."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from flawline.alarm.blind_areas import BlindPart
from flawline.quality.rectangles import Rectangle, covered_mm2, parts_within
from flawline.reasons import Reason
from flawline.store.records import AreaCounts, Totals

_REMEMBERED = 256


class AreaCounter:
    """A count never falls. So a blind area that is recognised late is taken out of the next inspected area."""

    def __init__(self, totals: Totals, cameras: Iterable[str]) -> None:
        self.counts = {name: AreaCounts() for name in cameras} | totals.areas
        self._unseen = defaultdict[str, deque[Rectangle]](lambda: deque(maxlen=_REMEMBERED))
        """What each camera has lately counted as not inspected, so that nothing counts twice."""

    def note_view(self, camera: str, picture_mm: float, edges_mm: Sequence[tuple[float, float]] | None) -> None:
        """The picture's width counts until the cloth's edges are known, and always for a belt, which gives None."""
        counts = self.counts[camera]
        if edges_mm:
            counts.width_mm = sum(right - left for left, right in edges_mm) / len(edges_mm)
        elif edges_mm is None or not counts.width_mm:
            counts.width_mm = picture_mm

    def add_lines(self, camera: str, start_mm: float, length_mm: float, reason: Reason) -> None:
        _add(self.counts[camera].waiting_mm, reason, length_mm)
        if reason is not Reason.INSPECTED:
            self._remember(camera, Rectangle(-math.inf, start_mm, math.inf, start_mm + length_mm))

    def add_blind(self, camera: str, parts: Iterable[BlindPart]) -> None:
        """After the lines in which they lie."""
        for reason, place in parts:
            new_mm2 = place.area_mm2 - covered_mm2(parts_within(self._unseen[camera], place))
            _add(self.counts[camera].pending_mm2, reason, max(0.0, new_mm2))
            self._remember(camera, place)

    def settle(self) -> None:
        """Count the lines that have been added, once their camera knows a width."""
        for counts in self.counts.values():
            if not (counts.width_mm and counts.waiting_mm):
                continue
            inspected_mm2 = counts.waiting_mm.pop(Reason.INSPECTED, 0.0) * counts.width_mm
            for reason, length_mm in counts.waiting_mm.items():
                _add(counts.area_mm2, reason, length_mm * counts.width_mm)
            counts.waiting_mm.clear()
            for reason, pending_mm2 in counts.pending_mm2.items():
                taken_mm2 = min(pending_mm2, inspected_mm2)
                _add(counts.area_mm2, reason, taken_mm2)
                counts.pending_mm2[reason], inspected_mm2 = pending_mm2 - taken_mm2, inspected_mm2 - taken_mm2
            _add(counts.area_mm2, Reason.INSPECTED, inspected_mm2)

    def _remember(self, camera: str, place: Rectangle) -> None:
        """One that goes on from a recent one in the same columns takes its place."""
        unseen = self._unseen[camera]
        for old in reversed(unseen):
            if (old.left_mm, old.right_mm) == (place.left_mm, place.right_mm):
                if math.isclose(old.bottom_mm, place.top_mm, rel_tol=0, abs_tol=1e-3):
                    unseen.remove(old)
                    place = place._replace(top_mm=old.top_mm)
                break
        unseen.append(place)


def _add(sums: dict[str, float], reason: str, amount: float) -> None:
    sums[reason] = sums.get(reason, 0.0) + amount
