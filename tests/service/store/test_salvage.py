"""The page reader against SQLite, on whole files and on files with zeroed pages."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from flawline.store.columns import table_columns
from flawline.store.database import FILE_NAME, open_database
from flawline.store.salvage import SalvagedFile
from flawline.store.set_aside import wal_of
from tests.service.store.helpers import PAGE_BYTES, pages_of, zero, zero_from, zero_page


def any_value(chance, column, longest):
    match column.type:
        case "INTEGER":
            return chance.randrange(-(limit := 2 ** chance.choice([0, 1, 7, 15, 23, 31, 47, 63])), limit)
        case "REAL":
            return chance.choice([0.0, 1.0, 250.0, chance.uniform(-1e9, 1e9)])
        case "TEXT":
            return "".join(chance.choices("ab 布", k=chance.choice([0, 3, 40, chance.randrange(longest)])))
    return chance.randbytes(chance.randrange(longest * 4)) + b"end"


def fill(database, seed, rows=150, longest=3000):
    """Random rows in every table, of which some are deleted again."""
    chance = random.Random(seed)
    with database:
        for table, columns in table_columns().items():
            ids = [1] if table == "state" else chance.sample(range(1, 2 ** chance.choice([10, 40, 62])), rows)
            values = [[number, *(any_value(chance, column, longest) for column in columns[1:])] for number in ids]
            database.executemany(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
            database.execute(f"DELETE FROM {table} WHERE rowid % 7 = 0")


def by_sqlite(database):
    query = "SELECT * FROM {} ORDER BY rowid DESC"
    return {table: [dict(row) for row in database.execute(query.format(table))] for table in table_columns()}


def salvaged(file):
    with closing(SalvagedFile(file)) as opened:
        return {table: list(opened.rows(table)) for table in table_columns()}, opened.has_lost_tables


def filled(folder, seed, **sizes):
    with closing(open_database(folder, create=True)) as database:
        fill(database, seed, **sizes)
        return by_sqlite(database)


@pytest.mark.parametrize("seed", range(3))
def test_it_reads_what_sqlite_reads_up_to_the_last_whole_commit_in_the_wal(tmp_path, seed):
    filled(tmp_path, seed, rows=60)
    copy = tmp_path / "copy.sqlite"
    with closing(open_database(tmp_path)) as database:
        database.execute("PRAGMA wal_autocheckpoint = 0")
        versions = []
        for more in (100, 200):
            fill(database, seed + more, rows=20)
            versions.append(by_sqlite(database))
        shutil.copy(tmp_path / FILE_NAME, copy)
        shutil.copy(wal_of(tmp_path / FILE_NAME), wal_of(copy))
    assert salvaged(copy) == (versions[1], False)
    zero_from(wal_of(copy), wal_of(copy).stat().st_size - 2 * PAGE_BYTES)
    assert salvaged(copy) == (versions[0], False)


def test_zeroed_pages_never_give_a_wrong_row_and_never_lose_one_unnoticed(tmp_path):
    truth, chance, copy = filled(tmp_path, 0, rows=100, longest=1500), random.Random(1), tmp_path / "copy.sqlite"
    pages = (tmp_path / FILE_NAME).stat().st_size // PAGE_BYTES
    lossy = 0
    for _ in range(40):
        shutil.copy(tmp_path / FILE_NAME, copy)
        # The schema, the pointer map and the tables' first pages lie at the start.
        for number in {*chance.sample(range(1, 30), chance.randrange(3)), *chance.sample(range(1, pages + 1), 3)}:
            zero_page(copy, number)
        tables, has_lost_tables = salvaged(copy)
        for table, rows in tables.items():
            read = [row for row in rows if row]
            ids = {next(iter(row.values())) for row in read}
            assert read == [row for row in truth[table] if next(iter(row.values())) in ids]
            assert len(read) == len(truth[table]) or None in rows or (has_lost_tables and not rows)
            lossy += len(read) < len(truth[table])
    assert lossy > 40


def test_no_row_is_lost_with_the_schema_or_with_an_interior_page(tmp_path):
    truth = filled(tmp_path, 0, longest=100)
    for number in (1, *pages_of(tmp_path, "sqlite_schema"), *pages_of(tmp_path, "defects", "internal")):
        zero_page(tmp_path / FILE_NAME, number)
    assert salvaged(tmp_path / FILE_NAME) == (truth, False)


def test_a_text_that_a_zeroed_sector_cuts_short_is_not_taken_for_a_row(tmp_path):
    with closing(open_database(tmp_path, create=True)) as database, database:
        database.execute("INSERT INTO events VALUES (1, 0, 1, 0, 'stop', ?)", ("x" * 900,))
    (page,) = pages_of(tmp_path, "events")
    zero(tmp_path / FILE_NAME, page * PAGE_BYTES - 512, 512)
    assert salvaged(tmp_path / FILE_NAME)[0]["events"] == [None]


def test_no_statement_in_the_file_is_run(tmp_path):
    truth = filled(tmp_path, 0, rows=5)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.executescript("PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = 'CREATE nonsense'")
    assert salvaged(tmp_path / FILE_NAME) == (truth, False)
