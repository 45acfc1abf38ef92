import json
import signal
import subprocess
import time
import tomllib

import cv2
import numpy as np
import pytest

from flawline.config import load_config
from flawline_drivers.camera.base import Frame
from flawline_drivers.camera.settings import ReplaySettings, SimulatedSettings
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_drivers.camera.snapshot import take_readings
from flawline_models.images import find_images, read_image, write_image
from tests.drivers.camera.helpers import VIKY, length, to_the_end
from tests.drivers.lighting.simulators import Sa
from tests.needs import FLAWLINE, ROOT
from tests.service.running import RunningLine, simulated_web

SIMULATED = 'driver = "simulated"\nwidth_px = 512\ndefects_per_m = 0\n'
WEB = SimulatedWeb(SimulatedSettings(width_px=512, defects_per_m=0))


def line(folder, camera):
    (folder / "line.toml").write_text(f'[line]\nname = "loom"\n[[cameras]]\n{camera}')
    return folder / "line.toml"


def flawline(*arguments, status=0, typed=""):
    done = subprocess.run([FLAWLINE, *arguments], input=typed, capture_output=True, text=True, check=False)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stderr if status else done.stdout


def test_cameras_lists_devices_and_dumps_features_as_toml():
    listed = json.loads(flawline("cameras", "--producer", VIKY, "--json"))
    assert [camera["serial"] for camera in listed["cameras"]] == ["0", "1", "2"]
    dump = flawline("cameras", "--producer", VIKY, "--features", "--serial", "2")
    features = tomllib.loads("\n".join(row for row in dump.splitlines() if " = " in row))
    assert (features["Width"], features["PixelFormat"], features["ChunkModeActive"]) == (400, "RGBa8", True)
    assert "# 100 to 800" in dump
    assert "--serial: several cameras" in flawline("cameras", "--producer", VIKY, "--features", status=1)


def test_snap_saves_what_a_genicam_camera_sees(tmp_path):
    config = line(tmp_path, f'driver = "genicam"\nproducer = "{VIKY}"\nserial = "0"\nfeatures = [{{ Width = 120 }}]')
    readings = json.loads(flawline("snap", config, "-o", tmp_path / "snap.png", "--lines", "500", "--json"))
    assert read_image(tmp_path / "snap.png").shape == (500, 120, 3)
    assert readings["saturation"] > 0.9  # viky's ground is white


