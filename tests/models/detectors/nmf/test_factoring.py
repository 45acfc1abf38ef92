"""The factoring kernels, each against an independent reference."""

import numpy as np
import pytest
from sklearn.decomposition import NMF

from flawline_models.detectors.nmf.factoring import factor_blocks
from flawline_models.detectors.nmf.products import multiply
from tests.models.detectors.materials import check


def test_small_products_are_numpys():
    random = np.random.default_rng(0)
    a, b, out = random.random((24, 32), np.float32), random.random((27, 16), np.float32), np.empty((24, 16), np.float32)
    multiply(a, b, out)
    np.testing.assert_allclose(out, a[:, :27] @ b, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:The multiplicative update")
@pytest.mark.parametrize(("rows", "columns", "rank"), [(24, 26, 24), (16, 21, 16), (36, 26, 26), (13, 12, 5)])
def test_factors_are_scikit_learns(rows, columns, rank):
    blocks = np.stack([check(seed, rows, columns) for seed in range(70)]).astype(np.float32)
    w, h = factor_blocks(blocks, rank, 30)
    for index in (0, 63, 69):
        peer = NMF(rank, init="nndsvd", solver="mu", max_iter=30, tol=0, random_state=0)
        peer_w = peer.fit_transform(blocks[index].astype(np.float64))
        np.testing.assert_allclose(w[index], peer_w, atol=0.03)
        np.testing.assert_allclose(h[index], peer.components_, atol=0.03)
    assert np.array_equal(factor_blocks(blocks[69:], rank, 30)[1][0], h[69]), "a block depends on its neighbours"


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_block_is_factored_too(level):
    w, h = factor_blocks(np.full((1, 16, 21), level, np.float32), 16, 30)
    np.testing.assert_allclose(w[0] @ h[0], level, atol=0.5)
