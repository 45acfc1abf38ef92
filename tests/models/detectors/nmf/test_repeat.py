"""Finding a pattern's repeat."""

import numpy as np
import pytest

from flawline_models.detectors.nmf.repeat import distance_matching, find_repeat
from tests.models.detectors.materials import check


def test_the_distance_matching_function_is_the_formula():
    piece = np.float32(check(0, 60, 80))
    expected = [np.square(piece[:, shift:] - piece[:, : 80 - shift]).mean() / (2 * piece.var()) for shift in range(42)]
    np.testing.assert_allclose(distance_matching([piece], 1), expected, rtol=1e-4)


@pytest.mark.parametrize("repeat", [(22, 27), (6, 9), (14.3, 40.6), (100, 64)])
def test_the_repeat_is_found_to_a_pixel(repeat):
    found = find_repeat([np.float32(check(seed, 256, 256, repeat)) for seed in range(2)])
    assert np.abs(np.subtract(found, repeat)).max() <= 1


def test_stripes_repeat_one_way():
    assert find_repeat([np.float32(check(0, repeat=(1e6, 18)))]) == (None, 18)
