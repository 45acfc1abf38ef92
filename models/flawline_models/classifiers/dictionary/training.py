"""Learning a dictionary for each class, in either form."""

from functools import partial

import numpy as np

from flawline_models.classifiers.crops import Crops
from flawline_models.classifiers.dictionary import collaborative, patches
from flawline_models.classifiers.dictionary.classifier import load_classifier
from flawline_models.classifiers.dictionary.coding import sparse_codes
from flawline_models.classifiers.dictionary.learning import Coder, learn_atoms, pulled_codes
from flawline_models.classifiers.dictionary.settings import DictionarySettings
from flawline_models.core.arrays import Floats
from flawline_models.method import FitResult, Progress, Runtime, Scale

_ROUNDS = 10
_MOST_NEGATIVES = 10_000
"""A dictionary is trained against at most this many rows of the other classes."""


def train(crops: Crops, settings: DictionarySettings, scale: Scale, progress: Progress) -> FitResult:
    random = np.random.default_rng(settings.seed)
    coder: Coder = partial(sparse_codes, sparsity=patches.SPARSITY)
    if settings.codes == "lda":
        coder = partial(pulled_codes, ridge=settings.ridge, pull=settings.pull)

    def learn(classes: list[Floats]) -> list[Floats]:
        dictionaries, share = [], _MOST_NEGATIVES // (len(classes) - 1)
        for own in classes:
            negatives = [rows[random.permutation(len(rows))[:share]] for rows in classes if rows is not own]
            dictionaries.append(learn_atoms(own, np.concatenate(negatives), settings.atoms, coder, _ROUNDS, random))
            progress("Training", len(dictionaries) / len(classes))
        return dictionaries

    data = (patches if settings.form == "paper" else collaborative).fit(crops, learn, random, progress)
    data.values.update(form=settings.form, classes=crops.classes, crop_px=crops.side_px)
    return FitResult(data, crops.reference_sample(load_classifier(data, Runtime())), [crops.summary])
