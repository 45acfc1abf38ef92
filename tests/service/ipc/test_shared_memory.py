import numpy as np

from flawline.ipc.messages import PixelLayout
from flawline.ipc.shared_memory import SLOT_BYTES, StripBuffer

PIXELS = np.arange(600, dtype=np.uint16).reshape(10, 20, 3)


def test_a_slot_is_left_alone_until_its_worker_answers_or_is_replaced():
    buffer = StripBuffer()
    buffer.claim("a")
    assert buffer.write("elsewhere", "0", PIXELS) is None
    assert [buffer.write("a", str(job), PIXELS + job) for job in range(3)] == [0, 1, None]
    buffer.release("elsewhere", "0")
    buffer.release("a", "1")
    assert buffer.write("a", "3", PIXELS + 3) == 1
    layout = PixelLayout.of(PIXELS)
    assert np.array_equal(layout.read(buffer.view(0, layout.size)), PIXELS)
    buffer.claim("b")
    assert (buffer.write("a", "4", PIXELS), buffer.write("b", "4", PIXELS)) == (None, 0)


def test_a_strip_that_does_not_fit_is_not_written():
    buffer = StripBuffer()
    buffer.claim("a")
    assert buffer.write("a", "0", np.zeros((1, SLOT_BYTES + 1), np.uint8)) is None
