"""Indexes that compiled loops need not check for a negative sign."""

import numpy as np

from driftrecall.models.jit.compiled import small_part


@small_part
def span(start: int, stop: int) -> range:
    """Unsigned, which also lets the compiler take several at once. Use them only as indexes."""
    return range(np.uint64(start), np.uint64(stop))
