"""Figures and recommendations, in words."""

from collections.abc import Sequence

from flawline_models.evaluation.comparing import MethodResult, recommend
from flawline_models.evaluation.figures import Figures
from flawline_models.evaluation.trials import DetectorTrial
from flawline_models.inspector import PictureStatus

_MEANINGS = {
    "found": ("Found", "of {defects} defective pictures have a fitting box on the defect"),
    "false_alarms": ("False alarms", "boxes on {good_images} good pictures"),
    "strays": ("Strays", "boxes on defective pictures that miss the mask"),
    "boxes": ("Boxes", "touch a mask; far more than were found means fragments"),
    "iou": ("Overlap", "median intersection over union of a box and its defect"),
    "auroc": ("AUROC", "how often a defect outscores a good picture"),
    "unseen": ("Unseen", "share of the pictures' area that was not judged"),
    "block_found": ("Blocks found", "share of the defective blocks that are flagged"),
    "block_success": ("Block success", "share of blocks judged rightly, at nine good to one defective"),
    "accuracy": ("Accuracy", "share of {images} pictures named rightly"),
    "balanced_accuracy": ("Balanced accuracy", "the same, with every class weighing alike"),
    "good_or_defect_accuracy": ("Good or defect", "share rightly told as good or defective"),
}
_FEW_PICTURES = 30


def explained(figures: Figures) -> list[tuple[str, str, str]]:
    """Each figure's title, value and meaning."""
    return [
        (title, number(figures[key]), meaning.format(**figures))
        for key, (title, meaning) in _MEANINGS.items()
        if key in figures
    ]


def number(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"


def caveats(trial: DetectorTrial) -> list[str]:
    """What the figures do not show by themselves."""
    counts = {
        "Defective pictures with no mask, in which any box counts as found": sum(
            not picture.scored.is_good and not picture.case.mask_file for picture in trial.pictures
        ),
        "Defective pictures left out because their mask is empty": len(trial.left_out),
        "Pictures that were mostly not judged, so that they could raise no alarm": sum(
            picture.status is not PictureStatus.OK for picture in trial.pictures
        ),
    }
    return [f"{text}: {count}." for text, count in counts.items() if count]


def advice(results: Sequence[MethodResult]) -> list[str]:
    sentences = []
    if choice := recommend(results, "detector"):
        best, equals = choice
        found, defects, alarms = (int(best.figures[key]) for key in ("found", "defects", "false_alarms"))
        result = f"found {found} of {defects}, with {alarms} false {'alarm' if alarms == 1 else 'alarms'}"
        if best.merit <= 0:
            sentences.append(f"No detector does well on this set. The least bad, {best.method}, {result}.")
        else:
            sentences.append(f"To find defects, use {best.method}: it {result}.{_equals(equals)}")
        if defects < _FEW_PICTURES:
            sentences.append(f"With only {defects} defects to find, a difference of one or two is chance.")
    if choice := recommend(results, "classifier"):
        best, equals = choice
        accuracy = best.figures["balanced_accuracy"]
        sentences.append(f"To name them, use {best.method}: its balanced accuracy is {accuracy:.2f}.{_equals(equals)}")
    return sentences


def _equals(equals: Sequence[MethodResult]) -> str:
    return f" About as accurate, but slower: {', '.join(each.method for each in equals)}." if equals else ""
