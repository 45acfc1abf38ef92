"""The two ways from a picture of leather to maps of what stands out from its grain."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.planes import blur, enlarge, levels, shrink, usual
from flawline_models.core.strips import Pixels
from flawline_models.detectors.bilateral.grid import bilateral_filter
from flawline_models.detectors.bilateral.lines import strongest_lines
from flawline_models.detectors.bilateral.settings import BilateralSettings
from flawline_models.images import to_8_bit, to_grey

CELL_PX = 4
_BIN_PX = 2
_BLOCK = (8, 16)
"""In bins. The usual level and grain are medians over 5×5 such blocks."""
_WIDE_BLOCK = (16, 32)
_STEP_PX = (_WIDE_BLOCK[0] * _BIN_PX, _WIDE_BLOCK[1] * _BIN_PX)
_LEVELS_PER_GRAIN = 8
_STRONGEST_GRAIN = 4.0
"""Lines are sought in a picture clipped to this, so that dust weighs little."""
_PLAIN = 4.0
"""A spot or stain of this strength is plain to see."""
_FAINTEST = 0.02
"""However smooth the leather, a spot is measured against this share of its level too."""
_SHEEN = 0.04
"""A hide never lies flat, so soft changes up to this share of its level are no stain, whatever teaching showed."""


@dataclass(frozen=True)
class FilterMapper:
    """The paper's form: how far the filtered picture lies above and below the leather's level."""

    sigma_px: float
    sigma_level: float
    cell_px = CELL_PX
    reach_lines = 128
    least_thresholds = (_SHEEN, _SHEEN)

    def maps(self, pixels: Pixels, judged: Flags, first_line: int) -> Floats:
        filtered = bilateral_filter(to_8_bit(to_grey(pixels)), self.sigma_px, self.sigma_level)
        plane = shrink(levels(filtered, _STEP_PX), _BIN_PX)
        level = enlarge(usual(plane, _weights(judged, plane), *_BLOCK, first_line // _BIN_PX), plane.shape)
        apart = (plane - level) / (level + 1)
        return np.stack([_highest(apart), _highest(-apart)])[:, : len(judged), : judged.shape[1]]


@dataclass(frozen=True)
class GrainMapper:
    """The filter works in units of the local grain, and sums along lines find what is too faint for it to keep.

    The channels: light and dark spots; light and dark lines, then rough ones, in two widths each;
    wrinkles, which are wide, dark and rough; light and dark stains; and patches of another colour.
    """

    sigma_px: float
    sigma_level: float
    cell_px = CELL_PX
    reach_lines = 160
    least_thresholds = (0,) * 9 + (1, 1, 1)

    def maps(self, pixels: Pixels, judged: Flags, first_line: int) -> Floats:
        grey = levels(to_grey(pixels), _STEP_PX)
        plane, first = shrink(grey, _BIN_PX), first_line // _BIN_PX
        weights = _weights(judged, plane)

        def around(values: Any) -> Floats:
            return enlarge(usual(values, weights, *_BLOCK, first), plane.shape)

        level = around(plane)
        grain = around(cv2.absdiff(plane, enlarge(shrink(plane, 8), plane.shape, cv2.INTER_NEAREST))) + np.float32(0.1)
        detail = (plane - level) * weights / grain
        roughness = shrink(cv2.absdiff(grey, blur(grey, 1.5, 2)), _BIN_PX) + np.float32(0.05)
        roughness = (roughness / (around(roughness) + np.float32(1e-3)) - 1) * weights

        kept = bilateral_filter(
            cv2.add(detail * _LEVELS_PER_GRAIN, 128.0, dtype=cv2.CV_8U),
            self.sigma_px / _BIN_PX,
            self.sigma_level,
        )
        unit = grain + _FAINTEST * level
        spots = blur((kept.astype(np.float32) - 128) * weights * grain / (_LEVELS_PER_GRAIN * unit), 1, 2)
        channels = [spots, -spots]
        # What is plain and broad is found already. In the channels below it would spread far beyond itself.
        plain = cv2.erode((np.abs(plane - level) > _PLAIN * unit).view(np.uint8), np.ones((3, 3), np.uint8))
        faint = weights * (1 - cv2.dilate(plain, np.ones((7, 7), np.uint8)))
        detail = np.clip(detail, -_STRONGEST_GRAIN, _STRONGEST_GRAIN) * faint
        roughness = np.minimum(roughness, 2) * faint
        channels += _lines(detail, weights, first)
        channels += _lines(roughness, weights, first)[::2]
        channels += _lines(2 * roughness - detail, weights, first, (4,))[:1]
        channels += _patches(pixels, plane, faint / (_SHEEN * level + grain / 3), weights, first)
        maps = np.empty((len(channels), len(plane) // 2, plane.shape[1] // 2), np.float32)
        for channel, out in zip(channels, maps, strict=True):
            cv2.resize(
                _highest(channel) if channel.shape == plane.shape else channel,
                out.shape[::-1],
                out,
                0,
                0,
                cv2.INTER_NEAREST,
            )
        return maps[:, : len(judged), : judged.shape[1]]


def make_mapper(settings: BilateralSettings) -> FilterMapper | GrainMapper:
    return (FilterMapper if settings.form == "paper" else GrainMapper)(settings.sigma_px, settings.sigma_level)


def _weights(judged: Flags, plane: Floats) -> Floats:
    weights = np.zeros((len(plane) // 2, plane.shape[1] // 2), np.float32)
    weights[: len(judged), : judged.shape[1]] = judged
    return enlarge(weights, plane.shape, cv2.INTER_NEAREST)


def _highest(plane: Floats) -> Floats:
    """From bins to cells."""
    rows = np.maximum(plane[::2], plane[1::2])
    return np.maximum(rows[:, ::2], rows[:, 1::2])


def _lines(plane: Floats, weights: Floats, first: int, sizes: tuple[int, ...] = (2, 4)) -> list[Floats]:
    """Light and dark lines of each size of cell, against the usual strength of ridges of that size."""
    channels: list[Floats] = []
    for size in sizes:
        small, shares = shrink(plane, size), shrink(weights, size)
        # A mirrored border would double the grain there into a line.
        ridges = (blur(small, 0.6, 1, cv2.BORDER_CONSTANT) - blur(small, 2.5, 3, cv2.BORDER_CONSTANT)) * shares
        spread = usual(np.abs(ridges), shares, _BLOCK[0] // size, _BLOCK[1] // size, first // size)
        channels += list(strongest_lines(ridges) / enlarge(spread + np.float32(0.01), small.shape, cv2.INTER_NEAREST))
    return channels


def _patches(pixels: Pixels, plane: Floats, gains: Floats, weights: Floats, first: int) -> list[Floats]:
    """Stains that are too large and soft for an edge, and colour that grey does not show."""
    plane, gains, weights = shrink(plane, 4), shrink(gains, 4), shrink(weights, 4)

    def apart(values: Floats) -> Floats:
        level = usual(values, weights, _WIDE_BLOCK[0] // 4, _WIDE_BLOCK[1] // 4, first // 4)
        strengths = (values - enlarge(level, values.shape)) * gains
        return blur(np.clip(strengths, -_PLAIN, _PLAIN), 1.5, 3, cv2.BORDER_CONSTANT)

    stains, tint = apart(plane), np.zeros_like(plane)
    if pixels.ndim == 3:
        red, green, blue = np.moveaxis(shrink(levels(pixels, _STEP_PX), 4 * _BIN_PX), 2, 0)
        tint = np.hypot(apart(red - green), apart(blue - green))
    return [stains, -stains, tint]
