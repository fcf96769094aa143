"""Vectors of 16 numbers, for kernels.

LLVM maps them to whatever the processor has (one AVX-512 register, two of AVX2, four of NEON), and
every lane gets the same answer on each. Vectors of one type take `+`, `-` and `*`; float ones take
`/`, and integer ones `&`, `|`, `<<` and `>>`. A number after the first operand fills all lanes.

Each body here states the meaning in NumPy; `simd_llvm` holds what kernels run in its place.
"""

import ctypes
import math
from typing import Any, TypeAlias

import numpy as np

from mintalign.native.kernel import Callback

LANES = 16
WIDE = 2 * LANES
Vector: TypeAlias = Any


def aligned_empty(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    spacious: Any = np.empty(math.prod(shape) + 64, dtype)
    address = ctypes.addressof(ctypes.c_char.from_buffer(spacious))
    return np.ndarray(shape, dtype, spacious, -address % 64)


def load(array: np.ndarray, offset: int) -> Vector:
    """The 16 items from flat position `offset`."""
    return array.reshape(-1)[offset : offset + LANES].copy()


def load_wide(array: np.ndarray, offset: int) -> Vector:
    """32 items, for work that needs two chains of instructions to keep the processor busy."""
    return array.reshape(-1)[offset : offset + WIDE].copy()


def store(array: np.ndarray, offset: int, vector: Vector) -> None:
    array.reshape(-1)[offset : offset + len(vector)] = vector


def prefetch(array: np.ndarray, offset: int) -> None:
    """Start to bring the cache line at flat position `offset` near. Any position is safe."""


def broadcast(array: np.ndarray, offset: int) -> Vector:
    """The item at flat position `offset`, in every lane."""
    return splat(array.reshape(-1)[offset])


def gather(array: np.ndarray, positions: np.ndarray, offset: int) -> Vector:
    """The items at the 16 `positions` from `offset` on."""
    return array.reshape(-1)[load(positions, offset)]


def splat(number: Any) -> Vector:
    """`number` in every lane, with its own type: pass `np.float32(0)` rather than `0.0`."""
    return np.full(LANES, number)


def splat_wide(number: Any) -> Vector:
    return np.full(WIDE, number)


def multiply_add(left: Vector, right: Vector, total: Vector) -> Vector:
    return left * right + total


def multiply_add_pairs(left: Vector, right: Vector, total: Vector) -> Vector:
    """Read each int32 lane as two int16, multiply them in pairs and add both products."""
    factors = np.zeros_like(left) + right
    products = left.view(np.int16).astype(np.int32) * factors.view(np.int16)
    return products[::2] + products[1::2] + total


def minimum(left: Vector, right: Vector) -> Vector:
    return np.minimum(left, right)


def maximum(left: Vector, right: Vector) -> Vector:
    return np.maximum(left, right)


def where_less(left: Vector, right: Vector, then: Vector, otherwise: Vector) -> Vector:
    return np.where(left < right, then, otherwise)


def smallest(vector: Vector) -> Any:
    return vector.min()


def square_root(vector: Vector) -> Vector:
    return np.sqrt(vector)


def nearest(vector: Vector) -> Vector:
    return np.rint(vector)


def floor(vector: Vector) -> Vector:
    return np.floor(vector)


def convert(vector: Vector) -> Vector:
    """float32 to int32, toward zero, or the other way."""
    return vector.astype(np.int32 if vector.dtype == np.float32 else np.float32)


def reinterpret(vector: Vector) -> Vector:
    """The bits of float32 as int32, or the other way."""
    return vector.view(np.int32 if vector.dtype == np.float32 else np.float32)


def interleave(left: Vector, right: Vector) -> tuple[Vector, Vector]:
    """The lanes of both in turn: the first 16, then the last 16."""
    both = np.stack([left, right], axis=1).reshape(-1)
    return both[:LANES], both[LANES:]


def lowest_bit(word: int) -> int:
    """The position of the lowest bit set in a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


def run(callback: Callback) -> None:
    """Run a kernel that was bound to its arguments."""
    raise TypeError("only a kernel can run a callback")
