import numpy as np

from flawline.ipc.messages import Layout
from flawline.ipc.shared_memory import SLOT_BYTES, Tray

PIXELS = np.arange(600, dtype=np.uint16).reshape(10, 20, 3)


def test_a_slot_is_left_alone_until_its_worker_answers_or_is_replaced():
    tray = Tray()
    tray.claim("a")
    assert tray.lend("elsewhere", "0", PIXELS) is None
    assert [tray.lend("a", str(job), PIXELS + job) for job in range(3)] == [0, 1, None]
    tray.release("elsewhere", "0")
    tray.release("a", "1")
    assert tray.lend("a", "3", PIXELS + 3) == 1
    layout = Layout.of(PIXELS)
    assert np.array_equal(layout.read(tray.view(0, layout.size)), PIXELS)
    tray.claim("b")
    assert (tray.lend("a", "4", PIXELS), tray.lend("b", "4", PIXELS)) == (None, 0)


def test_a_strip_that_does_not_fit_is_not_lent():
    tray = Tray()
    tray.claim("a")
    assert tray.lend("a", "0", np.zeros((1, SLOT_BYTES + 1), np.uint8)) is None
