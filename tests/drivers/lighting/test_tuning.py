import numpy as np
import pytest

from flawline_drivers.errors import DeviceError
from flawline_drivers.lighting.tuning import LightTuner, SampleSize

SAMPLE = SampleSize(lines=300, mm_per_px=0.5, mm_per_line=0.5)
ACROSS = np.linspace(0, 1, 320)


def tuned(beams, ambient=0.0, dtype=np.uint8):
    """The best trial for a stained cloth. A beam is a segment's brightness across the web at 100 %, from 0 to 1."""
    cloth = np.random.default_rng(0).normal(1, 0.05, (300, 320))
    cloth[100:106, 150:156] *= 0.6

    def photograph(levels, lines):
        light = ambient + sum(beams[name] * level / 100 for name, level in levels.items())
        return (np.clip(cloth[:lines] * light, 0, 1) * np.iinfo(dtype).max).astype(dtype)

    return LightTuner(photograph, list(beams), 80, SAMPLE).run(lambda _: None)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_strong_light_is_turned_down_below_saturation(dtype):
    assert tuned({"arc": 12}, dtype=dtype).highlights == pytest.approx(0.8, abs=0.05)


def test_two_lopsided_segments_are_combined_into_even_light():
    best = tuned({"left": 1.5 - ACROSS, "right": 0.5 + ACROSS, "spot": 2 - 5 * (ACROSS - 0.5) ** 2})
    assert best.levels["left"] == best.levels["right"] > best.levels["spot"] == 0
    assert best.evenness > 0.95


@pytest.mark.parametrize(
    ("beam", "ambient", "message"),
    [(0, 0.5, "hardly changes"), (0, 0, "hardly changes"), (0.1, 0, "too dark"), (500, 0, "saturated")],
)
def test_a_light_that_cannot_work_is_named(beam, ambient, message):
    with pytest.raises(DeviceError, match=message):
        tuned({"arc": beam}, ambient)
