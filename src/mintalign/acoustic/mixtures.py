"""Gaussian mixtures over a shared pool, in one form for every toolkit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mintalign.arrays import Floats, Ints
from mintalign.errors import MintalignError


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Densities with `log N(x) = constant + linear . x - x . precision . x / 2`.

    Attributes:
        constant: [gaussians]
        linear: [gaussians, width], the precision times the mean.
        precision: [gaussians, width] inverse variances, or [gaussians, width, width].
    """

    constant: np.ndarray
    linear: Floats
    precision: Floats

    @classmethod
    def from_moments(
        cls, means: ArrayLike, precision: ArrayLike, normaliser: ArrayLike | None = None
    ) -> "Gaussians":
        """`normaliser` is `log det(2 pi covariance)`, HTK's GCONST; it is computed if left out."""
        mean = np.asarray(means, np.float64)
        inverse = np.asarray(precision, np.float32)
        is_full = inverse.ndim == 3
        linear = np.einsum("gij,gj->gi", inverse, mean) if is_full else inverse * mean
        if normaliser is None:
            exact = inverse.astype(np.float64)
            log_determinant = np.linalg.slogdet(exact)[1] if is_full else np.log(exact).sum(1)
            normaliser = mean.shape[1] * np.log(2 * np.pi) - log_determinant
        constant = -(np.asarray(normaliser) + (linear * mean).sum(1)) / 2
        return cls(constant, linear.astype(np.float32), inverse)

    @property
    def width(self) -> int:
        return self.linear.shape[1]


@dataclass(frozen=True, eq=False)
class Stream:
    """Each pdf's mixture over one run of feature columns.

    Attributes:
        first_component: [pdfs + 1] where each pdf's components begin.
        gaussian: [components] each component's place in the pool.
        log_weight: [components], finite. Weights need not sum to 1.
        exponent: [pdfs] HTK's stream weights, which multiply the log-likelihood; None for 1.
    """

    pool: Gaussians
    first_component: Ints
    gaussian: Ints
    log_weight: Floats
    exponent: Floats | None = None

    def __post_init__(self) -> None:
        # Kernels check no bounds, so this is where a wrong index must stop.
        pool, firsts, count = self.pool, self.first_component, len(self.gaussian)
        if len(firsts) < 2 or firsts[0] != 0 or firsts[-1] != count or np.diff(firsts).min() < 1:
            raise MintalignError("every pdf needs at least one Gaussian")
        if self.gaussian.min() < 0 or self.gaussian.max() >= len(pool.constant):
            raise MintalignError("a mixture names a Gaussian that the model lacks")
        shape = (len(pool.constant), pool.width)
        if (
            pool.linear.shape != shape
            or pool.precision.shape not in (shape, (*shape, pool.width))
            or self.log_weight.shape != (count,)
            or (self.exponent is not None and self.exponent.shape != (len(firsts) - 1,))
        ):
            raise MintalignError("the arrays of the Gaussians differ in size")
        numbers = (pool.constant, pool.linear, pool.precision, self.log_weight, self.exponent)
        if not all(np.isfinite(array).all() for array in numbers if array is not None):
            raise MintalignError("a Gaussian holds a number that is NaN or infinite")


@dataclass(frozen=True, eq=False)
class Mixtures:
    """The pdfs of a model. Streams take consecutive runs of columns, and their scores add."""

    streams: tuple[Stream, ...]

    def __post_init__(self) -> None:
        if len({len(stream.first_component) for stream in self.streams}) != 1:
            raise MintalignError("the streams differ in their number of pdfs")

    @property
    def pdf_count(self) -> int:
        return len(self.streams[0].first_component) - 1

    @property
    def dimension(self) -> int:
        return sum(stream.pool.width for stream in self.streams)
