"""Compiles loops with numba, and caches them where a read-only install can write."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import models, register_model

from driftrecall.errors import DriftrecallError
from driftrecall.models.jit.cache import cache_folder
from driftrecall.models.jit.linking import LoopCompiler, PartCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_entry_points: dict[object, Any] = {}  # By loop.


class _Part(numba.types.Dispatcher):  # type: ignore[misc]
    """How loops see a `part_of_loop`, which is compiled once for each set of argument types.

    `njit` would compile it again for each constant, and `register_jitable` for each kind of caller.
    """

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return super().get_call_type(context, tuple(map(numba.types.unliteral, args)), kws)


register_model(_Part)(models.OpaqueModel)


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
        vars(function).update(_numba_type_=_Part(part), _compiled=part)
    return function


def _cached(function: Function, **options: object) -> Function:
    jit = numba.njit(cache=True, nogil=True, pipeline_class=LoopCompiler, **_OPTIONS, **options)
    # numba reads its folder when it decorates, so other users of numba keep their own.
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder = str(cache_folder(Path(function.__code__.co_filename).parent))
    try:
        return cast(Function, jit(function))
    except RuntimeError as error:
        raise DriftrecallError(
            f"compiled code cannot be kept in {folder}: name a writable folder in NUMBA_CACHE_DIR"
        ) from error
    finally:
        numba.config.CACHE_DIR = usual
