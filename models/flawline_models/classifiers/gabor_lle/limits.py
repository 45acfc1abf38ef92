"""How far from its class a crop may lie before it is of an unknown kind."""

from dataclasses import dataclass

import numpy as np

from flawline_models.classifiers.crops import Crops, Indices, splits
from flawline_models.classifiers.features import whitening
from flawline_models.core.arrays import Floats

_FLOOR = 0.1


@dataclass(frozen=True, slots=True)
class DistanceLimits:
    """Each class's centre, and the matrix that makes the limit of its spread a distance of 1."""

    centres: Floats
    shapes: Floats

    def distances(self, rows: Floats, label: int) -> Floats:
        distances: Floats = np.linalg.norm((rows - self.centres[label]) @ self.shapes[label], axis=1)
        return distances


def fit_limits(rows: Floats, crops: Crops, unknown_share: float) -> DistanceLimits:
    """Limits that leave about `unknown_share` of each class's held-out pictures outside."""
    labels, distances = crops.labels, np.zeros(len(rows))
    for seen, unseen in splits(crops.folds):
        limits = _class_ellipsoids(rows[seen], labels[seen])
        for label in np.unique(labels[unseen]):
            own = unseen[labels[unseen] == label]
            distances[own] = limits.distances(rows[own], label)
    pictures, limits = np.array([location.picture for location in crops.locations]), _class_ellipsoids(rows, labels)
    for label, shape in enumerate(limits.shapes):
        own = labels == label
        # One far crop makes a good picture unknown, while a defect's crops vote.
        by_picture = (distances[own & (pictures == picture)] for picture in np.unique(pictures[own]))
        each = [np.median(found) if label else found.max() for found in by_picture]
        shape /= _limit(np.array(each) + 1e-3, unknown_share)
    return limits


def _limit(distances: Floats, share: float) -> float:
    from scipy.special import stdtrit

    if not share:
        return np.inf
    count, seen = len(distances), float(np.quantile(distances, 1 - share, method="weibull"))
    if count < 2 or (count + 1) * share >= 1:
        return seen
    # So few pictures do not show where that share begins: take Student's bound for one more.
    logs = np.log(distances)
    return max(
        seen, float(np.exp(logs.mean() + stdtrit(count - 1, 1 - share) * logs.std(ddof=1) * (1 + 1 / count) ** 0.5))
    )


def _class_ellipsoids(rows: Floats, labels: Indices) -> DistanceLimits:
    classes = [rows[labels == label] for label in range(labels.max() + 1)]
    return DistanceLimits(
        np.array([own.mean(0) for own in classes]),
        np.array([whitening(own - own.mean(0), np.ones(len(own), np.float32), _FLOOR) for own in classes]),
    )
