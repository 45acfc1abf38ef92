"""A roll's log of faults, stops and changes."""

from flawline.alarm.coverage import CoverageRecorder
from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.store.records import Event


class EventLog:
    def __init__(self, rolls: RollRecorder, coverage: CoverageRecorder, records: PendingRecords) -> None:
        self._rolls, self._coverage, self._records = rolls, coverage, records

    def add(self, kind: str, text: str, wall_s: float) -> None:
        """The event's place is the cameras' line of sight."""
        roll = self._rolls.present
        along_mm = self._coverage.front_mm - roll.start_mm
        self._records.add(Event(self._records.next_id("event"), wall_s, roll.id, along_mm, kind, text))
