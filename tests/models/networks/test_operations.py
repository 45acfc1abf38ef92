"""The two implementations of `Operations` against each other."""

import numpy as np
import pytest

from flawline_models.core.onnx_session import open_session
from flawline_models.networks.jax_operations import JaxOperations
from flawline_models.networks.layers import Convolution
from flawline_models.networks.onnx_operations import OnnxOperations


@pytest.mark.parametrize(
    ("side", "stride", "blockwise"), [(3, 1, False), (3, 2, False), (10, 4, False), (3, 1, True), (8, 4, True)]
)
def test_a_convolution_in_jax_equals_that_of_onnx_runtime(side, stride, blockwise):
    random, layers = np.random.default_rng(0), {"layer": Convolution(side, stride, 2, 3, blockwise)}
    weights = {
        "layer": random.standard_normal((side, side, 2, 3), np.float32),
        "layer.bias": random.standard_normal(3, np.float32),
    }
    source = random.standard_normal((2, 2, 16, 24), np.float32)
    ops = OnnxOperations(layers, weights)
    graph = ops.serialise("test", {"source": source.shape}, {ops.conv("layer", "source"): (2, 3, None, None)})
    (expected,) = open_session(graph, "cpu").run(None, {"source": source})
    planes = JaxOperations(layers, weights).conv("layer", source.transpose(0, 2, 3, 1))
    np.testing.assert_allclose(planes.transpose(0, 3, 1, 2), expected, atol=1e-4)
