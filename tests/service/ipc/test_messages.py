import random

import numpy as np
import pytest

from flawline.alarm import verdicts
from flawline.ipc.messages import (
    MAX_HEADER_BYTES,
    BadMessage,
    Outcome,
    PixelLayout,
    StripHeader,
    StripResult,
    decode,
    encode,
)
from flawline.worker.judging import unpack_strip
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_models.core.detector import Finding
from tests.service.results import strip_result

PIXELS = np.zeros((96, 40), np.uint8)
STRIP = StripHeader("job", "models", PixelLayout.of(PIXELS), 16, 64, 32)
RESULT = strip_result(64, [Finding(1.0, 40.0, 3.0, 4.0, 1.5, 2.0, 41.0)], pictures={0: PIXELS[:2, :2]})
OUTCOME = Outcome("main", "session", 0, 64, 32, result=RESULT)


def take_in(frames):
    """As far as the receiving process goes before it trusts a message."""
    message, payload = decode(frames)
    if isinstance(message, StripHeader):
        strip = unpack_strip(message, payload)
        assert strip.above + strip.lines <= len(strip.pixels)
    elif isinstance(message, Outcome) and isinstance(message.result, StripResult):
        reasons = verdicts.VerdictReader(SimulatedSettings()).read(message, message.result, 0.0, hides=False).reasons
        assert sum(lines for lines, _ in verdicts.line_runs(reasons, message.lines)) == message.lines
    return message


@pytest.mark.parametrize("message", [STRIP, OUTCOME])
def test_mangled_messages_are_understood_or_refused(message):
    chance, whole, refused = random.Random(0), encode(message), 0
    assert encode(take_in([whole, PIXELS.tobytes()])) == whole
    for _ in range(4000):
        data = bytearray(whole)
        for _ in range(chance.randint(1, 2)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            take_in([bytes(data), PIXELS.tobytes()])
        except BadMessage:
            refused += 1
    assert 1000 < refused < 4000


@pytest.mark.parametrize(
    "frames",
    [
        [],
        [b""],
        [encode(STRIP)],
        [encode(STRIP), bytes(7)],
        [b"a"] * 3,
        [bytes(MAX_HEADER_BYTES + 1)],
        [b"\x91" * 99_999],
    ],
    ids=["nothing", "empty", "no pixels", "few pixels", "three frames", "too long", "too deep"],
)
def test_what_is_no_message_is_refused(frames):
    with pytest.raises(BadMessage):
        take_in(frames)
