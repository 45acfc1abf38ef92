"""The least-squares support vector machine (Suykens and Vandewalle, 1999), with a Gaussian kernel."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from flawline_models.classifiers.features import squared_distances
from flawline_models.core.arrays import Floats


@dataclass(frozen=True, slots=True)
class LeastSquaresSvm:
    """One column of `weights` for each output; its last row is the bias."""

    centres: Floats
    """These are already multiplied by `gains`."""
    weights: Floats
    gains: Floats
    """A factor for each feature. With all of them the root of g, the kernel is exp(-g ‖x - y‖²)."""

    @classmethod
    def read(cls, arrays: Mapping[str, Floats]) -> LeastSquaresSvm:
        return cls(arrays["centres"], arrays["weights"], arrays["kernel_gains"])

    @property
    def arrays(self) -> dict[str, Floats]:
        return {"centres": self.centres, "weights": self.weights, "kernel_gains": self.gains}

    def __call__(self, rows: Floats) -> Floats:
        values: Floats = kernel(rows * self.gains, self.centres) @ self.weights[:-1] + self.weights[-1]
        return values


def kernel(rows: Floats, centres: Floats) -> Floats:
    # Tiny values would be subnormal in the products that follow, which is very slow.
    return np.exp(-np.minimum(squared_distances(rows, centres), 20))


def solve(similarities: Floats, targets: Floats, costs: Floats) -> Floats:
    """The weights for columns of targets, where an error on each row has its own cost."""
    from scipy.linalg import cho_factor, cho_solve

    system = similarities.astype(np.float64)
    system[np.diag_indices(len(system))] += 1 / costs
    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
    solved = cho_solve(factor, np.column_stack([targets, np.ones(len(system))]), check_finite=False)
    bias = solved[:, :-1].sum(0) / solved[:, -1].sum()
    return np.vstack([solved[:, :-1] - solved[:, -1:] * bias, bias]).astype(np.float32)
