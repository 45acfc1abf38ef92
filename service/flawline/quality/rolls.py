"""Reading rolls from the store. Defects come as reviewed: relabelled, and without the rejected ones."""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from flawline.errors import LineError
from flawline.quality.points import DEFECT, Defects
from flawline.store.database import FILE_NAME, open_database
from flawline.store.records import Hide, Roll, StoredBlindArea, Stretch

_Record = TypeVar("_Record", Hide, StoredBlindArea, Stretch)


class NotFound(LineError):
    """The store has no such roll or defect."""


@dataclass(frozen=True)
class ReadPosition:
    """How far a reading got. Only later defects, reviewed ones and the unsettled ones can change after it."""

    last_defect: int
    last_review: int
    unsettled: tuple[int, ...]


@dataclass(frozen=True)
class StoredRoll:
    roll: Roll
    defects: Defects
    records_lost: int
    stretches: list[Stretch]
    blind_areas: list[StoredBlindArea]
    hides: list[Hide]
    read_position: ReadPosition


@contextmanager
def reading(data_dir: Path) -> Iterator[sqlite3.Connection]:
    """The database as it is at one moment, while the line goes on writing."""
    try:
        with closing(open_database(data_dir)) as database:
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise LineError(
            f"{data_dir / FILE_NAME}: cannot read the roll database: {error}. If it is damaged, use a backup."
        ) from error


def find_roll(database: sqlite3.Connection, text: str | None) -> int:
    """The id of the one roll that has this name or id, or else of the newest. "id:7" can only mean an id."""
    if text is None:
        for newest in newest_rolls(database, 1):
            return newest
        raise NotFound("There is no roll yet. The first begins when the line runs.")
    number = text.removeprefix("id:")
    roll_id = int(number) if number.isdecimal() and len(number) < 18 else None
    name = None if roll_id is not None and number != text else text
    ids = [row["id"] for row in database.execute("SELECT id FROM rolls WHERE name = ? OR id = ?", (name, roll_id))]
    if not ids:
        raise NotFound(f"There is no roll with the name or id '{text}'. `flawline rolls` lists them.")
    if len(ids) > 1:
        choices = ", ".join(f"id:{found}" for found in sorted(ids)[-10:])
        raise LineError(f"'{text}' fits {len(ids)} rolls. Name one by its id: {choices}.")
    return int(ids[0])


def newest_rolls(database: sqlite3.Connection, count: int, *, search: str = "", before: int | None = None) -> list[int]:
    """The ids of the rolls whose name or article holds the text, newest first."""
    database.create_function("casefold", 1, str.casefold, deterministic=True)
    rows = database.execute(
        "SELECT id FROM rolls WHERE (:before IS NULL OR id < :before) "
        "AND (instr(casefold(name), :search) OR instr(casefold(article), :search)) "
        "ORDER BY id DESC LIMIT :count",
        {"before": before, "search": search.casefold(), "count": count},
    )
    return [row["id"] for row in rows]


def read_roll(database: sqlite3.Connection, roll_id: int, earlier: StoredRoll | None = None) -> StoredRoll:
    """Given an earlier reading, it reads only the defects that may have changed, and gives that back if nothing has."""
    row = database.execute("SELECT * FROM rolls WHERE id = ?", (roll_id,)).fetchone()
    if row is None:
        raise NotFound(f"There is no roll with the id {roll_id}. `flawline rolls` lists them.")
    roll, read_position = msgspec.convert(dict(row), Roll), _read_position(database, roll_id)
    stretches, blind_areas = _records(database, Stretch, roll_id), _records(database, StoredBlindArea, roll_id)
    rest = row["records_lost"], stretches, blind_areas, _records(database, Hide, roll_id)
    if earlier is None or earlier.roll.started_at != roll.started_at:
        return StoredRoll(roll, _defects(database, "roll_id = ?", roll_id), *rest, read_position)
    defects = _updated_defects(database, earlier)
    same = (roll, *rest) == (earlier.roll, earlier.records_lost, earlier.stretches, earlier.blind_areas, earlier.hides)
    if same and defects is earlier.defects and read_position.unsettled == earlier.read_position.unsettled:
        return earlier
    return StoredRoll(roll, defects, *rest, read_position)


def read_events(database: sqlite3.Connection, roll_id: int, newest: int = -1) -> list[sqlite3.Row]:
    """In order; all of them by default."""
    query = "SELECT at, along_mm, kind, text FROM events WHERE roll_id = ? ORDER BY id DESC LIMIT ?"
    return database.execute(query, (roll_id, newest)).fetchall()[::-1]


def read_picture(database: sqlite3.Connection, defect_id: int) -> bytes | None:
    row = database.execute("SELECT png FROM pictures WHERE defect_id = ?", (defect_id,)).fetchone()
    return row["png"] if row else None


def _records(database: sqlite3.Connection, kind: type[_Record], roll_id: int) -> list[_Record]:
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
