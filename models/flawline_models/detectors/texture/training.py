"""The network's starting weights, loss and optimiser. This imports JAX, so the line's processes never import it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flawline_models.detectors.texture.batches import TextureBatch
from flawline_models.detectors.texture.network import LAYERS, forward
from flawline_models.networks.jax_operations import JaxOperations
from flawline_models.networks.layers import Weights
from flawline_models.networks.training import minimise

_STARTING_WEIGHTS_FILE = Path(__file__).with_name("start.npz")
_STORED_ORDER = [key for name in LAYERS for key in (name, f"{name}.bias")]

_INITIAL_GAIN = 1.2
"""A random kernel's deviation, times the root of the number of values that it sums."""
_INITIAL_LOGIT = -3
"""Most cells are good, so an untrained network starts by saying so."""

_MAX_GRADIENT_NORM = 2.0
_ADAM_BETA_2 = 0.98
_WARM_UP_PARTS = 20
"""The rate rises during the first of this many equal parts of the training."""
_MAX_WARM_UP_STEPS = 200
_DECAY_SLOPE, _DECAY_END = 1.6, 1.01
"""The rate falls in a straight line that would reach zero just after the end, so the last step still counts."""

_GOOD_WEIGHT = 0.1
"""What an error on a good cell costs, beside one on a defective cell."""
_MISS_KNEE, _MISS_RELIEF = 4, 0.7
"""Once a defect's logit is wrong by more than the knee, its loss loses this share of its slope."""
_ALARM_KNEE, _ALARM_RELIEF = 3, 0.9
"""The same for good material."""


def starting_weights() -> Weights:
    """The weights that pretraining.py made."""
    with np.load(_STARTING_WEIGHTS_FILE) as file:
        return dict(zip(_STORED_ORDER, file.values(), strict=True))


def save_starting_weights(weights: Weights) -> None:
    np.savez(_STARTING_WEIGHTS_FILE, *(weights[key] for key in _STORED_ORDER))


def random_weights(random: np.random.Generator) -> Weights:
    weights = {}
    for name, layer in LAYERS.items():
        shape = layer.side, layer.side, layer.inputs, layer.outputs
        deviation = _INITIAL_GAIN / np.sqrt(layer.side**2 * layer.inputs)
        weights[name] = random.normal(0, deviation, shape).astype(np.float32)
        weights[f"{name}.bias"] = np.full(layer.outputs, _INITIAL_LOGIT if name == "logits" else 0, np.float32)
    return weights


def fit(
    weights: Weights, batches: Callable[[], TextureBatch], steps: int, rate: float, done: Callable[[float], None]
) -> Weights:
    """Train from these weights, with a learning rate that peaks at `rate`. `done` takes the share that is done."""
    return minimise(_loss, weights, _optimiser(steps, rate), batches, steps, done)


def logits(weights: Weights, detail: Any) -> Any:
    """A logit for each cell, for a batch of detail planes."""
    values = forward(JaxOperations(LAYERS, weights), detail[..., None])
    count, rows, columns, _ = values.shape
    return values.reshape(count, rows, columns, 2, 2).transpose(0, 1, 3, 2, 4).reshape(count, 2 * rows, 2 * columns)


def _loss(weights: Weights, batch: TextureBatch) -> Any:
    """Cross-entropy that levels off, since some synthetic defects cannot be seen and some good material has flaws."""
    logit = logits(weights, batch.detail)
    missed = jax.nn.softplus(-logit) - _MISS_RELIEF * jax.nn.softplus(-logit - _MISS_KNEE)
    alarmed = jax.nn.softplus(logit) - _ALARM_RELIEF * jax.nn.softplus(logit - _ALARM_KNEE)
    return (batch.bad * missed + _GOOD_WEIGHT * batch.good * alarmed).sum() / len(logit)


def _optimiser(steps: int, peak_rate: float) -> optax.GradientTransformation:
    """Adam, with a rate that rises, holds, and then falls."""
    step = np.arange(1, steps + 1)
    warm_up = step / min(steps / _WARM_UP_PARTS, _MAX_WARM_UP_STEPS)
    decay = _DECAY_SLOPE * (_DECAY_END - step / steps)
    rates = (peak_rate * np.minimum(warm_up, decay).clip(max=1)).astype(np.float32)
    return optax.chain(
        optax.clip_by_global_norm(_MAX_GRADIENT_NORM),
        optax.adam(lambda count: jnp.asarray(rates)[count], b2=_ADAM_BETA_2),
    )
