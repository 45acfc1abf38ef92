"""The few coordinates along which classes differ, so that a row's neighbours are alike in what matters."""

import numpy as np

from flawline_models.classifiers.crops import Indices, splits
from flawline_models.classifiers.features import class_weights, relevance
from flawline_models.classifiers.ls_svm import LeastSquaresSvm, kernel, solve
from flawline_models.core.arrays import Floats

_WIDTH, _COST = 0.3, 10.0


def fit_discriminants(rows: Floats, labels: Indices, folds: Indices) -> tuple[LeastSquaresSvm, Floats]:
    """The map to kernel discriminants; and each row's own, from a map that did not see it, as a new row's will be."""
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]

    def fit(seen: Indices) -> LeastSquaresSvm:
        gains = relevance(rows[seen], labels[seen]) * (_WIDTH / rows.shape[1]) ** 0.5
        centres = rows[seen] * gains
        return LeastSquaresSvm(
            centres, solve(kernel(centres, centres), targets[seen], _COST * class_weights(labels[seen])), gains
        )

    held_out = np.empty_like(targets)
    for seen, unseen in splits(folds):
        held_out[unseen] = fit(seen)(rows[unseen])
    return fit(np.arange(len(rows))), held_out
