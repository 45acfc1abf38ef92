"""Coverage by area, and what blind areas do to grades, cuts, hides and reports."""

import json
import random

import numpy as np
import pytest

from flawline.quality.report import as_html, as_json
from flawline.quality.roll_map import draw_map
from flawline.quality.rolls import read_roll, reading
from tests.service.stored_rolls import Mill, blind_area, defect, oval_hides


@pytest.mark.parametrize("seed", range(20))
def test_inspected_and_not_inspected_area_are_the_whole_roll(tmp_path, seed):
    chance, mill, seen = random.Random(seed), Mill(tmp_path), np.ones((1000, 200), bool)
    ends = sorted(chance.sample(range(1000), 2 * chance.randint(0, 3)))
    roll = mill.add_roll(length_mm=1000, width_mm=200, gaps=list(zip(ends[::2], ends[1::2], strict=True)))
    for start, end in zip(ends[::2], ends[1::2], strict=True):
        seen[start:end] = False
    for _ in range(chance.randint(1, 8)):
        (top, bottom), (left, right) = (sorted(chance.sample(range(most), 2)) for most in (1200, 201))
        mill.add_blind_areas(roll, blind_area(top, bottom - top, left, right - left))
        seen[top:bottom, left:right] = False
    assert mill.assess(roll).inspected_percent == pytest.approx(100 * seen.mean())


def test_an_area_hides_no_more_than_the_rolls_width(tmp_path):
    mill = Mill(tmp_path)
    rolls = [mill.add_roll(width_mm=width_mm) for width_mm in (1500, 0)]
    for roll in rolls:
        mill.add_blind_areas(roll, blind_area(0, 10e3, 0, 2000))
    assert [mill.assess(roll).inspected_percent for roll in rolls] == [90, 90]


def test_points_and_the_limit_of_what_is_not_inspected_go_by_area(tmp_path):
    mill = Mill(tmp_path)
    within, beyond = (mill.add_roll([defect(50e3)], width_mm=1000) for _ in range(2))
    mill.add_blind_areas(within, blind_area(0, 2000, 500, 500))
    mill.add_blind_areas(beyond, blind_area(0, 2100, 500, 500))
    assert (mill.assess(within).grade, mill.assess(within).points_per_100) == ("pass", pytest.approx(100 / 99))
    assert mill.assess(beyond).not_graded_reason == "1.05 % of its area was not inspected, and the limit is 1 %"


@pytest.mark.parametrize(
    "doubt",
    [
        "INSERT INTO blind_areas SELECT id, id, 'main', 0, 0, 500, 100000, 'dark' FROM rolls",
        "UPDATE stretches SET unknown_length = 1",
        "UPDATE rolls SET records_lost = 1",
    ],
)
def test_a_roll_that_would_fail_even_if_the_unseen_part_were_good_fails(tmp_path, doubt):
    mill = Mill(tmp_path)
    rolls = [mill.add_roll([defect(n * 1000 + 10, 700) for n in range(count)], width_mm=1000) for count in (40, 41)]
    mill.execute(doubt)
    at_limit, over = map(mill.assess, rolls)
    assert (at_limit.grade, over.grade, over.not_graded_reason) == ("not graded", "fail", "")


def test_the_cut_plan_avoids_a_wide_area_and_bears_a_narrow_column(tmp_path):
    mill = Mill(tmp_path, grading={"min_piece": 5})
    roll = mill.add_roll([defect(500)], width_mm=1000)
    mill.add_blind_areas(
        roll,
        blind_area(0, 100e3, 400, 5, "dirty lens"),
        blind_area(20_100, 800, 0, 900),
        blind_area(60e3, 10e3, 700, 6, "dead pixels"),
    )
    plan = mill.assess(roll).cut_plan
    assert [(piece.along_mm, piece.length_mm) for piece in plan] == [(0, 20e3), (21e3, 39e3), (70e3, 30e3)]
    assert plan[0].points_per_100 == pytest.approx(100 / (20 * 0.995))


def test_a_hide_is_not_graded_under_a_wide_area_or_under_too_many_columns(tmp_path):
    mill = Mill(tmp_path)
    mill.add_hides(roll := mill.add_roll(length_mm=8000), oval_hides(4))
    mill.add_blind_areas(
        roll,
        blind_area(900, 20, 600, 50),
        blind_area(2000, 2000, 1400, 100),
        blind_area(4000, 4000, 700, 2, "dead pixels"),
        blind_area(6000, 2000, 500, 10, "dirty lens"),
    )
    assert [hide.grade for hide in mill.assess(roll).hides] == ["not graded", "A", "A", "not graded"]


def test_the_reports_give_each_unseen_part_with_its_reason_and_remedy(tmp_path):
    mill = Mill(tmp_path)
    number = mill.add_roll(gaps=[(1000, 1100)])
    mill.execute("UPDATE stretches SET reason = 'lost packets' WHERE reason = 'overload'")
    mill.add_blind_areas(number, blind_area(50e3, 50e3, 411, 2, "dirty lens"))
    roll = mill.assess(number)
    with reading(mill.data_dir) as database:
        report, page = json.loads(as_json(database, roll)), as_html(database, roll).decode()
    place = {"along_mm": 50e3, "across_mm": 411, "length_mm": 50e3, "width_mm": 2, "camera": "main"}
    assert report["blind_areas"] == [place | {"reason": "dirty lens", "remedy": "clean the lens at 412 mm"}]
    assert report["gap_remedies"] == {"lost packets": "check the camera's cable and its network settings"}
    assert all(text in page for text in ("Clean the lens at 412 mm.", "Check the camera", "1 gap, 1 blind area"))
    assert (draw_map(roll).blind_areas, draw_map(roll, 0, 40e3).blind_areas) == ([(50, 27, 50, 1)], [])


def test_a_roll_that_is_read_again_shows_a_new_area(tmp_path):
    mill = Mill(tmp_path)
    earlier = mill.assess(roll := mill.add_roll()).stored
    mill.add_blind_areas(roll, blind_area(0, 100))
    with reading(mill.data_dir) as database:
        assert read_roll(database, roll, earlier).blind_areas
