"""Copying what a damaged database still holds into the live one, also while the line runs."""

import math
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from flawline.errors import LineError
from flawline.store.columns import SqlValue, table_columns
from flawline.store.database import FILE_NAME, claim_data_dir, open_database, used_and_spare_bytes
from flawline.store.files import file_identity
from flawline.store.high_water import HighWaterFile
from flawline.store.mending import mend_rolls
from flawline.store.records import Roll
from flawline.store.recovered_rows import LOG_TABLES, copy_rows, insert_rows
from flawline.store.recovery_lock import recovering
from flawline.store.rows import add_lost, has_state, write_records
from flawline.store.salvage import SalvagedFile, SalvagedRow
from flawline.store.set_aside import damaged_files, delete_note, newest_note, read_note

_BEING_COPIED = -1
"""A roll's `records_lost` until all its rows are there. It is not graded meanwhile, also if the recovery is cut off."""

_ALL_ROLLS = (-math.inf, math.inf)
_END_EARLIER_ROLLS = """
    UPDATE rolls SET
        ended_at = (SELECT started_at FROM rolls later WHERE later.id > rolls.id ORDER BY id LIMIT 1),
        records_lost = max(records_lost, 1)
    WHERE ended_at IS NULL AND id < (SELECT max(id) FROM rolls)
"""
"""The end of such a roll is in neither database, as when a backup was made while it ran."""


@dataclass
class RecoveryReport:
    copied: Counter[str] = field(default_factory=Counter)
    """Rows by table, without those that the live database had already."""
    unreadable: list[str] = field(default_factory=list)
    """A phrase for each part that could not be read."""
    incomplete_rolls: list[int] = field(default_factory=list)
    """The file's rolls that lack records, and so are not graded."""
    database_bytes: int = 0
    """The size of the live database, before the line has deleted anything to make room."""


def recover(data_dir: Path, file: Path) -> RecoveryReport:
    """A second run copies nothing twice. Raises LineError and OSError."""
    if file.exists() and file_identity(file) == file_identity(data_dir / FILE_NAME):
        raise LineError(f"{file}: this is the live database. If it is damaged, run the line, which sets it aside.")
    with ExitStack() as stack:
        salvaged = stack.enter_context(closing(SalvagedFile(file)))
        salvaged.search_for_lost_tables()
        if not salvaged.tables:
            raise LineError(f"{file}: no table in this file can be read. Give `flawline recover` a backup instead.")
        try:
            database = stack.enter_context(closing(_open_live(data_dir, salvaged, file, stack)))
            stack.enter_context(recovering(data_dir))
            _refuse_other_records(database, salvaged, file)
            if not HighWaterFile(data_dir).read().exists and salvaged.state()[1]:
                # No line has run in this folder, so the first goes on where the file ends.
                copy_rows(database, "state", filter(None, salvaged.rows("state")))
            _refuse_unwritten_database(database, data_dir)
            report = _Recovery(database, salvaged, file).run()
            mend_rolls(database, data_dir, salvaged, set(report.incomplete_rolls))
            report.incomplete_rolls = incomplete_rolls(database, set(report.incomplete_rolls))
            report.database_bytes, _ = used_and_spare_bytes(database)
            return report
        except sqlite3.Error as error:
            raise LineError(
                f"{data_dir / FILE_NAME}: cannot write the recovered rows: {error}. "
                "Check the free space, and run `flawline recover` again."
            ) from error


def incomplete_rolls(database: sqlite3.Connection, among: set[int]) -> list[int]:
    incomplete = database.execute("SELECT id FROM rolls WHERE records_lost != 0 ORDER BY id")
    return [roll_id for (roll_id,) in incomplete if roll_id in among]


def _open_live(data_dir: Path, salvaged: SalvagedFile, file: Path, stack: ExitStack) -> sqlite3.Connection:
    """A line learns of stored ids only when it starts, so ids that it has not reached need it to stay stopped."""
    mark = HighWaterFile(data_dir).read().mark
    if mark and all(last <= mark.last_ids.get(kind, 0) for kind, last in salvaged.last_ids().items()):
        return open_database(data_dir)
    try:
        stack.callback(os.close, claim_data_dir(data_dir))
    except LineError as error:
        raise LineError(f"{file}: it has ids that the line has yet to give out. {error}") from error
    return open_database(data_dir, create=True)


