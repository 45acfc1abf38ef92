import numpy as np

from flawline_models.classifiers.saliency import find_crops


def test_a_pictures_crops_hold_no_trace_of_its_size():
    pixels = np.random.default_rng(0).integers(256, size=(70, 200), dtype=np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (64, 64))
    for crop in find_crops(pixels, 64):
        assert any(np.array_equal(crop, windows[y, x]) for y, x in np.argwhere(windows[..., 0, 0] == crop[0, 0]))
