"""Fitting the embedding, the distance limits and the defect map."""

from typing import Any, NamedTuple

import numpy as np

from flawline_models.classifiers.crops import Crops
from flawline_models.classifiers.features import Scaler, class_weights
from flawline_models.classifiers.gabor_features import DESCRIPTIONS
from flawline_models.classifiers.gabor_lle.classifier import GaborLleClassifier
from flawline_models.classifiers.gabor_lle.defect_map import DefectMapper
from flawline_models.classifiers.gabor_lle.discriminants import fit_discriminants
from flawline_models.classifiers.gabor_lle.embedding import Embedding
from flawline_models.classifiers.gabor_lle.limits import fit_limits
from flawline_models.classifiers.gabor_lle.settings import GaborLleSettings
from flawline_models.method import FitResult, ModelData, Progress, Scale


class _Neighbourhood(NamedTuple):
    """How LLE reconstructs a row: from this many neighbours, with this much regularisation."""

    neighbours: int
    ridge: float


_NEIGHBOURHOODS = {"default": _Neighbourhood(24, 1e-2), "paper": _Neighbourhood(12, 1e-3)}
_MOST_CROPS = 3000
_PAPER_DIMENSIONS = 10


def train(crops: Crops, settings: GaborLleSettings, scale: Scale, progress: Progress) -> FitResult:
    random, neighbourhood = np.random.default_rng(settings.seed), _NEIGHBOURHOODS[settings.form]
    crops = crops.at_most(_MOST_CROPS, random)
    features, labels = crops.features(DESCRIPTIONS[settings.form], progress), crops.labels
    progress("Training", 0)
    scaler = Scaler.fit(features)
    rows = scaler(features)
    limits, mapper = fit_limits(rows, crops, settings.unknown_share), DefectMapper.fit(crops, random)
    # With more neighbours than the smallest class has crops, that class could never hold a majority.
    neighbours = min(neighbourhood.neighbours, int(np.bincount(labels).min()))
    values = {"form": settings.form, "classes": crops.classes, "crop_px": crops.side_px}
    arrays: dict[str, Any] = {"labels": labels, "label_weights": np.ones(len(labels), np.float32), **scaler.arrays}
    dimensions = _PAPER_DIMENSIONS
    if settings.form == "default":
        svm, rows = fit_discriminants(rows, labels, crops.folds)
        dimensions = len(crops.classes) - 1
        arrays |= {**svm.arrays, "label_weights": class_weights(labels)}
    progress("Training", 0.5)
    embedding = Embedding.fit(
        rows, labels, neighbours=neighbours, dimensions=dimensions, alpha=settings.alpha, ridge=neighbourhood.ridge
    )
    arrays |= {"rows": rows, "points": embedding.points, "good_places": mapper.good, "bad_places": mapper.bad}
    arrays |= {"class_centres": limits.centres, "class_shapes": limits.shapes}
    data = ModelData(values | {"neighbours": neighbours, "ridge": neighbourhood.ridge}, arrays)
    progress("Training", 1)
    return FitResult(data, crops.reference_sample(GaborLleClassifier(data)), [crops.summary])
