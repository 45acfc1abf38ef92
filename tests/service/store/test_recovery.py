"""Setting a damaged database aside, and getting its records back."""

import os
import random
import shutil
import sqlite3
from contextlib import closing, contextmanager, suppress

import pytest
from msgspec.structs import replace

from flawline.cli.commands.recover import recover as recover_command
from flawline.config.tables import StorageSettings
from flawline.errors import LineError
from flawline.quality.changes import correct_roll, regrade_roll
from flawline.quality.reviews import add_review
from flawline.quality.rolls import read_roll, reading
from flawline.store import recovery
from flawline.store.columns import table_columns
from flawline.store.database import FILE_NAME, back_up, claim_data_dir, open_database
from flawline.store.records import Roll, State
from flawline.store.recovered_rows import copy_rows
from flawline.store.recovery import recover
from flawline.store.retention import Retention
from flawline.store.schema import ROLL_TABLES
from flawline.store.set_aside import damaged_files
from flawline.store.writer import Store
from tests.service.running import wait_until
from tests.service.store.helpers import PAGE_BYTES, ROOMY, count, defect, pages_of, query, zero_page
from tests.service.stored_rolls import Mill, scattered

ARTICLES = {"twill": {"number": 1}}
NO_ROOM = StorageSettings(min_free_gb=1e9)


@pytest.fixture
def mill(tmp_path):
    """Two ended rolls, and a third that runs. Each has 100 defects."""
    mill = Mill(tmp_path, articles=ARTICLES)
    for ended in (True, True, False):
        mill.add_roll(scattered(100, 100e3), pictures=1, ended=ended)
    with closing(Store(mill.data_dir, ROOMY)) as store:
        ids = store.state_at_start.last_ids
        store.commit(State(rolls=[mill.assess(3).roll], last_ids=ids, boxes_taken=ids["box"]), [], {})
    return mill


def run_line(folder, defects=0, limits=ROOMY):
    """The running roll gets that many more defects. Gives the losses that the store reported."""
    with closing(Store(folder, limits)) as store:
        state = store.state_at_start
        first = state.last_ids["defect"] + 1
        state = replace(state, last_ids=state.last_ids | dict.fromkeys(("defect", "box"), first + defects - 1))
        store.commit(state, [defect(first + n, 3) for n in range(defects)], {})
        return wait_until(store.take_losses)


def set_aside(mill, page=1, defects=0):
    zero_page(mill.data_dir / FILE_NAME, page)
    (loss,) = run_line(mill.data_dir, defects)
    assert "flawline recover" in loss
    return damaged_files(mill.data_dir)[0]


def everything(folder):
    return {table: query(folder, f"SELECT * FROM {table}") for table in table_columns()}


def review(mill, defect_id, verdict, wall_s):
    add_review(mill.data_dir, defect_id, verdict, "", "Li", wall_s, ())


def test_reviews_settings_and_changes_come_back_in_order_and_only_once(mill):
    review(mill, 1, "rejected", 1.0)
    review(mill, 2, "confirmed", 2.0)
    mill.save(articles=ARTICLES, grading={"max_points": 1})
    regrade_roll(mill.config, 1, "Li", 3.0)
    correct_roll(mill.config, 3, {"lot": "L1", "order": "O1"}, "Li", 4.0)
    mill.save(articles=ARTICLES)
    shipped = [mill.assess(roll).stored for roll in (1, 2)]
    file = set_aside(mill, defects=1)
    damaged = file.read_bytes()
    assert mill.assess(3).stored.records_lost
    review(mill, 301, "rejected", 5.0)
    correct_roll(mill.config, 3, {"lot": "L2"}, "Wang", 6.0)

    report = recover(mill.data_dir, file)
    assert (report.unreadable, report.incomplete_rolls) == ([], [])
    assert [mill.assess(roll).stored for roll in (1, 2)] == shipped
    assert (mill.assess(1).grading.max_points, len(mill.assess(1).defects)) == (1, 99)
    running = mill.assess(3).stored
    assert (running.roll.lot, running.roll.order, running.revision, len(running.defects)) == ("L2", "O1", 4, 100)
    assert query(mill.data_dir, "SELECT defect_id FROM reviews ORDER BY id") == [(1,), (2,), (301,)]

    once = everything(mill.data_dir)
    assert not +recover(mill.data_dir, file).copied
    assert everything(mill.data_dir) == once and file.read_bytes() == damaged


