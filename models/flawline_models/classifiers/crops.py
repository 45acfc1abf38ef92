"""The crops that a classifier is trained on, cut from labelled pictures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, SupportsIndex

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.saliency import Place, SaliencyMap, crop_within, is_crop
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import GOOD, Classifier
from flawline_models.core.strips import Pixels
from flawline_models.examples import Example, check_example, class_names
from flawline_models.method import Progress

Indices = NDArray[np.intp]

FOLDS = 5
USUAL_CROP_PX = 96
_RUNS_PER_FOLD = 3
_MOST_GOOD_PROFILES = 2000


class CropLocation(NamedTuple):
    """The index of a crop's picture, the crop's centre in it, and the index of its class."""

    picture: int
    place: Place
    label: int


@dataclass(frozen=True)
class Crops:
    examples: Sequence[Example]
    classes: list[str]
    """GOOD is class 0."""
    side_px: int
    locations: list[CropLocation]

    def __len__(self) -> int:
        return len(self.locations)

    def __getitem__(self, index: SupportsIndex) -> Pixels:
        location = self.locations[index]
        return crop_within(self.examples[location.picture].pixels, location.place, self.side_px)

    @property
    def labels(self) -> Indices:
        return np.array([location.label for location in self.locations])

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
        return self.picture_folds[[location.picture for location in self.locations]]

    def at_most(self, count: int, random: np.random.Generator) -> Crops:
        """Thinned by taking from the largest classes first."""
        labels, turns = self.labels, np.zeros(len(self))
        for label in range(len(self.classes)):
            turns[labels == label] = random.permutation(np.count_nonzero(labels == label))
        return replace(
            self, locations=[self.locations[index] for index in np.sort(np.argsort(turns, kind="stable")[:count])]
        )

    def features(self, measure: Callable[[Pixels], NDArray[Any]], progress: Progress) -> Floats:
        rows = []
        for index in range(len(self)):
            rows.append(measure(self[index]))
            progress("Measuring", len(rows) / len(self))
        return np.array(rows, np.float32)

    def reference_sample(self, classifier: Classifier) -> Pixels:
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
    locations, good_profiles = [], []
    # Good pictures go first: they show what stands out in this material and yet is no defect.
    order = sorted(range(len(examples)), key=lambda index: examples[index].label != GOOD)
    for done, index in enumerate(order, 1):
        example, label = examples[index], classes.index(examples[index].label)
        if is_crop(example.pixels, side_px):
            locations.append(CropLocation(index, (0, 0), label))
        else:
            saliency = SaliencyMap(example.pixels)
            places = saliency.places(side_px // 3)
            if not label:
                good_profiles += [saliency.profile(place) for place in places]
                locations += [CropLocation(index, place, 0) for place in places]
            elif example.mask is not None and example.marked:
                locations += [
                    CropLocation(index, at, label * bad)
                    for at, bad in _by_mask(example.mask, saliency, places, side_px)
                ]
            else:
                locations += [
                    CropLocation(index, at, label) for at in _most_novel(saliency, places, good_profiles, side_px)
                ]
        progress("Cutting crops", done / len(order))
    return Crops(examples, classes, side_px, locations)


def _usual_side(examples: Sequence[Example]) -> int:
    shorter = np.quantile([min(example.pixels.shape[:2]) for example in examples], 0.1, method="lower")
    return min(USUAL_CROP_PX, int(shorter) // 16 * 16)


def _by_mask(
    mask: NDArray[Any], saliency: SaliencyMap, places: list[Place], side_px: int
) -> Iterator[tuple[Place, bool]]:
    """Places, each with whether it shows the defect. A crop that barely touches the defect is left out."""
    flags: Any = (mask != 0).view(np.uint8)
    row, column = divmod(int(flags.argmax()), flags.shape[1])
    peaks = saliency.places(side_px // 6, cv2.dilate(flags, np.ones((9, 9), np.uint8))) or [(column, row)]
    held = {
        at: np.count_nonzero(crop_within(flags, at, side_px)) for at in (*peaks, *_around(peaks[0], side_px), *places)
    }
    enough = max(held.values()) / 4
    for place, area in held.items():
        if place in peaks or area >= enough:
            yield place, True
        elif not area:
            yield place, False


def _most_novel(saliency: SaliencyMap, places: list[Place], good_profiles: list[Floats], side_px: int) -> list[Place]:
    """With no mask, the defect is taken to be the place whose saliency most exceeds that of any good place."""
    good = np.array(
        good_profiles[:: len(good_profiles) // _MOST_GOOD_PROFILES + 1] or [0 * saliency.profile(places[0])]
    )
    novel = max(places, key=lambda at: np.square(np.maximum(saliency.profile(at) - good, 0)).sum(1).min())
    return [novel, *_around(novel, side_px)]


def _around(place: Place, side_px: int) -> list[Place]:
    """A detector's peak seldom lies just where ours does."""
    (x, y), step = place, side_px // 4
    return [(x - step, y), (x + step, y), (x, y - step), (x, y + step)]
