"""Eight additions in one instruction, where numba would do them one by one."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from driftrecall.models.jit.arrays import Singles

WIDTH = 8


def add_line(target: Singles, to: int, source: Singles, line: int | np.uint64) -> None:
    """For contiguous arrays whose lines are `WIDTH` long."""
    target[to] += source[line]


def subtract_line(target: Singles, to: int, source: Singles, line: int | np.uint64) -> None:
    target[to] -= source[line]


def _compile_as(function: Any, instruction: Any) -> None:
    def typer(context: Any) -> Any:
        lines = types.Array(types.float32, 2, "C")
        return lambda target, to, source, line: types.void if target == source == lines else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def line(at: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            lines = builder.bitcast(array.data, ir.VectorType(ir.FloatType(), WIDTH).as_pointer())
            index = context.cast(builder, arguments[at + 1], signature.args[at + 1], types.intp)
            return builder.gep(lines, [index])

        left, right = (builder.load(line(at), align=4) for at in (0, 2))
        builder.store(instruction(builder, left, right), line(0), align=4)
        return context.get_dummy_value()

    type_callable(function)(typer)
    lower_builtin(function, types.Array, types.Integer, types.Array, types.Integer)(lower)


_compile_as(add_line, ir.IRBuilder.fadd)
_compile_as(subtract_line, ir.IRBuilder.fsub)
