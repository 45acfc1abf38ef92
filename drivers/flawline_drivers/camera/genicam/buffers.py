"""Takes a producer's buffers, and says of each what it held."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from harvesters.core import Callback, ImageAcquirer
from harvesters.util.pfnc import dict_by_ints

from flawline_drivers.camera.base import LossReason, Lost, Pixels
from flawline_drivers.camera.genicam.chunks import EncoderChunks
from flawline_drivers.camera.genicam.features import Features
from flawline_drivers.camera.genicam.pixel_formats import Decoder, pixel_format
from flawline_drivers.camera.genicam.position import frames_between
from flawline_drivers.camera.genicam.producers import optional
from flawline_drivers.camera.genicam.setup import Stream

_POLL_S = 0.002
_ONE_LOOK_S = 2e-5
"""To harvesters, a timeout of 0 means for ever."""


@dataclass(frozen=True, slots=True)
class Scan:
    pixels: Pixels
    counts: list[tuple[int, int]]
    """Lines and their encoder counts."""


class _Tally(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class Buffers:
    """Here a `Lost` counts the sensor's lines, not yet the web's."""

    def __init__(self, acquirer: ImageAcquirer, features: Features, stream: Stream, chunk: str | None) -> None:
        self._acquirer, self._stream = acquirer, stream
        self._chunks = EncoderChunks(features, chunk, acquirer.device.tl_type) if chunk else None
        self._decoder = Decoder()
        self._format_code = features.node("PixelFormat").get_int_value()
        self._is_gige = acquirer.device.tl_type == "GEV"
        self._last_id: int | None = None
        self._fetched_s: float | None = None
        self._underruns = 0
        self._late_for = 0
        """After the reader was away too long, the gap comes behind the frames that were buffered."""
        # try_fetch gives None for an incomplete frame, as for no frame. Only this callback tells them apart.
        self._incomplete = _Tally()
        acquirer.add_callback(ImageAcquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        acquirer.num_buffers = max(stream.buffers, acquirer.min_num_buffers)

    def fetch(self, timeout_s: float) -> list[Scan | Lost]:
        """What the next buffer shows, or nothing if none came."""
        stream, reported = self._stream, self._incomplete.count
        if self._fetched_s and stream.line_rate_hz:
            away_lines = (time.monotonic() - self._fetched_s) * stream.line_rate_hz
            self._late_for = stream.buffers + 2 if away_lines > stream.buffers * stream.height else self._late_for
        buffer = self._poll(time.monotonic() + timeout_s)
        self._fetched_s = time.monotonic()
        if buffer is None:
            return [self._lost(1, LossReason.LOST_FRAME)] if self._incomplete.count > reported else []
        try:
            return [*self._gap_before(buffer), self._scan(buffer) or self._lost(1, LossReason.LOST_FRAME)]
        finally:
            buffer.parent.queue_buffer(buffer)

    def _poll(self, deadline_s: float) -> Any:
        """Waiting inside the binding would hold the GIL, and starve the process's other threads."""
        reported = self._incomplete.count
        while True:
            buffer = self._acquirer.try_fetch(timeout=_ONE_LOOK_S, is_raw=True)
            if buffer is not None or self._incomplete.count > reported or time.monotonic() >= deadline_s:
                return buffer
            time.sleep(_POLL_S)

    def _lost(self, frames: int, reason: LossReason) -> Lost:
        self._decoder.mark_break()
        return Lost(frames * self._stream.height, reason)

    def _gap_before(self, buffer: Any) -> list[Lost]:
        last_id, self._last_id = self._last_id, optional(buffer, "frame_id", None)
        reported, self._incomplete.count = self._incomplete.count, 0
        self._late_for -= 1
        if last_id is None or self._last_id is None:
            return []
        missing = frames_between(last_id, self._last_id, self._is_gige) - reported
        if missing <= 0:
            return []
        underruns, self._underruns = self._underruns, optional(buffer.parent, "num_underrun", 0)
        return [
            self._lost(
                missing,
                LossReason.OVERLOAD if self._late_for > 0 or self._underruns > underruns else LossReason.LOST_FRAME,
            )
        ]

    def _scan(self, buffer: Any) -> Scan | None:
        width, lines = optional(buffer, "width", self._stream.width), optional(buffer, "height", self._stream.height)
        # A frame that the camera's timeout cut short holds old lines after the new.
        delivered = optional(buffer, "delivered_image_height", 0)
        lines = min(lines, delivered) if lines and delivered else lines or delivered
        if not (width and lines):
            return None
        code = optional(buffer, "pixel_format", self._format_code)
        form = pixel_format(dict_by_ints.get(code, f"{code:#010x}"))
        padding = optional(buffer, "padding_x", 0)
        data = np.frombuffer(buffer.raw_buffer, np.uint8)
        data = data[optional(buffer, "image_offset", 0) : optional(buffer, "size_filled", len(data))]
        if len(data) < lines * width * form.stored_bits / 8 + (lines - 1) * padding:
            return None
        counts = self._chunks.counts(buffer, lines) if self._chunks else []
        if self._chunks and not counts:
            return None
        return Scan(self._decoder.decode(data, form, width, lines, padding), counts)
