"""Finding the likeliest places of a defect in a picture of unknown material, to cut crops there."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.contrast import TINT_PX, grain, lightness, tints
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import cut_crop
from flawline_models.core.planes import shrink
from flawline_models.core.strips import Pixels

Place = tuple[int, int]
"""A column and a row."""

_FEWEST_PLACES, _MOST_PLACES = 8, 48
_PIXELS_PER_PLACE = 1 << 15
_NOISE, _TINT_NOISE = 2e-4, 4e-3
"""The least spread of a filter's response that is believed."""


def _kernel(length: float, angle: float) -> Floats:
    """Matches a line, or at a length under 1 a spot."""
    y, x = np.mgrid[-5:6, -5:6] if length > 1 else np.mgrid[-3:4, -3:4]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    core, flanks = (np.exp(-((across / width) ** 2 + (along / max(length, width)) ** 2) / 2) for width in (0.7, 1.8))
    kernel: Floats = (core / core.sum() - flanks / flanks.sum()).astype(np.float32)
    return kernel


_SPOTS = [_kernel(0.7, 0)]
_LINES = [_kernel(4, turn * np.pi / 8) for turn in range(8)]


class _FilterResponse(NamedTuple):
    """One filter's response in each cell, in units of its spread over the picture."""

    strength: Floats
    cell_px: int


class SaliencyMap:
    """How much each place in a picture stands out: as a spot or a line of any size, in lightness, grain or colour."""

    def __init__(self, pixels: Pixels) -> None:
        self._shape = pixels.shape[:2]
        self._responses = list(_filter_responses(pixels))

    def places(self, apart_px: int, within: NDArray[Any] | None = None) -> list[Place]:
        """Each filter's strongest place in turn, so that bright dust does not crowd out a faint crease."""
        count = np.clip(self._shape[0] * self._shape[1] // _PIXELS_PER_PLACE, _FEWEST_PLACES, _MOST_PLACES)
        remaining = [_FilterResponse(strength.copy(), cell_px) for strength, cell_px in self._responses]
        if within is not None:
            for strength, cell_px in remaining:
                strength[shrink((within != 0).astype(np.float32), cell_px) == 0] = -1
        places: list[Place] = []
        while remaining := sorted(
            (response for response in remaining if response.strength.max() >= 0), key=lambda r: -r.strength.max()
        ):
            for strength, cell_px in remaining:
                row, column = divmod(int(strength.argmax()), strength.shape[1])
                if strength[row, column] < 0:
                    continue
                x, y = column * cell_px + cell_px // 2, row * cell_px + cell_px // 2
                places.append((x, y))
                if len(places) == count:
                    return places
                for response in remaining:
                    response.strength[_square(x, y, apart_px, response.cell_px)] = -1
        return places

    def profile(self, place: Place) -> Floats:
        """The log strength of each filter near a place."""
        near = [strength[_square(*place, 2 * cell_px, cell_px)].max(initial=0) for strength, cell_px in self._responses]
        return np.log1p(np.array(near, np.float32))


def is_crop(pixels: Pixels, side_px: int) -> bool:
    return bool(max(pixels.shape[:2]) <= side_px)


def centre_within(pixels: NDArray[Any], place: Place, side_px: int) -> Place:
    """The place, moved as far as is needed for its crop to hold no more mirrored pixels than it must.

    Mirrored pixels would tell a classifier how large the picture is.
    """

    def moved(centre: int, size: int) -> int:
        return size // 2 if size <= side_px else min(max(centre, side_px // 2), size - side_px // 2)

    return moved(place[0], pixels.shape[1]), moved(place[1], len(pixels))


def crop_within(pixels: NDArray[Any], place: Place, side_px: int) -> Pixels:
    return cut_crop(pixels, *centre_within(pixels, place, side_px), side_px)


def find_crops(pixels: Pixels, side_px: int) -> list[Pixels]:
    """The crops at a picture's most salient places, in order of saliency."""
    places = [(0, 0)] if is_crop(pixels, side_px) else SaliencyMap(pixels).places(side_px // 3)
    return [crop_within(pixels, place, side_px) for place in places]


def _square(x: int, y: int, reach_px: int, cell_px: int) -> tuple[slice, slice]:
    rows, columns = (slice(max(0, at - reach_px) // cell_px, (at + reach_px) // cell_px + 1) for at in (y, x))
    return rows, columns


def _filter_responses(pixels: Pixels) -> Iterator[_FilterResponse]:
    light = lightness(pixels)
    filters = (light, _SPOTS, (2, 8)), (light, _LINES, (2, 4, 8, 16)), (grain(light), _LINES, (4, 8))
    for plane, kernels, sizes in filters:
        for cell_px in sizes:
            yield _FilterResponse(_normalised_response(shrink(plane, cell_px), kernels, _NOISE), cell_px)
    yield _FilterResponse(
        np.maximum(*(_normalised_response(plane, _SPOTS, _TINT_NOISE) for plane in tints(pixels))), TINT_PX
    )


def _normalised_response(plane: Floats, kernels: list[Floats], noise: float) -> Floats:
    strongest = np.zeros_like(plane)
    for kernel in kernels:
        response = np.abs(cv2.filter2D(plane, -1, kernel, borderType=cv2.BORDER_CONSTANT))
        np.maximum(strongest, response / np.float32(max(np.median(response[::2, ::2]), noise)), out=strongest)
    return strongest
