"""A roll's details and its changes, through the JSON interface and the dialogs."""

import json

import httpx
import pytest
from playwright.sync_api import expect

from flawline.ipc.client import ask
from flawline.ipc.messages import NewRoll
from tests.service.hmi.browser import SMALL_TARGETS
from tests.service.running import RunningLine, wait_until
from tests.service.stored_rolls import Mill, defect, serving

ARTICLES = {"twill": {"number": 1}, "shirting": {"grading": {"max_points": 10}}}
SPOTS = [defect(100 + 3000 * number + 7 * number**2, 40 * number) for number in range(30)]
DETAILS = ("name", "lot", "order", "shift", "operator")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    mill = Mill(tmp_path_factory.mktemp("refusals"), articles=ARTICLES)
    mill.interrupt(mill.add_roll([defect(100)]), 40e3)
    with serving(mill) as url, httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
        yield client
    assert mill.assess(1).stored.revision == 1, "a refused request changed the roll"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("acknowledge", {}),
        ("new-roll", {"name": "A-18"}),
        ("article", {"name": "twill"}),
        ("teach", {"name": "satin"}),
        ("teach/cancel", {}),
        ("defects/1/review", {"verdict": "rejected"}),
        ("rolls/1/correct", {"lot": "L5"}),
        ("rolls/1/regrade", {}),
        ("rolls/1/gaps/2", {"metres": 0}),
    ],
)
def test_an_unknown_key_is_refused_by_name(client, path, body):
    answer = client.post(f"/api/{path}", json=body | {"batch": "7"})
    assert (answer.status_code, "unknown key 'batch'" in answer.json()["error"]) == (422, True)


@pytest.mark.parametrize(("method", "path"), [("GET", "rolls"), ("POST", "new-roll"), ("POST", "rolls/1/correct")])
def test_a_key_in_the_address_is_not_dropped(client, method, path):
    answer = client.request(method, f"/api/{path}?lot=L5", json={})
    assert (answer.status_code, "unknown key 'lot'" in answer.json()["error"]) == (422, True)


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("rolls/9/correct", {"lot": "L5"}, 404, "no roll"),
        ("rolls/1/correct", {"article": "tweed"}, 400, "no article 'tweed'"),
        ("rolls/1/correct", {"lot": None}, 422, "lot"),
        ("new-roll", {"lot": "L\x005"}, 400, "lot: this holds a character"),
        ("rolls/1/gaps/9", {"metres": 1}, 404, "no gap 9"),
        ("rolls/1/gaps/2", {}, 422, "either metres or yards"),
        ("rolls/1/gaps/2", {"metres": -1}, 400, "between 0 and"),
        ("rolls/1/gaps/2", {"metres": "nan"}, 422, "finite"),
        ("rolls/1/gaps/2", {"metres": False}, 422, "metres"),
    ],
)
def test_a_bad_change_is_explained(client, path, body, status, words):
    answer = client.post(f"/api/{path}", json=body)
    assert (answer.status_code, words in answer.json()["error"]) == (status, True), answer.text


def test_a_correction_leaves_the_keys_that_were_not_sent(tmp_path):
    mill = Mill(tmp_path)
    mill.add_roll()
    with serving(mill) as url, httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
        client.post("/api/rolls/1/correct", json={"lot": "L5", "order": "4711"})
        roll = client.post("/api/rolls/1/correct", json={"shift": "late"}).json()
        assert [roll[key] for key in (*DETAILS, "revision")] == ["R-1", "L5", "4711", "late", "", 3]
        assert client.get("/api/rolls?search=LATE&count=5").json() == [roll]


def test_a_quality_manager_states_a_gap_corrects_and_regrades(page, tmp_path):
    mill, markup = Mill(tmp_path, articles=ARTICLES), '"><img src=x onerror=alert(1)>'
    mill.interrupt(mill.add_roll(SPOTS), 40e3)
    dialog, grade = page.locator("#change"), page.locator("#grade")

    def fill_and_send(opener, fields, action):
        page.get_by_role("button", name=opener, exact=True).tap()
        for label, text in (fields | {"Your name": markup}).items():
            dialog.get_by_label(label).fill(text)
        assert page.evaluate(SMALL_TARGETS) == []
        dialog.get_by_role("button", name=action).tap()

    with serving(mill) as url:
        page.goto(f"{url}/rolls/1")
        expect(grade).to_contain_text("an unknown length passed")
        expect(grade).not_to_contain_text("100 %")
        fill_and_send("State the length", {"Metres that passed": "0.5"}, "Save the length")
        expect(grade.locator(".badge")).to_have_text("pass")
        expect(page.locator("#uncounted")).to_contain_text(f"{markup} (127.0.0.1)")

        fill_and_send("Correct", {"Name or number": markup, "Lot": markup}, "Save the correction")
        expect(page.locator("#details")).to_have_text(f"Lot {markup}")
        page.get_by_role("button", name="Correct", exact=True).tap()
        expect(dialog.get_by_label("Lot")).to_have_value(markup)
        dialog.get_by_label("Article").select_option("shirting")
        dialog.get_by_role("button", name="Save the correction").tap()
        expect(grade.locator(".badge")).to_have_text("fail")

        mill.save(articles={"shirting": {"grading": {"max_points": 25}}})
        page.get_by_role("button", name="Regrade", exact=True).tap()
        expect(dialog).to_contain_text("max_points from 10 to 25")
        expect(dialog.locator(".badge")).to_have_text(["fail", "pass"])
        assert mill.assess(1).grade == "fail"
        dialog.get_by_role("button", name="Regrade the roll").tap()
        expect(grade).to_contain_text("revision 5")
        expect(grade.locator(".badge")).to_have_text("pass")
        expect(page.locator("#logs")).to_contain_text(f"Corrected the name from 'R-1' to '{markup}'.")
        for path in ("/rolls/1", "/rolls", "/rolls/1/report.html"):
            page.goto(url + path)
            expect(page.locator("body")).to_contain_text(markup)
            expect(page.locator("img[src=x]")).to_have_count(0)


