"""Compiles loops with numba, and caches them where a read-only install can write."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import models, register_model

from driftrecall.models.jit.cache import KeptCode
from driftrecall.models.jit.linking import LoopCompiler, PartCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_entry_points: dict[object, Any] = {}  # By loop.

# A fork waits for any thread that is compiling. The child would find its lock held for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class _PartType(numba.types.Dispatcher):  # type: ignore[misc]
    """How loops see a `part_of_loop`, which is compiled once for each set of argument types.

    `njit` would compile it again for each constant, and `register_jitable` for each kind of caller.
    """

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return super().get_call_type(context, tuple(map(numba.types.unliteral, args)), kws)


register_model(_PartType)(models.OpaqueModel)


def compiled(function: Function) -> Function:
    """Compile on first use. Under NUMBA_DISABLE_JIT=1 the function stays plain Python."""
    return _cached(function)


def compiled_in_place(function: Function) -> Function:
    """`compiled`, for a loop that makes no array and returns none.

    It then needs no reference counts, which cost an atomic operation for each array in each call.
    """
    return _cached(function, _nrt=False)


def part_of_loop(function: Function) -> Function:
    """Compiled into the loops that call it, and plain Python elsewhere. It may make no array."""
    return _part(function)


def small_part(function: Function) -> Function:
    """`part_of_loop`, for so little work that a call would cost more."""
    return _part(function, forceinline=True)


def separate_part(function: Callable[..., Any]) -> Any:
    """What numba makes of a `part_on_demand`: machine code that only other such code can call."""
    return _cached(function, _nrt=False, no_cpython_wrapper=True)


def unchecked(loop: Function) -> Function:
    """The loop without numba's look at its arguments, which costs half a microsecond an array.

    Only for arguments whose types never vary. Loading a snapshot checks those of its arrays.
    """
    if loop not in _entry_points:
        versions = getattr(loop, "overloads", {})
        if len(versions) != 1:
            return loop
        _entry_points[loop] = next(iter(versions.values())).entry_point
    return _entry_points[loop]  # type: ignore[no-any-return]


def _part(function: Function, **options: object) -> Function:
    if not numba.config.DISABLE_JIT:
        options |= {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": PartCompiler}
        part = numba.njit(**_OPTIONS, **options)(function)
        # The type holds only a weak reference.
        vars(function).update(_numba_type_=_PartType(part), _compiled=part)
    return function


def _cached(function: Function, **options: object) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    loop = numba.njit(nogil=True, pipeline_class=LoopCompiler, **_OPTIONS, **options)(function)
    loop._cache = KeptCode(function)
    return cast(Function, loop)
