"""Opening, migrating and backing up the roll database."""

import fcntl
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from flawline.errors import LineError, already_running
from flawline.store.damage import DatabaseDamage, is_damage
from flawline.store.files import file_identity
from flawline.store.schema import MIGRATIONS, STAND_INS

FILE_NAME = "flawline.sqlite"
LIMIT_WAL = "PRAGMA journal_size_limit = 16777216"


def claim_data_dir(folder: Path) -> int:
    """A descriptor that locks the folder while it is open. The lock holds between containers too."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        fcntl.flock(descriptor := os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise already_running(folder) from error
    except OSError as error:
        raise LineError(f"line.data_dir: cannot use {folder}: {error.strerror}. Choose another folder.") from error
    return descriptor


def open_database(data_dir: Path, *, create: bool = False) -> sqlite3.Connection:
    """A connection that shows the database at the present version. Rows can be read by column name.

    Only a caller that passes `create` migrates the file. So an old database that is read-only can still be read.
    """
    path = data_dir / FILE_NAME
    absent = LineError(f"{path}: there is no roll database yet. It appears when the line first runs.")
    if not create and file_identity(path) is None:
        raise absent
    try:
        database = connect(path, "rwc" if create else "rw")
        if create:
            migrate(database, path, MIGRATIONS)
        elif version := _version(database, path, len(MIGRATIONS)):
            for number in range(version + 1, len(MIGRATIONS) + 1):
                database.executescript(STAND_INS[number])
        else:
            database.close()
            raise absent
        database.execute(LIMIT_WAL)
    except sqlite3.Error as error:
        raise cannot_open(path, error) from error
    return database


def connect(path: Path, mode: Literal["ro", "rw", "rwc"]) -> sqlite3.Connection:
    """It reads nothing yet. Only the mode "rwc" creates the file."""
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    database = sqlite3.connect(uri, timeout=5, check_same_thread=False, uri=True)
    database.row_factory = sqlite3.Row
    return database


def cannot_open(path: Path, error: Exception) -> LineError:
    remedy = "Check the folder's rights and free space."
    if is_damage(error):
        remedy = "It is damaged. Run the line, which sets it aside, and then `flawline recover`."
    return LineError(f"{path}: cannot open the roll database: {error}. {remedy}")


def migrate(database: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    """Each migration happens whole or not at all."""
    version = _version(database, path, len(migrations))
    if version == 0:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'rolls'").fetchone():
            raise DatabaseDamage("it has tables but no version")
        database.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    for number, script in enumerate(migrations[version:], version + 1):
        database.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")


def _version(database: sqlite3.Connection, path: Path, newest: int) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    refuse_later_version(path, version, newest)
    return version


def refuse_later_version(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise LineError(f"{path}: this database has version {version}, from a later Flawline. Upgrade Flawline.")


def used_and_spare_bytes(database: sqlite3.Connection) -> tuple[int, int]:
    """The spare bytes are part of the file, and new rows fill them first."""
    pages, spare, page_bytes = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - spare) * page_bytes, spare * page_bytes


def back_up(data_dir: Path, target: Path) -> None:
    """Write a consistent copy, while the line goes on writing."""
    if target.exists():
        raise LineError(f"{target}: this file exists. Choose another name, or delete it first.")
    draft = target.with_name(f".{target.name}.part")
    draft.unlink(missing_ok=True)
    try:
        with closing(open_database(data_dir)) as database:
            database.execute("VACUUM INTO ?", (str(draft),))
        with closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = WAL")
        draft.replace(target)
    except sqlite3.Error as error:
        draft.unlink(missing_ok=True)
        raise LineError(f"{target}: cannot write the backup: {error}. Check the folder and its free space.") from error
