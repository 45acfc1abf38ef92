"""The evaluation as one HTML file that needs nothing else."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from flawline.cli.evaluation.wording import caveats, explained
from flawline.quality.templating import templates
from flawline_models.evaluation.figures import curve, detection_figures, point_at
from flawline_models.evaluation.sets import Case
from flawline_models.evaluation.trials import ClassifierTrial, DetectorTrial, PictureResult
from flawline_models.images import encode_image, to_8_bit
from flawline_models.inspector import Box, PictureStatus

_SENSITIVITIES = (0.5, 0.7, 0.85, 1.0, 1.2, 1.5, 2.0)
_MAX_OTHERS = 120
"""Every miss is shown, but only this many false alarms, strays or wrong names."""
_VIEW_PX, _MAX_VIEW_PX, _MARGIN_PX = 160, 480, 24
_MASK_COLOUR, _BOX_COLOUR = (0, 200, 255), (255, 40, 40)


@dataclass(frozen=True)
class Card:
    name: str
    text: str
    picture: str
    """A data URL."""


def detector_page(trial: DetectorTrial, title: str, sensitivity: float) -> str:
    scored, labels = trial.scored, sorted({each.case.label for each in trial.pictures if not each.scored.is_good})
    misses = [each for each in trial.pictures if not each.scored.is_good and not each.scored.found]
    sections = [
        ("Misses", len(misses), [_miss(each) for each in sorted(misses, key=lambda each: -each.scored.peak)]),
        _strays("False alarms", [each for each in trial.pictures if each.scored.is_good]),
        _strays("Strays", [each for each in trial.pictures if not each.scored.is_good]),
    ]
    return _render(
        title=title,
        figures=trial.figures,
        caveats=caveats(trial),
        curve=curve(scored),
        now=point_at(scored, 1.0),
        sensitivity=sensitivity,
        settings=[(other, point_at(scored, sensitivity / other)) for other in sorted({*_SENSITIVITIES, sensitivity})],
        classes={
            label: detection_figures([each.scored for each in trial.pictures if each.case.label == label])
            for label in labels
        },
        sections=sections,
    )


def classifier_page(trial: ClassifierTrial, title: str) -> str:
    pairs = list(zip(trial.cases, trial.classifications, strict=True))
    wrong = sorted((pair for pair in pairs if pair[0].label != pair[1].label), key=lambda pair: -pair[1].confidence)
    cards = [
        Card(
            case.name,
            f"Named {classification.label}, with a confidence of {classification.confidence:.2f}.",
            _picture(case),
        )
        for case, classification in wrong[:_MAX_OTHERS]
    ]
    labels = sorted({case.label for case in trial.cases})
    return _render(
        title=title,
        figures=trial.figures,
        caveats=[],
        labels=labels,
        guesses=labels + sorted({classification.label for classification in trial.classifications} - set(labels)),
        confusion=Counter((case.label, classification.label) for case, classification in pairs),
        sections=[("Wrong names", len(wrong), cards)],
    )


def _render(**values: object) -> str:
    return templates().get_template("cli/evaluation/templates/evaluation.html").render(explained=explained, **values)


def _miss(picture: PictureResult) -> Card:
    scored = picture.scored
    if scored.touching:
        text = "Its box is far larger than the defect."
    elif picture.status is not PictureStatus.OK:
        text = f"Not judged: {picture.status}."
    elif scored.peak < -1e20:
        text = "Not judged: it lies at or beyond the material's edge."
    else:
        text = f"Its highest score is {scored.peak:.2f}."
    return Card(picture.case.name, text, _picture(picture.case, scored.touching + scored.strays, *scored.touching[:1]))


def _strays(title: str, pictures: Sequence[PictureResult]) -> tuple[str, int, list[Card]]:
    boxes = sorted(((box, each.case) for each in pictures for box in each.scored.strays), key=lambda b: -b[0].score)
    cards = [
        Card(case.name, f"A {box.label} at {box.x}, {box.y}, scoring {box.score:.2f}.", _picture(case, [box], box))
        for box, case in boxes[:_MAX_OTHERS]
    ]
    return title, len(boxes), cards


def _picture(case: Case, boxes: Sequence[Box] = (), subject: Box | None = None) -> str:
    """The part around the subject, or else around the mask. Outlines stand off, so that they hide nothing."""
    pixels, mask = case.read()
    marked = np.zeros(pixels.shape[:2], np.uint8) if mask is None else mask.view(np.uint8)
    if subject is None:
        x, y, width, height = cv2.boundingRect(marked if marked.any() else marked + 1)
        subject = Box(x, y, width, height, 0, "")
    rows, columns = _span(subject.y, subject.height, len(pixels)), _span(subject.x, subject.width, pixels.shape[1])
    view = np.atleast_3d(to_8_bit(pixels[rows, columns]))
    zoom = min(2.0, _MAX_VIEW_PX / max(view.shape[:2]))
    size = max(1, round(view.shape[1] * zoom)), max(1, round(len(view) * zoom))
    canvas = cv2.resize(view.repeat(3 // view.shape[2], 2), size, interpolation=cv2.INTER_AREA)
    shown = cv2.resize(marked[rows, columns].astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0
    outline = cv2.dilate(shown.view(np.uint8), np.ones((11, 11), np.uint8))
    cv2.drawContours(canvas, cv2.findContours(outline, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], -1, _MASK_COLOUR)
    for box in (replace(box, x=box.x - columns.start, y=box.y - rows.start) for box in boxes):
        corners = np.array([(box.x, box.y), (box.x + box.width, box.y + box.height)]) * zoom + [[-3], [3]]
        cv2.rectangle(canvas, *corners.round().astype(int).tolist(), _BOX_COLOUR)  # type: ignore[call-overload]
    return "data:image/jpeg;base64," + base64.b64encode(encode_image(canvas, ".jpg")).decode()  # type: ignore[arg-type]


def _span(start: int, size: int, limit: int) -> slice:
    length = min(limit, max(_VIEW_PX, size + 2 * _MARGIN_PX))
    first = max(0, min(start + (size - length) // 2, limit - length))
    return slice(first, first + length)
