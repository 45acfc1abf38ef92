import numpy as np
from scipy.linalg import subspace_angles

from flawline_models.classifiers.dictionary.learning import learn_atoms, normalise_rows, pulled_codes, update_atoms
from tests.models.classifiers.samples import normal


def test_pulled_codes_minimise_the_papers_cost(random):
    atoms, rows = normalise_rows(normal(random, 8, 20)), normal(random, 30, 20) + 1
    codes = pulled_codes(atoms, rows, ridge=0.2, pull=0.7)
    slope = (codes @ atoms - rows) @ atoms.T + 0.2 * codes + 0.7 * (codes - codes.mean(0))
    np.testing.assert_allclose(slope, 0, atol=1e-4)


def test_updating_atoms_lowers_the_cost_and_keeps_them_in_the_unit_ball(random):
    atoms, f, g = normalise_rows(normal(random, 8, 20)), normal(random, 8, 8), normal(random, 8, 20)
    f, costs = f + f.T, []
    convex = f - np.linalg.eigvalsh(f).min() * np.eye(8)
    for _ in range(4):
        costs.append(np.trace(atoms.T @ convex @ atoms) - 2 * np.trace(atoms.T @ g))
        update_atoms(atoms, f, g)
    assert np.all(np.diff(costs) < 0)
    assert np.linalg.norm(atoms, axis=1).max() <= 1 + 1e-6


def test_learning_finds_the_atoms_that_made_the_rows(random):
    made = normalise_rows(normal(random, 3, 30))
    own = normal(random, 300, 3) @ made + 0.1 * normal(random, 300, 30)
    atoms = learn_atoms(own, normal(random, 300, 30), 3, lambda a, r: pulled_codes(a, r, 0.01, 0.001), 30, random)
    assert subspace_angles(atoms.T, made.T).max() < 0.1
