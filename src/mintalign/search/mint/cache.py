"""Exact scores for a window of frames, computed on demand and kept within a budget."""

from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats, Ints, Longs
from mintalign.native import simd
from mintalign.native.kernel import Callback, inline_step
from mintalign.scoring import TILE, Request, Scores, ask
from mintalign.search.mint.compact import GRID

_LARGEST_COST = 1e30
_USED, _WANTED, _COMPUTED = range(3)


class ScoreCache(NamedTuple):
    """`slots[tile, column]` is the row of `values` with those costs, or 0 if they are not there."""

    pdfs: Ints
    slots: np.ndarray
    values: Floats
    counts: Longs
    request: Request
    answer: Callback


def new_cache(scores: Scores, pdfs: Ints, memory: int) -> ScoreCache:
    slots = np.zeros((scores.frame_count // TILE + 1, len(pdfs)), np.uint32)
    capacity = 1 + min(slots.size, max(len(pdfs), memory // (4 * TILE)))
    values = simd.aligned_empty((1, capacity, TILE), np.float32)
    request = Request(np.zeros(3, np.int64), np.empty_like(pdfs), np.empty_like(pdfs), values)
    return ScoreCache(pdfs, slots, values[0], np.zeros(3, np.int64), request, scores.bind(request))


def scores_computed(cache: ScoreCache) -> int:
    return int(cache.counts[_COMPUTED]) * TILE


@inline_step
def make_room(cache: ScoreCache, columns: int) -> None:
    """Forget everything, if that is what it takes to fit so many more columns."""
    if len(cache.values) <= min(cache.counts[_USED] + columns, cache.slots.size):
        cache.slots[:] = 0
        cache.counts[_USED] = 0


@inline_step
def want(cache: ScoreCache, tile: int, column: int) -> None:
    if cache.slots[tile, column] == 0:
        cache.counts[_USED] += 1
        cache.slots[tile, column] = cache.counts[_USED]
        cache.request.pdfs[cache.counts[_WANTED]] = cache.pdfs[column]
        cache.request.rows[cache.counts[_WANTED]] = cache.counts[_USED]
        cache.counts[_WANTED] += 1


@inline_step
def fetch_wanted(cache: ScoreCache, tile: int) -> None:
    wanted = cache.counts[_WANTED]
    if wanted > 0:
        ask(cache.request, cache.answer, tile, 1, wanted)
        for row in cache.request.rows[:wanted]:
            costs = simd.load_wide(cache.values, row * TILE)
            rounded = simd.nearest(simd.maximum(costs, -_LARGEST_COST) * (1 / GRID)) * GRID
            usable = simd.where_less(costs, _LARGEST_COST, rounded, np.inf)
            simd.store(cache.values, row * TILE, usable)
        cache.counts[_WANTED] = 0
        cache.counts[_COMPUTED] += wanted


@inline_step
def score(cache: ScoreCache, frame: int, column: int) -> float:
    tile = frame // TILE
    if cache.slots[tile, column] == 0:
        make_room(cache, 1)
        want(cache, tile, column)
        fetch_wanted(cache, tile)
    return cache.values[cache.slots[tile, column], frame % TILE]
