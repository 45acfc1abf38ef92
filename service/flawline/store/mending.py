"""Giving a roll its grade back, once a backup has supplied the rows that a damaged file had lost."""

import sqlite3
from contextlib import closing
from pathlib import Path

from flawline.store.recovered_rows import LOG_TABLES
from flawline.store.salvage import SalvagedFile
from flawline.store.schema import ROLL_TABLES
from flawline.store.set_aside import damaged_files, read_note


def mend_rolls(database: sqlite3.Connection, data_dir: Path, backup: SalvagedFile, incomplete: set[int]) -> None:
    """Call it when the backup has been copied. It mends only those of the rolls that are certainly whole."""
    if not incomplete or backup.has_lost_tables or not (state := backup.state()[1]):
        return
    files = damaged_files(data_dir)
    if not files or not all(map(_has_whole_logs, files)):
        return
    finished = {row["id"] for row in backup.rows("rolls") if row and row["ended_at"] and not row["records_lost"]}
    waiting = {roll_id for note in map(read_note, files) if note for roll_id in note.rolls}
    rolls = (incomplete & finished) - waiting - {roll.id for roll in state.rolls}
    for table in {"rolls", *ROLL_TABLES} - set(LOG_TABLES):
        rolls = _rolls_with_all_rows(database, backup, table, rolls) if rolls else rolls
    if rolls and all(None not in backup.rows(table) for table in LOG_TABLES):
        with database:
            database.executemany("UPDATE rolls SET records_lost = 0 WHERE id = ?", [(roll_id,) for roll_id in rolls])


def _has_whole_logs(file: Path) -> bool:
    """A review or a correction that cannot be read may be newer than the backup."""
    with closing(SalvagedFile(file)) as salvaged:
        return not salvaged.has_lost_tables and all(None not in salvaged.rows(table) for table in LOG_TABLES)


def _rolls_with_all_rows(database: sqlite3.Connection, backup: SalvagedFile, table: str, among: set[int]) -> set[int]:
    """The values must match too, since an earlier backup may have supplied a row that was still changing."""
    rolls = set(among)
    for row in backup.rows(table):
        if row is None:
            return set()
        if (roll_id := row.get("roll_id", row["id"])) in rolls:
            live = database.execute(f"SELECT * FROM {table} WHERE id = ?", (row["id"],)).fetchone()
            if not live or any(live[name] != value for name, value in row.items() if name != "records_lost"):
                rolls -= {roll_id}
    return rolls
