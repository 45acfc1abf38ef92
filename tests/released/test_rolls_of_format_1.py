"""A roll of 0.1.0 takes the settings in force at the upgrade, and keeps the grade that 0.1.0 gave it with them."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from flawline.errors import LineError
from flawline.store.database import FILE_NAME, claim_data_dir
from tests.service.quality.commands import flawline, json_report
from tests.service.running import RunningLine, toml_text

SAMPLE = Path(__file__).parent / "0.1.0" / FILE_NAME
LENIENT = {"max_points": 50_000}
"""The sample's roll is 600 mm long, and has three defects."""


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    save(grading=LENIENT)
    return Path(shutil.copy(SAMPLE, tmp_path / "data"))


def save(**tables):
    plain = {"line": {"name": "old"}, "cameras": [{"driver": "simulated"}], "articles": {"default": {"number": 1}}}
    Path("line.toml").write_text(toml_text(plain | tables))


def test_the_first_report_stores_the_settings_and_only_a_regrade_changes_them(database):
    shipped = json_report()
    assert (shipped["grade"], shipped["revision"], shipped["revised_at"]) == ("pass", 1, shipped["ended_at"])
    assert [change["kind"] for change in shipped["changes"]] == ["upgrade"]
    save(grading={"units": "yards"})
    assert json_report() == shipped
    assert flawline("regrade", "line.toml", 1).endswith("revision 2: fail.\n")


def test_the_line_stores_the_settings_when_it_starts(database, tmp_path):
    line = RunningLine(tmp_path, {"length_m": 0.2}, grading=LENIENT)
    line.run()
    save()
    assert (json_report()["grade"], json_report()["grading"]["max_points"]) == ("pass", 50_000)


def test_the_rules_that_came_later_apply_only_after_a_regrade(database):
    with closing(sqlite3.connect(database)) as old, old:
        old.execute("UPDATE rolls SET length_mm = 100000")
        old.execute("UPDATE stretches SET length_mm = 100000 - along_mm")
        old.execute("UPDATE defects SET along_mm = 40000, length_mm = 15000 WHERE id = 1")
        old.execute("UPDATE defects SET along_mm = 70900, length_mm = 300 WHERE id = 2")
    before = json_report()
    flawline("regrade", "line.toml", 1)
    after = json_report()
    assert (before["grade"], after["grade"], after["points"] - before["points"]) == ("pass", "fail", 4)


def test_a_roll_that_was_not_graded_stays_so_until_its_gap_is_stated(database):
    save()
    with closing(sqlite3.connect(database)) as old, old:
        old.execute("INSERT INTO stretches VALUES (2, 1, 'main', 300, 0, 0, 'service down', 1)")
    assert json_report()["grade"] == "not graded"
    assert flawline("gap", "line.toml", 1, "--metres", 0).endswith("revision 2: fail.\n")


def test_a_database_that_an_older_line_holds_is_read_but_not_changed(database):
    claim = claim_data_dir(database.parent)
    try:
        assert json_report()["grade"] == "pass"
        with pytest.raises(LineError, match="older format"):
            flawline("correct", "line.toml", 1, "--lot", "L5")
    finally:
        os.close(claim)
    assert database.read_bytes() == SAMPLE.read_bytes()
