"""Databases that the line has set aside, and the note beside each that waits for `flawline recover`."""

import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

import msgspec

from flawline.store import losses
from flawline.store.files import sync_folder
from flawline.store.records import State
from flawline.store.waiting import WaitingRecords


class RecoveryNote(msgspec.Struct, frozen=True):
    rolls: list[int] = []
    """These went on in the new database. Each has 1 in `records_lost` for its part that is in the file."""
    sequence: int = 0
    """The file must have reached it, or else some commits are in neither database."""
    damage: str = ""
    lost: dict[int, int] = {}
    """By roll, the records that were known to be lost, in case the line restarts before it can store that."""
    version: int = 1


def wal_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-wal")


def shm_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-shm")


def set_aside(database: Path, why: Literal["damaged", "replaced"]) -> Path:
    """Give the file and its WAL a dated name that no file has.

    Close connections only afterwards: SQLite then sees that the file has moved, and does not merge the WAL into it.
    """
    stem = f"{database.stem}-{why}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (database.with_stem(f"{stem}_{number}" if number > 1 else stem) for number in count(1))
    target = next(name for name in names if not name.exists())
    if not database.exists():
        database.touch()  # Only the WAL is left, and an empty file still leads to it.
    database.rename(target)
    with suppress(FileNotFoundError):
        wal_of(database).rename(wal_of(target))
    shm_of(database).unlink(missing_ok=True)
    sync_folder(database.parent)
    return target


def damaged_files(data_dir: Path) -> list[Path]:
    """The newest first."""
    return sorted(data_dir.glob("*-damaged-*.sqlite"), reverse=True)


def carry_over(file: Path, damage: str, sequence: int, waiting: WaitingRecords, state: State) -> str:
    """Let the present rolls go on in the new database, and note them beside the file. Gives the loss to report."""
    lost = dict(waiting.lost)
    note = RecoveryNote(waiting.carry_over(state.rolls), sequence, damage, lost)
    # Without its note a file is still recovered, and its rolls only stay ungraded.
    with suppress(OSError):
        _note_of(file).write_bytes(msgspec.json.encode(note))
    return losses.database_set_aside(file, damage)


def newest_note(data_dir: Path) -> tuple[Path | None, RecoveryNote | None]:
    """The file that was set aside last, and its note if it still waits for `flawline recover`."""
    file = next(iter(damaged_files(data_dir)), None)
    return file, read_note(file) if file else None


def read_note(file: Path) -> RecoveryNote | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_note_of(file).read_bytes(), type=RecoveryNote)
    return None


def delete_note(file: Path) -> None:
    _note_of(file).unlink(missing_ok=True)


def _note_of(file: Path) -> Path:
    return file.with_name(f"{file.name}-note.json")
