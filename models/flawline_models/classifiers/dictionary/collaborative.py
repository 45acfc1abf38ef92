"""The default form, which classifies by collaborative representation.

All the dictionaries code a crop's features together. The class whose share leaves the smallest residual is chosen.
"""

from collections.abc import Callable

import numpy as np

from flawline_models.classifiers.crops import Crops, Indices
from flawline_models.classifiers.dictionary.learning import normalise_rows
from flawline_models.classifiers.features import Scaler, class_weights, whitening
from flawline_models.classifiers.gabor_features import describe
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import Classification
from flawline_models.core.strips import Pixels
from flawline_models.method import ModelData, Progress

_MOST_CROPS = 10_000
_RIDGE = 0.3
_VARIANCE_FLOOR = 0.3
"""Added to each variance within the classes, so that whitening does not amplify noise."""
_STRETCH = 2.0
"""The extra weight of the directions that separate the classes."""
_SHARPNESS = 4.0
"""A class's confidence falls with this power of its squared residual."""


class CollaborativeClassifier:
    def __init__(self, data: ModelData) -> None:
        self.crop_px: int = data.values["crop_px"]
        self._classes, self._scaler = data.values["classes"], Scaler.read(data.arrays)
        self._projection = data.arrays["projection"]
        dictionaries = [data.arrays[f"atoms_{label}"] for label in range(len(self._classes))]
        # With ridge codes, the part of a row that each dictionary reconstructs is a linear function of that row.
        spans = np.array([atoms.T @ atoms for atoms in dictionaries])
        self._reconstructions = spans @ np.linalg.inv(spans.sum(0) + _RIDGE * np.eye(spans.shape[1], dtype=np.float32))

    def classify(self, crop: Pixels) -> Classification:
        (row,) = _with_constant(self._scaler(describe(crop)[None]) @ self._projection)
        fits = (np.square(row - self._reconstructions @ row).sum(1, np.float64) + 1e-9) ** -_SHARPNESS
        return Classification(self._classes[fits.argmax()], float(fits.max() / fits.sum()))


def fit(
    crops: Crops, learn: Callable[[list[Floats]], list[Floats]], random: np.random.Generator, progress: Progress
) -> ModelData:
    crops = crops.at_most(_MOST_CROPS, random)
    features, labels = crops.features(describe, progress), crops.labels
    scaler = Scaler.fit(features)
    projection = _fisher_projection(scaler(features), labels)
    rows = _with_constant(scaler(features) @ projection)
    dictionaries = learn([rows[labels == label] for label in range(len(crops.classes))])
    arrays = {f"atoms_{label}": atoms for label, atoms in enumerate(dictionaries)}
    return ModelData({}, {**arrays, **scaler.arrays, "projection": projection})


def _fisher_projection(rows: Floats, labels: Indices) -> Floats:
    """Evens out the spread within classes, stretches Fisher's directions, and leaves rows about 1 long."""
    centres = np.array([rows[labels == label].mean(0) for label in range(labels.max() + 1)])
    white = whitening(rows - centres[labels], class_weights(labels), _VARIANCE_FLOOR)
    between = np.linalg.svd((centres - centres.mean(0)) @ white, full_matrices=False)[2][:-1]
    projection: Floats = white + _STRETCH * (white @ between.T) @ between
    projection /= np.sqrt(np.square(rows @ projection).sum(1).mean()) + 1e-9
    return projection


def _with_constant(rows: Floats) -> Floats:
    """An atom reconstructs a row and its negative alike. A constant coordinate tells the two apart."""
    return normalise_rows(np.column_stack([rows, np.ones(len(rows), np.float32)]))
