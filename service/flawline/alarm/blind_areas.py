"""Recording the parts of the width that a camera could not see: one record for each fault on each roll."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.alarm.verdicts import reason_for
from flawline.quality.rectangles import Rectangle
from flawline.reasons import Reason
from flawline.store.records import OpenBlindArea, State, StoredBlindArea
from flawline_models.core.detector import BlindArea

_JITTER_MM, _JITTER_SHARE = 12.0, 0.1
_TOUCH_MM = 0.01


class BlindPart(NamedTuple):
    """What one verdict has added to a record, on the endless web."""

    reason: Reason
    place: Rectangle


def is_jitter(narrowest_mm: float, widest_mm: float) -> bool:
    """Whether a blind area's width can vary this much while its cause stays the same."""
    return widest_mm - narrowest_mm <= _JITTER_MM + _JITTER_SHARE * narrowest_mm


class BlindAreaRecorder:
    """A record spans the outermost sides of its bands, so that it never shows an unseen place as seen."""

    def __init__(self, state: State, rolls: RollRecorder, records: PendingRecords) -> None:
        self.open = list(state.blind_areas)
        self._rolls, self._records = rolls, records

    def add(self, camera: str, areas: Iterable[BlindArea]) -> list[BlindPart]:
        """The areas of one verdict, band by band, on the endless web."""
        grown: dict[int, tuple[OpenBlindArea, float]] = {}
        for area in areas:
            reason = reason_for(area.cause)
            for roll_id, place in self._by_roll(area):
                record = self._continued(camera, roll_id, reason, place) or self._begin(camera, roll_id, reason, place)
                _extend(record, place)
                grown[record.id] = record, min(place.top_mm, grown.get(record.id, (record, math.inf))[1])
        if not grown:
            return []
        self.open = [each for each in self.open if each.camera != camera or each.id in grown]
        for record, _ in grown.values():
            self._records.add(self._stored(record))
        return [
            BlindPart(Reason(record.reason), Rectangle(record.left_mm, top_mm, record.right_mm, record.bottom_mm))
            for record, top_mm in grown.values()
        ]

    def _by_roll(self, area: BlindArea) -> Iterator[tuple[int, Rectangle]]:
        """What lies before the oldest roll that is still kept is left out, since a finished roll does not change."""
        rolls = self._rolls.rolls
        limits_mm = pairwise([*(roll.start_mm for roll in rolls), math.inf])
        for roll, (start_mm, end_mm) in zip(rolls, limits_mm, strict=True):
            top_mm, bottom_mm = max(area.y, start_mm), min(area.y + area.height, end_mm)
            if area.width > 0 and bottom_mm - top_mm > _TOUCH_MM:
                yield roll.id, Rectangle(area.x, top_mm, area.x + area.width, bottom_mm)

    def _continued(self, camera: str, roll_id: int, reason: Reason, place: Rectangle) -> OpenBlindArea | None:
        """A narrow column may jitter clear of its record, but one that runs beside the record is another."""
        beside = None
        for each in reversed(self.open):
            if (
                (each.camera, each.roll_id, each.reason) == (camera, roll_id, reason)
                and each.top_mm <= place.bottom_mm
                and place.top_mm <= each.bottom_mm + _TOUCH_MM
                and is_jitter(
                    min(each.narrowest_mm, place.width_mm),
                    max(each.right_mm, place.right_mm) - min(each.left_mm, place.left_mm),
                )
            ):
                if place.left_mm < each.right_mm and each.left_mm < place.right_mm:
                    return each
                if place.top_mm >= each.bottom_mm - _TOUCH_MM:
                    beside = each
        return beside

    def _begin(self, camera: str, roll_id: int, reason: Reason, place: Rectangle) -> OpenBlindArea:
        record = OpenBlindArea(self._records.next_id("blind area"), roll_id, camera, reason, *place, place.width_mm)
        self.open.append(record)
        return record

    def _stored(self, record: OpenBlindArea) -> StoredBlindArea:
        start_mm = next(roll.start_mm for roll in self._rolls.rolls if roll.id == record.roll_id)
        return StoredBlindArea(
            id=record.id,
            roll_id=record.roll_id,
            camera=record.camera,
            across_mm=round(record.left_mm, 3),
            along_mm=round(record.top_mm - start_mm, 3),
            width_mm=round(record.right_mm - record.left_mm, 3),
            length_mm=round(record.bottom_mm - record.top_mm, 3),
            reason=record.reason,
        )


def _extend(record: OpenBlindArea, place: Rectangle) -> None:
    record.left_mm, record.right_mm = min(record.left_mm, place.left_mm), max(record.right_mm, place.right_mm)
    record.top_mm, record.bottom_mm = min(record.top_mm, place.top_mm), max(record.bottom_mm, place.bottom_mm)
    record.narrowest_mm = min(record.narrowest_mm, place.width_mm)