def _refuse_other_records(database: sqlite3.Connection, salvaged: SalvagedFile, file: Path) -> None:
    for table, column in (("rolls", "started_at"), ("defects", "seen_at")):
        (lowest,) = database.execute(f"SELECT min(id) FROM {table}").fetchone()
        for row in filter(None, salvaged.rows(table)):
            if lowest is None or row["id"] < lowest:
                break
            other = f"SELECT 1 FROM {table} WHERE id = ? AND {column} != ?"
            # A roll starts anew if it is named before it has a length.
            if row["length_mm"] and database.execute(other, (row["id"], row[column])).fetchone():
                raise LineError(
                    f"{file}: the live database has other {table} under the same ids, so nothing was copied. "
                    "Recover the file with a copy of the config that names an empty line.data_dir."
                )


def _refuse_unwritten_database(database: sqlite3.Connection, data_dir: Path) -> None:
    """The rolls that go on in it must be there first, with the lost record that the recovery takes back."""
    _, note = newest_note(data_dir)
    if note and note.rolls and not has_state(database):
        raise LineError(
            f"{data_dir / FILE_NAME}: the line has not yet written to this new database, so nothing was copied. "
            "Check the free space, run the line, and then run `flawline recover` again."
        )


def _whole_rolls(database: sqlite3.Connection) -> set[int]:
    return {roll_id for (roll_id,) in database.execute("SELECT id FROM rolls WHERE records_lost = 0")}


