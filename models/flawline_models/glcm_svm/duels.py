"""One machine for each pair of classes, and their vote."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from flawline_models.contrast import Floats
from flawline_models.crops import Indices, splits
from flawline_models.features import balanced_accuracy, class_weights
from flawline_models.ls_svm import kernel, outputs, solve
from flawline_models.method import Progress

_COSTS = (3.0, 30.0)


def fit_duels(similarities: Floats, labels: Indices, cost: float) -> Floats:
    """A column of weights for each pair of classes. Its output is above 0 where the first of them wins."""
    pairs = list(combinations(range(labels.max() + 1), 2))
    weights = np.zeros((len(labels) + 1, len(pairs)), np.float32)
    for column, (first, second) in enumerate(pairs):
        rows = np.flatnonzero((labels == first) | (labels == second))
        sides = np.where(labels[rows, None] == first, np.float32(1), np.float32(-1))
        solved = solve(similarities[rows][:, rows], sides, cost * class_weights(labels[rows]))
        weights[[*rows, -1], column] = solved[:, 0]
    return weights


def winners(margins: Floats, classes: int) -> tuple[Indices, Floats]:
    """For each row, the class with most wins, and a confidence from its closest duel, which also breaks ties."""
    table = np.full((len(margins), classes, classes), np.inf, np.float32)
    first, second = np.triu_indices(classes, 1)
    table[:, first, second], table[:, second, first] = margins, -margins
    confidences = (1 + np.tanh(2 * table.min(2))) / 2
    labels = ((table > 0).sum(2) + confidences / 2).argmax(1)
    return labels, confidences[np.arange(len(labels)), labels]


def tune(
    rows: Floats, labels: Indices, folds: Indices, gammas: Sequence[float], progress: Progress
) -> tuple[float, float, float]:
    """The best balanced accuracy on held-out folds, with the gamma and cost that gave it."""
    trials: list[tuple[float, float, float]] = []
    for gamma, cost in product(gammas, _COSTS):
        similarities, guesses = kernel(rows, rows, gamma), np.zeros_like(labels)
        for seen, unseen in splits(folds):
            weights = fit_duels(similarities[seen][:, seen], labels[seen], cost)
            guesses[unseen] = winners(outputs(similarities[unseen][:, seen], weights), labels.max() + 1)[0]
        trials.append((balanced_accuracy(labels, guesses), gamma, cost))
        progress("Training", len(trials) / len(gammas) / len(_COSTS))
    return max(trials, key=lambda trial: trial[0])
