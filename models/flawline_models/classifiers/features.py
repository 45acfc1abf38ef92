"""Arithmetic on rows of features, which several classifiers share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.crops import Indices
from flawline_models.core.arrays import Floats

_FURTHEST = 8.0
"""In standard deviations: a feature that hardly varied in training must not outweigh all the others."""


@dataclass(frozen=True, slots=True)
class Scaler:
    """Gives each feature a mean of 0 and a deviation of 1. One that never varied, as colour in grey, becomes 0."""

    mean: Floats
    gain: Floats

    @classmethod
    def fit(cls, rows: Floats) -> Scaler:
        spread = rows.std(0, np.float64)
        return cls(rows.mean(0), np.divide(1, spread, np.zeros_like(spread), where=spread > 1e-6).astype(np.float32))

    @classmethod
    def read(cls, arrays: Mapping[str, NDArray[Any]]) -> Scaler:
        return cls(arrays["mean"], arrays["gain"])

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"mean": self.mean, "gain": self.gain}

    def __call__(self, rows: NDArray[Any]) -> Floats:
        scaled: Floats = np.clip((rows - self.mean) * self.gain, -_FURTHEST, _FURTHEST).astype(np.float32)
        return scaled


def squared_distances(rows: Floats, others: Floats) -> Floats:
    squares: Floats = rows @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return np.maximum(squares, 0, out=squares)


def class_weights(labels: Indices) -> Floats:
    """A weight for each row, with a mean of 1, such that every class counts the same."""
    counts = np.bincount(labels)
    weights: Floats = (len(labels) / np.count_nonzero(counts) / counts[labels]).astype(np.float32)
    return weights


def relevance(rows: Floats, labels: Indices) -> Floats:
    """A factor for each scaled feature, larger where it separates classes, so that the few useful ones count most.

    The mean of their squares is 1.
    """
    classes = [rows[labels == label] for label in np.unique(labels)]
    ratios = np.var([own.mean(0) for own in classes], 0) / (np.mean([own.var(0) for own in classes], 0) + 0.02) + 1e-9
    factors: Floats = np.sqrt((ratios / ratios.mean() + 0.5) / 1.5).astype(np.float32)
    return factors


def balanced_accuracy(labels: NDArray[Any], predictions: NDArray[Any]) -> float:
    return float(np.mean([np.mean(predictions[labels == label] == label) for label in np.unique(labels)]))


def whitening(deviations: Floats, weights: Floats, floor: float) -> Floats:
    """The matrix after which these deviations have the same spread every way. `floor` is added to each variance."""
    variances, axes = np.linalg.eigh((deviations.T * weights) @ deviations / weights.sum())
    matrix: Floats = (axes / np.sqrt(variances + floor)).astype(np.float32)
    return matrix
