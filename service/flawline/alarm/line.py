"""The line's logic: messages in; records, signals and orders out."""

import logging
import math
from contextlib import suppress

from flawline.alarm.coverage import CoverageRecorder
from flawline.alarm.defects import UNSETTLED, DefectRecorder, DefectUpdates
from flawline.alarm.events import EventLog
from flawline.alarm.fault_log import ASKED_FOR, FaultLog
from flawline.alarm.gaps import GapRecorder
from flawline.alarm.health import Condition, Health
from flawline.alarm.motion import MotionSignals
from flawline.alarm.outcomes import OutcomeRecorder
from flawline.alarm.pending import PendingRecords
from flawline.alarm.roll_changes import RollChanges
from flawline.alarm.rollout import ArticleChoice, Rollout
from flawline.alarm.rolls import RollRecorder
from flawline.alarm.selector import Selector
from flawline.alarm.shadow import ShadowCounter
from flawline.alarm.signals import Signals
from flawline.alarm.statistics import RunStatistics
from flawline.alarm.stops import StopLatch
from flawline.alarm.tracker import Tracker
from flawline.config import LineConfig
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
)
from flawline.reasons import Reason
from flawline.store.records import Defect, Record, State, Totals
from flawline_drivers.plc.base import Fault, Inputs, Outputs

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
        self._defects = DefectRecorder(state, totals, pixel_mm, rolls, records)
        self._outcomes = OutcomeRecorder(
            state, config.cameras, self._tracker, rolls, self._coverage, self._events, records
        )
        self._stops = StopLatch(state, totals, self._events, records)
        self._signals = Signals(self._stops, self._events)
        self._motion = MotionSignals(state.motion, config.cameras, uses_speed="speed_mm_s" in config.motion_signals)
        self._has_motion_signal = bool(config.motion_signals)
        self._gaps = GapRecorder(state, rolls, self._coverage, self._motion, self._events, records)
        self._roll_changes = RollChanges(state.roll_start, rolls, self._coverage, self._gaps, self._defects)
        self._health = Health({camera.name: camera.mm_per_line for camera in config.cameras})
        self._fault_log = FaultLog(self._events)
        self._shadow = ShadowCounter(rolls, self._events)
        self._statistics = RunStatistics(totals)
        self._inputs = Inputs()
        self._unsettled_at_start = [defect for defect in stored if defect.state in UNSETTLED]
        self._new_roll_asked, self._article_asked, self._loss = state.new_roll_asked, state.article_asked, state.loss
        self._article_withdrawn = False
        self._defects.queue_untaken(stored)
        self._statistics.note_start("alarm", is_restart=self._resumed)

    @property
    def finished(self) -> bool:
        return self._coverage.finished

    @property
    def has_unrecorded_lines(self) -> bool:
        return self._coverage.has_unrecorded_lines

    def source_waits(self, camera: str) -> bool:
        """Whether it gives lines only as fast as they are taken, as a replay can."""
        return camera in self._cameras and self._health.source_waits(camera)

    def handle_camera(self, status: CameraStatus, now_s: float, wall_s: float) -> CameraOrders | None:
        """Orders for the camera, once the line has an article."""
        name, live, coverage = status.camera, self._rollout.live, self._coverage
        if name not in self._cameras:
            raise BadMessage(f"there is no camera '{name}'")
        if live is None:
            return None
        if status.session != coverage.cursor(name).session and status.phase in ("opening", "ready"):
            self._statistics.note_start("acquisition", is_restart=self._health.has_reported(name))
            self._interrupt(name, wall_s)
            coverage.begin_session(name, status.session)
        if accepted := coverage.accept_status(status):
            self._health.note_camera(status, now_s)
            self._statistics.note_first_line(status.first_line_s)
            self._motion.note_camera(status, wall_s)
            if status.phase == "ready" and not coverage.cursor(name).started and self._health.cameras_may_start(now_s):
                self._start_camera(status)
            if coverage.cursor(name).started:
                self._gaps.note_status(status, wall_s)
        cursor = coverage.cursor(name)
        return CameraOrders(
            acked=cursor.sequence if accepted else 0,
            resume_line=coverage.recorded_lines(name),
            origin_mm=cursor.origin_mm if cursor.started else None,
            model_set=live.model_set.key,
            context_lines=self._rollout.live_info.context_lines,
            workers=self._rollout.ready_workers(),
            light=live.article.light,
            speed_mm_s=self._motion.for_camera(name).speed_mm_s,
            start_again=not accepted,
            finish_now=self._roll_changes.holds_back_verdicts(name, wall_s),
        )

    def handle_outcome(self, outcome: Outcome, now_s: float, wall_s: float) -> bool:
        """False for an outcome that is out of turn."""
        if (live := self._rollout.live) is None or not self._coverage.accept_outcome(outcome):
            return False
        name = outcome.camera
        self._statistics.note_verdict(now_s)
        waits = self._health.source_waits(name)
        reasons = self._outcomes.record(outcome, now_s, wall_s, hides=live.article.hides, source_waits=waits)
        for reason in reasons - {Reason.INSPECTED}:
            self._health.note_not_inspected(name, reason, now_s)
        horizon_mm = min(self._coverage.recorded_mm(each) for each in self._cameras_at_work(name, now_s))
        self._settle(horizon_mm, live.name, now_s, wall_s)
        return True

    def handle_command(self, command: Command, now_s: float, wall_s: float) -> None:
        """Raises LineError if the command cannot be carried out."""
        if isinstance(command, Acknowledge):
            self._signals.acknowledge(command.stop_number, now_s, wall_s)
            if command.stop_number is None or command.loss == self._loss:
                self._loss = ""
            return
        if (live := self._rollout.live) is None:
            raise still_starting()
        match command:
            case NewRoll():
                self._roll_changes.new_roll(command, live, wall_s, is_switching=bool(self._selector.switching_to))
            case ChooseArticle():
                self._selector.choose(command.name, now_s)
            case ShadowReport():
                self._shadow.add(command, wall_s)

    def note_loss(self, text: str, wall_s: float) -> None:
        """The store has lost records or set a file aside. That is a fault until a person acknowledges it."""
        self._loss = text
        self._events.add("loss", text, wall_s)
        log.error("%s", text)

    def step(self, inputs: Inputs, store_error: str, now_s: float, wall_s: float) -> Outputs:
        """Take the PLC's inputs, let time pass, and give the signals."""
        self._take_inputs(inputs, now_s, wall_s)
        before = self._rollout.live
        if choice := self._selector.advance(now_s):
            self._go_live(choice, before, now_s, wall_s)
        if (live := self._rollout.live) is None:
            return Outputs(stop_request=bool(self._stops.latched), stop_number=self._stops.number)
        self._carry_out_requests(now_s, wall_s)
        self._coverage.areas.settle()
        self._check_health(store_error, now_s, wall_s)
        front_mm, roll, condition = self._coverage.front_mm, self._rolls.present, self._health.condition
        return Outputs(
            inspection_ok=condition.inspection_ok,
            warning=self._warning(now_s),
            stop_request=bool(self._stops.latched),
            stop_number=self._stops.number,
            boxes_lost=self._defects.boxes_lost,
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
            self._interrupt(name, wall_s)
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
            blind_areas=self._outcomes.blind_areas.open,
            roll_defects=self._defects.roll_count,
            last_ids=self._records.last_ids,
            boxes_taken=self._defects.boxes_taken,
            stops=self._stops.latched,
            loss=self._loss,
            motion=self._motion.history,
            gaps=self._gaps.gaps,
            last_counts=self._gaps.last_counts,
            roll_start=self._roll_changes.start,
            new_roll_asked=self._new_roll_asked,
            article_asked=self._article_asked or self._selector.switching_to,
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
            stop_reason=self._stops.reason,
            stop_number=self._stops.number,
            stops=self._stops.count,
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
            loss=self._loss,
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
            stops=self._stops.count,
            first_line_s=self._statistics.first_line_s,
            last_verdict_s=self._statistics.last_verdict_s,
        )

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
        (tracked, closed_mm), suspects = self._outcomes.settle(horizon_mm), self._tracker.suspects(horizon_mm)
        for defect, roll_start_mm in self._defects.record(tracked, suspects, article, wall_s):
            self._signals.apply_rules(defect, roll_start_mm, now_s, wall_s, suspect=defect.id in suspects)
        if math.isfinite(horizon_mm):
            self._rolls.forget_before(closed_mm)

    def _start_camera(self, status: CameraStatus) -> None:
        if self._coverage.start(status.camera, source_waits=status.waits):
            self._gaps.note_caught_up(status.camera)

    def _interrupt(self, camera: str, wall_s: float) -> None:
        self._tracker.keep_provisional(camera)
        self._outcomes.break_web(camera)
        reason = Reason.CAMERA_FAULT if self._health.has_fault(camera) else Reason.SERVICE_DOWN
        if self._coverage.interrupt(camera, reason):
            self._gaps.note_interruption(camera, reason, wall_s)

    def _take_inputs(self, inputs: Inputs, now_s: float, wall_s: float) -> None:
        """What needs an article waits, in the state too, until the line has one."""
        self._inputs = inputs
        self._motion.update(inputs, wall_s)
        self._defects.note_taken(inputs.boxes_taken)
        self._new_roll_asked |= inputs.new_roll
        if inputs.article_number is not None:
            self._article_withdrawn = inputs.article_number == 0
        self._article_asked = inputs.article_number or self._article_asked
        if inputs.acknowledge:
            self._signals.acknowledge(inputs.stop_seen, now_s, wall_s)

    def _carry_out_requests(self, now_s: float, wall_s: float) -> None:
        """The article comes first, so that a roll that is asked for with it runs as that article."""
        if self._article_asked:
            with suppress(LineError):  # The config has lost the article since an earlier process was asked for it.
                self._selector.choose(self._article_asked, now_s)
        if self._article_withdrawn:
            self._selector.withdraw_request()
        if self._new_roll_asked:
            self.handle_command(NewRoll(), now_s, wall_s)
        self._new_roll_asked, self._article_asked, self._article_withdrawn = False, 0, False
        if not self._selector.switching_to:
            self._roll_changes.note_no_switch()

    def _go_live(self, choice: ArticleChoice, before: ArticleChoice | None, now_s: float, wall_s: float) -> None:
        self._signals.configure(choice.alarm_settings, choice.article.rules or ())
        self._tracker.configure(self._rollout.live_info.join_px, choice.article.min_defect_mm)
        self._roll_changes.run_article(choice, wall_s, is_switching=bool(self._article_asked))
        if before is None:
            self._health.begin_startup(now_s)
            self._signals.restart_blind_timer(now_s)
            self._restore_defects()
        if before is None or before.shadow_model_set != choice.shadow_model_set:
            self._shadow.reset()
        text = f"Running article '{choice.name}' with model {choice.model_set.model}."
        has_other_rules = self._selector.has_changed_rules
        if has_other_rules:
            stops = sum(rule.action == "stop" for rule in choice.article.rules or ())
            text += f" The rules have changed, and {stops} of them can stop the machine."
        self._events.add("article", text, wall_s)
        if before or self._resumed or has_other_rules:
            log.info("%s", text)

    def _restore_defects(self) -> None:
        starts_mm = {roll.id: roll.start_mm for roll in self._rolls.rolls}
        for defect in self._unsettled_at_start:
            if (start_mm := starts_mm.get(defect.roll_id)) is not None:
                self._tracker.restore(defect.id, defect.state, self._defects.restore(defect, start_mm))
                self._signals.restore(defect, start_mm)

    def _check_health(self, store_error: str, now_s: float, wall_s: float) -> None:
        others = (
            Condition(Fault.STORE, store_error or self._loss),
            Condition(Fault.CONFIG_REFUSED, self._selector.error),
        )
        picture_faults = self._picture_faults(now_s)
        self._health.update(
            now_s,
            workers=len(self._rollout.ready_workers()),
            motions={name: self._motion.for_camera(name) for name in self._cameras},
            others=[other for other in (*others, *picture_faults) if other.text],
        )
        for name, cause in self._health.gap_causes(now_s).items():
            # With no signal to wait for, every stop of the loom would leave a gap.
            self._gaps.update(name, cause if self._has_motion_signal else None, wall_s)
        condition = self._health.condition
        self._fault_log.update(condition, picture_faults, wall_s)
        if condition.fault not in ASKED_FOR:
            self._signals.stop_if_blind(condition, now_s, wall_s)

    def _picture_faults(self, now_s: float) -> list[Condition]:
        return self._health.picture_faults(now_s) + self._outcomes.blind_faults.update(
            now_s, self._rolls.present.width_mm
        )

    def _warning(self, now_s: float) -> bool:
        return self._signals.warning(now_s) or self._health.condition.fault not in (Fault.NONE, Fault.STARTING)
