"""Painting synthetic defects into crops of good material. A defect is a random shape with a random effect."""

from typing import Any

import cv2
import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.swatches import CROP_PX, Swatch

# Lengths are in the pixels of `Planes.detail`. A pair is a range to draw from, and repeats in a list set the odds.
_SHAPES = ("speck",) + ("line",) * 3 + ("blob",) * 2
_EFFECTS = ("shade",) * 6 + ("cover", "rough", "shift", "turn") * 2 + ("smooth",)
_NOISE_SIGMAS = (0.5, 1.3, 4)
"""Fine, medium and coarse noise, which make defects uneven."""
_VISIBLE_MASK = 0.02

# How strong a defect is.
_DARK_CHANCE = 0.65
_STRENGTH_SPREADS = (4.5, 14)
"""In spreads of the material at the defect's size: from barely visible to plain."""
_DARKEST_SHARE, _LIGHTEST_SHARE = (0.5, 0.95), (0.6, 2)
"""Limits on the change, as shares of the level. Nothing is darker than black."""
_CAPPED_CHANCE, _CAPPED_SHARE = 0.4, (0.2, 0.6)
"""A bold pattern's spread is its own, and hides much less than noise of that size would. So some get a lower limit."""
_FAINTEST_SHARE = 0.015

# The effects.
_LEAST_TEXTURED_PX = 3
"""A thinner defect has no room for a texture, so it only changes the shade."""
_SHADE_UNEVENNESS, _COVER_UNEVENNESS = (0, 0.5), 0.15
_MULTIPLY_CHANCE = 0.7
"""Most changes of shade scale the weave too, as a dye does. The rest add to it."""
_SMOOTHING_PX = (5, 5)
_ROUGHNESS_SPREADS = (1, 3)
_SIDE_SHADE, _ROUGH_SIDE_SHADE = 0.3, 0.4
"""A change of texture comes with up to this share of the change of shade."""
_SHIFT_PX = 4
_TURN_DEGREES, _TURN_ZOOM = (20, 160), (0.6, 1.8)
_LEAST_DIFFERENCE = 0.7
"""Moved material that differs by less than this share of its variance would not show, so it is inverted instead."""

# The shapes.
_SPECK_RADIUS_PX, _SPECK_STRETCH = (1.2, 4), (0.7, 1.5)
_SPECK_FALLOFF, _SPECK_OVERSHOOT = 0.7, 1.2
"""A speck is a Gaussian whose top is cut flat."""
_MAX_EXPONENT = 30
"""Keeps the Gaussian's far values clear of denormal numbers, which are slow."""
_LINE_LENGTH_PX, _LINE_THICKNESS_PX = (12, 200), (1, 9)
_WEFT_ANGLE_DEVIATION, _WARP_ANGLE_DEVIATION = 0.04, 0.02
"""In radians. Weft skews more than warp does."""
_LINE_SEGMENTS = 12
_CURVED_CHANCE, _CURVED_BEND, _STRAIGHT_BEND = 0.6, 0.12, 0.005
"""Only a line that follows no yarn may curve. A bend is the deviation of the angle between segments."""
_SUBPIXEL_BITS = 4
_SOFT_LINE_PX = 2
"""A thicker line may have blurred sides."""
_BLOB_RADIUS_PX, _BLOB_STRETCH = (4, 30), (0.6, 1.7)
_BLOB_RAGGEDNESS, _BLOB_SOFTNESS = (0, 0.2), (0.05, 0.7)
"""As shares of the radius."""
_SUMMED_LINE_PX, _SUMMED_BLOB_PX, _SUMMED_BLOB_RADII = 24, 16, 1.5
"""The eye sums a defect over no more than this, so a larger one is not painted fainter."""


