"""An ended roll changes only by a logged act: a review, `flawline regrade` or `flawline correct`."""

import json
from datetime import datetime

import pytest

from flawline.errors import LineError
from flawline.quality.changes import regrade_roll
from tests.service.quality.commands import flawline, html_report, json_report, review
from tests.service.stored_rolls import STARTED_AT, defect

TABLES = {
    "articles": {"twill": {"grading": {"max_points": 30}}, "shirting": {"grading": {"max_points": 10}}},
    "rollers": [{"name": "guide", "diameter_mm": 400}],
}
ROLLER_MARKS = [defect(100 + 1256.6 * turn) for turn in range(30)]
"""On 100 m of the mill's cloth, these make 20 points per 100 m²."""
DAY_S = 86_400


@pytest.fixture
def mill(mill):
    mill.save(**TABLES)
    return mill


@pytest.mark.parametrize(
    "edit",
    [
        {"articles": {"twill": {"grading": {"max_points": 5}}}},
        {"grading": {"units": "yards"}},
        {"rollers": [{"name": "take-up", "diameter_mm": 400}]},
        {"articles": {"twill 3/1": {"grading": {"max_points": 30}}}, "grading": {"max_points": 5}},
        {"articles": {"twill": {"hides": True}}},
        {"line": {"name": "loom-8", "classes": ["hole", "spot"]}},
    ],
    ids=["limit", "units", "roller", "article's name", "hides", "line"],
)
def test_an_edit_of_the_config_changes_no_byte_of_an_ended_rolls_report(mill, edit):
    mill.add_roll(ROLLER_MARKS)
    shipped, printed = json_report(), html_report(mill)
    assert (shipped["grade"], shipped["revision"], shipped["repeats"][0]["rollers"]) == ("pass", 1, ["guide"])
    mill.save(**TABLES | edit)
    assert (json_report(), html_report(mill)) == (shipped, printed)


def test_a_running_roll_follows_the_config_and_cannot_be_regraded(mill):
    mill.add_roll(ROLLER_MARKS, ended=False)
    mill.save(articles={"twill": {"grading": {"max_points": 5}}})
    assert (json_report()["grade"], json_report()["revised_at"]) == ("fail", None)
    with pytest.raises(LineError, match="still running"):
        flawline("regrade", "line.toml", 1)


def test_a_regrade_takes_the_present_settings_and_logs_what_changed(mill):
    mill.add_roll(ROLLER_MARKS)
    other = mill.add_roll(ROLLER_MARKS)
    mill.save(articles={"twill": {"grading": {"max_points": 5, "max_running": False}}})
    text = (
        'Regraded, changing max_points from 30 to 5, max_running from 10 to no limit, rollers from ["guide" 400] to [].'
    )
    assert flawline("regrade", "line.toml", "R-1", "--by", "QM") == f"{text}\nRoll R-1, revision 2: fail.\n"
    mill.save(**TABLES)
    report = json_report()
    assert (report["grade"], report["grading"]["max_running"], json_report(other)["grade"]) == ("fail", None, "pass")
    (change,) = report["changes"]
    assert (change["kind"], change["text"], change["by"][:4]) == ("regrade", text, "QM (")
    assert "max_points from 30 to 5" in html_report(mill)


def test_each_review_and_regrade_gives_a_new_revision_and_date(mill):
    def revision():
        report = json_report()
        return report["revision"], datetime.fromisoformat(report["revised_at"]).timestamp()

    ended_at = mill.assess(mill.add_roll(ROLLER_MARKS)).roll.ended_at
    assert revision() == (1, ended_at)
    review(mill, 1, "rejected", wall_s=STARTED_AT + DAY_S)
    assert revision() == (2, STARTED_AT + DAY_S)
    regrade_roll(mill.config, 1, "tester", STARTED_AT + 2 * DAY_S)
    assert revision() == (3, STARTED_AT + 2 * DAY_S)
    review(mill, 1, "confirmed", wall_s=STARTED_AT + 3 * DAY_S)
    assert revision() == (4, STARTED_AT + 3 * DAY_S)
    assert f"<dd>4, of {datetime.fromtimestamp(STARTED_AT + 3 * DAY_S):%Y-%m-%d %H:%M}" in html_report(mill)


