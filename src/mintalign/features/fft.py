"""A fast Fourier transform of 16 signals at once, one in each vector lane, for kernels.

Point `i` is the vector of real parts at `2 * i * LANES`, and that of imaginary parts after it.
"""

from typing import TypeAlias

from mintalign.arrays import Floats
from mintalign.native import simd
from mintalign.native.kernel import inline_step, step
from mintalign.native.simd import LANES, Vector

_Complex: TypeAlias = tuple[Vector, Vector]

_POWERS_OF_FOUR = 0x55555555


@step
def transform(points: Floats, cosine: Floats, sine: Floats) -> None:
    """In place, from bit-reversed order. The tables go round the circle in two steps a point."""
    count, span = len(cosine) // 2, 1
    if count & _POWERS_OF_FOUR == 0:
        for first in range(0, count, 2):
            total, difference = _butterfly(_load(points, first), _load(points, first + 1))
            _store(points, first, total)
            _store(points, first + 1, difference)
        span = 2
    while span < count:
        turn = count // (2 * span)
        for first in range(0, count, 4 * span):
            for index in range(span):
                _join_four(points, first + index, span, cosine, sine, index * turn)
        span *= 4


@inline_step
def _join_four(
    points: Floats, at: int, span: int, cosine: Floats, sine: Floats, angle: int
) -> None:
    """Two rounds of butterflies in one, which halves the loads and stores."""
    second = _turned(_load(points, at + span), cosine[2 * angle], sine[2 * angle])
    third = _turned(_load(points, at + 2 * span), cosine[angle], sine[angle])
    fourth = _turned(_load(points, at + 3 * span), cosine[3 * angle], sine[3 * angle])
    near_total, near_difference = _butterfly(_load(points, at), second)
    far_total, (real, imaginary) = _butterfly(third, fourth)
    first, third = _butterfly(near_total, far_total)
    second, fourth = _butterfly(near_difference, (imaginary, real * -1))
    _store(points, at, first)
    _store(points, at + span, second)
    _store(points, at + 2 * span, third)
    _store(points, at + 3 * span, fourth)


@inline_step
def _butterfly(one: _Complex, other: _Complex) -> tuple[_Complex, _Complex]:
    return (one[0] + other[0], one[1] + other[1]), (one[0] - other[0], one[1] - other[1])


@inline_step
def _turned(point: _Complex, cosine: float, sine: float) -> _Complex:
    """Clockwise."""
    real, imaginary = point
    return real * cosine + imaginary * sine, imaginary * cosine - real * sine


@inline_step
def _load(points: Floats, at: int) -> _Complex:
    return simd.load(points, 2 * at * LANES), simd.load(points, (2 * at + 1) * LANES)


@inline_step
def _store(points: Floats, at: int, point: _Complex) -> None:
    simd.store(points, 2 * at * LANES, point[0])
    simd.store(points, (2 * at + 1) * LANES, point[1])
