"""What each release stored, from the simulated weave, opens whole today. Add a folder; never change one."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from flawline.config.tables import StorageSettings
from flawline.store.database import FILE_NAME, open_database
from flawline.store.writer import Store
from flawline_drivers.camera.settings import ReplaySettings
from flawline_models.loading import load_classifier, load_detector
from flawline_models.method import METHODS
from flawline_models.model_file import read_model
from tests.drivers.camera.helpers import to_the_end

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


@stored("recording")
def test_a_recording_plays(path):
    assert [frame.pixels.shape for frame in to_the_end(ReplaySettings(path=path))] == [(100, 64)]
