"""Trying every method that suits a set, and recommending one for each role."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from flawline_models import loading, training
from flawline_models.core.classifier import GOOD
from flawline_models.core.strips import Pixels
from flawline_models.errors import InputError
from flawline_models.evaluation.figures import Figures
from flawline_models.evaluation.scoring import ScoringOptions
from flawline_models.evaluation.sets import read_split
from flawline_models.evaluation.timing import QUIET, classifier_ms, detector_mpx_s
from flawline_models.evaluation.trials import try_classifier, try_detector
from flawline_models.examples import Example, class_names, read_examples
from flawline_models.images import read_images
from flawline_models.method import METHODS, ModelRole, Progress, Scale, no_progress
from flawline_models.model_file import Model

LEARNT = tuple(method for method in METHODS if method != "imported")
_TIMED_WIDTH_PX = 2048


@dataclass(frozen=True)
class MethodResult:
    method: str
    role: ModelRole
    model: Model
    figures: Figures
    learning_s: float
    speed: float
    """A detector's MPx/s or a classifier's crops a second, on one core."""

    @property
    def merit(self) -> float:
        """In pictures. A false alarm costs as much as a miss; a stray half as much, as many are unmarked faults."""
        if self.role == "classifier":
            return self.figures["balanced_accuracy"] * self.figures["images"]
        return self.figures["found"] - self.figures["false_alarms"] - self.figures["strays"] / 2


@dataclass(frozen=True)
class Unsuited:
    method: str
    reason: str


class Comparison:
    """Methods learn from the set's train split, with their default settings, and are judged on its test split."""

    def __init__(self, root: Path, scale: Scale, options: ScoringOptions, progress: Progress = no_progress) -> None:
        self._root, self._scale, self._options, self._progress = root, scale, options, progress
        self._train, self._test = read_split(root, "train"), read_split(root, "test")
        if all(case.label != GOOD for case in self._train):
            raise InputError(f"{root / 'train'}: there is no folder '{GOOD}'. Add it, with pictures of good material.")
        if all(case.label == GOOD for case in self._test):
            raise InputError(f"{root / 'test'}: there are no defects to find. Add a folder for each class of defect.")

    def run(self, methods: Sequence[str] = LEARNT) -> Iterator[MethodResult | Unsuited]:
        if unknown := [method for method in methods if method not in LEARNT]:
            raise InputError(f"'{unknown[0]}' is not a method to compare. Use any of: {', '.join(LEARNT)}.")
        # A file that cannot be read is the set's fault, and must not pass as a reason against each method.
        for case in (*self._train, *self._test):
            case.read()
        for method in dict.fromkeys(methods):
            progress, start = partial(self._show, method), time.process_time()
            try:
                model = self._learn(method, progress)
            except InputError as error:
                yield Unsuited(method, str(error))
                continue
            learning_s = time.process_time() - start
            for role in METHODS[method][1]:
                yield MethodResult(
                    method, role, model, self._judge(model, role, progress), learning_s, _speed(model, role)
                )

    def _learn(self, method: str, progress: Progress) -> Model:
        if "classifier" not in METHODS[method][1]:
            return loading.teach(self._good, method, self._scale, progress=progress)
        if all(case.label == GOOD for case in self._train):
            raise InputError("It learns from pictures of defects, and the train folder holds none.")
        class_names([case.label for case in self._train])
        return training.train(self._examples, method, self._scale, progress=progress)

    def _judge(self, model: Model, role: ModelRole, progress: Progress) -> Figures:
        if role == "detector":
            return try_detector(loading.load_detector(model), self._test, self._options, progress).figures
        return try_classifier(loading.load_classifier(model), self._test, progress).figures

    @cached_property
    def _good(self) -> list[Pixels]:
        return read_images([case.file for case in self._train if case.label == GOOD])

    @cached_property
    def _examples(self) -> list[Example]:
        has_masks = any(case.mask_file for case in self._train)
        return read_examples(self._root / "train", self._root / "ground_truth" if has_masks else None)

    def _show(self, method: str, stage: str, share: float) -> None:
        self._progress(f"{method}: {stage}", share)


def recommend(results: Sequence[MethodResult], role: ModelRole) -> tuple[MethodResult, list[MethodResult]] | None:
    """The fastest of those within one picture, or one in a hundred, of the most accurate; and the others of these."""
    candidates = [each for each in results if each.role == role]
    if not candidates:
        return None
    best = max(each.merit for each in candidates)
    equals = [each for each in candidates if each.merit >= best - max(1.0, best / 100)]
    first, *others = sorted(equals, key=lambda each: -each.speed)
    return first, others


def _speed(model: Model, role: ModelRole) -> float:
    if role == "detector":
        return detector_mpx_s(loading.load_detector(model, QUIET), model.sample, _TIMED_WIDTH_PX)
    return 1000 / classifier_ms(loading.load_classifier(model), model.sample)
