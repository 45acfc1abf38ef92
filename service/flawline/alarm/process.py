"""The alarm process's loop. In each round the journal comes first, then the PLC, then everyone else."""

import signal
import sys
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import zmq

from flawline.alarm.config_watcher import ConfigWatcher
from flawline.alarm.defects import DefectUpdates
from flawline.alarm.line import Line
from flawline.alarm.publisher import EventPublisher
from flawline.alarm.rollout import Rollout
from flawline.alarm.selector import Selector
from flawline.config import LineConfig, last_good
from flawline.errors import LineError, config_table
from flawline.ipc import sockets
from flawline.ipc.messages import (
    BadMessage,
    CameraStatus,
    Message,
    ModelFileReply,
    ModelFileRequest,
    Outcome,
    Request,
    StripResult,
    WorkerOrders,
    WorkerStatus,
)
from flawline.ipc.sockets import Inbox
from flawline.quality.upgrade import store_missing_settings
from flawline.runtime.heartbeat import Heartbeat
from flawline.store.database import claim_data_dir
from flawline.store.records import Defect
from flawline.store.writer import Store
from flawline_drivers.plc import open_plc
from flawline_drivers.plc.base import DefectBox, Inputs, Outputs

TICK_S = 0.02
REST_S = 0.008
"""A pause after recording verdicts, so that on a fast web several of them share the cost of a round."""
CHECKPOINT_S = 0.2
"""The state is journaled this often while it changes with no record to show for it."""
STANDSTILL_CHECKPOINT_S = 30.0
"""And this often anyway, so that after a crash it is known until when the web stood still."""


def main(config: LineConfig, heartbeat: Heartbeat, config_path: Path) -> None:
    # The store's and the PLC's threads then hold up the loop for a millisecond at most.
    sys.setswitchinterval(0.001)
    with ExitStack() as stack:
        alarm = _Alarm(config, heartbeat, config_path, stack)
        alarm.run()
    if alarm.ended_cleanly:
        last_good.forget(config_path, config.line.data_dir)


