"""Array types, and growth for arrays whose axes are features or classes."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
Fields = NDArray[Any]  # A structured array: named scalars that a compiled loop can change.

Element = TypeVar("Element", bound=np.generic)
Group = TypeVar("Group", bound=Sequence[Any])


def arrays_of(group: tuple[Any, ...]) -> tuple[NDArray[Any], ...]:
    """A named tuple of arrays, typed for a loop over them all."""
    return group


def one_line(**first_values: float) -> Fields:
    """Named scalars that a compiled loop can change. Each is a float or an integer, as given."""
    return np.array([tuple(first_values.values())], _line_type(*first_values.items()))


@cache
def _line_type(*fields: tuple[str, float]) -> np.dtype[Any]:
    return np.dtype(
        [(name, np.float64 if type(value) is float else np.int64) for name, value in fields]
    )


def resized(array: NDArray[Element], *shape: int) -> NDArray[Element]:
    """The array cut or padded with zeros to `shape`; axes that it leaves out stay as they are."""
    shape += array.shape[len(shape) :]
    if shape == array.shape:
        return array
    result = np.zeros(shape, array.dtype)
    if array.size:
        shared = tuple(map(slice, map(min, array.shape, shape)))
        result[shared] = array[shared]
    return result


def copied_into(larger: Group, group: Group) -> Group:
    """Fills the corner of each array in a named tuple from its smaller twin."""
    for new, old in zip(larger, group, strict=True):
        if old.size:
            new[tuple(map(slice, old.shape))] = old
    return larger


def grown(size: int, needed: int) -> int:
    return int(size if needed <= size else max(needed, 2 * size))


def ring_size(size: int, given: int) -> int:
    """With room for one more line. Growing costs as much as dozens of records, so it is seldom."""
    return size if given < size else max(4 * size, given + 1, 8)


def compacted(array: NDArray[Element], kept: Ints) -> NDArray[Element]:
    """The rows `kept`, moved to the front of an array that is as long as before."""
    return resized(array[kept], len(array))
