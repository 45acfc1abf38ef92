"""The training loop."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax

from flawline_models.networks.layers import Weights


def minimise[BatchT](
    loss: Callable[[Weights, BatchT], Any],
    weights: Weights,
    optimiser: optax.GradientTransformation,
    next_batch: Callable[[], BatchT],
    steps: int,
    on_progress: Callable[[float], None],
) -> Weights:
    """The weights after `steps` steps of the optimiser, each on a new batch. `on_progress` takes the share done."""

    @jax.jit
    def step(weights: Weights, state: Any, batch: BatchT) -> tuple[Weights, Any]:
        updates, state = optimiser.update(jax.grad(loss)(weights, batch), state, weights)
        return optax.apply_updates(weights, updates), state

    state = jax.jit(optimiser.init)(weights)
    for done in range(1, steps + 1):
        # JAX runs the previous step in the background while this batch is made.
        batch = next_batch()
        weights, state = step(jax.block_until_ready(weights), state, batch)
        on_progress(done / steps)
    return {name: np.asarray(array) for name, array in weights.items()}
