"""The words in which `declaration/` says what is stored.

    int, list[str], ...          a plain value of that type
    {"name": shape, ...}         named fields, all of them required
    Array("f4", axes=2)          a numpy array
    Table({"name": "i8", ...})   a structured array
    Row({"name": shape, ...})    named fields in the code, stored as a list in this order
    Structs({"name": int, ...})  a long list of array-like msgspec structs with these fields
    ListOf(shape)                any number of them
    ByNumber(shape)              a dict of them, whose keys are integers
    Either(shape, shape)         the first that fits

A field has its stored name in the code too, unless its key is a `Renamed`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np


class Renamed(NamedTuple):
    stored: str
    in_code: str


Declared = Mapping[Any, Any]  # From a name or a `Renamed` to what the field holds.


class MismatchError(Exception):
    """A value is not as declared. `path` gathers the fields that lead to it."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.path: list[str] = []

    def __str__(self) -> str:
        return f"`{'.'.join(self.path)}` {self.problem}" if self.path else f"it {self.problem}"


class Shape(ABC):
    @abstractmethod
    def write(self, value: Any) -> Any:
        """The stored form of a value in the code."""

    @abstractmethod
    def read(self, stored: Any) -> Any:
        """The reverse."""


class Plain(Shape):
    def __init__(self, kind: Any) -> None:
        self._kind = kind
        # msgspec would work out any type but a struct's anew at each check.
        self._holder = msgspec.defstruct("Holder", [("value", kind)])

    def write(self, value: Any) -> Any:
        return value

    def read(self, stored: Any) -> Any:
        if type(stored) is not self._kind:
            _converted({"value": stored}, self._holder)
        return stored


class Array(Shape):
    def __init__(self, dtype: Any, axes: int = 1) -> None:
        self._dtype, self._axes = np.dtype(dtype), axes

    def write(self, value: Any) -> Any:
        if type(value) is not np.ndarray:
            raise MismatchError(f"is {type(value).__name__}, not an array")
        if value.dtype != self._dtype or value.ndim != self._axes:
            raise MismatchError(
                f"has {value.ndim} axes of {value.dtype}, not {self._axes} of {self._dtype}"
            )
        return value

    def read(self, stored: Any) -> Any:
        return self.write(stored)


class Table(Shape):
    def __init__(self, fields: Declared, axes: int = 1) -> None:
        stored, in_code = _names(fields)
        self._stored_type = np.dtype(list(zip(stored, fields.values(), strict=True)))
        self._code_type = np.dtype(list(zip(in_code, fields.values(), strict=True)))
        self._stored, self._in_code = Array(self._stored_type, axes), Array(self._code_type, axes)

    def write(self, value: Any) -> Any:
        return self._in_code.write(value).view(self._stored_type)

    def read(self, stored: Any) -> Any:
        return self._stored.read(stored).view(self._code_type)


class Group(Shape):
    """What a dict stands for in a declaration."""

    def __init__(self, fields: Declared) -> None:
        stored, in_code = _names(fields)
        shapes = [_shape(each) for each in fields.values()]
        self._writing = {
            source: (target, shape.write)
            for source, target, shape in zip(in_code, stored, shapes, strict=True)
        }
        self._reading = {
            source: (target, shape.read)
            for source, target, shape in zip(stored, in_code, shapes, strict=True)
        }

    def write(self, value: Any) -> Any:
        return _translated(value, self._writing)

    def read(self, stored: Any) -> Any:
        return _translated(stored, self._reading)


class Row(Shape):
    def __init__(self, fields: Declared) -> None:
        self._group, self._names = Group(fields), _names(fields)[0]

    def write(self, value: Any) -> Any:
        return list(self._group.write(value).values())

    def read(self, stored: Any) -> Any:
        if type(stored) is not list or len(stored) != len(self._names):
            raise MismatchError(f"is not a list of {', '.join(self._names)}")
        return self._group.read(dict(zip(self._names, stored, strict=True)))


class Structs(Shape):
    """There may be 100,000, so they are written as they are, and msgspec checks them in bulk.

    Their fields are plain values. They are read as structs with the same fields.
    """

    def __init__(self, fields: Declared) -> None:
        self._names = _names(fields)[1]
        typed = list(zip(self._names, fields.values(), strict=True))
        row = msgspec.defstruct("Row", typed, array_like=True, forbid_unknown_fields=True, gc=False)
        self._kind = list[row]  # type: ignore[valid-type]

    def write(self, value: Any) -> Any:
        if value:
            fields = list(value[0].__struct_fields__)
            _check_names(fields, self._names)
            if fields != self._names or not value[0].__struct_config__.array_like:
                raise MismatchError("is not of array-like structs with the declared order")
        return value

    def read(self, stored: Any) -> Any:
        return _converted(stored, self._kind)


class ListOf(Shape):
    def __init__(self, each: Any) -> None:
        self._each = _shape(each)

    def write(self, value: Any) -> Any:
        return list(map(self._each.write, value))

    def read(self, stored: Any) -> Any:
        if type(stored) is not list:
            raise MismatchError(f"is {type(stored).__name__}, not a list")
        return list(map(self._each.read, stored))


class ByNumber(Shape):
    def __init__(self, each: Any) -> None:
        self._each = _shape(each)

    def write(self, value: Any) -> Any:
        return {number: self._each.write(one) for number, one in value.items()}

    def read(self, stored: Any) -> Any:
        checked = _converted(stored, dict[int, Any])
        return {number: self._each.read(one) for number, one in checked.items()}


class Either(Shape):
    def __init__(self, first: Any, second: Any) -> None:
        self._first, self._second = _shape(first), _shape(second)

    def write(self, value: Any) -> Any:
        return _either(self._first.write, self._second.write, value)

    def read(self, stored: Any) -> Any:
        return _either(self._first.read, self._second.read, stored)


def each(kind: Any, *names: str | Renamed) -> dict[Any, Any]:
    """Several fields of one kind."""
    return dict.fromkeys(names, kind)


def _shape(declared: Any) -> Shape:
    if isinstance(declared, Shape):
        return declared
    return Group(declared) if isinstance(declared, dict) else Plain(declared)


def _names(fields: Declared) -> tuple[list[str], list[str]]:
    """As stored, and as in the code."""
    names = [name if isinstance(name, Renamed) else Renamed(name, name) for name in fields]
    return [name.stored for name in names], [name.in_code for name in names]


def _check_names(found: Collection[Any], declared: Collection[str]) -> None:
    for name in found:
        if name not in declared:
            raise MismatchError(f"has the unknown field {name!r}")
    for name in declared:
        if name not in found:
            raise MismatchError(f"lacks the field {name!r}")


def _translated(value: Any, fields: Mapping[str, tuple[str, Callable[[Any], Any]]]) -> Any:
    if type(value) is not dict:
        raise MismatchError(f"is {type(value).__name__}, not named fields")
    if value.keys() != fields.keys():
        _check_names(value, fields)
    result = {}
    for source, (target, translate) in fields.items():
        try:
            result[target] = translate(value[source])
        except MismatchError as error:
            error.path.insert(0, source)
            raise
    return result


def _converted(stored: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(stored, kind, builtin_types=(bytes,))
    except msgspec.ValidationError as error:
        raise MismatchError(f"is of another type ({error})") from None


def _either(first: Callable[[Any], Any], second: Callable[[Any], Any], value: Any) -> Any:
    try:
        return first(value)
    except MismatchError as one:
        try:
            return second(value)
        except MismatchError as other:
            raise MismatchError(f"has neither of its forms: {one}, and {other}") from None
