"""Listening in on a running line's cameras. A listener that falls behind misses frames, and never slows the line."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import zmq

from flawline.config import LineConfig
from flawline.ipc import sockets
from flawline.ipc.messages import MAX_STRIP_BYTES, TapHeader
from flawline.ipc.sockets import Inbox
from flawline_models.core.strips import Pixels


@dataclass(frozen=True)
class WebSection:
    """Consecutive lines of one camera."""

    position_mm: float
    """Of the first line, on the endless web."""
    pixels: Pixels
    continues: bool = False
    """Whether it follows the piece before it with no break and no line missed."""


class FrameTap:
    def __init__(self, socket: sockets.Socket, pitch_mm: float) -> None:
        self._inbox, self._pitch_mm = Inbox(socket), pitch_mm
        self._next_mm = -1.0

    def read(self, timeout_s: float) -> WebSection | None:
        """The next frame."""
        self._inbox.socket.poll(int(timeout_s * 1000))
        for _, header, payload in self._inbox.take(1):
            if isinstance(header, TapHeader):
                pixels, continues = (
                    header.layout.read(payload),
                    abs(header.position_mm - self._next_mm) < self._pitch_mm / 2,
                )
                self._next_mm = -1.0 if header.break_after else header.position_mm + len(pixels) * self._pitch_mm
                return WebSection(header.position_mm, pixels, continues)
        return None


@contextmanager
def open_tap(config: LineConfig, camera_index: int) -> Iterator[FrameTap]:
    """While it is open, each frame costs the line a copy."""
    with sockets.new_socket(zmq.SUB, MAX_STRIP_BYTES) as socket:
        socket.rcvhwm = 8
        socket.subscribe(b"")
        socket.connect(sockets.local_address(config, f"tap-{camera_index}"))
        yield FrameTap(socket, config.cameras[camera_index].mm_per_line)


def read_sections(config: LineConfig, camera_index: int, lines: int, patience_s: float) -> list[WebSection]:
    """At least the next `lines`, or as many as come in time."""
    frames: list[WebSection] = []
    deadline_s = time.monotonic() + patience_s
    with open_tap(config, camera_index) as camera:
        while lines > 0 and time.monotonic() < deadline_s:
            if frame := camera.read(0.2):
                frames.append(frame)
                lines -= len(frame.pixels)
    return join_frames(frames)


def join_frames(frames: Sequence[WebSection]) -> list[WebSection]:
    runs: list[list[WebSection]] = []
    for frame in frames:
        if not runs or not frame.continues:
            runs.append([])
        runs[-1].append(frame)
    return [WebSection(run[0].position_mm, np.concatenate([frame.pixels for frame in run])) for run in runs]
