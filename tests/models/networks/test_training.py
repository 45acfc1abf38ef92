import numpy as np
import optax

from flawline_models.networks.training import minimise


def test_each_step_takes_a_new_batch_and_reports_its_progress():
    targets, shares = iter(np.float32([8, 0, 6, 3])), []

    def loss(weights, target):
        return (weights["value"] - target) ** 2

    # At this rate, each step goes half of the way to its target.
    weights = minimise(loss, {"value": np.float32(0)}, optax.sgd(0.25), lambda: next(targets), 4, shares.append)
    assert weights["value"] == 3.5
    assert shares == [0.25, 0.5, 0.75, 1]
