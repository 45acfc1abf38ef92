"""Fitting the network with JAX. The line's processes never import this."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flawline_models.detectors.texture.network import LAYERS, Layer, Weights
from flawline_models.detectors.texture.painting import Batch

START = Path(__file__).with_name("start.npz")

_ADAM = optax.chain(optax.clip_by_global_norm(2.0), optax.scale_by_adam(b2=0.98))
_GOOD_WEIGHT = 0.1


def starting_weights() -> Weights:
    """Those that pretraining.py made."""
    with np.load(START) as file:
        arrays = list(file.values())
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def random_weights(random: np.random.Generator) -> Weights:
    weights, inputs = [], 1
    for layer in LAYERS:
        shape = layer.side, layer.side, inputs, layer.outputs
        kernel = random.normal(0, 1.2 / np.sqrt(layer.side**2 * inputs), shape).astype(np.float32)
        weights.append((kernel, np.full(layer.outputs, -3 if layer is LAYERS[-1] else 0, np.float32)))
        inputs = layer.outputs
    return weights


def fit(
    weights: Weights, batches: Callable[[], Batch], steps: int, rate: float, done: Callable[[float], None]
) -> Weights:
    state = _ADAM.init(weights)
    for step in range(steps):
        # JAX runs the last step in the background while the next batch is painted.
        batch = batches()
        jax.block_until_ready(weights)
        share = (step + 1) / steps
        weights, state = _step(
            weights, state, batch, np.float32(rate * min((step + 1) / min(steps / 20, 200), 1, 1.6 * (1.01 - share)))
        )
        done(share)
    return [(np.asarray(kernel), np.asarray(bias)) for kernel, bias in weights]


def logits(weights: Any, detail: Any) -> Any:
    values = detail[..., None]
    for index, (layer, (kernel, bias)) in enumerate(zip(LAYERS, weights, strict=True)):
        values = _convolve(jax.nn.relu(values) if index else values, layer, kernel) + bias
    count, rows, columns, _ = values.shape
    return values.reshape(count, rows, columns, 2, 2).transpose(0, 1, 3, 2, 4).reshape(count, 2 * rows, 2 * columns)


def _convolve(source: Any, layer: Layer, kernel: Any) -> Any:
    """As one matrix product, which XLA differentiates far quicker than a convolution on a CPU."""
    (side, stride, outputs), (count, height, width, inputs) = layer, source.shape
    padded = jnp.pad(source, ((0, 0), (layer.pad,) * 2, (layer.pad,) * 2, (0, 0)))
    rows, columns, span = height // stride, width // stride, side // stride
    folded = padded.reshape(count, rows + span - 1, stride, columns + span - 1, stride * inputs)
    folded = folded.transpose(0, 1, 3, 2, 4).reshape(count, rows + span - 1, columns + span - 1, -1)
    patches = jnp.concatenate([folded[:, y : y + rows, x : x + columns] for y, x in np.ndindex(span, span)], -1)
    kernel = kernel.reshape(span, stride, span, stride * inputs, outputs).transpose(0, 2, 1, 3, 4)
    return (patches.reshape(-1, patches.shape[-1]) @ kernel.reshape(-1, outputs)).reshape(count, rows, columns, outputs)


def _loss(weights: Any, batch: Batch) -> Any:
    """Cross-entropy that levels off, since some painted defects cannot be seen and some good material is not good."""
    logit = logits(weights, batch.detail)
    missed = jax.nn.softplus(-logit) - 0.7 * jax.nn.softplus(-logit - 4)
    alarmed = jax.nn.softplus(logit) - 0.9 * jax.nn.softplus(logit - 3)
    return (batch.bad * missed + _GOOD_WEIGHT * batch.good * alarmed).sum() / len(logit)


@jax.jit
def _step(weights: Any, state: Any, batch: Batch, rate: Any) -> tuple[Any, Any]:
    updates, state = _ADAM.update(jax.grad(_loss)(weights, batch), state)
    return jax.tree.map(lambda weight, update: weight - rate * update, weights, updates), state
