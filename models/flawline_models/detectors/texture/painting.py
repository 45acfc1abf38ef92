"""Batches to learn from: crops of good material, varied as a line varies them, with made-up defects painted in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.planes import MARGIN, Planes

CROP_PX = 80
"""All lengths here are in the pixels of `Planes.detail`, which has half the picture's resolution."""
CROPS = 6

_CELLS = CROP_PX // 4
_KINDS = ("speck",) + ("line",) * 3 + ("blob",) * 2
_EFFECTS = ("shade",) * 6 + ("cover", "rough", "shift", "turn") * 2 + ("smooth",)
_SIDES = (1, 2, 4, 8, 16, 32)


@dataclass
class Swatch:
    """A piece of good material as the network sees it."""

    detail: Floats
    """NaN where there is nothing to learn from."""
    contrast: float
    """The share of the level that a detail of 1 stands for."""
    _spreads: dict[tuple[int, int], float] = field(default_factory=dict)

    @classmethod
    def of(cls, planes: Planes, left: int, right: int) -> "Swatch":
        """The part between two columns of cells."""
        inside = planes.inside[:, left:right].repeat(4, 0).repeat(4, 1)
        detail = planes.detail[MARGIN:-MARGIN, MARGIN + 4 * left : MARGIN + 4 * right]
        contrast = float(np.median(planes.contrast[:, left:right]))
        return cls(np.where(inside, detail, np.float32(np.nan))[inside.any(1)], contrast)

    def spread(self, height: float, width: float) -> float:
        """How much the mean of a box of this size differs from its neighbours' on this material."""
        key = tuple(_SIDES[min(5, max(0, round(np.log2(side))))] for side in (height, width))
        if key not in self._spreads:
            means = cv2.blur(np.nan_to_num(self.detail[:256, :256]), key[::-1])[::3, ::3]
            known = means[~np.isnan(self.detail[:256:3, :256:3])]
            self._spreads[key] = float(known.std()) if known.size else 1.0  # type: ignore[index]
        return self._spreads[key]  # type: ignore[index]


class Batch(NamedTuple):
    detail: Floats
    bad: Floats
    good: Floats
    """Each cell's weight as an example of a defect, and of good material."""