def test_readings_follow_light_and_focus():
    sharp = WEB.lines(0, 200)
    good, dim = take_readings(sharp), take_readings(sharp // 2)
    assert dim.exposure == pytest.approx(good.exposure / 2, rel=0.01)
    assert dim.focus == pytest.approx(good.focus, rel=0.02)
    assert (good.saturation, take_readings(np.maximum(sharp, np.uint8([255, 0] * 256))).saturation) == (0, 0.5)
    assert take_readings(np.hstack([sharp, sharp // 2])).evenness < 0.5 < 0.85 < good.evenness
    left, _, right = take_readings(np.hstack([sharp, cv2.GaussianBlur(sharp, (0, 0), 1)])).focus
    assert right < left / 2


def test_the_recording_that_init_suggests_is_read_as_pictures_and_as_a_web(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = next(row.split()[1:] for row in flawline("init").splitlines() if "flawline record" in row)
    assert "1.00 m, 5000 lines" in flawline(*command)
    events = to_the_end(ReplaySettings(path=tmp_path / "good"))
    assert sum(map(length, events)) == 5000
    replayed = np.concatenate([event.pixels for event in events if isinstance(event, Frame)])
    assert np.array_equal(replayed, np.concatenate([read_image(file) for file in find_images(tmp_path / "good")]))
    scanned = SimulatedWeb(load_config(tmp_path / "line.toml").cameras[0]).lines(0, 30)
    assert np.allclose(replayed[:30], scanned, rtol=0, atol=1)
    assert "not empty" in flawline(*command, status=1)


def test_a_running_line_lends_its_pictures_but_not_its_camera(tmp_path):
    with RunningLine(tmp_path, {"line_rate_hz": 1000, "defects_per_m": 0}) as running:
        start_mm = running.wait_ok().position_mm
        flawline("record", running.path, "-o", tmp_path / "good", "--metres", "0.1")
        assert "is running" in flawline("snap", running.path, "--raw", "-o", tmp_path / "snap.png", status=1)
        _, summary = running.stop()
    assert summary["lines_not_inspected"] == 0
    web, events = (
        simulated_web(defects_per_m=0).lines(0, summary["lines"]),
        to_the_end(ReplaySettings(path=tmp_path / "good")),
    )
    assert sum(map(length, events)) == 500
    first = abs(web.astype(int) - events[0].pixels[0]).sum(axis=1).argmin()
    assert first >= start_mm / 0.2
    for event in events:
        assert not isinstance(event, Frame) or np.allclose(event.pixels, web[first : first + length(event)], atol=1)
        first += length(event)


def test_ctrl_c_keeps_what_was_recorded(tmp_path):
    config = line(tmp_path, SIMULATED + "line_rate_hz = 3000")
    with subprocess.Popen([FLAWLINE, "record", config, "-o", tmp_path / "out", "--metres", "100"]) as recorder:
        while recorder.poll() is None and not list(tmp_path.glob("out/*.png")):
            time.sleep(0.02)
        recorder.send_signal(signal.SIGINT)
    assert recorder.returncode == 0
    frames = [event for event in to_the_end(ReplaySettings(path=tmp_path / "out")) if isinstance(event, Frame)]
    assert sum(len(frame.pixels) for frame in frames) == sum(len(read_image(f)) for f in find_images(tmp_path / "out"))


def test_flat_field_takes_the_falloff_out(tmp_path):
    white = np.tile(50_000 * (1 - 0.4 * np.linspace(-1, 1, 512) ** 2), (600, 1)).astype(np.uint16)
    write_image(tmp_path / "white.png", white)
    write_image(tmp_path / "dark.png", np.full_like(white, 600))  # not to be taken for 12-bit data
    config = line(tmp_path, 'driver = "replay"\npath = "white.png"\nflat_field = "flat.json"')
    assert "Cap the lens." in flawline("flat-field", config, "-o", tmp_path / "flat.json", status=1, typed="\n\n")
    flawline("flat-field", config, "-o", tmp_path / "flat.json", "--dark", tmp_path / "dark.png", typed="\n")
    assert json.loads((tmp_path / "flat.json").read_text())["dark"] == pytest.approx([600 / 65535] * 512, rel=1e-3)
    config = line(tmp_path, SIMULATED + 'falloff = 0.4\nflat_field = "flat.json"')
    snap = ("snap", config, "-o", tmp_path / "snap.png", "--json")
    assert json.loads(flawline(*snap))["evenness"] > 0.94 > 0.7 > json.loads(flawline(*snap, "--raw"))["evenness"]


def test_a_recording_is_made_under_its_articles_light_or_not_at_all(tmp_path):
    controller = Sa(tmp_path / "port")
    light = f'driver = "sa"\nport = "{controller.port}"\nsegments = [{{ name = "low", channel = 1, angle_deg = 60 }}]'
    articles = "[articles.twill]\nlight = { low = 20 }\n[articles.satin]\nlight = { low = 80 }"
    record = ("record", line(tmp_path, f"{SIMULATED}[[lights]]\n{light}\n{articles}"), "--metres", "0.01", "-o")
    flawline(*record, tmp_path / "satin", "--article", "satin")
    assert controller.percent(1) == 80
    controller.spoil = lambda reply: b""
    assert "does not answer" in flawline(*record, tmp_path / "twill", status=1)
    assert not (tmp_path / "twill").exists()
    controller.unplug()


@pytest.mark.parametrize("name", ["standard", "basler-racer", "teledyne-linea"])
def test_the_examples_are_valid_configs(name):
    (camera,) = load_config(ROOT / f"deploy/examples/cameras/{name}.toml").cameras
    assert any(table.get("TriggerSelector") == "LineStart" for table in camera.features)
