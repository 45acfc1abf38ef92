"""The networks' layers, written once for JAX to train and for ONNX to run."""

from typing import Any, NamedTuple, Protocol

import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.contrast import STEPS, TINT_PX, levels, lightness_steps, shrink, tint_steps
from flawline_models.classifiers.crops import Form
from flawline_models.core.arrays import Floats
from flawline_models.core.strips import Pixels

Weights = dict[str, Floats]
"""Under a layer's name its kernel, as (side × side × inputs, outputs); and NAME.bias, NAME.mean and NAME.variance."""

CELL_PX = 8
BLOCK_PX = 16
"""The network takes whole squares of this side."""
SURROUNDING_BLOCKS = 5
HALO_PX = 64
"""No cell depends on inputs that lie further than this from its block."""
EPSILON = 1e-3

_WAVES_PX = ((3.2, 2.2), (5.5, 2.6))
"""The wavelength and σ of the fixed filters."""


class Layer(NamedTuple):
    side: int
    stride: int
    inputs: int
    outputs: int

    @property
    def pads(self) -> tuple[int, int]:
        """Before and after, along each axis, so that only the stride changes a plane's size."""
        return (self.side - self.stride) // 2, (self.side - self.stride + 1) // 2


class Steps(Protocol):
    """What a network is built from. A value is a batch of planes, in whatever way the builder holds it."""

    def conv(self, name: str, source: Any, *, padded: bool = True) -> Any: ...

    def norm(self, name: str, source: Any) -> Any:
        """Batch normalisation, followed by the layer's bias if it has one."""

    def relu(self, source: Any) -> Any: ...

    def add(self, first: Any, second: Any) -> Any: ...

    def subtract(self, first: Any, second: Any) -> Any: ...

    def join(self, *sources: Any) -> Any: ...

    def log_energy(self, real: Any, imaginary: Any, floor: float) -> Any: ...

    def surroundings(self, source: Any) -> Any:
        """For planes with four values to a block's side, the mean over the surrounding blocks that exist."""

    def halve(self, source: Any) -> Any:
        """The highest of each square of four."""

    def sum_up(self, source: Any) -> Any:
        """Each plane's highest value, and then each plane's mean."""


def layers(form: Form, classes: int, crop_px: int) -> dict[str, Layer]:
    """The layer "verdict" has two outputs for each class, which `class_logits` combines."""
    if form == "paper":
        return {
            "first": Layer(3, 1, 1, 8),
            "second": Layer(3, 1, 8, 16),
            "tone": Layer(1, 1, 3, 16),
            "third": Layer(3, 1, 16, 32),
            "verdict": Layer(crop_px // CELL_PX, 1, 32, 2 * classes),
        }
    return {
        "real": Layer(10, 4, 1, 16),
        "imaginary": Layer(10, 4, 1, 16),
        "yarn": Layer(8, 4, 1, 16),
        "shade": Layer(1, 1, 3, 8),
        "mix": Layer(1, 1, 56, 32),
        "cell": Layer(3, 2, 32, 48),
        "near": Layer(3, 1, 48, 48),
        "spot": Layer(1, 1, 48, 1),
        "wide": Layer(3, 2, 48, 96),
        "whole": Layer(1, 1, 192, 96),
        "verdict": Layer(1, 1, 96, 2 * classes),
    }


def fixed_weights() -> Weights:
    """Gabor filters in eight directions. A few thousand samples are too few to learn them from."""
    y, x = np.mgrid[:10, :10].reshape(2, -1, 1) - 4.5
    angles, (wavelengths, sigmas) = np.repeat(np.arange(8) * np.pi / 8, 2), np.tile(_WAVES_PX, (8, 1)).T
    bells = np.exp(-(x * x + y * y) / 2 / sigmas**2)
    waves = bells * np.exp(2j * np.pi * (x * np.cos(angles) + y * np.sin(angles)) / wavelengths)
    waves -= bells * waves.sum(0) / bells.sum(0)
    waves /= np.linalg.norm(waves, axis=0)
    zeros = np.zeros(len(angles), np.float32)
    kernels = {"real": waves.real.astype(np.float32), "imaginary": waves.imag.astype(np.float32)}
    return kernels | {f"{name}.bias": zeros for name in kernels}


def trunk(steps: Steps, form: Form, detail: Any, tone: Any) -> Any:
    """Features for each cell."""
    conv, relu, add, halve = steps.conv, steps.relu, steps.add, steps.halve
    if form == "paper":
        second = halve(conv("second", relu(halve(conv("first", detail)))))
        return relu(halve(conv("third", relu(add(second, conv("tone", tone))))))
    weave = steps.log_energy(conv("real", detail), conv("imaginary", detail), 0.1)
    usual = steps.surroundings(weave)
    seen = steps.join(relu(conv("yarn", detail)), steps.subtract(weave, usual), usual, conv("shade", tone))
    cells = relu(_normed(steps, "cell", relu(_normed(steps, "mix", seen))))
    return relu(add(_normed(steps, "near", cells), cells))


def crop_head(steps: Steps, form: Form, cells: Any) -> Any:
    if form == "default":
        summary = steps.norm("summary", steps.sum_up(steps.relu(_normed(steps, "wide", cells))))
        cells = steps.relu(steps.conv("whole", summary))
    return steps.conv("verdict", cells, padded=False)


def cell_head(steps: Steps, form: Form, cells: Any) -> Any:
    """A logit for each cell; or in the paper's form, the verdict on the patch around each cell."""
    return steps.conv("spot" if form == "default" else "verdict", cells)


def _normed(steps: Steps, name: str, source: Any) -> Any:
    return steps.norm(name, steps.conv(name, source))


def class_logits(verdicts: Any, upright: Any) -> Any:
    """`upright` is -1 for a crop with its axes swapped, and otherwise 1.

    The network learns from turned crops, and yet a fault along the warp may be another class than one along the weft.
    """
    classes = verdicts.shape[-1] // 2
    return verdicts[..., :classes] + 0.3 * upright * verdicts[..., classes:]


def inputs(pixels: Pixels) -> tuple[Floats, Floats]:
    """One plane of detail; and three of tone, at a quarter of the size: the level and two tints."""
    squares = shrink(pixels, TINT_PX)
    tone = np.concatenate([3 * levels(squares)[None], _raised(tint_steps(squares))])
    return _raised(lightness_steps(pixels)[None]), tone


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _raised(steps: NDArray[np.int16]) -> Floats:
    """4 c / √(|c| + 0.03) of each contrast c: faint ones are raised, so one network suits smooth and rough material."""
    raised = np.empty(steps.shape, np.float32)
    source, target = steps.reshape(-1), raised.reshape(-1)
    for at in range(len(source)):
        contrast = np.float32(source[at]) * np.float32(1 / STEPS)
        target[at] = np.float32(4) * contrast / np.sqrt(abs(contrast) + np.float32(0.03))
    return raised
