"""Reading rolls from the store. They come as corrected, and defects as reviewed: without the rejected ones."""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from flawline.errors import LineError
from flawline.quality.points import DEFECT, Defects
from flawline.store.database import FILE_NAME, open_database
from flawline.store.records import Hide, Roll, StoredBlindArea, Stretch

DETAILS = ("name", "article", "lot", "order", "shift", "operator")
"""What a person can correct of a roll, and search for."""

ChangeKind = Literal["correction", "regrade", "gap", "upgrade"]


class NotFound(LineError):
    """The store has no such roll or defect."""


@dataclass(frozen=True)
class ReadPosition:
    """How far a reading got. Only later defects, reviewed ones and the unsettled ones can change after it."""

    last_defect: int
    last_review: int
    unsettled: tuple[int, ...]


class RollChange(msgspec.Struct, frozen=True):
    """One value that was changed. docs/formats.md describes the columns."""

    at: float
    roll_id: int
    number: int
    kind: ChangeKind
    author: str
    key: str
    recorded: str
    old: str
    new: str


@dataclass(frozen=True)
class StoredRoll:
    """Two readings with the same defects are equal if nothing else has changed."""

    roll: Roll
    defects: Defects = field(compare=False)
    records_lost: int
    stretches: list[Stretch]
    blind_areas: list[StoredBlindArea]
    hides: list[Hide]
    changes: list[RollChange]
    revision: int
    revised_at: float | None
    read_position: ReadPosition = field(compare=False)


@contextmanager
def reading(data_dir: Path) -> Iterator[sqlite3.Connection]:
    """The database as it is at one moment, while the line goes on writing."""
    try:
        with closing(open_database(data_dir)) as database:
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise LineError(
            f"{data_dir / FILE_NAME}: cannot read the roll database: {error}. "
            "If it is damaged, run the line, which sets it aside, and then `flawline recover`."
        ) from error


