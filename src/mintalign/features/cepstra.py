"""Mel filters, and the cosine transform that turns their logarithms into cepstra."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mintalign.arrays import Doubles, Floats
from mintalign.features.products import SlidingProduct
from mintalign.features.spectrum import Measures


def mel(hertz: ArrayLike) -> Doubles:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def hertz(mels: ArrayLike) -> Doubles:
    return 700 * np.expm1(np.asarray(mels) / 1127)


def triangles(corners: Doubles, points: Doubles) -> Doubles:
    """[corners - 2, points]: filters that peak at one corner and vanish at its neighbours."""
    left, centre, right = corners[:-2, None], corners[1:-1, None], corners[2:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        rising, falling = (points - left) / (centre - left), (right - points) / (right - centre)
    inside = (left <= points) & (points < right)
    return np.where(inside, np.where(points < centre, rising, falling), 0)


def warp(corners: Doubles, lower: float, upper: float, factor: float) -> Doubles | None:
    """Divide the frequencies from `lower` to `upper` hertz by a vocal-tract factor.

    The first and last corners stay where they are. None if the others would not stay between them.
    """
    places = hertz(corners)
    low, high = places[0], places[-1]
    if not (
        low < min(lower, lower / factor) and lower <= upper and max(upper, upper / factor) < high
    ):
        return None
    moved = [low, lower / factor, upper / factor, high]
    return mel(np.interp(places, [low, lower, upper, high], moved))


def cosine_basis(count: int, filters: int) -> Doubles:
    """[count, filters]: the DCT-II, with the same scale for c0 as for the others."""
    angles = np.outer(np.arange(count), np.arange(filters) + 0.5) * np.pi / filters
    return np.sqrt(2 / filters) * np.cos(angles)


def lifter(count: int, length: float) -> Doubles:
    """The weights of c0 onward."""
    return 1 + length / 2 * np.sin(np.pi * np.arange(count) / length) if length else np.ones(count)


@dataclass(frozen=True)
class LogEnergy:
    """A column that holds the logarithm of each frame's energy, or `lowest` if that is more."""

    column: int
    raw: bool
    lowest: float

    def fill(self, statics: Floats, measures: Measures) -> None:
        energy = measures.raw_energy if self.raw else measures.windowed_energy
        with np.errstate(divide="ignore"):
            statics[:, self.column] = np.maximum(np.log(energy), self.lowest)


@dataclass(frozen=True, eq=False)
class FilterCoefficients:
    """A linear map of the filters' logarithms or, with no `floor`, of the filters themselves."""

    product: SlidingProduct
    floor: float | None
    energy: LogEnergy | None = None

    def __call__(self, measures: Measures) -> Floats:
        filters = measures.filters
        statics = self.product(np.log(np.maximum(filters, self.floor)) if self.floor else filters)
        if self.energy:
            self.energy.fill(statics, measures)
        return statics
