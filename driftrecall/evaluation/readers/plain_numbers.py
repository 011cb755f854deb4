"""Takes columns of bare decimals out of a table's text, with no Python object for each cell."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from driftrecall.evaluation.readers.table import Columns
from driftrecall.models.jit.arrays import Bytes, Flags, Floats
from driftrecall.models.jit.compiled import compiled_in_place, part_of_loop

# So many digits and their power of ten are exact as floats, so one division rounds as `float` does.
_MAX_DIGITS = 15
_COMMA, _MINUS, _POINT, _SPACE, _ZERO, _NINE = b",-. 09"
_NOT_PLAIN = -1


class Split(NamedTuple):
    numbers: Floats  # [row, column]
    others: dict[str, Sequence[str]]


def split_off_numbers(columns: Columns, names: Collection[str]) -> Split | None:
    """None if a cell of the named columns is not like `-12.5`, or any cell holds a comma."""
    text = np.frombuffer(columns.joined().encode(), np.uint8)
    numbers, rest = np.empty((columns.rows, len(names))), np.empty_like(text)
    length = _split(text, np.array([name in names for name in columns]), numbers, rest)
    if length == _NOT_PLAIN:
        return None
    cells = rest[:length].tobytes().decode().split(",")[:-1]
    others = [name for name in columns if name not in names]
    return Split(numbers, {name: cells[at :: len(others)] for at, name in enumerate(others)})


@compiled_in_place
def _split(text: Bytes, is_number: Flags, numbers: Floats, rest: Bytes) -> int:
    """Copies the other cells to `rest`, and returns their length. A comma ends every cell."""
    at = length = 0
    for row in range(len(numbers)):
        column = 0
        for wanted in is_number:
            if wanted:
                value, at = _decimal(text, at)
                if math.isnan(value):
                    return _NOT_PLAIN
                numbers[row, column] = value
                column += 1
            else:
                while text[at] != _COMMA:
                    rest[length] = text[at]
                    at, length = at + 1, length + 1
                rest[length] = _COMMA
                length += 1
            at += 1
    return length if at == len(text) else _NOT_PLAIN


@part_of_loop
def _decimal(text: Bytes, at: int) -> tuple[float, int]:
    """The number that starts at `at`, or NaN, and where its comma is."""
    while text[at] == _SPACE:
        at += 1
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += int(sign < 0)
    whole, scale, digits, in_fraction = 0.0, 1.0, 0, False
    while text[at] != _COMMA:
        if _ZERO <= text[at] <= _NINE and digits < _MAX_DIGITS:
            whole, digits = 10 * whole + float(text[at] - _ZERO), digits + 1
            scale *= 10 if in_fraction else 1
        elif text[at] == _POINT and not in_fraction:
            in_fraction = True
        else:
            return math.nan, at
        at += 1
    return sign * whole / scale if digits else math.nan, at
