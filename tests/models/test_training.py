from dataclasses import replace

import pytest

from flawline_models.core.classifier import UNKNOWN
from flawline_models.errors import InputError
from flawline_models.training import train
from tests.models.classifiers.samples import (
    examples,
)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda found: found[5:], "no class 'good'"),
        (lambda found: found[:5], "no class of defects"),
        (lambda found: found[:-1], "'weft' has 4, and a class needs 5"),
        (lambda found: [*found, *(replace(e, label=UNKNOWN) for e in found)], "Rename or remove"),
        (lambda found: [*found, replace(found[0], pixels=found[0].pixels[:31])], "under 32 px"),
        (lambda found: [*found, replace(found[0], pixels=found[0].pixels / 255)], "uint8 or uint16"),
        (lambda found: [*found, replace(found[-1], mask=found[-1].mask.T)], "mask is not 112×96"),
    ],
)
def test_bad_examples_get_a_clear_error(change, message):
    with pytest.raises(InputError, match=message):
        train(change(examples(5, 1)), "glcm-svm")


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("texture", {}, "not a classifier method"),
        ("glcm-svm", {"crop_px": 50}, "multiple of 16"),
        ("cnn", {"form": "paper", "crop_px": 96}, "patches of 64 px"),
        ("dictionary", {"atom": 3}, "settings are: form, crop_px"),
    ],
)
def test_bad_settings_get_a_clear_error(method, settings, message):
    with pytest.raises(InputError, match=message):
        train(examples(5, 1), method, settings=settings)
