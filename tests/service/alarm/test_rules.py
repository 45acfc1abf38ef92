import pytest

from flawline.alarm.rules import Rulebook
from flawline.alarm.signals import Signals
from flawline.alarm.tracker import Sighting, Track
from flawline.config.articles import DEFAULT_RULES, Rule
from flawline.config.tables import Alarm
from flawline.store.records import State, Totals


def track(number=1, *, left=100.0, top=0.0, width=2.0, length=2.0, score=1.2, label="spot", state="final"):
    return Track(number, state, left, top, left + width, top + length, label, Sighting(0, 0, 0, 0, score, 0, 0))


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
    book = Rulebook([Rule(action="stop", **keys)])
    assert book.apply(track(1, **meets)) and not book.apply(track(2, **misses))


def test_by_default_only_large_strong_or_running_defects_stop_the_machine():
    def actions(**keys):
        return {rule.action for rule in Rulebook(DEFAULT_RULES).apply(track(**keys))}

    assert actions() == actions(score=9) == actions(width=100) == {"warn"}
    assert actions(score=9, width=20) == actions(score=2, width=900) == actions(length=600) == {"warn", "stop"}


def test_a_growing_defect_acts_once_but_a_running_one_after_each_further_length():
    book = Rulebook([Rule(action="warn"), Rule(action="stop", running_mm=500)])
    acts = [[rule.action for rule in book.apply(track(length=mm, state="open"))] for mm in (10, 400, 500, 900, 1000)]
    assert acts == [["warn"], [], ["stop"], [], ["stop"]]


def test_too_many_in_a_length():
    book = Rulebook([Rule(action="stop", count=3, within_m=1)])
    tops = [0, 600, 1200, 1500, 1600, 1700]
    assert [top for top in tops if book.apply(track(top, top=top))] == [1500]


def test_the_marker_pulses_when_the_web_has_gone_the_distance():
    signals = Signals(State(), Totals(), Alarm(marker_s=0.2))
    signals.mark_at(1500)
    scans = [(1499, 10.0), (1501, 11.0), (1600, 11.1), (1700, 11.3)]
    assert [signals.marker(*scan) for scan in scans] == [False, True, True, False]
