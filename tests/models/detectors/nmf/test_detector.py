"""What is particular to nmf."""

import subprocess
import sys

import numpy as np
import pytest

from flawline_models.errors import InputError
from flawline_models.loading import teach
from tests.models.detectors.materials import check, grain, model, with_holes
from tests.models.detectors.results import defects, figures_on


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


@pytest.mark.parametrize(("name", "repeat", "success"), [("hku-box", (24, 26), 0.973), ("hku-star", (16, 21), 0.982)])
def test_nmf_on_real_patterned_fabric(name, repeat, success):
    taught, figures = figures_on(name, "nmf", repeat)
    assert tuple(taught.data.values["repeat_px"]) == repeat
    assert figures["block_success"] >= success and figures["block_found"] >= 0.9
    assert figures["found"] == figures["defects"]
