"""Passing a large NamedTuple from helper to helper by its address.

Numba would copy every field of every array at each call, and count references to them. That is slow to
compile, and slow to run.
"""

import zlib
from typing import Any, TypeVar

from numba import extending, typeof, types
from numba.core import cgutils, imputils
from numba.core.typing.templates import AttributeTemplate

Kind = TypeVar("Kind", bound=type)


class _Borrowed(types.Type):  # type: ignore[misc]
    def __init__(self, held: Any) -> None:
        self.fields, self.layout = held._fields, types.Tuple([typeof(field) for field in held])
        # A function's symbol holds this name, so it must differ where the fields' types do.
        super().__init__(f"{type(held).__name__}_{zlib.crc32(str(self.layout).encode())}")

    @property
    def key(self) -> tuple[Any, ...]:
        return self.fields, self.layout


def borrowed(kind: Kind) -> Kind:
    """For a NamedTuple that only Python makes. Compiled code can read its fields, by name."""
    extending.typeof_impl.register(kind)(lambda held, _: _Borrowed(held))
    return kind


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Borrowed

    def generic_resolve(self, kind: _Borrowed, name: str) -> Any:
        return kind.layout[kind.fields.index(name)] if name in kind.fields else None


def _emit_unboxing(kind: _Borrowed, held: Any, boxing: Any) -> Any:
    native = boxing.unbox(kind.layout, held)
    address = boxing.builder.bitcast(
        cgutils.alloca_once_value(boxing.builder, native.value), cgutils.voidptr_t
    )
    return extending.NativeValue(address, native.is_error, native.cleanup)


def _emit_field(context: Any, builder: Any, kind: _Borrowed, address: Any, name: str) -> Any:
    place, whole = kind.fields.index(name), context.get_value_type(kind.layout)
    field = builder.load(
        cgutils.gep_inbounds(builder, builder.bitcast(address, whole.as_pointer()), 0, place)
    )
    field.set_metadata("invariant.load", builder.module.add_metadata([]))  # so that it is lifted out of loops
    return imputils.impl_ret_borrowed(context, builder, kind.layout[place], field)


extending.register_model(_Borrowed)(extending.models.OpaqueModel)
extending.infer_getattr(_Fields)
extending.unbox(_Borrowed)(_emit_unboxing)
extending.lower_getattr_generic(_Borrowed)(_emit_field)
