"""Choosing the hyperparameters by cross-validation, and fitting the SVMs."""

import numpy as np

from flawline_models.classifiers.crops import Crops
from flawline_models.classifiers.features import Scaler
from flawline_models.classifiers.glcm_svm.classifier import GlcmSvmClassifier
from flawline_models.classifiers.glcm_svm.description import DESCRIPTIONS
from flawline_models.classifiers.glcm_svm.one_vs_one import Hyperparameters, fit_pairs, tune
from flawline_models.classifiers.glcm_svm.settings import GlcmSvmSettings
from flawline_models.method import FitResult, ModelData, Progress, Scale

_MOST_CROPS = 3000
_PAPER_GAMMA = 0.0718
_COSTS = (3.0, 30.0)
_WIDTHS = (0.3, 1.0)
"""The kernel's gammas to try, times the number of features."""


def train(crops: Crops, settings: GlcmSvmSettings, scale: Scale, progress: Progress) -> FitResult:
    crops = crops.at_most(_MOST_CROPS, np.random.default_rng(settings.seed))
    features = crops.features(DESCRIPTIONS[settings.form], progress)
    scaler = Scaler.fit(features)
    rows, labels = scaler(features), crops.labels
    paper = settings.form == "paper"
    gammas = [_PAPER_GAMMA] if paper else [width / rows.shape[1] for width in _WIDTHS]
    candidates = [Hyperparameters(gamma, cost, weighted=not paper) for gamma in gammas for cost in _COSTS]
    parameters, accuracy = tune(rows, labels, crops.folds, candidates, progress)
    data = ModelData(
        {"form": settings.form, "classes": crops.classes, "crop_px": crops.side_px},
        scaler.arrays | fit_pairs(rows, labels, parameters).arrays,
    )
    held_out = f"On crops of pictures that were held out in turn, the balanced accuracy was {accuracy:.2f}."
    return FitResult(data, crops.reference_sample(GlcmSvmClassifier(data)), [crops.summary, held_out])
