"""Matrix products whose every digit is the same for any number of rows or threads.

BLAS makes no such promise. One kernel serves cosine transforms, splicing, LDA and resampling.
"""

from dataclasses import dataclass

import numpy as np

from mintalign.arrays import Floats, Longs
from mintalign.native import simd
from mintalign.native.kernel import kernel
from mintalign.native.simd import LANES


@dataclass(frozen=True, eq=False)
class SlidingProduct:
    """A matrix that slides along an array. Each group of 16 outputs reads only a band of it.

    Attributes:
        weights: [groups, band, 16]
        bias: [groups, 16]
        band_start: [groups]
    """

    weights: Floats
    bias: Floats
    band_start: Longs
    outputs: int

    @classmethod
    def of(cls, matrix: np.ndarray, bias: np.ndarray | float = 0.0) -> "SlidingProduct":
        """From a dense matrix, [outputs, inputs]."""
        outputs, inputs = matrix.shape
        groups = -(-outputs // LANES)
        padded = np.zeros((groups * LANES, inputs + 1), np.float32)
        padded[:outputs, :inputs], padded[:outputs, inputs] = matrix, bias
        grouped = padded.reshape(groups, LANES, -1).transpose(0, 2, 1)
        weights, biases = grouped[:, :inputs].copy(), grouped[:, inputs].copy()
        return cls(weights, biases, np.zeros(groups, np.int64), outputs)

    @property
    def inputs(self) -> int:
        return int(self.band_start[-1]) + self.weights.shape[1]

    def slide(self, values: Floats, step: int, count: int) -> Floats:
        """[count, outputs]: row `t` is the product with the flat values from `t * step` on."""
        flat = np.ascontiguousarray(values, np.float32).reshape(-1)
        if count > 0 and (count - 1) * step + self.inputs > len(flat):
            raise ValueError("the matrix would slide past the end of the values")
        out = np.empty(count * self.outputs + LANES, np.float32)
        _slide(flat, step, count, self.weights, self.bias, self.band_start, self.outputs, out)
        return out[:-LANES].reshape(count, self.outputs)

    def __call__(self, rows: Floats) -> Floats:
        """The product with each row."""
        return self.slide(rows, rows.shape[1], len(rows))


@kernel
def _slide(
    values: Floats,
    step: int,
    count: int,
    weights: Floats,
    bias: Floats,
    band_start: Longs,
    outputs: int,
    out: Floats,
) -> None:
    band = weights.shape[1]
    # The last group spills into the next row, so it goes first and is then overwritten.
    for group in range(len(weights) - 1, -1, -1):
        for row0 in range(0, count, 4):  # four sums at once hide the latency of each
            row1, row2 = min(row0 + 1, count - 1), min(row0 + 2, count - 1)
            row3 = min(row0 + 3, count - 1)
            sum0 = sum1 = sum2 = sum3 = simd.load(bias, group * LANES)
            for item in range(band):
                weight = simd.load(weights, (group * band + item) * LANES)
                place = band_start[group] + item
                sum0 = simd.multiply_add(simd.broadcast(values, row0 * step + place), weight, sum0)
                sum1 = simd.multiply_add(simd.broadcast(values, row1 * step + place), weight, sum1)
                sum2 = simd.multiply_add(simd.broadcast(values, row2 * step + place), weight, sum2)
                sum3 = simd.multiply_add(simd.broadcast(values, row3 * step + place), weight, sum3)
            simd.store(out, row0 * outputs + group * LANES, sum0)
            simd.store(out, row1 * outputs + group * LANES, sum1)
            simd.store(out, row2 * outputs + group * LANES, sum2)
            simd.store(out, row3 * outputs + group * LANES, sum3)
