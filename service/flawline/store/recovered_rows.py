"""Adding salvaged rows to a table of the live database, whose own rows are newer and stay."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from flawline.store.rows import RECORD_TABLES
from flawline.store.salvage import SalvagedRow, SalvagedTable

_ROWS_AT_ONCE = 1000
"""The line waits for each transaction. It gets its turn while the next rows are read."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class TableCopier:
    def __init__(self, database: sqlite3.Connection, table: SalvagedTable) -> None:
        """Creates the table if the live database lacks it."""
        self._database, self._table, self._name = database, table, quoted(table.name)
        if not database.execute("SELECT 1 FROM pragma_table_info(?)", (table.name,)).fetchone():
            database.execute(table.sql)

    def copy(self, rows: Iterator[SalvagedRow]) -> int:
        """Gives the number of rows that were new."""
        if self._table.name not in RECORD_TABLES and self._table.key in ([], ["id"]):
            return self._merge(list(rows))
        copied = 0
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            with self._database:
                copied += self.insert(batch)
            time.sleep(0.005)
        return copied

    def insert(self, rows: Iterable[SalvagedRow]) -> int:
        """Within the caller's transaction. A row whose key is taken is left out."""
        copied = 0
        for row in rows:
            columns, marks = ", ".join(map(quoted, row)), ", ".join("?" * len(row))
            insert = f"INSERT OR IGNORE INTO {self._name} ({columns}) VALUES ({marks})"
            copied += self._database.execute(insert, tuple(row.values())).rowcount
        return copied

    def _merge(self, rows: list[SalvagedRow]) -> int:
        """For a table such as reviews, which SQLite numbered from 1 in both databases, and whose order matters."""
        key = self._table.rowid_column
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            missing = self._missing(rows, key)
            numbers = [number for row in missing if isinstance(number := row.get(key), int)]
            if numbers:
                taken = {number for (number,) in database.execute(f"SELECT rowid FROM {self._name}")}
                if max(taken, default=0) >= min(numbers):
                    shift = max(*numbers, *taken) - min(numbers) + 1
                    database.execute(
                        f"UPDATE {self._name} SET {key} = {key} + ? WHERE {key} >= ?", (shift, min(numbers))
                    )
            return self.insert(missing)

    def _missing(self, rows: list[SalvagedRow], key: str) -> list[SalvagedRow]:
        """Those that the live table has under no number."""
        present: dict[tuple[str, ...], Counter[tuple[object, ...]]] = {}
        missing = []
        for row in reversed(rows):
            if (names := tuple(name for name in row if name != key)) not in present:
                live = self._database.execute(f"SELECT {', '.join(map(quoted, names)) or 'NULL'} FROM {self._name}")
                present[names] = Counter(tuple(each)[: len(names)] for each in live)
            present[names][values := tuple(row[name] for name in names)] -= 1
            if present[names][values] < 0:
                missing.append(row)
        return missing
