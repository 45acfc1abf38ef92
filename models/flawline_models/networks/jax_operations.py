"""A network's operations in JAX, for training."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from flawline_models.networks.layers import BATCH_NORM_EPSILON, Convolution, Layers, Weights


class JaxOperations:
    """Implements `Operations` on arrays of the shape (sample, row, column, plane)."""

    def __init__(self, layers: Layers, weights: Weights) -> None:
        self._layers, self._weights = layers, weights
        self.statistics: Weights = {}
        """The mean and variance that each batch normalisation has measured."""

    def conv(self, name: str, source: Any, *, padded: bool = True) -> Any:
        """This is one matrix product, which XLA differentiates far faster than a convolution on a CPU."""
        layer, kernel, bias = self._layers[name], self._weights[name], self._weights[f"{name}.bias"]
        if padded and layer.blockwise:
            patches = _patches_by_block(source, layer)
            return _product(patches, _kernel_by_block(kernel, layer)).reshape(*patches.shape[:3], -1) + bias
        patches = _patches_by_row(source, layer) if padded else source.reshape(len(source), 1, 1, -1)
        return (_product(patches, kernel) + bias).reshape(*patches.shape[:3], -1)

    def batch_norm(self, name: str, source: Any) -> Any:
        mean, variance = source.mean((0, 1, 2)), source.var((0, 1, 2))
        self.statistics |= {f"{name}.mean": mean, f"{name}.variance": variance}
        return (source - mean) * jax.lax.rsqrt(variance + BATCH_NORM_EPSILON) + self._weights.get(f"{name}.bias", 0)

    def relu(self, source: Any) -> Any:
        return jax.nn.relu(source)

    def add(self, first: Any, second: Any) -> Any:
        return first + second

    def subtract(self, first: Any, second: Any) -> Any:
        return first - second

    def concatenate(self, *sources: Any) -> Any:
        return jnp.concatenate(sources, 3)

    def log_energy(self, real: Any, imaginary: Any, floor: float) -> Any:
        return jnp.log(real * real + imaginary * imaginary + floor)

    def local_mean(self, source: Any, block: int, window: int) -> Any:
        """The planes must be square, as training samples are."""
        blocks = np.arange(source.shape[1]) // block
        near = np.abs(blocks[:, None] - blocks) <= window // 2
        shares = (near / near.sum(1, keepdims=True)).astype(np.float32)
        return jnp.einsum("yv,xu,nvuc->nyxc", shares, shares, source)

    def max_pool(self, source: Any) -> Any:
        count, rows, columns, planes = source.shape
        return source.reshape(count, rows // 2, 2, columns // 2, 2, planes).max((2, 4))

    def global_pool(self, source: Any) -> Any:
        return jnp.concatenate([source.max((1, 2), keepdims=True), source.mean((1, 2), keepdims=True)], 3)


def _product(patches: Any, kernel: Any) -> Any:
    """A row of outputs for each patch."""
    return patches.reshape(-1, patches.shape[3]) @ kernel.reshape(patches.shape[3], -1)


def _patches_by_row(source: Any, layer: Convolution) -> Any:
    """The inputs under the kernel at each output, along the last axis in the kernel's own order."""
    side, stride, (count, height, width, planes) = layer.side, layer.stride, source.shape
    rows, columns, span = height // stride, width // stride, -(-side // stride)
    pads = (layer.padding[0], (span - 1) * stride - layer.padding[0])
    blocks = jnp.pad(source, ((0, 0), pads, pads, (0, 0))).reshape(count, rows + span - 1, stride, -1, stride * planes)
    return jnp.concatenate(
        [
            blocks[:, y // stride : y // stride + rows, y % stride, x : x + columns, : (side - x * stride) * planes]
            for y in range(side)
            for x in range(span)
        ],
        3,
    )


def _patches_by_block(source: Any, layer: Convolution) -> Any:
    """The inputs under the kernel at each output, along the last axis as one square of the stride after another."""
    stride, (count, height, width, planes) = layer.stride, source.shape
    rows, columns, span = height // stride, width // stride, layer.side // stride
    padded = jnp.pad(source, ((0, 0), layer.padding, layer.padding, (0, 0)))
    blocks = padded.reshape(count, rows + span - 1, stride, columns + span - 1, stride * planes)
    blocks = blocks.transpose(0, 1, 3, 2, 4).reshape(count, rows + span - 1, columns + span - 1, -1)
    return jnp.concatenate([blocks[:, y : y + rows, x : x + columns] for y, x in np.ndindex(span, span)], 3)


def _kernel_by_block(kernel: Any, layer: Convolution) -> Any:
    """The kernel, in the order of `_patches_by_block`."""
    stride, span = layer.stride, layer.side // layer.stride
    return kernel.reshape(span, stride, span, stride * layer.inputs, layer.outputs).transpose(0, 2, 1, 3, 4)
