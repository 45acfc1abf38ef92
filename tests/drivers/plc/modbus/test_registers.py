import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawline_drivers.plc.modbus.registers import from_words, to_words
from flawline_drivers.plc.signals import SIGNALS

BY_NAME = {signal.name: signal for signal in SIGNALS}


@given(st.floats(-2e8, 2e8), st.sampled_from(["high-first", "low-first"]))
def test_a_length_survives_its_registers(length_mm, order):
    signal = BY_NAME["box_across_mm"]
    assert from_words(signal, to_words(signal, length_mm, order), order) == pytest.approx(length_mm, abs=0.0501)


def test_values_past_a_register_wrap_or_stay_at_its_limit():
    assert to_words(BY_NAME["heartbeat"], 65537, "low-first") == [1]
    assert to_words(BY_NAME["position_mm"], (2**31 + 5) / 10, "high-first") == [0, 5]
    assert to_words(BY_NAME["position_mm"], 0.5, "low-first") == [5, 0]
    assert [to_words(BY_NAME["box_score"], score, "high-first") for score in (1e9, math.inf, math.nan)] == [
        [65535],
        [65535],
        [0],
    ]
