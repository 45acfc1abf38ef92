"""The architecture of both forms, written once for JAX to train and for ONNX to run."""

from typing import Any

import numpy as np

from flawline_models.classifiers.settings import Form
from flawline_models.networks.layers import Convolution, Layers, Operations, Weights

CELL_PX = 8
BLOCK_PX = 16
"""The network takes whole squares of this side."""
HALO_PX = 64
"""No cell depends on inputs that lie further than this from its block."""

_GABOR_STRIDE = 4
_SURROUNDING_BLOCKS = 5
"""A Gabor response is compared with its mean over a square of this many blocks a side."""
_ENERGY_FLOOR = 0.1
_ORIENTATION_WEIGHT = 0.3
"""How much the way a crop lies counts towards its class."""
_WAVES_PX = ((3.2, 2.2), (5.5, 2.6))
"""The wavelength and σ of the fixed filters."""


def layers(form: Form, classes: int, crop_px: int) -> Layers:
    """The layer "classes" has two outputs for each class, which `class_logits` combines."""
    if form == "paper":
        return {
            "conv1": Convolution(3, 1, 1, 8),
            "conv2": Convolution(3, 1, 8, 16),
            "tone": Convolution(1, 1, 3, 16),
            "conv3": Convolution(3, 1, 16, 32),
            "classes": Convolution(crop_px // CELL_PX, 1, 32, 2 * classes),
        }
    return {
        "real": Convolution(10, _GABOR_STRIDE, 1, 16),
        "imaginary": Convolution(10, _GABOR_STRIDE, 1, 16),
        "learned": Convolution(8, 4, 1, 16),
        "shade": Convolution(1, 1, 3, 8),
        "mix": Convolution(1, 1, 56, 32),
        "cell": Convolution(3, 2, 32, 48),
        "near": Convolution(3, 1, 48, 48),
        "cell_logit": Convolution(1, 1, 48, 1),
        "wide": Convolution(3, 2, 48, 96),
        "dense": Convolution(1, 1, 192, 96),
        "classes": Convolution(1, 1, 96, 2 * classes),
    }


def fixed_weights() -> Weights:
    """Gabor filters in eight directions. A few thousand samples are too few to learn them from."""
    y, x = np.mgrid[:10, :10].reshape(2, -1, 1) - 4.5
    angles, (wavelengths, sigmas) = np.repeat(np.arange(8) * np.pi / 8, 2), np.tile(_WAVES_PX, (8, 1)).T
    envelopes = np.exp(-(x * x + y * y) / 2 / sigmas**2)
    waves = envelopes * np.exp(2j * np.pi * (x * np.cos(angles) + y * np.sin(angles)) / wavelengths)
    waves -= envelopes * waves.sum(0) / envelopes.sum(0)
    waves /= np.linalg.norm(waves, axis=0)
    zeros = np.zeros(len(angles), np.float32)
    kernels = {"real": waves.real.astype(np.float32), "imaginary": waves.imag.astype(np.float32)}
    return kernels | {f"{name}.bias": zeros for name in kernels}


def trunk(ops: Operations, form: Form, detail: Any, tone: Any) -> Any:
    """Features for each cell."""
    conv, relu, add, pool = ops.conv, ops.relu, ops.add, ops.max_pool
    if form == "paper":
        second = pool(conv("conv2", relu(pool(conv("conv1", detail)))))
        return relu(pool(conv("conv3", relu(add(second, conv("tone", tone))))))
    energy = ops.log_energy(conv("real", detail), conv("imaginary", detail), _ENERGY_FLOOR)
    usual = ops.local_mean(energy, BLOCK_PX // _GABOR_STRIDE, _SURROUNDING_BLOCKS)
    features = ops.concatenate(relu(conv("learned", detail)), ops.subtract(energy, usual), usual, conv("shade", tone))
    cells = relu(_conv_and_norm(ops, "cell", relu(_conv_and_norm(ops, "mix", features))))
    return relu(add(_conv_and_norm(ops, "near", cells), cells))


def crop_head(ops: Operations, form: Form, cells: Any) -> Any:
    if form == "default":
        summary = ops.batch_norm("summary", ops.global_pool(ops.relu(_conv_and_norm(ops, "wide", cells))))
        cells = ops.relu(ops.conv("dense", summary))
    return ops.conv("classes", cells, padded=False)


def cell_head(ops: Operations, form: Form, cells: Any) -> Any:
    """A logit for each cell; or in the paper's form, the class outputs for the patch around each cell."""
    return ops.conv("cell_logit" if form == "default" else "classes", cells)


def _conv_and_norm(ops: Operations, name: str, source: Any) -> Any:
    return ops.batch_norm(name, ops.conv(name, source))


def class_logits(outputs: Any, upright: Any) -> Any:
    """`upright` is -1 for a crop with its axes swapped, and otherwise 1.

    The network learns from turned crops, and yet a fault along the warp may be another class than one along the weft.
    """
    classes = outputs.shape[-1] // 2
    return outputs[..., :classes] + _ORIENTATION_WEIGHT * upright * outputs[..., classes:]
