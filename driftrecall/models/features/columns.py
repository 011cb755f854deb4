"""Turns columns of values into one dict a row."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any


def is_constant(column: Sequence[Any]) -> bool:
    """In a few hundred rows, most columns of a one-hot or sparse table are."""
    return bool(column) and column[0] == column[-1] and column.count(column[0]) == len(column)


def as_dicts(
    names: Sequence[str], columns: Sequence[Sequence[Any]], rows: int
) -> list[dict[str, Any]]:
    """Filling copies of the first row takes half the time of building each dict anew."""
    if len(names) == 2:  # As most streams have classes.
        one, other = names
        return [{one: a, other: b} for a, b in zip(*columns, strict=True)]
    first = {name: column[0] for name, column in zip(names, columns, strict=True) if column}
    dicts: list[dict[str, Any]] = list(map(dict.copy, repeat(first, rows)))
    for name, column in zip(names, columns, strict=True) if rows > 1 else ():
        if not is_constant(column):
            for own, value in zip(dicts, column):  # noqa: B905
                own[name] = value
    return dicts
