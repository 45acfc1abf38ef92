"""The network's starting weights, loss and optimiser. This imports JAX, so the line's processes never import it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from flawline_models.classifiers.cnn.batches import BATCH_SIZE, BatchSampler, CropBatch
from flawline_models.classifiers.cnn.network import cell_head, class_logits, crop_head, fixed_weights, trunk
from flawline_models.classifiers.settings import Form
from flawline_models.networks.jax_operations import JaxOperations
from flawline_models.networks.layers import Layers, Weights
from flawline_models.networks.training import minimise

_HEADS = ("cell_logit", "classes")
_SMOOTHING = 0.05
_MOST_SAMPLED_PX = 4 << 20


def fit(
    form: Form,
    layers: Layers,
    batches: BatchSampler,
    steps: int,
    random: np.random.Generator,
    done: Callable[[float], None],
) -> Weights:
    fixed = fixed_weights()
    weights = {name: array for name, array in random_weights(layers, random).items() if name not in fixed}

    def loss(weights: Weights, batch: CropBatch) -> Any:
        return _loss(JaxOperations(layers, weights | fixed), form, batch)

    @jax.jit
    def statistics(weights: Weights, batch: CropBatch) -> Weights:
        ops = JaxOperations(layers, weights | fixed)
        _loss(ops, form, batch)
        return ops.statistics

    weights = minimise(loss, weights, _optimiser(form, steps), batches, steps, done)
    # Batch normalisation keeps no running means, so its statistics are measured on one large batch.
    weights |= statistics(weights, batches(max(BATCH_SIZE, _MOST_SAMPLED_PX // batches.side_px**2)))
    return {name: np.asarray(array) for name, array in (weights | fixed).items()}


def random_weights(layers: Layers, random: np.random.Generator) -> Weights:
    weights = {}
    for name, layer in layers.items():
        fan_in = layer.side**2 * layer.inputs
        spread = (0.3 if name in (*_HEADS, "tone") else 1.4) / np.sqrt(fan_in)
        weights[name] = random.normal(0, spread, (fan_in, layer.outputs)).astype(np.float32)
        weights[f"{name}.bias"] = np.full(layer.outputs, -4 if name == "cell_logit" else 0, np.float32)
    return weights


def _optimiser(form: Form, steps: int) -> optax.GradientTransformation:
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


def _loss(ops: JaxOperations, form: Form, batch: CropBatch) -> Any:
    cells = trunk(ops, form, batch.detail, batch.tone)
    logits = class_logits(crop_head(ops, form, cells)[:, 0, 0], batch.upright[:, None])
    targets = jax.nn.one_hot(batch.label, logits.shape[1])
    if form == "paper":
        return optax.softmax_cross_entropy(logits, targets).mean()
    cell_logits = cell_head(ops, form, cells)[..., 0]
    # With no mask, all that is known of a defect's crop is that some cell in it is bad.
    some = optax.sigmoid_binary_cross_entropy(jax.nn.logsumexp(cell_logits, (1, 2)), batch.label > 0).mean()
    missed = ((batch.bad * jax.nn.softplus(-cell_logits)).sum((1, 2)) / (batch.bad.sum((1, 2)) + 1)).mean()
    alarmed = (batch.good * jax.nn.softplus(cell_logits)).mean()
    named = optax.softmax_cross_entropy(logits, optax.smooth_labels(targets, _SMOOTHING)).mean()
    return named + 0.2 * (some + missed + 10 * alarmed)
