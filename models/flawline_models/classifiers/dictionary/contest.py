"""The default classifier: all the dictionaries code a crop's description together, and the most useful one wins."""

from collections.abc import Callable

import numpy as np

from flawline_models.classifiers.crops import Crops, Indices
from flawline_models.classifiers.dictionary.learning import unit
from flawline_models.classifiers.features import Scaler, class_weights, whitening
from flawline_models.classifiers.gabor_features import describe
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import Classification
from flawline_models.core.strips import Pixels
from flawline_models.method import ModelData, Progress

_MOST_CROPS = 10_000
_RIDGE = 0.3
_FLOOR = 0.3
_STRETCH = 2.0
_SHARPNESS = 4.0


class Contest:
    def __init__(self, data: ModelData) -> None:
        self.crop_px: int = data.values["crop_px"]
        self._classes, self._scaler = data.values["classes"], Scaler.read(data.arrays)
        self._projection = data.arrays["projection"]
        dictionaries = [data.arrays[f"atoms_{label}"] for label in range(len(self._classes))]
        # With ridge codes, the part of a row that each dictionary rebuilds is a linear function of that row.
        spans = np.array([atoms.T @ atoms for atoms in dictionaries])
        self._rebuilders = spans @ np.linalg.inv(spans.sum(0) + _RIDGE * np.eye(spans.shape[1], dtype=np.float32))

    def classify(self, crop: Pixels) -> Classification:
        (row,) = _lifted(self._scaler(describe(crop)[None]) @ self._projection)
        fits = (np.square(row - self._rebuilders @ row).sum(1, np.float64) + 1e-9) ** -_SHARPNESS
        return Classification(self._classes[fits.argmax()], float(fits.max() / fits.sum()))


def fit(
    crops: Crops, learn: Callable[[list[Floats]], list[Floats]], random: np.random.Generator, progress: Progress
) -> ModelData:
    crops = crops.at_most(_MOST_CROPS, random)
    features, labels = crops.measured(describe, progress), crops.labels
    scaler = Scaler.fit(features)
    projection = _discriminating(scaler(features), labels)
    rows = _lifted(scaler(features) @ projection)
    dictionaries = learn([rows[labels == label] for label in range(len(crops.classes))])
    arrays = {f"atoms_{label}": atoms for label, atoms in enumerate(dictionaries)}
    return ModelData({}, {**arrays, **scaler.arrays, "projection": projection})


def _discriminating(rows: Floats, labels: Indices) -> Floats:
    """Evens out the spread within classes, stretches Fisher's directions, and leaves rows about 1 long."""
    centres = np.array([rows[labels == label].mean(0) for label in range(labels.max() + 1)])
    white = whitening(rows - centres[labels], class_weights(labels), _FLOOR)
    between = np.linalg.svd((centres - centres.mean(0)) @ white, full_matrices=False)[2][:-1]
    projection: Floats = white + _STRETCH * (white @ between.T) @ between
    projection /= np.sqrt(np.square(rows @ projection).sum(1).mean()) + 1e-9
    return projection


def _lifted(rows: Floats) -> Floats:
    """An atom rebuilds a row and its negative alike. A constant coordinate tells the two apart."""
    return unit(np.column_stack([rows, np.ones(len(rows), np.float32)]))
