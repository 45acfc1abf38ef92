"""From the outcome of each strip to the records of coverage, blind areas and hides, and to tracked defects."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from flawline.alarm import verdicts
from flawline.alarm.blind_areas import BlindAreaRecorder
from flawline.alarm.blind_faults import BlindFaults
from flawline.alarm.coverage import CoverageRecorder
from flawline.alarm.events import EventLog
from flawline.alarm.flood import FloodLimiter, worst_findings
from flawline.alarm.hides import HideRecorder
from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.alarm.tracker import Tracked, Tracker, WebFinding, WebMark
from flawline.ipc.messages import BadMessage, Outcome, StripResult
from flawline.reasons import Reason
from flawline.store.records import State
from flawline_drivers.camera.base import CommonCameraSettings
from flawline_models.core.detector import BlindArea

FLOOD_TEXT = "There are too many defects to record. Only the largest and the strongest are kept for now."

log = logging.getLogger(__name__)


class OutcomeRecorder:
    def __init__(
        self,
        state: State,
        cameras: Sequence[CommonCameraSettings],
        tracker: Tracker,
        rolls: RollRecorder,
        coverage: CoverageRecorder,
        events: EventLog,
        records: PendingRecords,
    ) -> None:
        self.blind_areas = BlindAreaRecorder(state, rolls, records)
        self.blind_faults = BlindFaults({camera.name: camera.mm_per_line for camera in cameras})
        self._cameras = {camera.name: camera for camera in cameras}
        self._readers = {camera.name: verdicts.VerdictReader(camera) for camera in cameras}
        self._tracker, self._rolls, self._coverage, self._events = tracker, rolls, coverage, events
        self._hides, self._flood = HideRecorder(rolls, records), FloodLimiter()

    def record(self, outcome: Outcome, now_s: float, wall_s: float, *, hides: bool, source_waits: bool) -> set[Reason]:
        """Gives what became of its bands, the provisional ones too."""
        name, result = outcome.camera, outcome.result
        if isinstance(result, StripResult) and (read := self._read(outcome, result, hides=hides)):
            count = len(read.final) + len(read.provisional)
            if not source_waits and not self._flood.admits(count, result.defect_count, now_s):
                self._thin_out(read, now_s, wall_s, hides=hides)
            self._record_verdict(outcome, result, read, hides=hides)
            reasons = set(read.reasons)
        else:
            reasons = {reason := result if isinstance(result, Reason) else Reason.DETECTOR_ERROR}
            self._tracker.keep_provisional(name)
            self._coverage.record(name, outcome.lines, reason)
        self.blind_faults.note_progress(name, self._coverage.recorded_mm(name))
        if outcome.break_after:
            self.break_web(name)
        return reasons

    def break_web(self, camera: str) -> None:
        self._add_marks(camera, self._readers[camera].finish())
        self.blind_faults.note_break(camera, self._coverage.recorded_mm(camera))
        self._tracker.cut(camera, self._coverage.recorded_mm(camera))

    def settle(self, horizon_mm: float) -> tuple[Tracked, float]:
        """Every camera at work has reached the horizon. Also gives the position before which no finding will begin."""
        for hole in self._hides.settle(horizon_mm):
            self._tracker.add_final(hole.camera, [hole])
        readers = self._readers.values()
        closed_mm = min(horizon_mm, self._hides.pending_from_mm, *(reader.pending_from_mm for reader in readers))
        return self._tracker.settle(closed_mm), closed_mm

    def _read(self, outcome: Outcome, result: StripResult, *, hides: bool) -> verdicts.ReadVerdict | None:
        reader, start_mm = self._readers[outcome.camera], self._coverage.recorded_mm(outcome.camera)
        with suppress(BadMessage):
            return reader.read(outcome, result, start_mm, self._rolls.boundaries_mm, hides=hides)
        return None

    def _thin_out(self, read: verdicts.ReadVerdict, now_s: float, wall_s: float, *, hides: bool) -> None:
        worst = worst_findings(mark for mark in read.final if isinstance(mark, WebFinding))
        read.final = [*(mark for mark in read.final if isinstance(mark, BlindArea)), *worst]
        read.provisional = worst_findings(read.provisional)
        if hides:  # A hide's grade needs every defect.
            read.reasons = [Reason.OVERLOAD] * len(read.reasons)
        if self._flood.begins_flood(now_s):
            self._events.add("flood", FLOOD_TEXT, wall_s)
            log.warning("%s", FLOOD_TEXT)

    def _record_verdict(
        self, outcome: Outcome, result: StripResult, read: verdicts.ReadVerdict, *, hides: bool
    ) -> None:
        name, start_mm = outcome.camera, self._coverage.recorded_mm(outcome.camera)
        for lines, reason in verdicts.line_runs(read.reasons, outcome.lines):
            self._coverage.record(name, lines, reason)
        end_mm = self._coverage.recorded_mm(name)
        cuts_mm = [at for at in self._rolls.boundaries_mm if start_mm <= at <= end_mm]
        self._add_marks(name, read.final, cuts_mm)
        self._tracker.set_provisional(name, read.provisional)
        if any(at < end_mm for at in cuts_mm):
            self.blind_faults.note_break(name, end_mm)

        if result.verdict:
            picture_mm = result.verdict.overview.width_px * self._cameras[name].mm_per_px
            self._coverage.areas.note_view(name, picture_mm, None if hides else read.edges_mm)
        if hides and result.verdict:
            spans = verdicts.final_spans(result.verdict, outcome.lines)
            self._hides.add(spans, self._cameras[name], result.model, start_mm, outcome.lines)
        if read.edges_mm and start_mm >= self._rolls.present.start_mm:
            self._rolls.add_edges(name, read.edges_mm)

    def _add_marks(self, camera: str, marks: list[WebMark], cuts_mm: Sequence[float] = ()) -> None:
        self._tracker.add_final(camera, marks, cuts_mm)
        parts = self.blind_areas.add(camera, (mark for mark in marks if isinstance(mark, BlindArea)))
        self._coverage.areas.add_blind(camera, parts)
        self.blind_faults.add(camera, parts)
