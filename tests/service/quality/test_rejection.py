"""The rules that fail a roll whatever its points."""

import pytest

from tests.service.quality.commands import flawline, html_report, json_report
from tests.service.stored_rolls import blind_area, defect

YARD_MM, WIDTH_MM = 914.4, 1500


@pytest.fixture
def mill(mill):
    mill.save(grading={"units": "yards"})
    return mill


def broken_end(from_yd, yards, across_mm=500):
    return defect(from_yd * YARD_MM, across_mm, yards * YARD_MM, 1, "warp")


def bar(at_yd, length_mm=3, across_mm=0, width_mm=WIDTH_MM):
    return defect(at_yd * YARD_MM, across_mm, length_mm, width_mm, "weft")


def bars(count, every_yd=5):
    return [bar(0.5 + every_yd * number) for number in range(count)]


@pytest.mark.parametrize(
    ("defects", "reason", "rule"),
    [
        ([broken_end(40, 15)], "a defect runs for 15.00 yd from 40.00 yd, and the limit is 10 yd", "max_running"),
        (bars(16), "it has 16 full-width defects in 100.0 yd, and the limit is 4 per 100 yd", "max_full_width"),
    ],
)
def test_a_roll_within_its_points_fails_by_a_rule_that_can_be_switched_off(mill, defects, reason, rule):
    report = json_report(mill.add_roll(defects, 100 * YARD_MM))
    assert (report["grade"], report["reason"]) == ("fail", reason)
    assert report["points_per_100"] < 40
    assert f"fail, because {reason}" in flawline("report", "1")
    assert f"fails whatever its points, because {reason}" in html_report(mill)
    mill.save(grading={"units": "yards", rule: False})
    assert mill.assess(mill.add_roll(defects, 100 * YARD_MM)).grade == "pass"


@pytest.mark.parametrize(
    ("yards", "defects", "grade"),
    [
        pytest.param(0.5, [], "pass", id="a short good sample"),
        pytest.param(3, [defect(900)], "pass", id="a short roll with a spot"),
        pytest.param(10, bars(1), "pass", id="a short roll with one bar"),
        pytest.param(20, [bar(4.95, length_mm=100)], "pass", id="one bar across a yard mark"),
        pytest.param(100, bars(16, every_yd=8 / 36), "fail", id="bars close together"),
        pytest.param(20, bars(2), "fail", id="a short roll with two bars"),
        pytest.param(100, bars(4), "pass", id="bars at the limit"),
        pytest.param(100, [bar(10 * number - 0.001) for number in range(1, 5)], "pass", id="bars on yard marks"),
        pytest.param(100, bars(5), "fail", id="one bar more"),
        pytest.param(100, [bar(5, length_mm=700)], "fail", id="a band that counts as five bars"),
        pytest.param(100, [bar(5 * number, width_mm=1100) for number in range(10)], "pass", id="partial bars"),
        pytest.param(
            100,
            [bar(5 * number + part / 200, 3, 500 * part, 450) for number in range(5) for part in range(3)],
            "fail",
            id="skewed bars in pieces",
        ),
        pytest.param(100, [broken_end(40, 10)], "pass", id="a run at the limit"),
        pytest.param(100, [broken_end(40, 6), broken_end(46.5, 6, 510)], "fail", id="a run in pieces"),
        pytest.param(100, [broken_end(40, 6), broken_end(46, 6, 900)], "pass", id="two runs side by side"),
        pytest.param(100, [broken_end(40, 6), broken_end(46, 6, 565)], "pass", id="two runs near each other"),
        pytest.param(100, [broken_end(40, 9.6), defect(50.1 * YARD_MM, 500, 25)], "pass", id="a run and a spot"),
        pytest.param(100, [broken_end(40, 6), broken_end(50, 6)], "pass", id="two runs in a row"),
    ],
)
def test_where_the_rules_begin(mill, yards, defects, grade):
    assert mill.assess(mill.add_roll(defects, yards * YARD_MM)).grade == grade


def test_a_limit_of_0_allows_no_full_width_defect(mill):
    mill.save(grading={"max_full_width": 0})
    assert [mill.assess(mill.add_roll(bars(count))).grade for count in (0, 1)] == ["pass", "fail"]


def test_a_gap_does_not_save_a_roll_that_a_rule_fails(mill):
    mill.interrupt(roll := mill.add_roll([broken_end(40, 15)]), 5000)
    assert mill.assess(roll).grade == "fail"


@pytest.mark.parametrize("unseen", ["gap", "stated length", "blind area", "blind area elsewhere"])
def test_a_run_goes_on_through_what_was_not_seen(mill, unseen):
    gap_mm = (49 * YARD_MM, 50.2 * YARD_MM)
    pieces = [broken_end(40, 9), broken_end(49 if unseen == "stated length" else 50.2, 9)]
    roll = mill.add_roll(pieces, 200 * YARD_MM, gaps=[gap_mm] * (unseen == "gap"))
    if unseen == "stated length":
        mill.interrupt(roll, gap_mm[0], 1.2 * YARD_MM)
    elif unseen != "gap":
        mill.add_blind_areas(roll, blind_area(gap_mm[0], 1.2 * YARD_MM, 0 if unseen == "blind area" else 750))
    assert mill.assess(roll).grade == ("pass" if unseen == "blind area elsewhere" else "fail")


def test_a_mark_on_each_side_of_a_long_gap_is_no_run(mill):
    marks = [defect(along_mm, length_mm=25) for along_mm in (99_975, 112_000)]
    assert mill.assess(mill.add_roll(marks, 2000e3, gaps=[(100e3, 112e3)])).grade == "pass"


def test_the_cut_plan_counts_a_bar_beside_a_yard_mark_once(mill):
    found = [bar(20 * number + 10.005) for number in range(5)]
    plan = mill.assess(mill.add_roll(found, 100 * YARD_MM)).cut_plan
    assert sum(piece.length_mm for piece in plan) > 75 * YARD_MM


def test_the_cut_plan_leaves_out_a_long_run(mill):
    plan = mill.assess(mill.add_roll([broken_end(40, 15)], 100 * YARD_MM)).cut_plan
    assert [(round(p.along_mm / YARD_MM), round(p.length_mm / YARD_MM)) for p in plan] == [(0, 40), (55, 45)]
