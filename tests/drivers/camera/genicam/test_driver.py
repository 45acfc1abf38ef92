"""The genicam driver against viky.cti, a third party's producer."""

import signal
import subprocess
import sys

import numpy as np
import pytest

from flawline_drivers.camera.base import Frame
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.errors import DeviceError, SetupError
from tests.drivers.camera.helpers import VIKY, opened


def viky(*features, **keys):
    return GenicamSettings(**{"producer": VIKY, "serial": "1", "features": features} | keys)


def next_frame(camera):
    return next(event for _ in range(100) if isinstance(event := camera.read(0.2), Frame))


def test_writes_go_in_order_and_frames_outlive_their_buffers():
    writes = {"Width": 300}, {"Width": 200, "PixelFormat": "Mono8", "AcquisitionFrameRate": 200}
    with opened(viky(*writes, {"FancyBallOperation": True})) as camera:
        first = next_frame(camera).pixels
        copy = first.copy()
        lines = 0
        while lines < 30 * 400:  # more frames than there are buffers
            lines += len(later := next_frame(camera).pixels)
    assert first.shape[1:] == (200,)
    assert np.array_equal(first, copy)
    assert not np.array_equal(later[:400], first[:400])


@pytest.mark.parametrize(("serial", "channel"), [(0, 0), (1, 1), (2, 2)])
def test_the_serial_number_picks_the_red_green_or_blue_camera(serial, channel, monkeypatch):
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(VIKY.parent))
    with opened(GenicamSettings(serial=serial)) as camera:
        assert next_frame(camera).pixels.mean(axis=(0, 1)).argmax() == channel


def test_ctrl_c_stays_with_its_owner():
    before = signal.getsignal(signal.SIGINT)
    with opened(viky()) as camera:
        next_frame(camera)
        assert signal.getsignal(signal.SIGINT) is before


def test_a_count_is_read_from_the_chunks_of_a_producer_that_is_not_gige():
    encoder = {"chunk": "ChunkNrBounces", "mm_per_count": 20}
    with opened(viky({"AcquisitionFrameRate": 200, "Width": 100, "Height": 100}, encoder=encoder)) as camera:
        lines = [len(next_frame(camera).pixels) for _ in range(4)]
    assert sum(lines) % 100 in (0, 1)  # the web moves 100 lines when viky's ball bounces, and else stands still
    assert sum(lines) >= 100


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (viky({"Widht": 200}), "features: Widht = 200: .* Did you mean Width"),
        (viky({"Width": 5}), "give 100 to 800"),
        (viky({"Width": "200"}), "give a whole number"),
        (viky({"PixelFormat": "Mono12"}), "one of RGBa8, Mono8"),
        (viky({"PayloadSize": 1}), "cannot be written"),
        (viky(serial=None), "serial: .* one of: 0, 1, 2"),
        (viky(producer=VIKY.with_name("absent.cti")), "producer: there is no file"),
        (viky(producer=__file__), "producer: cannot load"),
        (viky(producer=None), "no .cti file on GENICAM_GENTL64_PATH"),
        (viky(speed_mm_s=9000), "needs 45000 lines/s"),
        (viky(encoder={"mm_per_count": 1}), "no count named ChunkEncoderValue"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, complaint, monkeypatch):
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)
    with pytest.raises(SetupError, match=complaint), opened(settings):
        pass


def test_an_absent_camera_is_worth_another_try():
    with pytest.raises(DeviceError, match="These do: 0, 1, 2") as caught, opened(viky(serial="7")):
        pass
    assert not isinstance(caught.value, SetupError)


def test_slow_libraries_load_only_with_their_driver():
    code = "import sys, flawline_drivers.camera; print({'harvesters', 'numba', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_driver_does_not_turn_on_other_libraries_warnings():
    code = "import flawline_drivers.camera.genicam.driver, os; open(os.devnull)"
    assert subprocess.check_output([sys.executable, "-c", code], stderr=subprocess.STDOUT) == b""
