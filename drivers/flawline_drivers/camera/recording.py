"""A recording: a folder of lossless strips, and an index that says where on the web each lay."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from flawline_drivers.camera.base import CommonCameraSettings, Frame, LossReason, Lost, Pixels
from flawline_drivers.errors import SetupError

INDEX = "recording.jsonl"
STRIP_LINES = 1024
_WRITERS = 4


class RecordingHeader(BaseModel):
    """The first line of the index."""

    format: Literal["flawline-recording"] = "flawline-recording"
    version: Literal[1] = 1
    camera: str
    mm_per_px: PositiveFloat
    mm_per_line: PositiveFloat
    offset_mm: float


class RecordingRow(BaseModel):
    """A later line of the index: a strip in `file`, or missing lines with the reason in `lost`."""

    first_line: NonNegativeInt
    lines: PositiveInt
    along_mm: float
    file: Annotated[str, Field(pattern=r"^\w+\.png$")] | None = None
    break_after: bool = False
    lost: str | None = None

    @property
    def loss_reason(self) -> LossReason:
        """Why the row's lines are missing. Unknown text in `lost`, or a deleted strip, counts as a lost frame."""
        return next((reason for reason in LossReason if reason == self.lost), LossReason.LOST_FRAME)


class Recorder:
    """Writes a camera's events. Each row is written after its strip, so an interrupted recording still plays."""

    def __init__(self, folder: Path, camera: CommonCameraSettings) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._mm_per_line = camera.mm_per_line
        self._index = (folder / INDEX).open("x", encoding="utf-8", buffering=1)
        self._writers = ThreadPoolExecutor(_WRITERS)
        self._writing: deque[Future[RecordingRow]] = deque()
        self._pending: list[Pixels] = []
        self._pending_lines = 0
        self.lines = self.lines_lost = 0
        header = RecordingHeader(
            camera=camera.name, **camera.model_dump(include={"mm_per_px", "mm_per_line", "offset_mm"})
        )
        print(header.model_dump_json(), file=self._index)

    def add(self, event: Frame | Lost) -> None:
        if isinstance(event, Lost):
            self._finish_strip(break_after=True)
            self._submit(self._row(self.lines, event.lines, lost=event.reason), [])
            self.lines += event.lines
            self.lines_lost += event.lines
            return
        self._pending.append(event.pixels)
        self._pending_lines += len(event.pixels)
        self.lines += len(event.pixels)
        if event.break_after or self._pending_lines >= STRIP_LINES:
            self._finish_strip(event.break_after)

    def close(self) -> None:
        with self._index, self._writers:
            self._finish_strip(break_after=False)
            self._index_written_rows(max_outstanding=0)
        if self.lines == self.lines_lost:  # nothing was seen, so the folder is free for another try
            (self._folder / INDEX).unlink()

    def _row(self, first: int, lines: int, **fields: str | bool) -> RecordingRow:
        return RecordingRow.model_validate(
            {"first_line": first, "lines": lines, "along_mm": round(first * self._mm_per_line, 3), **fields}
        )

    def _finish_strip(self, break_after: bool) -> None:
        if self._pending:
            first = self.lines - self._pending_lines
            row = self._row(first, self._pending_lines, file=f"{first:010}.png", break_after=break_after)
            pending, self._pending, self._pending_lines = self._pending, [], 0
            self._submit(row, pending)

    def _submit(self, row: RecordingRow, frames: list[Pixels]) -> None:
        self._writing.append(self._writers.submit(self._write, row, frames))
        self._index_written_rows(max_outstanding=2 * _WRITERS)

    def _write(self, row: RecordingRow, frames: list[Pixels]) -> RecordingRow:
        if row.file:
            pixels = np.concatenate(frames)
            part = self._folder / f"{row.file}.part"
            part.write_bytes(cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].data)
            part.replace(self._folder / row.file)
        return row

    def _index_written_rows(self, max_outstanding: int) -> None:
        while self._writing and (len(self._writing) > max_outstanding or self._writing[0].done()):
            print(self._writing.popleft().result().model_dump_json(exclude_defaults=True), file=self._index)


def read_index(folder: Path) -> tuple[RecordingHeader, list[RecordingRow]]:
    path = folder / INDEX
    try:
        head, *rows = path.read_text(encoding="utf-8-sig").strip().split("\n")
        return RecordingHeader.model_validate_json(head), [RecordingRow.model_validate_json(row) for row in rows]
    except (ValidationError, UnicodeDecodeError) as error:
        raise SetupError(
            "path",
            f"{path} is damaged, or not of version 1. Record again, or remove it to play the strips as loose pictures.",
        ) from error


def read_strip(path: Path, lines: int) -> Pixels:
    pixels = read_as_stored(path)
    if pixels is None or len(pixels) != lines:
        raise SetupError("path", f"{path} is not the strip that was recorded. Remove it, and it plays as a gap.")
    return pixels


def read_as_stored(path: Path) -> Pixels | None:
    """Reads a picture exactly as a camera gave it, with no change of depth or colour. None if it is unreadable."""
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        return None
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels  # type: ignore[return-value]
