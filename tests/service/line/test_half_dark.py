"""A lamp segment fails halfway through a recording, under a real `flawline run` and under `flawline inspect`."""

import json

import pytest

from flawline_models.images import write_image
from tests.service.running import WIDTH_PX, RunningLine, simulated_web

LINES = 8192


@pytest.fixture
def line(tmp_path):
    pixels = simulated_web(defects_per_m=0).lines(0, LINES).copy()
    pixels[LINES // 2 :, WIDTH_PX // 2 :] //= 20
    write_image(tmp_path / "web.png", pixels)
    return RunningLine(tmp_path, {"driver": "replay", "path": "web.png"})


def test_the_dark_quarter_is_not_inspected_and_is_logged_once_with_its_remedy(line):
    defects, _ = line.run()
    report = json.loads(line.command("report", "line.toml", "--json").stdout)
    assert (defects, report["grade"]) == ([], "not graded")
    assert 60 < report["inspected_percent"] <= 75.5
    (area,) = report["blind_areas"]
    assert (area["along_mm"], area["length_mm"]) == pytest.approx((LINES * 0.1, LINES * 0.1), abs=20)
    assert area["reason"] == "dark" and area["across_mm"] <= WIDTH_PX * 0.1
    assert [event["kind"] for event in report["events"] if area["remedy"] in event["text"]] == ["fault"]


def test_inspect_gives_the_same_area_and_remedy(line):
    row = json.loads(line.command("inspect", "web.flawline", "web.png", "--json").stdout)
    (area,) = row["blind_areas"]
    assert (area["reason"], area["x"] + area["width"], area["y"] + area["height"]) == ("dark", WIDTH_PX, LINES)
    assert line.command("inspect", "web.flawline", "web.png").stdout.splitlines() == [
        f"web.png: 0 found; {100 - 100 * row['inspected_share']:.0f} % not judged, dark",
        f"  dark: check the lamp and the lens between {area['x'] * 0.2:.0f} and 102 mm",
    ]
