"""Turning a square of 16 vectors on its side, inside a kernel."""

import numpy as np

from mintalign.native import simd
from mintalign.native.kernel import inline_step
from mintalign.native.simd import LANES

SCRATCH_ITEMS = 2 * LANES * LANES
_SQUARE = LANES * LANES


@inline_step
def transpose(
    source: np.ndarray,
    source_at: int,
    source_stride: int,
    target: np.ndarray,
    target_at: int,
    target_stride: int,
    scratch: np.ndarray,
) -> None:
    """Copy 16 rows of 16 items so that rows become columns. Four perfect shuffles do that."""
    _shuffle(source, source_at, source_stride, scratch, 0, LANES)
    _shuffle(scratch, 0, LANES, scratch, _SQUARE, LANES)
    _shuffle(scratch, _SQUARE, LANES, scratch, 0, LANES)
    _shuffle(scratch, 0, LANES, target, target_at, target_stride)


@inline_step
def _shuffle(
    source: np.ndarray, at: int, stride: int, target: np.ndarray, to: int, to_stride: int
) -> None:
    for row in range(LANES // 2):
        upper = simd.load(source, at + row * stride)
        lower = simd.load(source, at + (row + LANES // 2) * stride)
        first, second = simd.interleave(upper, lower)
        simd.store(target, to + 2 * row * to_stride, first)
        simd.store(target, to + (2 * row + 1) * to_stride, second)
