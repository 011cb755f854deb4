"""Parts that are compiled only when a loop first reaches them, so a run pays for what it uses.

A loop calls such a part through a pointer. While that is null, it asks Python for the address.
"""

from functools import partial
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import AbstractTemplate, signature
from numba.extending import lower_builtin

from driftrecall.models.jit.compiled import Function, separate_part

UNITS: dict[object, Any] = {}  # By part.
_RESULTS = {None: types.void, bool: types.boolean, int: types.int64, float: types.float64}


def part_on_demand(part: Function) -> Function:
    """`part_of_loop`, for a large one. All loops share its code.

    A caller is compiled before it, and so takes the type of its result from its annotation.
    """
    if not numba.config.DISABLE_JIT:
        UNITS[part] = separate_part(part)
        vars(part)["_numba_type_"] = types.Function(type("Call", (_Call,), {"key": part}))
        lower_builtin(part, types.VarArg(types.Any))(partial(_call, part))
    return part


class _Call(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        result = _RESULTS[type(self).key.__annotations__["return"]]
        return signature(result, *map(types.unliteral, args))


def _call(part: Any, context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    convention, module = context.call_conv, builder.module
    kinds = call.return_type, call.args
    pointer = convention.get_function_type(*kinds).as_pointer()
    found = cgutils.add_global_variable(module, pointer, module.get_unique_name(part.__name__))
    found.initializer, found.linkage = pointer(None), "internal"
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(found))):
        address = _ask_python(context, builder, partial(_address, part, *kinds))
        builder.store(builder.bitcast(address, pointer), found)
    status, result = convention.call_function(builder, builder.load(found), *kinds, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


def _ask_python(context: Any, builder: Any, question: Any) -> Any:
    """Code that calls it, and gives the address that it returns or passes on its error.

    numba pickles the question into the machine code, as it does an exception. No input reaches it.
    """
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    function = python.unserialize(python.serialize_object(question))
    answer = python.call_function_objargs(function, ())
    python.decref(function)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
        python.gil_release(lock)
        context.call_conv.return_exc(builder)
    address = python.long_as_voidptr(answer)
    python.decref(answer)
    python.gil_release(lock)
    return address


@global_compiler_lock  # type: ignore[untyped-decorator]
def _address(part: Any, result: Any, args: tuple[Any, ...]) -> int:
    UNITS[part].compile(signature(result, *args))
    compiled = UNITS[part].overloads[args]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
