"""Writes LLVM's code for the commonest operations in a few instructions each.

numba takes dozens, mostly copies to the stack and back, which LLVM must then parse and remove.
Whatever is not named here is left to it. The results are its own, provided that a range is never
given to `iter`, has a step other than zero, and does not step past the largest integer.
"""

import operator
from collections import Counter
from functools import partial, reduce
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.lowering import Lower
from numba.cpython.builtins import do_minmax

_SIZE, _DATA, _SHAPE, _STRIDES = 2, 4, 5, 6  # Where an array has them.
_BEATS = {min: operator.lt, max: operator.gt}


def is_min_or_max(function: Any, args: Any) -> bool:
    """Of several numbers, and not of a sequence."""
    return _callee(function) in _BEATS and all(isinstance(each, types.Number) for each in args)


class DirectLowering(Lower):  # type: ignore[misc]
    def _find_singly_assigned_variable(self) -> None:
        """These need no place on the stack. numba finds only those that stay in one block.

        In SSA form each is assigned before all its uses, so its value serves the whole function.
        """
        assignments = (block.find_insts(ir.Assign) for block in self.blocks.values())
        times = Counter(each.target.name for block in assignments for each in block)
        self._singly_assigned_vars = {name for name in times if times[name] == 1}
        self._blk_local_varmap: dict[str, Any] = {}

    def pre_block(self, block: Any) -> None:
        """numba prepares here for `try` and `del`, and there is neither."""

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        match expression.op:
            case "pair_first" | "pair_second":
                return self._field(expression.value, int(expression.op == "pair_second"))
            case "getattr" if expression.attr == "shape" and self._is_array(expression.value):
                return self._field(expression.value, _SHAPE)
            case "getiter" if self._is(expression.value, types.RangeType):
                return self._begin_range(kind, expression.value)
            case "iternext" if self._is(expression.value, types.RangeIteratorType):
                return self._next_in_range(kind, expression.value)
        return super().lower_expr(kind, expression)

    def lower_call(self, kind: Any, call: Any) -> Any:
        callee, signature = _callee(self.typeof(call.func.name)), self.fndesc.calltypes[call]
        if callee is len and self._is_array(call.args[0]):
            result = self._field(call.args[0], [_SHAPE, 0])
        elif callee is range and len(call.args) < 3:
            *start, stop = map(self._cast_var, call.args, signature.args)
            fields = start[0] if start else stop.type(0), stop, stop.type(1)
            result = self._assembled(signature.return_type, *fields)
        elif is_min_or_max(self.typeof(call.func.name), signature.args):
            values = list(map(self._cast_var, call.args, signature.args))
            result = do_minmax(self.context, self.builder, signature.args, values, _BEATS[callee])
        else:
            return super().lower_call(kind, call)
        return self.context.cast(self.builder, result, signature.return_type, kind)

    def lower_binop(self, kind: Any, operation: Any, function: Any) -> Any:
        if function is operator.pow:  # Only here does a constant operand change the code.
            return super().lower_binop(kind, operation, function)
        signature = self.fndesc.calltypes[operation]
        operands = list(map(self._cast_var, (operation.lhs, operation.rhs), signature.args))
        if function is operator.contains and isinstance(signature.args[0], types.UniTuple):
            return self._is_among(operands, signature.args)
        typed = self.context.typing_context.resolve_value_type(operation.fn)
        result = self.context.get_function(typed, signature)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, kind)

    def lower_getitem(self, kind: Any, read: Any, array: Any, index: Any, signature: Any) -> Any:
        if not (axes := self._axes_indexed(array, index)):
            return super().lower_getitem(kind, read, array, index, signature)
        own, pointer = self.typeof(array.name), self._pointer(array, index)
        if axes == own.ndim:
            item = self.context.unpack_value(self.builder, own.dtype, pointer)
        else:
            item = self._view(signature.return_type, array, pointer)
        return self.context.cast(self.builder, item, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        own = self.typeof(array.name)
        if not (axes := self._axes_indexed(array, index)) or axes < own.ndim:
            super().lower_setitem(array, index, value, signature)
        else:
            item, pointer = self._cast_var(value, own.dtype), self._pointer(array, index)
            self.context.pack_value(self.builder, own.dtype, item, pointer)

    def _is_among(self, operands: Any, given: Any) -> Any:
        (values, wanted), kinds = operands, (given[0].dtype, given[1])
        equal = partial(self.context.generic_compare, self.builder, operator.eq, kinds)
        each = cgutils.unpack_tuple(self.builder, values)
        return reduce(self.builder.or_, (equal((one, wanted)) for one in each))

    def _begin_range(self, kind: Any, numbers: Any) -> Any:
        start, stop, step = (self._field(numbers, at) for at in range(3))
        return self._assembled(kind, cgutils.alloca_once_value(self.builder, start), stop, step)

    def _next_in_range(self, kind: Any, iterator: Any) -> Any:
        builder = self.builder
        place, stop, step = (self._field(iterator, at) for at in range(3))
        number = builder.load(place)
        builder.store(builder.add(number, step, flags=["nsw"]), place)
        above, below = (builder.icmp_signed(side, number, stop) for side in "><")
        goes_on = builder.select(cgutils.is_neg_int(builder, step), above, below)
        return self._assembled(kind, number, goes_on)

    def _axes_indexed(self, array: Any, index: Any) -> int:
        """Of a contiguous array, by integers. Zero for any other case, which is left to numba."""
        own, kinds = self.typeof(array.name), _as_tuple(self.typeof(index.name))
        is_plain = isinstance(own, types.Array) and own.layout == "C" and own.aligned
        if not is_plain or self.context.enable_boundscheck:
            return 0
        return len(kinds) if all(isinstance(each, types.Integer) for each in kinds) else 0

    def _pointer(self, array: Any, index: Any) -> Any:
        builder, given = self.builder, self.loadvar(index.name)
        places = (
            cgutils.unpack_tuple(builder, given) if self._is(index, types.BaseTuple) else [given]
        )
        kinds, offset = _as_tuple(self.typeof(index.name)), None
        for axis in range(self.typeof(array.name).ndim):
            length = self._field(array, [_SHAPE, axis])
            offset = builder.mul(offset, length) if axis else None
            if axis < len(places):
                at = self.context.cast(builder, places[axis], kinds[axis], types.intp)
                if kinds[axis].signed:
                    from_end = builder.add(at, length)
                    at = builder.select(cgutils.is_neg_int(builder, at), from_end, at)
                offset = builder.add(offset, at) if axis else at
        return builder.gep(self._field(array, _DATA), [offset])

    def _view(self, kind: Any, array: Any, pointer: Any) -> Any:
        """Of the array's last axes."""
        builder, axes = self.builder, range(self.typeof(array.name).ndim)[-kind.ndim :]
        shape, strides = (
            [self._field(array, [of, at]) for at in axes] for of in (_SHAPE, _STRIDES)
        )
        fields = [self._field(array, at) for at in range(_DATA)]
        fields[_SIZE] = reduce(builder.mul, shape)
        lists = (cgutils.pack_array(builder, each) for each in (shape, strides))
        return self._assembled(kind, *fields, pointer, *lists)

    def _is(self, variable: Any, kind: type) -> bool:
        return isinstance(self.typeof(variable.name), kind)

    def _is_array(self, variable: Any) -> bool:
        return self._is(variable, types.Array)

    def _field(self, variable: Any, place: int | list[int]) -> Any:
        return self.builder.extract_value(self.loadvar(variable.name), place)

    def _assembled(self, kind: Any, *fields: Any) -> Any:
        whole = self.context.get_constant_undef(kind)
        for place, field in enumerate(fields):
            whole = self.builder.insert_value(whole, field, place)
        return whole


def _callee(function: Any) -> Any:
    return getattr(function, "typing_key", None)


def _as_tuple(kind: Any) -> Any:
    return kind if isinstance(kind, types.BaseTuple) else (kind,)
