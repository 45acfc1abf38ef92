"""What the store needs to know and do about files, beyond reading and writing them."""

import os
from pathlib import Path

FileIdentity = tuple[int, int]


def file_identity(file: Path | int) -> FileIdentity | None:
    """It tells a file from another that has taken its name. None if there is no such file."""
    try:
        status = os.fstat(file) if isinstance(file, int) else file.stat()
    except FileNotFoundError, NotADirectoryError:
        return None
    return status.st_dev, status.st_ino


def sync_folder(folder: Path) -> None:
    """Make the names in it outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
