import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from flawline.config.tables import StorageSettings
from flawline.errors import LineError
from flawline.store.database import FILE_NAME, back_up, migrate, open_database
from flawline.store.journal import Journal, JournalEntry
from flawline.store.records import Hide, Roll, State, StoredBlindArea
from flawline.store.retention import Retention
from flawline.store.schema import MIGRATIONS
from flawline.store.writer import Store
from tests.service.running import wait_until
from tests.service.store.helpers import ROOMY, count, defect


def test_what_was_only_journaled_reaches_the_database_once_even_after_a_torn_line(tmp_path):
    journal = Journal(tmp_path)
    journal.append(JournalEntry(1, State(), [defect(1, state="open"), Hide(1, 1, 0.0, 0.0, 1.0, 1.0, 1.0, b"\xff\0")]))
    with next((tmp_path / "journal").iterdir()).open("ab") as file:
        file.write(b'\n{"sequence": 2, "sta\xe7')
    journal.append(JournalEntry(2, State(stop_reason="hole"), [defect(1), defect(2)]))
    journal.close()
    shutil.copytree(tmp_path / "journal", tmp_path / "kept")
    for _ in range(2):
        with closing(Store(tmp_path, ROOMY)) as store:
            assert store.state_at_start.stop_reason == "hole"
            assert store.recent_defects == [defect(1), defect(2)]
        assert (count(tmp_path, "defects"), count(tmp_path, "hides")) == (2, 1)
        shutil.copytree(tmp_path / "kept", tmp_path / "journal", dirs_exist_ok=True)


def test_a_locked_database_holds_up_no_commit(tmp_path):
    with closing(Store(tmp_path, ROOMY)) as store, closing(open_database(tmp_path)) as other:
        other.execute("BEGIN IMMEDIATE")
        store.commit(State(), [defect(1)], {1: np.zeros((4, 4), np.uint16)})
        assert [entry.records for entry in Journal(tmp_path).entries(0)] == [[defect(1)]]
        other.rollback()
        wait_until(lambda: count(tmp_path, "defects"))
    assert count(tmp_path, "pictures") == 1


def test_a_migration_keeps_the_rows_and_happens_whole_or_not_at_all(tmp_path):
    with closing(Store(tmp_path, ROOMY)) as store:
        store.commit(State(), [defect(1)], {})
    added = "ALTER TABLE defects ADD COLUMN note TEXT"
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, pytest.raises(sqlite3.Error):
        migrate(database, tmp_path, (*MIGRATIONS, f"{added}; DELETE FROM defects; nonsense"))
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        migrate(database, tmp_path, (*MIGRATIONS, added))
        assert database.execute("SELECT id, note FROM defects").fetchall() == [(1, None)]
    with pytest.raises(LineError, match="later Flawline"):
        open_database(tmp_path)


def test_a_reader_does_not_set_up_the_database_that_the_line_is_creating(tmp_path):
    (tmp_path / FILE_NAME).touch()
    with pytest.raises(LineError, match="no roll database yet"):
        open_database(tmp_path)
    assert not (tmp_path / FILE_NAME).stat().st_size


def test_a_backup_opens_as_a_database_and_overwrites_nothing(tmp_path):
    (tmp_path / "copy").mkdir()
    with closing(Store(tmp_path, ROOMY)) as store:
        store.commit(State(), [defect(1)], {})
        wait_until(lambda: count(tmp_path, "defects"))
        back_up(tmp_path, tmp_path / "copy" / FILE_NAME)
    assert count(tmp_path / "copy", "defects") == 1
    with pytest.raises(LineError, match="exists"):
        back_up(tmp_path, tmp_path / "copy" / FILE_NAME)


def test_blind_areas_are_stored_and_backed_up_and_go_with_their_roll(tmp_path):
    with closing(Store(tmp_path, ROOMY)) as store:
        areas = [StoredBlindArea(roll, roll, "main", 1.0, 2.0, 3.0, 4.0, "dark") for roll in (1, 2)]
        store.commit(State(), [Roll(1, "", "", 0.0, 0.0, ended_at=1.0), Roll(2, "", "", 0.0, 0.0), *areas], {})
    (tmp_path / "copy").mkdir()
    back_up(tmp_path, tmp_path / "copy" / FILE_NAME)
    with closing(open_database(tmp_path)) as database:
        Retention(tmp_path, StorageSettings(max_gb=1e-6, min_free_gb=0)).make_room(database)
    assert (count(tmp_path / "copy", "blind_areas"), count(tmp_path, "blind_areas")) == (2, 1)
