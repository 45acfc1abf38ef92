"""The default detector, taught on the simulated web."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import onnxruntime
import pytest
from scipy.stats import poisson

from flawline.config.articles import DEFAULT_RULES
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_models.calibration.budget import DEFAULT_BUDGET, area_m2
from flawline_models.core.strips import Strip
from flawline_models.detectors.texture import training
from flawline_models.detectors.texture.network import TextureNetwork, to_onnx
from flawline_models.detectors.texture.planes import MARGIN
from flawline_models.detectors.texture.preprocessing import Preprocessor
from flawline_models.detectors.texture.pretraining import made_up_material
from flawline_models.detectors.texture.stored import TextureValues
from flawline_models.errors import InputError
from flawline_models.images import find_images, read_image, read_images
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector, teach
from flawline_models.method import Runtime, Scale
from tests.needs import need_shared

WEBS = {
    "cloth": {"edges_mm": (14, 190)},
    "colour": {"colour": True},
    "hides": {"material": "leather", "edges_mm": (10, 195), "hide_mm": 300},
}
QUICK = {"steps": 150}
LEAST_STOP_SCORE = min(rule.min_score for rule in DEFAULT_RULES if rule.action == "stop" and rule.min_score)


def web(name="cloth", **keys):
    return SimulatedWeb(
        SimulatedSettings(
            **{"driver": "simulated", "width_px": 1024, "defects_per_m": 0, "seed": 3} | WEBS[name] | keys
        )
    )


def good_pictures(name="cloth"):
    return [web(name, seed=1).lines(index * 2100, 512) for index in range(16)]


@cache
def model(name="cloth"):
    return teach(good_pictures(name), settings=QUICK)


@cache
def inspector(name="cloth", sensitivity=1.0):
    return Inspector([load_detector(model(name), Runtime(sensitivity))])


def defects(pixels, name="cloth"):
    return inspector(name).inspect(pixels).defects


def overlap(a, b):
    both = max(0, min(a.x + a.width, b.x + b.width) - max(a.x, b.x)) * max(
        0, min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    )
    return both / (a.width * a.height + b.width * b.height - both)


def shaded(factor, rows, columns, lines=1024, name="cloth"):
    pixels = web(name).lines(0, lines).astype(np.float32)
    pixels[rows, columns] *= factor
    return pixels.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("kind", "label"),
    [("hole", "hole"), ("spot", "spot"), ("stain", "stain"), ("warp-line", "warp"), ("weft-bar", "weft")],
)
def test_each_planted_defect_is_one_tight_box_named_by_its_shape(kind, label):
    flawed = web(defects_per_m=6, defects=[kind])
    planted, found = flawed.planted(0, 5000), defects(flawed.lines(0, 5000))
    assert planted and [box.label for box in found] == [label] * len(planted)
    assert np.median([max(overlap(box, true) for box in found) for true in planted]) >= 0.45


def most_alarms_within_budget(pixels):
    """A detector that keeps the default budget raises more than this on so many pixels once in a hundred times."""
    return poisson.ppf(0.99, DEFAULT_BUDGET * area_m2(pixels, Scale()) / 100)


@pytest.mark.parametrize("name", WEBS)
def test_good_material_with_its_edges_and_background_keeps_the_budget(name):
    pixels = web(name).lines(0, 12_000)
    result = inspector(name).inspect(pixels)
    assert len(result.defects) <= most_alarms_within_budget(len(pixels) * pixels.shape[1]), result.defects
    assert not [box for box in result.defects if 32 <= box.y < len(pixels) - 40], "an alarm away from the breaks"
    assert all(box.score < LEAST_STOP_SCORE for box in result.defects)
    assert result.inspected_share > (0.6 if name == "hides" else 0.999)


@pytest.mark.parametrize("name", WEBS)
def test_where_strips_are_cut_changes_nothing(name):
    pixels = web(name, defects_per_m=14).lines(0, 2603)[:, :1001].copy()
    pixels[1500:1800] //= 8
    whole = inspector(name).inspect(pixels, 4096)
    assert len(whole.defects) >= 3
    for lines in (32, 160, 512):
        cut = inspector(name).inspect(pixels, lines)
        assert cut.defects == whole.defects
        np.testing.assert_array_equal(cut.scores, whole.scores)


def test_a_speck_of_a_few_pixels():
    [box] = defects(shaded(0.45, slice(500, 506), slice(400, 406)))
    assert abs(box.x - 400) <= 2 and abs(box.y - 500) <= 2 and max(box.width, box.height) <= 10


@pytest.mark.parametrize(("lines", "factor"), [(4, 0.9), (16, 1.06), (48, 0.94), (110, 0.92)])
def test_a_faint_full_width_bar(lines, factor):
    pixels = shaded(factor, slice(500, 500 + lines), slice(None))
    [box] = defects(np.where(pixels < 40, web().lines(0, 1024), pixels))
    assert box.label == "weft" and box.width > 600 and box.y < 500 + lines / 2 < box.y + box.height


@pytest.mark.parametrize(("width", "factor"), [(3, 0.6), (10, 0.8), (120, 0.8)])
def test_a_warp_fault_never_becomes_normal(width, factor):
    [box] = defects(shaded(factor, slice(None), slice(500, 500 + width), lines=10_000, name="colour"), "colour")
    assert box.label == "warp" and box.height > 9900 and box.x <= 500 + width / 2 <= box.x + box.width


def test_the_simulators_running_line_wanders_with_the_cloth_and_is_no_dirt():
    flawed = web(defects_per_m=0.4, defects=["running-line"])
    [true] = flawed.planted(0, 12_000)
    result = inspector().inspect(flawed.lines(0, 12_000))
    assert max(overlap(box, true) for box in result.defects) > 0.6 and not result.blind_areas


def test_a_large_soft_stain():
    y, x = np.ogrid[-512:512, -512:512]
    [box] = defects(shaded(1 - 0.13 * np.exp(-(x * x + y * y) / (2 * 60.0**2)), slice(None), slice(None)))
    assert box.label == "stain" and box.x < 512 < box.x + box.width and 60 < box.width < 320


def test_a_colour_fault_that_grey_does_not_show():
    good, pixels = (
        web("colour").lines(0, 1024),
        shaded((1.1, 0.967, 1.0), slice(400, 460), slice(300, 360), name="colour"),
    )
    assert (
        abs(np.diff([cv2.cvtColor(each[400:460, 300:360], cv2.COLOR_RGB2GRAY).mean() for each in (good, pixels)])) < 1
    )
    [box] = defects(pixels, "colour")
    assert box.label == "stain" and abs(box.x - 300) <= 16 and abs(box.width - 60) <= 32
    assert defects(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), "colour") == []


CHANGES = {
    "darker": lambda pixels: cv2.convertScaleAbs(pixels, alpha=0.8),
    "lighter": lambda pixels: cv2.convertScaleAbs(pixels, alpha=1.2),
    "slower": lambda pixels: cv2.resize(pixels, None, fx=1, fy=1.15),
    "faster": lambda pixels: cv2.resize(pixels, None, fx=1, fy=0.85),
    "shifted": lambda pixels: np.roll(pixels, 37, 1),
    "16 bits": lambda pixels: pixels.astype(np.uint16) * 257,
    "in colour": lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_same_defects_are_found_when_conditions_change(change):
    flawed = web(defects_per_m=6)
    pixels = flawed.lines(0, 5000)
    expected = [box.label for box in defects(pixels)]
    assert len(expected) == len(flawed.planted(0, 5000)) > 0
    assert [box.label for box in defects(CHANGES[change](pixels))] == expected


@pytest.mark.parametrize("start", [1000, 1024, 1045])
@pytest.mark.parametrize("trouble", ["wrong article", "dark"])
def test_another_article_or_a_dead_lamp_is_one_fault_and_no_defects(trouble, start):
    pixels = web().lines(0, 3000)
    pixels[start:] = pixels[start:] // 10 if trouble == "dark" else web(material="leather").lines(0, 3000 - start)
    result = inspector().inspect(pixels)
    assert (result.status, result.defects) == (trouble, [])
    assert start - 128 < result.inspected_share * 3000 <= start


def between_breaks(name, lengths):
    return [web(name).lines(300 * lines, lines)[:, : 1024 - lines % 19].copy() for lines in lengths]


@pytest.mark.parametrize("name", ["cloth", "colour"])
def test_slivers_between_breaks_raise_no_alarm(name):
    detector = load_detector(model(name))
    for pixels in between_breaks(name, range(1, 64)):
        assert [found for found in detector.judge(Strip.whole(pixels)).findings if found.score >= 1] == [], len(pixels)


@cache
def alarms_on_short_lengths():
    """The alarms on 68 lengths of good material between breaks, and their area in pixels."""
    lengths = (*range(64, 70), *range(70, 260, 7))
    pictures = [(pixels, name) for name in ("cloth", "colour") for pixels in between_breaks(name, lengths)]
    area = sum(len(pixels) * pixels.shape[1] for pixels, _ in pictures)
    return [box for pixels, name in pictures for box in defects(pixels, name)], area


def test_short_lengths_between_breaks_never_stop_the_machine():
    boxes, _ = alarms_on_short_lengths()
    assert [box for box in boxes if box.score >= LEAST_STOP_SCORE] == []


@pytest.mark.xfail(
    strict=True, reason="At a break the filters lack half their context, and false alarms exceed the budget."
)
def test_short_lengths_between_breaks_keep_the_budget():
    boxes, pixels = alarms_on_short_lengths()
    assert len(boxes) <= most_alarms_within_budget(pixels), boxes


def test_sensitivity_multiplies_the_scores_of_defects():
    pixels = shaded(0.45, slice(500, 506), slice(400, 406))
    assert inspector(sensitivity=1.1).inspect(pixels).defects[0].score == pytest.approx(1.1 * defects(pixels)[0].score)
    assert inspector(sensitivity=0.3).inspect(pixels).defects == []


def test_a_few_unnoticed_defects_in_the_good_material_do_not_blind_it():
    images = good_pictures()
    images[3][100:130, 300:330] //= 4
    images[8][:, 600:606] //= 2
    images[12][300:380, 400:470] //= 2
    taught = teach(images, settings=QUICK)
    assert "taken for defects that nobody noticed" in taught.manifest.made["report"][1]
    flawed = web(defects_per_m=6)
    pixels = flawed.lines(0, 5000)
    pixels[50:56, 400:406] //= 2
    assert len(Inspector([load_detector(taught)]).inspect(pixels).defects) == len(flawed.planted(0, 5000)) + 1


def test_the_report_and_the_thresholds_follow_material_and_budget():
    assert model("colour").manifest.made["report"][-1] == "This is enough material for a sound threshold."
    strict, lax = (
        teach(good_pictures()[:2], settings={"steps": 1, "false_alarms_per_100_m2": budget}) for budget in (1, 1000)
    )
    assert "for 1 false alarms per 100 m²" in strict.manifest.made["report"][0]
    assert "little material" in strict.manifest.made["report"][-1]
    gains = [TextureValues(**each.data.values).gains["speck"][1].factor for each in (strict, lax)]
    assert gains[1] > 1.1 * gains[0]


def test_the_smallest_pictures_are_taught_or_refused_in_words():
    picture = made_up_material(np.random.default_rng(0))
    assert Inspector([load_detector(teach([picture], settings={"steps": 1}))]).inspect(picture).status == "ok"
    for pictures in ([picture[:20, :20]], [picture[:64, :64]], [picture[:3]] * 9):
        with pytest.raises(InputError, match="too little material"):
            teach(pictures, settings={"steps": 1})


def test_teaching_may_mix_grey_and_colour_and_bit_depths():
    images = good_pictures("colour")[:4]
    images[1], images[2] = cv2.cvtColor(images[1], cv2.COLOR_RGB2GRAY), images[2].astype(np.uint16) * 257
    mixed = Inspector([load_detector(teach(images, settings={"steps": 1}))])
    assert [mixed.inspect(image).status for image in images] == ["ok"] * 4


def test_a_model_with_a_filter_of_the_wrong_size_is_refused():
    data = model().data
    damaged = replace(model(), data=replace(data, arrays=data.arrays | {"speck": np.zeros((1, 1, 1), np.float32)}))
    with pytest.raises(InputError, match="Teach or train it again"):
        load_detector(damaged)


def planes_of(pixels):
    article = TextureValues(**model("colour").data.values)
    return Preprocessor(article.material, article.limits).prepare(Strip.whole(pixels)).planes


def test_the_exported_network_is_the_trained_one():
    weights, planes = training.starting_weights(), planes_of(web("colour").lines(0, 96))
    expected = np.asarray(training.logits(weights, planes.detail[None]))[
        0, MARGIN // 4 : -MARGIN // 4, MARGIN // 4 : -MARGIN // 4
    ]
    np.testing.assert_allclose(TextureNetwork(to_onnx(weights), "cpu").logits(planes), expected, atol=1e-3)


def test_the_fixed_shape_of_a_gpu_is_warm_and_gives_the_same_logits(monkeypatch):
    shapes, run = [], onnxruntime.InferenceSession.run
    graph = model("colour").data.graphs["network"]
    views = [planes_of(web("colour", width_px=width).lines(0, lines)) for lines, width in ((700, 5000), (40, 300))]
    expected = [TextureNetwork(graph, "cpu").logits(planes) for planes in views]
    monkeypatch.setattr(
        onnxruntime.InferenceSession,
        "run",
        lambda self, names, feed: shapes.append(feed["detail"].shape) or run(self, names, feed),
    )
    fixed = TextureNetwork(graph, "cpu", fixed_shape=True)
    assert len(shapes) == 1
    for planes, logits in zip(views, expected, strict=True):
        np.testing.assert_allclose(fixed.logits(planes), logits, atol=1e-4)
    assert len(set(shapes)) == 1


@pytest.mark.parametrize("provider", ["cuda", "tensorrt"])
@pytest.mark.parametrize("gpu_build", [False, True])
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_asking_for_a_gpu_and_getting_the_cpu_is_an_error(provider, gpu_build, monkeypatch):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this is the GPU build of ONNX Runtime")
    taught = model()
    if gpu_build:
        listed = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(InputError, match="would run on the CPU"):
        load_detector(taught, Runtime(provider=provider))


def test_running_a_model_imports_no_training_library(tmp_path):
    model().save(path := tmp_path / "web.flawline")
    code = (
        "import sys; from flawline_models import loading, model_file;"
        "loading.load_detector(model_file.read_model(sys.argv[1])); print({'jax', 'optax', 'onnx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "set()"


def test_real_cloth():
    folder = need_shared("data/aitex-02")
    real = Inspector([load_detector(teach(read_images(find_images(folder / "train/good")), settings=QUICK))])
    found = {file: real.inspect(read_image(file)).defects for file in find_images(folder / "test")}
    assert sum(len(boxes) for file, boxes in found.items() if file.parent.name == "good") <= 1
    hits = 0
    for file, boxes in found.items():
        if file.parent.name != "good":
            mask = read_image(folder / "ground_truth" / file.parent.name / f"{file.stem}_mask.png")
            hits += any(mask[box.y : box.y + box.height, box.x : box.x + box.width].any() for box in boxes)
    assert hits >= 21