def test_a_corrected_name_is_logged_and_finds_the_roll_and_changes_no_grade(mill):
    mill.add_roll(ROLLER_MARKS, name="A-71")
    mill.save(grading={"max_points": 5})
    flawline("correct", "line.toml", "A-71", "--name", " A-17 ", "--lot", "L5", "--article", "twill")
    report = json.loads(flawline("report", "A-17", "--json"))
    assert (report["name"], report["lot"], report["revision"], report["grade"]) == ("A-17", "L5", 2, "pass")
    assert [change["text"] for change in report["changes"]] == [
        "Corrected the name from 'A-71' to 'A-17'. Corrected the lot from nothing to 'L5'."
    ]
    assert "A-17" in flawline("rolls", "line.toml", "--search", "l5")
    assert "nothing was changed" in flawline("correct", "line.toml", "A-17", "--lot", "L5")
    flawline("correct", "line.toml", "A-17", "--lot", "")
    assert (json_report()["lot"], json_report()["revision"]) == ("", 3)


@pytest.mark.parametrize("ended", [True, False])
def test_a_roll_is_graded_as_its_corrected_article(mill, ended):
    mill.add_roll(ROLLER_MARKS, ended=ended)
    said = flawline("correct", "line.toml", 1, "--article", "shirting")
    assert said.startswith("Corrected the article from 'twill' to 'shirting'. Regraded, changing max_points from 30")
    assert (json_report()["article"], json_report()["grade"]) == ("shirting", "fail")
    mill.execute("UPDATE rolls SET ended_at = ?", (STARTED_AT,))
    mill.save(articles={"twill": {}, "shirting": {}})
    assert json_report()["grade"] == "fail"
    flawline("correct", "line.toml", 1, "--article", "twill")
    assert (json_report()["grade"], json_report()["revision"]) == ("pass", 3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["correct"], "Say what to correct"),
        (["correct", "--name", " "], "a roll needs one"),
        (["correct", "--lot", "L5", "--article", "tweed"], "no article 'tweed'.*shirting"),
        (["correct", "--order", "x" * 201], "order: this has 201 characters"),
        (["correct", "--operator", "a\x1b[2J"], "operator: .* cannot be printed"),
        (["correct", "--lot", "L5", "--by", "\udcff"], "by: .* cannot be printed"),
        (["regrade"], "no article 'satin'. Add it, or correct"),
    ],
)
def test_a_refused_change_is_explained_and_stores_nothing(mill, words, message):
    before = json_report(mill.add_roll(article="satin"))
    with pytest.raises(LineError, match=message):
        flawline(words[0], "line.toml", 1, *words[1:])
    assert json_report() == before


def test_details_and_signatures_stay_text(mill):
    text = '=1+1 <i>[red]"王",'
    mill.add_roll([defect(100)])
    details = [word for key in ("name", "lot", "order", "shift", "operator", "by") for word in (f"--{key}", text)]
    flawline("correct", "line.toml", 1, *details)
    assert {json_report()[key] for key in ("name", "lot", "order", "shift", "operator")} == {text}
    assert flawline("rolls", "line.toml").count(text) == 3
    page = html_report(mill)
    assert "<i>" not in page
    assert page.count("=1+1 &lt;i&gt;[red]") == 12


def test_a_running_roll_keeps_the_settings_of_its_corrected_article_as_it_will_when_it_ends(mill):
    mill.save(articles={"silk": {"detector": "silk", "grading": {"max_points": 50}}})
    roll = mill.add_roll(ended=False)
    flawline("correct", "line.toml", roll, "--article", "silk")
    mill.save(articles={"silk": {"detector": "silk", "grading": {"max_points": 20}}})
    assert mill.assess(roll).grading.max_points == 50
