"""Gaps of unknown length: marked at once, and taken back only when the PLC or the encoder shows what passed."""

from msgspec.structs import replace

from flawline.alarm.coverage import CoverageRecorder
from flawline.alarm.events import EventLog
from flawline.alarm.health import NO_LINES_S
from flawline.alarm.motion import MotionSignals
from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.ipc.messages import CameraStatus
from flawline.reasons import Reason
from flawline.store.records import GapCause, LastCount, Motion, OpenGap, Roll, State, Stretch

SHORT_S = 10.0
"""A roll may wait this long for its camera to start, and a machine that says it runs for its first line."""
FINAL_S = 30.0
"""This long after a roll's end, only a person can change its gaps."""
MAX_OPEN = 32
_GLITCH_S = 1.0
"""A refused speed that lasts no longer than this does not end a standstill."""
_ENCODER_PLAY_MM, _LEAST_READING_MM = 20.0, 100.0
_TRUSTED_SHARE = 0.01
"""A camera that loses power counts from 0 again. That is unlikely to bring it within this share of its old reading."""


class GapRecorder:
    """All times are on the wall clock."""

    def __init__(
        self,
        state: State,
        rolls: RollRecorder,
        coverage: CoverageRecorder,
        motion: MotionSignals,
        events: EventLog,
        records: PendingRecords,
    ) -> None:
        self.gaps = [gap for gap in state.gaps if gap.stretch.camera in coverage.cursors]
        self.last_counts = dict(state.last_counts)
        self._rolls, self._coverage, self._motion = rolls, coverage, motion
        self._events, self._records = events, records
        for camera, cursor in coverage.cursors.items():
            if cursor.stretch and cursor.stretch.unknown_length:  # Format 1 kept the gap here.
                self.gaps.append(OpenGap(cursor.stretch, GapCause.NOT_COUNTING, coverage.front_mm, 0.0))
                cursor.stretch = None
            if cursor.started and rolls.is_open and motion.follows_plc(camera):
                self._open(camera, GapCause.NO_SIGNAL, Reason.MOTION_UNKNOWN, motion.history.known_at)

    def note_status(self, status: CameraStatus, wall_s: float) -> None:
        """Of a camera that counts lines."""
        last, origin_mm = self.last_counts.get(status.camera, LastCount(wall_s)), status.encoder_origin_mm
        encoder_mm = None if status.captured else last.encoder_mm
        if origin_mm is not None:
            encoder_mm = origin_mm + status.captured * self._coverage.cursors[status.camera].pitch_mm
            for gap in self._of(status.camera):
                self._measure(gap, origin_mm, wall_s)
        self.last_counts[status.camera] = LastCount(wall_s, encoder_mm)

    def note_interruption(self, camera: str, reason: Reason, wall_s: float) -> None:
        """Nobody has counted this camera's lines since its last status. A roll may have ended meanwhile."""
        last, (*earlier, present) = self.last_counts.get(camera, LastCount(wall_s)), self._rolls.rolls
        if earlier and last.at < present.started_at and not present.length_mm:
            gap = self._add(earlier[-1], camera, GapCause.NOT_COUNTING, reason, last.at)
            gap.encoder_mm, gap.roll_ended_at = last.encoder_mm, present.started_at
            last = LastCount(present.started_at)
        self._open(camera, GapCause.NOT_COUNTING, reason, last.at).encoder_mm = last.encoder_mm

    def note_caught_up(self, camera: str) -> None:
        """The other cameras have counted what this one missed."""
        for gap in self._of(camera):
            if gap.ended_at is None and gap.cause is GapCause.NOT_COUNTING:
                self._settle(gap, 0.0)

    def note_new_roll(self, wall_s: float) -> None:
        """What passed before is no part of the present roll, while a gap that goes on is."""
        ongoing = [gap for gap in self.gaps if gap.ended_at is None and gap.roll_ended_at is None]
        for gap in list(self.gaps):
            gap.ended_at, gap.roll_ended_at = gap.ended_at or wall_s, gap.roll_ended_at or wall_s
            if gap.stretch.roll_id == self._rolls.present.id:
                self._settle(gap, 0.0)
        for gap in ongoing:
            self._open(gap.stretch.camera, gap.cause, Reason(gap.stretch.reason), wall_s)

    def update(self, camera: str, cause: GapCause | None, wall_s: float) -> None:
        """For a camera that runs. `cause` says why web may be passing it uncounted."""
        if cause is not None:
            self._open(camera, cause, Reason.MOTION_UNKNOWN, wall_s)
        for gap in self._of(camera):
            if gap.cause is not cause:
                gap.ended_at = gap.ended_at or wall_s
            elif cause is GapCause.NO_LINES and gap.ended_at is None:
                gap.web_moved |= self._motion.has_had_speed(wall_s - NO_LINES_S)
            if gap.roll_ended_at and not 0 <= wall_s - gap.roll_ended_at < FINAL_S:
                self.gaps.remove(gap)
            elif gap.ended_at and self._no_web_passed(gap, gap.ended_at - gap.since):
                self._settle(gap, 0.0)
                if gap.cause is GapCause.NOT_COUNTING and not gap.begins_roll:
                    self._events.add("gap", f"The web stood still while camera '{camera}' was not counting.", wall_s)

    def _no_web_passed(self, gap: OpenGap, lasted_s: float) -> bool:
        """Whether no web passed uncounted."""
        motion = self._motion
        if gap.web_moved or (gap.cause is GapCause.SPEED_REFUSED and lasted_s > _GLITCH_S):
            return False
        is_before_roll = not gap.stretch.along_mm and motion.history.running_at < gap.since
        if motion.has_been(Motion.STILL, gap.since) or (is_before_roll and motion.motion is Motion.STILL):
            return True
        if gap.cause is GapCause.NO_LINES_OR_SIGNAL:  # If lines come again, the encoder works.
            return self._coverage.captured_mm(gap.stretch.camera) > gap.position_mm
        if gap.cause is GapCause.NO_SIGNAL and motion.has_been(Motion.RUNNING, gap.since):
            return True
        return 0 <= lasted_s <= SHORT_S and (gap.begins_roll or gap.cause is GapCause.NO_LINES)

    def _measure(self, gap: OpenGap, origin_mm: float, wall_s: float) -> None:
        before_mm, gap.encoder_mm = gap.encoder_mm, None
        if before_mm is None or abs(before_mm) < _LEAST_READING_MM:
            return
        if -_ENCODER_PLAY_MM <= origin_mm - before_mm <= max(_ENCODER_PLAY_MM, _TRUSTED_SHARE * abs(before_mm)):
            self._settle(gap, passed_mm := round(max(0.0, origin_mm - before_mm), 0))
            text = f"By its encoder, {passed_mm:.0f} mm passed while camera '{gap.stretch.camera}' was not counting."
            self._events.add("gap", text, wall_s)

    def _open(self, camera: str, cause: GapCause, reason: Reason, since: float) -> OpenGap:
        """The present roll's gap that goes on for this cause, or lies at this very place, or else a new one."""
        for gap in self._of(camera):
            is_here = gap.ended_at is None or gap.position_mm == self._coverage.front_mm
            if gap.cause is cause and gap.roll_ended_at is None and is_here:
                gap.ended_at = None
                return gap
        return self._add(self._rolls.present, camera, cause, reason, since)

    def _add(self, roll: Roll, camera: str, cause: GapCause, reason: Reason, since: float) -> OpenGap:
        position_mm = self._coverage.front_mm
        along_mm = position_mm - roll.start_mm
        stretch = Stretch(self._records.next_id("stretch"), roll.id, camera, along_mm, 0.0, 0, reason, True)
        self._records.add(stretch)
        gap = OpenGap(stretch, cause, position_mm, since, not along_mm and since - roll.started_at <= SHORT_S)
        self.gaps = [*self.gaps[1 - MAX_OPEN :], gap]
        return gap

    def _settle(self, gap: OpenGap, passed_mm: float) -> None:
        self.gaps.remove(gap)
        self._records.add(replace(gap.stretch, unknown_length=bool(passed_mm), passed_mm=passed_mm or None))

    def _of(self, camera: str) -> list[OpenGap]:
        return [gap for gap in self.gaps if gap.stretch.camera == camera]
