"""Summing up the scores of a whole set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flawline_models.core.classifier import GOOD
from flawline_models.evaluation.scoring import PictureScore

Figures = dict[str, float]
"""Counts are whole numbers. A figure that the set cannot give is left out."""

_GOOD_BLOCKS = 0.9
"""The weight of good blocks in `block_success`, as in the literature on patterned fabric."""


@dataclass(frozen=True, slots=True)
class CurvePoint:
    threshold: float
    found: int
    """Defective pictures whose peak near the mask reaches the threshold."""
    alarmed: int
    """Good pictures whose peak does."""


def detection_figures(scored: Sequence[PictureScore]) -> Figures:
    good, bad = [each for each in scored if each.is_good], [each for each in scored if not each.is_good]
    figures: Figures = {
        "defects": len(bad),
        "found": sum(each.found for each in bad),
        "boxes": sum(len(each.touching) for each in bad),
        "good_images": len(good),
        "false_alarms": sum(len(each.strays) for each in good),
        "strays": sum(len(each.strays) for each in bad),
    }
    if overlaps := [each.overlap for each in bad if each.overlap is not None]:
        figures["iou"] = float(np.median(overlaps))
    if good and bad:
        ordered, peaks = np.sort([each.peak for each in good]), [each.peak for each in bad]
        beaten = ordered.searchsorted(peaks, "left") + ordered.searchsorted(peaks, "right")
        figures["auroc"] = float(beaten.mean()) / (2 * len(good))
    if scored:
        figures["unseen"] = float(np.mean([each.unseen for each in scored]))
    passed, good_blocks, caught, bad_blocks = np.sum([(0, 0, 0, 0), *(m.good_blocks + m.bad_blocks for m in bad)], 0)
    if bad_blocks and good_blocks:
        figures["block_found"] = found = float(caught / bad_blocks)
        figures["block_success"] = _GOOD_BLOCKS * float(passed / good_blocks) + (1 - _GOOD_BLOCKS) * found
    return {name: round(value, 3) for name, value in figures.items()}


def curve(scored: Sequence[PictureScore]) -> list[CurvePoint]:
    """What each threshold would give, from the highest peak down."""
    points: list[CurvePoint] = []
    found = alarmed = 0
    for each in sorted(scored, key=lambda each: -each.peak):
        found, alarmed = found + (not each.is_good), alarmed + each.is_good
        if points and points[-1].threshold == each.peak:
            points.pop()
        points.append(CurvePoint(each.peak, found, alarmed))
    return points


def point_at(scored: Sequence[PictureScore], threshold: float) -> CurvePoint:
    reached = [each.is_good for each in scored if each.peak >= threshold]
    return CurvePoint(threshold, len(reached) - sum(reached), sum(reached))


def naming_figures(labels: Sequence[str], guesses: Sequence[str]) -> Figures:
    truth, guessed = np.array(labels), np.array(guesses)
    right = truth == guessed
    return {
        "images": len(labels),
        "accuracy": round(float(right.mean()), 3),
        "balanced_accuracy": round(float(np.mean([right[truth == label].mean() for label in set(labels)])), 3),
        "good_or_defect_accuracy": round(float(np.mean((truth == GOOD) == (guessed == GOOD))), 3),
    }
