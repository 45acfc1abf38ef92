"""A convolutional network that finds defects and names them, trained on labelled pictures. See docs/methods.md."""

from flawline_models.classifiers.cnn.classifier import CnnClassifier
from flawline_models.classifiers.cnn.detector import CnnDetector
from flawline_models.classifiers.cnn.settings import CnnSettings
from flawline_models.classifiers.crops import Crops
from flawline_models.method import FitResult, ModelData, Progress, Runtime, Scale

Settings = CnnSettings


def train(crops: Crops, settings: CnnSettings, scale: Scale, progress: Progress) -> FitResult:
    # Training imports JAX, which the line's processes do not need.
    from flawline_models.classifiers.cnn.training import train_network

    return train_network(crops, settings, scale, progress)


def load_classifier(data: ModelData, runtime: Runtime) -> CnnClassifier:
    return CnnClassifier(data, runtime.provider)


def load_detector(data: ModelData, runtime: Runtime) -> CnnDetector:
    return CnnDetector(data, runtime)
