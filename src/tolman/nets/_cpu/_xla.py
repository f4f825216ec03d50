"""Calling Numba from inside a compiled JAX program, through XLA's foreign function interface.

Unlike a Python callback, such a call costs no copy and no interpreter time, and programs that hold
one can stay in JAX's compilation cache. The offsets below count 64-bit words in the structs of
`xla/ffi/api/c_api.h`, which jaxlib ships and keeps compatible across releases.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

jit: Any = numba.njit(fastmath={"contract"}, error_model="numpy", cache=True)

_FRAME_EXTENSION, _FRAME_INPUTS, _FRAME_OUTPUTS = 1, 9, 14
_BUFFER_DATA, _BUFFER_DIMS = 3, 5
_EXTENSION_TYPE, _EXTENSION_METADATA, _METADATA_VERSION, _METADATA_TRAITS = 1, 3, 3, 4
_METADATA_QUERY = 1
_API_VERSION = 3 << 32  # major 0, minor 3


def kernel(handler: Callable[[int], int]) -> Callable[..., Sequence[jax.Array]]:
    """Compile `handler(frame)` into a JAX function `(output shapes, *inputs) -> outputs`.

    All buffers are float32 matrices. The handler does its work `if wants_work(frame)`, and returns
    0. It holds no check: its caller answers for the shapes.
    """
    name = f"tolman_{handler.__name__}"
    compiled = numba.cfunc(types.intp(types.intp), error_model="numpy", cache=True)(handler)
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(compiled.ctypes), platform="cpu")

    def call(shapes: Sequence[tuple[int, int]], *inputs: jax.Array) -> Sequence[jax.Array]:
        results = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]
        return jax.ffi.ffi_call(name, results, vmap_method="sequential")(*inputs)

    call.compiled = compiled  # type: ignore[attr-defined]  # XLA holds only its address.
    return call


@jit
def wants_work(frame: int) -> bool:
    """Whether XLA calls for the work. Otherwise it asks for our version, and this answers."""
    extension = _words(frame)[_FRAME_EXTENSION]
    if extension == 0 or _words(extension)[_EXTENSION_TYPE] & 0xFFFFFFFF != _METADATA_QUERY:
        return True
    metadata = _words(_words(extension)[_EXTENSION_METADATA])
    metadata[_METADATA_VERSION] = _API_VERSION
    metadata[_METADATA_TRAITS] = 0
    return False


@jit
def given(frame: int, index: int) -> np.ndarray:
    """An input, without a copy."""
    return _matrix(_words(_words(frame)[_FRAME_INPUTS])[index])


@jit
def result(frame: int, index: int) -> np.ndarray:
    """An output, to be filled."""
    return _matrix(_words(_words(frame)[_FRAME_OUTPUTS])[index])


@jit
def _matrix(address: int) -> np.ndarray:
    buffer = _words(address)
    dims = _words(buffer[_BUFFER_DIMS])
    return numba.carray(_floats(buffer[_BUFFER_DATA]), (dims[0], dims[1]))


def _pointer_to(element: Any) -> Any:
    pointer = types.CPointer(element)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return intrinsic(lambda typing, address: (pointer(types.intp), lower))


_words = _pointer_to(types.int64)
_floats = _pointer_to(types.float32)
