"""A bank of complex Gabor filters, as products of small matrices."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats

DIRECTIONS = 8
SIGMA_PER_WAVELENGTH = 0.56
"""A bandwidth of one octave."""


def gabor_responses(plane: Floats, wavelengths_px: Sequence[float], step_px: int = 1) -> Floats:
    """(real and imaginary, wavelength, direction, row, column) at every `step_px`, with the plane's sides mirrored.

    A round Gabor filter is a wave down the rows times a wave along them, so one pass each way gives it. Its mirror
    image is the same four real products with other signs. Work grows with the cube of a side: this is for crops.
    """
    rows, columns = plane.shape
    shape = (2, len(wavelengths_px), DIRECTIONS, *plane[step_px // 2 :: step_px, step_px // 2 :: step_px].shape)
    responses = np.empty(shape, np.float32)
    for scale, wavelength in enumerate(wavelengths_px):
        down, along = _waves(rows, wavelength, step_px), _waves(columns, wavelength, step_px)
        real, imaginary = responses[:, scale]
        quarter = DIRECTIONS // 2
        np.matmul(down[quarter, 0] @ plane, along[0].transpose(0, 2, 1), out=responses[:, scale, 0])
        np.matmul(down[0], plane @ along[quarter, 0].T, out=responses[:, scale, quarter])
        for turn in range(1, quarter):
            (cc, cs), (sc, ss) = (down[quarter - turn] @ plane)[:, None] @ along[turn].transpose(0, 2, 1)
            np.subtract(cc, ss, out=real[turn])
            np.add(sc, cs, out=imaginary[turn])
            np.add(cc, ss, out=real[-turn])
            np.subtract(sc, cs, out=imaginary[-turn])
    return responses


def reach_px(wavelength_px: float) -> int:
    return round(3 * SIGMA_PER_WAVELENGTH * wavelength_px)


@lru_cache(maxsize=64)
def _waves(size: int, wavelength_px: float, step_px: int) -> NDArray[np.float32]:
    """(angle to the axis from 0° to 90°, cosine and sine, output, input)"""
    sigma = SIGMA_PER_WAVELENGTH * wavelength_px
    taps = np.arange(-reach_px(wavelength_px), reach_px(wavelength_px) + 1)
    bell = np.exp(-0.5 * (taps / sigma) ** 2)
    phases = np.outer(np.cos(np.linspace(0, np.pi / 2, DIRECTIONS // 2 + 1)), taps) * 2 * np.pi / wavelength_px
    kernels = np.stack([np.cos(phases), np.sin(phases)], 1) * bell / bell.sum()
    mirrored = np.pad(np.arange(size), taps[-1], "symmetric")
    waves = np.zeros((*kernels.shape[:2], len(range(step_px // 2, size, step_px)), size), np.float32)
    for output, centre in enumerate(range(step_px // 2, size, step_px)):
        np.add.at(waves[:, :, output].T, mirrored[centre : centre + len(taps)], kernels.T)
    return waves
