"""The few coordinates along which classes differ, so that a row's neighbours are alike in what matters."""

import numpy as np

from flawline_models.contrast import Floats
from flawline_models.crops import Indices, splits
from flawline_models.features import class_weights
from flawline_models.ls_svm import Machine, kernel, outputs, solve

_WIDTH, _COST = 0.3, 10.0


def fit_discriminants(rows: Floats, labels: Indices, folds: Indices) -> tuple[Machine, Floats]:
    """The map to kernel discriminants; and each row's own, from a map that did not see it, as a new row's will be."""
    gamma, targets = _WIDTH / rows.shape[1], np.eye(labels.max() + 1, dtype=np.float32)[labels]
    similarities, held_out = kernel(rows, rows, gamma), np.empty_like(targets)
    for seen, unseen in splits(folds):
        weights = solve(similarities[seen][:, seen], targets[seen], _COST * class_weights(labels[seen]))
        held_out[unseen] = outputs(similarities[unseen][:, seen], weights)
    return Machine(rows, solve(similarities, targets, _COST * class_weights(labels)), gamma), held_out