def test_a_reading_from_before_the_recovery_is_brought_up_to_date(mill):
    file = set_aside(mill, defects=1)
    earlier = mill.assess(3).stored
    recover(mill.data_dir, file)
    with reading(mill.data_dir) as database:
        assert (len(earlier.defects), len(read_roll(database, 3, earlier).defects)) == (1, 101)


def test_a_zeroed_page_costs_only_the_grade_of_its_roll(mill):
    file = set_aside(mill, pages_of(mill.data_dir, "defects")[0])
    report = recover(mill.data_dir, file)
    lost = 300 - count(mill.data_dir, "defects")
    assert 0 < lost < 100 and (report.unreadable, report.incomplete_rolls) == ([f"{lost} of the defects"], [1])
    assert query(mill.data_dir, "SELECT records_lost FROM rolls") == [(lost,), (0,), (0,)]


def test_the_command_says_what_it_could_not_read_and_what_to_do_first(mill, capsys):
    with pytest.raises(LineError, match="no damaged database is set aside"):
        recover_command(mill.path)
    zero_page(mill.data_dir / FILE_NAME, pages_of(mill.data_dir, "defects")[0])
    with pytest.raises(LineError, match="flawline recover"):
        mill.assess(1)
    run_line(mill.data_dir)
    recover_command(mill.path)
    *_, unread, not_graded = capsys.readouterr().out.splitlines()
    assert unread.endswith("of the defects") and not_graded.split() == ["Not", "graded:", "id:1"]


def test_rows_are_found_even_if_every_page_that_leads_to_them_is_zeroed(mill):
    before = everything(mill.data_dir)
    (root,) = pages_of(mill.data_dir, "defects", "internal")
    for number in (2, root):
        zero_page(mill.data_dir / FILE_NAME, number)
    assert recover(mill.data_dir, set_aside(mill)).incomplete_rolls == [1, 2, 3]
    after = everything(mill.data_dir)
    assert all(after[table] == before[table] for table in ("defects", "stretches", "pictures"))


def test_whichever_pages_are_zeroed_a_roll_comes_back_whole_or_is_not_graded(mill, tmp_path):
    def roll_rows(folder, roll):
        tables = {"rolls": "id"} | dict.fromkeys(ROLL_TABLES, "roll_id")
        return [query(folder, f"SELECT * FROM {table} WHERE {key} = ?", roll) for table, key in tables.items()]

    review(mill, 1, "rejected", 1.0)
    regrade_roll(mill.config, 2, "Li", 2.0)
    truth = {roll: roll_rows(mill.data_dir, roll) for roll in (1, 2, 3)}
    chance, pages = random.Random(0), (mill.data_dir / FILE_NAME).stat().st_size // PAGE_BYTES
    lost = []
    for trial in range(25):
        file, folder = shutil.copy(mill.data_dir / FILE_NAME, tmp_path / "damaged.sqlite"), tmp_path / str(trial)
        for number in chance.sample(range(1, pages + 1), 1 + trial % 5):
            zero_page(file, number)
        with suppress(LineError):
            recover(folder, file)
            for roll, records_lost in query(folder, "SELECT id, records_lost FROM rolls"):
                assert records_lost or roll_rows(folder, roll) == truth[roll]
                lost.append(bool(records_lost))
    assert len(lost) > 60 and 10 < sum(lost) < len(lost) - 10


def test_a_roll_that_ran_through_two_damaged_files_needs_both(mill):
    set_aside(mill, defects=1)
    set_aside(mill, defects=1)
    newer, older = damaged_files(mill.data_dir)
    assert recover(mill.data_dir, older).incomplete_rolls == [3]
    assert recover(mill.data_dir, newer).incomplete_rolls == [3]
    assert recover(mill.data_dir, older).incomplete_rolls == []
    assert recover(mill.data_dir, newer).incomplete_rolls == []
    assert len(mill.assess(3).defects) == 102


