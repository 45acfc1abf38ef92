"""The columns of Flawline's own tables. A mill may have added other tables to its database."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cache

from flawline.store.schema import MIGRATIONS

SqlValue = int | float | str | bytes | None

_TYPES: dict[str, type | tuple[type, ...]] = {"INTEGER": int, "REAL": (int, float), "TEXT": str, "BLOB": bytes}


@dataclass(frozen=True)
class TableColumn:
    name: str
    type: str
    is_required: bool
    """It has no default and cannot be null."""

    def accepts(self, value: SqlValue) -> bool:
        if value is None:
            return not self.is_required
        is_zeroed = isinstance(value, str) and value.endswith("\0")
        return isinstance(value, _TYPES[self.type]) and not is_zeroed


@cache
def table_columns() -> dict[str, list[TableColumn]]:
    """The first column of each table is its rowid."""
    columns = 'SELECT name, type, "notnull" AND dflt_value IS NULL FROM pragma_table_info(?)'
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(";".join(MIGRATIONS))
        return {
            table: [TableColumn(*column) for column in database.execute(columns, (table,))]
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        }
