"""The pages of an SQLite file and its WAL, read without SQLite, which gives up at the first damage.

The layout is that of https://www.sqlite.org/fileformat2.html.
"""

import os
import struct
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flawline.store.set_aside import wal_of

_MAGIC = b"SQLite format 3\0"
_DEFAULT_PAGE_BYTES = 4096
_WAL_MAGICS = {0x377F0682: "<", 0x377F0683: ">"}
_WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_LOCK_BYTE = 1 << 30
_POINTER = np.dtype([("kind", "u1"), ("parent", ">u4")])
_ROOT, _CHILD = 1, 5


class PageFile:
    """It only reads. A page that is not there comes as zeros."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        wal = wal_of(path).read_bytes() if wal_of(path).exists() else b""
        self.page_bytes = _page_bytes(self._read(0, 100), wal)
        self._newer = _committed_frames(wal, self.page_bytes)
        self.count = max(-(-path.stat().st_size // self.page_bytes), max(self._newer, default=0))

    @property
    def user_version(self) -> int | None:
        header = self.page(1)
        return int.from_bytes(header[60:64]) if header.startswith(_MAGIC) else None

    @cached_property
    def has_whole_pointer_map(self) -> bool:
        """Whether `children` leaves out no page."""
        stated_count = int.from_bytes(self.page(1)[28:32]) if self.user_version is not None else 0
        return stated_count <= self.count and all(any(self.page(number)) for number in self._pointer_pages())

    def page(self, number: int) -> bytes:
        page = self._newer.get(number) or (self._read(number - 1, self.page_bytes) if number > 0 else b"")
        return page.ljust(self.page_bytes, b"\0")

    def is_whole(self, number: int) -> bool:
        """False for a page that the file's end cuts short."""
        return number in self._newer or 0 < number * self.page_bytes <= os.fstat(self._file.fileno()).st_size

    def roots(self) -> list[int]:
        """The first page of each table and index, but for the schema's."""
        return [int(number) for number in np.flatnonzero(self._pointers["kind"] == _ROOT)]

    def children(self, parent: int) -> list[int]:
        """The pages below one that cannot be read, in no order."""
        parents, pages = self._by_parent
        start, end = np.searchsorted(parents, (parent, parent + 1))
        return [int(number) for number in pages[start:end]]

    def close(self) -> None:
        self._file.close()

    @cached_property
    def _pointers(self) -> NDArray[np.void]:
        """Each page's kind and parent, from the pointer map that a database with auto_vacuum keeps."""
        each = self.page_bytes // _POINTER.itemsize
        pointers = np.zeros(self.count + each + 3, _POINTER)
        for number in self._pointer_pages():
            pointers[number + 1 : number + 1 + each] = np.frombuffer(self.page(number), _POINTER, each)
        return pointers

    @cached_property
    def _by_parent(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """The parents in order, and their pages. A search of all pointers for each damaged page is quadratic."""
        pages = np.flatnonzero(self._pointers["kind"] == _CHILD)
        parents = self._pointers["parent"][pages].astype(np.int64)
        order = np.argsort(parents, kind="stable")
        return parents[order], pages[order]

    def _pointer_pages(self) -> list[int]:
        places = range(2, self.count + 1, self.page_bytes // _POINTER.itemsize + 1)
        return [place + (place == _LOCK_BYTE // self.page_bytes + 1) for place in places]

    def _read(self, index: int, size: int) -> bytes:
        try:
            return os.pread(self._file.fileno(), size, index * size)
        except OSError:  # A bad sector costs only its page.
            return b""


def _page_bytes(header: bytes, wal: bytes) -> int:
    stated = [int.from_bytes(header[16:18])] if header.startswith(_MAGIC) else []
    sizes = [65536 if size == 1 else size for size in (*stated, int.from_bytes(wal[8:12]))]
    return next((size for size in sizes if 512 <= size <= 65536 and size.bit_count() == 1), _DEFAULT_PAGE_BYTES)


def _committed_frames(wal: bytes, page_bytes: int) -> dict[int, bytes]:
    """The newest version of each page, up to the last whole transaction."""
    if len(wal) < _WAL_HEADER_BYTES or (order := _WAL_MAGICS.get(int.from_bytes(wal[:4]))) is None:
        return {}
    committed: dict[int, bytes] = {}
    pending: dict[int, bytes] = {}
    checksum, frame_bytes = _checksum(wal[:24], order, (0, 0)), _FRAME_HEADER_BYTES + page_bytes
    for start in range(_WAL_HEADER_BYTES, len(wal) - frame_bytes + 1, frame_bytes):
        number, pages_after_commit, _, _, *stated = struct.unpack_from(">6I", wal, start)
        pending[number] = wal[start + _FRAME_HEADER_BYTES : start + frame_bytes]
        checksum = _checksum(wal[start : start + 8] + pending[number], order, checksum)
        if list(checksum) != stated:
            break
        if pages_after_commit:
            committed |= pending
            pending = {}
    return committed


def _checksum(data: bytes, order: str, start: tuple[int, int]) -> tuple[int, int]:
    first, second = start
    for one, other in struct.iter_unpack(f"{order}II", data):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + other + first) & 0xFFFFFFFF
    return first, second
