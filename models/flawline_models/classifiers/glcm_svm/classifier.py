"""Naming a crop with the trained SVMs."""

from flawline_models.classifiers.features import Scaler
from flawline_models.classifiers.glcm_svm.description import DESCRIPTIONS
from flawline_models.classifiers.glcm_svm.one_vs_one import vote
from flawline_models.classifiers.ls_svm import LeastSquaresSvm
from flawline_models.core.classifier import Classification
from flawline_models.core.strips import Pixels
from flawline_models.method import ModelData


class GlcmSvmClassifier:
    def __init__(self, data: ModelData) -> None:
        self.crop_px: int = data.values["crop_px"]
        self._classes, self._describe = data.values["classes"], DESCRIPTIONS[data.values["form"]]
        self._scaler = Scaler.read(data.arrays)
        self._svm = LeastSquaresSvm.read(data.arrays)

    def classify(self, crop: Pixels) -> Classification:
        margins = self._svm(self._scaler(self._describe(crop)[None]))
        (label,), (confidence,) = vote(margins, len(self._classes))
        return Classification(self._classes[label], float(confidence))
