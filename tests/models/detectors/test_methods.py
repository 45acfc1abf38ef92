"""What the default forms of nmf and bilateral have in common."""

import cv2
import numpy as np
import pytest

from flawline_models.loading import teach
from tests.models.detectors.materials import material, model
from tests.models.detectors.results import defects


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
