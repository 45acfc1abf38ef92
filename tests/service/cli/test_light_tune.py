import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

from flawline.acquisition.devices import open_station
from flawline.cli.commands.light import app
from flawline.config import load_config
from flawline.errors import LineError
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_drivers.camera.snapshot import take_picture
from flawline_drivers.errors import DeviceError

CAMERA = """
[line]
name = "tannery"
data_dir = "data"

[[cameras]]
driver = "simulated"
material = "leather"
width_px = 768
edges_mm = [15, 140]
defects = ["dent"]
defects_per_m = 5
"""
LIGHT = """
[[lights]]
driver = "simulated"
segments = [
    { name = "axial", channel = 1 },
    { name = "low front", channel = 2, angle_deg = 60 },
]
"""


def write_line(folder, text):
    (folder / "line.toml").write_text(text)
    return folder / "line.toml"


def tune(line_file):
    return CliRunner().invoke(app, ["light", "tune", str(line_file), "--length-mm", "400"], catch_exceptions=False)


def dent_contrast(config, levels):
    """How far the halves of the first dent differ, against the most that any such patch of sound leather does."""
    with open_station(config, levels=levels) as station:
        grey = take_picture(station.camera, 2000).astype(float)
    first, *_ = dents = SimulatedWeb(config.cameras[0], None).planted(0, 2000)
    half = first.height // 2

    def imbalance(y):
        patch = grey[y : y + 2 * half, first.x : first.x + first.width]
        return abs(patch[:half].mean() - patch[half:].mean())

    sound = [y for y in range(2000 - 2 * half) if all(y + 2 * half < d.y or y > d.y + d.height for d in dents)]
    return imbalance(first.y) / max(map(imbalance, sound))


def test_axial_light_hides_a_dent_that_off_axis_light_reveals(tmp_path):
    config = load_config(write_line(tmp_path, CAMERA + LIGHT))
    assert dent_contrast(config, {"axial": 60, "low front": 0}) < 1
    assert dent_contrast(config, {"axial": 0, "low front": 80}) > 2


def test_tune_picks_off_axis_light_and_prints_what_an_article_takes(tmp_path):
    printed = tune(write_line(tmp_path, CAMERA + LIGHT)).stdout
    levels = tomllib.loads(printed)["light"]
    assert levels["axial"] == 0 < levels["low front"]
    config = load_config(write_line(tmp_path, f"{CAMERA}{LIGHT}\n[inspection]\n{printed}"))
    with open_station(config) as station:
        assert [lamp.angle_deg for lamp in station.rig.lamps()] == [60]
        assert 50 < np.quantile(take_picture(station.camera, 500), 0.999) < 250


def test_tune_says_when_the_sample_has_no_defect(tmp_path):
    result = tune(write_line(tmp_path, CAMERA.replace("defects_per_m = 5", "defects_per_m = 0") + LIGHT))
    assert "No defect stood out" in result.stderr


def test_tune_needs_a_light_that_answers(tmp_path):
    with pytest.raises(LineError, match="has no light"):
        tune(write_line(tmp_path, CAMERA))
    unplugged = LIGHT.replace('"simulated"', f'"xor"\nport = "{tmp_path}/absent"')
    with pytest.raises(DeviceError, match="cannot be reached"):
        tune(write_line(tmp_path, CAMERA + unplugged))
