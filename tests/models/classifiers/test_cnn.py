import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flawline_models.classifiers.cnn import detector, network
from flawline_models.classifiers.cnn.export import to_onnx
from flawline_models.classifiers.cnn.fitting import random_weights
from flawline_models.classifiers.cnn.jax_steps import Arrays
from flawline_models.classifiers.cnn.training import calibrate
from flawline_models.core.onnx_session import open_session
from flawline_models.core.strips import Strip
from flawline_models.inspector import Inspector
from flawline_models.loading import load_classifier, load_detector
from flawline_models.method import Runtime, Scale
from tests.models.classifiers.samples import model, paint, weave

FORMS = ("default", "paper")
PLANTED = {"hole": (60, 64), "warp": (250, 190), "weft": (120, 320)}


def web(lines=417, width=333):
    pixels = weave(9)[:lines, :width]
    for kind, place in PLANTED.items():
        pixels = paint(pixels, kind, *place)[0]
    return pixels


@pytest.mark.parametrize("form", FORMS)
def test_the_onnx_graphs_compute_what_jax_trains(form):
    import jax

    # The default is tried on a crop that is larger than a cell's surroundings.
    random, side = np.random.default_rng(0), 96 if form == "default" else 32
    layers = network.layers(form, 3, side)
    weights = {name: array + np.float32(0.01) for name, array in random_weights(layers, random).items()}
    detail, tone = (random.standard_normal((4, n, px, px), np.float32) for n, px in ((1, side), (3, side // 4)))

    @jax.jit
    def run(detail, tone):
        steps = Arrays(layers, weights)
        cells = network.trunk(steps, form, detail.transpose(0, 2, 3, 1), tone.transpose(0, 2, 3, 1))
        return network.crop_head(steps, form, cells), network.cell_head(steps, form, cells), steps.statistics

    *outputs, statistics = jax.tree.map(np.asarray, run(detail, tone))
    for head, expected in zip((network.crop_head, network.cell_head), outputs, strict=True):
        session = open_session(to_onnx(form, layers, weights | statistics, head), "cpu")
        (planes,) = session.run(None, {"detail": detail, "tone": tone})
        np.testing.assert_allclose(planes.transpose(0, 2, 3, 1), expected, rtol=1e-3, atol=1e-3)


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


def test_the_threshold_clears_good_material_and_is_never_below_even_odds():
    quiet = np.random.default_rng(0).normal(-6, 0.1, (40, 16, 16)).astype(np.float32)
    assert calibrate(list(quiet), 10, Scale())[1] == pytest.approx(0, abs=1e-5)
    restless = (quiet + 6) * 30 - 6
    assert calibrate(list(restless), 10, Scale())[1] > restless.max() > 0


@pytest.mark.parametrize("value", [-5, np.nan])
def test_too_little_good_material_for_a_threshold_is_reported(value):
    _, threshold, (advice,) = calibrate([np.full((4, 4), value, np.float32)], 10, Scale())
    assert threshold == 0
    assert "too little good material" in advice
