"""The genicam driver against Aravis' fake GigE Vision camera, over real packets."""

import time

import numpy as np
import pytest

from flawline_drivers.camera.base import Frame, Lost
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.errors import DeviceError, SetupError
from tests.drivers.camera.genicam.gige_rig import RigCamera, isolated
from tests.drivers.camera.helpers import length, numbered, numbers, opened, slips

WIDTH = 512
FRAME_COUNT = """
<Port Name="Chunk"><ChunkID>00000002</ChunkID></Port>
<IntReg Name="ChunkEncoderValue"><Address>0</Address><Length>4</Length><AccessMode>RO</AccessMode><pPort>Chunk</pPort>
<Cachable>NoCache</Cachable><Endianess>BigEndian</Endianess></IntReg>
"""
LINE_COUNTS = """<Integer Name="ChunkScanLineSelector"><Value>0</Value><Min>0</Min><Max>7</Max></Integer>""" + (
    FRAME_COUNT.replace("</Address>", '</Address><pIndex Offset="4">ChunkScanLineSelector</pIndex>')
)


@pytest.fixture
def rig(tmp_path):
    with RigCamera(tmp_path, numbered(0, 30_000, WIDTH)) as rig:
        yield rig


def settings(line_rate_hz, **keys):
    return GenicamSettings(features=[{"Width": WIDTH, "AcquisitionLineRate": line_rate_hz}], **keys)


def take(camera, lines):
    events = []
    while lines > 0:
        if event := camera.read(0.1):
            events.append(event)
            lines -= length(event)
    return events


@isolated
def test_lost_packets_and_a_late_reader_leave_gaps_of_the_right_size(rig):
    rig.weave(2000, loss=0.02)
    with opened(settings(2000)) as camera:
        events = take(camera, 1500)
        assert {event.reason for event in events if isinstance(event, Lost)} == {"lost frame"}
        time.sleep(2.5)
        events += take(camera, 5500)
    assert any(isinstance(event, Lost) and event.reason == "overload" for event in events)
    assert len(slips(events)) > 1000
    assert len(set(slips(events))) == 1


@isolated
def test_only_incomplete_frames_are_lost_web_and_no_frames_at_all_are_a_fault(rig):
    rig.weave(12_000, loss=0.5)
    with opened(settings(12_000)) as camera:
        assert all(isinstance(event, Lost) for event in take(camera, 3000))
        rig.weave(12_000, loss=1.0)
        with pytest.raises(DeviceError, match="runs free, but sends no frames"):
            take(camera, 10**6)


@isolated
def test_a_slow_loom_gets_short_frames_and_no_lines_at_standstill(rig):
    rig.weave(80)
    with opened(settings(80, speed_mm_s=8)) as camera:
        moving = take(camera, 20)
        camera.set_speed(0)
        assert [camera.read(0.1) for _ in range(8)][2:] == [None] * 6
        camera.set_speed(8)
        assert take(camera, 1)
    assert min(map(length, moving)) == 1
    seen = np.concatenate([numbers(event.pixels) for event in moving if isinstance(event, Frame)])
    assert np.median(np.diff(seen)) == 2  # 8 mm/s at 0.2 mm a line needs every second line


@isolated
def test_a_write_that_undoes_another_is_refused(rig):
    writes = [{"AcquisitionLineRate": 2000}, {"Height": 64}]
    with (
        pytest.raises(SetupError, match="AcquisitionLineRate = 2000: a later write changed it to"),
        opened(GenicamSettings(features=writes)),
    ):
        pass


def follow_a_web_that_stops_and_reverses(folder, features):
    places = np.cumsum([0] + [1] * 200 + [0] * 40 + [-1] * 80 + [1] * 2000)[:-1]
    frames = numbered(0, places.max() + 1, WIDTH)[places].reshape(-1, 8 * WIDTH)
    # GigE Vision ends each chunk with its id and length: here the picture, and then a 16-bit count for each line.
    for frame, counts in zip(frames, (places.reshape(-1, 8) * 4 + 65_000) % 65_536, strict=True):
        frame[-48:] = np.array([1, len(frame) - 48, *counts, 2, 32], ">u4").view(np.uint8)
    writes = [{"Width": WIDTH, "Height": 8, "AcquisitionLineRate": 800}]
    encoder = {"mm_per_count": 0.05, "bits": 16}
    with RigCamera(folder, frames.reshape(-1, WIDTH), features) as rig:
        rig.weave(800)
        with opened(GenicamSettings(features=writes, encoder=encoder)) as camera:
            events = take(camera, 400)
    assert len(slips(events)) > 200
    assert np.mean(slips(events) == np.median(slips(events))) > 0.9  # a frame lost as the web turns is a guess


@isolated
def test_an_encoder_count_for_each_frame_places_the_web(tmp_path):
    follow_a_web_that_stops_and_reverses(tmp_path, FRAME_COUNT)


@isolated
def test_an_encoder_count_for_each_line_places_the_web(tmp_path):
    follow_a_web_that_stops_and_reverses(tmp_path, LINE_COUNTS)
