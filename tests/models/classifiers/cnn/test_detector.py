import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flawline_models.classifiers.cnn import detector
from flawline_models.core.strips import Strip
from flawline_models.inspector import Inspector
from flawline_models.loading import load_classifier, load_detector
from flawline_models.method import Runtime
from tests.models.classifiers.samples import model, paint, weave

FORMS = ("default", "paper")
PLANTED = {"hole": (60, 64), "warp": (250, 190), "weft": (120, 320)}


def web(lines=417, width=333):
    pixels = weave(9)[:lines, :width]
    for kind, place in PLANTED.items():
        pixels = paint(pixels, kind, *place)[0]
    return pixels


def holds(box, x, y):
    return box.x <= x < box.x + box.width and box.y <= y < box.y + box.height


def test_it_finds_and_names_each_defect_once_and_nothing_on_good_material_in_any_usual_light():
    inspector = Inspector([load_detector(model("cnn"))], load_classifier(model("cnn")))
    for box, (kind, place) in zip(inspector.inspect(web()).defects, PLANTED.items(), strict=True):
        assert holds(box, *place) and box.label == kind and box.width * box.height < 4000
    for light in (0.7, 1, 1.2):
        good = inspector.inspect(np.clip(weave(9)[:512] * light, 0, 255).astype(np.uint8))
        assert (good.status, good.defects) == ("ok", [])


def test_the_papers_form_flags_the_patches_around_each_defect():
    inspector = Inspector([load_detector(model("cnn", "paper"))])
    boxes = inspector.inspect(web()).defects
    assert all(any(holds(box, *place) for box in boxes) for place in PLANTED.values())
    assert not inspector.inspect(weave(9)[:512]).defects


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=8)
@given(bands=st.integers(1, 9), tile_px=st.sampled_from([64, 112, 256]), lines=st.integers(330, 420), rgb=st.booleans())
def test_neither_strips_nor_tiles_change_the_scores_or_the_defects(form, bands, tile_px, lines, rgb):
    pixels = paint(weave(9, True), "hole", 64, 96)[0][:lines, :203] if rgb else web(lines)
    inspector = Inspector([load_detector(model("cnn", form))], load_classifier(model("cnn", form)))
    whole = inspector.inspect(pixels, 512)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(detector, "TILE_PX", tile_px)
        cut = inspector.inspect(pixels, 32 * bands)
    assert whole.defects
    assert cut.defects == whole.defects
    np.testing.assert_array_equal(cut.scores, whole.scores)


def test_sensitivity_multiplies_the_scores():
    plain, keen = (load_detector(model("cnn"), Runtime(gain)).judge(Strip.whole(web())).scores for gain in (1, 2))
    np.testing.assert_allclose(keen, 2 * plain, atol=1e-5)


def test_darkness_is_not_judged():
    result = Inspector([load_detector(model("cnn"))]).inspect(web() // 20)
    assert (result.status, result.inspected_share, result.defects) == ("dark", 0, [])
