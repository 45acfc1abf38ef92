"""The path from pixels to defects, with a detector that flags whatever is bright."""

import numpy as np
import pytest

from flawline_models.core.classifier import Classification
from flawline_models.core.detector import BandStatus, Verdict
from flawline_models.core.findings import findings_from_map
from flawline_models.inspector import Inspector
from tests.models.overviews import plain_overview


class Between:
    context_lines, join_px = 16, (8, 8)

    def __init__(self, low=200, high=255):
        self._low, self._high = low, high

    def judge(self, strip):
        scores = 2 * ((strip.core >= self._low) & (strip.core <= self._high)).astype(np.float32)
        dark = [not strip.core[top : top + 32].any() for top in range(0, strip.lines, 32)]
        band_status = np.where(dark, BandStatus.DARK, BandStatus.OK).astype(np.uint8)
        spans, overview = np.zeros((0, 3), np.int32), plain_overview(strip.bands, strip.pixels.shape[1])
        return Verdict(findings_from_map(scores, 1, strip), scores, 1, band_status, spans, overview)


class Says:
    crop_px = 32

    def __init__(self, label):
        self._label = label

    def classify(self, crop):
        assert crop.shape == (32, 32) and crop[16, 16] == 255
        return Classification(self._label, 1.0)


def cloth():
    pixels = np.full((300, 100), 100, np.uint8)
    pixels[60:70, 20:30] = 255
    return pixels


def boxes(result):
    return [(box.x, box.y, box.width, box.height) for box in result.defects]


@pytest.mark.parametrize("strip_lines", [32, 64, 512])
def test_a_defect_across_a_strip_boundary_is_one_box(strip_lines):
    assert boxes(Inspector([Between()]).inspect(cloth(), strip_lines)) == [(20, 60, 10, 10)]


def test_findings_of_several_detectors_merge():
    pixels = cloth()
    pixels[60:70, 32:40] = 10
    assert boxes(Inspector([Between(), Between(1, 50)]).inspect(pixels)) == [(20, 60, 20, 10)]


@pytest.mark.parametrize(
    ("label", "good_removes", "labels"),
    [("oil", False, ["oil"]), ("good", False, ["spot"]), ("unknown", True, ["spot"]), ("good", True, [])],
)
def test_a_classifier_names_a_defect_and_removes_it_only_if_told_to(label, good_removes, labels):
    result = Inspector([Between()], Says(label), good_removes=good_removes).inspect(cloth(), 64)
    assert [box.label for box in result.defects] == labels


def test_lines_that_were_not_judged_lower_the_share_and_at_last_the_status():
    pixels = cloth()
    pixels[288:] = 0
    result = Inspector([Between()]).inspect(pixels)
    assert (result.status, result.inspected_share) == ("ok", pytest.approx(288 / 300))
    pixels[256:] = 0
    assert Inspector([Between()]).inspect(pixels).status == "dark"


@pytest.mark.parametrize(("shape", "words"), [((10, 100), "too small"), ((32, 40_000), "wider")])
def test_a_picture_outside_the_limits_is_not_judged(shape, words):
    result = Inspector([Between()]).inspect(np.ones(shape, np.uint8))
    assert words in result.status and result.inspected_share == 0
