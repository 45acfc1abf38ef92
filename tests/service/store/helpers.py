"""Filling a store, and damaging its files as a failing disk does."""

import sqlite3
from contextlib import closing
from pathlib import Path

from flawline.config.tables import StorageSettings
from flawline.store.database import FILE_NAME, open_database
from flawline.store.records import Defect

ROOMY = StorageSettings(min_free_gb=0)
PAGE_BYTES = 4096
RELEASED = Path(__file__).parents[2] / "released/0.1.0" / FILE_NAME


def defect(number, roll=1, state="final"):
    return Defect(number, roll, "main", 1.0, 2.0, 3.0, 4.0, 1.5, "spot", state, "model", "twill", 0.0, number)


def query(folder, sql, *values):
    with closing(open_database(folder)) as database, database:
        return [tuple(row) for row in database.execute(sql, values)]


def count(folder, table):
    return query(folder, f"SELECT count(*) FROM {table}")[0][0]


def zero(file, start, size):
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(bytes(size))


def zero_page(file, number):
    zero(file, (number - 1) * PAGE_BYTES, PAGE_BYTES)


def zero_from(file, start):
    zero(file, start, file.stat().st_size - start)


def pages_of(folder, name, kind="leaf"):
    """The numbers of a table's or an index's pages, in the order of its keys."""
    with closing(sqlite3.connect(folder / FILE_NAME)) as database:
        pages = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ? ORDER BY path"
        return [number for (number,) in database.execute(pages, (name, kind))]
