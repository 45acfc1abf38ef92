"""The journal: what the alarm process appends before it tells the PLC, so that a kill loses nothing."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from flawline.store.records import Record, State

VERSION = 2
"""Version 1 only lacks some records and keys, so it is read alike."""
FILE_BYTES = 4 << 20
MAX_FILES = 64


class JournalEntry(msgspec.Struct):
    """One line of the journal, which counts whole or not at all."""

    sequence: int
    state: State
    records: list[Record]


class Journal:
    """Files of JSON lines, each named by the format's version and its first sequence number."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "journal"
        self._descriptor: int | None = None
        self._written = 0

    def entries(self, after: int) -> Iterator[JournalEntry]:
        for _, file in self._files():
            for line in file.read_bytes().splitlines():
                with suppress(msgspec.DecodeError, UnicodeDecodeError):  # Cut short by a full disk or a power cut.
                    entry = msgspec.json.decode(line, type=JournalEntry)
                    if entry.sequence > after:
                        yield entry

    def append(self, entry: JournalEntry) -> None:
        """Hand the entry to the operating system, without waiting for the disk. Raises OSError."""
        if self._descriptor is None or self._written > FILE_BYTES:
            self.close()
            self._folder.mkdir(exist_ok=True)
            if len(self._files()) >= MAX_FILES:
                raise OSError(errno.ENOSPC, "the journal is full")
            file = self._folder / f"v{VERSION}-{entry.sequence}.jsonl"
            self._descriptor, self._written = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644), 0
        # The line break comes first, so that it also ends a line that was cut short.
        line = b"\n" + msgspec.json.encode(entry)
        self._written += (written := os.write(self._descriptor, line))
        if written < len(line):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def drop(self, stored: int) -> None:
        """Delete the finished files whose entries are all in the database."""
        files = self._files()
        for (_, file), (next_first, _) in pairwise(files):
            if next_first <= stored + 1:
                file.unlink()

    def clear(self) -> None:
        self.close()
        for _, file in self._files():
            file.unlink()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _files(self) -> list[tuple[int, Path]]:
        return sorted((int(file.stem[3:]), file) for file in self._folder.glob(f"v[1-{VERSION}]-*.jsonl"))
