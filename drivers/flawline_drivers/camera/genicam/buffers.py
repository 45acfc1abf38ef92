"""Fetches a producer's buffers, decodes them, and detects the frames that were lost."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from harvesters.core import Callback, ImageAcquirer
from harvesters.util.pfnc import dict_by_ints

from flawline_drivers.camera.base import LossReason, Lost, Pixels
from flawline_drivers.camera.genicam.chunks import EncoderChunks
from flawline_drivers.camera.genicam.features import Features
from flawline_drivers.camera.genicam.pixel_formats import PixelDecoder, pixel_format
from flawline_drivers.camera.genicam.position import frames_between
from flawline_drivers.camera.genicam.producers import optional_info
from flawline_drivers.camera.genicam.setup import StreamInfo

_POLL_S = 0.002
_SHORTEST_TIMEOUT_S = 2e-5
"""To harvesters, a timeout of 0 means for ever."""


@dataclass(frozen=True, slots=True)
class DecodedBuffer:
    pixels: Pixels
    counts: list[tuple[int, int]]
    """Pairs of a line in the frame and its encoder count."""


class _IncompleteFrameCounter(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class BufferReader:
    """Reads one camera's stream. The `Lost` that it gives counts sensor lines, which a tracker turns into web lines."""

    def __init__(self, acquirer: ImageAcquirer, features: Features, stream: StreamInfo, chunk: str | None) -> None:
        self._acquirer, self._stream = acquirer, stream
        self._chunks = EncoderChunks(features, chunk, acquirer.device.tl_type) if chunk else None
        self._decoder = PixelDecoder()
        self._format_code = features.node("PixelFormat").get_int_value()
        self._is_gige = acquirer.device.tl_type == "GEV"
        self._last_id: int | None = None
        self._fetched_s: float | None = None
        self._underruns = 0
        self._late_frames_left = 0
        """A gap within this many frames is an overload: a late reader first gets the frames that were buffered."""
        # try_fetch gives None for an incomplete frame, as for no frame. Only this callback tells them apart.
        self._incomplete = _IncompleteFrameCounter()
        acquirer.add_callback(ImageAcquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        acquirer.num_buffers = max(stream.buffers, acquirer.min_num_buffers)

    def fetch(self, timeout_s: float) -> list[DecodedBuffer | Lost]:
        """The next buffer's content, after any gap before it. The list is empty if no buffer came in time."""
        stream, reported = self._stream, self._incomplete.count
        if self._fetched_s and stream.line_rate_hz:
            away_lines = (time.monotonic() - self._fetched_s) * stream.line_rate_hz
            if away_lines > stream.buffers * stream.height:
                self._late_frames_left = stream.buffers + 2
        buffer = self._poll(time.monotonic() + timeout_s)
        self._fetched_s = time.monotonic()
        if buffer is None:
            return [self._lost(1, LossReason.LOST_FRAME)] if self._incomplete.count > reported else []
        try:
            return [*self._gap_before(buffer), self._decode(buffer) or self._lost(1, LossReason.LOST_FRAME)]
        finally:
            buffer.parent.queue_buffer(buffer)

    def _poll(self, deadline_s: float) -> Any:
        """Waiting inside the binding would hold the GIL, and starve the process's other threads."""
        reported = self._incomplete.count
        while True:
            buffer = self._acquirer.try_fetch(timeout=_SHORTEST_TIMEOUT_S, is_raw=True)
            if buffer is not None or self._incomplete.count > reported or time.monotonic() >= deadline_s:
                return buffer
            time.sleep(_POLL_S)

    def _lost(self, frames: int, reason: LossReason) -> Lost:
        self._decoder.mark_break()
        return Lost(frames * self._stream.height, reason)

    def _gap_before(self, buffer: Any) -> list[Lost]:
        last_id, self._last_id = self._last_id, optional_info(buffer, "frame_id", None)
        reported, self._incomplete.count = self._incomplete.count, 0
        self._late_frames_left -= 1
        if last_id is None or self._last_id is None:
            return []
        missing = frames_between(last_id, self._last_id, self._is_gige) - reported
        if missing <= 0:
            return []
        underruns, self._underruns = self._underruns, optional_info(buffer.parent, "num_underrun", 0)
        is_overload = self._late_frames_left > 0 or self._underruns > underruns
        return [self._lost(missing, LossReason.OVERLOAD if is_overload else LossReason.LOST_FRAME)]

    def _decode(self, buffer: Any) -> DecodedBuffer | None:
        width = optional_info(buffer, "width", self._stream.width)
        lines = optional_info(buffer, "height", self._stream.height)
        # A frame that the camera's timeout cut short holds old lines after the new.
        delivered = optional_info(buffer, "delivered_image_height", 0)
        lines = min(lines, delivered) if lines and delivered else lines or delivered
        if not (width and lines):
            return None
        code = optional_info(buffer, "pixel_format", self._format_code)
        buffer_format = pixel_format(dict_by_ints.get(code, f"{code:#010x}"))
        padding = optional_info(buffer, "padding_x", 0)
        data = np.frombuffer(buffer.raw_buffer, np.uint8)
        data = data[optional_info(buffer, "image_offset", 0) : optional_info(buffer, "size_filled", len(data))]
        if len(data) < lines * width * buffer_format.stored_bits / 8 + (lines - 1) * padding:
            return None
        counts = self._chunks.counts(buffer, lines) if self._chunks else []
        if self._chunks and not counts:
            return None
        return DecodedBuffer(self._decoder.decode(data, buffer_format, width, lines, padding), counts)
