"""Log-likelihoods of mixtures for a tile of frames, one frame a lane.

A Gaussian's log-density is a dot product of its weights with a frame's terms: x, and -x*x/2. Each
lane adds the same numbers in the same order, so a score does not depend on what is scored with it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mintalign.acoustic.mixtures import Mixtures, Stream
from mintalign.arrays import Floats, Ints
from mintalign.native import simd
from mintalign.native.cache import processor
from mintalign.native.kernel import Callback, inline_step, kernel
from mintalign.native.simd import Vector
from mintalign.scoring import TILE, Request

# Gaussians whose running totals fit in the registers together.
ROWS = 4 if "+avx512f" in processor()[1] else 2
# Components scored between two rounds of sums: their weights stay in the first-level cache.
_GROUP = 64
_LOG2_E = 1 / math.log(2)
MANTISSA_BITS = 23


class Layout(NamedTuple):
    """Which Gaussians make up each pdf. Unsigned indices spare kernels the test for a sign."""

    first_component: Ints
    gaussian: np.ndarray
    exponent: Floats


class Work(NamedTuple):
    """A group of components, and their log-densities in one tile."""

    components: np.ndarray
    densities: Floats


class _Weights(NamedTuple):
    offset: Floats
    linear: Floats
    precision: Floats


_prepared: WeakKeyDictionary[Stream, tuple[Layout, _Weights, int]] = WeakKeyDictionary()


def bind(
    mixtures: Mixtures, tiles: Floats, scale: float, request: Request, first_pdf: int
) -> Callback:
    """A callback that answers `request` exactly. `tiles` is [tiles, dimension, TILE]."""
    streams = []
    for stream, values in zip(mixtures.streams, split_streams(mixtures, tiles), strict=True):
        layout, weights, _ = prepare(stream)
        is_full = stream.pool.precision.ndim == 3
        products = values[:, :, None] * values[:, None] if is_full else values * values
        products *= np.float32(-0.5)
        terms = (_aligned(values), _aligned(products.reshape(len(values), -1, TILE)))
        streams.append((layout, weights, terms))
    return _answer.bind(tuple(streams), work_for(mixtures), scale, request, first_pdf)


def split_streams(mixtures: Mixtures, tiles: Floats) -> list[Floats]:
    views, first = [], 0
    for stream in mixtures.streams:
        views.append(tiles[:, first : first + stream.pool.width])
        first += stream.pool.width
    return views


def work_for(mixtures: Mixtures) -> Work:
    size = _GROUP + ROWS + max(prepare(stream)[2] for stream in mixtures.streams)
    return Work(np.zeros(size, np.uint32), simd.aligned_empty((size, TILE), np.float32))


def prepare(stream: Stream) -> tuple[Layout, _Weights, int]:
    """The arrays that kernels take, and the size of the largest mixture."""
    if stream not in _prepared:
        pool, sizes = stream.pool, np.diff(stream.first_component)
        exponent = np.ones(len(sizes)) if stream.exponent is None else stream.exponent
        offset = pool.constant[stream.gaussian] + stream.log_weight
        firsts = np.ascontiguousarray(stream.first_component, np.int32)
        gaussians = np.ascontiguousarray(stream.gaussian, np.int32).view(np.uint32)
        numbers = (offset, pool.linear, pool.precision.reshape(len(pool.linear), -1))
        weights = _Weights(*(np.require(array, np.float32, ["C", "A"]) for array in numbers))
        layout = Layout(firsts, gaussians, exponent.astype(np.float32))
        _prepared[stream] = layout, weights, int(sizes.max())
    return _prepared[stream]


def _aligned(array: Floats) -> Floats:
    copy = simd.aligned_empty(array.shape, np.float32)
    copy[:] = array
    return copy


@kernel
def _answer(streams: tuple, work: Work, scale: float, request: Request, first_pdf: int) -> None:
    answer(streams, work, scale, request, first_pdf, _exact_densities, _exact_log_sum)


@inline_step
def answer(
    streams: tuple,
    work: Work,
    scale: float,
    request: Request,
    first_pdf: int,
    densities: Callable,
    log_sum: Callable,
) -> None:
    """Score the pdfs a group at a time, with the given steps for densities and their sum."""
    for number in range(len(streams)):
        layout, weights, terms = streams[number]
        done = 0
        while done < request.extent[2]:
            group_end, components = _next_group(layout, work, request, first_pdf, done)
            for tile in range(request.extent[1]):
                densities(layout, weights, terms, request.extent[0] + tile, work, components)
                row = 0
                for index in range(done, group_end):
                    pdf = request.pdfs[index] - first_pdf
                    if 0 <= pdf < len(layout.exponent):
                        size = layout.first_component[pdf + 1] - layout.first_component[pdf]
                        total = log_sum(weights, work.densities, row, size)
                        cost = total * np.float32(-scale * layout.exponent[pdf])
                        at = (tile * request.out.shape[1] + request.rows[index]) * TILE
                        if number > 0:
                            cost += simd.load_wide(request.out, at)
                        simd.store(request.out, at, cost)
                        row += size
            done = group_end


@inline_step
def _next_group(
    layout: Layout, work: Work, request: Request, first_pdf: int, index: int
) -> tuple[int, int]:
    """List the components of the pdfs from `index` on. Returns the next index and their count."""
    count = 0
    while index < request.extent[2] and count < _GROUP:
        pdf = request.pdfs[index] - first_pdf
        if 0 <= pdf < len(layout.exponent):
            for component in range(layout.first_component[pdf], layout.first_component[pdf + 1]):
                work.components[count] = component
                count += 1
        index += 1
    for spare in range(count, count + ROWS):
        work.components[spare] = 0
    return index, count


@inline_step
def _exact_densities(
    layout: Layout, weights: _Weights, terms: tuple, tile: int, work: Work, count: int
) -> None:
    for component in work.components[:count]:  # a lazy request mostly finds its weights far away
        for column in range(0, weights.linear.shape[1], simd.LANES):
            gaussian = layout.gaussian[component]
            simd.prefetch(weights.linear, gaussian * weights.linear.shape[1] + column)
            simd.prefetch(weights.precision, gaussian * weights.precision.shape[1] + column)
    for row in range(0, count, ROWS):
        gaussians, totals = start_rows(layout, weights.offset, work, row)
        totals = dot_rows(totals, weights.linear, gaussians, terms[0], tile, simd.multiply_add)
        totals = dot_rows(totals, weights.precision, gaussians, terms[1], tile, simd.multiply_add)
        store_rows(work, row, totals)


@inline_step
def start_rows(layout: Layout, offset: np.ndarray, work: Work, row: int) -> tuple:
    """The Gaussians and starting totals of four components. Spare ones follow the group's last."""
    listed, gaussian = work.components, layout.gaussian
    a, b, c, d = listed[row], listed[row + 1], listed[row + 2], listed[row + 3]
    fill = simd.splat_wide
    totals = fill(offset[a]), fill(offset[b]), fill(offset[c]), fill(offset[d])
    return (gaussian[a], gaussian[b], gaussian[c], gaussian[d]), totals


