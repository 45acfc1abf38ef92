"""No accepted command is lost, an acknowledgement clears what was seen, and a roll has one article."""

import json

import pytest

from flawline.alarm.flood import FloodLimiter
from flawline.alarm.rollout import Rollout
from flawline.ipc.messages import Acknowledge, ChooseArticle, NewRoll
from flawline.store.records import Defect, Event, Roll
from flawline_drivers.plc.base import Fault
from flawline_models.core.detector import Finding
from tests.service.alarm.helpers import CONFIG, DrivenLine
from tests.service.results import strip_result

STRICT_TWILL = CONFIG + "grading = { max_points = 5 }"


def command(driven, message):
    driven.line.handle_command(message, driven.now_s, driven.now_s)


def rolls(driven):
    return [(roll.article, round(roll.length_mm)) for roll in driven.stored(Roll)]


def flaw(y):
    return Finding(10, y, 20, 20, 5, 10, y)


def feed_flaw(driven):
    return driven.feed(128, strip_result(128, [flaw(driven.captured)]))


@pytest.fixture
def loading(monkeypatch):
    """While the list holds anything, no model goes live."""
    held, advance = [], Rollout.advance
    monkeypatch.setattr(Rollout, "advance", lambda *words: None if held else advance(*words))
    return held


def test_commands_that_come_while_models_load_outlast_even_a_restart(loading):
    driven = DrivenLine()
    driven.feed(320)
    loading.append(True)
    driven = driven.restarted(new_roll=True, article_number=7).restarted()
    loading.clear()
    driven.wait()
    driven.wait()
    driven.feed(64)
    assert rolls(driven) == [("default", 320), ("twill", 64)]


def test_an_article_that_was_chosen_is_still_chosen_after_a_restart():
    driven = DrivenLine()
    command(driven, ChooseArticle("twill"))
    assert driven.restarted().wait().article_number == 7


def test_the_untaken_boxes_of_an_earlier_roll_are_offered_again_or_counted():
    driven = DrivenLine()
    for _ in range(3):
        feed_flaw(driven)
    command(driven, NewRoll())
    driven.step(boxes_taken=1)
    assert [each.box for each in driven.restarted().line.take_changes()[1].for_plc] == [2, 3]
    del driven.records[Defect, 2]
    assert driven.restarted().step().boxes_lost == 1


def test_an_unknown_article_number_is_a_fault_only_while_it_is_asked_for():
    driven = DrivenLine()
    driven.feed(32)
    assert [driven.step(article_number=number).fault for number in (9, None, 0)] == [21, 21, Fault.NONE]


def test_an_acknowledgement_clears_only_the_stops_that_were_seen(caplog):
    driven = DrivenLine()
    first = feed_flaw(driven).stop_number
    command(driven, Acknowledge(0))
    second = feed_flaw(driven).stop_number
    assert driven.step(acknowledge=True, stop_seen=first).stop_request
    assert driven.line.snapshot(driven.now_s).stop_reason == "spot of 20 × 20 mm at 0.13 m"
    assert not driven.restarted().step(acknowledge=True, stop_seen=second).stop_request
    assert caplog.text.count("Stop request: spot") == 2


def test_an_acknowledgement_clears_only_the_loss_that_was_seen():
    driven = DrivenLine()
    driven.feed(32)
    driven.line.note_loss("Two defects were lost.", driven.now_s)
    command(driven, Acknowledge(0))
    assert driven.step().fault is Fault.STORE
    command(driven, Acknowledge(0, "Two defects were lost."))
    assert driven.step().fault is Fault.NONE


def test_a_stop_for_a_finding_that_is_withdrawn_stays_and_says_so():
    driven = DrivenLine(CONFIG + '[[rules]]\naction = "stop"\n[[rules]]\naction = "mark"\ndistance_mm = 100')
    assert driven.feed(0, strip_result(32, [flaw(0)])).stop_request
    signals = driven.feed(256)
    assert signals.stop_request and not signals.marker
    assert "withdrawn" in driven.line.snapshot(driven.now_s).stop_reason
    assert [event.kind for event in driven.stored(Event)].count("withdrawn") == 1


