"""Four-point grading: the worked examples, and properties against plain arithmetic in whole millimetres."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawline.config.grading import Grading
from flawline.quality.coverage import find_gaps
from flawline.quality.points import defect_points, unit_points
from flawline.reasons import Reason
from flawline.store.records import Stretch
from tests.service.stored_rolls import Mill, as_array, defect

YARD_MM, INCH_MM = 914.4, 25.4
METRES, YARDS = Grading(), Grading(units="yards")

defects = st.lists(
    st.builds(
        defect,
        along_mm=st.integers(0, 7000),
        length_mm=st.sampled_from([1, 25, 26, 75, 76, 150, 230, 231, 1000, 1001, 2500]),
        width_mm=st.integers(1, 300),
        label=st.sampled_from(["spot", "hole"]),
    ),
    max_size=12,
)


@pytest.mark.parametrize(("points", "yards", "inches", "expected"), [(30, 135, 58, 13.79), (22, 120, 45, 14.67)])
def test_the_worked_examples(tmp_path, points, yards, inches, expected):
    mill = Mill(tmp_path, grading={"units": "yards"})
    spots = [defect(number * 2 * YARD_MM + 10) for number in range(points)]
    roll = mill.assess(mill.add_roll(spots, yards * YARD_MM, width_mm=inches * INCH_MM))
    assert (roll.points, round(roll.points_per_100, 2), roll.grade) == (points, expected, "pass")


@pytest.mark.parametrize(
    ("grading", "label", "sizes_mm", "expected"),
    [
        (METRES, "stain", [75, 75.1, 150, 150.1, 230, 230.1], [1, 2, 2, 3, 3, 4]),
        (YARDS, "stain", [76.2, 76.3, 152.4, 152.5, 228.6, 228.7], [1, 2, 2, 3, 3, 4]),
        (METRES, "hole", [1, 25, 25.1], [2, 2, 4]),
        (YARDS, "Hole", [25.4, 25.5], [2, 4]),
        (Grading(holes="always-4"), "hole", [1], [4]),
        (Grading(hole_labels=("Loch",)), "loch", [1], [2]),
    ],
)
def test_the_longer_side_scores(grading, label, sizes_mm, expected):
    for side in ("length_mm", "width_mm"):
        found = as_array([defect(0, label=label, **{"length_mm": 1, "width_mm": 1, side: mm}) for mm in sizes_mm])
        assert defect_points(found, grading).tolist() == expected


@given(defects, st.sampled_from([(METRES, 230), (Grading(long_scores_in_each=False), 1000)]))
def test_each_metre_scores_as_an_inspector_would_count(found, rule):
    grading, in_each_over_mm = rule
    expected = [0] * 10
    for _, along, width, length, _, label in found:
        size = max(width, length)
        if length > in_each_over_mm:
            for metre in range(along // 1000, (along + length - 1) // 1000 + 1):
                expected[metre] = 4
        elif label == "hole":
            expected[(2 * along + length) // 2000] += 2 if size <= 25 else 4
        else:
            expected[(2 * along + length) // 2000] += 1 + (size > 75) + (size > 150) + (size > 230)
    assert unit_points(as_array(found), 10_000, grading).tolist() == [min(4, points) for points in expected]


@given(defects, defects, st.sampled_from([METRES, YARDS]), st.floats(0, 12_000))
def test_more_defects_never_score_less_and_none_is_free(some, others, grading, length_mm):
    before, after = (unit_points(as_array(found), length_mm, grading) for found in (some, some + others))
    assert (before <= after).all()
    assert after.max() <= 4
    assert (before.sum() > 0) == bool(some)


def test_a_roll_at_the_limit_passes_and_one_point_more_fails(tmp_path):
    mill = Mill(tmp_path, grading={"max_points": 20})
    spots = [defect(number * 1000 + 10) for number in range(24)]
    grades = [mill.assess(mill.add_roll(spots[:count], 100e3, width_mm=1150)).grade for count in (23, 24)]
    assert grades == ["pass", "fail"]


def test_an_article_overrides_only_the_keys_that_it_sets(tmp_path):
    mill = Mill(tmp_path, grading={"units": "yards"}, articles={"silk": {"grading": {"max_points": 50}}})
    silk, twill = (mill.assess(mill.add_roll(article=name)).grading for name in ("silk", "twill"))
    assert (silk.units, silk.max_points, twill.max_points) == ("yards", 50, 40)


def test_what_was_not_seen_is_never_a_pass(tmp_path):
    mill = Mill(tmp_path)
    assert mill.assess(mill.add_roll(gaps=[(5000, 6000)])).grade == "pass"
    doubtful = [mill.add_roll(gaps=[(5000, 6010)]), mill.add_roll(length_mm=0), mill.add_roll(width_mm=0)]
    for change in (
        "UPDATE stretches SET unknown_length = 1 WHERE roll_id = ?",
        "UPDATE stretches SET length_mm = 90000 WHERE roll_id = ?",
        "DELETE FROM stretches WHERE roll_id = ?",
        "UPDATE rolls SET cameras = 2 WHERE id = ?",
        "UPDATE rolls SET records_lost = 1 WHERE id = ?",
    ):
        doubtful.append(mill.add_roll())
        mill.execute(change, (doubtful[-1],))
    assert [mill.assess(roll).grade for roll in doubtful] == ["not graded"] * len(doubtful)


@given(st.lists(st.lists(st.tuples(st.integers(1, 30), st.sampled_from([Reason.INSPECTED, "dark", None]))), max_size=3))
def test_a_millimetre_is_inspected_only_if_every_camera_saw_it(cameras):
    length_mm, stretches, seen = 100, [], set(range(100))
    for camera, fates in enumerate(cameras or [[]]):
        at, own = 0, set()
        for mm, reason in fates:
            stretches += [Stretch(0, 1, str(camera), at, mm, 5 * mm, reason)] if reason else []
            own |= set(range(at, at + mm)) if reason == Reason.INSPECTED else set()
            at += mm
        seen &= own
    gaps = find_gaps(stretches, length_mm, max(1, len(cameras)))
    unseen = [mm for gap in gaps for mm in range(round(gap.along_mm), math.ceil(gap.end_mm))]
    assert unseen == sorted(set(range(length_mm)) - seen)
