"""What each release stored, from the simulated weave, opens whole today. Add a folder; never change one."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from flawline.config.tables import StorageSettings
from flawline.store.database import FILE_NAME, open_database
from flawline.store.schema import MIGRATIONS
from flawline.store.writer import Store
from flawline_drivers.camera.settings import ReplaySettings
from flawline_models.loading import load_classifier, load_detector
from flawline_models.method import METHODS
from flawline_models.model_file import read_model
from tests.drivers.camera.helpers import to_the_end
from tests.needs import FLAWLINE

HERE = Path(__file__).parent


def stored(pattern):
    return pytest.mark.parametrize("path", sorted(HERE.glob(f"*/{pattern}")), ids=lambda p: str(p.relative_to(HERE)))


@stored("*.flawline")
def test_a_model_still_gives_its_reference_result(path):
    model = read_model(path)
    if "detector" in METHODS[model.manifest.method][1]:
        assert load_detector(model).context_lines
    else:
        assert load_classifier(model).classify(model.sample).label == model.manifest.reference_label


@stored(FILE_NAME)
def test_a_database_keeps_its_roll_and_the_line_can_go_on(path, tmp_path):
    shutil.copy(path, tmp_path)
    with closing(Store(tmp_path, StorageSettings(min_free_gb=0))) as store:
        assert store.state_at_start.last_ids["defect"] == 3
        assert [defect.label for defect in store.recent_defects] == ["hole", "spot", "hole"]
    with closing(open_database(tmp_path)) as database:
        totals = "(SELECT sum(lines) FROM stretches), (SELECT count(*) FROM pictures), length_mm"
        assert tuple(database.execute(f"SELECT {totals} FROM rolls").fetchone()) == (3000, 3, 600)
        assert database.execute("PRAGMA user_version").fetchone()[0] == len(MIGRATIONS)
        assert database.execute("SELECT count(*) FROM main.blind_areas").fetchone()[0] == 0


@stored(FILE_NAME)
def test_a_report_reads_a_read_only_database_and_leaves_it_as_it_is(path, tmp_path):
    (tmp_path / "line.toml").write_text('line = {name = "old", data_dir = "."}\ncameras = [{driver = "simulated"}]')
    Path(shutil.copy(path, tmp_path)).chmod(0o444)
    for words in (["report", "line.toml", "-o", "roll.json"], ["backup", "line.toml", "copy.sqlite"]):
        subprocess.run([FLAWLINE, *words], cwd=tmp_path, check=True, capture_output=True)
    report = json.loads((tmp_path / "roll.json").read_text())
    assert (report["defect_count"], report["inspected_percent"], report["blind_areas"]) == (3, 100, [])
    assert (tmp_path / FILE_NAME).read_bytes() == path.read_bytes()


def test_a_journal_of_version_1_reaches_the_upgraded_database(tmp_path):
    shutil.copy(HERE / "0.1.0" / FILE_NAME, tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        sequence, state = database.execute("SELECT sequence + 1, json FROM state").fetchone()
    event = {"type": "events", "id": 99, "at": 0.0, "roll_id": 1, "along_mm": 5.0, "kind": "stop", "text": "hole"}
    entry = {"sequence": sequence, "state": json.loads(state) | {"stop_reason": "hole"}, "records": [event]}
    (tmp_path / "journal").mkdir()
    (tmp_path / f"journal/v1-{sequence}.jsonl").write_text("\n" + json.dumps(entry))
    with closing(Store(tmp_path, StorageSettings(min_free_gb=0))) as store:
        assert store.state_at_start.stop_reason == "hole"
    with closing(open_database(tmp_path)) as database:
        assert database.execute("SELECT text FROM events WHERE id = 99").fetchone()[0] == "hole"
    assert not list((tmp_path / "journal").iterdir())


@stored("recording")
def test_a_recording_plays(path):
    assert [frame.pixels.shape for frame in to_the_end(ReplaySettings(path=path))] == [(100, 64)]
