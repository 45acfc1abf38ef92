"""From a plan to an inspector, and from a strip to its verdict."""

from collections.abc import Callable

import numpy as np

from flawline.ipc.messages import BadMessage, Crop, Layout, ModelRef, Plan, StripHeader, StripResult
from flawline_models.core.classifier import cut_crop
from flawline_models.core.stitching import strength
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.inspector import MAX_WIDTH_PX, Inspector
from flawline_models.loading import load_classifier, load_detector
from flawline_models.method import Runtime
from flawline_models.model_file import Model, parse_model

PICTURE_PX = 128
MAX_PICTURES = 8


def load_plan(plan: Plan, fetch: Callable[[str], bytes]) -> Inspector:
    """Each model is checked against its reference sample, which also warms it."""

    def model(reference: ModelRef) -> Model:
        return parse_model(fetch(reference.digest), reference.name)

    runtime = Runtime(plan.sensitivity, plan.provider)
    return Inspector(
        [load_detector(model(reference), runtime) for reference in plan.detectors],
        load_classifier(model(plan.classifier), runtime) if plan.classifier else None,
        good_removes=plan.good_removes,
    )


def unpack_strip(header: StripHeader, payload: bytes | memoryview) -> Strip:
    """The kernels check no bounds, so a strip that does not add up must not reach them."""
    strip = Strip(header.layout.read(payload), header.above, header.lines, header.first_line)
    if not strip.lines or strip.below < 0 or strip.first_line % BAND_LINES or strip.above > strip.first_line:
        raise BadMessage("the strip's lines do not add up")
    if strip.pixels.shape[1] > MAX_WIDTH_PX:
        raise BadMessage(f"the strip is wider than {MAX_WIDTH_PX} px")
    return strip


def judge(job: str, strip: Strip, inspector: Inspector, model: str) -> StripResult:
    verdict = inspector.judge(strip)
    leaders = inspector.leaders(verdict.findings)
    crops = []
    for leader in sorted(leaders, key=strength)[-MAX_PICTURES:]:
        row = int(leader.peak_y) - strip.first_line + strip.above
        crop = cut_crop(strip.pixels, int(leader.peak_x), row, PICTURE_PX)
        crops.append(Crop(verdict.findings.index(leader), Layout.of(crop), crop.tobytes()))
    band_status, spans = verdict.band_status.astype(np.uint8).tobytes(), verdict.spans.astype(np.int32).tobytes()
    return StripResult(job, model, verdict.findings, len(leaders), crops, band_status, spans)
