"""The journal: what the alarm process appends before it tells the PLC, so that a kill loses nothing."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from flawline.store.records import Record, State
from flawline.store.synced_file import SyncedFile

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
        self._file = SyncedFile()
        self._written = 0

    @property
    def is_empty(self) -> bool:
        return not self._files()

    @property
    def ends_in_zeros(self) -> bool:
        """A kill or a full disk only cuts a line short. Zeros stand where written entries did not reach the disk."""
        return any(_read(file).endswith(b"\0") for _, file in self._files()[-1:])

    def entries(self, after: int) -> Iterator[JournalEntry]:
        """Those that can be read. The others show as gaps in the sequence."""
        for _, file in self._files():
            for line in _read(file).splitlines():
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    entry = msgspec.json.decode(line.rstrip(b"\0"), type=JournalEntry)
                    if entry.sequence > after:
                        yield entry

    def append(self, entry: JournalEntry) -> None:
        """Hand the entry to the operating system, without waiting for the disk. Raises OSError."""
        if self._written > FILE_BYTES or not self._file.is_in_place:
            self._folder.mkdir(exist_ok=True)
            if len(self._files()) >= MAX_FILES:
                raise OSError(errno.ENOSPC, "the journal is full")
            self._file.open(self._folder / f"v{VERSION}-{entry.sequence}.jsonl", os.O_APPEND)
            self._written = 0
        # The line break comes first, so that it also ends a line that was cut short.
        line = b"\n" + msgspec.json.encode(entry)
        self._file.write(line)
        self._written += len(line)

    def sync(self) -> None:
        """Wait until the disk has what was appended. Another thread may append meanwhile. Raises OSError."""
        self._file.sync()

    def drop(self, stored: int) -> None:
        """Delete the finished files whose entries are all in the database."""
        files = self._files()
        for (_, file), (next_first, _) in pairwise(files):
            if next_first <= stored + 1:
                file.unlink(missing_ok=True)

    def clear(self) -> None:
        self.close()
        for _, file in self._files():
            file.unlink(missing_ok=True)

    def close(self) -> None:
        self._file.close()

    def _files(self) -> list[tuple[int, Path]]:
        return sorted((int(file.stem[3:]), file) for file in self._folder.glob(f"v[1-{VERSION}]-*.jsonl"))


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return b""
