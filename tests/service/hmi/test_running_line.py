"""The page and the reports of a real, running line."""

import json
import math
import re

import httpx
import pytest
from playwright.sync_api import expect

from flawline.config import load_config
from flawline.errors import LineError
from flawline.hmi import live, teaching
from flawline.hmi.teaching import TeachingJob
from flawline.ipc.client import ask
from flawline.ipc.messages import ChooseArticle
from flawline_models.loading import teach
from tests.service.running import RunningLine, simulated_web
from tests.service.stored_rolls import serving

LIGHTS = [{"driver": "simulated", "segments": [{"name": "axial", "channel": 1, "angle_deg": 0}]}]
STOP_ON_ALL = [{"action": "stop"}]


def test_an_operator_watches_acknowledges_and_changes_roll_and_article(page, tmp_path):
    articles = {"satin": {"rules": [], "grading": {"units": "yards"}}}
    with RunningLine(tmp_path, {"line_rate_hz": 600}, rules=STOP_ON_ALL, articles=articles) as line:
        line.wait_ok()
        page.goto(line.url)
        expect(page.locator("#status strong")).to_have_text("Stop")
        expect(page.locator(".live img")).to_have_js_property("naturalWidth", live.ALONG_PX)
        expect(page.locator(".live .box").first).to_be_attached()
        expect(page.locator(".card img").first).to_have_js_property("complete", True)

        page.get_by_role("button", name="Article").tap()
        page.get_by_role("button", name="satin").tap()
        expect(page.locator("#motion")).to_contain_text(re.compile("satin.*yd/min", re.DOTALL))
        page.get_by_role("button", name="Acknowledge").tap()
        expect(page.locator("#status strong")).to_have_text("Inspecting")
        assert line.snapshot().stop_reason == ""

        page.get_by_role("button", name="New roll").tap()
        page.get_by_label("Name or number").fill("Stück 4711")
        page.get_by_role("button", name="Begin the roll").tap()
        expect(page.locator("#grade")).to_contain_text("Roll Stück 4711")
        refused = httpx.post(f"{line.url}/api/article", json={"name": "tweed"}, timeout=30, trust_env=False)
        assert (refused.status_code, refused.json()["error"][:27]) == (400, "There is no article 'tweed'")
        line.stop()
    assert [roll["name"] for roll in line.query("SELECT name FROM rolls")][1:] == ["Stück 4711"]


def test_teaching_from_the_page_adds_an_article_and_runs_it(page, tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "COMMAND", (*teaching.COMMAND, "--method", "bilateral"))
    name = 'Köper "3/1"'
    line = RunningLine(tmp_path, {"line_rate_hz": 1500, "defects_per_m": 0}, lights=LIGHTS)
    plain = line.path.read_text()
    line.path.write_text(before := f"{plain}[articles.dim]\nlight = {{ axial = 45 }}  # and no line break")
    with line, serving(line) as url:
        old_model = line.wait_ok().model_set.model
        ask(line.config, ChooseArticle("dim"), timeout_s=30)
        line.wait_for(lambda now: now.article == "dim")
        page.goto(url)

        def teach_for(metres):
            page.get_by_role("button", name="Teach", exact=True).tap()
            page.get_by_label("article's name").fill(name)
            page.get_by_label("Good metres").fill(metres)
            page.get_by_role("button", name="Start teaching").tap()

        teach_for("1000")
        page.get_by_role("button", name="Cancel teaching").tap()
        expect(page.locator("#teaching")).to_contain_text("It was cancelled")
        assert line.path.read_text() == before
        teach_for("0.5")
        expect(page.locator("#teaching")).to_contain_text("Teaching 'K")
        page.goto("about:blank")
        now = line.wait_for(lambda now: now.article == name, limit_s=200)
        assert now.model_set.model != old_model
        assert line.path.read_text().startswith(before)
        assert load_config(line.path).catalogue[name].light == {"axial": 45}
        page.goto(url)
        expect(page.locator("#teaching")).to_contain_text(f"Article '{name}' is running.")

        with pytest.raises(LineError, match="already"):
            TeachingJob(line.config, line.path).start(name, 1)


def test_a_damaged_roller_is_named_in_the_report(tmp_path):
    camera = {"length_m": 2.5, "defects_per_m": 1, "roller_mm": math.pi * 80, "edges_mm": [10, 92]}
    rollers = [{"name": "guide", "diameter_mm": 80}, {"name": "take-up", "diameter_mm": 160}]
    line = RunningLine(tmp_path, camera, rollers=rollers)
    defects, _ = line.run()
    report = json.loads(line.command("report", "line.toml", "--json").stdout)
    assert sorted(row["id"] for row in report["defects"]) == sorted(row["id"] for row in defects)
    assert (report["length_mm"], report["inspected_percent"], report["grade"]) == (2500, 100, "fail")
    assert [repeat["rollers"] for repeat in report["repeats"]] == [["guide"]]


def test_hides_on_a_belt_are_measured_and_get_their_own_defects(tmp_path):
    belt = {"material": "leather", "width_px": 1024, "edges_mm": [14, 190], "hide_mm": 300, "defects": ["hole"]}
    good, web = simulated_web(**belt, seed=1, defects_per_m=0), simulated_web(**belt, defects_per_m=2)
    model = teach([good.lines(index * 1800, 1800) for index in range(2)], "bilateral").to_bytes()
    line = RunningLine(tmp_path, belt | {"length_m": 1.44, "defects_per_m": 2}, model=model, inspection={"hides": True})
    line.run()
    report = json.loads(line.command("report", "line.toml", "--json").stdout)
    area_m2 = (web.lines(0, 1800) > 40).sum() * 0.2**2 / 1e6
    assert [hide["area_m2"] for hide in report["hides"]] == pytest.approx([area_m2] * 4, rel=0.04)
    holed = {planted.y // 1800 + 1 for planted in web.planted(0, 7200)}
    assert holed
    assert holed <= {hide["id"] for hide in report["hides"] if hide["defects"] and hide["usable_percent"] < 100}
    assert (report["gaps"], report["grade"]) == ([], "by hide")
