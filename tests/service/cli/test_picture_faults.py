import numpy as np

from flawline.cli.picture_faults import fault_lines, headline, picture_faults
from flawline_models.core.detector import BandStatus, BlindArea
from flawline_models.inspector import Inspection, PictureStatus


def inspection(status, share):
    return Inspection(status, share, [], np.zeros((1, 1), np.float32))


def test_jittering_areas_are_joined_and_each_remedy_is_said_once():
    shadow = [BlindArea(100 + band % 2 * 10, band * 32, 200, 32, BandStatus.DARK) for band in range(4)]
    whole = [BlindArea(0, top, 1000, 32, BandStatus.DARK) for top in (128, 320)]
    faults = picture_faults([*shadow, *whole, BlindArea(439, 0, 2, 512, BandStatus.DEAD_PIXELS)], 1000, 0.2)
    assert [(fault.x, fault.width, fault.height) for fault in faults[:3]] == [
        (100, 210, 128),
        (439, 2, 512),
        (0, 1000, 32),
    ]
    assert fault_lines(inspection(PictureStatus.DARK, 0.8), faults) == [
        "dark: check the lamp and the lens between 20 and 62 mm",
        "dead pixels: replace or correct the dead pixels at 88 mm",
        "dark: check that the light is on, and that nothing covers the lens",
    ]


def test_the_headline_gives_both_the_defects_and_what_was_not_judged():
    assert headline(inspection(PictureStatus.OK, 0.99), 2) == "2 found"
    assert headline(inspection(PictureStatus.DARK, 0), 0) == "not judged, dark"
    assert headline(inspection(PictureStatus.WRONG_ARTICLE, 0), 1) == "1 found; 100 % not judged, wrong article"
