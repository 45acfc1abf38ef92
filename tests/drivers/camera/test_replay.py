import json
from contextlib import closing

import numpy as np
import pytest

from flawline_drivers.camera import pacing, replay
from flawline_drivers.camera.base import End, Frame, LossReason, Lost
from flawline_drivers.camera.recording import INDEX, Recorder
from flawline_drivers.camera.settings import ReplaySettings
from flawline_drivers.errors import SetupError
from flawline_models.errors import InputError
from flawline_models.images import find_images, write_image
from tests.drivers.camera.helpers import length, numbered, numbers, opened, slips, to_the_end


class Clock:
    now = 100.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    return clock


@pytest.fixture
def folder(tmp_path):
    for name, first, lines in (("1.png", 0, 300), ("2.png", 300, 1500), ("10.png", 1800, 200)):
        write_image(tmp_path / name, numbered(first, lines))
    return tmp_path


@pytest.fixture(params=[replay.CACHE_BYTES, 1], ids=["cached", "from disk"])
def any_cache(request, monkeypatch):
    monkeypatch.setattr(replay, "CACHE_BYTES", request.param)


def test_pictures_play_in_order_with_a_break_after_each(folder, any_cache):
    frames = to_the_end(ReplaySettings(path=folder, repeat=2))
    assert numbers(np.concatenate([frame.pixels for frame in frames])).tolist() == [*range(2000)] * 2
    assert [numbers(frame.pixels)[-1] for frame in frames if frame.break_after] == [299, 1799, 1999] * 2
    assert not any(frame.pixels.flags.writeable for frame in frames)


@pytest.mark.parametrize("line", [1, 300, 1999, 2000, 2450, 4000, 9000])
def test_it_resumes_at_any_line(folder, any_cache, line):
    frames = to_the_end(ReplaySettings(path=folder, repeat=2), resume_line=line)
    assert [number for frame in frames for number in numbers(frame.pixels)] == ([*range(2000)] * 2)[line:]


@pytest.mark.parametrize(("rate_hz", "lines"), [(20, 1), (10_000, 150)])
def test_paced_frames_are_short_and_on_schedule(folder, clock, rate_hz, lines):
    frames = to_the_end(ReplaySettings(path=folder, line_rate_hz=rate_hz))
    assert max(map(length, frames)) == lines
    due = 100 + np.cumsum([length(frame) for frame in frames]) / rate_hz
    assert [frame.captured_s for frame in frames] == pytest.approx(due)
    assert clock.now == pytest.approx(due[-1])


def test_a_read_waits_no_longer_than_asked(folder, clock):
    with opened(ReplaySettings(path=folder, line_rate_hz=1)) as camera:
        assert not camera.waits
        assert camera.read(0.25) is None
        assert clock.now == 100.25


@pytest.mark.parametrize(("late_s", "lost"), [(0.9, 0), (2, 750), (60, 1992)])
def test_a_late_reader_loses_what_the_buffer_cannot_hold(folder, clock, late_s, lost):
    with opened(ReplaySettings(path=folder, line_rate_hz=500)) as camera:
        events = [camera.read(1)]
        clock.sleep(late_s)
        while not isinstance(event := camera.read(1), End):
            events.append(event)
    gaps = [event for event in events if isinstance(event, Lost)]
    assert sum(map(length, gaps)) == pytest.approx(lost, abs=1)
    assert all(gap.reason == "overload" for gap in gaps)
    assert sum(map(length, events)) == 2000
    assert not slips(events).any()


def test_an_unreadable_picture_is_named_and_never_skipped(folder, any_cache):
    (folder / "5.png").write_bytes(b"not a picture")
    with pytest.raises(InputError, match=r"5\.png"):
        to_the_end(ReplaySettings(path=folder))


def record(folder, events):
    recorder = Recorder(folder, ReplaySettings(path=folder))
    for event in events:
        recorder.add(event)
    recorder.close()
    return ReplaySettings(path=folder)


def frames(first, last):
    return [Frame(numbered(line, 100), 0) for line in range(first, last, 100)]


def test_a_recording_plays_as_one_web_with_its_gaps(tmp_path, any_cache):
    events = to_the_end(record(tmp_path, [*frames(0, 2500), Lost(500, "overload"), *frames(3000, 4500)]))
    assert not slips(events).any()
    assert [event for event in events if isinstance(event, Lost)] == [Lost(500, "overload")]
    assert [numbers(e.pixels)[-1] for e in events if isinstance(e, Frame) and e.break_after] == [2499, 4499]
    rows = [json.loads(row) for row in (tmp_path / INDEX).read_text().splitlines()[1:]]
    assert [row["along_mm"] for row in rows] == [0, 220, 440, 500, 600, 820]
    assert [file.name for file in find_images(tmp_path)] == [row["file"] for row in rows if "file" in row]


@pytest.mark.parametrize(("shape", "kind", "top"), [((9, 8, 3), np.uint8, 256), ((9, 8), np.uint16, 4000)])
def test_a_recording_is_lossless(tmp_path, shape, kind, top):
    pixels = np.random.default_rng(0).integers(0, top, shape, kind)
    (frame,) = to_the_end(record(tmp_path, [Frame(pixels, 0)]))
    assert np.array_equal(frame.pixels, pixels)


def test_a_recording_that_saw_nothing_leaves_its_folder_empty(tmp_path):
    with closing(Recorder(tmp_path, ReplaySettings(path=tmp_path))) as recorder:
        recorder.add(Lost(8, "lost frame"))
    assert not list(tmp_path.iterdir())


def test_a_strip_removed_from_a_recording_plays_as_a_gap(tmp_path):
    settings = record(tmp_path, frames(0, 3000))
    find_images(tmp_path)[1].unlink()
    events = to_the_end(settings)
    assert Lost(1100, "lost frame") in events
    assert not slips(events).any()


@pytest.mark.parametrize("text", ["camera fault", "Overload", ""])
def test_a_gap_with_an_unknown_reason_plays_as_a_lost_frame(tmp_path, text):
    settings = record(tmp_path, [*frames(0, 200), Lost(50, "overload"), *frames(250, 450)])
    (tmp_path / INDEX).write_text((tmp_path / INDEX).read_text().replace('"overload"', json.dumps(text)))
    events = to_the_end(settings)
    (gap,) = [event for event in events if isinstance(event, Lost)]
    assert gap.lines == 50 and gap.reason is LossReason.LOST_FRAME
    assert sum(map(length, events)) == 450
    assert not slips(events).any()


def test_a_recording_of_another_scale_or_version_is_refused(tmp_path):
    settings = record(tmp_path, frames(0, 100))
    with pytest.raises(SetupError, match=r"Set mm_per_line = 0\.2"):
        to_the_end(ReplaySettings(path=tmp_path, mm_per_line=0.4))
    (tmp_path / INDEX).write_text((tmp_path / INDEX).read_text().replace('"version":1', '"version":2'))
    with pytest.raises(SetupError, match="not of version 1"):
        to_the_end(settings)