class _Recovery:
    def __init__(self, database: sqlite3.Connection, salvaged: SalvagedFile, file: Path) -> None:
        self._database, self._salvaged, self._file = database, salvaged, file
        self._report = RecoveryReport()
        self._rolls = {int(str(row["id"])): row for row in salvaged.rows("rolls") if row}
        self._roll_ids = set(self._rolls)
        """Also those that only other rows name."""
        self._lost: Counter[int] = Counter()
        self._doubtful: list[tuple[float, float]] = []
        """Ranges of rolls that may have lost an unknown number of records."""

    def run(self) -> RecoveryReport:
        self._copy_rolls()
        for name in self._salvaged.tables:
            if name not in ("rolls", "state"):
                self._copy(name)
        if self._salvaged.has_lost_tables:
            self._report.unreadable.append("the list of its tables")
            self._doubtful.append(_ALL_ROLLS)
        if None in self._salvaged.rows("rolls"):
            self._report.unreadable.append("some of the rolls")
        self._count_lost_records()
        return self._report

    def _copy(self, name: str) -> None:
        gaps: list[tuple[float, float]] = []
        self._report.copied[name] = copy_rows(self._database, name, self._readable_rows(name, gaps))
        if not gaps:
            return
        lost = self._lost_by_index(name)
        if lost is not None:
            self._lost += lost
            self._report.unreadable += [f"{lost.total()} of the {name}"] if lost else []
            return
        self._report.unreadable.append(f"some of the {name}")
        if any(column.name == "roll_id" for column in table_columns()[name]):
            # Only the line writes its rows in the order of their rolls.
            self._doubtful += [_ALL_ROLLS] if name in LOG_TABLES else gaps

    def _readable_rows(self, name: str, gaps: list[tuple[float, float]]) -> Iterator[SalvagedRow]:
        """Adds to `gaps` the rolls on either side of each unreadable place."""
        later, in_gap = math.inf, False
        for row in self._salvaged.rows(name):
            if row is None:
                in_gap = True
                continue
            if isinstance(roll_id := row.get("roll_id"), int):
                self._add_placeholder_roll(roll_id)
                if in_gap:
                    gaps.append((min(roll_id, later), max(roll_id, later)))
                later, in_gap = roll_id, False
            yield row
        if in_gap:
            gaps.append((-math.inf, later))

    def _lost_by_index(self, name: str) -> Counter[int] | None:
        """The rows that are in neither database, by roll. None if no index tells."""
        lost: Counter[int] = Counter()
        # The live database has other rows under the ids that it gave out itself.
        is_log = name in LOG_TABLES
        read = {row["id"] for row in self._salvaged.rows(name) if row} if is_log else set()
        for entry in self._salvaged.indexed_rolls(name):
            if entry is None:
                return None
            row_id, roll_id = entry
            live = f"SELECT 1 FROM {name} WHERE id = ?"
            if not (row_id in read if is_log else self._database.execute(live, (row_id,)).fetchone()):
                lost[roll_id] += 1
        return lost

    def _copy_rolls(self) -> None:
        """Before their rows, so that the line can delete those in their turn if the recovery is cut off."""
        note = read_note(self._file)
        # A roll that went on in the new database, and has been deleted there, lacks its later part as well.
        carried = dict.fromkeys(note.rolls if note else [], 2)
        rows = [row | {"records_lost": carried.get(roll_id, _BEING_COPIED)} for roll_id, row in self._rolls.items()]
        with self._database:
            self._report.copied["rolls"] = insert_rows(self._database, "rolls", rows)
            self._database.execute(_END_EARLIER_ROLLS)

    def _count_lost_records(self) -> None:
        """Last and in one transaction, so that no roll is ever graded on a part of its rows."""
        database, carried = self._database, self._carried_rolls()
        for roll_id in set(self._lost) | carried:
            self._add_placeholder_roll(roll_id)
        doubtful = set(self._doubtful)
        # A roll that a backup has mended stays whole, unless anything at all may be missing, such as a review.
        doubted = self._roll_ids if _ALL_ROLLS in doubtful else self._roll_ids - _whole_rolls(database)
        for roll_id in doubted:
            if any(first <= roll_id <= last for first, last in doubtful):
                self._lost[roll_id] = max(1, self._lost[roll_id])
        with database:
            database.execute("BEGIN IMMEDIATE")
            for live in database.execute("SELECT id, ended_at, length_mm, records_lost FROM rolls").fetchall():
                if (lost := self._records_lost(live, carried)) != live["records_lost"]:
                    database.execute("UPDATE rolls SET records_lost = ? WHERE id = ?", (lost, live["id"]))
            database.execute(_END_EARLIER_ROLLS)
            if carried:  # Before the commit, since a second exchange could hide a real loss.
                delete_note(self._file)
        self._report.incomplete_rolls = incomplete_rolls(database, self._roll_ids)

    def _records_lost(self, live: sqlite3.Row, carried: set[int]) -> int:
        lost: int = live["records_lost"]
        row = self._rolls.get(live["id"])
        stated = abs(int(str(row["records_lost"] or 0))) if row else 0
        if lost == _BEING_COPIED:
            if not row or any(row[name] != live[name] for name in ("ended_at", "length_mm")):
                return lost  # It waits for another file.
            lost = stated
        elif row and live["id"] in carried:
            # A roll that went on in the new database exchanges its one lost record for what the file says.
            lost += stated - 1
        return max(lost, self._lost[live["id"]])

    def _carried_rolls(self) -> set[int]:
        """The rolls that went on in the new database and wait for this file."""
        if (note := read_note(self._file)) is None:
            return set()
        sequence, _ = self._salvaged.state()
        if sequence is not None and sequence < note.sequence:
            self._report.unreadable.append("the newest changes")
            self._doubtful.append((max(self._rolls, default=0), math.inf))
        # Their count passes through each later file, so those must be recovered first.
        later = (read_note(other) for other in damaged_files(self._file.parent) if other.name > self._file.name)
        return set() if any(each and each.rolls for each in later) else set(note.rolls)

    def _add_placeholder_roll(self, roll_id: int) -> None:
        """Rows whose roll cannot be read would otherwise be out of reach, and never be deleted."""
        if roll_id in self._roll_ids:
            return
        self._roll_ids.add(roll_id)
        if not self._database.execute("SELECT 1 FROM rolls WHERE id = ?", (roll_id,)).fetchone():
            length_mm, now_s = self._lengths_mm.get(roll_id, 0.0), time.time()
            roll = Roll(roll_id, f"recovered-{roll_id}", "", now_s, 0.0, length_mm, ended_at=now_s)
            with self._database:
                write_records(self._database, [roll])
                add_lost(self._database, {roll_id: 1})

    @cached_property
    def _lengths_mm(self) -> dict[SqlValue, float]:
        """By roll, where its last stretch ends."""
        lengths_mm: dict[SqlValue, float] = {}
        for row in filter(None, self._salvaged.rows("stretches")):
            end_mm = float(row["along_mm"] or 0) + float(row["length_mm"] or 0)
            lengths_mm[row["roll_id"]] = max(end_mm, lengths_mm.get(row["roll_id"], 0.0))
        return lengths_mm
