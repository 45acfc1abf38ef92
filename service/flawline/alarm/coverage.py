"""Where each camera stands on the web, and what became of every line that it captured."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from flawline.alarm.area_counter import AreaCounter
from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.ipc.messages import CameraStatus, Outcome
from flawline.reasons import Reason
from flawline.store.records import Cursor, State, Stretch, Totals
from flawline_drivers.camera.base import CommonCameraSettings


class CoverageRecorder:
    def __init__(
        self,
        state: State,
        totals: Totals,
        cameras: Sequence[CommonCameraSettings],
        rolls: RollRecorder,
        records: PendingRecords,
    ) -> None:
        self.cursors = {camera.name: _resumed(state.cursors.get(camera.name), camera.mm_per_line) for camera in cameras}
        self.line_counts = {name: dict[str, int]() for name in self.cursors} | totals.lines
        self.areas = AreaCounter(totals, self.cursors)
        self._rolls, self._records = rolls, records

    @property
    def front_mm(self) -> float:
        """The farthest position that a camera has captured."""
        return max(*map(self.captured_mm, self.cursors), self._rolls.end_mm)

    @property
    def finished(self) -> bool:
        """Whether every camera's source has come to its end."""
        return all(cursor.finished for cursor in self.cursors.values())

    @property
    def has_unrecorded_lines(self) -> bool:
        return any(cursor.captured > cursor.recorded for cursor in self.cursors.values())

    def cursor(self, camera: str) -> Cursor:
        """A copy of the camera's cursor as it is now."""
        return replace(self.cursors[camera])

    def captured_mm(self, camera: str) -> float:
        cursor = self.cursors[camera]
        return cursor.origin_mm + cursor.captured * cursor.pitch_mm

    def recorded_mm(self, camera: str) -> float:
        cursor = self.cursors[camera]
        return cursor.origin_mm + cursor.recorded * cursor.pitch_mm

    def recorded_lines(self, camera: str) -> int:
        """In this whole run."""
        return sum(self.line_counts[camera].values())

    def begin_session(self, camera: str, session: str) -> None:
        old = self.cursors[camera]
        self.cursors[camera] = Cursor(old.pitch_mm, session, origin_mm=self.recorded_mm(camera), stretch=old.stretch)

    def accept_status(self, status: CameraStatus) -> bool:
        """Note how far the camera has got. False if its session is not the one on record, or is ahead of the record."""
        cursor = self.cursors[status.camera]
        if status.session != cursor.session or status.acked > cursor.sequence:
            return False
        cursor.captured, cursor.finished = max(cursor.captured, status.captured), status.phase == "finished"
        return True

    def start(self, camera: str, *, source_waits: bool) -> bool:
        """Start the camera where the others are. True if they have counted lines that it missed.

        A source that waits has missed nothing, and goes on where it was.
        """
        self.cursors[camera].started = True
        return not (source_waits and self.line_counts[camera]) and self._catch_up(camera)

    def accept_outcome(self, outcome: Outcome) -> bool:
        """False for an outcome that is out of turn: it was recorded before, or will come again."""
        cursor = self.cursors.get(outcome.camera)
        if cursor is None or (outcome.session, outcome.sequence) != (cursor.session, cursor.sequence):
            return False
        cursor.sequence += 1
        return True

    def record(self, camera: str, lines: int, reason: Reason) -> None:
        """Record the camera's next lines, in the rolls to which they belong."""
        cursor, counts = self.cursors[camera], self.line_counts[camera]
        while lines:
            start_mm = self.recorded_mm(camera)
            roll = self._rolls.at(start_mm)
            ahead = (math.ceil((edge - start_mm) / cursor.pitch_mm - 1e-3) for edge in self._rolls.boundaries_mm)
            part = min(lines, next((count for count in ahead if count > 0), lines))
            last = cursor.stretch
            if last is None or (last.roll_id, last.reason) != (roll.id, reason):
                last = self._new_stretch(camera, reason)
            cursor.stretch = replace(last, lines=last.lines + part, length_mm=(last.lines + part) * cursor.pitch_mm)
            self._records.add(cursor.stretch)
            self.areas.add_lines(camera, start_mm, part * cursor.pitch_mm, reason)
            cursor.recorded += part
            cursor.captured = max(cursor.captured, cursor.recorded)
            counts[reason] = counts.get(reason, 0) + part
            lines -= part
        self._rolls.extend_to(self.recorded_mm(camera))

    def interrupt(self, camera: str, reason: Reason) -> bool:
        """The camera's session is over, and its unrecorded lines were not inspected. True if the web may go on."""
        cursor = self.cursors[camera]
        self.record(camera, cursor.captured - cursor.recorded, reason)
        if goes_on := cursor.started and not cursor.finished:
            cursor.stretch = None
        cursor.started = False
        return goes_on

    def _catch_up(self, camera: str) -> bool:
        cursor = self.cursors[camera]
        oldest_roll = self._rolls.at(-math.inf)
        cursor.origin_mm += max(0.0, oldest_roll.start_mm - self.recorded_mm(camera))
        if (lines := round((self.front_mm - self.recorded_mm(camera)) / cursor.pitch_mm)) > 0:
            self.record(camera, lines, Reason.CAMERA_FAULT)
        cursor.origin_mm, cursor.recorded, cursor.captured = self.recorded_mm(camera), 0, 0
        return lines > 0

    def _new_stretch(self, camera: str, reason: Reason) -> Stretch:
        roll = self._rolls.at(start_mm := self.recorded_mm(camera))
        return Stretch(
            self._records.next_id("stretch"), roll.id, camera, max(0.0, start_mm - roll.start_mm), 0.0, 0, reason
        )


def _resumed(stored: Cursor | None, pitch_mm: float) -> Cursor:
    """Lines of another pitch cannot be counted on, so the cursor then starts again from where it stood."""
    stored = stored or Cursor()
    if stored.pitch_mm == pitch_mm:
        return stored
    return Cursor(pitch_mm, origin_mm=stored.origin_mm + stored.captured * stored.pitch_mm, stretch=stored.stretch)
