"""`flawline train` and `classify`, and trained models in a running line."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
from typer.testing import CliRunner

from flawline.cli.main import build_app
from flawline_models.errors import InputError
from flawline_models.images import write_image
from tests.models.classifiers.samples import METHODS, examples, model, paint, weave, write_classes
from tests.needs import FLAWLINE
from tests.service.running import RunningLine


def flawline(*words):
    return subprocess.run([FLAWLINE, *map(str, words)], capture_output=True, text=True)


def in_process(*words):
    return CliRunner().invoke(build_app(), list(map(str, words)))


def test_train_then_classify_gives_a_line_for_each_picture_even_a_broken_one(tmp_path):
    folder, file = (
        write_classes(tmp_path / "train", examples(6, 1), tmp_path / "masks"),
        tmp_path / "new" / "m.flawline",
    )
    options = "--method", "dictionary", "--masks", tmp_path / "masks", "--mm-per-px", 0.1, "--set", "crop_px=64"
    trained = flawline("train", folder, "-o", file, *options)
    assert (trained.returncode, trained.stdout) == (0, ""), trained.stderr
    assert "18 had a mask" in trained.stderr

    pictures = write_classes(tmp_path / "test", examples(1, 7))
    (pictures / "broken.png").write_text("no picture")
    write_image(pictures / "tiny.png", weave(9)[:8, :8])
    result = flawline("classify", file, pictures, "--json")
    rows = {row.pop("image").removeprefix(f"{pictures}/"): row for row in map(json.loads, result.stdout.splitlines())}
    assert rows.pop("broken.png") == rows.pop("tiny.png") == {"label": "unknown", "confidence": 0}
    assert [row["label"] for row in rows.values()] == [name.partition("/")[0] for name in rows]
    assert len(rows) == 4
    assert result.returncode == 1
    assert "broken.png: this is not a whole" in result.stderr and "tiny.png: a side is under" in result.stderr
    assert "Traceback" not in result.stderr


def test_train_names_the_folder_that_lacks_good_and_writes_nothing(tmp_path):
    result = in_process("train", write_classes(tmp_path / "set", examples(5, 1)[5:]), "-o", tmp_path / "m.flawline")
    assert isinstance(result.exception, InputError)
    assert str(result.exception).startswith(f"{tmp_path / 'set'}: There is no class 'good'. Add a folder")
    assert not (tmp_path / "m.flawline").exists()


def test_maps_come_from_gabor_lle_alone(tmp_path):
    write_image(tmp_path / "a.png", paint(weave(9)[:80, :100], "hole", 50, 40)[0])
    for method in ("gabor-lle", "glcm-svm"):
        model(method).save(tmp_path / method)
    row = json.loads(
        in_process("classify", tmp_path / "gabor-lle", tmp_path / "a.png", "--maps", tmp_path, "--json").stdout
    )
    assert np.load(row["map"]).shape == (80, 100)
    assert "a.png: hole (" in in_process("classify", tmp_path / "glcm-svm", tmp_path / "a.png").stdout
    refused = in_process("classify", tmp_path / "glcm-svm", tmp_path / "a.png", "--maps", tmp_path)
    assert "Leave out --maps" in str(refused.exception)


def test_running_a_model_imports_no_training_library(tmp_path):
    for method in METHODS:
        for form in ("default", "paper"):
            model(method, form).save(tmp_path / f"{method}-{form}")
    script = (
        "import sys, pathlib\n"
        "from flawline_models.loading import load_classifier\n"
        "from flawline_models.model_file import read_model\n"
        "for file in pathlib.Path(sys.argv[1]).iterdir(): load_classifier(read_model(file))\n"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True).stdout
    assert "onnxruntime" in loaded.split()
    assert not {"jax", "optax", "sklearn", "onnx"} & set(loaded.split())


def test_a_line_finds_defects_with_the_cnn_and_names_them_with_another_classifier(tmp_path):
    planted, pixels = {"hole": (100, 200), "weft": (380, 512), "warp": (250, 800)}, weave(9)
    for kind, place in planted.items():
        pixels = paint(pixels, kind, *place)[0]
    write_image(tmp_path / "web" / "0.png", pixels)
    # Names that the line cannot have made up from a defect's shape.
    names = model("glcm-svm")
    values = names.manifest.values | {"classes": ["good", "trou", "chaîne", "trame"]}
    label = dict(zip(names.manifest.values["classes"], values["classes"], strict=True))
    manifest = names.manifest.model_copy(
        update={"values": values, "reference_label": label[names.manifest.reference_label]}
    )
    replace(names, manifest=manifest).save(tmp_path / "names.flawline")
    camera, inspection = {"driver": "replay", "path": "web"}, {"classifier": "names.flawline"}
    defects, summary = RunningLine(tmp_path, camera, model=model("cnn").to_bytes(), inspection=inspection).run()
    assert summary["lines_inspected"] == len(pixels)
    assert [defect["label"] for defect in defects] == [label[kind] for kind in planted]
    for defect, (x, _) in zip(defects, planted.values(), strict=True):
        assert abs(defect["across_mm"] - x * 0.2) <= defect["width_mm"]
