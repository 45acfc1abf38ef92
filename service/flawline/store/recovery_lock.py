"""The lock that keeps the line from deleting rolls while `flawline recover` copies them."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

FILE_NAME = "recovery.lock"


@contextmanager
def recovering(data_dir: Path) -> Iterator[None]:
    """Waits for a deletion or another recovery to end. Raises OSError."""
    with _locked(data_dir, fcntl.LOCK_EX):
        yield


@contextmanager
def deleting(data_dir: Path) -> Iterator[bool]:
    """Gives whether rows may be deleted. It never waits."""
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(data_dir, fcntl.LOCK_EX | fcntl.LOCK_NB))
            is_free = True
        except OSError as error:  # A disk with no room for the lock file needs the deletion most.
            is_free = not isinstance(error, BlockingIOError)
        yield is_free


@contextmanager
def _locked(data_dir: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(data_dir / FILE_NAME, os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
