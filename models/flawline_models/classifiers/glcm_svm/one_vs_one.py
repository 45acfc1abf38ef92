"""Multi-class classification by one SVM for each pair of classes, and a vote among them."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from flawline_models.classifiers.crops import Indices, splits
from flawline_models.classifiers.features import balanced_accuracy, class_weights, relevance
from flawline_models.classifiers.ls_svm import LeastSquaresSvm, kernel, solve
from flawline_models.core.arrays import Floats
from flawline_models.method import Progress


class Hyperparameters(NamedTuple):
    gamma: float
    """The kernel is exp(-gamma ‖x - y‖²)."""
    cost: float
    """What an error on a training row costs: the inverse of the regularisation."""
    weighted: bool
    """Whether features count by their relevance, or all alike."""


def fit_pairs(rows: Floats, labels: Indices, parameters: Hyperparameters) -> LeastSquaresSvm:
    """An output for each pair of classes, above 0 where a row belongs to the first of them."""
    gains = (relevance(rows, labels) if parameters.weighted else np.ones_like(rows[0])) * parameters.gamma**0.5
    centres = rows * gains
    similarities = kernel(centres, centres)
    pairs = list(combinations(range(labels.max() + 1), 2))
    weights = np.zeros((len(labels) + 1, len(pairs)), np.float32)
    for column, (first, second) in enumerate(pairs):
        both = np.flatnonzero((labels == first) | (labels == second))
        targets = np.where(labels[both, None] == first, np.float32(1), np.float32(-1))
        solved = solve(similarities[both][:, both], targets, parameters.cost * class_weights(labels[both]))
        weights[[*both, -1], column] = solved[:, 0]
    return LeastSquaresSvm(centres, weights, gains)


def vote(margins: Floats, classes: int) -> tuple[Indices, Floats]:
    """For each row, the class with most votes, and a confidence from its smallest margin, which also breaks ties."""
    table = np.full((len(margins), classes, classes), np.inf, np.float32)
    first, second = np.triu_indices(classes, 1)
    table[:, first, second], table[:, second, first] = margins, -margins
    confidences = (1 + np.tanh(2 * table.min(2))) / 2
    labels = ((table > 0).sum(2) + confidences / 2).argmax(1)
    return labels, confidences[np.arange(len(labels)), labels]


def tune(
    rows: Floats, labels: Indices, folds: Indices, candidates: Sequence[Hyperparameters], progress: Progress
) -> tuple[Hyperparameters, float]:
    """The candidate with the best balanced accuracy on held-out folds, and that accuracy."""
    accuracies = {}
    for parameters in candidates:
        predictions = np.zeros_like(labels)
        for seen, unseen in splits(folds):
            margins = fit_pairs(rows[seen], labels[seen], parameters)(rows[unseen])
            predictions[unseen] = vote(margins, int(labels.max()) + 1)[0]
        accuracies[parameters] = balanced_accuracy(labels, predictions)
        progress("Training", len(accuracies) / len(candidates))
    return max(accuracies.items(), key=lambda trial: trial[1])