@pytest.mark.parametrize("table", [None, "hides"], ids=["found at the start", "found later"])
def test_a_restart_before_the_first_write_to_the_new_database_loses_nothing(mill, table):
    zero_page(mill.data_dir / FILE_NAME, pages_of(mill.data_dir, table)[0] if table else 1)
    told = [run_line(mill.data_dir, 1, NO_ROOM) for _ in range(2)]
    with pytest.raises(LineError, match="not yet written"):
        recover(mill.data_dir, damaged_files(mill.data_dir)[0])
    assert told == [run_line(mill.data_dir, 1)] * 2 and "flawline recover" in told[0][0]
    (file,) = damaged_files(mill.data_dir)
    assert (recover(mill.data_dir, file).incomplete_rolls, len(mill.assess(3).defects)) == ([], 103)


def test_a_note_from_an_earlier_damage_does_not_hide_that_the_new_database_was_deleted(mill):
    set_aside(mill, defects=1)
    (mill.data_dir / FILE_NAME).unlink()
    (loss,) = run_line(mill.data_dir)
    assert "Records are missing" in loss


@contextmanager
def after_each_table(action):
    def copy_and_act(database, table, rows):
        copied = copy_rows(database, table, rows)
        action(table)
        return copied

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recovery, "copy_rows", copy_and_act)
        yield


def cut_off_recovery(folder, file):
    def refuse(table):
        if table == "stretches":
            raise sqlite3.OperationalError("database or disk is full")

    with after_each_table(refuse), pytest.raises(LineError, match=r"disk is full.*again"):
        recover(folder, file)


def make_room(folder, max_gb, min_free_gb=0):
    with closing(open_database(folder)) as database:
        return Retention(folder, StorageSettings(max_gb=max_gb, min_free_gb=min_free_gb)).make_room(database)


def test_a_recovery_that_is_cut_off_grades_no_roll_and_a_second_completes_it(mill):
    before = everything(mill.data_dir)
    file = set_aside(mill)
    cut_off_recovery(mill.data_dir, file)
    assert all(mill.assess(roll).stored.records_lost for roll in (1, 2, 3))
    assert recover(mill.data_dir, file).incomplete_rolls == []
    assert everything(mill.data_dir) | {"state": []} == before | {"state": []}


@pytest.mark.parametrize("table", ["hides", "rolls"], ids=["rolls readable", "rolls lost"])
def test_the_rows_of_a_recovery_that_was_cut_off_are_deleted_in_their_turn(mill, table):
    file = set_aside(mill, pages_of(mill.data_dir, table)[0])
    cut_off_recovery(mill.data_dir, file)
    make_room(mill.data_dir, 1e-6)
    assert query(mill.data_dir, "SELECT roll_id FROM defects UNION SELECT roll_id FROM stretches") == [(3,)]


def test_the_line_deletes_nothing_during_a_recovery_and_the_oldest_rolls_after_it(mill):
    file, reasons = set_aside(mill), set()
    newer = mill.add_roll(ended=False)
    query(mill.data_dir, "UPDATE rolls SET ended_at = 1 WHERE id = 3")
    with after_each_table(lambda _: reasons.update(make_room(mill.data_dir, 1e-6, free_gb) for free_gb in (0, 1e9))):
        report = recover(mill.data_dir, file)
    assert reasons == {"", "the disk is nearly full; free some space"}
    assert (count(mill.data_dir, "defects"), count(mill.data_dir, "pictures")) == (300, 3)
    make_room(mill.data_dir, (report.database_bytes - 1) / 1e9)
    assert query(mill.data_dir, "SELECT id FROM rolls") == [(2,), (3,), (newer,)]


def test_the_command_says_when_the_database_has_grown_too_large(mill, capsys):
    set_aside(mill)
    mill.save(articles=ARTICLES, storage={"max_gb": 1e-6})
    recover_command(mill.path)
    assert "raise storage.max_gb" in capsys.readouterr().out


