"""`evaluate`, `compare`, `import` and `bench`, and the other detectors in a running line."""

import json
import re
import shutil

import pytest
from typer.testing import CliRunner

from flawline.cli.main import build_app
from flawline.errors import USER_ERRORS
from flawline_models.images import write_image
from tests.models.detectors.materials import check, grain, learn, model, tiny_network, with_holes, write_set
from tests.service.running import RunningLine, quick_model, simulated_web


@pytest.fixture
def flawline(tmp_path, monkeypatch):
    """Runs a command in this process, which has its kernels compiled already."""
    monkeypatch.chdir(tmp_path)
    model("bilateral").save(tmp_path / "leather.flawline")

    def run(*words):
        result = CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return [json.loads(row) for row in result.stdout.splitlines()] if "--json" in words else result.stdout

    return run


def test_evaluate_shows_each_miss_on_a_page_that_stands_alone(flawline, tmp_path):
    write_set(tmp_path / "set", classes=("hole", "<b onclick=x>"))
    (figures,) = flawline("evaluate", "leather.flawline", "set", "--json")
    assert [figures[key] for key in ("defects", "found", "false_alarms", "strays")] == [6, 5, 0, 0]
    page = (tmp_path / "leather-set.html").read_text()
    assert "Misses: 1" in page and "hole/test2.png" in page and "<polyline" in page
    assert [source[:16] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/jpeg;"]
    assert "<b onclick" not in page and "&lt;b onclick" in page


def test_evaluate_takes_a_set_with_no_masks_and_shows_false_alarms(flawline, tmp_path):
    shutil.rmtree(write_set(tmp_path / "set") / "ground_truth")
    write_image(tmp_path / "set/test/good/0.png", with_holes(grain(5), [(9, 9)]))
    printed = flawline("evaluate", "leather.flawline", "set", "-o", "out/page.html")
    assert re.search(r"Found +5 +of 6", printed) and re.search(r"False alarms +1 ", printed)
    page = (tmp_path / "out/page.html").read_text()
    assert "any box counts as found: 6" in page and page.count("<img") == 2


def test_compare_ranks_both_roles_and_says_what_does_not_suit(flawline, tmp_path):
    write_set(tmp_path / "set", train=5)
    methods = ["--method", "nmf", "--method", "bilateral", "--method", "glcm-svm"]
    detector, classifier, unsuited, choice = flawline("compare", "set", *methods, "--keep", "kept", "--json")
    assert (detector["found"], detector["mpx_s"] > 0, classifier["crops_s"] > 0) == (5, True, True)
    assert "no repeat" in unsuited["unsuited"] and choice == {"detector": "bilateral", "classifier": "glcm-svm"}
    (again,) = flawline("evaluate", "kept/glcm-svm.flawline", "set", "--json")
    assert again.items() <= classifier.items() and again["balanced_accuracy"] > 0.7
    assert "What each class was named" in (tmp_path / "glcm-svm-set.html").read_text()


def test_compare_in_words(flawline, tmp_path):
    write_set(tmp_path / "set", draw=check)
    printed = flawline("compare", "set", "--method", "nmf", "--method", "glcm-svm")
    assert "To find defects, use nmf: it found 5 of 6" in printed and "the train folder holds none" in printed


def test_import_makes_a_model_that_inspect_takes(flawline, tmp_path):
    write_set(tmp_path / "set")
    flawline("import", tiny_network(tmp_path / "net.onnx"), "set/train/good", "-o", "own.flawline")
    rows = flawline("inspect", "own.flawline", "set/test/hole", "--json")
    assert [len(row["defects"]) for row in rows] == [1, 1, 0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate leather.flawline set -o leather.flawline", "ends in .html"),
        ("evaluate leather.flawline set --from-column 500", "192 px wide"),
        ("evaluate leather.flawline set --blocks 0 5", "1 px or more"),
        ("evaluate leather.flawline set --classify", "not a classifier"),
        ("evaluate leather.flawline set/test", "A set holds"),
        ("compare set --method magic", "Use any of: texture"),
        ("compare set --method nmf", "no repeat"),
        ("import leather.flawline set/train/good -o leather.flawline", "would overwrite"),
        ("import leather.flawline set/train/good -o new.flawline", "ONNX"),
        ("bench leather.flawline --width-mm 9000", "45,000 px across"),
    ],
)
def test_bad_input_gets_one_clear_error(flawline, tmp_path, words, message):
    write_set(tmp_path / "set")
    with pytest.raises(USER_ERRORS, match=message):
        flawline(*words.split())


def test_bench_runs_the_service_and_gives_a_web_speed(tmp_path):
    line = RunningLine(tmp_path, model=model("bilateral paper").to_bytes())
    options = ["--width-mm", 400, "--mm-per-px", 0.4, "--workers", 1, "--seconds", 0.3, "--json"]
    ended = line.command("bench", "web.flawline", *options)
    row = json.loads(ended.stdout or pytest.fail(ended.stderr))
    assert row["width_px"] == 1000 and 0 < row["mpx_s"] < row["most_mpx_s"]
    assert row["speed_m_min"] == pytest.approx(row["line_rate_hz"] * 0.4 * 60 / 1000, rel=0.01)


def test_all_detectors_in_one_line_give_one_defect_for_each_hole(tmp_path):
    good = [simulated_web(seed=1, defects_per_m=0).lines(index * 4096, 256) for index in range(6)]
    kinds = ["nmf", "bilateral", "imported"]
    for kind in kinds:
        learn(kind, good).save(tmp_path / f"{kind}.flawline")
    camera = {"length_m": 0.8, "defects": ["hole"]}
    inspection = {"detector": ["web.flawline", *(f"{kind}.flawline" for kind in kinds)]}
    defects, summary = RunningLine(tmp_path, camera, model=quick_model(), inspection=inspection).run()
    planted = simulated_web(**camera).planted(0, 4000)
    assert summary["lines_inspected"] == 4000 and planted
    for hole in planted:
        middle = (hole.y + hole.height / 2) * 0.2
        assert sum(each["along_mm"] <= middle <= each["along_mm"] + each["length_mm"] for each in defects) == 1
