"""Naming a crop by its nearest neighbours in the embedding, or calling it unknown."""

import numpy as np

from flawline_models.classifiers.features import Scaler
from flawline_models.classifiers.gabor_features import DESCRIPTIONS
from flawline_models.classifiers.gabor_lle.defect_map import DefectMapper
from flawline_models.classifiers.gabor_lle.embedding import Embedding, memberships
from flawline_models.classifiers.gabor_lle.limits import DistanceLimits
from flawline_models.classifiers.ls_svm import LeastSquaresSvm
from flawline_models.core.classifier import UNKNOWN, Classification
from flawline_models.core.strips import Pixels
from flawline_models.method import ModelData

MIN_MEMBERSHIP = 0.4
"""A class must hold this share to be named."""


class GaborLleClassifier:
    def __init__(self, data: ModelData) -> None:
        values, arrays = data.values, data.arrays
        self.crop_px: int = values["crop_px"]
        self._classes, self._describe = values["classes"], DESCRIPTIONS[values["form"]]
        self._scaler, self._labels, self._weights = Scaler.read(arrays), arrays["labels"], arrays["label_weights"]
        self._project = LeastSquaresSvm.read(arrays) if values["form"] == "default" else None
        self._embedding = Embedding(arrays["rows"], arrays["points"], values["neighbours"], values["ridge"])
        self._limits = DistanceLimits(arrays["class_centres"], arrays["class_shapes"])
        self.defect_map = DefectMapper(arrays["good_places"], arrays["bad_places"]).defect_map

    def classify(self, crop: Pixels) -> Classification:
        row, embedding = self._scaler(self._describe(crop)[None]), self._embedding
        point = embedding.transform(self._project(row) if self._project else row)
        (shares,) = memberships(point, embedding.points, self._labels, self._weights, embedding.neighbours)
        first, second = np.argsort(-shares, kind="stable")[:2]
        distance = float(self._limits.distances(row, first)[0])
        if distance > 1:
            return Classification(UNKNOWN, 1 - 0.5 / distance**4)
        if shares[first] < MIN_MEMBERSHIP:
            return Classification(UNKNOWN, float(shares[first]))
        runner_up = self._classes[second] if shares[second] >= MIN_MEMBERSHIP else None
        return Classification(self._classes[first], min(1.0, float(shares[first])), runner_up)
