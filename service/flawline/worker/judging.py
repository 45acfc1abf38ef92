"""From a plan to an inspector, and from a strip to its verdict."""

from collections.abc import Callable

import numpy as np

from flawline.messages import BadMessage, Crop, Layout, ModelRef, Plan, StripHeader, Verdict
from flawline_models.classifier import cut_crop
from flawline_models.inspector import MAX_WIDTH_PX, Inspector
from flawline_models.loading import load_classifier, load_detector
from flawline_models.method import Runtime
from flawline_models.model_file import Model, parse_model
from flawline_models.stitching import strength
from flawline_models.strips import BAND_LINES, Strip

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


def judge(job: str, strip: Strip, inspector: Inspector, model: str) -> Verdict:
    judgement = inspector.judge(strip)
    leaders = inspector.leaders(judgement.findings)
    crops = []
    for leader in sorted(leaders, key=strength)[-MAX_PICTURES:]:
        row = int(leader.peak_y) - strip.first_line + strip.above
        crop = cut_crop(strip.pixels, int(leader.peak_x), row, PICTURE_PX)
        crops.append(Crop(judgement.findings.index(leader), Layout.of(crop), crop.tobytes()))
    sight, spans = judgement.sight.astype(np.uint8).tobytes(), judgement.spans.astype(np.int32).tobytes()
    return Verdict(job, model, judgement.findings, len(leaders), crops, sight, spans)
