"""Naming defects by Gabor filters, supervised LLE and fuzzy k-NN (Hou and Li). See docs/methods.md."""

from flawline_models.classifiers.gabor_lle.classifier import GaborLleClassifier
from flawline_models.classifiers.gabor_lle.settings import GaborLleSettings
from flawline_models.classifiers.gabor_lle.training import train
from flawline_models.method import ModelData, Runtime

__all__ = ["Settings", "load_classifier", "train"]

Settings = GaborLleSettings


def load_classifier(data: ModelData, runtime: Runtime) -> GaborLleClassifier:
    return GaborLleClassifier(data)
