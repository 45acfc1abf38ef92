"""The `Camera` for a GenICam device: it joins the connection, the buffers and the position tracker."""

import time
from collections import deque

import numpy as np

from flawline_drivers.camera.base import Frame, Lost, Pixels
from flawline_drivers.camera.genicam.buffers import BufferReader, DecodedBuffer
from flawline_drivers.camera.genicam.connection import CameraConnection
from flawline_drivers.camera.genicam.features import Features
from flawline_drivers.camera.genicam.position import MAX_LINES_PER_SCAN, EncoderTracker, LineCountTracker, WebEvents
from flawline_drivers.camera.genicam.producers import link_errors
from flawline_drivers.camera.genicam.setup import set_up
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.errors import DeviceError

GATHER_S = 0.01
"""Frames that come faster than this are handed on as one."""
HOLD_S = 0.05
"""The longest that a frame is held back while it waits for the next frame's encoder count."""
PING_AFTER_S = 0.4
SILENCE_S = 2.0


class GenicamCamera:
    waits = False

    def __init__(self, settings: GenicamSettings) -> None:
        self._settings = settings
        encoder = settings.encoder
        self._connection = CameraConnection(settings.producer, settings.serial)
        self._acquirer = self._connection.acquirer
        try:
            with link_errors():
                features = Features(self._acquirer.remote_device.node_map)
                self._stream = set_up(features, settings)
                self._buffers = BufferReader(self._acquirer, features, self._stream, encoder.chunk if encoder else None)
        except DeviceError:
            self.close()
            raise
        self._tracker = (
            EncoderTracker(encoder.mm_per_count / settings.mm_per_line, encoder.bits) if encoder else LineCountTracker()
        )
        rate_hz = None if encoder else self._stream.line_rate_hz
        self.top_speed_mm_s = rate_hz and MAX_LINES_PER_SCAN * rate_hz * settings.mm_per_line
        self._events: deque[Pixels | Lost] = deque()
        self._fetched_s = self._pinged_s = self._gathered_s = 0.0
        if settings.speed_mm_s:
            self.set_speed(settings.speed_mm_s)

    def read(self, timeout_s: float) -> Frame | Lost | None:
        if not self._events:
            with link_errors():
                self._gather(timeout_s)
        if not self._events:
            return None
        first = self._events.popleft()
        if isinstance(first, Lost):
            return first
        frames = [first]
        while self._events and not isinstance(following := self._events[0], Lost):
            frames.append(following)
            self._events.popleft()
        origin = self._tracker.first_reading if isinstance(self._tracker, EncoderTracker) else None
        origin_mm = None if origin is None else origin * self._settings.mm_per_line
        return Frame(np.concatenate(frames) if len(frames) > 1 else first, self._fetched_s, encoder_origin_mm=origin_mm)

    def set_speed(self, speed_mm_s: float) -> None:
        if isinstance(self._tracker, LineCountTracker) and (rate_hz := self._stream.line_rate_hz):
            self._tracker.lines_per_scan = speed_mm_s / self._settings.mm_per_line / rate_hz

    def close(self) -> None:
        self._connection.close()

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
                self._check_silence(now_s)
            if now_s >= deadline_s or (self._events and now_s - self._gathered_s >= GATHER_S):
                self._gathered_s = now_s
                return

    def _track(self, item: DecodedBuffer | Lost) -> WebEvents:
        if isinstance(item, Lost):
            return self._tracker.add_lost(item.lines, item.reason)
        if isinstance(self._tracker, EncoderTracker):
            return self._tracker.add_frame(item.pixels, item.counts)
        return self._tracker.add_frame(item.pixels)

    def _check_silence(self, now_s: float) -> None:
        """No frames means a stopped web only if the camera waits for a trigger, and still answers."""
        stream, silent_s = self._stream, now_s - self._fetched_s
        if self._connection.is_gone():
            raise DeviceError("the camera does not answer. Check its power and cable.")
        if min(silent_s, now_s - self._pinged_s) >= PING_AFTER_S:
            self._pinged_s = now_s
            self._connection.ping()
        if stream.triggers:
            if isinstance(self._tracker, EncoderTracker) and silent_s >= HOLD_S:
                self._events += self._tracker.release()
        elif stream.line_rate_hz and silent_s > SILENCE_S + stream.height / stream.line_rate_hz:
            raise DeviceError(
                "the camera runs free, but sends no frames. Check the firewall, and that GevSCPSPacketSize "
                "fits the network."
            )
