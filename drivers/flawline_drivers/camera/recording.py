"""A recording: a folder of lossless strips, and an index that says where on the web each lay."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from flawline_drivers.camera.base import CommonCameraSettings, Frame, Lost, Pixels
from flawline_drivers.errors import SetupError

INDEX = "recording.jsonl"
STRIP_LINES = 1024
_WRITERS = 4


class Header(BaseModel):
    format: Literal["flawline-recording"] = "flawline-recording"
    version: Literal[1] = 1
    camera: str
    mm_per_px: PositiveFloat
    mm_per_line: PositiveFloat
    offset_mm: float


class Row(BaseModel):
    """A strip in `file`, or lines that were `lost`, with the reason."""

    first_line: NonNegativeInt
    lines: PositiveInt
    along_mm: float
    file: Annotated[str, Field(pattern=r"^\w+\.png$")] | None = None
    break_after: bool = False
    lost: str | None = None


class Recorder:
    """Writes a camera's events. A row follows its strip onto the disk, so a killed recording can still be played."""

    def __init__(self, folder: Path, camera: CommonCameraSettings) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._mm_per_line = camera.mm_per_line
        self._index = (folder / INDEX).open("x", encoding="utf-8", buffering=1)
        self._writers = ThreadPoolExecutor(_WRITERS)
        self._writing: deque[Future[Row]] = deque()
        self._held: list[Pixels] = []
        self._held_lines = 0
        self.lines = self.lines_lost = 0
        header = Header(camera=camera.name, **camera.model_dump(include={"mm_per_px", "mm_per_line", "offset_mm"}))
        print(header.model_dump_json(), file=self._index)

    def add(self, event: Frame | Lost) -> None:
        if isinstance(event, Lost):
            self._cut(break_after=True)
            self._submit(self._row(self.lines, event.lines, lost=event.reason), [])
            self.lines += event.lines
            self.lines_lost += event.lines
            return
        self._held.append(event.pixels)
        self._held_lines += len(event.pixels)
        self.lines += len(event.pixels)
        if event.break_after or self._held_lines >= STRIP_LINES:
            self._cut(event.break_after)

    def close(self) -> None:
        with self._index, self._writers:
            self._cut(break_after=False)
            self._list_written(leave=0)
        if self.lines == self.lines_lost:  # nothing was seen, so the folder is free for another try
            (self._folder / INDEX).unlink()

    def _row(self, first: int, lines: int, **rest: str | bool) -> Row:
        return Row.model_validate(
            {"first_line": first, "lines": lines, "along_mm": round(first * self._mm_per_line, 3), **rest}
        )

    def _cut(self, break_after: bool) -> None:
        if self._held:
            first = self.lines - self._held_lines
            row = self._row(first, self._held_lines, file=f"{first:010}.png", break_after=break_after)
            held, self._held, self._held_lines = self._held, [], 0
            self._submit(row, held)

    def _submit(self, row: Row, frames: list[Pixels]) -> None:
        self._writing.append(self._writers.submit(self._write, row, frames))
        self._list_written(leave=2 * _WRITERS)

    def _write(self, row: Row, frames: list[Pixels]) -> Row:
        if row.file:
            pixels = np.concatenate(frames)
            part = self._folder / f"{row.file}.part"
            part.write_bytes(cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].data)
            part.replace(self._folder / row.file)
        return row

    def _list_written(self, leave: int) -> None:
        while self._writing and (len(self._writing) > leave or self._writing[0].done()):
            print(self._writing.popleft().result().model_dump_json(exclude_defaults=True), file=self._index)


def read_index(folder: Path) -> tuple[Header, list[Row]]:
    path = folder / INDEX
    try:
        head, *rows = path.read_text(encoding="utf-8-sig").strip().split("\n")
        return Header.model_validate_json(head), [Row.model_validate_json(row) for row in rows]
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
    """Exactly what a camera gave: unlike a loose picture, a dark or colourless one is not converted."""
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        return None
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels  # type: ignore[return-value]
