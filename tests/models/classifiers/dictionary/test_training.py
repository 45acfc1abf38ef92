import numpy as np

from flawline_models.training import train
from tests.models.classifiers.samples import accuracy, examples, model


def test_plain_dfdl_is_selectable():
    trained = train(examples(8, 1), "dictionary", settings={"codes": "dfdl", "crop_px": 64})
    assert not np.allclose(trained.data.arrays["atoms_1"], model("dictionary").data.arrays["atoms_1"])
    assert accuracy(trained, examples(3, 7)) >= 0.85