class Painter:
    def __init__(self, swatches: Sequence[Swatch], random: np.random.Generator) -> None:
        self._swatches, self._random = swatches, random
        areas = np.array([np.isfinite(swatch.detail).sum() for swatch in swatches])
        self._shares = np.cumsum(areas) / areas.sum()
        noise = random.standard_normal((3, 2 * CROP_PX, 2 * CROP_PX), np.float32)
        clouds = [cv2.GaussianBlur(plane, (0, 0), sigma) for plane, sigma in zip(noise, (0.5, 1.3, 4), strict=True)]
        self._clouds = [cloud / cloud.std() for cloud in clouds]

    def batch(self) -> Batch:
        return Batch(*(np.stack(planes) for planes in zip(*(self._example() for _ in range(CROPS)), strict=True)))

    def _example(self) -> tuple[Floats, ...]:
        random = self._random
        swatch = self._swatches[int(np.searchsorted(self._shares, random.random()))]
        detail = self._crop(swatch)
        if random.random() < 0.3:
            np.rot90(detail, int(random.integers(4)))[: random.integers(1, 28)] = np.nan
        outside = np.isnan(detail)
        detail[outside] = 0
        inside = (_cells(outside.astype(np.float32)) < 0.99).astype(np.float32)
        clean, bad, good = detail.copy(), np.zeros_like(inside), inside.copy()
        for _ in range(random.integers(0, 5)):
            mask = self._paint(detail, clean, swatch)
            cover = _cells(mask) * inside
            if cover.max() > 0.02:
                core = cover >= 0.5 * cover.max()
                bad = np.maximum(bad, core * np.float32(core.sum() ** -0.6))
            good *= _cells(cv2.dilate(mask, np.ones((3, 3), np.uint8))) < 0.01
        detail[outside] = 0
        return detail, bad, good

    def _crop(self, swatch: Swatch) -> Floats:
        """Line speed stretches the material along the web, and weft skews."""
        random, (height, width) = self._random, swatch.detail.shape
        exact = random.random() < 0.3
        along = 1.0 if exact else float(np.exp(random.normal(0, 0.1 if random.random() < 0.8 else 0.3)))
        across, skew = (1.0, 0.0) if exact else (random.uniform(0.95, 1.05), random.normal(0, 0.03))
        turn, mirror = -1 if random.random() < 0.5 else 1, -1 if random.random() < 0.15 else 1
        matrix = np.array([[across * turn * mirror, 0, 0], [skew, along * turn, 0]])
        room = np.maximum(np.array((width - CROP_PX * across, height - CROP_PX * along)) / 2, 4)
        centre = np.array((width, height)) / 2 + random.uniform(-room, room)
        matrix[:, 2] = np.round(centre - matrix[:, :2] @ (CROP_PX / 2, CROP_PX / 2))
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if exact else cv2.INTER_CUBIC)
        crop: Any = cv2.warpAffine(swatch.detail, matrix, (CROP_PX, CROP_PX), flags=flags, borderValue=(np.nan,))
        crop *= np.float32(np.exp(random.normal(0, 0.1)))
        return crop  # type: ignore[no-any-return]

    def _paint(self, detail: Floats, clean: Floats, swatch: Swatch) -> Floats:
        """Paint one defect, and give its mask."""
        random = self._random
        kind = _KINDS[random.integers(len(_KINDS))]
        full, height, width = {"speck": self._speck, "line": self._line, "blob": self._blob}[kind]()
        x, y, columns, rows = cv2.boundingRect((full > 0.02).view(np.uint8))
        if not columns:
            return full
        box = np.s_[y : y + rows, x : x + columns]
        mask, part = full[box], detail[box]
        effect = "shade" if kind == "speck" else _EFFECTS[random.integers(len(_EFFECTS))]
        if effect in ("smooth", "rough") and min(height, width) < 3:
            effect = "shade"
        sign = -1 if random.random() < 0.65 else 1
        strength = sign * self._between(4.5, 14) * swatch.spread(height, width)
        strength = float(np.clip(strength * swatch.contrast, -self._between(0.5, 0.95), self._between(0.6, 2)))
        if kind != "speck" and random.random() < 0.4:
            # A bold pattern's spread is its own, and hides much less than noise of that size would.
            strength = sign * min(abs(strength), self._between(0.2, 0.6))
        strength = np.copysign(max(abs(strength), 0.015), sign) / swatch.contrast
        if effect == "shade":
            uneven = 1 + random.uniform(0, 0.5) * self._cloud(random.integers(3), mask.shape) * (kind != "speck")
            part += mask * uneven * strength * (1 + swatch.contrast * part * (random.random() < 0.7))
        elif effect == "cover":
            part += mask * (strength * (1 + 0.15 * self._cloud(random.integers(2), mask.shape)) - part)
        elif effect == "smooth":
            part += mask * (cv2.blur(clean, (5, 5))[box] + 0.3 * random.random() * strength - part)
        elif effect == "rough":
            grain = int(random.integers(2))
            size = self._between(1, 3) * swatch.spread(1 + 2 * grain, 1 + 2 * grain)
            part += mask * (size * self._cloud(grain, mask.shape) + 0.4 * random.random() * strength)
        else:
            other = self._displaced(clean, turned=effect == "turn")[box]
            if np.average((other - part) ** 2, weights=mask) < 0.7 * clean.var():
                other = -part
            part += mask * (other + 0.3 * random.random() * strength - part)
        return full

    def _displaced(self, clean: Floats, *, turned: bool) -> Floats:
        random = self._random
        if not turned:
            return np.roll(clean, random.integers(-4, 5, 2), (0, 1))
        matrix = cv2.getRotationMatrix2D((CROP_PX / 2, CROP_PX / 2), random.uniform(20, 160), self._between(0.6, 1.8))
        return cv2.warpAffine(clean, matrix, clean.shape, borderMode=cv2.BORDER_REFLECT)  # type: ignore[return-value]

    def _speck(self) -> tuple[Floats, float, float]:
        """Each shape comes with the height and width of a box over which the eye would sum it."""
        radius, stretch = self._between(1.2, 4), self._between(0.7, 1.5)
        y, x = ((np.arange(CROP_PX, dtype=np.float32) - self._random.uniform(0, CROP_PX)) / radius for _ in range(2))
        rows, columns = (np.exp(-0.7 * np.minimum(axis**2, 30)) for axis in (y / stretch, x * stretch))
        return np.minimum(1.2 * np.outer(rows, columns), 1), 2 * radius * stretch, 2 * radius / stretch

    def _line(self) -> tuple[Floats, float, float]:
        random = self._random
        way = random.integers(3)
        angle = (random.normal(0, 0.04), np.pi / 2 + random.normal(0, 0.02), random.uniform(0, np.pi))[way]
        length, thickness = self._between(12, 200), self._between(1, 9)
        bends = random.normal(0, 0.12 if way == 2 and random.random() < 0.6 else 0.005, 12).cumsum()
        path = (np.exp(1j * (angle + bends - bends.mean())) * length / 12).cumsum()
        path += complex(*random.uniform(0, CROP_PX, 2)) - path.mean()
        canvas = np.zeros((CROP_PX, CROP_PX), np.uint8)
        points = (np.column_stack([path.real, path.imag]) * 16).astype(np.int32)
        cv2.polylines(canvas, [points], False, (255,), round(thickness), cv2.LINE_AA, 4)
        mask: Any = canvas * np.float32(1 / 255)
        if thickness > 2:
            mask = cv2.blur(mask, (int(thickness * random.random()) | 1,) * 2)
        summed = min(length, 24)
        side = np.sqrt(summed * thickness)
        height, width = ((thickness, summed), (summed, thickness), (side, side))[way]
        return mask, height, width

    def _blob(self) -> tuple[Floats, float, float]:
        random = self._random
        radius, stretch = self._between(4, 30), self._between(0.6, 1.7)
        y, x = ((np.arange(CROP_PX, dtype=np.float32) - random.uniform(0, CROP_PX)) / radius for _ in range(2))
        distance = np.sqrt((y[:, None] / stretch) ** 2 + (x * stretch) ** 2)
        distance *= 1 + random.uniform(0, 0.2) * self._cloud(2, distance.shape)
        side = min(1.5 * radius, 16)
        return ((1 - distance) / self._between(0.05, 0.7) + 0.5).clip(0, 1), side, side

    def _cloud(self, grain: Any, shape: tuple[int, ...]) -> Floats:
        y, x = self._random.integers(CROP_PX, size=2)
        cloud: Floats = self._clouds[grain][y : y + shape[0], x : x + shape[1]]
        return cloud

    def _between(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self._random.random())


def _cells(plane: Any) -> Floats:
    return cv2.resize(plane, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)  # type: ignore[no-any-return]
