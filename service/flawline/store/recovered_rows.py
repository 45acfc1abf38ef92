"""Adding salvaged rows to a table of the live database, whose own rows are newer and stay."""

import heapq
import sqlite3
import time
from collections.abc import Iterable, Iterator
from itertools import islice

from flawline.store.columns import table_columns
from flawline.store.salvage import SalvagedRow

LOG_TABLES = ("reviews", "roll_changes")
"""What people did. SQLite numbers these rows from 1 in each database, and their order matters."""
_ROWS_AT_ONCE = 1000
"""The line waits for each transaction. It gets its turn while the next rows are read."""


def copy_rows(database: sqlite3.Connection, table: str, rows: Iterator[SalvagedRow]) -> int:
    """The rows come newest first. Gives the number of those that were new."""
    if table in LOG_TABLES:
        return _merge_log(database, table, list(rows)[::-1])
    copied = 0
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        with database:
            copied += insert_rows(database, table, batch)
        time.sleep(0.005)
    return copied


def insert_rows(database: sqlite3.Connection, table: str, rows: Iterable[SalvagedRow]) -> int:
    """Within the caller's transaction. A row whose id is taken is left out."""
    copied = 0
    for row in rows:
        columns, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
        insert = f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({marks})"
        copied += database.execute(insert, tuple(row.values())).rowcount
    return copied


def _merge_log(database: sqlite3.Connection, table: str, rows: list[SalvagedRow]) -> int:
    """Put the missing rows among the live ones by their time. All get new ids, so that readers see them as new."""
    names = [column.name for column in table_columns()[table] if column.name not in ("id", "number")]
    with database:
        database.execute("BEGIN IMMEDIATE")
        live = [dict(row) for row in database.execute(f"SELECT * FROM {table} ORDER BY id")]
        present = {tuple(map(row.get, names)) for row in live}
        if missing := [row for row in rows if tuple(map(row.get, names)) not in present]:
            merged = heapq.merge(missing, live, key=lambda row: row["at"])
            database.execute(f"DELETE FROM {table}")
            insert_rows(database, table, _renumbered(merged, live[-1]["id"] + 1 if live else 1))
    return len(missing)


def _renumbered(rows: Iterable[SalvagedRow], first_id: int) -> Iterator[SalvagedRow]:
    """A roll's revision comes from the highest `number` among its changes, which starts anew in each database too."""
    last_acts: dict[object, tuple[tuple[object, ...], int]] = {}
    for row_id, row in enumerate(rows, first_id):
        row["id"] = row_id
        if isinstance(number := row.get("number"), int) and number:
            act, (last_act, last_number) = (row["at"], number), last_acts.get(row["roll_id"], ((), 0))
            row["number"] = number = last_number if act == last_act else max(number, last_number + 1)
            last_acts[row["roll_id"]] = act, number
        yield row
