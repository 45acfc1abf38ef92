from fractions import Fraction
from itertools import pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flawline.config.grading import Grading
from flawline.quality.coverage import Gap
from flawline.quality.cutting import barred_lengths, plan_cuts
from flawline.quality.points import unit_points
from tests.service.stored_rolls import Mill, as_array, defect

WIDTH_MM = 1250


@settings(max_examples=300)
@given(
    st.data(),
    st.sampled_from([("metres", Fraction(1000)), ("yards", Fraction("914.4"))]),
    st.integers(1500, 9000),
    st.sampled_from([0, 20, 40, 80, 160, 320]),
    st.sampled_from(["0.5", "1", "2", "2.5", "4"]),
    st.sampled_from([0, 25, 50, 100]),
)
def test_no_other_cuts_keep_more_or_keep_as_much_in_fewer_pieces(data, units, length_mm, limit, shortest, most_bars):
    (name, unit_mm), places = units, st.integers(0, length_mm - 1)
    boxes = data.draw(st.lists(st.tuples(places, st.sampled_from([3, 100, 400, 1700])), max_size=6))
    found = [defect(along, length_mm=min(size, length_mm - along)) for along, size in boxes]
    bars = data.draw(st.lists(st.integers(10, length_mm - 15), max_size=3))
    bars = [along for index, along in enumerate(bars) if all(abs(along - other) > 175 for other in bars[:index])]
    found += [defect(along, 0, 5, WIDTH_MM) for along in bars]
    gaps = [Gap(along + 0.1, 0.2, ("dark",)) for along in data.draw(st.lists(places, max_size=2))]
    grading = Grading(units=name, max_points=limit, min_piece=float(shortest), max_full_width=most_bars)
    points = unit_points(as_array(found), length_mm, grading).tolist()
    marks = [min(number * unit_mm, length_mm) for number in range(len(points) + 1)]
    bars_in = [
        max(sum(start <= along < end for along in bars), any(start < along + 5 and along < end for along in bars))
        for start, end in pairwise(marks)
    ]

    def is_good(first, last):
        start, end = marks[first], marks[last]
        short = [(along, along + size) for _, along, _, size, _, _ in found if size <= unit_mm]
        return (
            end - start >= Fraction(shortest) * unit_mm
            and sum(points[first:last]) * 100 * unit_mm**2 <= limit * (end - start) * WIDTH_MM
            and sum(bars_in[first:last]) * 100 * unit_mm <= most_bars * (end - start)
            and not any(start < gap.end_mm and gap.along_mm < end for gap in gaps)
            and not any(top < cut < bottom for top, bottom in short for cut in (start, end))
        )

    good = {(first, last) for last in range(len(marks)) for first in range(last) if is_good(first, last)}

    def worth(cuts):
        ends = [0, *(number for number, cut in enumerate(cuts, 1) if cut), len(points)]
        kept = [marks[last] - marks[first] for first, last in pairwise(ends) if (first, last) in good]
        return sum(kept), -len(kept)

    best_mm, fewest = max(map(worth, product((False, True), repeat=len(points) - 1)))
    plan = plan_cuts(as_array(found), barred_lengths(gaps, [], [], [], grading), [], length_mm, WIDTH_MM, grading)
    assert (sum(piece.length_mm for piece in plan), len(plan)) == (pytest.approx(float(best_mm)), -fewest)
    numbers = {round(float(mark), 3): number for number, mark in enumerate(marks)}
    ends = [(numbers[round(p.along_mm, 3)], numbers[round(p.along_mm + p.length_mm, 3)]) for p in plan]
    assert set(ends) <= good
    assert all(before[1] <= after[0] for before, after in pairwise(ends))


def test_a_failed_roll_is_cut_around_its_bad_stretch_and_a_good_one_is_left_whole(tmp_path):
    mill = Mill(tmp_path, grading={"max_points": 0})
    failed = mill.assess(mill.add_roll([defect(40_200, length_mm=9_000)]))
    assert [(piece.along_mm, piece.length_mm) for piece in failed.cut_plan] == [(0, 40e3), (50e3, 50e3)]
    assert mill.assess(mill.add_roll()).cut_plan is None
