"""Labelled pictures of the simulated weave, and models trained on them once for all tests."""

from functools import cache

import cv2
import numpy as np

from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_models.examples import Example
from flawline_models.images import write_image
from flawline_models.loading import load_classifier
from flawline_models.naming import classify_picture
from flawline_models.training import train

METHODS = ("glcm-svm", "cnn", "gabor-lle", "dictionary")
DEFECTS = ("hole", "warp", "weft")
"""The last two differ only in which way they lie."""
SHAPE = (96, 112)


@cache
def weave(seed, colour=False):
    settings = SimulatedSettings(width_px=512, seed=seed, defects_per_m=0, colour=colour)
    return SimulatedWeb(settings).lines(0, 1024)


def paint(pixels, kind, x, y):
    """A copy with the defect centred at a place, and its mask."""
    mask = np.zeros(pixels.shape[:2], np.uint8)
    across, along = {"warp": (2, 30), "weft": (30, 2), "hole": (9, 9)}.get(kind, (14, 14))
    if kind != "good":
        cv2.ellipse(mask, (int(x), int(y)), (across, along), 0, 0, 360, 1, -1)
    painted = pixels.copy()
    if kind == "glare":
        painted[mask > 0] = 255
    elif kind == "dye":
        painted[mask > 0] = np.clip(painted[mask > 0] * np.array((1.35, 0.9, 0.7)), 0, 255)
    else:
        painted[mask > 0] //= 5 if kind == "hole" else 2
    return painted, mask


def examples(count, seed, kinds=("good", *DEFECTS), shape=SHAPE, colour=False):
    random, web, found = np.random.default_rng(seed), weave(seed, colour), []
    for kind in kinds:
        for _ in range(count):
            top, left = random.integers(np.subtract(web.shape[:2], shape))
            y, x = random.integers(16, np.subtract(shape, 15))
            pixels, mask = paint(web[top : top + shape[0], left : left + shape[1]], kind, x, y)
            found.append(Example(pixels, kind, None if kind == "good" else mask))
    return found


def model(method, form="default"):
    return _trained(method, form)


@cache
def _trained(method, form):
    steps = {"steps": 200} if method == "cnn" else {}
    # The cnn sets its threshold on a fifth of the good pictures, so it is given more.
    more = examples(5, 2, ("good",), (256, 256)) if method == "cnn" else []
    return train([*more, *examples(8, 1)], method, settings={"form": form, "crop_px": 64, **steps})


def labels(classifier, found):
    return np.array([classify_picture(classifier, example.pixels).label for example in found])


def accuracy(trained, found):
    return np.mean(labels(load_classifier(trained), found) == [example.label for example in found])


def normal(random, *shape):
    return random.standard_normal(shape, np.float32)


def write_classes(folder, found, masks=None):
    for index, example in enumerate(found):
        write_image(folder / example.label / f"{index}.png", example.pixels)
        if masks and example.mask is not None:
            write_image(masks / example.label / f"{index}_mask.png", example.mask * 255)
    return folder
