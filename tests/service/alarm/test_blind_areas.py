"""Blind areas on a line: their records, their faults and their share of the counted area."""

import random
from unittest.mock import patch

import msgspec
import numpy as np
import pytest

from flawline.alarm.blind_faults import RECOGNITION_LINES
from flawline.alarm.health import HOLD_S
from flawline.alarm.verdicts import VerdictReader
from flawline.ipc.messages import NewRoll
from flawline.reasons import Reason
from flawline.store.records import Event, State, StoredBlindArea
from flawline_drivers.plc.base import Fault
from flawline_models.core.detector import BandStatus, BlindArea
from flawline_models.core.strips import BAND_LINES
from tests.service.alarm.helpers import CONFIG, DrivenLine
from tests.service.results import strip_result

WIDTH_MM = 1000
LAMP, LENS, PIXELS = (205, 173, BandStatus.DARK), (411, 2, BandStatus.DIRTY_LENS), (87, 2, BandStatus.DEAD_PIXELS)


def feed(driven, *columns, back_mm=0, status=BandStatus.OK, **keys):
    """One band, with a blind area for each left side, width and cause. Gives the PLC's signals."""
    top_mm, read = driven.captured - back_mm, VerdictReader.read

    def read_with_areas(*arguments, **keywords):
        verdict = read(*arguments, **keywords)
        verdict.final += [BlindArea(left, top_mm, width, back_mm + BAND_LINES, cause) for left, width, cause in columns]
        return verdict

    with patch.object(VerdictReader, "read", read_with_areas):
        return driven.feed(BAND_LINES, strip_result(BAND_LINES, status=status, width_px=WIDTH_MM), **keys)


def after_good_bands(count, text=CONFIG):
    driven = DrivenLine(text)
    for _ in range(count):
        feed(driven)
    return driven


def places(driven):
    return [(a.roll_id, a.across_mm, a.width_mm, a.along_mm, a.length_mm) for a in driven.stored(StoredBlindArea)]


def faults(driven):
    return [event.text for event in driven.stored(Event) if event.kind == "fault"]


def area_m2(driven):
    return driven.line.snapshot(driven.now_s).cameras["main"].area_m2


@pytest.mark.parametrize("column", [LAMP, LENS])
def test_a_fault_whose_sides_jitter_is_one_record_and_one_event(column):
    driven, chance, (left, width, cause) = after_good_bands(10), random.Random(0), column
    feed(driven, column, back_mm=200)
    for _ in range(99):
        feed(driven, (left + chance.randint(-3, 3), width + chance.randint(0, 2), cause))
    assert places(driven) == [(1, left - 3, width + 8, 120, 200 + 3200)]
    assert len(faults(driven)) == 1


def test_a_shadow_that_spreads_is_not_recorded_at_its_last_width_throughout():
    driven = after_good_bands(1)
    for width in range(100, 500, 2):
        feed(driven, (0, width, BandStatus.DARK))
    stored = places(driven)
    assert len(stored) < 20 and sum(length for *_, length in stored) == 200 * 32
    assert 1 <= sum(width * length for _, _, width, _, length in stored) / (299 * 200 * 32) < 1.1


def test_columns_side_by_side_and_a_fault_that_returns_have_their_own_records():
    driven = after_good_bands(1)
    for columns in ([LENS, (417, 2, BandStatus.DIRTY_LENS)], [(417, 2, BandStatus.DIRTY_LENS), LENS], [], [LENS]):
        feed(driven, *columns)
    assert places(driven) == [(1, 411, 2, 32, 64), (1, 417, 2, 32, 64), (1, 411, 2, 128, 32)]


def test_an_area_that_reaches_back_over_a_new_roll_is_split_there():
    driven = after_good_bands(4)
    driven.line.handle_command(NewRoll(), driven.now_s, driven.now_s)
    feed(driven, LAMP, back_mm=100)
    feed(driven, LAMP)
    assert places(driven) == [(1, 205, 173, 28, 100), (2, 205, 173, 0, 64)]


def test_after_a_restart_an_area_goes_on_under_its_id_and_is_counted_once():
    first = after_good_bands(2)
    feed(first, LAMP)
    second = DrivenLine(state=msgspec.json.decode(msgspec.json.encode(first.line.state()), type=State))
    second.captured, second.sequence = first.captured, first.sequence
    feed(second)
    feed(second, LAMP, back_mm=32)
    assert [area.id for driven in (first, second) for area in driven.stored(StoredBlindArea)] == [1, 1]
    assert places(second) == [(1, 205, 173, 64, 96)]
    assert area_m2(second) == pytest.approx({"dark": 173 * 96e-6, "inspected": 0.160 - 173 * 96e-6})


