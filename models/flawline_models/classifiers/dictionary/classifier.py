"""Choosing the classifier that suits a model's form."""

from flawline_models.classifiers.dictionary.collaborative import CollaborativeClassifier
from flawline_models.classifiers.dictionary.patches import PatchVoteClassifier
from flawline_models.core.classifier import Classifier
from flawline_models.method import ModelData, Runtime


def load_classifier(data: ModelData, runtime: Runtime) -> Classifier:
    return PatchVoteClassifier(data) if data.values["form"] == "paper" else CollaborativeClassifier(data)
