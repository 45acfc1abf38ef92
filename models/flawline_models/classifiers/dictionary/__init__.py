"""Naming defects by one learned dictionary for each class. See docs/methods.md."""

from flawline_models.classifiers.dictionary.classifier import load_classifier
from flawline_models.classifiers.dictionary.settings import DictionarySettings
from flawline_models.classifiers.dictionary.training import train

__all__ = ["Settings", "load_classifier", "train"]

Settings = DictionarySettings
