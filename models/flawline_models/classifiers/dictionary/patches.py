"""The paper's classifier: a crop's patches of pixels vote for the dictionary that reconstructs them best."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flawline_models.classifiers.crops import Crops
from flawline_models.classifiers.dictionary.coding import sparse_codes
from flawline_models.classifiers.dictionary.learning import normalise_rows
from flawline_models.classifiers.features import balanced_accuracy
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import Classification
from flawline_models.core.strips import Pixels
from flawline_models.images import to_grey
from flawline_models.method import ModelData, Progress

PATCH_PX = 20
SPARSITY = 5

_PATCHES = 10_000
_PER_SIDE = 8
_MOST_CROPS = 3000


class PatchVoteClassifier:
    def __init__(self, data: ModelData) -> None:
        self.crop_px: int = data.values["crop_px"]
        self._classes, self._threshold = data.values["classes"], data.values["threshold"]
        self._dictionaries = [data.arrays[f"atoms_{label}"] for label in range(len(self._classes))]

    def classify(self, crop: Pixels) -> Classification:
        shares = _votes(crop, self._dictionaries)
        label = 0 if shares[0] > self._threshold else 1 + int(shares[1:].argmax())
        return Classification(self._classes[label], float(shares[label]))


def fit(
    crops: Crops, learn: Callable[[list[Floats]], list[Floats]], random: np.random.Generator, progress: Progress
) -> ModelData:
    """The share of votes that makes a crop good is set on a fold of pictures that the dictionaries have not seen."""
    crops = crops.at_most(_MOST_CROPS, random)
    labels, held_out, classes = crops.labels, crops.folds == 0, []
    for label in range(len(crops.classes)):
        own, patches = np.flatnonzero((labels == label) & ~held_out), []
        for index in own:
            windows = _windows(crops[index])
            rows, columns = random.integers(len(windows), size=(2, -(-_PATCHES // len(own))))
            patches.append(_as_rows(windows[rows, columns]))
        classes.append(np.concatenate(patches))
    dictionaries = learn(classes)
    shares = np.array([_votes(crops[index], dictionaries) for index in np.flatnonzero(held_out)])
    defects, thresholds = 1 + shares[:, 1:].argmax(1), (np.arange(_PER_SIDE**2) + 0.5) / _PER_SIDE**2
    scores = np.array([balanced_accuracy(labels[held_out], defects * (shares[:, 0] <= at)) for at in thresholds])
    threshold = float(np.quantile(thresholds[scores == scores.max()], 0.5, method="lower"))
    return ModelData({"threshold": threshold}, {f"atoms_{label}": atoms for label, atoms in enumerate(dictionaries)})


def _votes(crop: Pixels, dictionaries: list[Floats]) -> Floats:
    windows = _windows(crop)
    at = np.linspace(0, len(windows) - 1, _PER_SIDE, dtype=int)
    rows = _as_rows(windows[np.ix_(at, at)])
    errors = [np.square(rows - sparse_codes(atoms, rows, SPARSITY) @ atoms).sum(1) for atoms in dictionaries]
    return (np.bincount(np.argmin(errors, 0), minlength=len(errors)) / len(rows)).astype(np.float32)


def _windows(crop: Pixels) -> Pixels:
    return sliding_window_view(to_grey(crop), (PATCH_PX, PATCH_PX))


def _as_rows(patches: Pixels) -> Floats:
    rows = patches.reshape(-1, PATCH_PX**2).astype(np.float32)
    return normalise_rows(rows - rows.mean(1, keepdims=True))
