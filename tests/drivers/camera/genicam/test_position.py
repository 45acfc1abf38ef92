import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawline_drivers.camera.base import Frame, Lost
from flawline_drivers.camera.genicam.position import EncoderTracker, LineCountTracker, frames_between
from tests.drivers.camera.helpers import length, numbered, slips

HEIGHT = 8
WEB = numbered(0, 4000)


def framed(events):
    return [event if isinstance(event, Lost) else Frame(event, 0) for event in events]


def total(events):
    return sum(map(length, framed(events)))


def scan(places):
    """What the sensor sees, with the web's first line numbered 1000."""
    return WEB[np.floor(places + 1000.5).astype(int)]


@pytest.mark.parametrize(
    ("last", "following", "gige", "missing"),
    [
        (7, 8, True, 0),
        (7, 11, True, 3),
        (65535, 1, True, 0),
        (65534, 2, True, 2),
        (65535, 65536, True, 0),
        (65535, 0, True, 0),
        (65534, 1, False, 2),
        (2**32 - 2, 1, False, 2),
        (2**64 - 1, 0, True, 0),
        (0, 0, False, 0),
        (5000, 1, True, 0),
    ],
)
def test_frame_ids_wrap(last, following, gige, missing):
    assert frames_between(last, following, gige) == missing


@given(st.lists(st.tuples(st.sampled_from([0, 0.1, 0.37, 1, 1.3, -0.5, 3]), st.booleans()), min_size=1, max_size=30))
def test_counting_gives_each_line_once_and_in_place_at_any_speed(frames):
    tracker, events, place, farthest = LineCountTracker(), [], -1.0, -1.0
    for lines_per_scan, arrives in frames:
        tracker.lines_per_scan = lines_per_scan
        places = place + lines_per_scan * np.arange(1, HEIGHT + 1)
        place, farthest = places[-1], max(farthest, *places)
        events += tracker.add_frame(scan(places)) if arrives else tracker.add_lost(HEIGHT, "lost frame")
    assert total(events) == np.floor(farthest + 0.5) + 1
    assert (abs(slips(framed(events)) - 1000) <= 1).all()


def test_a_triggered_frame_is_handed_on_untouched():
    pixels = numbered(0, HEIGHT)
    assert LineCountTracker().add_frame(pixels)[0] is pixels


def test_a_web_that_outruns_the_camera_is_not_called_seen():
    assert LineCountTracker(lines_per_scan=2).add_frame(numbered(0, 1)) == [Lost(2, "lost frame")]


def through_encoder(frames, lines_counted, slow=False, start=65_000):
    """Frames of (pace, arrives), counted at 10 a line on 16 bits. Gives the events and the farthest place."""
    encoder, events, place, farthest = EncoderTracker(0.1, 16), [], 0.0, 0.0
    for lines_per_scan, arrives in frames:
        places = place + lines_per_scan * np.arange(HEIGHT)
        place, farthest = place + lines_per_scan * HEIGHT, max(farthest, *places)
        counts = [(line, (start + round(places[line] * 10)) % 65_536) for line in range(lines_counted)]
        events += encoder.add_frame(scan(places), counts) if arrives else encoder.add_lost(HEIGHT, "lost frame")
        events += encoder.release() if slow else []
    return events + encoder.release(), farthest


MOVES = st.lists(st.tuples(st.sampled_from([0, 0.3, 1, 1.2, -1]), st.booleans()), max_size=30)


@pytest.mark.parametrize("lines_counted", [1, HEIGHT])
@given(moves=MOVES, start=st.integers(0, 65_535))
def test_an_encoder_gives_each_line_once_and_in_place_however_the_web_moves(lines_counted, moves, start):
    if lines_counted == 1:  # the end of a frame is then known only from the next one
        moves = [
            step
            for lines_per_scan, arrives in moves
            for step in [(lines_per_scan, True), (lines_per_scan, True), (lines_per_scan, arrives)]
        ]
    events, farthest = through_encoder([(1, True), *moves, *[(1, True)] * 150], lines_counted, start=start)
    assert abs(total(events) - farthest - 1) <= 1
    assert (abs(slips(framed(events)) - 1000) <= 1).all()


def test_the_encoder_sizes_a_lost_frame_by_the_web_not_the_sensor():
    events, _ = through_encoder([(0.5, True)] * 4 + [(0.5, False)] * 2 + [(0.5, True)] * 4, 1)
    assert sum(event.lines for event in events if isinstance(event, Lost)) == HEIGHT


def test_on_a_slow_loom_a_reversal_misplaces_one_frame_at_most():
    events, farthest = through_encoder([(1, True)] * 5 + [(-1, True)] * 3 + [(1, True)] * 8, 1, slow=True)
    assert total(events) == farthest + 1
    assert (slips(framed(events)) != 1000).sum() <= HEIGHT


def test_frames_that_stay_lost_are_lost_web_even_after_a_standstill():
    events, _ = through_encoder([(0, True)] * 3 + [(1, False)] * 10, HEIGHT)
    assert sum(event.lines for event in events if isinstance(event, Lost)) == 10 * HEIGHT
