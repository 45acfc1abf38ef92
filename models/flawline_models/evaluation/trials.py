"""Running a model over the test pictures of a set."""

from collections.abc import Sequence
from dataclasses import dataclass

from flawline_models.core.classifier import GOOD, Classification, Classifier
from flawline_models.core.detector import Detector
from flawline_models.errors import InputError
from flawline_models.evaluation.figures import Figures, detection_figures, naming_figures
from flawline_models.evaluation.scoring import PictureScore, ScoringOptions, score_picture
from flawline_models.evaluation.sets import Case
from flawline_models.examples import check_pixels
from flawline_models.images import read_image
from flawline_models.inspector import Inspector, PictureStatus
from flawline_models.method import Progress, no_progress
from flawline_models.naming import classify_picture


@dataclass(frozen=True, slots=True)
class PictureResult:
    case: Case
    status: PictureStatus
    scored: PictureScore


@dataclass(frozen=True)
class DetectorTrial:
    pictures: list[PictureResult]
    left_out: list[Case]
    """Defective pictures whose mask is empty."""

    @property
    def scored(self) -> list[PictureScore]:
        return [picture.scored for picture in self.pictures]

    @property
    def figures(self) -> Figures:
        return detection_figures(self.scored)


@dataclass(frozen=True)
class ClassifierTrial:
    cases: Sequence[Case]
    classifications: list[Classification]

    @property
    def figures(self) -> Figures:
        return naming_figures(
            [case.label for case in self.cases], [classification.label for classification in self.classifications]
        )


def try_detector(
    detector: Detector,
    cases: Sequence[Case],
    options: ScoringOptions = ScoringOptions(),  # noqa: B008
    progress: Progress = no_progress,
) -> DetectorTrial:
    inspector, pictures, left_out = Inspector([detector]), [], []
    for done, case in enumerate(cases, 1):
        pixels, mask = case.read()
        if options.from_column >= pixels.shape[1]:
            raise InputError(f"{case.file}: this picture is {pixels.shape[1]} px wide. Give a lower --from-column.")
        result = inspector.inspect(pixels)
        if scored := score_picture(result, pixels.shape, case.label == GOOD, mask, options):
            pictures.append(PictureResult(case, result.status, scored))
        else:
            left_out.append(case)
        progress("Inspecting", done / len(cases))
    return DetectorTrial(pictures, left_out)


def try_classifier(classifier: Classifier, cases: Sequence[Case], progress: Progress = no_progress) -> ClassifierTrial:
    classifications = []
    for case in cases:
        check_pixels(pixels := read_image(case.file), str(case.file))
        classifications.append(classify_picture(classifier, pixels))
        progress("Classifying", len(classifications) / len(cases))
    return ClassifierTrial(cases, classifications)
