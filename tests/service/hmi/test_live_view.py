import time

import cv2
import numpy as np
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from flawline.hmi import live
from flawline.hmi.live import ACROSS_PX, ALONG_PX, LiveBuffer
from flawline.ipc import sockets
from flawline.ipc.frame_tap import WebSection
from flawline.ipc.messages import PixelLayout, TapHeader
from flawline_drivers.camera.settings import SimulatedSettings
from tests.service.running import wait_until
from tests.service.stored_rolls import Mill


@settings(max_examples=20)
@given(st.integers(20, 740), st.integers(1300, 2900), st.sampled_from([3, 64, 1000]), st.booleans())
def test_a_mark_lies_in_the_picture_where_its_box_is_drawn(across_mm, along_mm, frame_lines, colour):
    cameras = [SimulatedSettings(mm_per_px=1, mm_per_line=2, offset_mm=offset_mm) for offset_mm in (-20, 380)]
    web = np.full((1500, 800), 50, np.uint8)
    web[along_mm // 2 - 5 : along_mm // 2 + 5, across_mm + 10 : across_mm + 30] = 250
    buffer = LiveBuffer()
    for camera in cameras:
        buffer.add(camera, WebSection(0, web[:1, :400]))
    for line in range(0, len(web), frame_lines):
        left, right = np.hsplit(web[line : line + frame_lines], 2)
        buffer.add(cameras[0], WebSection(2 * line, left))
        buffer.add(
            cameras[1], WebSection(2 * line, np.dstack([right] * 3).astype(np.uint16) * 257 if colour else right)
        )
    picture = buffer.picture(0)
    pixels = cv2.imdecode(np.frombuffer(picture.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert pixels.min() > 20
    rows, columns = np.nonzero(pixels > 150)
    assert 100 * columns.mean() / ALONG_PX == pytest.approx(picture.window.x(along_mm), abs=0.3)
    assert 100 * rows.mean() / ACROSS_PX == pytest.approx(picture.window.y(across_mm), abs=0.5)


def test_the_view_rests_between_stills_of_a_fast_web_and_leaves_when_nobody_looks(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "PIXEL_RATE_HZ", 50e3)
    monkeypatch.setattr(live, "IDLE_S", 0.5)
    config, pixels = Mill(tmp_path).config, np.full((100, 100), 99, np.uint8)
    view, listening, position_mm = live.LiveView(config), [], 0

    def hear():
        listening.extend([camera.recv()[0] == 1] if camera.poll(0) else [])
        return listening

    with sockets.bind(zmq.XPUB, config, "tap-0") as camera:
        deadline_s = time.monotonic() + 60
        while not (picture := view.latest(0)) or hear()[:3] != [True, False, True]:
            assert time.monotonic() < deadline_s
            sockets.send(camera, TapHeader(position_mm, PixelLayout.of(pixels), False), payload=pixels)
            position_mm += 20
            time.sleep(0.002)
        assert picture.window.to_mm - picture.window.from_mm == pytest.approx(50)
        wait_until(lambda: not hear()[-1])
