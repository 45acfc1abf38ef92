"""From a model to something that runs, checked against its reference sample; and from teaching to a model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import Classifier
from flawline_models.core.detector import Detector
from flawline_models.core.strips import MAX_CONTEXT_LINES, Pixels, Strip
from flawline_models.errors import InputError
from flawline_models.material.warm_up import warm_up
from flawline_models.method import (
    METHODS,
    ClassifierMethod,
    DetectorMethod,
    FitResult,
    Progress,
    Runtime,
    Scale,
    method_module,
    no_progress,
    parse_settings,
)
from flawline_models.model_file import Manifest, Model

TOLERANCE = 0.05
"""Room for another processor's rounding, in units of the alarm threshold or of confidence."""


def teach(
    images: Sequence[Pixels],
    method: str = "texture",
    scale: Scale = Scale(),  # noqa: B008
    settings: Mapping[str, object] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Learn an article from pictures of good material."""
    module: DetectorMethod = method_module(method, "detector")
    if not hasattr(module, "teach"):
        raise InputError(f"'{method}' cannot be taught from good material alone. Use the method 'texture'.")
    if not images:
        raise InputError("There is nothing to teach from. Give pictures of good material.")
    chosen = parse_settings(module.Settings, settings or {})
    fit = module.teach(images, chosen, scale, progress)
    pixels = sum(image.shape[0] * image.shape[1] for image in images)
    return build_model(method, fit, scale, {"images": len(images), "pixels": pixels, "settings": chosen.model_dump()})


def build_model(method: str, fit: FitResult, scale: Scale, made: Mapping[str, object]) -> Model:
    """The model that holds a fit, how it was made, and its result on the fit's sample."""
    roles = METHODS[method][1]
    scores = classification = None
    if "detector" in roles:
        detector = method_module(method, "detector").load_detector(fit.data, Runtime())
        scores = detector.judge(Strip.whole(fit.sample)).scores
    else:
        classification = method_module(method, "classifier").load_classifier(fit.data, Runtime()).classify(fit.sample)
    manifest = Manifest(
        method=method,
        mm_per_px=scale.mm_per_px,
        mm_per_line=scale.mm_per_line,
        made={
            "at": datetime.now(UTC).isoformat(timespec="seconds"),
            "flawline": version("flawline"),
            **made,
            "report": fit.report,
        },
        values=fit.data.values,
        reference_label=classification and classification.label,
        reference_confidence=classification and classification.confidence,
    )
    return Model(manifest, fit.data, fit.sample, scores)


def load_detector(model: Model, runtime: Runtime = Runtime()) -> Detector:  # noqa: B008
    """A warm detector that has given the stored result for the model's reference sample."""
    with _blamed_on(model):
        module: DetectorMethod = method_module(model.manifest.method, "detector")
        detector = module.load_detector(model.data, replace(runtime, sensitivity=1.0))
        scores, expected = detector.judge(Strip.whole(model.sample)).scores, model.reference_scores
        if expected is None or scores.shape != expected.shape or detector.context_lines > MAX_CONTEXT_LINES:
            raise _mismatch()
        if not _agrees(scores, expected, model.manifest.version):
            raise _mismatch()
        warm_up(model.sample.dtype)
        return detector if runtime.sensitivity == 1 else module.load_detector(model.data, runtime)


def load_classifier(model: Model, runtime: Runtime = Runtime()) -> Classifier:  # noqa: B008
    """A warm classifier that has given the stored result for the model's reference sample."""
    with _blamed_on(model):
        module: ClassifierMethod = method_module(model.manifest.method, "classifier")
        classifier = module.load_classifier(model.data, runtime)
        if model.reference_scores is not None:
            load_detector(model, runtime)
            return classifier
        classification, manifest = classifier.classify(model.sample), model.manifest
        if classification.label != manifest.reference_label:
            raise _mismatch()
        if abs(classification.confidence - (manifest.reference_confidence or 0)) > TOLERANCE:
            raise _mismatch()
        return classifier


def _agrees(scores: Floats, expected: Floats, version: int) -> bool:
    if version == 1:  # Its scores were stored under other rules for selvedges and for the rims of hides.
        apart = np.abs(scores - expected)
        return bool(np.isnan(apart).all() or np.nanmedian(apart) <= 2 * TOLERANCE)
    # A cell on the verge of a detector's inner threshold may fall either way on another processor.
    return bool(np.isclose(scores, expected, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True).mean() >= 0.98)


def _mismatch() -> InputError:
    return InputError("it no longer gives the stored result for its reference sample. Teach or train it again.")


@contextmanager
def _blamed_on(model: Model) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{model.name}: {error}") from error
    except Exception as error:  # A file's parts can be wrong in any way, and ONNX Runtime's errors share no base.
        raise InputError(f"{model.name}: this model cannot run ({error!r}). Teach or train it again.") from error
