"""Each loss is reported, and no id is given out twice."""

import os
import shutil
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from flawline.cli.checks import check_line
from flawline.store import high_water, losses, startup
from flawline.store.database import FILE_NAME
from flawline.store.integrity import find_damage
from flawline.store.records import MotionHistory, Roll, State
from flawline.store.set_aside import damaged_files, wal_of
from flawline.store.writer import Store
from tests.service.running import RunningLine, wait_until
from tests.service.store.helpers import (
    PAGE_BYTES,
    RELEASED,
    ROOMY,
    count,
    defect,
    pages_of,
    query,
    zero,
    zero_from,
    zero_page,
)

ROLL = Roll(1, "R-1", "twill", 1.0, 0.0)


def commit(store, number, taken=None):
    ids = {"roll": 1, "defect": number, "box": number}
    store.commit(State(rolls=[ROLL], last_ids=ids, boxes_taken=taken or number), [ROLL, defect(number)], {})


@pytest.fixture(scope="module")
def left_by_a_kill(tmp_path_factory):
    """A data folder with three defects, and the sizes that the WAL and the journal had after the first."""
    folder, copy = tmp_path_factory.mktemp("live"), tmp_path_factory.mktemp("killed")
    with closing(Store(folder, ROOMY)) as store:
        commit(store, 1)
        wait_until(lambda: count(folder, "defects"))
        files = wal_of(folder / FILE_NAME), *folder.glob("journal/*")
        sizes = {file.relative_to(folder): file.stat().st_size for file in files}
        commit(store, 2)
        commit(store, 3)
        wait_until(lambda: high_water.HighWaterFile(folder).read().mark.stored == 3)
        shutil.copytree(folder, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*-shm"))
    return copy, sizes


@pytest.fixture
def tails(tmp_path, left_by_a_kill):
    """Puts that folder in place. Gives the WAL and the journal, each with the start of its tail."""
    folder, sizes = left_by_a_kill
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    return [(tmp_path / file, size) for file, size in sizes.items()]


def start(folder):
    with closing(Store(folder, ROOMY)) as store:
        return store.state_at_start, store.take_losses()


@pytest.mark.usefixtures("tails")
def test_a_kill_is_no_loss(tmp_path):
    state, told = start(tmp_path)
    assert (told, state.last_ids["defect"], count(tmp_path, "defects")) == ([], 3, 3)


def test_zeroed_tails_are_counted_once_and_their_ids_stay_used(tmp_path, tails):
    for tail in tails:
        zero_from(*tail)
    state, told = start(tmp_path)
    assert (told, state.last_ids["defect"]) == ([losses.records_missing([1])], 3)
    assert start(tmp_path) == (state, [])
    assert (count(tmp_path, "defects"), query(tmp_path, "SELECT records_lost FROM rolls")) == (1, [(2,)])


@pytest.mark.parametrize(("index", "expected"), [(0, [losses.DATABASE_WENT_BACK]), (1, [])], ids=["WAL", "journal"])
def test_either_file_makes_up_for_the_tail_of_the_other(tmp_path, tails, index, expected):
    zero_from(*tails[index])
    assert start(tmp_path)[1] == expected
    assert (count(tmp_path, "defects"), query(tmp_path, "SELECT records_lost FROM rolls")) == (3, [(0,)])


def test_with_the_high_water_file_zeroed_too_ids_are_left_out(tmp_path, tails):
    for tail in (*tails, (tmp_path / high_water.FILE_NAME, 0)):
        zero_from(*tail)
    state, told = start(tmp_path)
    assert losses.records_missing([1]) in told and state.last_ids["defect"] > 3
    assert query(tmp_path, "SELECT records_lost > 0 FROM rolls") == [(1,)]


@pytest.mark.parametrize("taken", [4, 3])
def test_a_power_cut_is_told_and_the_ids_left_out_are_no_overflow_of_the_plcs_queue(tmp_path, monkeypatch, taken):
    live, cut = tmp_path / "live", tmp_path / "cut"
    live.mkdir()
    with closing(Store(live, ROOMY)) as store:
        commit(store, 4, taken)
        shutil.copytree(live, cut)
    monkeypatch.setattr(startup, "boot_id", lambda: "the next boot")
    state, told = start(cut)
    assert (told, state.last_ids["defect"]) == ([losses.POWER_CUT], 4 + startup.SKIPPED_IDS)
    assert state.last_ids["box"] - state.boxes_taken == 4 - taken
    assert start(live)[1] == []


def test_a_database_that_was_deleted_between_runs_is_a_loss_of_all_its_rolls(tmp_path):
    with closing(Store(tmp_path, ROOMY)) as store:
        rolls = [Roll(number, "", "", 1.0, 0.0, ended_at=2.0) for number in (1, 2, 3)]
        store.commit(State(rolls=rolls[-1:], last_ids={"roll": 3}), rolls, {})
    (tmp_path / FILE_NAME).unlink()
    state, (loss,) = start(tmp_path)
    assert "from id:1 to id:3" in loss and state.last_ids["roll"] == 3


def test_a_loss_is_still_told_if_the_process_ends_before_the_line_has_heard_of_it(tmp_path):
    with closing(Store(tmp_path, ROOMY)) as store:
        commit(store, 1)
    zero(tmp_path / FILE_NAME, 0, 100)
    Store(tmp_path, ROOMY).close()
    (loss,) = start(tmp_path)[1]
    assert str(damaged_files(tmp_path)[0]) in loss
    assert start(tmp_path)[1] == []


def test_a_file_that_is_no_database_is_set_aside_unchanged(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    (loss,) = start(tmp_path)[1]
    (file,) = damaged_files(tmp_path)
    assert str(file) in loss and file.read_bytes() == b"not a database" * 100


def test_damage_that_makes_the_upgrade_report_a_full_disk_is_set_aside_too(tmp_path):
    with Path(shutil.copy(RELEASED, tmp_path)).open("r+b") as file:
        file.seek(18 * PAGE_BYTES)  # The upgrade moves this page of a picture, which begins with the next one's number.
        file.write(b"\x7f" * PAGE_BYTES)
    assert "flawline recover" in start(tmp_path)[1][0]


def test_a_zeroed_page_that_sqlite_cannot_notice_is_found(tmp_path):
    with closing(Store(tmp_path, ROOMY)) as store:
        store.commit(State(), [defect(1)], {1: np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)})
    zero_page(tmp_path / FILE_NAME, pages_of(tmp_path, "pictures", "overflow")[-1])
    with closing(Store(tmp_path, ROOMY)) as store:
        assert "a page of pictures is zeroed" in wait_until(store.take_losses)[0]


def test_zeros_in_a_table_of_the_mills_own_are_no_damage(tmp_path):
    start(tmp_path)
    query(tmp_path, "CREATE TABLE mill_notes (scan BLOB)")
    query(tmp_path, "INSERT INTO mill_notes VALUES (zeroblob(4000))")
    assert find_damage(tmp_path / FILE_NAME) is None


@pytest.mark.parametrize("key", ["motion", "rolls"])
def test_an_invalid_part_of_the_state_costs_the_running_rolls_grade_but_not_the_database(tmp_path, key):
    nan = float("nan")
    invalid = {"motion": MotionHistory(known_at=nan), "rolls": [Roll(1, "R-1", "twill", nan, 0.0)]}
    with closing(Store(tmp_path, ROOMY)) as store:
        store.commit(State(**{"rolls": [ROLL], "article": "twill", key: invalid[key]}), [ROLL], {})
    state, told = start(tmp_path)
    assert (told, state.article, damaged_files(tmp_path)) == ([losses.state_invalid([key])], "twill", [])
    assert query(tmp_path, "SELECT records_lost, ended_at IS NULL FROM rolls") == [(1, key != "rolls")]
    assert start(tmp_path)[1] == []


def test_check_warns_of_a_damaged_database(tmp_path):
    line = RunningLine(tmp_path, {})
    (folder := line.config.line.data_dir).mkdir()
    start(folder)
    assert "damaged (" not in "".join(check_line(tmp_path / "line.toml"))
    zero_page(folder / FILE_NAME, pages_of(folder, "hides")[0])
    assert "damaged (" in "".join(check_line(tmp_path / "line.toml"))


@pytest.mark.parametrize("what", ["database", "WAL", "folder", "replaced"])
def test_what_is_deleted_under_the_store_is_written_anew(tmp_path, what):
    (folder := tmp_path / "data").mkdir()
    with closing(Store(folder, ROOMY)) as store:
        commit(store, 1)
        wait_until(lambda: count(folder, "defects"))
        (other := tmp_path / "other").write_bytes(b"someone's file")
        {
            "database": (folder / FILE_NAME).unlink,
            "WAL": wal_of(folder / FILE_NAME).unlink,
            "folder": lambda: shutil.rmtree(folder),
            "replaced": lambda: other.replace(folder / FILE_NAME),
        }[what]()
        commit(store, 2)
        assert "deleted or replaced" in wait_until(store.take_losses)[0]
        commit(store, 3)
        wait_until(lambda: not store.error)
    assert (count(folder, "defects"), query(folder, "PRAGMA journal_mode"), start(folder)[1]) == (3, [("wal",)], [])
    kept = [file.read_bytes() for file in folder.glob("*-replaced-*.sqlite")]
    assert kept == ([b"someone's file"] if what == "replaced" else [])


def test_the_journal_is_synced_and_no_commit_waits_for_that(tmp_path, monkeypatch):
    syncing, disk_answers, returned = threading.Event(), threading.Event(), []

    def slow_sync(descriptor):
        if Path(f"/proc/self/fd/{descriptor}").readlink().suffix == ".jsonl":
            syncing.set()
            returned.append(disk_answers.wait(30))

    with closing(Store(tmp_path, ROOMY)) as store:
        monkeypatch.setattr(os, "fdatasync", slow_sync)
        commit(store, 1)
        assert syncing.wait(30)
        commit(store, 2)
        wait_until(lambda: count(tmp_path, "defects") == 2)
        assert not returned
        disk_answers.set()
        wait_until(lambda: len(returned) == 2)
