"""A hash table from integers to integers, for kernels."""

from typing import Any

import numpy as np

from mintalign.native.kernel import inline_step

_SLOT = np.dtype([("key", np.int64), ("value", np.int64)])
_GOLDEN = -0x61C8864680B583EB  # 2 ** 64 over the golden ratio, as an int64


def new_table(keys: int) -> np.ndarray:
    """An empty table with room for so many keys. A slot whose value is 0 is free."""
    return np.zeros(1 << (keys + keys // 2 + 1).bit_length(), _SLOT)


@inline_step
def pair(high: int, low: int) -> Any:
    """Two numbers of 32 bits in one, which sorts by the first."""
    return np.int64(high) << 32 | np.int64(low)


@inline_step
def scramble(key: int) -> int:
    mixed = key * _GOLDEN
    return (mixed ^ (mixed >> 32)) * _GOLDEN


@inline_step
def find(table: np.ndarray, key: int) -> int:
    """The slot that holds `key`, or the free slot where it belongs."""
    mask = len(table) - 1
    slot = (scramble(key) >> 32) & mask
    while table[slot].value != 0 and table[slot].key != key:
        slot = (slot + 1) & mask
    return slot
