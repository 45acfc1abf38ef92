"""Products of small matrices inside numba kernels, where a call to BLAS would cost more than the sums.

The inner loop is LLVM IR, because plain numba does not keep the sums in registers. At the sizes of a repeat, 16 to 36
a side, that was 3 to 6 times slower, and `np.dot` was 2 to 3.5 times slower.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from flawline_models.core.arrays import Floats

ROWS, COLUMNS = 4, 8
"""A product's rows and columns come in multiples of these. COLUMNS numbers fill one of the processor's vectors."""


def _tile_of(vectors: int) -> Any:
    """A kernel for ROWS rows and `vectors` vectors of a @ b, summed in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds, vector = signature.args, ir.VectorType(ir.FloatType(), COLUMNS)
        arrays = [context.make_array(kinds[index])(context, builder, arguments[index]) for index in range(3)]
        rows = [builder.add(arguments[3], arguments[3].type(offset)) for offset in range(ROWS)]
        columns = [builder.add(arguments[4], arguments[4].type(COLUMNS * offset)) for offset in range(vectors)]

        def item(index: int, *place: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, kinds[index], arrays[index], place)

        def items(index: int, *place: Any) -> Any:
            return builder.bitcast(item(index, *place), vector.as_pointer())

        sums = [[cgutils.alloca_once_value(builder, vector(None)) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            rights = [builder.load(items(1, loop.index, column), align=4) for column in columns]
            for row, totals in zip(rows, sums, strict=True):
                left = builder.insert_element(vector(None), builder.load(item(0, row, loop.index)), ir.IntType(32)(0))
                left = builder.shuffle_vector(left, left, ir.VectorType(ir.IntType(32), COLUMNS)(None))
                for right, total in zip(rights, totals, strict=True):
                    product = builder.fmul(left, right, flags=("contract",))
                    builder.store(builder.fadd(builder.load(total), product, flags=("contract",)), total)
        for row, totals in zip(rows, sums, strict=True):
            for column, total in zip(columns, totals, strict=True):
                builder.store(builder.load(total), items(2, row, column), align=4)

    @intrinsic
    def tile(typing: Any, a: Any, b: Any, out: Any, row: Any, column: Any) -> Any:
        return numba.void(a, b, out, numba.intp, numba.intp), generate

    return tile


_one, _two, _three = _tile_of(1), _tile_of(2), _tile_of(3)


@numba.njit(cache=True, nogil=True)
def multiply(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b, over as many columns of `a` as `b` has rows. `b` and `out` are C-contiguous."""
    width = out.shape[1]
    for row in range(0, len(out), ROWS):
        if width == 3 * COLUMNS:
            _three(a, b, out, row, 0)
            continue
        for column in range(0, width - COLUMNS, 2 * COLUMNS):
            _two(a, b, out, row, column)
        if width % (2 * COLUMNS):
            _one(a, b, out, row, width - COLUMNS)
