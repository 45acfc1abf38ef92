"""A GenICam camera as a source of new web."""

import logging
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from flawline_drivers.camera.base import Frame, Lost, Pixels, Surroundings
from flawline_drivers.camera.genicam.buffers import Buffers, Scan
from flawline_drivers.camera.genicam.features import Features
from flawline_drivers.camera.genicam.position import MAX_PACE, Counting, Encoder, Events
from flawline_drivers.camera.genicam.producers import GENICAM_ERRORS, connect, reason
from flawline_drivers.camera.genicam.setup import set_up
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.errors import DeviceError

GATHER_S = 0.01
"""Frames that come faster than this are handed on as one."""
HOLD_S = 0.05
PING_AFTER_S = 0.4
ANSWER_S = 1.2
SILENCE_S = 2.0

log = logging.getLogger(__name__)


class GenicamCamera:
    waits = False

    def __init__(self, settings: GenicamSettings) -> None:
        self._settings = settings
        encoder = settings.encoder
        with ExitStack() as stack:
            self._acquirer = stack.enter_context(connect(settings.producer, settings.serial, encoder is not None))
            self._features = Features(self._acquirer.remote_device.node_map)
            try:
                self._stream = set_up(self._features, settings)
                self._buffers = Buffers(self._acquirer, self._features, self._stream, encoder and encoder.chunk)
            except GENICAM_ERRORS as error:
                raise _broken(error) from error
            # A read from a dead camera blocks for as long as its producer likes, so it gets a thread.
            self._pinger = stack.enter_context(ThreadPoolExecutor(1))
            self._resources = stack.pop_all()
        self._tracker = Encoder(encoder.mm_per_count / settings.mm_per_line, encoder.bits) if encoder else Counting()
        self._events: deque[Pixels | Lost] = deque()
        self._ping: Future[None] | None = None
        self._fetched_s = self._pinged_s = self._gathered_s = 0.0
        if settings.speed_mm_s:
            self.set_speed(settings.speed_mm_s)

    def read(self, timeout_s: float) -> Frame | Lost | None:
        if not self._events:
            try:
                self._gather(timeout_s)
            except GENICAM_ERRORS as error:
                raise _broken(error) from error
        if not self._events:
            return None
        first = self._events.popleft()
        if isinstance(first, Lost):
            return first
        run = [first]
        while self._events and not isinstance(following := self._events[0], Lost):
            run.append(following)
            self._events.popleft()
        return Frame(np.concatenate(run) if len(run) > 1 else first, self._fetched_s)

    def set_speed(self, speed_mm_s: float) -> None:
        if isinstance(self._tracker, Counting) and (rate_hz := self._stream.line_rate_hz):
            pace = speed_mm_s / self._settings.mm_per_line / rate_hz
            if pace > MAX_PACE >= self._tracker.pace:
                log.warning("At %g mm/s the web outruns the camera's %g lines/s. Raise the rate.", speed_mm_s, rate_hz)
            self._tracker.pace = pace

    def close(self) -> None:
        self._resources.close()

    def _gather(self, timeout_s: float) -> None:
        if not self._acquirer.is_acquiring():
            self._acquirer.start()
            self._fetched_s = time.monotonic()
        deadline_s = time.monotonic() + timeout_s
        while True:
            found = self._buffers.fetch(min(HOLD_S, deadline_s - time.monotonic()))
            now_s = time.monotonic()
            if found:
                self._fetched_s = now_s
                for item in found:
                    self._events += self._track(item)
            else:
                self._idle(now_s)
            if now_s >= deadline_s or (self._events and now_s - self._gathered_s >= GATHER_S):
                self._gathered_s = now_s
                return

    def _track(self, item: Scan | Lost) -> Events:
        if isinstance(item, Lost):
            return self._tracker.miss(item.lines, item.reason)
        if isinstance(self._tracker, Encoder):
            return self._tracker.frame(item.pixels, item.counts)
        return self._tracker.frame(item.pixels)

    def _idle(self, now_s: float) -> None:
        """No frames means a stopped web only if the camera waits for a trigger, and still answers."""
        stream, silent_s = self._stream, now_s - self._fetched_s
        if stream.triggers:
            if isinstance(self._tracker, Encoder) and silent_s >= HOLD_S:
                self._events += self._tracker.release()
        elif stream.line_rate_hz and silent_s > SILENCE_S + stream.height / stream.line_rate_hz:
            raise DeviceError(
                "the camera runs free, but sends no frames. Check the firewall, and that GevSCPSPacketSize "
                "fits the network."
            )
        if self._ping and self._ping.done():
            ping, self._ping = self._ping, None
            ping.result()
        if self._ping:
            if now_s - self._pinged_s > ANSWER_S:
                raise DeviceError("the camera does not answer. Check its power and cable.")
        elif min(silent_s, now_s - self._pinged_s) >= PING_AFTER_S:
            self._ping, self._pinged_s = self._pinger.submit(self._features.ping), now_s


def open_genicam(settings: GenicamSettings, surroundings: Surroundings) -> GenicamCamera:
    return GenicamCamera(settings)


def _broken(error: Exception) -> DeviceError:
    return DeviceError(f"the link to the camera failed: {reason(error)}. Check its power and cable.")
