"""The high-water file: how far the line had got, kept apart from the journal and the database to show their losses."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from flawline.store.records import State
from flawline.store.synced_file import SyncedFile

FILE_NAME = "high-water-v1"
_RESERVED_BYTES = 32 << 10
"""The file is overwritten in place, which a full disk still allows."""


class HighWater(msgspec.Struct, frozen=True):
    sequence: int
    """Of the newest commit."""
    stored: int
    """The sequence that the database had reached."""
    last_ids: dict[str, int]
    boot: str
    """Names the boot under which it was written. Empty once the store was closed and all was synced."""
    losses: list[str] = []
    """Those that the line has not yet been told of."""


@dataclass(frozen=True)
class FoundHighWater:
    exists: bool
    mark: HighWater | None
    state: State | None
    """Either is None if it cannot be read."""


@cache
def boot_id() -> str:
    """While it stays the same, the operating system has kept all that was written, synced or not."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return "unknown"


class HighWaterFile:
    """The mark and the state each have a line and a checksum, since a kill can cut a write after its first page."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / FILE_NAME
        self._file = SyncedFile()
        self._reserved = False

    def read(self) -> FoundHighWater:
        try:
            content = self._path.read_bytes()
        except OSError as error:
            return FoundHighWater(not isinstance(error, FileNotFoundError), None, None)
        mark, state, *_ = (content + b"\n").split(b"\n")
        return FoundHighWater(bool(content), _decode(mark, HighWater), _decode(state, State))

    def write(self, mark: HighWater, state_json: bytes) -> None:
        """It does not wait for the disk. Raises OSError."""
        content = b"".join(b"%08x %s\n" % (zlib.crc32(line), line) for line in (msgspec.json.encode(mark), state_json))
        if not self._file.is_in_place:
            self._file.open(self._path)
            self._reserved = False
        self._file.write(content if self._reserved else content.ljust(_RESERVED_BYTES), from_start=True)
        self._reserved = True

    def sync(self) -> None:
        self._file.sync()

    def close(self) -> None:
        self._file.close()


def _decode[DecodedT](line: bytes, kind: type[DecodedT]) -> DecodedT | None:
    checksum, _, text = line.partition(b" ")
    with suppress(msgspec.DecodeError):
        if checksum == b"%08x" % zlib.crc32(text):
            return msgspec.json.decode(text, type=kind)
    return None