class DefectPainter:
    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        noise = random.standard_normal((len(_NOISE_SIGMAS), 2 * CROP_PX, 2 * CROP_PX), np.float32)
        blurred = [cv2.GaussianBlur(plane, (0, 0), sigma) for plane, sigma in zip(noise, _NOISE_SIGMAS, strict=True)]
        self._noises = [plane / plane.std() for plane in blurred]

    def paint(self, detail: Floats, clean: Floats, swatch: Swatch) -> Floats:
        """Paint one defect into `detail`, and give its mask. `clean` is the crop without any defect."""
        random = self._random
        kind = _SHAPES[random.integers(len(_SHAPES))]
        full, height, width = {"speck": self._speck, "line": self._line, "blob": self._blob}[kind]()
        x, y, columns, rows = cv2.boundingRect((full > _VISIBLE_MASK).view(np.uint8))
        if not columns:
            return full
        box = np.s_[y : y + rows, x : x + columns]
        mask, part = full[box], detail[box]
        effect = "shade" if kind == "speck" else _EFFECTS[random.integers(len(_EFFECTS))]
        if effect in ("smooth", "rough") and min(height, width) < _LEAST_TEXTURED_PX:
            effect = "shade"
        strength = self._strength(swatch, height, width, may_cap=kind != "speck")
        if effect == "shade":
            noise = random.uniform(*_SHADE_UNEVENNESS) * self._noise(random.integers(3), mask.shape)
            uneven = 1 + noise * (kind != "speck")
            part += mask * uneven * strength * (1 + swatch.contrast * part * (random.random() < _MULTIPLY_CHANCE))
        elif effect == "cover":
            part += mask * (strength * (1 + _COVER_UNEVENNESS * self._noise(random.integers(2), mask.shape)) - part)
        elif effect == "smooth":
            part += mask * (cv2.blur(clean, _SMOOTHING_PX)[box] + _SIDE_SHADE * random.random() * strength - part)
        elif effect == "rough":
            grain = int(random.integers(2))
            size = self._log_uniform(*_ROUGHNESS_SPREADS) * swatch.spread(1 + 2 * grain, 1 + 2 * grain)
            part += mask * (size * self._noise(grain, mask.shape) + _ROUGH_SIDE_SHADE * random.random() * strength)
        else:
            other = self._displaced(clean, turned=effect == "turn")[box]
            if np.average((other - part) ** 2, weights=mask) < _LEAST_DIFFERENCE * clean.var():
                other = -part
            part += mask * (other + _SIDE_SHADE * random.random() * strength - part)
        return full

    def _strength(self, swatch: Swatch, height: float, width: float, *, may_cap: bool) -> Any:
        """A signed change of shade that is visible on this material in a box of this size."""
        sign = -1 if self._random.random() < _DARK_CHANCE else 1
        shade = sign * self._log_uniform(*_STRENGTH_SPREADS) * swatch.spread(height, width)
        darkest, lightest = -self._log_uniform(*_DARKEST_SHARE), self._log_uniform(*_LIGHTEST_SHARE)
        share = float(np.clip(shade * swatch.contrast, darkest, lightest))
        if may_cap and self._random.random() < _CAPPED_CHANCE:
            share = sign * min(abs(share), self._log_uniform(*_CAPPED_SHARE))
        return np.copysign(max(abs(share), _FAINTEST_SHARE), sign) / swatch.contrast

    def _displaced(self, clean: Floats, *, turned: bool) -> Floats:
        random = self._random
        if not turned:
            return np.roll(clean, random.integers(-_SHIFT_PX, _SHIFT_PX + 1, 2), (0, 1))
        matrix = cv2.getRotationMatrix2D(
            (CROP_PX / 2, CROP_PX / 2), random.uniform(*_TURN_DEGREES), self._log_uniform(*_TURN_ZOOM)
        )
        return cv2.warpAffine(clean, matrix, clean.shape, borderMode=cv2.BORDER_REFLECT)  # type: ignore[return-value]

    def _speck(self) -> tuple[Floats, float, float]:
        """Each shape comes with the height and width of a box over which the eye would sum it."""
        radius, stretch = self._log_uniform(*_SPECK_RADIUS_PX), self._log_uniform(*_SPECK_STRETCH)
        y, x = ((np.arange(CROP_PX, dtype=np.float32) - self._random.uniform(0, CROP_PX)) / radius for _ in range(2))
        rows, columns = (
            np.exp(-_SPECK_FALLOFF * np.minimum(axis**2, _MAX_EXPONENT)) for axis in (y / stretch, x * stretch)
        )
        return np.minimum(_SPECK_OVERSHOOT * np.outer(rows, columns), 1), 2 * radius * stretch, 2 * radius / stretch

    def _line(self) -> tuple[Floats, float, float]:
        random = self._random
        way = random.integers(3)
        weft, warp = random.normal(0, _WEFT_ANGLE_DEVIATION), np.pi / 2 + random.normal(0, _WARP_ANGLE_DEVIATION)
        angle = (weft, warp, random.uniform(0, np.pi))[way]
        length, thickness = self._log_uniform(*_LINE_LENGTH_PX), self._log_uniform(*_LINE_THICKNESS_PX)
        is_curved = way == 2 and random.random() < _CURVED_CHANCE
        bends = random.normal(0, _CURVED_BEND if is_curved else _STRAIGHT_BEND, _LINE_SEGMENTS).cumsum()
        path: Any = (np.exp(1j * (angle + bends - bends.mean())) * length / _LINE_SEGMENTS).cumsum()
        path += complex(*random.uniform(0, CROP_PX, 2)) - path.mean()
        canvas = np.zeros((CROP_PX, CROP_PX), np.uint8)
        points = (np.column_stack([path.real, path.imag]) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(canvas, [points], False, (255,), round(thickness), cv2.LINE_AA, _SUBPIXEL_BITS)
        mask: Any = canvas * np.float32(1 / 255)
        if thickness > _SOFT_LINE_PX:
            mask = cv2.blur(mask, (int(thickness * random.random()) | 1,) * 2)
        summed = min(length, _SUMMED_LINE_PX)
        side = np.sqrt(summed * thickness)
        height, width = ((thickness, summed), (summed, thickness), (side, side))[way]
        return mask, height, width

    def _blob(self) -> tuple[Floats, float, float]:
        random = self._random
        radius, stretch = self._log_uniform(*_BLOB_RADIUS_PX), self._log_uniform(*_BLOB_STRETCH)
        y, x = ((np.arange(CROP_PX, dtype=np.float32) - random.uniform(0, CROP_PX)) / radius for _ in range(2))
        distance = np.sqrt((y[:, None] / stretch) ** 2 + (x * stretch) ** 2)
        distance *= 1 + random.uniform(*_BLOB_RAGGEDNESS) * self._noise(2, distance.shape)
        side = min(_SUMMED_BLOB_RADII * radius, _SUMMED_BLOB_PX)
        return ((1 - distance) / self._log_uniform(*_BLOB_SOFTNESS) + 0.5).clip(0, 1), side, side

    def _noise(self, grain: Any, shape: tuple[int, ...]) -> Floats:
        y, x = self._random.integers(CROP_PX, size=2)
        noise: Floats = self._noises[grain][y : y + shape[0], x : x + shape[1]]
        return noise

    def _log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self._random.random())
