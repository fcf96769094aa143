"""Optimistic scores from 16-bit integer products, at twice the rate of exact ones.

With z a standardised feature, a Gaussian's log-density is `peak - sum(b * (z - m) ** 2)`. Every
step from there to integers can only raise it:

- z and m are clipped to +-LIMIT, which brings them no farther apart;
- b is lowered until b and a = 2bm fit in 16 bits;
- z * z is rounded down, and b is rounded down;
- a's rounding error e is paid for through `e * z <= |e| * (1 + z * z) / 2`;
- z's rounding error is paid for with `|a| * unit / 2`;
- a total that overflows wraps round to a higher one;
- 2 ** x is replaced by its chords, which lie above it, and log2 by its chords, lifted.

The result is about 0.2 nats too high, and the same on every processor.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mintalign.acoustic import gmm_kernels
from mintalign.acoustic.gmm_kernels import MANTISSA_BITS, ROWS, Layout, Work
from mintalign.acoustic.gmm_kernels import answer as answer_by_groups
from mintalign.acoustic.mixtures import Mixtures, Stream
from mintalign.arrays import Doubles, Floats, Ints
from mintalign.native import simd
from mintalign.native.kernel import Callback, inline_step, kernel
from mintalign.native.simd import Vector
from mintalign.scoring import TILE, Request

LIMIT = 7.99
_FRACTION_BITS, _EXPONENT_BIAS = 18, 127
_Z_UNIT, _SQUARE_UNIT, _TOTAL_UNIT = 2.0**-12, 2.0**-9, math.log(2) / 2**_FRACTION_BITS
_A_UNIT, _B_UNIT = _TOTAL_UNIT / _Z_UNIT, _TOTAL_UNIT / _SQUARE_UNIT
_LARGEST = 32_000
# What float32 may lose, here and in the exact score: a fixed part, and a share of the terms.
_FIXED_MARGIN, _RELATIVE_MARGIN = 0.005, 2.0**-17
_SAMPLED_GAUSSIANS = 500
_DEPTH = 60 << _FRACTION_BITS  # components farther below the best are raised to here
_CHORD_SAG = 0.0861  # the most that log2 lies above its chords
_BIT_UNIT, _BITS_ORIGIN = (
    math.log(2) / 2**MANTISSA_BITS,
    math.log(2) * (_CHORD_SAG - _EXPONENT_BIAS),
)


class _Weights(NamedTuple):
    """`pairs` holds a and -b as two int16. A log-density is `total * _TOTAL_UNIT + origin`."""

    offset: Ints
    pairs: Ints
    origin: float


class _Standard(NamedTuple):
    centre: Floats
    spread: Floats


_prepared: WeakKeyDictionary[Stream, tuple[_Weights, _Standard]] = WeakKeyDictionary()
_applies: WeakKeyDictionary[Mixtures, bool] = WeakKeyDictionary()


def applies_to(mixtures: Mixtures) -> bool:
    """Whether all covariances are diagonal and positive, and no stream's weight is negative."""
    if mixtures not in _applies:
        _applies[mixtures] = all(
            stream.pool.precision.ndim == 2
            and stream.pool.precision.min() > 0
            and (stream.exponent is None or stream.exponent.min() >= 0)
            for stream in mixtures.streams
        )
    return _applies[mixtures]


def bind(
    mixtures: Mixtures, tiles: Floats, scale: float, request: Request, first_pdf: int
) -> Callback:
    """A callback that answers `request` with costs that are never too high."""
    streams, first_column = [], 0
    for stream in mixtures.streams:
        weights, standard = _prepare(stream)
        terms = simd.aligned_empty((len(tiles), stream.pool.width, TILE), np.int32)
        _pack_terms(tiles, first_column, standard, terms)
        streams.append((gmm_kernels.prepare(stream)[0], weights, terms))
        first_column += stream.pool.width
    return _answer.bind(tuple(streams), gmm_kernels.work_for(mixtures), scale, request, first_pdf)


