import jax
import numpy as np
import pytest

from flawline_models.classifiers.cnn import network
from flawline_models.classifiers.cnn.export import to_onnx
from flawline_models.classifiers.cnn.fitting import random_weights
from flawline_models.core.onnx_session import open_session
from flawline_models.networks.jax_operations import JaxOperations

FORMS = ("default", "paper")


@pytest.mark.parametrize("form", FORMS)
def test_the_onnx_graphs_compute_what_jax_trains(form):
    # The default is tried on a crop that is larger than a cell's surroundings.
    random, side = np.random.default_rng(0), 96 if form == "default" else 32
    layers = network.layers(form, 3, side)
    weights = {name: array + np.float32(0.01) for name, array in random_weights(layers, random).items()}
    detail, tone = (random.standard_normal((4, n, px, px), np.float32) for n, px in ((1, side), (3, side // 4)))

    @jax.jit
    def run(detail, tone):
        ops = JaxOperations(layers, weights)
        cells = network.trunk(ops, form, detail.transpose(0, 2, 3, 1), tone.transpose(0, 2, 3, 1))
        return network.crop_head(ops, form, cells), network.cell_head(ops, form, cells), ops.statistics

    *outputs, statistics = jax.tree.map(np.asarray, run(detail, tone))
    for head, expected in zip((network.crop_head, network.cell_head), outputs, strict=True):
        session = open_session(to_onnx(form, layers, weights | statistics, head), "cpu")
        (planes,) = session.run(None, {"detail": detail, "tone": tone})
        np.testing.assert_allclose(planes.transpose(0, 2, 3, 1), expected, rtol=1e-3, atol=1e-3)
