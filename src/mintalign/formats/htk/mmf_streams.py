"""The Gaussians of a master macro file, checked and gathered into one table for each stream."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Floats, Ints
from mintalign.formats.htk.mmf_scanner import Scanner

LARGEST_VALUE = 1e30
_MOST_CELLS = 1 << 28  # of one stream's covariances, once their ties are undone


class Gaussian(NamedTuple):
    """As read. `gconst` is NaN if the file has none, and `start` places it for messages."""

    mean: np.ndarray
    spread: np.ndarray  # variances, or an inverse covariance matrix
    gconst: float
    scanner: Scanner
    start: int


class Mixture(NamedTuple):
    gaussians: list[int]
    weights: list[float]


class StreamTable(NamedTuple):
    """One stream's Gaussians, and each state's mixture of them.

    Attributes:
        means: [gaussians, width]
        precision: [gaussians, width] or [gaussians, width, width]
        gconst: [gaussians], as the file has it, or else computed.
        first_component: [states + 1]
        gaussian, weight: [components]
    """

    means: Floats
    precision: Floats
    gconst: Doubles
    first_component: Ints
    gaussian: Ints
    weight: Doubles


def stream_table(mixtures: list[Mixture], everything: list[Gaussian], width: int) -> StreamTable:
    first_component = np.cumsum([0, *(len(m.gaussians) for m in mixtures)], dtype=np.int32)
    named = np.fromiter(chain.from_iterable(m.gaussians for m in mixtures), np.int32)
    weight = np.fromiter(chain.from_iterable(m.weights for m in mixtures), np.float64)
    is_used = np.bincount(named) > 0
    place = np.cumsum(is_used, dtype=np.int32) - 1
    pool = [everything[number] for number in np.flatnonzero(is_used).tolist()]
    with np.errstate(all="ignore"):
        return StreamTable(*_pool_arrays(pool, width), first_component, place[named], weight)


def _pool_arrays(pool: list[Gaussian], width: int) -> tuple[Floats, Floats, Doubles]:
    """The means, precisions and GCONSTs, checked all at once."""

    def check(is_sound: Any, cause: str) -> None:
        if not np.all(is_sound):
            culprit = pool[np.argmin(is_sound)]
            raise culprit.scanner.error(f"this Gaussian {cause}", culprit.start)

    check([len(g.mean) == len(g.spread) == width for g in pool], f"must have {width} dimensions")
    is_full = any(g.spread.ndim == 2 for g in pool)
    check(len(pool) * width ** (1 + is_full) <= _MOST_CELLS, "is one of too many to hold")
    means = np.array([g.mean for g in pool], np.float32)
    check((abs(means) < 1e12).all(1), "has a mean that is huge or not a number")
    if is_full:
        matrices = [g.spread if g.spread.ndim == 2 else np.diag(1 / g.spread) for g in pool]
        precision = np.array(matrices, np.float32)
        check((abs(precision) < 1e12).all((1, 2)), "has a covariance that is tiny or not a number")
        scales = np.linalg.eigvalsh(precision.astype(np.float64))
        check(scales[:, 0] > 0, "has a covariance that is not positive definite")
    else:
        scales = precision = np.reciprocal(np.array([g.spread for g in pool], np.float32))
        check(((scales > 0) & (scales < 1e12)).all(1), "has a variance that is not above zero")
    stored = np.array([g.gconst for g in pool], np.float32)
    computed = width * np.log(2 * np.pi) - np.log(scales).sum(1, dtype=np.float64)
    gconst = np.where(np.isnan(stored), computed, stored)
    check(abs(gconst) < LARGEST_VALUE, "has a huge <GCONST>")
    return means, precision, gconst
