import json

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


class FadingRig:
    """A rig whose LEDs give `output` of what they did when new, over a scene."""

    def __init__(self, state_file=None):
        self.state_file = state_file
        self.output, self.now_s = 1.0, 0.0
        self.rng = np.random.default_rng(0)
        self.rig = LightRig(SETTINGS, state_file)

    def restart(self):
        self.rig.close()
        self.rig, self.now_s = LightRig(SETTINGS, self.state_file), 0.0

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
    fading = FadingRig()
    assert fading.run(60, CLOTH, fade_to=0.85) == pytest.approx(1, abs=0.02)
    assert not caplog.text
    fading.run(60, CLOTH, fade_to=0.6)
    assert fading.rig.gain == 1.25
    assert caplog.text.count("Clean or replace") == 1


@pytest.mark.parametrize(
    "scene",
    [BELT, DARKER_CLOTH, CLOTH * 0.5, CLOTH * 0, CLOTH * 9, None],
    ids=["belt", "roll", "dim", "dark", "blinded", "stop"],
)
def test_a_change_of_scene_is_not_ageing(scene):
    fading = FadingRig()
    for _ in range(2):
        fading.run(4, CLOTH)
        assert fading.run(10, scene) == pytest.approx(1, abs=0.011)


def test_fading_is_followed_across_rolls_and_an_empty_belt():
    fading = FadingRig()
    for step, scene in enumerate([BELT, CLOTH, DARKER_CLOTH] * 4):
        light = fading.run(8, scene, fade_to=1 - (step + 1) / 100)
    assert light == pytest.approx(1, abs=0.025)


def test_the_gain_moves_slowly():
    fading = FadingRig()
    fading.run(3, CLOTH)
    before, fading.output = fading.rig.gain, 0.97
    fading.run(3, CLOTH)
    assert 0 < fading.rig.gain - before <= 0.0151


def test_the_gain_survives_restarts_and_warming_up_does_not_ratchet_it(tmp_path):
    fading = FadingRig(tmp_path / "light.json")
    fading.run(40, CLOTH, fade_to=0.9)
    gain = fading.rig.gain
    for _ in range(6):
        fading.restart()
        assert fading.rig.gain == pytest.approx(gain, abs=0.015)
        fading.output = 0.92
        fading.run(10, CLOTH, fade_to=0.9)
    assert gain > 1.09


def test_a_state_file_of_version_1_keeps_its_keys_and_scenes(tmp_path):
    state_file = tmp_path / "light.json"
    scene = {"levels": {"arc": 20.0}, "profile": [0.5] * 32}
    state_file.write_text(json.dumps({"version": 1, "gain": 1.0, "output": 1.0, "looks": [scene]}))
    FadingRig(state_file).run(2, CLOTH)
    saved = json.loads(state_file.read_text())
    assert saved.keys() == {"version", "gain", "output", "looks"}
    assert len(saved["looks"]) == 2 and saved["looks"][0] == scene


def test_no_segment_is_driven_past_full_and_a_damaged_state_file_is_set_aside(tmp_path, caplog):
    state_file = tmp_path / "light.json"
    state_file.write_text('{"version": 1, "gain": 1.2}')
    rig = LightRig(SETTINGS, state_file)
    rig.set_levels({"arc": 95})
    assert rig.lamps()[0].level == 1
    state_file.write_text('{"version": 1, "ga')
    assert LightRig(SETTINGS, state_file).gain == 1
    assert "measured afresh" in caplog.text


@pytest.mark.parametrize("pixels", [np.full((1, 5), 30000, np.uint16), np.full((9, 64, 3), 120, np.uint8)], ids=len)
def test_any_frame_can_be_observed(pixels, tmp_path):
    rig = LightRig(SETTINGS, tmp_path / "light.json")
    for now_s in range(70):
        rig.observe(pixels)
        rig.maintain(now_s)
    assert rig.gain == 1
    assert (tmp_path / "light.json").exists()
