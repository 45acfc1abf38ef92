"""teach, inspect, init and demo, as users call them."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from flawline_models.images import read_image, write_image
from flawline_models.method import Scale
from flawline_models.model_file import read_model
from tests.needs import FLAWLINE
from tests.service.running import QUICKEST, RunningLine, quick_model, simulated_web


def flawline(folder, *words):
    return subprocess.run([FLAWLINE, *map(str, words)], cwd=folder, capture_output=True, text=True)


def test_help_imports_nothing_heavy():
    code = "import sys, flawline.cli.main; flawline.cli.main.build_app(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "flawline.cli.commands.run" in modules and not {"numpy", "pydantic", "zmq", "rich"} & set(modules)


def test_the_steps_that_init_prints_lead_to_a_line_that_checks(tmp_path):
    steps = re.findall(r"^  flawline (.*)", flawline(tmp_path, "init").stdout, re.MULTILINE)
    assert [step.split()[0] for step in steps] == ["record", "teach", "run"]
    config = (tmp_path / "line.toml").read_text().replace("mm_per_px = 0.2", "mm_per_px = 0.1\nwidth_px = 256")
    spare = RunningLine(tmp_path / "spare")
    config = config.replace(":5020", f":{spare.plc_port}").replace(":9108", f":{spare.http_port}")
    (tmp_path / "line.toml").write_text(config.replace("line_rate_hz = 2000", ""))
    for step in (steps[0], f"{steps[1]} --set {QUICKEST}", "check line.toml"):
        done = flawline(tmp_path, *step.split())
        assert done.returncode == 0, done.stderr
    assert read_model(tmp_path / "article.flawline").scale == Scale(0.1, 0.2)
    assert "exists" in flawline(tmp_path, "init").stderr


def test_output_survives_a_terminal_that_knows_only_ascii(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = flawline(tmp_path, "init", "织机.toml")
    assert done.returncode == 0 and (tmp_path / "织机.toml").exists(), done.stderr


def test_inspect_reports_each_picture_and_goes_on_past_a_bad_one(tmp_path):
    (tmp_path / "web.flawline").write_bytes(quick_model())
    web = simulated_web()
    hole = next(planted for planted in web.planted(1000, 9000) if planted.kind == "hole")
    pixels = web.lines(int(hole.y) - 100, 256)
    pictures = {
        "a/1.png": pixels,
        "b/1.png": pixels.astype(np.uint16) << 4,
        "c 布.BMP": np.dstack([pixels] * 3),
        "dark.png": pixels * 0,
        "tiny.png": pixels[:9, :9],
    }
    for name, picture in pictures.items():
        write_image(tmp_path / "in" / name, picture)
    (tmp_path / "in/0.jpg").write_text("damaged")
    done = flawline(tmp_path, "inspect", "web.flawline", "in", "--json", "--maps", "maps", "--overlays", "seen")
    assert done.returncode == 1 and "0.jpg" in done.stderr and "Traceback" not in done.stderr
    bad, grey, deep, colour, dark, tiny = map(json.loads, done.stdout.splitlines())
    assert [row["status"].partition(":")[0] for row in (bad, grey, dark, tiny)] == [
        "unreadable",
        "ok",
        "dark",
        "too small",
    ]
    assert [row["inspected_share"] for row in (bad, grey, dark, tiny)] == [0, 1, 0, 0]
    assert grey["defects"] == colour["defects"] != []
    assert [defect | {"score": 0} for defect in deep["defects"]] == [
        defect | {"score": 0} for defect in grey["defects"]
    ]
    assert grey["map"] != deep["map"] and np.nanmax(np.load(tmp_path / grey["map"])) >= 1
    assert read_image(tmp_path / "seen/a/1.png.png").shape == (*pixels.shape, 3)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("teach nowhere -o a.flawline", "nowhere"),
        ("teach empty -o a.flawline", "no pictures"),
        ("teach good -o empty", "cannot write"),
        ("teach good -o a.flawline --method magic", "texture"),
        ("teach good -o a.flawline --set colour", "KEY=VALUE"),
        ("teach good -o a.flawline --set magic=1", "settings are"),
        ("inspect good/1.png good", "no Flawline model"),
        ("run nowhere.toml", "flawline init"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(tmp_path, command, words):
    (tmp_path / "empty").mkdir()
    write_image(tmp_path / "good/1.png", simulated_web().lines(0, 256))
    done = flawline(tmp_path, *command.split())
    assert done.returncode == 1 and words in done.stderr and "Traceback" not in done.stderr, done.stderr


def test_the_demo_finds_what_it_planted(tmp_path):
    done = flawline(tmp_path, "demo", "--seconds", 8)
    assert done.returncode == 0, done.stderr
    found, planted, false_alarms = map(
        int, re.search(r"Found (\d+) of (\d+) planted.* (\d+) false", done.stdout).groups()
    )
    assert planted >= 5 and found >= 0.75 * planted and false_alarms <= 1, done.stdout
