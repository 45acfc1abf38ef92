"""A network's steps in JAX. The line's processes never import this."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from flawline_models.classifiers.cnn.network import EPSILON, SURROUNDING_BLOCKS, Layer


class Arrays:
    """Steps whose values are arrays of (crop, row, column, plane)."""

    def __init__(self, layers: dict[str, Layer], weights: Any) -> None:
        self._layers, self._weights = layers, weights
        self.statistics: dict[str, Any] = {}
        """What each normalisation met in this batch."""

    def conv(self, name: str, source: Any, *, padded: bool = True) -> Any:
        """As one matrix product, which XLA differentiates far quicker than a convolution on a CPU."""
        layer = self._layers[name]
        patches = _patches(source, layer) if padded else source.reshape(len(source), 1, 1, -1)
        product = patches.reshape(-1, patches.shape[3]) @ self._weights[name] + self._weights[f"{name}.bias"]
        return product.reshape(*patches.shape[:3], layer.outputs)

    def norm(self, name: str, source: Any) -> Any:
        mean, variance = source.mean((0, 1, 2)), source.var((0, 1, 2))
        self.statistics |= {f"{name}.mean": mean, f"{name}.variance": variance}
        return (source - mean) * jax.lax.rsqrt(variance + EPSILON) + self._weights.get(f"{name}.bias", 0)

    def relu(self, source: Any) -> Any:
        return jax.nn.relu(source)

    def add(self, first: Any, second: Any) -> Any:
        return first + second

    def subtract(self, first: Any, second: Any) -> Any:
        return first - second

    def join(self, *sources: Any) -> Any:
        return jnp.concatenate(sources, 3)

    def log_energy(self, real: Any, imaginary: Any, floor: float) -> Any:
        return jnp.log(real * real + imaginary * imaginary + floor)

    def surroundings(self, source: Any) -> Any:
        blocks = np.arange(source.shape[1]) // 4
        near = np.abs(blocks[:, None] - blocks) <= SURROUNDING_BLOCKS // 2
        shares = (near / near.sum(1, keepdims=True)).astype(np.float32)
        return jnp.einsum("yv,xu,nvuc->nyxc", shares, shares, source)

    def halve(self, source: Any) -> Any:
        count, rows, columns, planes = source.shape
        return source.reshape(count, rows // 2, 2, columns // 2, 2, planes).max((2, 4))

    def sum_up(self, source: Any) -> Any:
        return jnp.concatenate([source.max((1, 2), keepdims=True), source.mean((1, 2), keepdims=True)], 3)


def _patches(source: Any, layer: Layer) -> Any:
    side, stride, (count, height, width, planes) = layer.side, layer.stride, source.shape
    rows, columns, span = height // stride, width // stride, -(-side // stride)
    pads = (layer.pads[0], (span - 1) * stride - layer.pads[0])
    blocks = jnp.pad(source, ((0, 0), pads, pads, (0, 0))).reshape(count, rows + span - 1, stride, -1, stride * planes)
    return jnp.concatenate(
        [
            blocks[:, y // stride : y // stride + rows, y % stride, x : x + columns, : (side - x * stride) * planes]
            for y in range(side)
            for x in range(span)
        ],
        3,
    )
