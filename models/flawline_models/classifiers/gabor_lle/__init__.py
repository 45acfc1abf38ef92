"""Naming defects by Gabor filters, supervised LLE and fuzzy k-NN (Hou and Li). See docs/methods.md."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from flawline_models.classifiers.crops import Crops, CropSettings
from flawline_models.classifiers.features import Scaler, class_weights
from flawline_models.classifiers.gabor_features import describe, describe_as_paper
from flawline_models.classifiers.gabor_lle.discriminants import fit_discriminants
from flawline_models.classifiers.gabor_lle.embedding import Embedding, memberships
from flawline_models.classifiers.gabor_lle.limits import Ranges, fit_ranges
from flawline_models.classifiers.gabor_lle.places import Places
from flawline_models.classifiers.ls_svm import Machine
from flawline_models.core.classifier import UNKNOWN, Classification
from flawline_models.core.strips import Pixels
from flawline_models.method import FitResult, ModelData, Progress, Runtime, Scale

MEMBERSHIP = 0.4
"""A class must hold this share to be named."""

_MOST_CROPS = 3000


class Settings(CropSettings):
    unknown_share: float = Field(0.05, ge=0, le=0.5)
    """The share of a known class's pictures that may lie beyond its distance limit. 0 turns the limits off."""
    alpha: float = Field(0.1, ge=0, le=1)
    """How far supervision pushes classes apart."""


class _Form(NamedTuple):
    neighbours: int
    ridge: float


_FORMS = {"default": _Form(24, 1e-2), "paper": _Form(12, 1e-3)}
_DESCRIPTIONS = {"default": describe, "paper": describe_as_paper}
_PAPER_DIMENSIONS = 10


class GaborLle:
    def __init__(self, data: ModelData) -> None:
        values, arrays = data.values, data.arrays
        self.crop_px: int = values["crop_px"]
        self._classes, self._describe = values["classes"], _DESCRIPTIONS[values["form"]]
        self._scaler, self._labels, self._weights = Scaler.read(arrays), arrays["labels"], arrays["label_weights"]
        self._project = Machine.read(arrays) if values["form"] == "default" else None
        self._embedding = Embedding(arrays["rows"], arrays["points"], values["neighbours"], values["ridge"])
        self._ranges = Ranges(arrays["class_centres"], arrays["class_shapes"])
        self.defect_map = Places(arrays["good_places"], arrays["bad_places"]).defect_map

    def classify(self, crop: Pixels) -> Classification:
        row, embedding = self._scaler(self._describe(crop)[None]), self._embedding
        point = embedding.place(self._project(row) if self._project else row)
        (shares,) = memberships(point, embedding.points, self._labels, self._weights, embedding.neighbours)
        first, second = np.argsort(-shares, kind="stable")[:2]
        distance = float(self._ranges.distances(row, first)[0])
        if distance > 1:
            return Classification(UNKNOWN, 1 - 0.5 / distance**4)
        if shares[first] < MEMBERSHIP:
            return Classification(UNKNOWN, float(shares[first]))
        runner_up = self._classes[second] if shares[second] >= MEMBERSHIP else None
        return Classification(self._classes[first], min(1.0, float(shares[first])), runner_up)


def train(crops: Crops, settings: Settings, scale: Scale, progress: Progress) -> FitResult:
    random, form = np.random.default_rng(settings.seed), _FORMS[settings.form]
    crops = crops.at_most(_MOST_CROPS, random)
    features, labels = crops.measured(_DESCRIPTIONS[settings.form], progress), crops.labels
    progress("Training", 0)
    scaler = Scaler.fit(features)
    rows = scaler(features)
    ranges, places = fit_ranges(rows, crops, settings.unknown_share), Places.fit(crops, random)
    # With more neighbours than the smallest class has crops, that class could never hold a majority.
    neighbours = min(form.neighbours, int(np.bincount(labels).min()))
    values = {"form": settings.form, "classes": crops.classes, "crop_px": crops.side_px}
    arrays: dict[str, Any] = {"labels": labels, "label_weights": np.ones(len(labels), np.float32), **scaler.arrays}
    dimensions = _PAPER_DIMENSIONS
    if settings.form == "default":
        machine, rows = fit_discriminants(rows, labels, crops.folds)
        dimensions = len(crops.classes) - 1
        arrays |= {**machine.arrays, "label_weights": class_weights(labels)}
    progress("Training", 0.5)
    embedding = Embedding.fit(
        rows, labels, neighbours=neighbours, dimensions=dimensions, alpha=settings.alpha, ridge=form.ridge
    )
    arrays |= {"rows": rows, "points": embedding.points, "good_places": places.good, "bad_places": places.bad}
    arrays |= {"class_centres": ranges.centres, "class_shapes": ranges.shapes}
    data = ModelData(values | {"neighbours": neighbours, "ridge": form.ridge}, arrays)
    progress("Training", 1)
    return FitResult(data, crops.surest(GaborLle(data)), [crops.summary])


def load_classifier(data: ModelData, runtime: Runtime) -> GaborLle:
    return GaborLle(data)
