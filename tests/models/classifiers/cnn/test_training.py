import numpy as np
import pytest

from flawline_models.classifiers.cnn.training import calibrate
from flawline_models.method import Scale


def test_the_threshold_clears_good_material_and_is_never_below_even_odds():
    quiet = np.random.default_rng(0).normal(-6, 0.1, (40, 16, 16)).astype(np.float32)
    assert calibrate(list(quiet), 10, Scale())[1] == pytest.approx(0, abs=1e-5)
    restless = (quiet + 6) * 30 - 6
    assert calibrate(list(restless), 10, Scale())[1] > restless.max() > 0


@pytest.mark.parametrize("value", [-5, np.nan])
def test_too_little_good_material_for_a_threshold_is_reported(value):
    _, threshold, (advice,) = calibrate([np.full((4, 4), value, np.float32)], 10, Scale())
    assert threshold == 0
    assert "too little good material" in advice
