"""The rows that can still be read from a roll database, however damaged it is.

Columns are taken from the present schema, which fits an older file as long as migrations only append them.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from flawline.store.btree import TreeEntry, read_leaves, read_tree
from flawline.store.columns import SqlValue, table_columns
from flawline.store.database import refuse_later_version
from flawline.store.pages import PageFile
from flawline.store.records import State
from flawline.store.rows import ID_COLUMNS
from flawline.store.schema import MIGRATIONS

SalvagedRow = dict[str, SqlValue]


class SalvagedFile:
    """It never changes the file. Raises LineError for a file of a later version, and OSError."""

    def __init__(self, path: Path) -> None:
        self._pages = PageFile(path)
        self._roots: dict[str, int] = {}
        """The first page of each table and index."""
        self._leaves: dict[str, list[int]] = {}
        """For each table whose first page is lost, the pages that hold its rows."""
        self.has_lost_tables = False
        """Whether the file may have had tables that cannot be found."""
        try:
            refuse_later_version(path, self._pages.user_version or 0, len(MIGRATIONS))
            self._read_schema()
        except BaseException:
            self.close()
            raise

    @property
    def tables(self) -> list[str]:
        return [table for table in table_columns() if table in self._roots or table in self._leaves]

    def rows(self, table: str) -> Iterator[SalvagedRow | None]:
        """The newest first. None stands for each place where rows cannot be read."""
        for page in [self._roots[table]] if table in self._roots else self._leaves.get(table, []):
            for entry in read_tree(self._pages, page):
                yield entry and _row(table, entry)

    def search_for_lost_tables(self) -> None:
        """It reads every page, which takes minutes in a large file. Nothing tells whether it has found all rows."""
        if self.has_lost_tables:
            found = [(entry.rowid, page, _fitting_table(entry)) for page, entry in read_leaves(self._pages)]
            for _, page, table in sorted(found, reverse=True):
                if table and table not in self._roots:
                    self._leaves.setdefault(table, []).append(page)

    def indexed_rolls(self, table: str) -> Iterator[tuple[int, int] | None]:
        """Each row's id and roll, from an index, which outlives the table's pages. None where it cannot tell."""
        for entry in read_tree(self._pages, self._roots.get(f"{table}_by_roll", 0)):
            match entry and entry.values:
                case [int(roll_id), *_, int(row_id)]:
                    yield row_id, roll_id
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

    def _read_schema(self) -> None:
        is_whole = True
        for entry in read_tree(self._pages, 1):
            match entry and entry.values:
                case ["table" | "index" | "view", str(name), str(), int(root), _]:
                    self._roots[name] = root
                case _:
                    is_whole = False
        if not is_whole:
            roots = self._pages.roots()
            self.has_lost_tables = not roots or not self._pages.has_whole_pointer_map
            for root in sorted(set(roots) - set(self._roots.values())):
                self._recognise(root)

    def _recognise(self, root: int) -> None:
        """Tell a table that has lost its name by the types in its newest row."""
        is_empty = not any(True for _ in read_tree(self._pages, root))
        newest = next(filter(None, read_tree(self._pages, root)), None)
        if is_empty or (newest and newest.rowid is None):
            return
        if newest and (table := _fitting_table(newest)) and table not in self._roots:
            self._roots[table] = root
        else:
            self.has_lost_tables = True


def _fitting_table(entry: TreeEntry) -> str | None:
    fitting = (table for table in table_columns() if _row(table, entry))
    return min(fitting, key=lambda table: len(table_columns()[table]), default=None)


def _row(table: str, entry: TreeEntry) -> SalvagedRow | None:
    """None if the entry cannot be a row of this table. One that is older than a column lacks it."""
    columns, values = table_columns()[table], [entry.rowid, *entry.values[1:]]
    if entry.rowid is None or entry.values[0] is not None or len(values) > len(columns):
        return None
    row = {column.name: value for column, value in zip(columns, values, strict=False)}
    return row if all(column.accepts(row.get(column.name)) for column in columns) else None