@inline_step
def dot_rows(
    totals: tuple, weights: np.ndarray, rows: tuple, terms: np.ndarray, tile: int, add: Callable
) -> tuple:
    a, b, c, d = totals
    row_a, row_b = weights[rows[0]], weights[rows[1]]
    row_c, row_d = weights[rows[2]], weights[rows[3]]
    for term in range(weights.shape[1]):
        values = simd.load_wide(terms, (tile * weights.shape[1] + term) * TILE)
        a = add(values, row_a[term], a)
        b = add(values, row_b[term], b)
        c = add(values, row_c[term], c)
        d = add(values, row_d[term], d)
    return a, b, c, d


@inline_step
def store_rows(work: Work, row: int, totals: tuple) -> None:
    simd.store(work.densities, row * TILE, totals[0])
    simd.store(work.densities, (row + 1) * TILE, totals[1])
    if ROWS > 2:  # otherwise the compiler drops all work on the other two
        simd.store(work.densities, (row + 2) * TILE, totals[2])
        simd.store(work.densities, (row + 3) * TILE, totals[3])


@inline_step
def _exact_log_sum(_: _Weights, densities: Floats, first: int, size: int) -> Vector:
    best = simd.load_wide(densities, first * TILE)
    if size == 1:
        return best
    for row in range(first + 1, first + size):
        best = simd.maximum(best, simd.load_wide(densities, row * TILE))
    total = simd.splat_wide(np.float32(0))
    for row in range(first, first + size):
        below = (simd.load_wide(densities, row * TILE) - best) * _LOG2_E
        total += _power(simd.maximum(below, -60))
    return best + _log(total)


@inline_step
def _power(exponent: Vector) -> Vector:
    """2 ** exponent, to float32's precision, by the series for e ** (x ln 2) near zero."""
    whole = simd.nearest(exponent)
    x = (exponent - whole) * math.log(2)
    series = simd.multiply_add(x, 1 / 720, 1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = simd.multiply_add(series, x, coefficient)
    return simd.reinterpret(simd.reinterpret(series) + (simd.convert(whole) << MANTISSA_BITS))


@inline_step
def _log(value: Vector) -> Vector:
    """The natural logarithm of a number from 1 up, by the series for 2 artanh((m-1)/(m+1))."""
    exponent = (simd.reinterpret(value * math.sqrt(2)) >> MANTISSA_BITS) - 127
    mantissa = simd.reinterpret(simd.reinterpret(value) - (exponent << MANTISSA_BITS))
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    series = simd.multiply_add(square, 2 / 7, 2 / 5)
    series = simd.multiply_add(simd.multiply_add(series, square, 2 / 3), square, 2)
    return simd.multiply_add(simd.convert(exponent), math.log(2), series * ratio)