@contextmanager
def writing(data_dir: Path, what: str) -> Iterator[sqlite3.Connection]:
    """One transaction, in which nobody else writes. `what` names the record in the error."""
    try:
        with closing(open_database(data_dir)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database
    except sqlite3.Error as error:
        raise LineError(f"{what} was not stored: {error}. Check the rights and free space in {data_dir}.") from error


def find_roll(database: sqlite3.Connection, text: str | None) -> int:
    """The id of the one roll that has this name or id, or else of the newest. "id:7" can only mean an id."""
    if text is None:
        for newest in newest_rolls(database, 1):
            return newest
        raise NotFound("There is no roll yet. The first begins when the line runs.")
    number = text.removeprefix("id:")
    roll_id = int(number) if number.isdecimal() and len(number) < 18 else None
    name = None if roll_id is not None and number != text else text
    rows = database.execute("SELECT id FROM corrected_rolls WHERE name = ? OR id = ?", (name, roll_id))
    ids = [row["id"] for row in rows]
    if not ids:
        raise NotFound(f"There is no roll with the name or id '{text}'. `flawline rolls` lists them.")
    if len(ids) > 1:
        choices = ", ".join(f"id:{found}" for found in sorted(ids)[-10:])
        raise LineError(f"'{text}' fits {len(ids)} rolls. Name one by its id: {choices}.")
    return int(ids[0])


def newest_rolls(database: sqlite3.Connection, count: int, *, search: str = "", before: int | None = None) -> list[int]:
    """The ids of the rolls of which a detail holds the text, newest first."""
    database.create_function("casefold", 1, str.casefold, deterministic=True)
    details = " || char(10) || ".join(f'"{key}"' for key in DETAILS)
    rows = database.execute(
        "SELECT id FROM corrected_rolls WHERE (:before IS NULL OR id < :before) "
        f"AND instr(casefold({details}), :search) "
        "ORDER BY id DESC LIMIT :count",
        {"before": before, "search": search.casefold(), "count": count},
    )
    return [row["id"] for row in rows]


def read_roll(database: sqlite3.Connection, roll_id: int, earlier: StoredRoll | None = None) -> StoredRoll:
    """Given an earlier reading, it reads only the defects that may have changed, and gives that back if nothing has."""
    row = read_corrected(database, roll_id)
    # A roll that lacks records may get defects with old ids from `flawline recover`.
    if earlier and (earlier.roll.started_at != row["started_at"] or earlier.records_lost):
        earlier = None
    stored = StoredRoll(
        roll=msgspec.convert(dict(row), Roll),
        defects=_updated_defects(database, earlier) if earlier else _defects(database, "roll_id = ?", roll_id),
        records_lost=row["records_lost"],
        stretches=read_stretches(database, roll_id),
        blind_areas=_records(database, StoredBlindArea, roll_id),
        hides=_records(database, Hide, roll_id),
        changes=read_changes(database, roll_id),
        revision=row["revision"],
        revised_at=row["revised_at"],
        read_position=_read_position(database, roll_id),
    )
    if earlier is None or stored.read_position.unsettled != earlier.read_position.unsettled:
        return stored
    return earlier if stored.defects is earlier.defects and stored == earlier else stored


def read_corrected(database: sqlite3.Connection, roll_id: int) -> sqlite3.Row:
    row: sqlite3.Row | None = database.execute("SELECT * FROM corrected_rolls WHERE id = ?", (roll_id,)).fetchone()
    if row is None:
        raise NotFound(f"There is no roll with the id {roll_id}. `flawline rolls` lists them.")
    return row


def read_stretches(database: sqlite3.Connection, roll_id: int) -> list[Stretch]:
    return _records(database, Stretch, roll_id)


def read_changes(database: sqlite3.Connection, roll_id: int) -> list[RollChange]:
    rows = database.execute("SELECT * FROM roll_changes WHERE roll_id = ? ORDER BY id", (roll_id,))
    return msgspec.convert([dict(row) for row in rows], list[RollChange])


def read_events(database: sqlite3.Connection, roll_id: int, newest: int = -1) -> list[sqlite3.Row]:
    """In order; all of them by default."""
    query = "SELECT at, along_mm, kind, text FROM events WHERE roll_id = ? ORDER BY id DESC LIMIT ?"
    return database.execute(query, (roll_id, newest)).fetchall()[::-1]


def read_picture(database: sqlite3.Connection, defect_id: int) -> bytes | None:
    row = database.execute("SELECT png FROM pictures WHERE defect_id = ?", (defect_id,)).fetchone()
    return row["png"] if row else None


def _records[RecordT: (Hide, StoredBlindArea, Stretch)](
    database: sqlite3.Connection, kind: type[RecordT], roll_id: int
) -> list[RecordT]:
    rows = database.execute(
        f"SELECT * FROM {kind.__struct_config__.tag} WHERE roll_id = ? ORDER BY along_mm", (roll_id,)
    )
    return msgspec.convert([dict(row) for row in rows], list[kind], strict=False)  # type: ignore[valid-type]


def _read_position(database: sqlite3.Connection, roll_id: int) -> ReadPosition:
    last_ids = "SELECT (SELECT coalesce(max(id), 0) FROM defects), (SELECT coalesce(max(id), 0) FROM reviews)"
    last_defect, last_review = database.execute(last_ids).fetchone()
    unsettled = "SELECT id FROM defects WHERE state IN ('provisional', 'open') AND +roll_id = ?"
    return ReadPosition(last_defect, last_review, tuple(row["id"] for row in database.execute(unsettled, (roll_id,))))


def _updated_defects(database: sqlite3.Connection, earlier: StoredRoll) -> Defects:
    mark, old = earlier.read_position, earlier.defects
    # The plus keeps SQLite from going through the whole roll by its index.
    touched = database.execute(
        "SELECT id FROM defects WHERE id > :defect AND +roll_id = :roll "
        "UNION SELECT defect_id FROM reviews WHERE id > :review AND roll_id = :roll",
        {"defect": mark.last_defect, "review": mark.last_review, "roll": earlier.roll.id},
    )
    ids = [*mark.unsettled, *(row["id"] for row in touched)]
    fresh = _defects(database, "id IN (SELECT value FROM json_each(?))", json.dumps(ids))
    stale = np.isin(old["id"], ids)
    if fresh.tolist() == old[stale].tolist():
        return old
    first_mm = min(old["along_mm"][stale].min(initial=math.inf), fresh["along_mm"].min(initial=math.inf))
    kept = int(old["along_mm"].searchsorted(first_mm))
    tail = np.concatenate([old[kept:][~stale[kept:]], fresh])
    return np.concatenate([old[:kept], tail[np.lexsort((tail["id"], tail["along_mm"]))]])


def _defects(database: sqlite3.Connection, condition: str, value: object) -> Defects:
    cursor = database.cursor()
    cursor.row_factory = None
    cursor.execute(
        f"SELECT {', '.join(DEFECT.names or ())} FROM reviewed_defects "
        f"WHERE {condition} AND verdict != 'rejected' ORDER BY along_mm, id",
        (value,),
    )
    return np.fromiter(cursor, DEFECT)
