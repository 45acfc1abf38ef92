"""What a texture model holds, beside the network's graph."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.filters import BANKS
from flawline_models.detectors.texture.planes import BaselineLimits
from flawline_models.detectors.texture.scoring import Gain
from flawline_models.detectors.texture.sweeps import SWEEPS, gains_key
from flawline_models.material.description import Material


class TextureValues(BaseModel):
    """A model's values. Its arrays are what `all_evidence` takes."""

    material: Material
    limits: BaselineLimits
    spreads: tuple[float, float]
    """The deviations of the planes shade4 and shade8."""
    gains: dict[str, tuple[Gain, Gain]]
    """For the positive and the negative evidence of each channel."""


def check_shapes(taught: Mapping[str, Floats]) -> None:
    """The kernels check no bounds, so a damaged model must not reach them."""
    shapes: dict[str, tuple[int, ...]] = {
        gains_key(index): (len(sweep.lines.slopes),) for index, sweep in enumerate(SWEEPS)
    }
    shapes |= {name: (max(1, bank.angles), bank.rows, bank.columns) for name, bank in BANKS.items() if name in taught}
    for name, shape in shapes.items():
        if taught[name].shape != shape or taught[name].dtype != np.float32:
            raise ValueError(f"its array '{name}' is not of this release's shape")
