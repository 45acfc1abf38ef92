"""Naming defects by grey-level co-occurrence and a least-squares SVM (Hong et al.). See docs/methods.md."""

from flawline_models.classifiers.glcm_svm.classifier import GlcmSvmClassifier
from flawline_models.classifiers.glcm_svm.settings import GlcmSvmSettings
from flawline_models.classifiers.glcm_svm.training import train
from flawline_models.method import ModelData, Runtime

__all__ = ["Settings", "load_classifier", "train"]

Settings = GlcmSvmSettings


def load_classifier(data: ModelData, runtime: Runtime) -> GlcmSvmClassifier:
    return GlcmSvmClassifier(data)
