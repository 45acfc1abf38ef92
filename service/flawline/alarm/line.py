"""The line's logic: messages in; records, signals and orders out."""

import logging
import math
from collections.abc import Sequence

from msgspec.structs import replace

from flawline.alarm import verdicts
from flawline.alarm.blind_areas import BlindAreaRecorder
from flawline.alarm.blind_faults import BlindFaults
from flawline.alarm.coverage import CoverageRecorder
from flawline.alarm.defects import UNSETTLED, DefectRecorder, DefectUpdates
from flawline.alarm.events import EventLog
from flawline.alarm.fault_log import ASKED_FOR, FaultLog
from flawline.alarm.flood import FloodLimiter, merge_findings
from flawline.alarm.health import Condition, Health
from flawline.alarm.hides import HideRecorder
from flawline.alarm.pending import PendingRecords
from flawline.alarm.rollout import ArticleChoice, Rollout
from flawline.alarm.rolls import RollRecorder
from flawline.alarm.selector import Selector
from flawline.alarm.shadow import ShadowCounter
from flawline.alarm.signals import Signals
from flawline.alarm.statistics import RunStatistics
from flawline.alarm.tracker import Tracker, WebFinding, WebMark
from flawline.config import LineConfig
from flawline.config.shifts import shift_at
from flawline.errors import LineError, still_starting
from flawline.ipc.messages import (
    Acknowledge,
    BadMessage,
    CameraOrders,
    CameraStatus,
    ChooseArticle,
    Command,
    NewRoll,
    Outcome,
    ShadowReport,
    Snapshot,
    StripResult,
)
from flawline.reasons import Reason
from flawline.store.records import Defect, Record, State, Totals
from flawline_drivers.plc.base import Fault, Inputs, Outputs
from flawline_models.core.detector import BlindArea

MAX_ROLL_NAME = 200

log = logging.getLogger(__name__)


