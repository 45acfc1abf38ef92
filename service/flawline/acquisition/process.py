"""The acquisition process's loop."""

import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import zmq
from msgspec.structs import replace

from flawline.acquisition.backlog import Backlog
from flawline.acquisition.feed import StripFeed
from flawline.acquisition.reader import CameraReader
from flawline.config import LineConfig
from flawline.errors import ends_the_line
from flawline.ipc import sockets
from flawline.ipc.messages import (
    STRIPS_PER_WORKER,
    CameraOrders,
    CameraPhase,
    CameraStatus,
    PixelLayout,
    StripHeader,
    StripResult,
    TapHeader,
)
from flawline.ipc.shared_memory import StripBuffer
from flawline.ipc.sockets import Inbox, LineAddress
from flawline.runtime.heartbeat import Heartbeat
from flawline_drivers.camera.base import End, Frame, Lost
from flawline_drivers.errors import DeviceError
from flawline_models.core.strips import Strip

STATUS_S = 0.04
ALARM_SILENT_S = 20.0
"""After this long alone the process starts again, so that its backlog cannot grow without end."""
MAX_UNCONFIRMED = 200
MAX_UNCONFIRMED_PICTURES = 1000
"""A source that can wait is held back while the alarm is this many outcomes or pictures behind."""


def main(config: LineConfig, heartbeat: Heartbeat, index: int, buffers: Sequence[StripBuffer]) -> None:
    """Returns when the source has ended or the process was told to stop. A camera's error is raised after draining."""
    _Acquisition(config, index, heartbeat, buffers).run()


