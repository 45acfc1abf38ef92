from contextlib import closing

import numpy as np
import pytest

from flawline.config.tables import StorageSettings
from flawline.store.database import FILE_NAME, open_database
from flawline.store.records import Roll, State
from flawline.store.retention import Retention
from flawline.store.writer import Store
from tests.service.store.helpers import ROOMY, count, defect, query

ROLLS, EACH = 30, 300


@pytest.fixture
def rows_gb(tmp_path):
    """The size of a database of rolls with no pictures. The last roll still runs."""
    rolls = [Roll(n, "", "", 0.0, 0.0, ended_at=1.0 if n < ROLLS else None) for n in range(1, ROLLS + 1)]
    with closing(Store(tmp_path, ROOMY)) as store:
        store.commit(State(), [*rolls, *(defect(n, 1 + n // EACH) for n in range(ROLLS * EACH))], {})
    return (tmp_path / FILE_NAME).stat().st_size / 1e9


def add_pictures(folder, defect_ids):
    with closing(open_database(folder)) as database, database:
        database.executemany("INSERT INTO pictures VALUES (?, ?)", [(n, b"p" * 1000) for n in defect_ids])


def make_room(folder, **limits):
    with closing(open_database(folder)) as database:
        return Retention(folder, StorageSettings(**{"min_free_gb": 0} | limits)).make_room(database)


def ids(folder, column, table):
    return [number for (number,) in query(folder, f"SELECT DISTINCT {column} FROM {table} ORDER BY 1")]


def test_old_pictures_go_before_any_roll_and_reviewed_ones_last(tmp_path, rows_gb):
    add_pictures(tmp_path, range(3000))
    query(tmp_path, "INSERT INTO reviews VALUES (1, 0, 1, 0, 'confirmed', 'spot', '')")
    assert make_room(tmp_path, max_gb=rows_gb + 0.002) == ""
    reviewed, oldest, *_, newest = ids(tmp_path, "defect_id", "pictures")
    assert (count(tmp_path, "rolls"), reviewed, newest) == (ROLLS, 0, 2999) and oldest > 1000


@pytest.mark.parametrize("reviewed", [10, 3000])
def test_reviewed_pictures_have_the_first_claim_on_the_pictures_half(tmp_path, rows_gb, reviewed):
    first, last = ROLLS * EACH - 4000, ROLLS * EACH - 1
    add_pictures(tmp_path, range(first, last + 1))
    reviews = (
        "INSERT INTO reviews SELECT NULL, 0, roll_id, id, 'confirmed', '', '' FROM defects WHERE id BETWEEN ? AND ?"
    )
    query(tmp_path, reviews, first, first + reviewed - 1)
    assert make_room(tmp_path, max_gb=1.8 * rows_gb) == ""
    kept = ids(tmp_path, "defect_id", "pictures")
    assert first + reviewed - 1 in kept and ids(tmp_path, "id", "rolls")[0] > 1
    assert (first in kept, last in kept) == (reviewed == 10, reviewed == 10)


def test_when_rows_alone_fill_the_limit_old_rolls_go_and_new_pictures_stay(tmp_path, rows_gb):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    new = range(ROLLS * EACH, ROLLS * EACH + 60)
    for first in range(0, len(new), 20):
        with closing(Store(tmp_path, StorageSettings(max_gb=rows_gb, min_free_gb=0))) as store:
            batch = new[first : first + 20]
            store.commit(State(), [defect(n, ROLLS) for n in batch], dict.fromkeys(batch, noise))
    assert make_room(tmp_path, max_gb=rows_gb) == ""
    assert ids(tmp_path, "defect_id", "pictures") == list(new)
    rolls = ids(tmp_path, "id", "rolls")
    assert rolls == list(range(rolls[0], ROLLS + 1)) == ids(tmp_path, "roll_id", "defects")
    assert 1 < rolls[0] < ROLLS - 5


@pytest.mark.usefixtures("rows_gb")
def test_the_running_roll_stays_however_small_the_limit(tmp_path):
    assert "max_gb" in make_room(tmp_path, max_gb=1e-6)
    assert ids(tmp_path, "roll_id", "defects") == [ROLLS]


@pytest.mark.usefixtures("rows_gb")
def test_a_disk_that_something_else_fills_costs_no_roll(tmp_path):
    add_pictures(tmp_path, range(10))
    assert "nearly full" in make_room(tmp_path, min_free_gb=1e9)
    assert (count(tmp_path, "rolls"), count(tmp_path, "pictures")) == (ROLLS, 0)
