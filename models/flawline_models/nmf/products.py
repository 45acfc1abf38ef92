"""Products of small matrices inside numba kernels, where a call to BLAS would cost more than the sums."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from flawline_models.blocks import Floats

TILE = 8
"""A product's rows and columns come in multiples of this."""


@intrinsic
def _tile(typing: Any, a: Any, b: Any, out: Any, row: Any, column: Any) -> Any:
    """One TILE×TILE square of a @ b, summed in vector registers. Numba cannot say that by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds, vector = signature.args, ir.VectorType(ir.FloatType(), TILE)
        arrays = [context.make_array(kinds[index])(context, builder, arguments[index]) for index in range(3)]
        rows = [builder.add(arguments[3], arguments[3].type(offset)) for offset in range(TILE)]

        def item(index: int, *place: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, kinds[index], arrays[index], place)

        def items(index: int, row: Any) -> Any:
            return builder.bitcast(item(index, row, arguments[4]), vector.as_pointer())

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            right = builder.load(items(1, loop.index), align=4)
            for row, total in zip(rows, sums, strict=True):
                left = builder.insert_element(vector(None), builder.load(item(0, row, loop.index)), ir.IntType(32)(0))
                left = builder.shuffle_vector(left, left, ir.VectorType(ir.IntType(32), TILE)(None))
                product = builder.fmul(left, right, flags=("contract",))
                builder.store(builder.fadd(builder.load(total), product, flags=("contract",)), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), items(2, row), align=4)

    return numba.void(a, b, out, numba.intp, numba.intp), generate


@numba.njit(cache=True, nogil=True)
def multiply(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b, over as many columns of `a` as `b` has rows. `b` and `out` are C-contiguous."""
    for row in range(0, out.shape[0], TILE):
        for column in range(0, out.shape[1], TILE):
            _tile(a, b, out, row, column)  # type: ignore[call-arg]
