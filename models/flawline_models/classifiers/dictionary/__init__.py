"""Naming defects by one learned dictionary for each class. See docs/methods.md."""

from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from flawline_models.classifiers.crops import Crops, CropSettings
from flawline_models.classifiers.dictionary import contest, patches
from flawline_models.classifiers.dictionary.coding import sparse_codes
from flawline_models.classifiers.dictionary.learning import Coder, learn_atoms, pulled_codes
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import Classifier
from flawline_models.method import FitResult, ModelData, Progress, Runtime, Scale

_ROUNDS = 10
_MOST_RIVALS = 10_000


class Settings(CropSettings):
    codes: Literal["lda", "dfdl"] = "lda"
    """While learning: the paper's codes, pulled towards their class mean, or the sparse codes of plain DFDL."""
    atoms: int = Field(100, ge=1, le=1000)
    ridge: float = Field(0.01, ge=1e-5, le=10)
    """The paper's λ."""
    pull: float = Field(0.001, ge=0, le=10)
    """The paper's λ₂."""


def train(crops: Crops, settings: Settings, scale: Scale, progress: Progress) -> FitResult:
    random = np.random.default_rng(settings.seed)
    coder: Coder = partial(sparse_codes, sparsity=patches.SPARSITY)
    if settings.codes == "lda":
        coder = partial(pulled_codes, ridge=settings.ridge, pull=settings.pull)

    def learn(classes: list[Floats]) -> list[Floats]:
        dictionaries, share = [], _MOST_RIVALS // (len(classes) - 1)
        for own in classes:
            rivals = [rows[random.permutation(len(rows))[:share]] for rows in classes if rows is not own]
            dictionaries.append(learn_atoms(own, np.concatenate(rivals), settings.atoms, coder, _ROUNDS, random))
            progress("Training", len(dictionaries) / len(classes))
        return dictionaries

    data = (patches if settings.form == "paper" else contest).fit(crops, learn, random, progress)
    data.values.update(form=settings.form, classes=crops.classes, crop_px=crops.side_px)
    return FitResult(data, crops.surest(load_classifier(data, Runtime())), [crops.summary])


def load_classifier(data: ModelData, runtime: Runtime) -> Classifier:
    return patches.PatchVoter(data) if data.values["form"] == "paper" else contest.Contest(data)
