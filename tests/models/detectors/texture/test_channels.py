"""The table of channels, against what stored models and the other tables rely on."""

from pathlib import Path

from flawline_models.detectors.texture.channels import CHANNELS, NORMALISED
from flawline_models.detectors.texture.sweeps import SWEEPS
from flawline_models.model_file import read_model

RELEASED = Path(__file__).parents[3] / "released/0.1.0/texture.flawline"


def test_the_table_has_the_channels_and_signs_of_a_released_grey_model():
    gains = read_model(RELEASED).data.values["gains"]
    assert CHANNELS.keys() - {"colour"} == gains.keys()
    for name, (_, (negative_factor, _)) in gains.items():
        assert (negative_factor > 0) == (CHANNELS[name].negative is not None), name


def test_the_orders_that_stored_arrays_rely_on_are_kept():
    assert NORMALISED == ("speck", "fleck", "dot", "patch", "grain", "crease", "stain", "weft")
    assert [sweep.channel for sweep in SWEEPS] == ["weft", "band", "warp", *["streak"] * 2, *["crease"] * 6]


def test_the_channels_shares_stay_within_the_budget():
    rules = [rule for channel in CHANNELS.values() for rule in (channel.positive, channel.negative) if rule]
    assert sum(rule.budget_share for rule in rules) <= 1
