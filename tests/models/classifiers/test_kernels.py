"""Each kernel against a library, or against its formula."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from skimage.feature import graycomatrix, graycoprops
from sklearn.linear_model import orthogonal_mp
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier

from flawline_models.classifiers.dictionary.coding import sparse_codes
from flawline_models.classifiers.dictionary.learning import learn_atoms, pulled_codes, unit, update_atoms
from flawline_models.classifiers.gabor import DIRECTIONS, SIGMA_PER_WAVELENGTH, gabor_responses, reach_px
from flawline_models.classifiers.gabor_features import PAPER_WAVELENGTHS_PX
from flawline_models.classifiers.gabor_lle.embedding import Embedding, memberships
from flawline_models.classifiers.glcm_svm.cooccurrence import FEATURES, LEVELS, cooccurrence_features
from flawline_models.classifiers.glcm_svm.duels import winners
from flawline_models.classifiers.ls_svm import Machine, kernel, solve


@pytest.fixture
def random():
    return np.random.default_rng(0)


def normal(random, *shape):
    return random.standard_normal(shape, np.float32)


@given(
    st.integers(9, 100), st.integers(9, 100), st.sampled_from([(0, 8), (0, 1), (1, 1), (3, 0), (3, -3), (1, -8)]),
    st.sampled_from([1, 2, LEVELS]),
)  # fmt: skip
def test_cooccurrence_features_equal_scikit_images(rows, columns, offset, used):
    levels = np.random.default_rng(rows).integers(used, size=(rows, columns), dtype=np.uint8)
    matrix = graycomatrix(levels, [np.hypot(*offset)], [np.arctan2(*offset)], LEVELS, symmetric=True, normed=True)
    expected = [graycoprops(matrix, name).item() for name in FEATURES[:5]]
    shares, sums = matrix[..., 0, 0], np.add.outer(np.arange(LEVELS), np.arange(LEVELS))
    expected += [(shares * (sums - (shares * sums).sum()) ** power).sum() for power in (3, 4)]
    assert cooccurrence_features(levels, np.array([offset]))[0] == pytest.approx(expected, rel=1e-9, abs=1e-8)


@pytest.mark.parametrize("offset", [(0, 8), (8, 0), (-1, 0), (0, -1), (1, -8)])
def test_an_offset_that_leaves_the_picture_is_refused(offset):
    with pytest.raises(ValueError, match="offset"):
        cooccurrence_features(np.zeros((8, 8), np.uint8), np.array([offset]))


@pytest.mark.parametrize(("shape", "step"), [((64, 80), 1), ((33, 47), 2), ((96, 96), 4)])
def test_gabor_responses_equal_opencvs(random, shape, step):
    plane = normal(random, *shape)
    responses = gabor_responses(plane, PAPER_WAVELENGTHS_PX, step)
    for part, scale, turn in np.ndindex(responses.shape[:3]):
        wavelength = PAPER_WAVELENGTHS_PX[scale]
        size, sigma = (2 * reach_px(wavelength) + 1,) * 2, SIGMA_PER_WAVELENGTH * wavelength
        taps = cv2.getGaborKernel(size, sigma, turn * np.pi / DIRECTIONS, wavelength, 1, part * np.pi / 2)
        taps /= cv2.getGaborKernel(size, sigma, 0, 1e12, 1, 0).sum()
        expected = cv2.filter2D(plane, -1, taps, borderType=cv2.BORDER_REFLECT)[step // 2 :: step, step // 2 :: step]
        np.testing.assert_allclose(responses[part, scale, turn], expected, atol=1e-5)


@pytest.mark.parametrize("sparsity", [1, 5, 20])
def test_sparse_codes_equal_scikit_learns(random, sparsity):
    atoms, rows = unit(normal(random, 100, 400)), normal(random, 50, 400)
    expected = orthogonal_mp(atoms.T.astype(float), rows.T.astype(float), n_nonzero_coefs=sparsity).T
    np.testing.assert_allclose(sparse_codes(atoms, rows, sparsity), expected, atol=1e-4)


def test_sparse_codes_stop_when_nothing_is_left_or_atoms_repeat(random):
    atoms = unit(normal(random, 3, 20))[[0, 0, 1, 2, 2]]
    rows = np.array([0 * atoms[0], 2 * atoms[0], atoms[2] - atoms[3]])
    np.testing.assert_allclose(sparse_codes(atoms, rows, 9) @ atoms, rows, atol=1e-5)


def test_pulled_codes_minimise_the_papers_cost(random):
    atoms, rows = unit(normal(random, 8, 20)), normal(random, 30, 20) + 1
    codes = pulled_codes(atoms, rows, ridge=0.2, pull=0.7)
    slope = (codes @ atoms - rows) @ atoms.T + 0.2 * codes + 0.7 * (codes - codes.mean(0))
    np.testing.assert_allclose(slope, 0, atol=1e-4)


def test_updating_atoms_lowers_the_cost_and_keeps_them_in_the_unit_ball(random):
    atoms, f, g = unit(normal(random, 8, 20)), normal(random, 8, 8), normal(random, 8, 20)
    f, costs = f + f.T, []
    convex = f - np.linalg.eigvalsh(f).min() * np.eye(8)
    for _ in range(4):
        costs.append(np.trace(atoms.T @ convex @ atoms) - 2 * np.trace(atoms.T @ g))
        update_atoms(atoms, f, g)
    assert np.all(np.diff(costs) < 0)
    assert np.linalg.norm(atoms, axis=1).max() <= 1 + 1e-6


def test_learning_finds_the_atoms_that_made_the_rows(random):
    made = unit(normal(random, 3, 30))
    own = normal(random, 300, 3) @ made + 0.1 * normal(random, 300, 30)
    atoms = learn_atoms(own, normal(random, 300, 30), 3, lambda a, r: pulled_codes(a, r, 0.01, 0.001), 30, random)
    assert subspace_angles(atoms.T, made.T).max() < 0.1


def test_the_least_squares_svm_solves_suykens_system(random):
    rows, new, costs = normal(random, 40, 4), normal(random, 9, 4), random.uniform(1, 9, 40).astype(np.float32)
    sides = np.sign(rows[:, :1] * rows[:, 1:2])
    system = np.block([[np.zeros((1, 1)), np.ones((1, 40))], [np.ones((40, 1)), rbf_kernel(rows, gamma=0.0718)]])
    bias, *alphas = np.linalg.solve(system + np.diag([0, *1 / costs]), [0, *sides[:, 0]])
    gain = np.float32(0.0718**0.5)
    machine = Machine(gain * rows, solve(kernel(gain * rows, gain * rows), sides, costs), gain)
    np.testing.assert_allclose(machine(new)[:, 0], rbf_kernel(new, rows, gamma=0.0718) @ alphas + bias, atol=1e-3)


def test_most_wins_decide_and_the_closest_duel_breaks_a_tie():
    # The columns are the duels 0-1, 0-2 and 1-2.
    labels, confidences = winners(np.float32([(-0.1, 5, 0.1), (0.9, -0.2, 0.5)]), 3)
    assert labels.tolist() == [1, 0]
    assert confidences[0] > 0.5 > confidences[1]


def test_unsupervised_embedding_and_new_points_equal_scikit_learns(random):
    sheet = random.uniform(-1, 1, (230, 2)) * (2, 1)
    rows = np.column_stack([np.sin(sheet[:, 0]), np.cos(sheet[:, 0]), sheet[:, 1]]).astype(np.float32)
    peer = LocallyLinearEmbedding(n_neighbors=10, n_components=2, reg=1e-2, eigen_solver="dense")
    expected = np.vstack([peer.fit_transform(rows[:200].astype(float)), peer.transform(rows[200:].astype(float))])
    ours = Embedding.fit(rows[:200], np.zeros(200, int), neighbours=10, dimensions=2, alpha=0, ridge=1e-2)
    points = np.vstack([ours.points, ours.place(rows[200:])]) / np.sqrt(200)
    np.testing.assert_allclose(points * np.sign((points * expected).sum(0)), expected, atol=1e-3)


def test_supervision_pulls_mingled_classes_apart(random):
    rows, labels = normal(random, 90, 5), np.arange(90) % 3

    def spread_within_classes(alpha):
        points = Embedding.fit(rows, labels, neighbours=8, dimensions=2, alpha=alpha, ridge=1e-2).points
        return max(points[labels == label].std(0).max() for label in range(3))

    assert spread_within_classes(1) < 1e-3
    assert spread_within_classes(0) > 0.8


def test_memberships_equal_scikit_learns_weighted_neighbours(random):
    known, points, labels = normal(random, 60, 3), normal(random, 20, 3), np.arange(60) % 3
    peer = KNeighborsClassifier(7, weights=lambda distances: 1 / (1 + distances**2)).fit(known, labels)
    shares = memberships(points, known, labels, np.ones(60, np.float32), 7)
    np.testing.assert_allclose(shares, peer.predict_proba(points), atol=1e-5)
