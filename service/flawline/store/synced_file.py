"""A file that one thread writes without waiting for the disk, and that another syncs."""

import errno
import os
from collections import deque
from pathlib import Path

from flawline.store.files import file_identity, sync_folder


class SyncedFile:
    """Only `sync` and `close` close a descriptor, so the two threads need no lock. All methods raise OSError."""

    def __init__(self) -> None:
        self._opened: deque[tuple[Path, int]] = deque()
        self._named: tuple[Path, int] | None = None
        self._unsynced = False

    @property
    def is_in_place(self) -> bool:
        """False before it is opened, and once someone has deleted or replaced it."""
        if not self._opened:
            return False
        path, descriptor = self._opened[-1]
        return file_identity(path) == file_identity(descriptor)

    def open(self, path: Path, flags: int = 0) -> None:
        """Go on in this file. The one before it is still synced."""
        self._opened.append((path, os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o644)))

    def write(self, data: bytes, *, from_start: bool = False) -> None:
        _, descriptor = self._opened[-1]
        written = os.pwrite(descriptor, data, 0) if from_start else os.write(descriptor, data)
        self._unsynced = True
        if written < len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def sync(self) -> None:
        if not self._unsynced:
            return
        self._unsynced = False
        try:
            while len(self._opened) > 1:
                _, finished = self._opened.popleft()
                try:
                    os.fdatasync(finished)
                finally:
                    os.close(finished)
            path, descriptor = opened = self._opened[0]
            os.fdatasync(descriptor)
            if opened is not self._named and path.exists():
                sync_folder(path.parent)
                self._named = opened
        except OSError:
            self._unsynced = True
            raise

    def close(self) -> None:
        while self._opened:
            os.close(self._opened.pop()[1])
        self._named, self._unsynced = None, False
