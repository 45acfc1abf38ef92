"""The tables and rows that can still be read from a roll database, however damaged it is."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from flawline.store.btree import SqlValue, TreeEntry, read_tree
from flawline.store.database import migrate, refuse_later_version
from flawline.store.pages import PageFile
from flawline.store.records import State
from flawline.store.rows import ID_COLUMNS
from flawline.store.schema import MIGRATIONS

SalvagedRow = dict[str, SqlValue]

_TYPES: dict[str, type | tuple[type, ...]] = {"INTEGER": int, "REAL": (int, float), "TEXT": str, "BLOB": bytes}


@dataclass(frozen=True)
class TableColumn:
    name: str
    type: str
    is_required: bool
    """It has no default and cannot be null."""
    key_position: int


@dataclass(frozen=True)
class SalvagedTable:
    name: str
    sql: str
    columns: list[TableColumn]
    root: int = 0

    @property
    def key(self) -> list[str]:
        keyed = sorted((column for column in self.columns if column.key_position), key=lambda each: each.key_position)
        return [column.name for column in keyed]

    @property
    def rowid_column(self) -> str:
        """The name under which a row gives its rowid."""
        is_alias = [column.type for column in self.columns if column.key_position] == ["INTEGER"]
        return self.key[0] if is_alias else "rowid"

    def row(self, entry: TreeEntry) -> SalvagedRow | None:
        """None if the entry cannot be a row of this table. One that is older than a column lacks it."""
        columns = self.columns
        if entry.rowid is None:  # A table without rowid stores its key first.
            columns = sorted(columns, key=lambda column: column.key_position or len(self.columns) + 1)
        row = {column.name: value for column, value in zip(columns, entry.values, strict=False)}
        if entry.rowid is not None and (self.rowid_column != "rowid" or not self.key):
            row[self.rowid_column] = entry.rowid
        fits = len(entry.values) <= len(columns) and all(
            not column.is_required
            if row.get(column.name) is None
            else isinstance(row[column.name], _TYPES.get(column.type, object))
            for column in columns
        )
        return row if fits else None


class SalvagedFile:
    """It never changes the file. Raises LineError for a file of a later version, and OSError."""

    def __init__(self, path: Path) -> None:
        self._pages = PageFile(path)
        self.tables: dict[str, SalvagedTable] = {}
        self.has_lost_tables = False
        """Whether the file may have had tables that cannot be told by name."""
        self._roll_indexes: dict[str, int] = {}
        try:
            refuse_later_version(path, self._pages.user_version or 0, len(MIGRATIONS))
            self._read_schema(path)
        except BaseException:
            self.close()
            raise

    def rows(self, name: str) -> Iterator[SalvagedRow | None]:
        """The newest first. None stands for each place where rows cannot be read."""
        if table := self.tables.get(name):
            for entry in read_tree(self._pages, table.root):
                yield table.row(entry) if entry else None

    def rowids(self, name: str) -> set[int | None]:
        """Those of the readable rows."""
        table = self.tables[name]
        return {entry.rowid for entry in read_tree(self._pages, table.root) if entry and table.row(entry)}

    def indexed_rolls(self, name: str) -> Iterator[tuple[int, int] | None]:
        """Each row's rowid and roll, from an index, which outlives the table's pages. None where it cannot tell."""
        for entry in read_tree(self._pages, self._roll_indexes.get(name, 0)):
            match entry and entry.values:
                case [int(roll_id), *_, int(rowid)]:
                    yield rowid, roll_id
                case _:
                    yield None

    def last_ids(self) -> dict[str, int]:
        """Those of each table's newest readable row."""
        newest = {kind: next(filter(None, self.rows(table)), {}).get(key) for kind, (table, key) in ID_COLUMNS.items()}
        return {kind: number for kind, number in newest.items() if isinstance(number, int)}

    def state(self) -> tuple[int | None, State | None]:
        """The sequence that the file had reached, and its state."""
        match next(self.rows("state"), None):
            case {"sequence": int(sequence), "json": str(text)}:
                with suppress(msgspec.DecodeError):
                    return sequence, msgspec.json.decode(text, type=State)
                return sequence, None
        return None, None

    def close(self) -> None:
        self._pages.close()

    def _read_schema(self, path: Path) -> None:
        entries = list(read_tree(self._pages, 1))
        named_roots, is_whole = set(), bool(entries) and None not in entries
        with closing(sqlite3.connect(":memory:")) as scratch:
            for entry in sorted(filter(None, entries), key=lambda entry: entry.rowid or 0):
                match entry.values:
                    case ["table" | "index" as kind, str(name), str(table), int(root), str(sql)]:
                        if name.startswith("sqlite_"):
                            continue
                        try:
                            # The file is data: nothing else in it is run.
                            scratch.execute(sql if sql.upper().startswith("CREATE ") else "invalid")
                        except (sqlite3.Error, ValueError):
                            is_whole = False
                            continue
                        named_roots.add(root)
                        if kind == "table":
                            self.tables[name] = SalvagedTable(name, sql, _columns(scratch, name), root)
                        elif _indexes_all_by_roll(scratch, table, name):
                            self._roll_indexes[table] = root
        if not is_whole:
            self._recognise([root for root in self._pages.roots() if root not in named_roots], _present_tables(path))

    def _recognise(self, roots: list[int], known: Sequence[SalvagedTable]) -> None:
        """Tell each table that has lost its name by the types in its newest row."""
        self.has_lost_tables = not self._pages.has_whole_pointer_map or not self._pages.roots()
        for root in roots:
            entries = read_tree(self._pages, root)
            if (first := next(entries, False)) is False:
                continue
            if (entry := first or next(filter(None, entries), None)) and entry.rowid is None:
                continue
            fitting = [table for table in known if table.name not in self.tables and entry and table.row(entry)]
            if table := min(fitting, key=lambda table: len(table.columns), default=None):
                self.tables[table.name] = SalvagedTable(table.name, table.sql, table.columns, root)
            else:
                self.has_lost_tables = True


def _present_tables(path: Path) -> list[SalvagedTable]:
    with closing(sqlite3.connect(":memory:")) as database:
        migrate(database, path, MIGRATIONS)
        tables = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
        return [SalvagedTable(name, sql, _columns(database, name)) for name, sql in tables]


def _columns(database: sqlite3.Connection, table: str) -> list[TableColumn]:
    query = 'SELECT name, upper(type), "notnull" AND dflt_value IS NULL, pk FROM pragma_table_info(?)'
    return [TableColumn(*column) for column in database.execute(query, (table,))]


def _indexes_all_by_roll(database: sqlite3.Connection, table: str, index: str) -> bool:
    query = (
        "SELECT 1 FROM pragma_index_list(?) list, pragma_index_info(list.name) info "
        "WHERE list.name = ? AND NOT partial AND info.seqno = 0 AND info.name = 'roll_id'"
    )
    return bool(database.execute(query, (table, index)).fetchone())
