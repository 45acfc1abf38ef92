import pytest

from flawline.alarm.health import HOLD_S
from flawline.errors import LineError
from flawline.ipc.messages import BadMessage, NewRoll
from flawline.reasons import Reason
from flawline.store.records import Defect, Event, Roll, Stretch
from flawline_drivers.plc.base import Fault
from flawline_models.core.detector import BandStatus, Finding
from tests.service.alarm.helpers import CONFIG, DrivenLine
from tests.service.results import strip_result


def flaw(line, *, width=3, height=3, score=2.0):
    return Finding(40, line, width, height, score, 40, line)


def coverage(driven):
    return [(each.roll_id, each.reason, each.lines) for each in driven.stored(Stretch)]


def test_good_web_gives_inspection_ok_and_a_position():
    driven = DrivenLine()
    assert driven.step().fault is Fault.STARTING
    signals = driven.feed(128)
    assert (signals.inspection_ok, signals.warning, signals.position_mm, signals.roll_number) == (True, False, 128, 1)
    assert coverage(driven) == [(1, Reason.INSPECTED, 128)]
    assert driven.stored(Roll)[0].width_mm == 100


def test_a_small_defect_warns_and_goes_to_the_plc_once():
    driven = DrivenLine()
    signals = driven.feed(64, strip_result(64, [flaw(10)]))
    assert (signals.warning, signals.stop_request, signals.roll_defects) == (True, False, 1)
    (box,) = driven.line.take_changes()[1].for_plc
    assert (box.across_mm, box.along_mm, box.width_mm, box.length_mm, box.state) == (40, 10, 3, 3, "final")
    assert not driven.line.handle_outcome(driven.outcome, driven.now_s, driven.now_s)
    driven.feed(64)
    assert not driven.line.take_changes()[1].for_plc


def test_a_large_defect_latches_a_stop_until_it_is_acknowledged():
    driven = DrivenLine()
    driven.feed(64, strip_result(64, [flaw(10, width=20, score=5)]))
    assert driven.feed(64, seconds=60).stop_request
    assert not driven.step(acknowledge=True).stop_request
    assert [event.kind for event in driven.stored(Event)][-3:] == ["stop", "ok", "acknowledge"]


def test_the_marker_pulses_when_the_defect_has_gone_the_distance():
    driven = DrivenLine(CONFIG + '[[rules]]\naction = "mark"\ndistance_mm = 150\n[alarm]\nmarker_s = 0.15')
    driven.feed(64, strip_result(64, [flaw(10)]))
    assert [driven.feed(32).marker for _ in range(5)] == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (Reason.OVERLOAD, Reason.OVERLOAD),
        (strip_result(64, status=BandStatus.DARK), Reason.DARK),
        (strip_result(64, [flaw(5000)]), Reason.DETECTOR_ERROR),
    ],
    ids=["given up", "dark", "impossible verdict"],
)
def test_lines_without_a_verdict_are_recorded_with_their_reason_and_are_a_fault(result, reason):
    driven = DrivenLine()
    driven.feed(64)
    assert not driven.feed(64, result).inspection_ok
    assert driven.feed(64, seconds=HOLD_S + 0.1).inspection_ok
    assert coverage(driven) == [(1, Reason.INSPECTED, 64), (1, reason, 64), (1, Reason.INSPECTED, 64)]


def test_a_new_roll_begins_at_the_camera_and_parts_a_defect_that_crosses_it():
    driven = DrivenLine()
    driven.feed(64, strip_result(64, [flaw(60, height=4)]))
    driven.line.handle_command(NewRoll("second"), driven.now_s, driven.now_s)
    signals = driven.feed(64, strip_result(64, [flaw(64)]))
    assert (signals.roll_number, signals.position_mm, signals.roll_defects) == (2, 64, 1)
    assert [(each.roll_id, each.along_mm, each.length_mm) for each in driven.stored(Defect)] == [(1, 60, 4), (2, 0, 3)]


def test_the_plc_changes_the_article():
    driven = DrivenLine()
    driven.step(article_number=7)
    assert driven.step().article_number == 7
    assert driven.report().model_set == driven.rollout.live.model_set.key
    assert driven.stored(Roll)[0].article == "twill"


def test_after_a_restart_an_open_defect_goes_on_under_its_id_and_the_stop_stays():
    first = DrivenLine()
    first.feed(64, strip_result(64, [flaw(44, width=20, height=20, score=5)]))
    second = first.restarted()
    assert second.feed(192, strip_result(192, [flaw(64)])).stop_request
    assert [(each.id, each.length_mm, each.state) for each in second.stored(Defect)] == [(1, 23, "final")]
    assert second.line.snapshot(second.now_s).stops == 1


def test_a_camera_that_starts_again_leaves_its_lines_and_a_gap_on_record():
    driven = DrivenLine()
    driven.feed(64)
    driven.report(captured=100)
    assert driven.report(session="second", phase="ready", captured=0).origin_mm == 100
    assert coverage(driven)[1:] == [(1, Reason.SERVICE_DOWN, 36), (1, Reason.SERVICE_DOWN, 0)]
    assert driven.stored(Stretch)[-1].unknown_length


def test_what_cannot_be_carried_out_is_refused():
    driven = DrivenLine()
    with pytest.raises(BadMessage, match="no camera 'other'"):
        driven.report(camera="other")
    with pytest.raises(LineError, match="Shorten it to 200"):
        driven.line.handle_command(NewRoll("x" * 201), 0.0, 0.0)
