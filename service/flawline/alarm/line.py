"""The line's logic: messages in; records, signals and orders out."""

import logging
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable

from flawline.alarm.articles import Selector
from flawline.alarm.defects import DefectDesk
from flawline.alarm.health import ENDING, Health
from flawline.alarm.hides import HideDesk
from flawline.alarm.ledger import Ledger
from flawline.alarm.reading import FloodGate, Reading, edge_sums, read_verdict
from flawline.alarm.rollout import Choice
from flawline.alarm.signals import Signals
from flawline.config import LineConfig
from flawline.config.setup import Setup
from flawline.errors import LineError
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
)
from flawline.store.records import Defect, State, Totals
from flawline_drivers.plc.base import Fault, Inputs, Outputs

START_S = 10.0
"""Cameras start together, unless one keeps the others waiting this long."""
MAX_ROLL_NAME = 200
SHADOW_EVENTS = 1000
"""Disagreements that are stored for each shadow model; later ones are only counted."""

log = logging.getLogger(__name__)


class Line:
    def __init__(
        self, config: LineConfig, state: State, run: str, unsettled: list[Defect], last_good: Callable[[], Setup | None]
    ) -> None:
        self._resumed = state.totals is not None and state.totals.run == run
        self.totals = state.totals = state.totals if state.totals and self._resumed else Totals(run)
        self.state = state
        self.cameras = {camera.name: camera for camera in config.cameras}
        self.ledger = Ledger(state, self.totals, config.cameras)
        self.health = Health(list(self.cameras))
        self.signals = Signals(state, self.totals, config.alarm)
        self.selector = Selector(config, state, last_good)
        pixel_mm = (config.cameras[0].mm_per_px, config.cameras[0].mm_per_line)
        self.desk = DefectDesk(state, self.totals, self.ledger, self.signals, pixel_mm)
        self.hides = HideDesk(state, self.ledger)
        self.inputs = Inputs()
        self.fault, self.fault_text = Fault.STARTING, "starting"
        self.shadow: Counter[str] = Counter()
        self.shadow_error = ""
        self._unsettled = unsettled
        self._flood = FloodGate()
        self._live: Choice | None = None
        self._live_since_s = self._seeing_s = math.inf
        self._asked_article: int | None = None
        self._restarted("alarm", self._resumed)

    def hear_camera(self, status: CameraStatus, now_s: float) -> CameraOrders | None:
        """Orders for the camera, once the line has an article."""
        name = status.camera
        if name not in self.cameras:
            raise BadMessage(f"there is no camera '{name}'")
        if self._live is None:
            return None
        if status.session != self.state.cursors[name].session and status.phase in ("opening", "ready"):
            self._restarted("acquisition", self.health.cameras[name].status is not None)
            self._interrupt(name)
            self.ledger.begin_session(name, status.session)
        cursor = self.state.cursors[name]
        lost_track = status.session != cursor.session or status.acked > cursor.sequence
        if not lost_track:
            self.health.cameras[name].hear(status, cursor.pitch_mm, now_s)
            cursor.captured, cursor.finished = max(cursor.captured, status.captured), status.phase == "finished"
            self.totals.first_line_s = self.totals.first_line_s or status.first_line_s
            if status.phase == "ready" and not cursor.started and self._may_start(now_s):
                if not (status.waits and self.totals.lines[name]):
                    self.ledger.catch_up(name, "camera fault")
                cursor.started = True
        return CameraOrders(
            acked=0 if lost_track else cursor.sequence,
            resume_line=sum(self.totals.lines[name].values()),
            origin_mm=cursor.origin_mm if cursor.started else None,
            plan=self._live.plan.key,
            context_lines=self.selector.rollout.traits.context_lines,
            workers=self.selector.rollout.crew(),
            light=self._live.article.light,
            speed_mm_s=self.cameras[name].web_speed_mm_s(
                self.inputs.speed_mm_s, machine_running=self.inputs.machine_running
            ),
            start_again=lost_track,
        )

    def take_outcome(self, outcome: Outcome, now_s: float, wall_s: float) -> bool:
        """False for an outcome that is out of turn: it was booked before, or will come again."""
        name, cursor = outcome.camera, self.state.cursors.get(outcome.camera)
        if not self._live or not cursor or (outcome.session, outcome.sequence) != (cursor.session, cursor.sequence):
            return False
        cursor.sequence += 1
        self.totals.last_verdict_s = now_s
        reading, reason, start_mm = None, outcome.reason, self.ledger.booked_mm(name)
        if outcome.verdict:
            try:
                hides = self._live.article.hides
                reading = read_verdict(outcome, outcome.verdict, self.cameras[name], start_mm, hides=hides)
            except BadMessage:
                reason = "detector error"
        if reading and outcome.verdict:
            status = self.health.cameras[name].status
            waits = status is not None and status.waits
            if self._live.article.hides:
                self.hides.add(reading.spans, self.cameras[name], start_mm, outcome.lines)
            self._book(name, reading if waits else self._flood.admit(reading, outcome.verdict.parts, now_s))
        else:
            self.desk.tracker.keep_provisional(name)
            self.ledger.book(name, outcome.lines, reason)
        for unseen in reading.reasons if reading else (reason,):
            self.health.note_unseen(name, unseen, now_s)
        if outcome.break_after:
            self.desk.tracker.stitcher.cut(self.ledger.booked_mm(name), name)
        horizon_mm = self._horizon_mm(now_s, name)
        self.desk.settle(horizon_mm, now_s, wall_s)
        self.hides.settle(horizon_mm)
        self.ledger.forget_rolls(horizon_mm)
        return True

    def obey(self, command: Command, now_s: float, wall_s: float) -> None:
        """Raises LineError if the command cannot be carried out."""
        if self._live is None:
            raise LineError("The line is still starting. Try again in a moment.")
        match command:
            case Acknowledge():
                if self.state.stop_reason:
                    self.ledger.log("acknowledge", self.state.stop_reason, wall_s)
                self.signals.acknowledge()
                self._seeing_s = now_s
            case NewRoll():
                if len(command.name) > MAX_ROLL_NAME:
                    raise LineError(f"A roll's name has at most {MAX_ROLL_NAME} characters.")
                self.ledger.begin_roll(command.name, self._live.name, wall_s)
            case ChooseArticle():
                self.selector.choose(command.name, now_s)
            case ShadowReport():
                self._note_shadow(command, wall_s)

    def step(self, inputs: Inputs, store_error: str, now_s: float, wall_s: float) -> Outputs:
        """Take the PLC's inputs, let time pass, and give the signals."""
        self.inputs, state = inputs, self.state
        state.boxes_taken = max(state.boxes_taken, inputs.boxes_taken)
        self._asked_article = inputs.article_number or self._asked_article
        if choice := self.selector.advance(now_s):
            self._go_live(choice, now_s, wall_s)
        if self._live is None:
            return Outputs(stop_request=bool(state.stop_reason))
        if inputs.acknowledge:
            self.obey(Acknowledge(), now_s, wall_s)
        if inputs.new_roll:
            self.obey(NewRoll(), now_s, wall_s)
        if self._asked_article:
            self.selector.choose(self._asked_article, now_s)
            self._asked_article = None
        self._judge_health(store_error, now_s, wall_s)
        front_mm, roll = self.ledger.front_mm, self.ledger.roll
        return Outputs(
            inspection_ok=self.inspection_ok,
            warning=self.warning(now_s),
            stop_request=bool(state.stop_reason),
            marker=self.signals.marker(front_mm, now_s),
            fault=self.fault,
            position_mm=front_mm - roll.start_mm,
            article_number=self._live.article.number or 0,
            roll_number=roll.id,
            roll_defects=state.roll_defects,
        )

    @property
    def inspection_ok(self) -> bool:
        return self.fault == Fault.NONE or self.fault >= Fault.STORE

    @property
    def finished(self) -> bool:
        """Whether every camera's source has come to its end."""
        return all(cursor.finished for cursor in self.state.cursors.values())

    def warning(self, now_s: float) -> bool:
        return self.signals.warning(now_s) or self.fault not in (Fault.NONE, Fault.STARTING)

    def close(self, now_s: float, wall_s: float) -> None:
        """Settle what the cameras that have ended left open. One that still runs goes on with the next alarm."""
        if self._live is None or any(camera.running(now_s) for camera in self.health.cameras.values()):
            return
        for name in self.cameras:
            self._interrupt(name)
        self.desk.settle(math.inf, now_s, wall_s)
        self.hides.settle(math.inf)
        if self.finished:
            self.ledger.end_roll(wall_s)

    def _book(self, camera: str, reading: Reading) -> None:
        tracker, sightings, start_mm = self.desk.tracker, reading.final, self.ledger.booked_mm(camera)
        for lines, reason in reading.fates:
            self.ledger.book(camera, lines, reason)
        for boundary_mm in self.ledger.boundaries_mm():
            if start_mm <= boundary_mm <= self.ledger.booked_mm(camera):
                before = bisect_left([sighting.y >= boundary_mm for sighting in sightings], True)
                tracker.add(sightings[:before])
                tracker.stitcher.cut(boundary_mm, camera)
                sightings = sightings[before:]
        tracker.add(sightings)
        tracker.set_provisional(camera, reading.provisional)
        if len(reading.spans) and start_mm >= self.ledger.roll.start_mm:
            self.ledger.note_edges(camera, *edge_sums(reading.spans, self.cameras[camera]))

    def _horizon_mm(self, now_s: float, reporting: str) -> float:
        """No later finding can start before this."""
        return min(
            self.ledger.booked_mm(name)
            for name, cursor in self.state.cursors.items()
            if name == reporting
            or (cursor.started and not cursor.finished and self.health.cameras[name].alive(now_s))
            or (not self.health.cameras[name].status and now_s - self._live_since_s < START_S)
        )

    def _interrupt(self, camera: str) -> None:
        self.desk.tracker.keep_provisional(camera)
        self.desk.tracker.stitcher.cut(self.ledger.booked_mm(camera), camera)
        self.ledger.interrupt(camera, "camera fault" if self.health.cameras[camera].fault else "service down")

    def _may_start(self, now_s: float) -> bool:
        phases = [camera.status and camera.status.phase for camera in self.health.cameras.values()]
        return all(phase not in (None, "opening") for phase in phases) or now_s - self._live_since_s > START_S

    def _go_live(self, choice: Choice, now_s: float, wall_s: float) -> None:
        before, self._live = self._live, choice
        self.signals.settings = choice.setup.config.alarm
        self.desk.use(choice.article, self.selector.rollout.traits.join_px)
        if before is None:
            self._live_since_s = self._seeing_s = now_s
            if not self.state.rolls or self.ledger.roll.ended_at is not None:
                self.ledger.begin_roll("", choice.name, wall_s)
            self.desk.restore(self._unsettled)
        if before is None or before.setup.plan(before.name, shadow=True) != choice.setup.plan(choice.name, shadow=True):
            self.shadow.clear()
        self.ledger.set_article(choice.name)
        text = f"Running article '{choice.name}' with model {choice.plan.model}."
        self.ledger.log("article", text, wall_s)
        if before or self._resumed:
            log.info("%s", text)

    def _judge_health(self, store_error: str, now_s: float, wall_s: float) -> None:
        workers = len(self.selector.rollout.crew())
        faults = list(self.health.faults(now_s, workers=workers, machine_running=self.inputs.machine_running))
        starting = self.fault == Fault.STARTING and now_s - self._live_since_s < START_S
        if starting and any(not (camera.running(now_s) or camera.fault) for camera in self.health.cameras.values()):
            return
        faults += [(Fault.STORE, store_error)] if store_error else []
        faults += [(Fault.CONFIG_REFUSED, self.selector.error)] if self.selector.error else []
        fault, text = min(faults, default=(Fault.NONE, ""))
        if text == ENDING:  # No event and no stop: this was asked for.
            self.fault, self.fault_text = fault, text
            return
        if text != self.fault_text:
            self.ledger.log("fault" if fault else "ok", text, wall_s)
            if fault != Fault.CONFIG_REFUSED:
                log.log(logging.ERROR if fault else logging.INFO, "%s", f"Fault: {text}" if fault else "Inspecting.")
        self.fault, self.fault_text = fault, text
        settings = self.signals.settings
        if self.inspection_ok:
            self._seeing_s = now_s
        elif settings.when_blind == "stop" and now_s - self._seeing_s >= settings.blind_s and self.signals.stop(text):
            self.ledger.log("stop", text, wall_s)

    def _note_shadow(self, report: ShadowReport, wall_s: float) -> None:
        if report.error and report.error != self.shadow_error:
            log.error("The shadow model does not run: %s", report.error)
        self.shadow_error = report.error
        self.shadow.update(lines=report.lines, agreed=report.agreed)
        for found in report.disagreements:
            self.shadow[found.found_by] += 1
            if self.shadow["live"] + self.shadow["shadow"] <= SHADOW_EVENTS:
                along_m = (found.position_mm - self.ledger.roll_at(found.position_mm).start_mm) / 1000
                text = (
                    f"Only the {found.found_by} model found {found.width_mm:.1f} × {found.length_mm:.1f} mm "
                    f"at {along_m:.3f} m, {found.across_mm:.0f} mm across, with score {found.score:.2f}."
                )
                self.ledger.log("shadow", text, wall_s)

    def _restarted(self, role: str, happened: bool) -> None:
        self.totals.restarts[role] = self.totals.restarts.get(role, 0) + happened
