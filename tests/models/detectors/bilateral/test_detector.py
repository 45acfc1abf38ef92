"""What is particular to bilateral."""

import cv2
import numpy as np

from tests.models.detectors.materials import grain, model
from tests.models.detectors.results import defects, figures_on


def test_bilaterals_default_finds_a_wrinkle_that_the_papers_form_smooths_away():
    wrinkled = np.uint8(grain(9) - cv2.line(np.zeros((256, 320)), (60, 40), (240, 210), 7, 8))
    assert len(defects(model("bilateral"), wrinkled)) == 1 and not defects(model("bilateral paper"), wrinkled)


def test_light_that_falls_off_towards_the_sides_is_no_stain():
    assert not defects(model("bilateral"), np.uint8(grain(9, 512, 1024) * (1 - 0.15 * np.linspace(-1, 1, 1024) ** 2)))


def test_bilateral_on_real_leather():
    _, figures = figures_on("leather", "bilateral")
    assert figures["found"] >= 45 and figures["false_alarms"] <= 3 and figures["strays"] <= 35