def _prepare(stream: Stream) -> tuple[_Weights, _Standard]:
    if stream not in _prepared:
        _, exact, _ = gmm_kernels.prepare(stream)
        sample = slice(None, None, 1 + len(exact.linear) // _SAMPLED_GAUSSIANS)
        variances = 1 / exact.precision[sample].astype(np.float64)
        means = exact.linear[sample] * variances
        spread = np.sqrt(means.var(0) + np.median(variances, 0))
        standard = _Standard(means.mean(0).astype(np.float32), spread.astype(np.float32))
        pairs = np.empty((*exact.linear.shape, 2), np.int16)
        peak, at_centre = np.empty((2, len(pairs)))
        _pack_weights(exact.linear, exact.precision, standard, pairs, peak, at_centre)
        peaks = exact.offset + peak[stream.gaussian]
        # The highest peak sits at the top of int32, so that totals can only overflow downward.
        origin = float(peaks.max()) + 64 - 2**31 * _TOTAL_UNIT
        totals = np.ceil((peaks + at_centre[stream.gaussian] - origin) / _TOTAL_UNIT)
        offset = np.fmod(totals, 2**32).astype(np.int64).astype(np.int32)
        _prepared[stream] = _Weights(offset, pairs.view(np.int32)[..., 0], origin), standard
    return _prepared[stream]


@kernel
def _pack_weights(
    linear: Floats,
    precision: Floats,
    standard: _Standard,
    pairs: np.ndarray,
    peak: Doubles,
    at_centre: Doubles,
) -> None:
    """Fill `pairs`, each Gaussian's `peak` above its constant, and what to add to that at z = 0."""
    for gaussian in range(len(linear)):
        height, fall = _FIXED_MARGIN, 0.0
        for column in range(linear.shape[1]):
            inverse, spread = float(precision[gaussian, column]), float(standard.spread[column])
            mean = np.float64(linear[gaussian, column]) / inverse
            height += inverse * mean * mean * (0.5 + 4 * _RELATIVE_MARGIN)
            m = min(max((mean - standard.centre[column]) / spread, -LIMIT), LIMIT)
            b = 0.5 * inverse * spread * spread * (1 - 8 * _RELATIVE_MARGIN)
            b = min(b, _LARGEST * _B_UNIT, _LARGEST * _A_UNIT / (2 * abs(m) + 1e-9))
            b = b if b > _A_UNIT else 0.0
            a = np.rint(2 * b * m / _A_UNIT)
            error = abs(a * _A_UNIT - 2 * b * m)
            pairs[gaussian, column, 0] = a
            pairs[gaussian, column, 1] = -math.floor((b - error / 2) / _B_UNIT)
            fall += error / 2 + abs(a) * _A_UNIT * _Z_UNIT * 0.51 - b * m * m
        peak[gaussian], at_centre[gaussian] = height, fall


@kernel
def _pack_terms(tiles: Floats, first_column: int, standard: _Standard, terms: Ints) -> None:
    for tile in range(len(terms)):
        for column in range(terms.shape[1]):
            x = simd.load_wide(tiles, (tile * tiles.shape[1] + first_column + column) * TILE)
            z = (x - standard.centre[column]) / standard.spread[column]
            z = simd.minimum(simd.maximum(z, -LIMIT), LIMIT)
            low = simd.convert(simd.nearest(z * (1 / _Z_UNIT))) & 0xFFFF
            high = simd.convert(z * z * (1 / _SQUARE_UNIT)) << 16
            simd.store(terms, (tile * terms.shape[1] + column) * TILE, low | high)


@kernel
def _answer(streams: tuple, work: Work, scale: float, request: Request, first_pdf: int) -> None:
    answer_by_groups(streams, work, scale, request, first_pdf, _densities, _log_sum)


@inline_step
def _densities(
    layout: Layout, weights: _Weights, terms: Ints, tile: int, work: Work, count: int
) -> None:
    for row in range(0, count, ROWS):
        gaussians, totals = gmm_kernels.start_rows(layout, weights.offset, work, row)
        a, b, c, d = gmm_kernels.dot_rows(
            totals, weights.pairs, gaussians, terms, tile, simd.multiply_add_pairs
        )
        bits = simd.reinterpret
        gmm_kernels.store_rows(work, row, (bits(a), bits(b), bits(c), bits(d)))


@inline_step
def _log_sum(weights: _Weights, densities: Floats, first: int, size: int) -> Vector:
    """A total is a base-2 logarithm in fixed point, and so, nearly, are the bits of a float."""
    best = simd.splat_wide(np.int32(-(2**31) + _DEPTH))
    for row in range(first, first + size):
        best = simd.maximum(best, _total(densities, row))
    floor, zero = best - _DEPTH, best - (_EXPONENT_BIAS << _FRACTION_BITS)
    powers = simd.splat_wide(np.float32(0))
    for row in range(first, first + size):
        exponent = simd.maximum(_total(densities, row), floor) - zero
        powers += simd.reinterpret(exponent << (MANTISSA_BITS - _FRACTION_BITS))
    log = simd.multiply_add(simd.convert(simd.reinterpret(powers)), _BIT_UNIT, _BITS_ORIGIN)
    return simd.multiply_add(simd.convert(best), _TOTAL_UNIT, weights.origin) + log


@inline_step
def _total(densities: Floats, row: int) -> Vector:
    return simd.reinterpret(simd.load_wide(densities, row * TILE))