def test_details_reach_a_running_line_from_page_api_and_command_line(page, tmp_path):
    shifts = [{"name": "all day", "start": "00:00"}]
    with RunningLine(tmp_path, {"line_rate_hz": 600, "defects_per_m": 0}, shifts=shifts) as line:

        def wait_for_cloth_on(name):
            line.wait_for(lambda now: now.roll_name == name and now.position_mm > 0)

        line.wait_ok()
        page.goto(line.url)
        page.get_by_role("button", name="New roll").tap()
        for label, text in {"Name or number": "A-1", "Lot": "L1", "Order": "O1", "Operator": "王"}.items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Begin the roll").tap()
        wait_for_cloth_on("A-1")
        page.goto("about:blank")
        body = {"name": "A-2", "lot": "L2", "order": "O2", "shift": "extra", "operator": "B"}
        httpx.post(f"{line.url}/api/new-roll", json=body, timeout=30, trust_env=False).raise_for_status()
        wait_for_cloth_on("A-2")
        assert line.command("correct", "line.toml", "A-2", "--lot", "L22").returncode == 0
        assert "cannot be printed" in line.command("new-roll", "line.toml", "--lot", "\x1b[2J").stderr
        line.command("new-roll", "line.toml", "A-3", "--lot", "L\n3", "--order", "O3", "--operator", "C")
        wait_for_cloth_on("A-3")
        line.stop()
    _, *rolls = map(json.loads, line.command("rolls", "line.toml", "--json").stdout.splitlines())
    assert [[roll[key] for key in DETAILS] for roll in rolls] == [
        ["A-1", "L1", "O1", "all day", "王"],
        ["A-2", "L22", "O2", "extra", "B"],
        ["A-3", "L 3", "O3", "all day", "C"],
    ]


def test_a_roll_with_a_restart_is_graded_once_stated_and_then_outlasts_a_new_limit(tmp_path):
    line = RunningLine(tmp_path, {"line_rate_hz": 600, "defects_per_m": 0})

    def first_roll():
        return httpx.get(f"{line.url}/rolls/1/report.json", timeout=30, trust_env=False).json()

    with line:
        line.wait_for(lambda now: now.inspection_ok and now.position_mm > 50)
        line.stop()
    (before,) = line.query("SELECT length_mm FROM rolls")
    with line:
        line.wait_for(lambda now: now.inspection_ok and now.position_mm > before["length_mm"] + 50)
        ask(line.config, NewRoll("next"), timeout_s=30)
        wait_until(lambda: line.query("SELECT 1 FROM stretches WHERE roll_id = 2 AND lines"))
        assert (first_roll()["grade"], first_roll()["inspected_percent"]) == ("not graded", None)
        assert line.command("gap", "line.toml", 1, "--metres", 0).stdout.endswith("revision 2: pass.\n")
        shipped = first_roll()
        line.tables["grading"] = {"units": "yards", "max_points": 0}
        line.save()
        wait_until(lambda: '"yards"' in line.query("SELECT settings FROM rolls WHERE id = 2")[0]["settings"])
        assert first_roll() == shipped
        line.stop()


def test_the_buttons_for_a_change_are_in_view_on_small_screens(page, tmp_path):
    mill = Mill(tmp_path)
    mill.interrupt(mill.add_roll(), 40e3)
    with serving(mill) as url:
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(f"{url}/rolls/1")
        box = page.get_by_role("button", name="State the length").bounding_box()
        assert box["x"] + box["width"] < 390
        page.set_viewport_size({"width": 800, "height": 480})
        page.get_by_role("button", name="Correct", exact=True).tap()
        expect(page.get_by_role("button", name="Save the correction")).to_be_in_viewport(ratio=1)
