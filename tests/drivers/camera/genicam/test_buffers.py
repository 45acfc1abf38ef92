from types import SimpleNamespace

import pytest

from flawline_drivers.camera.base import Lost
from flawline_drivers.camera.genicam.buffers import BufferReader
from flawline_drivers.camera.genicam.setup import StreamInfo
from flawline_drivers.errors import SetupError


def fetched(**facts):
    """What becomes of a buffer of 4 × 4 Mono8 with these faults, which neither test producer can make."""
    returned = []
    buffer = {"frame_id": 1, "width": 4, "height": 4, "delivered_image_height": 4, "pixel_format": 0x01080001}
    buffer |= {"padding_x": 0, "image_offset": 0, "size_filled": 32, "raw_buffer": bytes(range(32))}
    acquirer = SimpleNamespace(
        device=SimpleNamespace(tl_type="GEV"),
        min_num_buffers=1,
        add_callback=lambda *_: None,
        try_fetch=lambda **_: SimpleNamespace(**buffer | facts, parent=SimpleNamespace(queue_buffer=returned.append)),
    )
    features = SimpleNamespace(node=lambda _: SimpleNamespace(get_int_value=lambda: 0x01080001))
    (item,) = BufferReader(acquirer, features, StreamInfo(4, 4, frozenset(), None, 8), None).fetch(0)
    assert len(returned) == 1
    return item if isinstance(item, Lost) else item.pixels.tolist()


def test_odd_buffers():
    assert fetched(width=0, height=0) == fetched(size_filled=0) == fetched(size_filled=15) == Lost(4, "lost frame")
    assert fetched(delivered_image_height=1) == [[0, 1, 2, 3]]
    assert fetched(height=2, padding_x=2, image_offset=8) == [[8, 9, 10, 11], [14, 15, 16, 17]]
    assert fetched(pixel_format=0x01100007)[0][0] == 0x0100
    with pytest.raises(SetupError, match="YUV422_8"):
        fetched(pixel_format=0x02100032)
