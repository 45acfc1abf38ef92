"""From a model set to an inspector, and from a strip to its verdict."""

from collections.abc import Callable
from dataclasses import replace

from flawline.config.model_set import ModelRef, ModelSet
from flawline.ipc.messages import MAX_HEADER_BYTES, BadMessage, StripHeader, StripResult
from flawline_models.core.stitching import strength
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.inspector import MAX_WIDTH_PX, Inspector, crop_at_peak
from flawline_models.loading import load_classifier, load_detector
from flawline_models.method import Runtime
from flawline_models.model_file import Model, parse_model

PICTURE_PX = 128
MAX_PICTURES = 8
"""For each strip of a source that cannot wait, so that a flood of defects does not delay the PLC."""
MAX_PICTURE_BYTES = MAX_HEADER_BYTES // 2
"""For each strip of one that can. The pictures must fit into one message with the verdict."""


def load_inspector(model_set: ModelSet, fetch: Callable[[str], bytes]) -> Inspector:
    """Each model is checked against its reference sample, which also warms it."""

    def model(reference: ModelRef) -> Model:
        return parse_model(fetch(reference.digest), reference.name)

    runtime = Runtime(model_set.sensitivity, model_set.provider)
    return Inspector(
        [load_detector(model(reference), runtime) for reference in model_set.detectors],
        load_classifier(model(model_set.classifier), runtime) if model_set.classifier else None,
        good_removes=model_set.good_removes,
    )


def unpack_strip(header: StripHeader, payload: bytes | memoryview) -> Strip:
    """The kernels check no bounds, so a strip that does not add up must not reach them."""
    strip = Strip(header.layout.read(payload), header.above, header.lines, header.first_line)
    if not strip.lines or strip.below < 0 or strip.first_line % BAND_LINES or strip.above > strip.first_line:
        raise BadMessage("the strip's lines do not add up")
    if strip.pixels.shape[1] > MAX_WIDTH_PX:
        raise BadMessage(f"the strip is wider than {MAX_WIDTH_PX} px")
    return strip


def judge(job: str, strip: Strip, inspector: Inspector, model: str, *, source_waits: bool = False) -> StripResult:
    verdict = inspector.judge(strip)
    strongest = inspector.strongest_findings(verdict.findings)
    most = MAX_PICTURE_BYTES // (PICTURE_PX**2 * strip.pixels[0, :1].nbytes) if source_waits else MAX_PICTURES
    indexes = {finding: index for index, finding in enumerate(verdict.findings)} if strongest else {}
    pictures = {
        indexes[finding]: crop_at_peak(strip, finding, PICTURE_PX)
        for finding in sorted(strongest, key=strength)[-most:]
    }
    return StripResult(job, replace(verdict, scores=verdict.scores[:0]), model, len(strongest), pictures)
