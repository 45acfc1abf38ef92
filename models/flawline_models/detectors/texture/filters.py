"""Matched filters: for each shape of fault, the weights that best tell it from this article's own variation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.planes import MARGIN, Planes
from flawline_models.detectors.texture.specks import SPECK_SIDE


class FilterBank(NamedTuple):
    """Filters of one size on one plane."""

    plane: str
    rows: int
    columns: int
    radius: float
    """Of a Gaussian blob, in the plane's steps."""
    angles: int = 0
    """Makes it so many ridges of that radius."""
    noise: float = 0.02
    """The plane is taken to vary at least this much, so that on flawless material the invisible is no fault."""


BANKS = {
    "speck": FilterBank("detail", SPECK_SIDE, SPECK_SIDE, 1.0),
    "dot": FilterBank("shade4", 7, 7, 0.8),
    "patch": FilterBank("shade8", 7, 7, 1.0),
    "stain": FilterBank("level16", 9, 9, 2.0, noise=0.001),
    "cloud": FilterBank("level16", 9, 13, 4.0, noise=0.001),
    "smear": FilterBank("level16", 9, 9, 0.8, 8, noise=0.001),
    "grain": FilterBank("grain8", 7, 7, 0.8, noise=0.04),
    "upright": FilterBank("upright8", 5, 5, 0.8, noise=0.07),
    "oblique": FilterBank("oblique8", 5, 5, 0.8, noise=0.07),
    "red": FilterBank("red8", 5, 5, 1.2, noise=0.01),
    "blue": FilterBank("blue8", 5, 5, 1.2, noise=0.01),
}
_RIDGE = 0.03
"""Keeps a filter from leaning on frequencies that the samples happen to lack."""
_REACH = 12
"""The largest lag of the autocorrelation: the distance between the ends of the widest filter."""
_CLIP_MEDIANS = 6
"""A plane is clipped at this many times its median size, so that a defect does not shape the filters."""
_FFT_STEP = 32
"""Transforms are fast for sizes that are multiples of this."""


class Spectra:
    """Gathers each plane's autocorrelation."""

    def __init__(self) -> None:
        self._sums: dict[str, NDArray[np.float64]] = {}
        self._counts: dict[str, float] = {}

    def add(self, planes: Planes, left: int, right: int) -> None:
        """Takes the part between two even columns of cells."""
        cells = planes.inside.shape[1]
        for name, whole in {"detail": planes.detail[MARGIN:-MARGIN, MARGIN:-MARGIN], **planes.named}.items():
            plane = whole[:, left * whole.shape[1] // cells : right * whole.shape[1] // cells]
            self._sums.setdefault(name, np.zeros((2 * _REACH + 1,) * 2))
            self._counts[name] = self._counts.get(name, 1e-9) + np.count_nonzero(plane)
            if plane.any():
                limit = _CLIP_MEDIANS * np.median(np.abs(plane[plane != 0][::3]))
                shape = [-(-(side + _REACH) // _FFT_STEP) * _FFT_STEP for side in plane.shape]
                products = np.fft.irfft2(np.abs(np.fft.rfft2(plane.clip(-limit, limit), shape)) ** 2, shape)
                lags = np.arange(-_REACH, _REACH + 1)
                self._sums[name] += products[np.ix_(lags, lags)]

    def spread(self, plane: str) -> float:
        return max(1e-3, float(np.sqrt(self._sums[plane][_REACH, _REACH] / self._counts[plane])))

    def filters(self) -> dict[str, Floats]:
        """Each is scaled so that its response to good material has a deviation of 1."""
        return {name: self._filters(bank) for name, bank in BANKS.items() if bank.plane in self._sums}

    def _filters(self, bank: FilterBank) -> Floats:
        y, x = np.indices((bank.rows, bank.columns)).reshape(2, -1) - [[bank.rows // 2], [bank.columns // 2]]
        covariance = self._sums[bank.plane][y[:, None] - y + _REACH, x[:, None] - x + _REACH]
        covariance = covariance / self._counts[bank.plane] + np.eye(len(y)) * bank.noise**2
        angles = np.linspace(0, np.pi, bank.angles, endpoint=False)[:, None]
        apart = y * np.cos(angles) - x * np.sin(angles) if bank.angles else np.hypot(y, x)[None]
        templates = np.exp(-0.5 * (apart / bank.radius) ** 2)
        weights = np.linalg.solve(covariance + np.eye(len(y)) * _RIDGE * covariance[0, 0], templates.T)
        weights /= np.sqrt((weights * (covariance @ weights)).sum(0))
        return np.ascontiguousarray(weights.T.reshape(-1, bank.rows, bank.columns), np.float32)
