import numpy as np
import pytest
from pydantic import TypeAdapter

from flawline_drivers.lighting import LightRig, LightSettings

SETTINGS = TypeAdapter(LightSettings).validate_python(
    {"driver": "simulated", "segments": [{"name": "arc", "channel": 1}], "levels": {"arc": 50}}
)
COLUMNS = np.arange(256)
BELT = np.full(256, 40.0)
CLOTH = np.where(abs(COLUMNS - 128) < 100, 150.0, BELT)
DARKER_CLOTH = np.where(abs(COLUMNS - 128) < 100, 130.0, BELT)


class Mill:
    """A rig whose LEDs give `output` of what they did when new, over a scene."""

    def __init__(self, memory_file=None):
        self.memory_file = memory_file
        self.output, self.now_s = 1.0, 0.0
        self.rng = np.random.default_rng(0)
        self.rig = LightRig(SETTINGS, memory_file)

    def restart(self):
        self.rig.close()
        self.rig, self.now_s = LightRig(SETTINGS, self.memory_file), 0.0

    def run(self, minutes, scene, fade_to=None):
        """A scene of None is a stopped web. Returns the light on the web, as a share of what was set."""
        for self.output in np.linspace(self.output, fade_to or self.output, minutes * 20):  # noqa: B020
            light = self.output * self.rig.lamps()[0].level / 0.5
            if scene is not None:
                pixels = scene * light * self.rng.normal(1, 0.01) + self.rng.normal(0, 8, (8, 256))
                self.rig.observe(pixels.clip(0, 255).astype(np.uint8))
            self.rig.maintain(self.now_s)
            self.now_s += 3
        return light


def test_fading_is_made_up_for_within_the_limit(caplog):
    mill = Mill()
    assert mill.run(60, CLOTH, fade_to=0.85) == pytest.approx(1, abs=0.02)
    assert not caplog.text
    mill.run(60, CLOTH, fade_to=0.6)
    assert mill.rig.gain == 1.25
    assert caplog.text.count("Clean or replace") == 1


@pytest.mark.parametrize(
    "scene",
    [BELT, DARKER_CLOTH, CLOTH * 0.5, CLOTH * 0, CLOTH * 9, None],
    ids=["belt", "roll", "dim", "dark", "blinded", "stop"],
)
def test_a_change_of_scene_is_not_ageing(scene):
    mill = Mill()
    for _ in range(2):
        mill.run(4, CLOTH)
        assert mill.run(10, scene) == pytest.approx(1, abs=0.011)


def test_fading_is_followed_across_rolls_and_an_empty_belt():
    mill = Mill()
    for step, scene in enumerate([BELT, CLOTH, DARKER_CLOTH] * 4):
        light = mill.run(8, scene, fade_to=1 - (step + 1) / 100)
    assert light == pytest.approx(1, abs=0.025)


def test_the_gain_moves_slowly():
    mill = Mill()
    mill.run(3, CLOTH)
    before, mill.output = mill.rig.gain, 0.97
    mill.run(3, CLOTH)
    assert 0 < mill.rig.gain - before <= 0.0151


def test_the_gain_survives_restarts_and_warming_up_does_not_ratchet_it(tmp_path):
    mill = Mill(tmp_path / "light.json")
    mill.run(40, CLOTH, fade_to=0.9)
    gain = mill.rig.gain
    for _ in range(6):
        mill.restart()
        assert mill.rig.gain == pytest.approx(gain, abs=0.015)
        mill.output = 0.92
        mill.run(10, CLOTH, fade_to=0.9)
    assert gain > 1.09


def test_no_segment_is_driven_past_full_and_a_damaged_memory_is_set_aside(tmp_path, caplog):
    memory_file = tmp_path / "light.json"
    memory_file.write_text('{"version": 1, "gain": 1.2}')
    rig = LightRig(SETTINGS, memory_file)
    rig.set_levels({"arc": 95})
    assert rig.lamps()[0].level == 1
    memory_file.write_text('{"version": 1, "ga')
    assert LightRig(SETTINGS, memory_file).gain == 1
    assert "measured afresh" in caplog.text


@pytest.mark.parametrize("pixels", [np.full((1, 5), 30000, np.uint16), np.full((9, 64, 3), 120, np.uint8)], ids=len)
def test_any_frame_can_be_observed(pixels, tmp_path):
    rig = LightRig(SETTINGS, tmp_path / "light.json")
    for now_s in range(70):
        rig.observe(pixels)
        rig.maintain(now_s)
    assert rig.gain == 1
    assert (tmp_path / "light.json").exists()
