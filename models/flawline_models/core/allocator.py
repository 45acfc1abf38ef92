"""Tuning the C library's allocator for a stream of large arrays."""

import numpy as np

_LARGEST_REUSED_BYTES = 30 << 20
"""Just under the 32 MiB up to which glibc adapts."""


def reuse_large_buffers() -> None:
    """By default each strip's arrays are mapped afresh, and faulting their pages in costs more than filling them.

    Once glibc has freed a large block, it keeps the memory of all smaller ones for use again.
    """
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)
