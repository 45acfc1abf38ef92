"""Between records and the rows of their tables."""

import sqlite3
from collections.abc import Collection, Mapping
from functools import cache

import msgspec

from flawline.store.records import Record

ID_COLUMNS = {
    "roll": ("rolls", "id"),
    "defect": ("defects", "id"),
    "box": ("defects", "box"),
    "stretch": ("stretches", "id"),
    "blind area": ("blind_areas", "id"),
    "event": ("events", "id"),
    "hide": ("hides", "id"),
}
"""Where each kind of id in `State.last_ids` is stored."""


def write_records(database: sqlite3.Connection, records: Collection[Record]) -> None:
    for kind in {type(record) for record in records}:
        rows = [msgspec.structs.astuple(record) for record in records if type(record) is kind]
        database.executemany(_upsert(kind), rows)


def add_lost(database: sqlite3.Connection, lost: Mapping[int, int]) -> None:
    """`lost` counts records by the id of their roll. An unfinished recovery's -1 must not cancel one out."""
    update = "UPDATE rolls SET records_lost = abs(records_lost) + ? WHERE id = ?"
    database.executemany(update, [(number, roll_id) for roll_id, number in lost.items()])


def stored_ids(database: sqlite3.Connection) -> dict[str, int]:
    """Those of each table's newest row."""
    return {
        kind: row[0]
        for kind, (table, column) in ID_COLUMNS.items()
        for row in database.execute(f"SELECT {column} FROM {table} ORDER BY id DESC LIMIT 1")
    }


def has_state(database: sqlite3.Connection) -> bool:
    """False until a line has written to the database."""
    return bool(database.execute("SELECT 1 FROM state").fetchone())


def highest_ids(*sources: Mapping[str, int]) -> dict[str, int]:
    return {kind: max(ids.get(kind, 0) for ids in sources) for source in sources for kind in source}


@cache
def _upsert(kind: type[Record]) -> str:
    """It leaves alone the columns that others write, such as an operator's review."""
    columns = [f'"{name}"' for name in kind.__struct_fields__]
    return (
        f"INSERT INTO {kind.__struct_config__.tag} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in columns[1:])}"
    )
