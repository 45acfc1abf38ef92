import pytest

from flawline.alarm.rules import RuleSet
from flawline.config.articles import DEFAULT_RULES, Rule
from flawline.store.records import Defect


def defect(number=1, *, left=100.0, top=0.0, width=2.0, length=2.0, score=1.2, label="spot", state="final"):
    return Defect(number, 1, "main", left, top, width, length, score, label, state, "model", "twill", 0.0, number)


@pytest.mark.parametrize(
    ("keys", "meets", "misses"),
    [
        ({"labels": ["hole"]}, {"label": "hole"}, {}),
        ({"min_size_mm": 5}, {"width": 5}, {"width": 4.9, "length": 4.9}),
        ({"min_score": 2}, {"score": 2}, {}),
        ({"zone_mm": [0, 50]}, {"left": 49}, {"left": 50}),
        ({"running_mm": 500}, {"length": 500}, {"width": 900}),
    ],
)
def test_a_rule_acts_only_on_defects_that_meet_it(keys, meets, misses):
    rules = RuleSet([Rule(action="stop", **keys)])
    assert rules.apply(defect(1, **meets), 0.0) and not rules.apply(defect(2, **misses), 0.0)


def test_by_default_only_large_strong_or_running_defects_stop_the_machine():
    def actions(**keys):
        return {rule.action for rule in RuleSet(DEFAULT_RULES).apply(defect(**keys), 0.0)}

    assert actions() == actions(score=9) == actions(width=100) == {"warn"}
    assert actions(score=9, width=20) == actions(score=2, width=900) == actions(length=600) == {"warn", "stop"}


def test_a_growing_defect_acts_once_but_a_running_one_after_each_further_length():
    rules = RuleSet([Rule(action="warn"), Rule(action="stop", running_mm=500)])
    acts = [
        [rule.action for rule in rules.apply(defect(length=mm, state="open"), 0.0)] for mm in (10, 400, 500, 900, 1000)
    ]
    assert acts == [["warn"], [], ["stop"], [], ["stop"]]


def test_too_many_in_a_length():
    rules = RuleSet([Rule(action="stop", count=3, within_m=1)])
    tops = [0, 600, 1200, 1500, 1600, 1700]
    assert [top for top in tops if rules.apply(defect(top, top=top), 0.0)] == [1500]
