"""Picks lines of a table and turns them into columns, within the processor's cache."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Element, Ints
from driftrecall.models.jit.compiled import compiled_in_place
from driftrecall.models.jit.spans import span

_LINES_AT_ONCE = 16


def as_columns(table: NDArray[Element], lines: Ints) -> NDArray[Element]:
    """A contiguous `table[lines].T`."""
    result = np.empty((table.shape[1], len(lines)), table.dtype)
    _fill(result, table, lines)
    return result


@compiled_in_place
def _fill(result: NDArray[Any], table: NDArray[Any], lines: Ints) -> None:
    for first in range(0, len(lines), _LINES_AT_ONCE):
        for column in range(len(result)):
            for at in span(first, min(first + _LINES_AT_ONCE, len(lines))):
                result[column, at] = table[np.uint64(lines[at]), column]
