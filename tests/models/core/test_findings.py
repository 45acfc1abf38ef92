import numpy as np
import pytest

from flawline_models.core.detector import Look
from flawline_models.core.findings import MAX_PER_BAND, findings_from_map
from flawline_models.core.shapes import shape_label
from flawline_models.core.strips import BAND_LINES, Strip


@pytest.mark.parametrize("seed", range(20))
def test_findings_cover_every_flagged_cell_and_stay_in_their_band(seed):
    random = np.random.default_rng(seed)
    lines, width, cell = int(random.integers(1, 200)), int(random.integers(1, 1500)), int(random.choice((2, 8, 32)))
    scores = random.uniform(0, 1 + random.choice((0.01, 0.3)), (-(-lines // cell), -(-width // cell))).astype("f")
    scores[random.random(scores.shape) < 0.1] = np.nan
    findings = findings_from_map(scores, cell, Strip(np.zeros((lines, width), np.uint8), 0, lines, 640))
    covered = np.zeros((lines, width), bool)
    for found in findings:
        top = int(found.y) - 640
        assert top // BAND_LINES == (top + found.height - 1) // BAND_LINES
        assert found.x <= found.peak_x < found.x + found.width <= width
        assert found.score == scores[(found.peak_y - 640) // cell, found.peak_x // cell] >= 1
        covered[top : top + found.height, found.x : found.x + found.width] = True
    assert covered[::cell, ::cell][scores >= 1].all()
    assert np.bincount([found.y // BAND_LINES for found in findings], minlength=1).max() <= MAX_PER_BAND


@pytest.mark.parametrize(
    ("width", "height", "look", "label"),
    [
        (6, 6, "", "spot"),
        (6, 30, "", "spot"),
        (6, 200, "", "warp"),
        (6, 200, "hole", "hole"),
        (300, 12, "", "weft"),
        (80, 60, "", "stain"),
        (20, 20, "hole", "hole"),
    ],
)
def test_shape_labels(width, height, look, label):
    assert shape_label(width, height, Look(look)) == label
