"""Makes the network's starting weights, by training it on synthetic material alone.

python -m flawline_models.detectors.texture.pretraining    # rewrites start.npz beside this file, in about 7 CPU minutes
"""

from typing import Any

import cv2
import numpy as np
from rich.progress import Progress

from flawline_models.core.arrays import Floats
from flawline_models.core.strips import Pixels, Strip
from flawline_models.detectors.texture import training
from flawline_models.detectors.texture.batches import BatchMaker
from flawline_models.detectors.texture.planes import BaselineLimits
from flawline_models.detectors.texture.preprocessing import Preprocessor
from flawline_models.detectors.texture.swatches import Swatch
from flawline_models.material.description import Material

_STEPS = 50_000
_PEAK_RATE = 3e-3
_SWATCHES = 1500
_SIDE_PX = 256
_ANY_MATERIAL = Material(
    darkest=0.01, lightest=999, flattest=0, low=(-99,) * 4, high=(99,) * 4, selvedge_blocks=0, has_edges=False
)
"""Limits so wide that every picture counts as material."""


def made_up_material(random: np.random.Generator) -> Pixels:
    """A weave or a leather grain, as a camera sees it."""
    shade = _weave(random) if random.random() < 0.8 else _grain(random)
    shade = shade * (1 + random.uniform(0, 0.04) * _smooth_noise(random, random.uniform(8, 60)))
    shade = cv2.GaussianBlur(shade.astype(np.float32), (0, 0), random.uniform(0.4, 1.1))
    shade = shade * (random.uniform(70, 140) / shade.mean()) + random.normal(0, random.uniform(0.5, 4), shade.shape)
    return np.asarray(shade.clip(0, 255), np.uint8)


def _weave(random: np.random.Generator) -> Any:
    """A twill or a random weave. Light and dark yarns in turn give stripes, checks and houndstooth, as on a loom.

    `u` and `v` count yarns across and along the cloth. An end is a warp yarn, and a pick is a weft yarn.
    """
    y, x = np.indices((_SIDE_PX, _SIDE_PX), np.float32)
    angle = random.uniform(0, np.pi) if random.random() < 0.2 else random.normal(0, 0.02)
    pitches = np.exp(random.uniform(np.log(1.6), np.log(6)) + random.normal(0, 0.12, 2))
    wander = random.uniform(0.2, 1.8)
    u = (x * np.cos(angle) + y * np.sin(angle) + wander * _smooth_noise(random, 20)) / pitches[0]
    v = (y * np.cos(angle) - x * np.sin(angle) + wander * _smooth_noise(random, 20)) / pitches[1]
    end, pick, repeat = np.floor(u).astype(int), np.floor(v).astype(int), random.choice((2, 3, 4, 4, 5, 6, 8))
    if random.random() < 0.75:
        step = random.choice((1, -1, 2 if repeat > 4 else 1))
        warp_up = (end + pick * step) % repeat < random.integers(1, repeat // 2 + 1)
    else:
        warp_up = (random.random((repeat, repeat)) < 0.5)[end % repeat, pick % repeat]
    stripe, depth = random.integers(2, 8), random.uniform(0.3, 0.95) * (random.random() < 0.6)
    unevenness, rounding = random.uniform(0.01, 0.12), random.uniform(0.3, 2.5)

    def yarns(index: Any, place: Any, dye: float) -> Any:
        shade = (1 + unevenness * random.normal(0, 0.5, 512)[index % 512]) * (1 - dye * (index // stripe % 2))
        return shade * (1 - rounding * (place - index - 0.5) ** 2)

    warp, weft = yarns(end, u, depth), yarns(pick, v, depth * (random.random() < 0.85)) * random.uniform(0.6, 1.1)
    return np.where(warp_up, warp, weft) * (1 + unevenness * _smooth_noise(random, random.uniform(0.8, 3)))


def _grain(random: np.random.Generator) -> Any:
    """Leather: a bump around each of many random points, lit from a random direction."""
    seeds = random.random((_SIDE_PX, _SIDE_PX)) > random.uniform(3, 14) ** -2
    height = -cv2.distanceTransform(seeds.astype(np.uint8), cv2.DIST_L2, 5)
    height = height / height.std() + random.uniform(0, 1.5) * _smooth_noise(random, random.uniform(0.7, 3))
    shade = random.normal() * height + np.tensordot(random.normal(0, 2, 2), np.gradient(height), 1)
    return 1 + random.uniform(0.02, 0.2) * (shade - shade.mean()) / shade.std()


def _smooth_noise(random: np.random.Generator, size_px: float) -> Floats:
    """Noise with a deviation of about 1, whose features are about `size_px` across."""
    coarse = random.standard_normal((int(_SIDE_PX / size_px / 2) + 2,) * 2, np.float32)
    return cv2.resize(coarse, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_CUBIC)  # type: ignore[return-value]


def main() -> None:
    random, preprocessor = np.random.default_rng(0), Preprocessor(_ANY_MATERIAL, BaselineLimits())
    strips = (preprocessor.prepare(Strip.whole(made_up_material(random))) for _ in range(_SWATCHES))
    batches = BatchMaker([Swatch.of(strip.planes, 0, strip.judged.shape[1]) for strip in strips], random)
    with Progress() as bar:
        task, start = bar.add_task("Learning", total=1), training.random_weights(random)
        weights = training.fit(
            start, batches.batch, _STEPS, _PEAK_RATE, lambda share: bar.update(task, completed=share)
        )
    training.save_starting_weights(weights)


if __name__ == "__main__":
    main()
