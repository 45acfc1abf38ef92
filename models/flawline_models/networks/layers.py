"""The parts from which a network is described, without JAX or onnx."""

from typing import Any, NamedTuple, Protocol

from flawline_models.core.arrays import Floats

Weights = dict[str, Floats]
"""Each layer's kernel under the layer's name, with NAME.bias, and NAME.mean and NAME.variance if it is normalised.

A kernel has the shape (side, side, inputs, outputs), or the same values as a matrix with a column for each output.
"""

BATCH_NORM_EPSILON = 1e-3


class Convolution(NamedTuple):
    side: int
    stride: int
    inputs: int
    outputs: int
    blockwise: bool = False
    """Whether training gathers each patch in squares of the stride, which must then divide the side.

    This takes fewer copies than gathering it row by row, and changes the result only by rounding.
    """

    @property
    def padding(self) -> tuple[int, int]:
        """The zeros before and after each axis, chosen so that only the stride changes a plane's size."""
        return (self.side - self.stride) // 2, (self.side - self.stride + 1) // 2


Layers = dict[str, Convolution]
"""A network's convolutions by name."""


class Operations(Protocol):
    """What a forward pass is written in. Each value is a batch of planes, held as the implementation likes."""

    def conv(self, name: str, source: Any, *, padded: bool = True) -> Any:
        """Apply the named layer and add its bias. Without padding, the source must be the size of the kernel."""

    def batch_norm(self, name: str, source: Any) -> Any:
        """Normalise each plane, and then add the bias of that name if there is one."""

    def relu(self, source: Any) -> Any: ...

    def add(self, first: Any, second: Any) -> Any: ...

    def subtract(self, first: Any, second: Any) -> Any: ...

    def concatenate(self, *sources: Any) -> Any:
        """Put the planes of all the sources together, in order."""

    def log_energy(self, real: Any, imaginary: Any, floor: float) -> Any:
        """Compute log(real² + imaginary² + floor)."""

    def local_mean(self, source: Any, block: int, window: int) -> Any:
        """Give each square of `block` values a side the mean of the `window` × `window` squares centred on it.

        Squares that lie outside the plane are left out of the mean.
        """

    def max_pool(self, source: Any) -> Any:
        """Keep the highest value of each 2×2 square."""

    def global_pool(self, source: Any) -> Any:
        """Reduce the planes to their highest values, followed by their means."""
