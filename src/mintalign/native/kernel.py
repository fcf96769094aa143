"""The `kernel` and `step` decorators.

Numba compiles a kernel on its first call, and the machine code is kept on disk. Later processes
link that code with llvmlite alone, which spares them the second that Numba takes to start.

A kernel takes C-contiguous arrays, numbers, and named tuples of those, and returns what its
annotation says: None, a bool, an int or a float. It releases the GIL, checks no bounds and cannot
allocate, so its caller validates indices and passes the work arrays.
"""

import ctypes
import functools
import struct
import threading
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

STEPS: dict[Callable[..., Any], dict[str, Any]] = {}  # each with its options for Numba

# Numba's calling convention: status = entry(result, exception, packed arguments)
_Entry = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)
_SCALARS = {bool: "?", int: "q", float: "d"}
_linking = threading.RLock()


def step(function: Function) -> Function:
    """Let kernels and other steps call `function`. From Python it runs uncompiled."""
    STEPS[function] = {}
    return function


def inline_step(function: Function) -> Function:
    """A step for inner loops, where passing its arrays would cost more than its work."""
    STEPS[function] = {"forceinline": True}
    return function


def view_step(function: Function) -> Function:
    """A step that returns part of an array, which Numba allows only if it inlines the source."""
    STEPS[function] = {"inline": "always", "_nrt": True}
    return function


class Callback(NamedTuple):
    """A kernel bound to its arguments, for another kernel to run with `simd.run`."""

    address: int
    arguments: np.ndarray


class _Words(np.ndarray):
    """Packed arguments, which keep alive the arrays that they point into."""

    arguments: tuple


class Kernel(Generic[Parameters, Result]):
    """A function that runs as machine code, compiled once for each set of argument types."""

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        returns = function.__annotations__.get("return")
        self._returns = {kind.__name__: kind for kind in _SCALARS}.get(
            getattr(returns, "__name__", str(returns))
        )
        self._entries: dict[tuple, tuple[Any, struct.Struct]] = {}

    def __call__(self, *arguments: Parameters.args, **_: Parameters.kwargs) -> Result:
        entry, packed = self._prepare(arguments)
        result: Any = (ctypes.c_double * 2)() if self._returns is float else (ctypes.c_int64 * 2)()
        address = ctypes.addressof(result)
        if entry(address, address + 8, packed) > 0:
            raise IndexError(f"{self._function.__qualname__} failed a check")
        return self._returns(result[0]) if self._returns else None  # type: ignore[return-value]

    def bind(self, *arguments: Parameters.args, **_: Parameters.kwargs) -> Callback:
        """Fix the arguments now, for a kernel to make the call later."""
        entry, packed = self._prepare(arguments)
        words = np.frombuffer(bytearray(packed), np.int64).view(_Words)
        words.arguments = arguments
        return Callback(ctypes.c_void_p.from_buffer(entry).value or 0, words)

    def _prepare(self, arguments: tuple) -> tuple[Any, bytes]:
        words: list[float] = []
        kinds: list[Any] = []
        _flatten(arguments, words, kinds)
        signature = tuple(kinds)
        entry, layout = self._entries.get(signature) or self._link(signature, arguments, words)
        return entry, layout.pack(*words)

    def _link(self, signature: tuple, arguments: tuple, words: list) -> tuple[Any, struct.Struct]:
        from mintalign.native.cache import link

        with _linking:
            address = link(self._function, signature, arguments, self._returns)
        layout = struct.Struct("".join("d" if type(word) is float else "q" for word in words))
        self._entries[signature] = _Entry(address), layout
        return self._entries[signature]


def kernel(function: Callable[Parameters, Result]) -> Kernel[Parameters, Result]:
    """Compile `function` as an entry point from Python. Arguments are positional."""
    return Kernel(function)


def _flatten(values: tuple, words: list, kinds: list) -> None:
    """Append a word for each number, and for each array the address of its NumPy object."""
    for value in values:
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                raise TypeError("kernels take C-contiguous arrays")
            words.append(id(value))
            kinds += value.dtype, value.ndim
        elif isinstance(value, tuple):
            kinds += type(value), len(value)
            _flatten(value, words, kinds)
        else:
            number = value.item() if isinstance(value, np.generic) else value
            words.append(number)
            kinds.append(_SCALARS[type(number)])
