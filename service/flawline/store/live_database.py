"""The database file that the line writes, and putting a new one in its place when it is damaged or gone."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from flawline.store.damage import DatabaseDamage
from flawline.store.database import FILE_NAME, LIMIT_WAL, claim_data_dir, connect, migrate
from flawline.store.files import FileIdentity, file_identity, sync_folder
from flawline.store.integrity import IntegrityCheck
from flawline.store.schema import MIGRATIONS
from flawline.store.set_aside import set_aside, shm_of, wal_of


class LiveDatabase:
    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / FILE_NAME
        self._files = (self.path, wal_of(self.path), shm_of(self.path))
        self._folder = file_identity(data_dir)
        self._claim: int | None = None
        self._connection: sqlite3.Connection | None = None
        self._check: IntegrityCheck | None = None
        self._identities: dict[Path, FileIdentity | None] = {}
        self._stamp: tuple[int, int] | None = None
        self._sequence = 0

    @property
    def has_moved(self) -> bool:
        """Whether someone has deleted or replaced one of the open files. SQLite would go on writing to it."""
        return any(file_identity(file) != identity for file, identity in self._identities.items())

    def connection(self) -> sqlite3.Connection:
        """Opens, creates or upgrades the file if need be. Opening a present one only reads."""
        if self._connection is not None and self._check is not None:
            return self._connection
        self.close()
        self._keep_folder()
        if _size(wal_of(self.path)) and not _size(self.path):  # SQLite would delete the WAL.
            raise DatabaseDamage("the file is empty or missing")
        self._connection = connect(self.path, "rwc")
        migrate(self._connection, self.path, MIGRATIONS)
        self._connection.execute(LIMIT_WAL)
        self.note_written(_stored_sequence(self._connection))
        self._identities = {file: file_identity(file) for file in self._files}
        self._check = IntegrityCheck(self.path)
        return self._connection

    def note_written(self, sequence: int | None = None) -> None:
        """Any change to the file after this is somebody else's."""
        self._sequence = self._sequence if sequence is None else sequence
        self._stamp = _stamp(self.path)

    def raise_damage(self) -> None:
        """Raises what the background check has found, or what shows that the file was overwritten."""
        if self._connection is None or self._check is None:
            return
        if self._check.damage:
            raise self._check.damage
        if _stamp(self.path) != self._stamp:
            self._check.check_soon()
            self._connection.execute("PRAGMA shrink_memory")  # Cached pages would hide the change.
            if _stored_sequence(self._connection) != self._sequence:
                raise DatabaseDamage("it was overwritten")

    def set_aside(self) -> Path:
        self._keep_folder()
        target = set_aside(self.path, "damaged")
        self.close()
        return target

    def restore_file(self) -> Path | None:
        """Copy all that the open connection reads to the database's place. Gives the new name of a file found there."""
        self._keep_folder()
        draft = self.path.with_name(f".{FILE_NAME}.part")
        try:
            _copy(self.connection(), draft)
            database_is_foreign = file_identity(self.path) not in (None, self._identities[self.path])
            # The line's own WAL must not stay beside another database.
            for file in self._files[1:]:
                if not database_is_foreign or file_identity(file) == self._identities[file]:
                    file.unlink(missing_ok=True)
            foreign = set_aside(self.path, "replaced") if database_is_foreign else None
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
        self.close()
        sync_folder(self.path.parent)
        return foreign

    def close(self) -> None:
        if self._check is not None:
            self._check.stop()
        if self._connection is not None:
            self._connection.close()
        self._connection, self._check, self._identities = None, None, {}

    def release_folder(self) -> None:
        if self._claim is not None:
            os.close(self._claim)
            self._claim = None

    def _keep_folder(self) -> None:
        """The process's claim on the data folder does not cover one that has taken its place."""
        if (folder := file_identity(self.path.parent)) is None or folder != self._folder:
            self.release_folder()
            self._claim = claim_data_dir(self.path.parent)
            self._folder = file_identity(self._claim)


def _copy(database: sqlite3.Connection, target: Path) -> None:
    target.unlink(missing_ok=True)
    (size,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    if shutil.disk_usage(target.parent).free < size:
        raise OSError(errno.ENOSPC, f"it was deleted or replaced, and saving it needs {size / 1e9:.2f} GB free")
    with closing(sqlite3.connect(target)) as copy:
        database.backup(copy)


def _stored_sequence(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(sequence), 0) FROM state").fetchone()[0])


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


def _size(file: Path) -> int:
    return stamp[0] if (stamp := _stamp(file)) else 0
