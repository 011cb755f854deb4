"""Hands a loop the same named tuple of arrays again and again, for the price of one pointer.

numba takes each array apart anew at every call. With a hundred, that costs more than a record.
"""

from dataclasses import dataclass
from typing import Any, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import NativeValue, models, register_model, unbox

from driftrecall.models.jit.compiled import compiled_in_place, unchecked
from driftrecall.models.jit.references import Group, Reference


def pinned(group: Group) -> Group:
    """To a loop, it is the group `by_reference`. All groups must have the same numba type."""
    return group if numba.config.DISABLE_JIT else cast(Group, _Pinned(group))


class _Pinned:
    __slots__ = ("_group", "_native", "address")
    _size = 0

    def __init__(self, group: tuple[Any, ...]) -> None:
        if not _Pinned._size:
            context = cpu_target.target_context
            _Pinned._size = context.get_abi_sizeof(context.get_value_type(numba.typeof(group)))
        self._group = group  # This keeps the arrays alive.
        self._native = np.empty(_Pinned._size, np.uint8)
        self.address = self._native.ctypes.data
        unchecked(_lay_out)(_Order(group, self.address))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._group, name)

    @property
    def _numba_type_(self) -> Reference:
        return Reference(numba.typeof(self._group))


@unbox(Reference)  # type: ignore[untyped-decorator]
def _unbox(kind: Reference, given: Any, boxing: Any) -> Any:
    address = boxing.pyapi.object_getattr_string(given, "address")
    pointer = boxing.pyapi.long_as_voidptr(address)
    boxing.pyapi.decref(address)
    return NativeValue(boxing.builder.bitcast(pointer, boxing.context.get_value_type(kind)))


@dataclass(slots=True)
class _Order:
    """To lay a group out at an address."""

    group: tuple[Any, ...]
    address: int

    @property
    def _numba_type_(self) -> "_OrderType":
        return _OrderType(numba.typeof(self.group))


class _OrderType(types.Opaque):  # type: ignore[misc]
    def __init__(self, group: Any) -> None:
        self.group = group
        super().__init__(f"order for {group}")


register_model(_OrderType)(models.OpaqueModel)


@compiled_in_place
def _lay_out(order: _Order) -> None:
    """Unboxing the order carries it out, since only then can Python's objects be read."""


@unbox(_OrderType)  # type: ignore[untyped-decorator]
def _carry_out(order: _OrderType, given: Any, boxing: Any) -> Any:
    builder, python, context = boxing.builder, boxing.pyapi, boxing.context

    def write(kind: Any, value: Any, place: Any) -> Any:
        """Returns whether anything is not of its kind."""
        if isinstance(kind, types.Array):
            failed = python.numba_array_adaptor(value, builder.bitcast(place, cgutils.voidptr_t))
            size = context.make_array(kind)(context, builder, ref=place).itemsize
            expected = size.type(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
            failed = cgutils.is_not_null(builder, failed)
            return builder.or_(failed, builder.icmp_signed("!=", size, expected))
        failed = cgutils.false_bit
        for at, field in enumerate(kind):
            part = python.tuple_getitem(value, at), cgutils.gep_inbounds(builder, place, 0, at)
            failed = builder.or_(failed, write(field, *part))
        return failed

    group = python.object_getattr_string(given, "group")
    failed = write(order.group, group, _unbox(Reference(order.group), given, boxing).value)
    python.decref(group)
    with builder.if_then(failed):
        python.err_set_string("PyExc_TypeError", "a pinned group differs in type from the first")
    return NativeValue(context.get_dummy_value(), is_error=failed)
