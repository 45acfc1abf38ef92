"""Fitting a network with JAX. The line's processes never import this."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flawline_models.classifiers.cnn.batches import BATCH, Batch, Batches
from flawline_models.classifiers.cnn.jax_steps import Arrays
from flawline_models.classifiers.cnn.network import (
    Layer,
    Weights,
    cell_head,
    class_logits,
    crop_head,
    fixed_weights,
    trunk,
)
from flawline_models.classifiers.crops import Form

_HEADS = ("spot", "verdict")
_SMOOTHING = 0.05
_MOST_SAMPLED_PX = 4 << 20


def fit(
    form: Form,
    layers: dict[str, Layer],
    batches: Batches,
    steps: int,
    random: np.random.Generator,
    done: Callable[[float], None],
) -> Weights:
    optimiser, fixed = _optimiser(form, steps), fixed_weights()
    weights = {name: array for name, array in random_weights(layers, random).items() if name not in fixed}

    @jax.jit
    def step(weights: Any, state: Any, batch: Batch) -> tuple[Any, Any]:
        slopes = jax.grad(lambda weights: _loss(Arrays(layers, weights | fixed), form, batch))(weights)
        updates, state = optimiser.update(slopes, state, weights)
        return optax.apply_updates(weights, updates), state

    @jax.jit
    def statistics(weights: Any, batch: Batch) -> Any:
        arrays = Arrays(layers, weights | fixed)
        _loss(arrays, form, batch)
        return arrays.statistics

    state = jax.jit(optimiser.init)(weights)
    for count in range(1, steps + 1):
        # JAX runs the last step in the background while the next batch is cut.
        batch = batches()
        weights, state = step(jax.block_until_ready(weights), state, batch)
        done(count / steps)
    weights |= statistics(weights, batches(max(BATCH, _MOST_SAMPLED_PX // batch.detail[0].size)))
    return {name: np.asarray(array) for name, array in (weights | fixed).items()}


def random_weights(layers: dict[str, Layer], random: np.random.Generator) -> Weights:
    weights = {}
    for name, (side, _, inputs, outputs) in layers.items():
        spread = (0.3 if name in (*_HEADS, "tone") else 1.4) / np.sqrt(side * side * inputs)
        weights[name] = random.normal(0, spread, (side * side * inputs, outputs)).astype(np.float32)
        weights[f"{name}.bias"] = np.full(outputs, -4 if name == "spot" else 0, np.float32)
    return weights


def _optimiser(form: Form, steps: int) -> Any:
    if form == "paper":
        return optax.chain(optax.add_decayed_weights(1e-4), optax.adam(1e-3))

    def rate(top: float) -> Callable[[Any], Any]:
        return lambda count: top * jnp.minimum((count + 1) / 30, 1) * jnp.minimum(1.4 * (1 - count / steps), 1)

    # Muon evens out the directions of each kernel's update, which saves many steps.
    axes = optax.contrib.MuonDimensionNumbers()
    muon = optax.chain(
        optax.contrib.scale_by_muon(beta=0.9, weight_dimension_numbers=partial(jax.tree.map, lambda _: axes)),
        optax.add_decayed_weights(0.08),
        optax.scale_by_learning_rate(rate(0.025)),
    )
    return optax.partition(
        {"muon": muon, "adam": optax.adam(rate(5e-3))},
        lambda weights: {name: "adam" if name in _HEADS or "." in name else "muon" for name in weights},
    )


def _loss(steps: Arrays, form: Form, batch: Batch) -> Any:
    cells = trunk(steps, form, batch.detail, batch.tone)
    logits = class_logits(crop_head(steps, form, cells)[:, 0, 0], batch.upright[:, None])
    targets = jax.nn.one_hot(batch.label, logits.shape[1])
    if form == "paper":
        return optax.softmax_cross_entropy(logits, targets).mean()
    spots = cell_head(steps, form, cells)[..., 0]
    # With no mask, all that is known of a defect's crop is that some cell in it is bad.
    some = optax.sigmoid_binary_cross_entropy(jax.nn.logsumexp(spots, (1, 2)), batch.label > 0).mean()
    missed = ((batch.bad * jax.nn.softplus(-spots)).sum((1, 2)) / (batch.bad.sum((1, 2)) + 1)).mean()
    alarmed = (batch.good * jax.nn.softplus(spots)).mean()
    named = optax.softmax_cross_entropy(logits, optax.smooth_labels(targets, _SMOOTHING)).mean()
    return named + 0.2 * (some + missed + 10 * alarmed)
