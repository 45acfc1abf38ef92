"""Supervised locally linear embedding, and fuzzy k-nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from flawline_models.classifiers.crops import Indices
from flawline_models.classifiers.features import squared_distances
from flawline_models.core.arrays import Floats


def nearest(squares: Floats, count: int) -> Indices:
    count = min(count, squares.shape[1])
    return np.argpartition(squares, count - 1, axis=1)[:, :count]


def reconstruction_weights(rows: Floats, neighbours: Floats, ridge: float) -> Floats:
    """For each row, the weights with a sum of 1 that best reconstruct it from its (count, features) neighbours."""
    offsets = (neighbours - rows[:, None]).astype(np.float64)
    grams = offsets @ offsets.transpose(0, 2, 1)
    grams += (ridge * np.trace(grams, axis1=1, axis2=2) + 1e-12)[:, None, None] * np.eye(grams.shape[1])
    weights = np.linalg.solve(grams, np.ones((*grams.shape[:2], 1)))[..., 0]
    shares: Floats = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return shares


@dataclass(frozen=True, slots=True)
class Embedding:
    rows: Floats
    points: Floats
    """Where each of the rows lies in the embedding."""
    neighbours: int
    ridge: float

    @classmethod
    def fit(
        cls, rows: Floats, labels: Indices, *, neighbours: int, dimensions: int, alpha: float, ridge: float
    ) -> Embedding:
        """`alpha` times the largest distance is added to every distance between two classes."""
        from scipy.linalg import eigh
        from scipy.sparse import csr_array, eye_array

        count, distances = len(rows), np.sqrt(squared_distances(rows, rows))
        distances += np.float32(alpha * distances.max()) * (labels[:, None] != labels)
        np.fill_diagonal(distances, np.inf)
        near = nearest(distances, min(neighbours, count - 1))
        weights = reconstruction_weights(rows, rows[near], ridge).astype(np.float64)
        starts = np.arange(count + 1) * near.shape[1]
        errors = eye_array(count) - csr_array((weights.ravel(), near.ravel(), starts), (count, count))
        # The added constant lifts the useless constant solution, which need not come first once classes fall apart.
        costs = (errors.T @ errors).toarray() + 1
        points = eigh(costs, subset_by_index=(0, min(dimensions, count - 1) - 1), overwrite_a=True)[1]
        return cls(rows, (points * np.sqrt(count)).astype(np.float32), neighbours, ridge)

    def transform(self, rows: Floats) -> Floats:
        """New rows, with no refit: the weights that reconstruct each from its neighbours, applied to their points."""
        near = nearest(squared_distances(rows, self.rows), self.neighbours)
        points: Floats = np.einsum(
            "nk,nkd->nd", reconstruction_weights(rows, self.rows[near], self.ridge), self.points[near]
        )
        return points


def memberships(points: Floats, known: Floats, labels: Indices, weights: Floats, neighbours: int) -> Floats:
    """Each class's share of the summed similarity of each point's neighbours. A known point counts by its weight."""
    squares = squared_distances(points, known)
    near = nearest(squares, neighbours)
    similarities = weights[near] / (1 + np.take_along_axis(squares, near, 1))
    shares: Floats = np.einsum("nk,nkc->nc", similarities, labels[near, None] == np.arange(labels.max() + 1))
    shares /= shares.sum(1, keepdims=True)
    return shares
