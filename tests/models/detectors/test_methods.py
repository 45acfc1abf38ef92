"""What is particular to nmf and bilateral."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from flawline_models.detectors.nmf.repeat import distance_matching, find_repeat
from flawline_models.errors import InputError
from flawline_models.evaluation.scoring import ScoringOptions
from flawline_models.evaluation.sets import read_split
from flawline_models.evaluation.trials import try_detector
from flawline_models.images import find_images, read_images
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector, teach
from tests.models.detectors.materials import check, grain, material, model, with_holes
from tests.needs import need_shared


def defects(taught, pixels):
    return Inspector([load_detector(taught)]).inspect(pixels).defects


def test_the_distance_matching_function_is_the_formula():
    piece = np.float32(check(0, 60, 80))
    expected = [np.square(piece[:, shift:] - piece[:, : 80 - shift]).mean() / (2 * piece.var()) for shift in range(42)]
    np.testing.assert_allclose(distance_matching([piece], 1), expected, rtol=1e-4)


@pytest.mark.parametrize("repeat", [(22, 27), (6, 9), (14.3, 40.6), (100, 64)])
def test_the_repeat_is_found_to_a_pixel(repeat):
    found = find_repeat([np.float32(check(seed, 256, 256, repeat)) for seed in range(2)])
    assert np.abs(np.subtract(found, repeat)).max() <= 1


def test_stripes_repeat_one_way():
    assert find_repeat([np.float32(check(0, repeat=(1e6, 18)))]) == (None, 18)


def test_nmf_says_when_there_is_no_repeat():
    with pytest.raises(InputError, match=r"no repeat.*'texture'"):
        teach([grain(seed) for seed in range(4)], "nmf")


def test_nmf_learns_from_one_picture_with_a_hole_in_it_and_still_finds_such_holes():
    taught = teach([with_holes(check(0, 512, 512), [(100, 100)])], "nmf")
    assert "22 px along the web and 27 px across" in taught.manifest.made["report"][0]
    assert len(defects(taught, with_holes(check(9), [(150, 120)]))) == 1


def test_nmf_learns_a_pattern_that_repeats_exactly():
    drawn = np.uint8(60 + 120 * ((np.indices((256, 256)) // 8).sum(0) % 2))
    taught = teach([drawn] * 2, "nmf")
    assert not defects(taught, drawn) and len(defects(taught, with_holes(drawn, [(130, 120)]))) == 1


@pytest.mark.parametrize("kind", ["nmf", "bilateral"])
class TestDefaultForms:
    @pytest.mark.parametrize("light", [0.8, 1.2])
    def test_a_change_of_light_is_no_defect(self, kind, light):
        assert not defects(model(kind), np.uint8(material(kind, 9) * light))

    def test_a_faint_running_line_never_becomes_normal(self, kind):
        web = material(kind, 9, 1200)
        web[:, 150:153] -= 16
        (line,) = defects(model(kind), web)
        assert line.label == "warp" and line.height >= 1150

    def test_a_colour_fault_that_grey_hides_is_found(self, kind):
        def dyed(seed):
            return np.uint8(material(kind, seed)[..., None] * np.array([1.2, 1.0, 0.7]))

        taught, faulty = teach([dyed(seed) for seed in range(4)], kind), dyed(9)
        faulty[100:140, 140:180] = faulty[100:140, 140:180] + np.array([-24, 12, 0])
        assert (
            np.abs(np.int16(cv2.cvtColor(faulty, cv2.COLOR_RGB2GRAY)) - cv2.cvtColor(dyed(9), cv2.COLOR_RGB2GRAY)).max()
            <= 1
        )
        assert not defects(taught, dyed(9)) and len(defects(taught, faulty)) == 1
        assert not defects(taught, material(kind, 9)), "a model of colour must take grey pictures too"


def test_bilaterals_default_finds_a_wrinkle_that_the_papers_form_smooths_away():
    wrinkled = np.uint8(grain(9) - cv2.line(np.zeros((256, 320)), (60, 40), (240, 210), 7, 8))
    assert len(defects(model("bilateral"), wrinkled)) == 1 and not defects(model("bilateral paper"), wrinkled)


def test_light_that_falls_off_towards_the_sides_is_no_stain():
    assert not defects(model("bilateral"), np.uint8(grain(9, 512, 1024) * (1 - 0.15 * np.linspace(-1, 1, 1024) ** 2)))


def test_running_a_detector_compiles_and_imports_only_what_it_needs(tmp_path):
    model("nmf").save(tmp_path / "nmf.flawline")
    script = f"""
import sys
from flawline_models import loading, model_file
loading.load_detector(model_file.read_model({str(tmp_path / "nmf.flawline")!r}))
assert not sys.modules["flawline_models.detectors.nmf.factoring"]._factor.signatures
assert not {{"sklearn", "onnx", "flawline_models.detectors.bilateral"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def figures_on(name, method, blocks=None):
    root = need_shared(f"data/{name}")
    taught = teach(read_images(find_images(root / "train/good")), method)
    return taught, try_detector(load_detector(taught), read_split(root, "test"), ScoringOptions(blocks=blocks)).figures


@pytest.mark.parametrize(("name", "repeat", "success"), [("hku-box", (24, 26), 0.973), ("hku-star", (16, 21), 0.982)])
def test_nmf_on_real_patterned_fabric(name, repeat, success):
    taught, figures = figures_on(name, "nmf", repeat)
    assert tuple(taught.parts.values["repeat_px"]) == repeat
    assert figures["block_success"] >= success and figures["block_found"] >= 0.9
    assert figures["found"] == figures["defects"]


def test_bilateral_on_real_leather():
    _, figures = figures_on("leather", "bilateral")
    assert figures["found"] >= 45 and figures["false_alarms"] <= 3 and figures["strays"] <= 35
