"""Naming a crop with the trained network."""

import numpy as np

from flawline_models.classifiers.cnn.inputs import inputs
from flawline_models.classifiers.cnn.network import class_logits
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import Classification
from flawline_models.core.onnx_session import open_session
from flawline_models.core.providers import Provider
from flawline_models.core.strips import Pixels
from flawline_models.method import ModelData

_UPRIGHT = np.repeat(np.array([1, -1], np.float32), 4)[:, None]


class CnnClassifier:
    def __init__(self, data: ModelData, provider: Provider) -> None:
        self.crop_px: int = data.values["crop_px"]
        self._classes, self._session = data.values["classes"], open_session(data.graphs["classifier"], provider)

    def classify(self, crop: Pixels) -> Classification:
        """Averages the logits over the crop's eight flips and quarter turns."""
        detail, tone = (_eight_orientations(planes) for planes in inputs(crop))
        (outputs,) = self._session.run(None, {"detail": detail, "tone": tone})
        logits = class_logits(outputs[..., 0, 0], _UPRIGHT).mean(0)
        return Classification(self._classes[logits.argmax()], float(1 / np.exp(logits - logits.max()).sum()))


def _eight_orientations(planes: Floats) -> Floats:
    """Flipped in four ways, and then the same with the axes swapped."""
    flipped = np.array([planes, planes[:, ::-1], planes[:, :, ::-1], planes[:, ::-1, ::-1]])
    return np.concatenate([flipped, flipped.swapaxes(2, 3)])
