"""The acquisition process's loop."""

import os
import time
import uuid
from collections.abc import Container, Sequence
from contextlib import suppress

import numpy as np
import zmq
from msgspec.structs import replace

from flawline.acquisition.backlog import PER_WORKER, Backlog
from flawline.acquisition.feed import Feed
from flawline.acquisition.reader import Reader
from flawline.config import LineConfig
from flawline.errors import ends_the_line
from flawline.ipc import sockets
from flawline.ipc.messages import CameraOrders, CameraPhase, CameraStatus, Layout, StripHeader, StripResult, TapHeader
from flawline.ipc.shared_memory import Tray
from flawline.ipc.sockets import Inbox, Route
from flawline.runtime.heartbeat import Lifeline
from flawline_drivers.camera.base import End, Frame, Lost
from flawline_drivers.errors import DeviceError
from flawline_models.core.strips import Strip

STATUS_S = 0.04
ALARM_SILENT_S = 20.0
"""After this long alone the process starts again, so that its backlog cannot grow without end."""
MAX_UNCONFIRMED = 200
"""A source that can wait is held back while the alarm is this many outcomes behind."""


def main(config: LineConfig, lifeline: Lifeline, index: int, trays: Sequence[Tray]) -> None:
    """Returns when the source has ended or the process was told to stop. A camera's error is raised after draining."""
    _Acquisition(config, index, lifeline, trays).run()


