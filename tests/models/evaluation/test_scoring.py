import json
import subprocess
import sys
from dataclasses import asdict

import cv2
import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from flawline_models.errors import InputError
from flawline_models.evaluation.comparing import MethodResult, recommend
from flawline_models.evaluation.figures import curve, detection_figures, naming_figures, point_at
from flawline_models.evaluation.scoring import PictureScore, ScoringOptions, score_picture
from flawline_models.evaluation.sets import read_split
from flawline_models.images import write_image
from flawline_models.inspector import Box, Inspection
from tests.models.detectors.materials import write_set
from tests.needs import need_shared


def random_box(random, height, width):
    x, y = int(random.integers(width - 4)), int(random.integers(height - 4))
    size = random.choice([12, 40, 300])
    across, along = (int(min(random.integers(2, size), room)) for room in (width - x, height - y))
    return Box(x, y, across, along, 1.0, "spot")


@pytest.mark.parametrize("marking", [ScoringOptions(), ScoringOptions(60, (24, 26))])
def test_figures_agree_with_the_reference_scorer_on_random_results(tmp_path, marking):
    scorer, random, marks, rows = need_shared("tools/score.py"), np.random.default_rng(0), [], []
    for index in range(120):
        shape, label = tuple(random.integers(100, 260, 2).tolist()), "good" if index % 3 == 0 else "flaw"
        mask = np.zeros(shape, np.uint8)
        for part in (random_box(random, *shape) for _ in range(random.integers(1, 3))):
            cv2.ellipse(mask, (part.x, part.y), (part.width // 3, part.height // 3), 30, 0, 360, 255, -1)
        scores = random.gamma(2, 0.4, (-(-shape[0] // 8), -(-shape[1] // 8))).round(1).astype(np.float32)
        scores[:, : random.integers(12)] = np.nan
        boxes = [random_box(random, *shape) for _ in range(random.integers(5))]
        write_image(image := tmp_path / "test" / label / f"{index}.png", mask)
        write_image(tmp_path / "ground_truth" / label / f"{index}_mask.png", mask)
        np.save(tmp_path / f"{index}.npy", scores)
        rows.append({"image": str(image), "defects": list(map(asdict, boxes)), "map": str(tmp_path / f"{index}.npy")})
        marks.append(score_picture(Inspection("ok", 1, boxes, scores), shape, label == "good", mask > 0, marking))
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = ["--from-column", "60", "--blocks", "24", "26"] if marking.blocks else []
    printed = subprocess.check_output([sys.executable, scorer, tmp_path / "rows.jsonl", *options], text=True)
    expected, ours = json.loads(printed.splitlines()[-1]), detection_figures([each for each in marks if each])
    # The reference also averages `unseen` over the pictures that it otherwise leaves out.
    assert ours.pop("unseen") == pytest.approx(expected.pop("unseen"), abs=0.02 if None in marks else 0)
    assert ours == expected and 0 < ours["found"] < ours["defects"]


def test_the_curve_and_its_area_are_scikit_learns():
    random = np.random.default_rng(0)
    is_good = random.random(80) < 0.4
    peaks = (random.normal(size=80) + ~is_good).round(1)
    marks = [PictureScore(bool(good), float(peak), 0.0, []) for good, peak in zip(is_good, peaks, strict=True)]
    assert detection_figures(marks)["auroc"] == round(roc_auc_score(~is_good, peaks), 3)
    assert curve(marks) == [point_at(marks, threshold) for threshold in sorted(set(peaks), reverse=True)]


def test_naming_figures():
    labels, guesses = ["good"] * 4 + ["cut", "hole"], ["good", "good", "good", "cut", "hole", "hole"]
    assert naming_figures(labels, guesses) == {
        "images": 6,
        "accuracy": 0.667,
        "balanced_accuracy": round(balanced_accuracy_score(labels, guesses), 3),
        "good_or_defect_accuracy": 0.833,
    }


def test_the_faster_of_two_equals_is_recommended_but_speed_buys_no_misses():
    def entry(method, found, false_alarms, speed):
        return MethodResult(
            method, "detector", None, {"found": found, "false_alarms": false_alarms, "strays": 0}, 1, speed
        )

    entries = [entry("slow", 30, 0, 1), entry("quick", 29, 0, 50), entry("noisy", 31, 9, 99), entry("blind", 9, 0, 99)]
    assert recommend(entries, "detector") == (entries[1], [entries[0]])
    assert recommend(entries, "classifier") is None


def test_a_set_in_another_layout_is_refused(tmp_path):
    with pytest.raises(InputError, match="A set holds train/good"):
        read_split(tmp_path, "test")
    write_set(tmp_path)
    write_image(tmp_path / "ground_truth/hole/test0_mask.png", np.zeros((9, 9), np.uint8))
    with pytest.raises(InputError, match=r"test0_mask\.png: this mask has not the size"):
        [case.read() for case in read_split(tmp_path, "test")]
    write_image(tmp_path / "test/loose.png", np.zeros((9, 9), np.uint8))
    with pytest.raises(InputError, match=r"loose\.png: this picture is in no class's folder"):
        read_split(tmp_path, "test")
