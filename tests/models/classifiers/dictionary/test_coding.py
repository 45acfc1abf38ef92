import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from flawline_models.classifiers.dictionary.coding import sparse_codes
from flawline_models.classifiers.dictionary.learning import normalise_rows
from tests.models.classifiers.samples import normal


@pytest.mark.parametrize("sparsity", [1, 5, 20])
def test_sparse_codes_equal_scikit_learns(random, sparsity):
    atoms, rows = normalise_rows(normal(random, 100, 400)), normal(random, 50, 400)
    expected = orthogonal_mp(atoms.T.astype(float), rows.T.astype(float), n_nonzero_coefs=sparsity).T
    np.testing.assert_allclose(sparse_codes(atoms, rows, sparsity), expected, atol=1e-4)


def test_sparse_codes_stop_when_nothing_is_left_or_atoms_repeat(random):
    atoms = normalise_rows(normal(random, 3, 20))[[0, 0, 1, 2, 2]]
    rows = np.array([0 * atoms[0], 2 * atoms[0], atoms[2] - atoms[3]])
    np.testing.assert_allclose(sparse_codes(atoms, rows, 9) @ atoms, rows, atol=1e-5)
