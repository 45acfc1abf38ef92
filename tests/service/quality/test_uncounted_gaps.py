"""Gaps of unknown length, before and after `flawline gap` states what passed."""

import csv

import pytest

from flawline.errors import LineError
from flawline.store.records import Stretch
from tests.service.quality.commands import flawline, html_report, json_report, review
from tests.service.stored_rolls import blind_area, defect, oval_hides


def values(report, *keys):
    return tuple(report[key] for key in keys)


def test_no_share_is_given_as_inspected_while_a_length_is_unknown(mill):
    mill.interrupt(mill.add_roll(), 40e3)
    assert values(json_report(), "grade", "inspected_percent", "unknown_length") == ("not graded", None, True)
    listed, page = flawline("rolls", "line.toml"), html_report(mill)
    assert "100 %" not in listed + page
    assert "at least 100.0 m" in listed
    assert "<dt>Inspected</dt><dd>unknown</dd>" in page


def test_pieces_beyond_an_unknown_length_are_measured_from_the_gap_and_the_end(mill):
    roll = mill.add_roll()
    first, second = mill.interrupt(roll, 30_500), mill.interrupt(roll, 60_500)

    def pieces():
        keys = "along_mm", "after_gap", "from_gap_mm", "length_mm", "to_end_mm"
        return [values(piece, *keys) for piece in json_report()["cut_plan"]]

    assert pieces() == [(0, None, None, 30e3, None), (None, first, 500, 29e3, None), (None, second, 500, 39e3, 0)]
    plan = html_report(mill).partition("Cut plan")[2]
    assert f"gap {second} + 0.5 m" in plan
    assert "61.0 m" not in plan
    assert "% of the roll" not in plan
    flawline("gap", "line.toml", 1, "--gap", first, "--metres", 10)
    flawline("gap", "line.toml", 1, "--metres", 0)
    assert pieces() == [(0, None, None, 30e3, 80e3), (41e3, None, None, 69e3, 0)]


def test_a_roll_that_stood_still_is_graded_once_a_person_says_so(mill):
    gap = mill.interrupt(mill.add_roll([defect(50e3)]), 40e3)
    assert flawline("gap", "line.toml", 1) == f"Gap {gap} at 40.00 m (service down): unknown\n"
    assert flawline("gap", "line.toml", 1, "--metres", 0, "--by", "QM") == (
        f"Stated that 0.00 m passed in gap {gap}, which was unknown.\nRoll R-1, revision 2: pass.\n"
    )
    report = json_report()
    assert values(report, "inspected_percent", "gaps", "length_mm") == (100, [], 100e3)
    assert report["uncounted_gaps"][0]["by"] == report["changes"][0]["by"]
    assert "QM (" in html_report(mill)


def test_a_stated_length_is_not_inspected_and_moves_all_that_lies_beyond_it(mill):
    roll = mill.add_roll([defect(10e3), defect(50e3)], gaps=[(70e3, 70.1e3)])
    mill.add_blind_areas(roll, blind_area(80e3, 100))
    mill.interrupt(roll, 40e3)
    review(mill, 2, "confirmed")
    flawline("gap", "line.toml", 1, "--yards", 10)
    report = json_report()
    assert values(report, "grade", "length_mm") == ("not graded", 109_144)
    assert report["inspected_percent"] == pytest.approx(100 * 99_850 / 109_144, abs=1e-3)
    places = {key: [row["along_mm"] for row in report[key]] for key in ("defects", "gaps", "blind_areas", "reviews")}
    assert places == {"defects": [10e3, 59_144], "gaps": [40e3, 79_144], "blind_areas": [89_144], "reviews": [59_144]}
    flawline("report", "1", "-o", "a.csv")
    rows = csv.DictReader((mill.folder / "a.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["along_mm"]) for row in rows] == places["defects"]

    assert "which was 9.14 m" in flawline("gap", "line.toml", 1, "--metres", 0.5)
    assert values(json_report(), "grade", "length_mm", "revision") == ("pass", 100_500, 4)


def test_what_the_encoder_measured_needs_no_statement(mill):
    mill.interrupt(mill.add_roll(), 40e3, passed_mm=300)
    report = json_report()
    assert values(report, "grade", "length_mm", "revision") == ("pass", 100_300, 1)
    assert values(report["uncounted_gaps"][0], "passed_mm", "by") == (300, "the line")


@pytest.mark.parametrize(
    ("stretches", "expected"),
    [
        ([("main", 0, None), ("main", 0, None)], [None]),
        ([("main", 0, 300), ("main", 0, None)], [None]),
        ([("main", 0, 300), ("main", 0, 200)], [500]),
        ([("main", 0, 300), ("main", 1, None)], [300, None]),
        ([("main", 0, 300), ("side", 1, 301)], [301]),
        ([("main", 0, None), ("side", 1, 300)], [300]),
    ],
)
def test_one_place_is_one_gap_whatever_its_causes_and_cameras(mill, stretches, expected):
    roll = mill.add_roll()
    for camera, further_mm, passed_mm in stretches:
        mill.interrupt(roll, 40e3 + further_mm, passed_mm, camera)
    assert [gap.passed_mm for gap in mill.assess(roll).uncounted_gaps] == expected


def test_a_hide_under_the_camera_stays_ungraded_and_later_hides_move(mill):
    mill.add_hides(roll := mill.add_roll([defect(4900, 700, 400, 400)], 6000), oval_hides(3))
    mill.interrupt(roll, 3000)
    for metres in (0, 5):
        flawline("gap", "line.toml", 1, "--metres", metres)
        assert [hide["grade"] for hide in json_report()["hides"]] == ["A", "not graded", "B"]


def test_the_length_of_a_gap_that_goes_on_cannot_be_stated_yet(mill):
    gap = mill.interrupt(roll := mill.add_roll(ended=False), 100e3)
    with pytest.raises(LineError, match="has not ended"):
        flawline("gap", "line.toml", 1, "--metres", 0)
    mill.store([Stretch(gap + 1, roll, "main", 100e3, 200, 1000, "inspected")])
    assert flawline("gap", "line.toml", 1, "--metres", 0).endswith("pass so far.\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([1, "--metres", 1], "has 2 gaps of unknown length. Name one with --gap: 2, 3"),
        ([1, "--metres", 1, "--gap", 9], "no gap 9. Choose one of these: 2, 3"),
        ([1, "--gap", 2], "either --metres or --yards"),
        ([1, "--gap", 2, "--metres", 1, "--yards", 1], "either --metres or --yards"),
        *(([1, "--gap", 2, "--metres", number], "between 0 and 100 km") for number in (-1, "nan", "inf", 1e6)),
        ([2, "--metres", 1], "no gap of unknown length"),
    ],
)
def test_a_refused_length_is_explained_and_stores_nothing(mill, words, message):
    roll = mill.add_roll()
    mill.interrupt(roll, 30e3)
    mill.interrupt(roll, 60e3)
    mill.add_roll()
    with pytest.raises(LineError, match=message):
        flawline("gap", "line.toml", *words)
    assert json_report()["revision"] == 1


def test_the_csv_marks_the_defects_beyond_a_gap_of_unknown_length(mill):
    gap = mill.interrupt(mill.add_roll([defect(10e3), defect(30e3), defect(60e3)]), 30e3)
    flawline("report", "-o", file := mill.folder / "defects.csv")
    rows = csv.DictReader(file.read_text("utf-8-sig").splitlines())
    assert [row["after_gap"] for row in rows] == ["", str(gap), str(gap)]
