import math

import numpy as np
import pytest

from flawline.config.grading import Roller
from flawline.quality.repeats import find_repeats
from tests.service.stored_rolls import as_array, defect, scattered

ROLLERS = [Roller(name="take-up", diameter_mm=200), Roller(name="guide", diameter_mm=90)]


def marks(period_mm, turns, across_mm=700, start_mm=20_000, missed=0.0, seed=0):
    """With jitter, on a web that wanders."""
    random = np.random.default_rng(seed)
    return [
        defect(start_mm + turn * period_mm + random.normal(0, 1), across_mm + 15 * math.sin(turn / 20), label="mark")
        for turn in range(turns)
        if random.random() >= missed
    ]


@pytest.mark.parametrize("seed", range(8))
def test_a_roller_is_named_among_scattered_defects_though_a_fifth_of_its_marks_are_missed(seed):
    planted = marks(math.pi * 200 * 1.01, 60, missed=0.2, seed=seed)
    found = as_array(planted + scattered(500, 200e3, seed=seed))
    (repeat,) = find_repeats(found, ROLLERS)
    assert repeat.period_mm == pytest.approx(634.6, abs=0.5)
    assert repeat.rollers == ("take-up",)
    assert len(set(repeat.defects) & set(found["id"][found["label"] == "mark"])) >= 0.95 * len(planted)


@pytest.mark.parametrize("period_mm", [60, 283, 1500, 9000])
def test_five_marks_are_a_repeat_and_three_are_not(period_mm):
    (repeat,) = find_repeats(as_array(marks(period_mm, 5)), ROLLERS)
    assert repeat.period_mm == pytest.approx(period_mm, abs=2)
    assert repeat.rollers == (("guide",) if period_mm == 283 else ())
    assert find_repeats(as_array([*marks(period_mm, 3), defect(0, 10)]), ROLLERS) == []


def test_two_rollers_in_one_lane_are_told_apart():
    found = as_array(marks(628.3, 15) + marks(282.7, 15, start_mm=21_111, seed=1))
    assert sorted(repeat.rollers for repeat in find_repeats(found, ROLLERS)) == [("guide",), ("take-up",)]


@pytest.mark.parametrize(
    ("number", "length_mm", "width_mm"), [(50, 100e3, 1500), (3000, 500e3, 1500), (400, 50e3, 310)]
)
def test_scattered_defects_do_not_repeat(number, length_mm, width_mm):
    for seed in range(15):
        assert find_repeats(as_array(scattered(number, length_mm, width_mm, seed)), ROLLERS) == []


def test_a_lane_full_of_defects_does_not_repeat():
    along_mm = np.random.default_rng(1).random(2000) * 100e3
    assert find_repeats(as_array([defect(along) for along in along_mm]), ROLLERS) == []
