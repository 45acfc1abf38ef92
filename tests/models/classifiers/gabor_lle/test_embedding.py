import numpy as np
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.neighbors import KNeighborsClassifier

from flawline_models.classifiers.gabor_lle.embedding import Embedding, memberships
from tests.models.classifiers.samples import normal


def test_unsupervised_embedding_and_new_points_equal_scikit_learns(random):
    sheet = random.uniform(-1, 1, (230, 2)) * (2, 1)
    rows = np.column_stack([np.sin(sheet[:, 0]), np.cos(sheet[:, 0]), sheet[:, 1]]).astype(np.float32)
    peer = LocallyLinearEmbedding(n_neighbors=10, n_components=2, reg=1e-2, eigen_solver="dense")
    expected = np.vstack([peer.fit_transform(rows[:200].astype(float)), peer.transform(rows[200:].astype(float))])
    ours = Embedding.fit(rows[:200], np.zeros(200, int), neighbours=10, dimensions=2, alpha=0, ridge=1e-2)
    points = np.vstack([ours.points, ours.transform(rows[200:])]) / np.sqrt(200)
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
