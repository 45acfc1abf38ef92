"""The alarm process's loop. In each round the journal comes first, then the PLC, then everyone else."""

import signal
import sys
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import zmq

from flawline.acquisition.devices import keyed
from flawline.alarm import views
from flawline.alarm.defects import News, plc_box
from flawline.alarm.latency import Latencies
from flawline.alarm.line import Line
from flawline.alarm.outlets import Outlets
from flawline.alarm.watcher import Watcher
from flawline.config import LineConfig, last_good
from flawline.errors import LineError
from flawline.ipc import sockets
from flawline.ipc.messages import (
    BadMessage,
    CameraStatus,
    Fetch,
    Fetched,
    Message,
    Outcome,
    Request,
    WorkerOrders,
    WorkerStatus,
)
from flawline.ipc.sockets import Inbox
from flawline.runtime.heartbeat import Lifeline
from flawline.store.database import claim_data_dir
from flawline.store.writer import Store
from flawline_drivers.plc import open_plc
from flawline_drivers.plc.base import Inputs, Plc

TICK_S = 0.02
REST_S = 0.008
"""A pause after booking, so that on a fast web several verdicts share the cost of a round."""
CHECKPOINT_S = 0.2
"""The state is journaled this often while it changes with no record to show for it."""


def main(config: LineConfig, lifeline: Lifeline, config_path: Path) -> None:
    # The store's and the PLC's threads then hold up the loop for a millisecond at most.
    sys.setswitchinterval(0.001)
    with ExitStack() as stack:
        claim_data_dir(config.line.data_dir)
        inbox = Inbox(sockets.bind(zmq.ROUTER, config, "alarm", "workers", queue=100))
        watcher = stack.enter_context(closing(Watcher(config_path, config.line.data_dir)))
        signal.signal(signal.SIGHUP, lambda *_: watcher.reload())
        outlets = Outlets(config, as_json=lifeline.as_json)
        stack.callback(outlets.close, lifeline.pulse)
        store = stack.enter_context(closing(Store(config.line.data_dir, config.storage)))
        recall = partial(last_good.recall, config_path, config.line.data_dir)
        line = Line(config, store.state, lifeline.run, store.recent_defects, recall)
        line.selector.saved(watcher.saved.popleft(), time.monotonic())
        with keyed("plc"):
            plc = stack.enter_context(closing(open_plc(config.plc))) if config.plc else None
        _Loop(config, line, inbox, store, plc, outlets, watcher).run(lifeline)
    if line.finished and not line.selector.error:
        last_good.forget(config_path, config.line.data_dir)


class _Loop:
    def __init__(
        self,
        config: LineConfig,
        line: Line,
        inbox: Inbox,
        store: Store,
        plc: Plc | None,
        outlets: Outlets,
        watcher: Watcher,
    ) -> None:
        self._line, self._inbox, self._store = line, inbox, store
        self._plc, self._outlets, self._watcher = plc, outlets, watcher
        self._config = config
        self._latencies = Latencies()
        self._inputs = Inputs()
        self._committed: tuple[object, ...] = ()
        self._committed_s = 0.0

    def run(self, lifeline: Lifeline) -> None:
        state = self._line.state
        roll = state.rolls[-1] if state.rolls and state.rolls[-1].ended_at is None else None
        self._line.desk.news.boxes += [
            defect
            for defect in self._store.recent_defects
            if roll and defect.roll_id == roll.id and defect.box > state.boxes_taken
        ]
        stopping = False
        while not stopping:
            stopping = lifeline.stopping
            lifeline.pulse()
            if self._round():
                time.sleep(REST_S)
        self._line.close(time.monotonic(), time.time())
        self._tell_defects(self._commit(time.monotonic()))
        if self._line.selector.rollout.live:
            self._outlets.print_summary(views.summary(self._line, self._latencies))

    def _round(self) -> bool:
        """True if it booked a verdict."""
        line, rollout = self._line, self._line.selector.rollout
        self._inbox.socket.poll(int(TICK_S * 1000))
        now_s, wall_s = time.monotonic(), time.time()
        replies: dict[bytes, Message] = {}
        requests: list[tuple[bytes, str]] = []
        captured_s = []
        for sender, message, _ in self._inbox.take():
            try:
                match message:
                    case Outcome():
                        if line.take_outcome(message, now_s, wall_s) and message.verdict:
                            captured_s.append(message.captured_s)
                    case CameraStatus():
                        if orders := line.hear_camera(message, now_s):
                            replies[sender] = orders
                    case WorkerStatus():
                        rollout.hear(message, now_s)
                        replies[sender] = WorkerOrders(rollout.plans(), len(line.cameras))
                    case Fetch():
                        sockets.send(self._inbox.socket, Fetched(), sender, rollout.model_file(message.digest))
                    case Request() if now_s < message.expires_s:
                        requests.append((sender, self._carry_out(message, now_s, wall_s)))
            except BadMessage as error:
                self._inbox.refuse(error)
        while self._watcher.saved:
            line.selector.saved(self._watcher.saved.popleft(), now_s)
        outputs = line.step(self._inputs, self._store.error, now_s, wall_s)
        if rollout.live:
            self._watcher.keep(rollout.live.setup)

        news = self._commit(now_s)
        if self._plc:
            for defect in news.boxes:
                self._plc.report(plc_box(defect, self._config.line.classes))
            self._inputs = self._plc.exchange(outputs)
        signalled_s = time.monotonic()
        for at_s in captured_s:
            self._latencies.add(signalled_s - at_s)

        self._tell_defects(news)
        for sender, error_text in requests:
            counts = {"store_error": self._store.error, "bad_messages": self._inbox.refused}
            replies[sender] = views.snapshot(line, self._latencies, now_s, error=error_text, **counts)  # type: ignore[arg-type]
        for sender, reply in replies.items():
            sockets.send(self._inbox.socket, reply, sender)
        return bool(captured_s)

    def _carry_out(self, request: Request, now_s: float, wall_s: float) -> str:
        try:
            if request.command:
                self._line.obey(request.command, now_s, wall_s)
        except LineError as error:
            return str(error)
        return ""

    def _commit(self, now_s: float) -> News:
        """Journal what has changed, before anyone hears of it."""
        line, state = self._line, self._line.state
        news, line.desk.news = line.desk.news, News()
        records, cursors = line.ledger.take_records(), state.cursors.values()
        promised = (state.boxes_taken, *((c.session, c.sequence, c.started, c.finished) for c in cursors))
        waiting = now_s - self._committed_s > CHECKPOINT_S and (
            self._store.error or any(cursor.captured > cursor.booked for cursor in cursors)
        )
        if records or waiting or (state.rolls and promised != self._committed):
            self._store.commit(records, news.pictures)
            self._committed, self._committed_s = promised, now_s
        return news

    def _tell_defects(self, news: News) -> None:
        for defect in news.changes:
            self._outlets.publish(defect)