@pytest.mark.parametrize(
    ("columns", "fault", "words"),
    [
        ([LAMP], Fault.LIGHT, "check the lamp and the lens between 205 and 378 mm"),
        ([(205, 173, BandStatus.NO_MATERIAL)], Fault.LIGHT, "check the lamp and the lens between 205 and 378 mm"),
        ([LENS], Fault.BLIND_COLUMN, "clean the lens at 412 mm"),
        ([PIXELS], Fault.BLIND_COLUMN, "replace or correct the dead pixels at 88 mm"),
        ([(left, 8, BandStatus.DIRTY_LENS) for left in range(0, 400, 100)], Fault.CAMERA, "over 3 % of the width"),
    ],
)
def test_a_blind_area_is_a_fault_with_its_remedy_for_as_long_as_it_lasts(columns, fault, words):
    driven = after_good_bands(2)
    signals = feed(driven, *columns)
    assert (signals.fault, signals.warning, signals.inspection_ok) == (fault, True, fault is Fault.BLIND_COLUMN)
    assert words in driven.line.snapshot(driven.now_s).fault_text
    assert sum(words in text for text in faults(driven)) == 1
    assert feed(driven, seconds=HOLD_S + 0.1).fault is Fault.NONE
    assert driven.stored(Event)[-1].kind == "ok"


@pytest.mark.parametrize(("column", "stops"), [(LAMP, True), (LENS, False)])
def test_only_a_wide_area_stops_a_line_that_may_not_run_blind(column, stops):
    driven = after_good_bands(2, CONFIG + '[alarm]\nwhen_blind = "stop"\nblind_s = 1')
    assert [feed(driven, column, seconds=0.6).stop_request for _ in range(3)][-1] == stops


def test_on_a_slow_web_the_fault_stands_between_two_bands():
    driven = after_good_bands(2)
    feed(driven, LAMP)
    provisional = strip_result(BAND_LINES, width_px=WIDTH_MM)
    assert not any(driven.feed(0, provisional, seconds=1).inspection_ok for _ in range(5))


def test_the_fault_stands_while_a_new_roll_has_to_recognise_it_again():
    driven = after_good_bands(2)
    feed(driven, LAMP)
    driven.line.handle_command(NewRoll(), driven.now_s, driven.now_s)
    feed(driven, LAMP)
    assert not any(feed(driven, seconds=1).inspection_ok for _ in range(RECOGNITION_LINES // BAND_LINES))
    assert feed(driven, seconds=HOLD_S + 0.1).inspection_ok
    assert len(faults(driven)) == 1


def test_every_fault_of_the_picture_is_logged_even_behind_a_worse_one():
    driven = after_good_bands(2)
    report = driven.report
    with patch.object(driven, "report", lambda: report(phase="draining")):
        feed(driven, LAMP, LENS)
        assert feed(driven, status=BandStatus.LOST_PACKETS).fault is Fault.SERVICE
    assert [text.partition("; ")[2] for text in faults(driven)] == [
        "check the lamp and the lens between 205 and 378 mm",
        "clean the lens at 412 mm",
        "check the camera's cable and its network settings",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_counted_areas_never_fall_and_add_up_with_nothing_counted_twice(seed):
    chance, driven, before = random.Random(seed), DrivenLine(), {}
    unseen = np.zeros((60 * BAND_LINES, WIDTH_MM), bool)
    for band in range(60):
        top, fate = band * BAND_LINES, chance.random() if band < 40 else 1
        if fate < 0.2:
            driven.feed(BAND_LINES, Reason.OVERLOAD)
            unseen[top : top + BAND_LINES] = True
        elif fate < 0.7:
            columns, back_mm = chance.sample([LAMP, LENS, (300, 200, BandStatus.SATURATED)], 2), chance.randint(0, top)
            feed(driven, *columns, back_mm=back_mm)
            for left, width, _ in columns:
                unseen[top - back_mm : top + BAND_LINES, left : left + width] = True
        else:
            feed(driven)
        now = area_m2(driven)
        assert all(now[reason] >= m2 for reason, m2 in before.items())
        assert not now or sum(now.values()) == pytest.approx(driven.captured * WIDTH_MM / 1e6)
        before = now
    assert before[Reason.INSPECTED] == pytest.approx((~unseen).sum() / 1e6)
