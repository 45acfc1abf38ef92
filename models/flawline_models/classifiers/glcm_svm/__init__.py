"""Naming defects by grey-level co-occurrence and a least-squares SVM (Hong et al.). See docs/methods.md."""

import numpy as np

from flawline_models.classifiers.crops import Crops, CropSettings
from flawline_models.classifiers.features import Scaler
from flawline_models.classifiers.glcm_svm.description import DESCRIPTIONS
from flawline_models.classifiers.glcm_svm.duels import Choice, fit_duels, tune, winners
from flawline_models.classifiers.ls_svm import Machine
from flawline_models.core.classifier import Classification
from flawline_models.core.strips import Pixels
from flawline_models.method import FitResult, ModelData, Progress, Runtime, Scale

_MOST_CROPS = 3000
_PAPER_GAMMA = 0.0718
_COSTS = (3.0, 30.0)
_WIDTHS = (0.3, 1.0)
"""The kernel's gammas to try, times the number of features."""

Settings = CropSettings


class GlcmSvm:
    def __init__(self, data: ModelData) -> None:
        self.crop_px: int = data.values["crop_px"]
        self._classes, self._describe = data.values["classes"], DESCRIPTIONS[data.values["form"]]
        self._scaler = Scaler.read(data.arrays)
        self._machine = Machine.read(data.arrays)

    def classify(self, crop: Pixels) -> Classification:
        margins = self._machine(self._scaler(self._describe(crop)[None]))
        (label,), (confidence,) = winners(margins, len(self._classes))
        return Classification(self._classes[label], float(confidence))


def train(crops: Crops, settings: Settings, scale: Scale, progress: Progress) -> FitResult:
    crops = crops.at_most(_MOST_CROPS, np.random.default_rng(settings.seed))
    features = crops.measured(DESCRIPTIONS[settings.form], progress)
    scaler = Scaler.fit(features)
    rows, labels = scaler(features), crops.labels
    paper = settings.form == "paper"
    gammas = [_PAPER_GAMMA] if paper else [width / rows.shape[1] for width in _WIDTHS]
    choices = [Choice(gamma, cost, weighted=not paper) for gamma in gammas for cost in _COSTS]
    choice, accuracy = tune(rows, labels, crops.folds, choices, progress)
    data = ModelData(
        {"form": settings.form, "classes": crops.classes, "crop_px": crops.side_px},
        scaler.arrays | fit_duels(rows, labels, choice).arrays,
    )
    held_out = f"On crops of pictures that were held out in turn, the balanced accuracy was {accuracy:.2f}."
    return FitResult(data, crops.surest(GlcmSvm(data)), [crops.summary, held_out])


def load_classifier(data: ModelData, runtime: Runtime) -> GlcmSvm:
    return GlcmSvm(data)
