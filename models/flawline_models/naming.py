"""Naming the defect in a whole picture, where no detector has said where it lies."""

from typing import Protocol, runtime_checkable

from flawline_models.classifiers.saliency import find_crops
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import GOOD, UNKNOWN, Classification, Classifier
from flawline_models.core.strips import Pixels
from flawline_models.examples import check_pixels


@runtime_checkable
class MapsDefects(Protocol):
    def defect_map(self, pixels: Pixels) -> Floats:
        """For each pixel, how far it belongs to a defect, from 0 to 1."""


def classify_picture(classifier: Classifier, pixels: Pixels) -> Classification:
    """A picture is good only if the crops at all its most unusual places are. Otherwise the other crops vote."""
    check_pixels(pixels)
    classifications = [classifier.classify(crop) for crop in find_crops(pixels, classifier.crop_px)]
    defects = [classification for classification in classifications if classification.label != GOOD]
    if not defects:
        return min(classifications, key=lambda classification: classification.confidence)
    # A known defect looks strange in a crop that grazes it, so only the strangest place can make a picture unknown.
    if defects[0].label == UNKNOWN:
        return defects[0]
    defects = [classification for classification in defects if classification.label != UNKNOWN]

    def support(classification: Classification) -> tuple[float, float]:
        return sum(
            other.confidence for other in defects if other.label == classification.label
        ), classification.confidence

    return max(defects, key=support)