class _Acquisition:
    def __init__(self, config: LineConfig, index: int, heartbeat: Heartbeat, buffers: Sequence[StripBuffer]) -> None:
        self._heartbeat, self._buffers = heartbeat, buffers
        self._config, self._camera, self._session = config, config.cameras[index], uuid.uuid4().hex[:12]
        self._workers = Inbox(sockets.bind(zmq.ROUTER, config, f"strips-{index}", "workers", 1 + index))
        self._tap = sockets.bind(zmq.PUB, config, f"tap-{index}", queue=16)
        self._alarm = Inbox(sockets.connect(LineAddress(config), LineAddress(config).to_alarm()))
        self._poller = zmq.Poller()
        for inbox in (self._workers, self._alarm):
            self._poller.register(inbox.socket, zmq.POLLIN)
        self._backlog = Backlog(self._camera.name, self._session)
        self._feed = StripFeed(self._backlog, config.inspection.strip_lines, config.inspection.max_wait_s)
        self._reader: CameraReader | None = None
        self._ready_workers: dict[str, list[str]] = {}
        self._origin_mm: float | None = None
        self._ending: End | Exception | None = None
        self._newest: Frame | None = None
        self._heard_s, self._status_sent_s = time.monotonic(), 0.0

    def run(self) -> None:
        heartbeat = self._heartbeat
        while self._ending is None or self._backlog:
            self._poller.poll(int(STATUS_S * 1000))
            heartbeat.beat()
            now_s = time.monotonic()
            self._receive(now_s)
            if heartbeat.stopping:
                if self._reader is None or not self._reader.is_open:
                    return
                self._reader.stop()
            self._take_frames(now_s)
            self._dispatch(now_s)
            if now_s - self._status_sent_s >= STATUS_S:
                self._send_status(self._phase(), now_s)
                if self._reader and not self._reader.waits:
                    self._backlog.shed(now_s, have_workers=bool(self._ready_workers))
                self._backlog.recall(self._ready_workers, now_s)
        self._send_last_status("finished" if isinstance(self._ending, End) and not heartbeat.stopping else "draining")
        if isinstance(self._ending, Exception):
            raise self._ending

    def _receive(self, now_s: float) -> None:
        for worker, result, _ in self._workers.take():
            if isinstance(result, StripResult):
                for buffer in self._buffers:
                    buffer.release(worker.decode(errors="replace"), result.job)
                self._backlog.answer(result)
        for _, orders, _ in self._alarm.take():
            if isinstance(orders, CameraOrders):
                self._heard_s = now_s
                self._apply_orders(orders, now_s)
        if self._reader and now_s - self._heard_s > ALARM_SILENT_S:
            raise DeviceError("the alarm process does not answer")

    def _apply_orders(self, orders: CameraOrders, now_s: float) -> None:
        if orders.start_again:
            raise DeviceError("the alarm process has lost track of this camera")
        self._backlog.confirm(orders.acked, now_s)
        if self._reader is None:
            self._reader = CameraReader(self._config, self._camera.name, orders.light, orders.resume_line)
            self._poller.register(self._reader.wakeup_fd, zmq.POLLIN)
        if orders.finish_now and not self._reader.waits:
            self._feed.finish(now_s)
        self._reader.speed_mm_s = orders.speed_mm_s
        self._feed.use_model_set(orders.model_set, orders.context_lines)
        self._ready_workers, self._reader.levels = orders.workers, orders.light
        if orders.origin_mm is not None:
            self._origin_mm = orders.origin_mm
            self._reader.go.set()

    def _take_frames(self, now_s: float) -> None:
        if (reader := self._reader) is None:
            return
        with suppress(BlockingIOError):
            os.eventfd_read(reader.wakeup_fd)
        reader.check(now_s)
        while reader.events and self._ending is None:
            match event := reader.events.popleft():
                case Frame():
                    position_mm = (self._origin_mm or 0) + self._feed.captured * self._camera.mm_per_line
                    header = TapHeader(position_mm, PixelLayout.of(event.pixels), event.break_after)
                    sockets.send(self._tap, header, payload=event.pixels)
                    self._feed.add(event, workers=len(self._ready_workers))
                    self._newest = event
                case Lost():
                    self._feed.lose(event, now_s)
                case _:
                    self._feed.finish(now_s)
                    self._ending = event
        if not reader.waits:
            self._feed.send_overdue(now_s)
        elif (
            self._backlog.unjudged <= STRIPS_PER_WORKER * len(self._ready_workers)
            and len(self._backlog) < MAX_UNCONFIRMED
            and self._backlog.pictures < MAX_UNCONFIRMED_PICTURES
        ):
            reader.wanted.set()
        else:
            reader.wanted.clear()

    def _dispatch(self, now_s: float) -> None:
        for outcome in self._backlog.outcomes(now_s):
            sockets.send(self._alarm.socket, outcome)
        self._backlog.assign(self._ready_workers, self._send_strip, now_s)

    def _send_strip(self, worker: str, header: StripHeader, strip: Strip) -> bool:
        header = replace(header, source_waits=bool(self._reader and self._reader.waits))
        for buffer in self._buffers:
            if (slot := buffer.write(worker, header.job, strip.pixels)) is not None:
                if not (sent := sockets.send(self._workers.socket, replace(header, slot=slot), worker.encode())):
                    buffer.release(worker, header.job)
                return sent
        return sockets.send(self._workers.socket, header, worker.encode(), strip.pixels)

    def _phase(self) -> CameraPhase:
        if self._origin_mm is None:
            return "ready" if self._reader and self._reader.is_open and self._ending is None else "opening"
        return "running" if self._ending is None else "draining"

    def _send_status(self, phase: CameraPhase, now_s: float) -> None:
        self._status_sent_s, reader = now_s, self._reader
        line = self._newest.pixels[-1, ::16] if self._newest else np.zeros(1, np.uint8)
        reported_on_exit = ends_the_line(self._ending, restarted=self._heartbeat.restarted)
        status = CameraStatus(
            camera=self._camera.name,
            session=self._session,
            phase=phase,
            waits=bool(reader and reader.waits),
            captured=self._feed.captured,
            acked=self._backlog.acked,
            first_line_s=reader.first_line_s if reader else None,
            delay_s=self._backlog.delay_s(now_s),
            fault=str(self._ending) if isinstance(self._ending, Exception) and not reported_on_exit else "",
            light_fault=reader.light_fault if reader else "",
            light_gain=reader.light_gain if reader else 1.0,
            brightness=float(line.mean()) / np.iinfo(line.dtype).max,
            top_speed_mm_s=reader.top_speed_mm_s if reader else None,
            encoder_origin_mm=self._newest.encoder_origin_mm if self._newest else None,
        )
        sockets.send(self._alarm.socket, status)

    def _send_last_status(self, phase: CameraPhase) -> None:
        self._send_status(phase if self._origin_mm is not None else "opening", time.monotonic())
        self._alarm.socket.poll(200)
        time.sleep(STATUS_S)
        if self._reader:
            self._reader.join()
