"""Passing a nested tuple of arrays to the kernels as one pointer.

numba passes tuples field by field. For a chain that is some 400 words in every call between kernels, and
30 µs to enter one from Python. A pinned tuple reads the same inside a kernel, and costs one word.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from pymc_coxmrf.sampling.kernels.compiling import inner_loop

# More than any one field takes: an array's header has five words and two for each dimension.
_WORDS_PER_FIELD = 16


def pin[T: tuple[Any, ...]](fields: T) -> T:
    """A stand-in for a named tuple, for kernels only. It shares the tuple's arrays and keeps them alive."""
    return cast(T, _Pinned(fields))


class _Pinned:
    # numba takes a millisecond to work out a large tuple's type, so each kind of tuple is typed once.
    _kinds: ClassVar[dict[tuple[Any, ...], tuple["_Pointer", Any]]] = {}

    def __init__(self, fields: tuple[Any, ...]) -> None:
        if (layout := tuple(_layout(fields))) not in self._kinds:
            kind = numba.typeof(fields)
            self._kinds[layout] = _Pointer(kind), _write.compile((kind, types.int64))  # type: ignore[attr-defined]
        self._fields, self._memory = fields, np.zeros(_WORDS_PER_FIELD * len(layout), np.int64)
        self.address, (self._numba_type_, write) = self._memory.ctypes.data, self._kinds[layout]
        write(fields, self.address)


def _layout(value: Any) -> Iterator[Any]:
    """All that decides the type of each field, in order."""
    if isinstance(value, np.ndarray | np.generic):
        yield type(value), value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    else:
        yield type(value)
    for field in value if isinstance(value, tuple) else ():
        yield from _layout(field)


class _Pointer(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"pinned({target})")

    @property
    def key(self) -> Any:
        return self.target

    def field(self, name: str) -> Any:
        kind = self.target[self.target.fields.index(name)]
        return _Pointer(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(_Pointer)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Pointer) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Pointer

    def generic_resolve(self, kind: _Pointer, name: str) -> Any:
        return kind.field(name)


@lower_getattr_generic(_Pointer)
def _read(context: Any, builder: Any, kind: _Pointer, pointer: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, kind.target.fields.index(name))
    if isinstance(kind.field(name), _Pointer):
        return address
    value = builder.load(address)
    # Without this promise, each store in a loop would make it read the array's address again.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@unbox(_Pointer)
def _unbox(kind: _Pointer, pinned: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(pinned, "address")
    address = call.pyapi.long_as_voidptr(number)
    call.pyapi.decref(number)
    return NativeValue(call.builder.bitcast(address, call.context.get_value_type(kind)))


@intrinsic
def _store(typing: Any, fields: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[0], builder.inttoptr(values[1], values[0].type.as_pointer()))

    return types.void(fields, address), generate


@inner_loop
def _write(fields: Any, address: int) -> None:
    # Compiled without reference counts, so the stored headers point to no owner that could be freed.
    _store(fields, address)
