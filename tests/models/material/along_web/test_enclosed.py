import numpy as np
import pytest
from scipy import ndimage

from flawline_models.material.along_web.enclosed import HoleFinder
from flawline_models.material.runs import list_runs


@pytest.mark.parametrize("seed", range(40))
def test_holes_are_the_belt_that_is_not_joined_to_the_outside(seed):
    leather = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(40, 30)), 1) > -0.1
    finder, runs, holes = HoleFinder(), list_runs(leather), []
    for row in range(len(leather) + 1):
        holes += finder.add_row(row, row + 1, runs[runs[:, 0] == row, 1:].tolist())
    boxes = ndimage.find_objects(ndimage.label(ndimage.binary_fill_holes(leather) & ~leather)[0])
    expected = sorted((x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in boxes)
    assert sorted((hole.x, hole.y, hole.width, hole.height) for hole in holes) == expected != []