def test_a_roll_whose_later_part_has_been_deleted_is_not_graded_on_its_first(mill):
    file = set_aside(mill, defects=1)
    mill.add_roll(ended=False)
    query(mill.data_dir, "UPDATE rolls SET ended_at = 1 WHERE id = 3")
    make_room(mill.data_dir, 1e-6)
    assert recover(mill.data_dir, file).incomplete_rolls == [3]


@pytest.mark.parametrize(("also_lost", "incomplete"), [([], [3]), (["reviews"], [1, 3])])
def test_a_backup_mends_a_roll_that_had_ended_unless_a_later_review_may_be_lost(mill, tmp_path, also_lost, incomplete):
    back_up(mill.data_dir, backup := tmp_path / "backup.sqlite")
    review(mill, 1, "rejected", 1.0)
    first, *_, last = pages_of(mill.data_dir, "defects")
    for page in [last, *(pages_of(mill.data_dir, table)[0] for table in also_lost)]:
        zero_page(mill.data_dir / FILE_NAME, page)
    file = set_aside(mill, first)
    assert recover(mill.data_dir, file).incomplete_rolls == [1, 3]
    assert [recover(mill.data_dir, each).incomplete_rolls for each in (backup, file)] == [incomplete] * 2
    assert count(mill.data_dir, "defects") == 300


def test_a_mended_roll_stays_whole_when_the_damaged_file_is_recovered_again(mill, tmp_path):
    back_up(mill.data_dir, backup := tmp_path / "backup.sqlite")
    first, *_ = pages_of(mill.data_dir, "defects")
    for page in pages_of(mill.data_dir, "defects_by_roll"):
        zero_page(mill.data_dir / FILE_NAME, page)
    damaged = set_aside(mill, first)
    assert [recover(mill.data_dir, file).incomplete_rolls for file in (damaged, backup, damaged)] == [[1], [], []]


def test_a_roll_that_ran_while_the_backup_was_made_is_ended_and_not_graded(mill, tmp_path):
    back_up(mill.data_dir, tmp_path / "backup.sqlite")
    (folder := tmp_path / "later").mkdir()
    with closing(Store(folder, ROOMY)) as store:
        store.commit(State(), [Roll(9, "new", "twill", 2e9, 0.0)], {})
    assert recover(folder, tmp_path / "backup.sqlite").incomplete_rolls == [3]
    assert query(folder, "SELECT id FROM rolls WHERE ended_at IS NULL") == [(9,)]


def test_a_line_goes_on_from_a_file_that_was_recovered_into_an_empty_folder(mill, tmp_path):
    recover(tmp_path / "empty", mill.data_dir / FILE_NAME)
    with closing(Store(tmp_path / "empty", ROOMY)) as store:
        assert ([roll.id for roll in store.state_at_start.rolls], store.take_losses()) == ([3], [])


def test_files_that_must_not_be_copied_are_refused_and_change_nothing(mill, tmp_path):
    other = Mill(tmp_path / "other")
    other.add_roll()
    other.execute("UPDATE rolls SET started_at = 5")
    ahead = Mill(tmp_path / "ahead")
    ahead.add_roll(scattered(400, 100e3))
    later = Mill(tmp_path / "later")
    query(later.data_dir, "PRAGMA user_version = 99")
    before = everything(mill.data_dir)
    refusals = {
        mill.data_dir / FILE_NAME: "this is the live database",
        mill.path: "no table in this file",
        other.data_dir / FILE_NAME: "other rolls under the same ids",
        later.data_dir / FILE_NAME: "later Flawline",
    }
    for file, reason in refusals.items():
        with pytest.raises(LineError, match=reason):
            recover(mill.data_dir, file)
    running_line = claim_data_dir(mill.data_dir)
    with pytest.raises(LineError, match="yet to give out"):
        recover(mill.data_dir, ahead.data_dir / FILE_NAME)
    os.close(running_line)
    assert everything(mill.data_dir) == before
