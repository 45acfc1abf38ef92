import numpy as np
import pytest

from flawline_models.core.planes import shrink


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (2, 2), (8, 8), (4, 16)])
@pytest.mark.parametrize(("dtype", "rounding"), [(np.float32, 1e-4), (np.uint8, 0.5), (np.uint16, 0.5)])
def test_shrink_gives_the_mean_of_each_whole_block(rows, columns, dtype, rounding):
    plane = np.random.default_rng(0).uniform(0, 255, (67, 101)).astype(dtype)
    blocks = np.lib.stride_tricks.sliding_window_view(plane, (rows, columns))[::rows, ::columns]
    means = shrink(plane, rows, columns)
    assert means.dtype == dtype
    np.testing.assert_allclose(means, blocks.mean((2, 3), np.float64), rtol=0, atol=rounding)
