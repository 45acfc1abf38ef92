"""One machine for each pair of classes, and their vote."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from flawline_models.classifiers.crops import Indices, splits
from flawline_models.classifiers.features import balanced_accuracy, class_weights, relevance
from flawline_models.classifiers.ls_svm import Machine, kernel, solve
from flawline_models.core.arrays import Floats
from flawline_models.method import Progress


class Choice(NamedTuple):
    gamma: float
    cost: float
    weighted: bool
    """Whether features count by their relevance, or all alike."""


def fit_duels(rows: Floats, labels: Indices, choice: Choice) -> Machine:
    """An output for each pair of classes, above 0 where the first of them wins."""
    gains = (relevance(rows, labels) if choice.weighted else np.ones_like(rows[0])) * choice.gamma**0.5
    centres = rows * gains
    similarities = kernel(centres, centres)
    pairs = list(combinations(range(labels.max() + 1), 2))
    weights = np.zeros((len(labels) + 1, len(pairs)), np.float32)
    for column, (first, second) in enumerate(pairs):
        both = np.flatnonzero((labels == first) | (labels == second))
        sides = np.where(labels[both, None] == first, np.float32(1), np.float32(-1))
        solved = solve(similarities[both][:, both], sides, choice.cost * class_weights(labels[both]))
        weights[[*both, -1], column] = solved[:, 0]
    return Machine(centres, weights, gains)


def winners(margins: Floats, classes: int) -> tuple[Indices, Floats]:
    """For each row, the class with most wins, and a confidence from its closest duel, which also breaks ties."""
    table = np.full((len(margins), classes, classes), np.inf, np.float32)
    first, second = np.triu_indices(classes, 1)
    table[:, first, second], table[:, second, first] = margins, -margins
    confidences = (1 + np.tanh(2 * table.min(2))) / 2
    labels = ((table > 0).sum(2) + confidences / 2).argmax(1)
    return labels, confidences[np.arange(len(labels)), labels]


def tune(
    rows: Floats, labels: Indices, folds: Indices, choices: Sequence[Choice], progress: Progress
) -> tuple[Choice, float]:
    """The choice with the best balanced accuracy on held-out folds, and that accuracy."""
    accuracies = {}
    for choice in choices:
        guesses = np.zeros_like(labels)
        for seen, unseen in splits(folds):
            guesses[unseen] = winners(fit_duels(rows[seen], labels[seen], choice)(rows[unseen]), labels.max() + 1)[0]
        accuracies[choice] = balanced_accuracy(labels, guesses)
        progress("Training", len(accuracies) / len(choices))
    return max(accuracies.items(), key=lambda trial: trial[1])