def test_a_flood_keeps_real_boxes_that_still_fill_every_metre_and_the_worst_flaw(monkeypatch):
    monkeypatch.setattr(FloodLimiter, "admits", lambda *_: False)
    driven = DrivenLine()
    for top in range(0, 2048, 1024):
        specks = [Finding(x, y, 2, 2, 1.2, x, y) for y in range(top, top + 1024, 16) for x in range(0, 900, 30)]
        signals = driven.feed(1024, strip_result(1024, specks, width_px=1000))
    assert not signals.stop_request
    defects = driven.stored(Defect)
    assert {each.width_mm for each in defects} == {2} and len(defects) < 60
    assert min(sum(each.along_mm // 914 == yard for each in defects) for yard in range(2)) >= 4
    specks = [Finding(x, 2048, 2, 2, 1.2, x, 2048) for x in range(100, 900, 30)]
    assert driven.feed(64, strip_result(64, [*specks, flaw(2050)], width_px=1000)).stop_request
    assert [event.kind for event in driven.stored(Event)].count("flood") == 1


@pytest.mark.parametrize(
    ("lines", "seconds", "count"), [(0, 1, 2), (1600, 3600, 2), (9600, 5, 2), (9600, 60, 3), (32_000, 5, 3)]
)
def test_a_change_of_article_begins_a_roll_that_a_new_roll_just_after_it_names(lines, seconds, count):
    driven = DrivenLine(STRICT_TWILL)
    driven.feed(320)
    command(driven, ChooseArticle("twill"))
    driven.step()
    driven.feed(lines, seconds=seconds) if lines else driven.wait(seconds)
    command(driven, NewRoll("B-2", lot="L7"))
    first, *_, last = stored = driven.stored(Roll)
    assert (first.article, first.length_mm, json.loads(first.settings)["grading"]["max_points"]) == ("default", 320, 40)
    assert (last.name, last.lot, json.loads(last.settings)["grading"]["max_points"]) == ("B-2", "L7", 5)
    assert len(stored) == count


@pytest.mark.parametrize(
    ("lines", "flawed", "articles"),
    [(320, False, ["twill"]), (640, False, ["default", "twill"]), (0, True, ["default", "twill"])],
)
def test_a_roll_that_has_just_been_named_takes_the_next_article(lines, flawed, articles):
    driven = DrivenLine()
    driven.feed(320)
    command(driven, NewRoll("R-102", lot="L9"))
    feed_flaw(driven) if flawed else driven.feed(lines)
    command(driven, ChooseArticle("twill"))
    driven.step()
    _, *later = driven.stored(Roll)
    assert (later[0].name, later[0].lot, [roll.article for roll in later]) == ("R-102", "L9", articles)


@pytest.mark.parametrize("lines", [0, 320])
def test_a_press_just_after_a_change_of_article_keeps_the_operator(lines):
    driven = DrivenLine()
    command(driven, NewRoll(operator="night crew"))
    driven.feed(3200)
    command(driven, ChooseArticle("twill"))
    driven.step()
    driven.feed(lines) if lines else driven.wait()
    driven.step(new_roll=True)
    assert [roll.operator for roll in driven.stored(Roll)] == ["night crew"] * 2


def test_a_roll_that_begins_while_the_next_article_loads_runs_as_that_article(loading):
    driven = DrivenLine()
    driven.feed(320)
    loading.append(True)
    driven.step(article_number=7, new_roll=True)
    driven.feed(64)
    loading.clear()
    driven.feed(64)
    assert rolls(driven) == [("default", 320), ("twill", 128)]


def test_a_roll_takes_its_shift_from_the_timetable():
    text = CONFIG + '[[shifts]]\nname = "only"\nstart = "06:00"'
    assert [roll.shift for roll in DrivenLine(text).stored(Roll)] == ["only"]
