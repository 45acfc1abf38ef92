"""Fitting the network with JAX. The line's processes never import this."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flawline_models.texture.network import LAYERS, Weights
from flawline_models.texture.painting import Batch

_ADAM = optax.chain(optax.clip_by_global_norm(2.0), optax.scale_by_adam(b2=0.98))
_GOOD_WEIGHT = 0.1


def random_weights(random: np.random.Generator) -> Weights:
    weights = {}
    for name, (side, _, inputs, outputs) in LAYERS.items():
        spread = (0.3 if name in ("edge", "near", "far") else 1.0) / np.sqrt(side * side * inputs)
        weights[name] = random.normal(0, spread, (side, side, inputs, outputs)).astype(np.float32)
        weights[f"{name}.bias"] = np.full(outputs, -3 if name == "logit" else 0, np.float32)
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
        weights, state = _step(weights, state, batch, np.float32(rate * min(20 * share, 1, 1.6 * (1.01 - share))))
        done(share)
    return {name: np.asarray(array) for name, array in weights.items()}


def logits(weights: Any, detail: Any, inside: Any) -> Any:
    def conv(name: str, source: Any) -> Any:
        """As one matrix product, which XLA differentiates far quicker than a convolution on a CPU."""
        (side, stride, inputs, outputs), pad = LAYERS[name], LAYERS[name].pad
        padded = jnp.pad(source, ((0, 0), (pad, pad), (pad, pad), (0, 0)))
        count, rows, columns, span = len(source), source.shape[1] // stride, source.shape[2] // stride, side // stride
        folded = padded.reshape(count, rows + span - 1, stride, columns + span - 1, stride * inputs)
        folded = folded.transpose(0, 1, 3, 2, 4).reshape(count, rows + span - 1, columns + span - 1, -1)
        patches = jnp.concatenate([folded[:, y : y + rows, x : x + columns] for y, x in np.ndindex(span, span)], -1)
        kernel = weights[name].reshape(span, stride, span, stride * inputs, outputs).transpose(0, 2, 1, 3, 4)
        product = patches.reshape(-1, patches.shape[-1]) @ kernel.reshape(-1, outputs)
        return product.reshape(count, rows, columns, outputs) + weights[f"{name}.bias"]

    relu = jax.nn.relu
    cells = relu(conv("cell", relu(conv("yarn", detail[..., None]))) + conv("edge", inside[..., None]))
    wide = relu(conv("down", cells))
    for name in ("near", "far"):
        wide = relu(conv(name, wide) + wide)
    return conv("logit", relu(conv("mix", cells) + conv("back", wide).repeat(2, 1).repeat(2, 2)))[..., 0]


def _loss(weights: Any, batch: Batch) -> Any:
    """Cross-entropy that levels off, since some painted defects cannot be seen and some good material is not good."""
    logit = logits(weights, batch.detail, batch.inside)
    missed = jax.nn.softplus(-logit) - 0.7 * jax.nn.softplus(-logit - 4)
    alarmed = jax.nn.softplus(logit) - 0.9 * jax.nn.softplus(logit - 3)
    return (batch.bad * missed + _GOOD_WEIGHT * batch.good * alarmed).sum() / len(logit)


@jax.jit
def _step(weights: Any, state: Any, batch: Batch, rate: Any) -> tuple[Any, Any]:
    updates, state = _ADAM.update(jax.grad(_loss)(weights, batch), state)
    return jax.tree.map(lambda weight, update: weight - rate * update, weights, updates), state
