import numpy as np
import pytest

from flawline_drivers.camera.flat_field import FlatField, FlatFieldCorrection
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.errors import SetupError
from tests.drivers.camera.helpers import to_the_end


def sensor(level, kind=np.uint8, channels=1, width=64):
    """A plain target as a sensor sees it, with falloff and with each cell's own offset and gain."""
    cells = np.random.default_rng(1).uniform(0.9, 1.1, (2, width, channels))
    falloff = 1 - 0.4 * np.linspace(-1, 1, width)[:, None] ** 2
    noise = np.random.default_rng(2).normal(0, 0.003, (200, width, channels))
    shares = np.clip(0.04 * cells[0] ** 3 + level * falloff * cells[1] + noise, 0, 1)
    return (shares * np.iinfo(kind).max).round().astype(kind).squeeze()


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_plain_target_comes_out_even_and_as_the_formula_says(kind, channels):
    dark, white, grey = (sensor(level, kind, channels) for level in (0, 0.75, 0.4))
    corrected = FlatFieldCorrection(FlatField.measure(dark, white)).apply(grey)
    span = white.mean(axis=0) - dark.mean(axis=0)
    assert abs(corrected - (grey - dark.mean(axis=0)) * span.mean(axis=0) / span).max() < 0.7
    assert np.ptp(corrected.mean(axis=0), axis=0).max() < 0.03 * np.ptp(grey.mean(axis=0), axis=0).min()


def test_saturation_and_darkness_survive_the_correction():
    correction = FlatFieldCorrection(FlatField.measure(sensor(0), sensor(0.75)))
    assert (correction.apply(sensor(5)) == 255).all()
    assert not correction.apply(np.zeros((2, 64), np.uint8)).any()


@pytest.mark.parametrize(
    ("dark", "white", "remedy"),
    [
        (sensor(0.5), sensor(0.75), "Cap the lens"),
        (sensor(0), sensor(0), "Uncap the lens"),
        (sensor(0), sensor(1.1), "saturated"),
        (sensor(0), sensor(0.75, width=32), "same settings"),
        (sensor(0), np.where(np.arange(64) < 5, sensor(0), sensor(0.75)), "5 columns, between 0 and 4"),
    ],
)
def test_bad_pictures_are_refused_with_the_remedy(dark, white, remedy):
    with pytest.raises(SetupError, match=remedy):
        FlatField.measure(dark, white)


def test_a_missing_damaged_or_foreign_calibration_is_refused(tmp_path):
    camera = SimulatedSettings(width_px=128, length_m=0.01, flat_field=tmp_path / "flat.json")
    with pytest.raises(SetupError, match="cannot read"):
        to_the_end(camera)
    camera.flat_field.write_text('{"channels": 1, "dark": [0.5], "white": [0.5]}')
    with pytest.raises(SetupError, match="not a flat field"):
        to_the_end(camera)
    camera.flat_field.write_text(FlatField.measure(sensor(0), sensor(0.75)).model_dump_json())
    with pytest.raises(SetupError, match="made for 64 grey columns, and the camera gives 128 grey"):
        to_the_end(camera)
