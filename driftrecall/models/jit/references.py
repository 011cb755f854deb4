"""Lets a compiled loop hand its named tuples of arrays on by reference.

By value, numba copies a whole tuple for each call and each use of a field. With dozens of arrays,
those copies take a quarter of the time to compile the loop.
"""

import hashlib
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

Group = TypeVar("Group", bound=tuple[Any, ...])


def by_reference(group: Group) -> Group:
    """In a loop, the result's fields can be read by name, and it cannot be unpacked or returned."""
    return group


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, group: Any) -> None:
        self.group = group
        super().__init__(f"&{group}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """Or every name of a function would spell out the type of every array."""
        return hashlib.sha256(self.name.encode()).hexdigest()[:16], ()

    def field(self, name: str) -> Any:
        kind = self.group[self.group.fields.index(name)]
        return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.group).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.field(name)


@type_callable(by_reference)  # type: ignore[untyped-decorator]
def _type_of_reference(context: Any) -> Any:
    return lambda group: Reference(group)


@lower_builtin(by_reference, types.BaseNamedTuple)  # type: ignore[untyped-decorator]
def _copy_to_stack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return cgutils.alloca_once_value(builder, *arguments)


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    field = cgutils.gep_inbounds(builder, pointer, 0, kind.group.fields.index(name))
    return field if isinstance(kind.field(name), Reference) else builder.load(field)
