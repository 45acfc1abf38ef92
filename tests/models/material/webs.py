"""Made-up cloth and hides with their backgrounds, every kind of detector taught on them, and flaws to paint on."""

from functools import cache

import cv2
import numpy as np

from flawline.config.grading import Grading
from flawline.quality.points import DEFECT, unit_points
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector, teach
from flawline_models.method import Scale
from tests.models.detectors.materials import learn

WIDTH, EDGE, LEVEL = 1024, 112, 120
BACKGROUNDS = {"backlight": 255, "dark roller": 18, "none": None}
KINDS = ("texture", "nmf", "bilateral", "imported")


def grid(lines):
    return np.mgrid[:lines, :WIDTH].astype(np.float32)


def inside_px(lines, wander_px=0):
    """How far each pixel lies within the nearer edge."""
    y, x = grid(lines)
    x = x - wander_px * np.sin(y / 300)
    return np.minimum(x - EDGE, WIDTH - 1 - EDGE - x)


def weave(seed, lines, period=12):
    random, (y, x) = np.random.default_rng(seed), grid(lines)
    threads = np.sin(2 * np.pi * (x + 5 * seed) / period) * np.sin(2 * np.pi * y / period)
    return LEVEL + 14 * threads + cv2.GaussianBlur(random.normal(0, 14, x.shape).astype(np.float32), (0, 0), 0.8)


def cloth(background="backlight", lines=1024, *, seed=9, wander_px=0):
    """As floats. Its selvedge is darker than the rest."""
    pixels, level = weave(seed, lines), BACKGROUNDS[background]
    if level is None:
        return pixels
    depth_px = inside_px(lines, wander_px)
    return np.where(depth_px < 0, level, pixels * np.where(depth_px < 40, 0.82, 1)).astype(np.float32)


def hide(lines=1600, *, seed=9, belt=18):
    """An oval with two lobes at its end, between which lies a bay."""
    y, x = grid(lines)
    leather = (np.hypot((x - 512) / 440, (y - 800) / 600) < 1) & (np.hypot(x - 512, y - 1400) > 130)
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 22, x.shape).astype(np.float32), (0, 0), 1)
    return np.where(leather, LEVEL + noise, belt).astype(np.float32)


def as_pixels(web):
    return np.clip(web + 0.5, 0, 255).astype(np.uint8)


def taught(kind, webs):
    images = [as_pixels(web) for web in webs]
    model = teach(images, settings={"steps": 60}) if kind == "texture" else learn(kind, images)
    return Inspector([load_detector(model)]), model


@cache
def cloth_model(kind="texture", background="backlight"):
    return taught(kind, [cloth(background, 768, seed=seed, wander_px=4) for seed in range(4)])


@cache
def hide_model(kind="texture"):
    return taught(kind, [hide(seed=seed) for seed in range(3)])


def inspect(web, kind="texture", background="backlight", strip_lines=512):
    return cloth_model(kind, background)[0].inspect(as_pixels(web), strip_lines)


def disc(web, x, y, radius):
    rows, columns = grid(len(web))
    return np.hypot(columns - x, rows - y) <= radius


def holding(result, x, y):
    return [box for box in result.defects if -8 <= x - box.x <= box.width + 8 and -8 <= y - box.y <= box.height + 8]


def causes(result):
    return {area.cause.name for area in result.blind_areas}


def points(result):
    """By the default grading, as if all lay in one metre."""
    mm = Scale().mm_per_px
    rows = [(0, 0, 0, box.width * mm, box.height * mm, box.score, box.label) for box in result.defects]
    return int(unit_points(np.array(rows, DEFECT), 1000, Grading()).sum())
