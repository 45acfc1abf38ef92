"""The genicam driver against Aravis' fake GigE Vision camera, over real packets."""

import functools
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from flawline_drivers.camera.base import Frame, Lost
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.errors import DeviceError, SetupError
from flawline_models.images import write_image
from tests.drivers.camera_bench import length, numbered, numbers, opened, slips
from tests.needs import ROOT, need_program, need_root, need_shared

WIDTH = 512
TRIGGER = """
<Enumeration Name="TriggerSelector"><EnumEntry Name="LineStart"><Value>0</Value></EnumEntry>
<Value>0</Value></Enumeration>
<Enumeration Name="TriggerMode"><EnumEntry Name="Off"><Value>0</Value></EnumEntry>
<EnumEntry Name="On"><Value>1</Value></EnumEntry><pValue>TriggerReg</pValue></Enumeration>
<IntReg Name="TriggerReg"><Address>0x300</Address><Length>4</Length><AccessMode>RW</AccessMode><pPort>Device</pPort>
<Endianess>BigEndian</Endianess></IntReg>
"""
FRAME_COUNT = """
<Port Name="Chunk"><ChunkID>00000002</ChunkID></Port>
<IntReg Name="ChunkEncoderValue"><Address>0</Address><Length>4</Length><AccessMode>RO</AccessMode><pPort>Chunk</pPort>
<Cachable>NoCache</Cachable><Endianess>BigEndian</Endianess></IntReg>
"""
LINE_COUNTS = """<Integer Name="ChunkScanLineSelector"><Value>0</Value><Min>0</Min><Max>7</Max></Integer>""" + (
    FRAME_COUNT.replace("</Address>", '</Address><pIndex Offset="4">ChunkScanLineSelector</pIndex>')
)


def isolated(test):
    """Runs the test again in a network of its own, because GigE Vision discovery broadcasts on every interface."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        if os.environ.get("FLAWLINE_TEST_ISOLATED"):
            return test(*args, **kwargs)
        need_root()
        need_program("gcc")
        node = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        command = [need_shared("gige-rig/isolated"), sys.executable, "-m", "pytest", "-qp", "no:cacheprovider", node]
        environment = os.environ | {"FLAWLINE_TEST_ISOLATED": "1"}
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr
        return None

    return run


@pytest.fixture
def plug_in(tmp_path):
    """Starts the camera on a web, with more features in its description if asked."""
    cameras = []

    def start(web=None, features="", loss=0.0):
        rig = need_shared("gige-rig")
        description = (rig / "linescan.xml").read_text()
        (tmp_path / "linescan.xml").write_text(description.replace("<Port ", features + "<Port "))
        shutil.copyfile(rig / "camera.py", tmp_path / "camera.py")
        write_image(tmp_path / "web/0.png", numbered(0, 60_000, WIDTH) if web is None else web)
        command = [sys.executable, tmp_path / "camera.py", tmp_path / "web", "--loss", str(loss)]
        cameras.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        assert cameras[-1].stdout.readline() == b"ready\n"
        return cameras[-1]

    yield start
    for camera in cameras:
        camera.kill()
        camera.communicate()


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
def test_lost_packets_and_a_late_reader_leave_gaps_of_the_right_size(plug_in):
    plug_in(loss=0.02)
    with opened(settings(2000)) as camera:
        events = take(camera, 2000)
        assert {event.reason for event in events if isinstance(event, Lost)} == {"lost frame"}
        time.sleep(3)
        events += take(camera, 8000)
    assert any(isinstance(event, Lost) and event.reason == "overload" for event in events)
    assert len(slips(events)) > 1000
    assert len(set(slips(events))) == 1


@isolated
def test_a_stream_of_nothing_but_incomplete_frames_is_lost_web(plug_in):
    plug_in(loss=0.5)
    with opened(settings(12_000)) as camera:
        assert all(isinstance(event, Lost) for event in take(camera, 3000))


@isolated
def test_a_slow_loom_gets_short_frames_and_no_lines_at_standstill(plug_in):
    plug_in()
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
def test_a_stopped_loom_is_healthy_until_its_camera_hangs(plug_in):
    device = plug_in(features=TRIGGER)
    with opened(GenicamSettings(features=[{"TriggerSelector": "LineStart", "TriggerMode": "On"}])) as camera:
        assert [camera.read(0.1) for _ in range(30)] == [None] * 30
        device.send_signal(signal.SIGSTOP)
        with pytest.raises(DeviceError, match="does not answer"):
            for _ in range(28):
                camera.read(0.1)


@isolated
def test_a_free_running_camera_that_answers_but_sends_nothing_is_a_fault(plug_in):
    plug_in(loss=1.0)
    with opened(settings(2000)) as camera, pytest.raises(DeviceError, match="sends no frames"):
        for _ in range(28):
            camera.read(0.1)


def consume(news):
    try:
        with opened(settings(2000)) as camera:
            while not isinstance(event := camera.read(0.1), Frame):
                pass
            news.send(event.pixels.shape[1])
            while True:
                camera.read(0.1)
    except DeviceError as error:
        news.send(error)


@isolated
def test_a_new_process_takes_over_after_the_camera_or_its_last_user_was_killed(plug_in):
    def restart_until_it_sees():
        for _ in range(10):
            news, sender = multiprocessing.Pipe(duplex=False)
            process = multiprocessing.get_context("fork").Process(target=consume, args=(sender,), daemon=True)
            process.start()
            sender.close()
            if (first := news.recv()) == WIDTH:
                return process, news
            assert type(first) is DeviceError
        pytest.fail(f"no frame after ten starts: {first}")

    device = plug_in()
    process, _ = restart_until_it_sees()
    process.kill()
    _, news = restart_until_it_sees()
    device.kill()
    assert "does not answer" in str(news.recv())
    plug_in()
    restart_until_it_sees()


@isolated
def test_writes_are_read_back(plug_in):
    plug_in()
    for features, complaint in (
        ([{"Width": 500}], "16 to 16384 in steps of 16"),
        ([{"AcquisitionLineRate": 2000}, {"Height": 64}], "AcquisitionLineRate = 2000: a later write changed it to"),
    ):
        with pytest.raises(SetupError, match=complaint), opened(GenicamSettings(features=features)):
            pass


@pytest.mark.parametrize("features", [FRAME_COUNT, LINE_COUNTS], ids=["per-frame", "per-line"])
@isolated
def test_encoder_chunks_place_a_web_that_stops_and_reverses(plug_in, features):
    places = np.cumsum([0] + [1] * 200 + [0] * 40 + [-1] * 80 + [1] * 2000)[:-1]
    frames = numbered(0, places.max() + 1, WIDTH)[places].reshape(-1, 8 * WIDTH)
    # GigE Vision ends each chunk with its id and length: here the picture, and then a 16-bit count for each line.
    for frame, counts in zip(frames, (places.reshape(-1, 8) * 4 + 65_000) % 65_536, strict=True):
        frame[-48:] = np.array([1, len(frame) - 48, *counts, 2, 32], ">u4").view(np.uint8)
    plug_in(frames.reshape(-1, WIDTH), features)
    writes = [{"Width": WIDTH, "Height": 8, "AcquisitionLineRate": 400}]
    encoder = {"mm_per_count": 0.05, "bits": 16}
    with opened(GenicamSettings(features=writes, encoder=encoder)) as camera:
        events = take(camera, 400)
    assert len(slips(events)) > 200
    assert np.mean(slips(events) == np.median(slips(events))) > 0.9  # a frame lost as the web turns is a guess