class _Alarm:
    def __init__(self, config: LineConfig, heartbeat: Heartbeat, config_path: Path, stack: ExitStack) -> None:
        """What it opens is closed by `stack`."""
        self._config, self._heartbeat, data_dir = config, heartbeat, config.line.data_dir
        claim_data_dir(data_dir)
        self._inbox = Inbox(sockets.bind(zmq.ROUTER, config, "alarm", "workers", queue=100))
        self._watcher = stack.enter_context(closing(ConfigWatcher(config_path, data_dir)))
        signal.signal(signal.SIGHUP, lambda *_: self._watcher.reload())
        self._publisher = EventPublisher(config, as_json=heartbeat.as_json)
        stack.callback(self._publisher.close, heartbeat.beat)
        self._store = stack.enter_context(closing(Store(data_dir, config.storage)))
        store_missing_settings(config)
        state, stored_defects = self._store.state_at_start, self._store.recent_defects
        self._rollout = Rollout()
        self._selector = Selector(config, state, self._rollout, partial(last_good.recall, config_path, data_dir))
        self._line = Line(config, state, heartbeat.run, stored_defects, self._rollout, self._selector)
        self._take_saved_configs(time.monotonic())
        with config_table("plc"):
            self._plc = stack.enter_context(closing(open_plc(config.plc))) if config.plc else None
        self._inputs = Inputs()
        self._held: dict[tuple[str, str, int], Outcome] = {}
        """Those of a source that can wait, until the store has room for their pictures."""
        self._committed: tuple[object, ...] = ()
        self._committed_s = 0.0

    @property
    def ended_cleanly(self) -> bool:
        """Whether the sources have come to their end, under the config that is saved."""
        return self._line.finished and not self._selector.error

    def run(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._heartbeat.stopping
            self._heartbeat.beat()
            if self._round():
                time.sleep(REST_S)
        self._take_last_commands()
        self._line.close(time.monotonic(), time.time())
        self._publish(self._commit(time.monotonic()))
        if self._rollout.live:
            self._publisher.print_summary(self._line.summary())

    def _take_last_commands(self) -> None:
        """The PLC's driver accepts commands until it is closed."""
        self._line.step(self._inputs, self._store.error, time.monotonic(), time.time())
        if self._plc:
            self._plc.close()
            self._line.step(self._plc.exchange(Outputs()), self._store.error, time.monotonic(), time.time())

    def _round(self) -> bool:
        """True if it recorded a verdict."""
        line, rollout = self._line, self._rollout
        self._inbox.socket.poll(int(TICK_S * 1000))
        now_s, wall_s = time.monotonic(), time.time()
        replies: dict[bytes, Message] = {}
        requests: list[tuple[bytes, str]] = []
        captured_s: list[float] = []
        for sender, message, _ in self._inbox.take():
            try:
                match message:
                    case Outcome() if line.source_waits(message.camera):
                        self._held[message.camera, message.session, message.sequence] = message
                    case Outcome():
                        captured_s += self._record(message, now_s, wall_s)
                    case CameraStatus():
                        if orders := line.handle_camera(message, now_s, wall_s):
                            replies[sender] = orders
                    case WorkerStatus():
                        rollout.note_worker(message, now_s)
                        replies[sender] = WorkerOrders(rollout.model_sets(), len(self._config.cameras))
                    case ModelFileRequest():
                        sockets.send(self._inbox.socket, ModelFileReply(), sender, rollout.model_file(message.digest))
                    case Request() if now_s < message.expires_s:
                        requests.append((sender, self._carry_out(message, now_s, wall_s)))
            except BadMessage as error:
                self._inbox.refuse(error)
        while self._held and not self._store.is_behind:
            captured_s += self._record(self._held.pop(next(iter(self._held))), now_s, wall_s)
        self._take_saved_configs(now_s)
        outputs = line.step(self._inputs, self._store.error, now_s, wall_s)
        if live := rollout.live:
            for text in self._store.take_losses():
                line.note_loss(text, wall_s)
            self._watcher.keep(live.setup)
            self._heartbeat.wants_shadow = live.article.shadow is not None

        updates = self._commit(now_s)
        if self._plc:
            for defect in updates.for_plc:
                self._plc.report(_plc_box(defect, self._config.line.classes))
            for defect in updates.for_subscribers:
                if defect.state == "withdrawn":
                    self._plc.withdraw(defect.id)
            self._inputs = self._plc.exchange(outputs)
        elif updates.for_plc:  # A PLC that is added later is not to get the boxes of old rolls.
            self._inputs = Inputs(boxes_taken=updates.for_plc[-1].box)
        signalled_s = time.monotonic()
        for at_s in captured_s:
            line.note_latency(signalled_s - at_s)
        self._publish(updates)
        for sender, error_text in requests:
            store_error, refused = self._store.error, self._inbox.refused
            replies[sender] = line.snapshot(now_s, error=error_text, store_error=store_error, bad_messages=refused)
        for sender, reply in replies.items():
            sockets.send(self._inbox.socket, reply, sender)
        return bool(captured_s)

    def _record(self, outcome: Outcome, now_s: float, wall_s: float) -> list[float]:
        """Gives the time of its capture, if it is a new verdict."""
        is_new = self._line.handle_outcome(outcome, now_s, wall_s)
        return [outcome.captured_s] if is_new and isinstance(outcome.result, StripResult) else []

    def _take_saved_configs(self, now_s: float) -> None:
        for saved in self._watcher.take_saved():
            self._selector.handle_saved(saved, now_s)

    def _carry_out(self, request: Request, now_s: float, wall_s: float) -> str:
        """Gives the reason if the command was refused."""
        try:
            if request.command:
                self._line.handle_command(request.command, now_s, wall_s)
        except LineError as error:
            return str(error)
        return ""

    def _commit(self, now_s: float) -> DefectUpdates:
        """Journal what has changed, before anyone hears of it."""
        (records, updates), state = self._line.take_changes(), self._line.state()
        sessions = ((each.session, each.sequence, each.started, each.finished) for each in state.cursors.values())
        requests = (state.new_roll_asked, state.article_asked, state.loss, state.motion.last_known)
        acknowledged = (state.boxes_taken, *requests, *sessions)
        is_changing = self._store.error or self._line.has_unrecorded_lines
        checkpoint_due = now_s - self._committed_s > (CHECKPOINT_S if is_changing else STANDSTILL_CHECKPOINT_S)
        if records or ((state.rolls or state.article_asked) and (checkpoint_due or acknowledged != self._committed)):
            self._store.commit(state, records, updates.pictures)
            self._committed, self._committed_s = acknowledged, now_s
        return updates

    def _publish(self, updates: DefectUpdates) -> None:
        for defect in updates.for_subscribers:
            self._publisher.publish(defect)


def _plc_box(defect: Defect, classes: tuple[str, ...]) -> DefectBox:
    """A class's number is its place in `classes`, from 1; any other class is 0."""
    number = classes.index(defect.label) + 1 if defect.label in classes else 0
    place = (defect.across_mm, defect.along_mm, defect.width_mm, defect.length_mm)
    return DefectBox(
        defect.box, defect.id, *place, defect.score, number, defect.label, defect.roll_id, defect.state == "withdrawn"
    )