class Line:
    """Passes each message to the parts that it concerns. The caller feeds the rollout and the selector itself."""

    def __init__(
        self, config: LineConfig, state: State, run: str, stored: list[Defect], rollout: Rollout, selector: Selector
    ) -> None:
        """`state` and the `stored` defects are what the last alarm process left. `run` names this `flawline run`."""
        totals = state.totals if state.totals and state.totals.run == run else Totals(run)
        self._run, self._resumed = run, totals is state.totals
        self._cameras = {camera.name: camera for camera in config.cameras}
        pixel_mm = (config.cameras[0].mm_per_px, config.cameras[0].mm_per_line)
        self._rollout, self._selector = rollout, selector
        self._records = records = PendingRecords(state.last_ids)
        self._rolls = rolls = RollRecorder(state, records, len(config.cameras))
        self._coverage = CoverageRecorder(state, totals, config.cameras, rolls, records)
        self._events = EventLog(rolls, self._coverage, records)
        self._tracker = Tracker(pixel_mm, lambda: records.next_id("defect"))
        self._readers = {camera.name: verdicts.VerdictReader(camera) for camera in config.cameras}
        self._defects = DefectRecorder(state, totals, pixel_mm, rolls, records)
        self._blind_areas = BlindAreaRecorder(state, rolls, records)
        self._hides = HideRecorder(rolls, records)
        self._signals = Signals(state, totals, self._events)
        pitches_mm = {camera.name: camera.mm_per_line for camera in config.cameras}
        self._health, self._blind_faults = Health(pitches_mm), BlindFaults(pitches_mm)
        self._fault_log = FaultLog(self._events)
        self._shadow = ShadowCounter(rolls, self._events)
        self._statistics = RunStatistics(totals)
        self._flood = FloodLimiter()
        self._inputs = Inputs()
        self._unsettled_at_start = [defect for defect in stored if defect.state in UNSETTLED]
        self._asked_article: int | None = None
        self._defects.queue_untaken(stored)
        self._statistics.note_start("alarm", is_restart=self._resumed)

    @property
    def finished(self) -> bool:
        return self._coverage.finished

    @property
    def has_unrecorded_lines(self) -> bool:
        return self._coverage.has_unrecorded_lines

    def handle_camera(self, status: CameraStatus, now_s: float) -> CameraOrders | None:
        """Orders for the camera, once the line has an article."""
        name, live, coverage = status.camera, self._rollout.live, self._coverage
        if name not in self._cameras:
            raise BadMessage(f"there is no camera '{name}'")
        if live is None:
            return None
        if status.session != coverage.cursor(name).session and status.phase in ("opening", "ready"):
            self._statistics.note_start("acquisition", is_restart=self._health.has_reported(name))
            self._interrupt(name)
            coverage.begin_session(name, status.session)
        if accepted := coverage.accept_status(status):
            self._health.note_camera(status, now_s)
            self._statistics.note_first_line(status.first_line_s)
            if status.phase == "ready" and not coverage.cursor(name).started and self._health.cameras_may_start(now_s):
                coverage.start(name, source_waits=status.waits)
        cursor, inputs = coverage.cursor(name), self._inputs
        return CameraOrders(
            acked=cursor.sequence if accepted else 0,
            resume_line=coverage.recorded_lines(name),
            origin_mm=cursor.origin_mm if cursor.started else None,
            model_set=live.model_set.key,
            context_lines=self._rollout.live_info.context_lines,
            workers=self._rollout.ready_workers(),
            light=live.article.light,
            speed_mm_s=self._cameras[name].web_speed_mm_s(inputs.speed_mm_s, machine_running=inputs.machine_running),
            start_again=not accepted,
        )

    def handle_outcome(self, outcome: Outcome, now_s: float, wall_s: float) -> bool:
        """False for an outcome that is out of turn."""
        if (live := self._rollout.live) is None or not self._coverage.accept_outcome(outcome):
            return False
        name = outcome.camera
        self._statistics.note_verdict(now_s)
        if isinstance(outcome.result, StripResult):
            reasons = self._record_result(outcome, outcome.result, now_s, hides=live.article.hides)
        else:
            reasons = self._record_unjudged(outcome, outcome.result)
        for reason in reasons - {Reason.INSPECTED}:
            self._health.note_not_inspected(name, reason, now_s)
        self._blind_faults.note_progress(name, self._coverage.recorded_mm(name))
        if outcome.break_after:
            self._break_web(name)
        horizon_mm = min(self._coverage.recorded_mm(each) for each in self._cameras_at_work(name, now_s))
        self._settle(horizon_mm, live.name, now_s, wall_s)
        return True

    def handle_command(self, command: Command, now_s: float, wall_s: float) -> None:
        """Raises LineError if the command cannot be carried out."""
        if (live := self._rollout.live) is None:
            raise still_starting()
        match command:
            case Acknowledge():
                self._signals.acknowledge(now_s, wall_s)
            case NewRoll():
                if len(command.name) > MAX_ROLL_NAME:
                    raise LineError(f"A roll's name has at most {MAX_ROLL_NAME} characters.")
                self._begin_roll(command, live, wall_s)
            case ChooseArticle():
                self._selector.choose(command.name, now_s)
            case ShadowReport():
                self._shadow.add(command, wall_s)

    def step(self, inputs: Inputs, store_error: str, now_s: float, wall_s: float) -> Outputs:
        """Take the PLC's inputs, let time pass, and give the signals."""
        self._inputs, before = inputs, self._rollout.live
        self._defects.note_taken(inputs.boxes_taken)
        self._asked_article = inputs.article_number or self._asked_article
        if choice := self._selector.advance(now_s):
            self._go_live(choice, before, now_s, wall_s)
        if (live := self._rollout.live) is None:
            return Outputs(stop_request=bool(self._signals.stop_reason))
        if inputs.acknowledge:
            self.handle_command(Acknowledge(), now_s, wall_s)
        if inputs.new_roll:
            self.handle_command(NewRoll(), now_s, wall_s)
        if self._asked_article:
            self._selector.choose(self._asked_article, now_s)
            self._asked_article = None
        self._coverage.areas.settle()
        self._check_health(store_error, now_s, wall_s)
        front_mm, roll, condition = self._coverage.front_mm, self._rolls.present, self._health.condition
        return Outputs(
            inspection_ok=condition.inspection_ok,
            warning=self._warning(now_s),
            stop_request=bool(self._signals.stop_reason),
            marker=self._signals.marker(front_mm, now_s),
            fault=condition.fault,
            position_mm=front_mm - roll.start_mm,
            article_number=live.article.number or 0,
            roll_number=roll.id,
            roll_defects=self._defects.roll_count,
        )

    def note_latency(self, latency_s: float) -> None:
        self._statistics.note_latency(latency_s)

    def close(self, now_s: float, wall_s: float) -> None:
        """Settle what the cameras that have ended left open. One that still runs goes on with the next alarm."""
        if (live := self._rollout.live) is None or self._health.any_camera_runs(now_s):
            return
        for name in self._cameras:
            self._interrupt(name)
        self._settle(math.inf, live.name, now_s, wall_s)
        self._fault_log.update(self._health.condition, self._picture_faults(now_s), wall_s)
        if self.finished:
            self._rolls.end(self._coverage.front_mm, wall_s)

    def take_changes(self) -> tuple[list[Record], DefectUpdates]:
        """What is to be journaled, and what is then to be passed on."""
        return self._records.take(), self._defects.take_updates()

    def state(self) -> State:
        """All that another alarm process needs to go on from here. Encode it before the line's next message."""
        return State(
            cursors=self._coverage.cursors,
            rolls=self._rolls.rolls,
            edges=self._rolls.edge_sums,
            blind_areas=self._blind_areas.open,
            roll_defects=self._defects.roll_count,
            last_ids=self._records.last_ids,
            boxes_taken=self._defects.boxes_taken,
            stop_reason=self._signals.stop_reason,
            article=self._selector.article,
            configured_article=self._selector.configured_article,
            totals=self._totals(),
        )

    def summary(self) -> dict[str, object]:
        return self._statistics.summary(self._totals())

    def snapshot(self, now_s: float, *, error: str = "", store_error: str = "", bad_messages: int = 0) -> Snapshot:
        live, candidate, condition = self._rollout.live, self._rollout.candidate, self._health.condition
        roll, lines, areas = self._rolls.latest, self._coverage.line_counts, self._coverage.areas.counts
        return Snapshot(
            error=error,
            inspection_ok=condition.inspection_ok,
            fault=condition.fault,
            fault_text=condition.text,
            warning=self._warning(now_s),
            stop_reason=self._signals.stop_reason,
            stops=self._signals.stops,
            plc_connected=self._inputs.connected,
            machine_running=self._inputs.machine_running,
            cameras={
                name: self._health.camera_view(name, lines[name], areas[name].area_mm2, now_s) for name in self._cameras
            },
            workers=self._rollout.busy_seconds(),
            article=live.name if live else "",
            articles=live.article_names if live else [],
            switching_to=candidate.name if candidate else "",
            model_set=live.model_set if live else None,
            shadow_model_set=live.shadow_model_set if live and live.article.shadow else None,
            shadow=self._shadow.counts,
            shadow_error=self._shadow.error,
            model_swaps=self._selector.swaps,
            config_error=self._selector.error,
            restart_keys=self._selector.restart_keys,
            store_error=store_error,
            roll_id=roll.id if roll else 0,
            roll_name=roll.name if roll else "",
            roll_start_mm=roll.start_mm if roll else 0.0,
            position_mm=self._coverage.front_mm - roll.start_mm if roll else 0.0,
            width_mm=roll.width_mm if roll else 0.0,
            roll_defects=self._defects.roll_count,
            defects=dict(self._defects.label_counts),
            defects_across=dict(self._defects.lane_counts),
            latency_buckets=self._statistics.latency_buckets(),
            latency_sum_s=self._statistics.latency_sum_s,
            restarts=self._statistics.restarts | {"worker": self._rollout.lost_workers},
            bad_messages=bad_messages,
        )

    def _totals(self) -> Totals:
        return Totals(
            run=self._run,
            lines=self._coverage.line_counts,
            areas=self._coverage.areas.counts,
            defects=dict(self._defects.label_counts),
            lanes=dict(self._defects.lane_counts),
            restarts=self._statistics.restarts,
            stops=self._signals.stops,
            first_line_s=self._statistics.first_line_s,
            last_verdict_s=self._statistics.last_verdict_s,
        )

    def _record_result(self, outcome: Outcome, result: StripResult, now_s: float, *, hides: bool) -> set[Reason]:
        """Gives what became of the strip's bands, the provisional ones too."""
        name, start_mm = outcome.camera, self._coverage.recorded_mm(outcome.camera)
        try:
            read = self._readers[name].read(outcome, result, start_mm, self._rolls.boundaries_mm, hides=hides)
        except BadMessage:
            return self._record_unjudged(outcome, Reason.DETECTOR_ERROR)
        for lines, reason in verdicts.line_runs(read.reasons, outcome.lines):
            self._coverage.record(name, lines, reason)

        final, provisional = read.final, read.provisional
        count = len(final) + len(provisional)
        if not self._health.source_waits(name) and not self._flood.admits(count, result.defect_count, now_s):
            final = [mark for mark in final if isinstance(mark, BlindArea)]
            final += merge_findings([mark for mark in read.final if isinstance(mark, WebFinding)])
            provisional = merge_findings(provisional)
        end_mm = self._coverage.recorded_mm(name)
        cuts_mm = [at for at in self._rolls.boundaries_mm if start_mm <= at <= end_mm]
        self._add_marks(name, final, cuts_mm)
        self._tracker.set_provisional(name, provisional)
        if any(at < end_mm for at in cuts_mm):
            self._blind_faults.note_break(name, end_mm)

        if result.verdict:
            picture_mm = result.verdict.overview.width_px * self._cameras[name].mm_per_px
            self._coverage.areas.note_view(name, picture_mm, None if hides else read.edges_mm)
        if hides and result.verdict:
            spans = verdicts.final_spans(result.verdict, outcome.lines)
            self._hides.add(spans, self._cameras[name], result.model, start_mm, outcome.lines)
        if read.edges_mm and start_mm >= self._rolls.present.start_mm:
            self._rolls.add_edges(name, read.edges_mm)
        return set(read.reasons)

    def _add_marks(self, camera: str, marks: list[WebMark], cuts_mm: Sequence[float] = ()) -> None:
        self._tracker.add_final(camera, marks, cuts_mm)
        parts = self._blind_areas.add(camera, (mark for mark in marks if isinstance(mark, BlindArea)))
        self._coverage.areas.add_blind(camera, parts)
        self._blind_faults.add(camera, parts)

    def _break_web(self, camera: str) -> None:
        self._add_marks(camera, self._readers[camera].finish())
        self._blind_faults.note_break(camera, self._coverage.recorded_mm(camera))
        self._tracker.cut(camera, self._coverage.recorded_mm(camera))

    def _record_unjudged(self, outcome: Outcome, reason: Reason) -> set[Reason]:
        self._tracker.keep_provisional(outcome.camera)
        self._coverage.record(outcome.camera, outcome.lines, reason)
        return {reason}

    def _cameras_at_work(self, reporting: str, now_s: float) -> list[str]:
        """Those from which findings may still come."""

        def is_at_work(name: str) -> bool:
            cursor = self._coverage.cursor(name)
            return cursor.started and not cursor.finished and self._health.is_alive(name, now_s)

        return [
            name
            for name in self._cameras
            if name == reporting or is_at_work(name) or self._health.is_awaited(name, now_s)
        ]

    def _settle(self, horizon_mm: float, article: str, now_s: float, wall_s: float) -> None:
        """Every camera at work has reached the horizon."""
        for hole in self._hides.settle(horizon_mm):
            self._tracker.add_final(hole.camera, [hole])
        readers = self._readers.values()
        closed_mm = min(horizon_mm, self._hides.pending_from_mm, *(reader.pending_from_mm for reader in readers))
        tracked, suspects = self._tracker.settle(closed_mm), self._tracker.suspects(horizon_mm)
        for defect, roll_start_mm in self._defects.record(tracked, suspects, article, wall_s):
            self._signals.apply_rules(defect, roll_start_mm, now_s, wall_s, suspect=defect.id in suspects)
        if math.isfinite(horizon_mm):
            self._rolls.forget_before(closed_mm)

    def _interrupt(self, camera: str) -> None:
        self._tracker.keep_provisional(camera)
        self._break_web(camera)
        self._coverage.interrupt(camera, Reason.CAMERA_FAULT if self._health.has_fault(camera) else Reason.SERVICE_DOWN)

    def _begin_roll(self, details: NewRoll, choice: ArticleChoice, wall_s: float) -> None:
        """It starts at the cameras' line of sight."""
        config = choice.setup.config
        details = replace(details, shift=details.shift or shift_at(config.shifts, wall_s))
        if self._rolls.begin(details, choice.name, self._coverage.front_mm, wall_s):
            self._defects.begin_roll()
        else:
            self._coverage.clear_unknown_gaps()
        self._rolls.set_article(choice.name, config.roll_settings(choice.name).model_dump_json())

    def _go_live(self, choice: ArticleChoice, before: ArticleChoice | None, now_s: float, wall_s: float) -> None:
        self._signals.configure(choice.alarm_settings, choice.article.rules or ())
        self._tracker.configure(self._rollout.live_info.join_px, choice.article.min_defect_mm)
        if before is None:
            self._health.begin_startup(now_s)
            self._signals.restart_blind_timer(now_s)
            if not self._rolls.is_open:
                self._begin_roll(NewRoll(), choice, wall_s)
            self._restore_defects()
        if before is None or before.shadow_model_set != choice.shadow_model_set:
            self._shadow.reset()
        self._rolls.set_article(choice.name, choice.setup.config.roll_settings(choice.name).model_dump_json())
        text = f"Running article '{choice.name}' with model {choice.model_set.model}."
        self._events.add("article", text, wall_s)
        if before or self._resumed:
            log.info("%s", text)

    def _restore_defects(self) -> None:
        starts_mm = {roll.id: roll.start_mm for roll in self._rolls.rolls}
        for defect in self._unsettled_at_start:
            if (start_mm := starts_mm.get(defect.roll_id)) is not None:
                self._tracker.restore(defect.id, defect.state, self._defects.restore(defect, start_mm))
                self._signals.restore(defect, start_mm)

    def _check_health(self, store_error: str, now_s: float, wall_s: float) -> None:
        others = (Condition(Fault.STORE, store_error), Condition(Fault.CONFIG_REFUSED, self._selector.error))
        picture_faults = self._picture_faults(now_s)
        self._health.update(
            now_s,
            workers=len(self._rollout.ready_workers()),
            machine_running=self._inputs.machine_running,
            others=[other for other in (*others, *picture_faults) if other.text],
        )
        condition = self._health.condition
        self._fault_log.update(condition, picture_faults, wall_s)
        if condition.fault not in ASKED_FOR:
            self._signals.stop_if_blind(condition, now_s, wall_s)

    def _picture_faults(self, now_s: float) -> list[Condition]:
        return self._health.picture_faults(now_s) + self._blind_faults.update(now_s, self._rolls.present.width_mm)

    def _warning(self, now_s: float) -> bool:
        return self._signals.warning(now_s) or self._health.condition.fault not in (Fault.NONE, Fault.STARTING)
