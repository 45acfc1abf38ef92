"""Naming defects by grey-level co-occurrence and a least-squares SVM (Hong et al.). See docs/methods.md."""

import numpy as np

from flawline_models.classifier import Naming
from flawline_models.crops import Crops, CropSettings
from flawline_models.features import Scaler
from flawline_models.glcm_svm.description import DESCRIPTIONS
from flawline_models.glcm_svm.duels import Choice, fit_duels, tune, winners
from flawline_models.ls_svm import Machine
from flawline_models.method import Lesson, Parts, Progress, Runtime, Scale
from flawline_models.strips import Pixels

_MOST_CROPS = 3000
_PAPER_GAMMA = 0.0718
_COSTS = (3.0, 30.0)
_WIDTHS = (0.3, 1.0)
"""The kernel's gammas to try, times the number of features."""

Settings = CropSettings


class GlcmSvm:
    def __init__(self, parts: Parts) -> None:
        self.crop_px: int = parts.values["crop_px"]
        self._classes, self._describe = parts.values["classes"], DESCRIPTIONS[parts.values["form"]]
        self._scaler = Scaler.read(parts.arrays)
        self._machine = Machine.read(parts.arrays)

    def classify(self, crop: Pixels) -> Naming:
        margins = self._machine(self._scaler(self._describe(crop)[None]))
        (label,), (confidence,) = winners(margins, len(self._classes))
        return Naming(self._classes[label], float(confidence))


def train(crops: Crops, settings: Settings, scale: Scale, progress: Progress) -> Lesson:
    crops = crops.at_most(_MOST_CROPS, np.random.default_rng(settings.seed))
    features = crops.measured(DESCRIPTIONS[settings.form], progress)
    scaler = Scaler.fit(features)
    rows, labels = scaler(features), crops.labels
    paper = settings.form == "paper"
    gammas = [_PAPER_GAMMA] if paper else [width / rows.shape[1] for width in _WIDTHS]
    choices = [Choice(gamma, cost, weighted=not paper) for gamma in gammas for cost in _COSTS]
    choice, accuracy = tune(rows, labels, crops.folds, choices, progress)
    parts = Parts(
        {"form": settings.form, "classes": crops.classes, "crop_px": crops.side_px},
        scaler.arrays | fit_duels(rows, labels, choice).arrays,
    )
    held_out = f"On crops of pictures that were held out in turn, the balanced accuracy was {accuracy:.2f}."
    return Lesson(parts, crops.surest(GlcmSvm(parts)), [crops.summary, held_out])


def load_classifier(parts: Parts, runtime: Runtime) -> GlcmSvm:
    return GlcmSvm(parts)
