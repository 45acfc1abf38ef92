"""The crops that a classifier is trained on, cut from labelled pictures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, SupportsIndex

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from flawline_models.classifiers.saliency import Oddness, Place, crop_within, is_crop
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import GOOD, Classifier
from flawline_models.core.strips import MAX_CONTEXT_LINES, Pixels
from flawline_models.examples import MIN_SIDE_PX, Example, check_example, class_names
from flawline_models.method import MethodSettings, Progress

Indices = NDArray[np.intp]
Form = Literal["default", "paper"]

FOLDS = 5
USUAL_CROP_PX = 96
_RUNS_PER_FOLD = 3
_MOST_GOOD_PROFILES = 2000


class CropSettings(MethodSettings):
    form: Form = "default"
    crop_px: int | None = Field(None, ge=MIN_SIDE_PX, le=MAX_CONTEXT_LINES, multiple_of=16, validate_default=True)
    """The side of a crop. Left out, it is 96, or less where the pictures are smaller."""
    seed: int = Field(0, ge=0)


class Cut(NamedTuple):
    picture: int
    place: Place
    label: int


@dataclass(frozen=True)
class Crops:
    examples: Sequence[Example]
    classes: list[str]
    """GOOD is class 0."""
    side_px: int
    cuts: list[Cut]

    def __len__(self) -> int:
        return len(self.cuts)

    def __getitem__(self, index: SupportsIndex) -> Pixels:
        cut = self.cuts[index]
        return crop_within(self.examples[cut.picture].pixels, cut.place, self.side_px)

    @property
    def labels(self) -> Indices:
        return np.array([cut.label for cut in self.cuts])

    @property
    def picture_folds(self) -> Indices:
        """Each picture's fold for validation. Neighbours in a folder often show one defect, so folds take runs."""
        labels, folds = np.array([example.label for example in self.examples]), np.zeros(len(self.examples), np.intp)
        for name in self.classes:
            count = int(np.count_nonzero(labels == name))
            folds[labels == name] = np.arange(count) * min(count, FOLDS * _RUNS_PER_FOLD) // count % FOLDS
        return folds

    @property
    def folds(self) -> Indices:
        return self.picture_folds[[cut.picture for cut in self.cuts]]

    def at_most(self, count: int, random: np.random.Generator) -> "Crops":
        """Thinned by taking from the largest classes first."""
        labels, turns = self.labels, np.zeros(len(self))
        for label in range(len(self.classes)):
            turns[labels == label] = random.permutation(np.count_nonzero(labels == label))
        return replace(self, cuts=[self.cuts[index] for index in np.sort(np.argsort(turns, kind="stable")[:count])])

    def measured(self, measure: Callable[[Pixels], NDArray[Any]], progress: Progress) -> Floats:
        rows = []
        for index in range(len(self)):
            rows.append(measure(self[index]))
            progress("Measuring", len(rows) / len(self))
        return np.array(rows, np.float32)

    def surest(self, classifier: Classifier) -> Pixels:
        """A reference sample whose label another processor's rounding will not change."""
        some = [self[index] for index in np.linspace(0, len(self) - 1, 16, dtype=int)]
        return max(some, key=lambda crop: classifier.classify(crop).confidence)

    @property
    def summary(self) -> str:
        marked = [example.marked for example in self.examples if example.label != GOOD]
        return (
            f"Trained on {len(self):,} crops of {self.side_px} px in the classes {', '.join(self.classes)}. "
            f"Of {len(marked):,} pictures of defects, {sum(marked):,} had a mask."
        )


def splits(folds: Indices) -> Iterator[tuple[Indices, Indices]]:
    """For each fold, the rows outside it and the rows in it."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def cut_crops(examples: Sequence[Example], side_px: int | None, progress: Progress) -> Crops:
    """Crops around the peaks in each defect's mask, and good ones where material stands out without being a defect."""
    classes = class_names([example.label for example in examples])
    for example in examples:
        check_example(example)
    side_px = side_px or _usual_side(examples)
    cuts, good_profiles = [], []
    # Good pictures go first: they show what stands out in this material and yet is no defect.
    order = sorted(range(len(examples)), key=lambda index: examples[index].label != GOOD)
    for done, index in enumerate(order, 1):
        example, label = examples[index], classes.index(examples[index].label)
        if is_crop(example.pixels, side_px):
            cuts.append(Cut(index, (0, 0), label))
        else:
            oddness = Oddness(example.pixels)
            places = oddness.places(side_px // 3)
            if not label:
                good_profiles += [oddness.profile(place) for place in places]
                cuts += [Cut(index, place, 0) for place in places]
            elif example.mask is not None and example.marked:
                cuts += [Cut(index, at, label * bad) for at, bad in _by_mask(example.mask, oddness, places, side_px)]
            else:
                cuts += [Cut(index, at, label) for at in _least_usual(oddness, places, good_profiles, side_px)]
        progress("Cutting crops", done / len(order))
    return Crops(examples, classes, side_px, cuts)


def _usual_side(examples: Sequence[Example]) -> int:
    shorter = np.quantile([min(example.pixels.shape[:2]) for example in examples], 0.1, method="lower")
    return min(USUAL_CROP_PX, int(shorter) // 16 * 16)


def _by_mask(mask: NDArray[Any], oddness: Oddness, places: list[Place], side_px: int) -> Iterator[tuple[Place, bool]]:
    """Places, each with whether it is the defect. A crop that only grazes the defect is neither, and is left out."""
    flags: Any = (mask != 0).view(np.uint8)
    row, column = divmod(int(flags.argmax()), flags.shape[1])
    peaks = oddness.places(side_px // 6, cv2.dilate(flags, np.ones((9, 9), np.uint8))) or [(column, row)]
    held = {
        at: np.count_nonzero(crop_within(flags, at, side_px)) for at in (*peaks, *_around(peaks[0], side_px), *places)
    }
    enough = max(held.values()) / 4
    for place, area in held.items():
        if place in peaks or area >= enough:
            yield place, True
        elif not area:
            yield place, False


def _least_usual(oddness: Oddness, places: list[Place], good_profiles: list[Floats], side_px: int) -> list[Place]:
    """With no mask, the defect is taken to be what outdoes the good pictures' places most."""
    good = np.array(good_profiles[:: len(good_profiles) // _MOST_GOOD_PROFILES + 1] or [0 * oddness.profile(places[0])])
    odd = max(places, key=lambda at: np.square(np.maximum(oddness.profile(at) - good, 0)).sum(1).min())
    return [odd, *_around(odd, side_px)]


def _around(place: Place, side_px: int) -> list[Place]:
    """A detector's peak seldom lies just where ours does."""
    (x, y), step = place, side_px // 4
    return [(x - step, y), (x + step, y), (x, y - step), (x, y + step)]