class _Acquisition:
    def __init__(self, config: LineConfig, index: int, lifeline: Lifeline, trays: Sequence[Tray]) -> None:
        self._lifeline, self._trays = lifeline, trays
        self._config, self._camera, self._session = config, config.cameras[index], uuid.uuid4().hex[:12]
        self._workers = Inbox(sockets.bind(zmq.ROUTER, config, f"strips-{index}", "workers", 1 + index))
        self._tap = sockets.bind(zmq.PUB, config, f"tap-{index}", queue=16)
        self._alarm = Inbox(sockets.connect(Route(config), Route(config).to_alarm()))
        self._poller = zmq.Poller()
        for inbox in (self._workers, self._alarm):
            self._poller.register(inbox.socket, zmq.POLLIN)
        self._backlog = Backlog(self._camera.name, self._session)
        self._feed = Feed(self._backlog, config.inspection.strip_lines, config.inspection.max_wait_s)
        self._reader: Reader | None = None
        self._crew: dict[str, list[str]] = {}
        self._origin_mm: float | None = None
        self._ending: End | Exception | None = None
        self._newest: Frame | None = None
        self._heard_s, self._told_s = time.monotonic(), 0.0

    def run(self) -> None:
        lifeline = self._lifeline
        while self._ending is None or self._backlog:
            ready = dict(self._poller.poll(int(STATUS_S * 1000)))
            lifeline.pulse()
            now_s = time.monotonic()
            self._hear(ready, now_s)
            if lifeline.stopping:
                if self._reader is None or not self._reader.is_open:
                    return
                self._reader.stop()
            self._take_frames(now_s)
            self._dispatch(now_s)
            if now_s - self._told_s >= STATUS_S:
                self._tell(self._phase(), now_s)
                if self._reader and not self._reader.waits:
                    self._backlog.shed(now_s, have_workers=bool(self._crew))
                self._backlog.recall(self._crew, now_s)
        self._sign_off("finished" if isinstance(self._ending, End) and not lifeline.stopping else "draining")
        if isinstance(self._ending, Exception):
            raise self._ending

    def _hear(self, ready: Container[object], now_s: float) -> None:
        for worker, verdict, _ in self._workers.take() if self._workers.socket in ready else ():
            if isinstance(verdict, StripResult):
                for tray in self._trays:
                    tray.release(worker.decode(errors="replace"), verdict.job)
                self._backlog.answer(verdict)
        for _, orders, _ in self._alarm.take() if self._alarm.socket in ready else ():
            if isinstance(orders, CameraOrders):
                self._heard_s = now_s
                self._obey(orders, now_s)
        if self._reader and now_s - self._heard_s > ALARM_SILENT_S:
            raise DeviceError("the alarm process does not answer")

    def _obey(self, orders: CameraOrders, now_s: float) -> None:
        if orders.start_again:
            raise DeviceError("the alarm process has lost track of this camera")
        self._backlog.confirm(orders.acked, now_s)
        if self._reader is None:
            self._reader = Reader(self._config, self._camera.name, orders.light, orders.resume_line)
            self._poller.register(self._reader.bell, zmq.POLLIN)
        self._reader.speed_mm_s = orders.speed_mm_s
        self._feed.use_plan(orders.plan, orders.context_lines)
        self._crew, self._reader.levels = orders.workers, orders.light
        if orders.origin_mm is not None:
            self._origin_mm = orders.origin_mm
            self._reader.go.set()

    def _take_frames(self, now_s: float) -> None:
        if (reader := self._reader) is None:
            return
        with suppress(BlockingIOError):
            os.eventfd_read(reader.bell)
        reader.check(now_s)
        while reader.events and self._ending is None:
            match event := reader.events.popleft():
                case Frame():
                    position_mm = (self._origin_mm or 0) + self._feed.captured * self._camera.mm_per_line
                    header = TapHeader(position_mm, Layout.of(event.pixels), event.break_after)
                    sockets.send(self._tap, header, payload=event.pixels)
                    self._feed.add(event, workers=len(self._crew))
                    self._newest = event
                case Lost():
                    self._feed.lose(event, now_s)
                case _:
                    self._feed.finish(now_s)
                    self._ending = event
        if not reader.waits:
            self._feed.hurry(now_s)
        elif self._backlog.unjudged <= PER_WORKER * len(self._crew) and len(self._backlog) < MAX_UNCONFIRMED:
            reader.wanted.set()
        else:
            reader.wanted.clear()

    def _dispatch(self, now_s: float) -> None:
        for outcome in self._backlog.outcomes(now_s):
            sockets.send(self._alarm.socket, outcome)
        self._backlog.assign(self._crew, self._hand_over, now_s)

    def _hand_over(self, worker: str, header: StripHeader, strip: Strip) -> bool:
        for tray in self._trays:
            if (slot := tray.lend(worker, header.job, strip.pixels)) is not None:
                if not (sent := sockets.send(self._workers.socket, replace(header, slot=slot), worker.encode())):
                    tray.release(worker, header.job)
                return sent
        return sockets.send(self._workers.socket, header, worker.encode(), strip.pixels)

    def _phase(self) -> CameraPhase:
        if self._origin_mm is None:
            return "ready" if self._reader and self._reader.is_open and self._ending is None else "opening"
        return "running" if self._ending is None else "draining"

    def _tell(self, phase: CameraPhase, now_s: float) -> None:
        self._told_s, reader = now_s, self._reader
        line = self._newest.pixels[-1, ::16] if self._newest else np.zeros(1, np.uint8)
        told_on_exit = ends_the_line(self._ending, restarted=self._lifeline.restarted)
        status = CameraStatus(
            camera=self._camera.name,
            session=self._session,
            phase=phase,
            waits=bool(reader and reader.waits),
            captured=self._feed.captured,
            acked=self._backlog.acked,
            first_line_s=reader.first_line_s if reader else None,
            delay_s=self._backlog.delay_s(now_s),
            fault=str(self._ending) if isinstance(self._ending, Exception) and not told_on_exit else "",
            light_fault=reader.light_fault if reader else "",
            light_gain=reader.light_gain if reader else 1.0,
            brightness=float(line.mean()) / np.iinfo(line.dtype).max,
        )
        sockets.send(self._alarm.socket, status)

    def _sign_off(self, phase: CameraPhase) -> None:
        self._tell(phase if self._origin_mm is not None else "opening", time.monotonic())
        self._alarm.socket.poll(200)
        time.sleep(STATUS_S)
        if self._reader:
            self._reader.join()
