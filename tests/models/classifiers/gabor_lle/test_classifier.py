from dataclasses import replace

import numpy as np
import pytest

from flawline_models.core.classifier import UNKNOWN, Classification
from flawline_models.loading import load_classifier
from flawline_models.method import Runtime, method_module
from flawline_models.training import train
from tests.models.classifiers.samples import (
    examples,
    labels,
    model,
    weave,
)


def test_a_kind_that_was_left_out_is_unknown_unless_the_limits_are_off():
    strange = examples(6, 7, ["glare"])
    assert np.mean(labels(load_classifier(model("gabor-lle")), strange) == UNKNOWN) > 0.8
    unlimited = train(examples(8, 1), "gabor-lle", settings={"unknown_share": 0, "crop_px": 64})
    assert np.mean(labels(load_classifier(unlimited), strange) == UNKNOWN) < 0.5


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ((0, 0.55, 0.45, 0), Classification("hole", 0.55, "warp")),
        ((0.3, 0.1, 0.6, 0), Classification("warp", 0.6)),
        ((0.35, 0.3, 0.3, 0.05), Classification(UNKNOWN, 0.35)),
    ],
)
def test_memberships_give_one_label_two_or_none(monkeypatch, shares, expected):
    module, data = method_module("gabor-lle", "classifier"), model("gabor-lle").data
    unlimited = replace(data, arrays=data.arrays | {"class_shapes": 0 * data.arrays["class_shapes"]})
    monkeypatch.setattr("flawline_models.classifiers.gabor_lle.classifier.memberships", lambda *_: np.array([shares]))
    assert module.load_classifier(unlimited, Runtime()).classify(weave(9)[:64, :64]) == expected
