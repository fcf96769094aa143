"""The table that all keywords share: each frame's cost for every pdf, and a few columns more."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.mixtures import Mixtures, Stream
from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Floats, Ints
from mintalign.native import simd
from mintalign.native.kernel import Callback, inline_step, kernel
from mintalign.native.simd import LANES
from mintalign.native.transpose import SCRATCH_ITEMS
from mintalign.scoring import BATCH, TILE, Request, Scores, ask, frames_as_rows

BLOCK = BATCH * TILE
"""Frames that are tabulated together."""

# One frame's posteriors use sharper likelihoods than a sum over overlapping frames should.
_SHARPNESS = 2.7
_TRIAL_BLOCKS = 6
_ONE = 2.0**23  # what a factor of two adds to the bits of a float


class Columns(NamedTuple):
    """Where things lie after the pdfs, which are padded to whole vectors.

    Attributes:
        total: the cost of all pdfs together. A pdf's cost less this is its negative log-posterior.
        before, after: left for the cost of a word beginning after this frame, or ending before it.
        first_pool: from here on, each column is the cost of the best of a pool of pdfs.
    """

    total: int
    before: int
    after: int
    first_pool: int

    @classmethod
    def after_pdfs(cls, pdf_count: int) -> "Columns":
        first = _whole_vectors(pdf_count)
        return cls(first, first + 1, first + 2, first + 3)


class _Pools(NamedTuple):
    first_member: Ints
    members: Ints


class Tabulator:
    """Fills rows of the table. It has work arrays, so each thread needs its own."""

    def __init__(self, pdf_count: int, pools: Sequence[Sequence[int]] = ()) -> None:
        self.columns = Columns.after_pdfs(pdf_count)
        self.width = _whole_vectors(self.columns.first_pool + len(pools))
        self._pools = _Pools(
            np.cumsum([0, *map(len, pools)], dtype=np.int32),
            np.array([pdf for pool in pools for pdf in pool], np.int32),
        )
        out = simd.aligned_empty((BATCH, self.width, TILE), np.float32)
        out[:, pdf_count:] = np.inf
        pdfs = np.arange(pdf_count, dtype=np.int32)
        self._request = Request(np.zeros(3, np.int64), pdfs, pdfs, out)
        self._scratch = np.empty(SCRATCH_ITEMS, np.float32)

    def fill(self, scores: Scores, rows: Floats) -> None:
        """`scores` covers at most BLOCK frames, and `rows` is [BLOCK, width]."""
        if scores.frame_count > BLOCK or rows.shape != (BLOCK, self.width):
            raise ValueError("the frames and their rows must be one block")
        # Scores to within 0.2 nats find the same keywords, in half the time.
        answer = scores.bind(self._request, optimistic=True)
        tiles = -(-scores.frame_count // TILE)
        _fill(self._request, answer, tiles, self._pools, self.columns, rows, self._scratch)


def overlap(mixtures: Mixtures, scale: float) -> float:
    """The mean negative log-posterior of a pdf on frames drawn from that very pdf.

    A model of many speakers and microphones has wide Gaussians, and is never sure of any frame.
    """
    chance, tabulator = np.random.RandomState(0), Tabulator(mixtures.pdf_count)
    rows, misfits = np.empty((BLOCK, tabulator.width), np.float32), []
    for pdfs in chance.randint(mixtures.pdf_count, size=(_TRIAL_BLOCKS, BLOCK)):
        frames = np.hstack([_drawn(stream, pdfs, chance) for stream in mixtures.streams])
        tabulator.fill(GmmScores(mixtures, frames, scale), rows)
        misfits.append(rows[np.arange(BLOCK), pdfs] - rows[:, tabulator.columns.total])
    return float(np.mean(misfits))


def _drawn(stream: Stream, pdfs: np.ndarray, chance: np.random.RandomState) -> np.ndarray:
    components = chance.randint(stream.first_component[pdfs], stream.first_component[pdfs + 1])
    gaussians, pool = stream.gaussian[components], stream.pool
    linear, precision = pool.linear[gaussians], pool.precision[gaussians]
    noise = chance.normal(size=linear.shape)
    if precision.ndim == 2:
        return (linear + np.sqrt(precision) * noise) / precision
    spread = np.linalg.cholesky(precision.astype(np.float64)) @ noise[..., None]
    return np.linalg.solve(precision, linear[..., None] + spread)[..., 0]


def _whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


@kernel
def _fill(
    request: Request,
    answer: Callback,
    tiles: int,
    pools: _Pools,
    columns: Columns,
    rows: Floats,
    scratch: Floats,
) -> None:
    ask(request, answer, 0, tiles, len(request.pdfs))
    for tile in range(tiles):
        costs = request.out[tile]
        _add_total(costs, len(request.pdfs), columns.total)
        _add_pools(costs, pools, columns.first_pool)
        frames_as_rows(request.out, tile, rows, tile * TILE, scratch)


@inline_step
def _add_total(costs: Floats, pdf_count: int, column: int) -> None:
    """Log-sum-exp to within 0.04, since the bits of a float are nearly its logarithm."""
    best = simd.load_wide(costs, 0)
    for pdf in range(pdf_count):
        best = simd.minimum(best, simd.load_wide(costs, pdf * TILE))
    to_bits = _SHARPNESS / math.log(2) * _ONE
    total = simd.splat_wide(np.float32(0))
    for pdf in range(pdf_count):
        below = simd.maximum((best - simd.load_wide(costs, pdf * TILE)) * to_bits, -60 * _ONE)
        total += simd.reinterpret(simd.convert(below + 127 * _ONE))
    above = simd.convert(simd.reinterpret(total)) - 127 * _ONE
    simd.store(costs, column * TILE, best - above / to_bits)


@inline_step
def _add_pools(costs: Floats, pools: _Pools, first_column: int) -> None:
    for pool in range(len(pools.first_member) - 1):
        best = simd.splat_wide(np.float32(np.inf))
        for pdf in pools.members[pools.first_member[pool] : pools.first_member[pool + 1]]:
            best = simd.minimum(best, simd.load_wide(costs, pdf * TILE))
        simd.store(costs, (first_column + pool) * TILE, best)
