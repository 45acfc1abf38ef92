"""As a defect grows, its points never fall and no grade improves."""

import math
import random
from dataclasses import replace

import pytest

from flawline.config.grading import Grading
from flawline.quality.assessment import Assessment
from flawline.quality.hides import HideFinder
from flawline.quality.points import unit_points
from tests.service.stored_rolls import Mill, as_array, blind_area, defect, oval_hides, scattered

SIZES_MM = [2, 20, 26, 70, 80, 160, 240, 500, 990, 1010, 1800, 3000]


def around(along_mm, across_mm, length_mm, width_mm, label="spot"):
    return defect(along_mm - length_mm / 2, across_mm - width_mm / 2, length_mm, width_mm, label)


def with_defects(roll, defects):
    return Assessment(replace(roll.stored, defects=as_array(defects)), roll.config)


@pytest.mark.parametrize("seed", range(20))
def test_a_defect_that_grows_among_others_never_improves_a_roll(tmp_path, seed):
    chance = random.Random(seed)
    mill = Mill(tmp_path, grading={"units": chance.choice(["metres", "yards"]), "max_points": chance.randint(20, 60)})
    number = mill.add_roll(length_mm=20e3)
    mill.add_blind_areas(number, blind_area(0, chance.choice([10, 300, 10e3])))
    others, label, along_mm = scattered(4, 20e3, seed=seed), chance.choice(["spot", "hole"]), chance.uniform(2e3, 18e3)
    rolls = [with_defects(mill.assess(number), [*others, around(along_mm, 700, mm, 2, label)]) for mm in SIZES_MM]
    points, ranks = [roll.points for roll in rolls], [("pass", "not graded", "fail").index(r.grade) for r in rolls]
    assert points == sorted(points) and ranks == sorted(ranks)


@pytest.mark.parametrize("seed", range(20))
def test_a_defect_that_grows_in_any_direction_never_scores_less(seed):
    chance = random.Random(seed)
    top_mm = bottom_mm = chance.uniform(4000, 6000)
    width_mm, label, points = 1.0, chance.choice(["spot", "hole"]), []
    for step in range(30):
        top_mm, bottom_mm = top_mm - chance.uniform(0, 6 * step), bottom_mm + chance.uniform(0, 6 * step)
        width_mm += chance.uniform(0, step)
        found = as_array([defect(top_mm, 0, bottom_mm - top_mm, width_mm, label)])
        points.append(unit_points(found, 10e3, Grading()).sum())
    assert points == sorted(points)


@pytest.mark.parametrize("seed", range(10))
def test_a_defect_that_grows_never_improves_a_hide(tmp_path, seed):
    chance, mill = random.Random(seed), Mill(tmp_path)
    mill.add_hides(number := mill.add_roll(length_mm=2000), oval_hides(1))
    roll, middle = mill.assess(number), (chance.uniform(100, 1900), chance.uniform(0, 1400))
    hides = [with_defects(roll, [around(*middle, mm, mm)]).hides[0] for mm in SIZES_MM]
    lost, ranks = [-hide.usable_percent for hide in hides], [("A", "B", "C", "rejected").index(h.grade) for h in hides]
    assert lost == sorted(lost) and ranks == sorted(ranks) and ranks[-1] == 3


@pytest.mark.parametrize("side_mm", [100, 300, 600])
def test_a_hole_costs_a_hide_as_much_as_a_stain_of_its_size(tmp_path, side_mm):
    mill, usable = Mill(tmp_path), []
    for spans in ([(100, 1100)], [(100, 200), (200 + side_mm, 1100)]):
        finder = HideFinder()
        for top_mm in range(100, 1100, 5):
            finder.add(top_mm, 5, spans if 200 <= top_mm < 200 + side_mm else [(100, 1100)])
        mill.add_hides(roll := mill.add_roll([defect(200, 200, side_mm, side_mm)], 2000), finder.close(math.inf))
        usable.append(mill.assess(roll).hides[0].usable_percent)
    assert usable == pytest.approx([100 - (side_mm + 40) ** 2 / 1e4] * 2, abs=0.1)


@pytest.mark.parametrize("seed", range(10))
def test_defects_that_grow_or_multiply_never_escape_a_rejection_rule(tmp_path, seed):
    chance = random.Random(seed)
    mill = Mill(tmp_path, grading={"max_points": 1000, "max_running": 4, "max_full_width": 20})
    roll, boxes, seen = mill.assess(mill.add_roll(length_mm=20e3)), [], []
    for _ in range(250):
        if not boxes or chance.random() < 0.3:
            top_mm, left_mm = chance.uniform(0, 20e3), chance.uniform(0, 1500)
            boxes.append([top_mm, top_mm + 2, left_mm, left_mm + 2])
        box, (side, most_mm) = chance.choice(boxes), chance.choice([(0, 20e3), (2, 1500)])
        step_mm = chance.choice([10, 100, 900])
        box[side] = max(0, box[side] - chance.uniform(0, step_mm))
        box[side + 1] = max(box[side + 1], min(most_mm, box[side + 1] + chance.uniform(0, step_mm)))
        worse = with_defects(
            roll, [defect(top, left, bottom - top, right - left) for top, bottom, left, right in boxes]
        )
        running_mm = round(sum(run.length_mm for run in worse.long_runs))
        seen.append((worse.grade == "fail", worse.full_width_defects, running_mm))
    for values in zip(*seen, strict=True):
        assert list(values) == sorted(values)
    assert all(seen[-1]) and not any(seen[0]), "the defects never grew into both rules"
