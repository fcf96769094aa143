"""Speaker adaptation by fMLLR (Gales, 1998): the affine map that best fits features to a model."""

import math
from dataclasses import dataclass, field

import numpy as np

from mintalign.acoustic.mixtures import Mixtures, Stream
from mintalign.arrays import Doubles, Floats, Ints
from mintalign.errors import MintalignError
from mintalign.features.normalise import on_grid
from mintalign.features.products import SlidingProduct
from mintalign.native.kernel import inline_step, kernel

FEWEST_FRAMES = 500  # as in Kaldi
_ITERATIONS = 40
_FRAMES_AT_ONCE = 256
_LEAST_VARIATION = 1e-6  # of a feature, once the others are known


@dataclass(frozen=True, eq=False)
class FmllrStatistics:
    """Sums over frames. They add with `+`, and the total is the same in any order.

    With `x` a frame followed by 1, and means and precisions averaged over its Gaussians:

    Attributes:
        linear: [dimension, dimension + 1], each `precision * mean` times `x`.
        quadratic: [dimension, pairs], each `precision` times the upper triangle of `x x'`.
    """

    count: int = 0
    linear: Doubles = field(default_factory=lambda: np.zeros(1))
    quadratic: Doubles = field(default_factory=lambda: np.zeros(1))

    def __add__(self, other: "FmllrStatistics") -> "FmllrStatistics":
        return FmllrStatistics(
            self.count + other.count, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def transform(self) -> Floats | None:
        """[dimension, dimension + 1], or None if the frames are too few or too much alike."""
        if self.count <= FEWEST_FRAMES:
            return None
        dimension = len(self.linear)
        rows, columns = np.triu_indices(dimension + 1)
        quadratic = np.empty((dimension, dimension + 1, dimension + 1))
        quadratic[:, rows, columns] = quadratic[:, columns, rows] = self.quadratic
        try:
            inverses = np.asarray(np.linalg.inv(quadratic), np.float64)
        except np.linalg.LinAlgError:
            return None
        inflation = np.einsum("dii->di", inverses) * np.einsum("dii->di", quadratic)
        if not ((inflation > 0) & (inflation < 1 / _LEAST_VARIATION)).all():
            return None
        transform, cofactors = np.eye(dimension, dimension + 1), np.eye(dimension, dimension + 1)
        work = np.empty((3, dimension + 1))
        _update_rows(inverses, self.linear, float(self.count), transform, cofactors, work)
        return transform.astype(np.float32) if np.isfinite(transform).all() else None


def accumulate(
    adapted: Mixtures, unadapted: Mixtures, features: Floats, pdfs: Ints
) -> FmllrStatistics:
    """The statistics of frames and the pdf that each was aligned to.

    As in Kaldi's recipes, `unadapted` shares each frame out among the Gaussians of its pdf, and
    their counterparts in `adapted` give the means and variances.
    """
    target = adapted.streams[0]
    if len(adapted.streams) > 1 or target.pool.precision.ndim > 2:
        raise MintalignError("fMLLR needs one stream of Gaussians with diagonal covariances")
    if features.shape != (len(pdfs), adapted.dimension):
        raise MintalignError(f"{len(pdfs)} pdfs do not go with features of shape {features.shape}")
    if len(pdfs) == 0:
        return FmllrStatistics()
    if not 0 <= pdfs.min() <= pdfs.max() < adapted.pdf_count:
        raise MintalignError("the alignment names a pdf that the model lacks")
    guide = unadapted.streams[0] if _are_twins(unadapted.streams[0], target) else target
    frames = np.ascontiguousarray(features, np.float32)
    averages = np.zeros((2, *frames.shape), np.float32)
    _average_gaussians(
        frames,
        pdfs.astype(np.int32),
        (guide.first_component, guide.gaussian, guide.log_weight),
        (guide.pool.constant, guide.pool.linear, guide.pool.precision),
        (target.pool.linear, target.pool.precision),
        np.empty(np.diff(guide.first_component).max()),
        averages,
    )
    rows, columns = np.triu_indices(frames.shape[1] + 1)
    linear = np.zeros((frames.shape[1] + 1, frames.shape[1]))
    quadratic = np.zeros((len(rows), frames.shape[1]))
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        block = slice(first, first + _FRAMES_AT_ONCE)
        extended = np.ones((len(linear), len(frames[block])), np.float32)
        extended[:-1] = frames[block].T
        linear += SlidingProduct.of(averages[0, block].T)(extended)
        quadratic += SlidingProduct.of(averages[1, block].T)(extended[rows] * extended[columns])
    return FmllrStatistics(len(frames), on_grid(linear.T.copy()), on_grid(quadratic.T.copy()))


def apply_transform(transform: np.ndarray, features: Floats) -> Floats:
    """`transform` is [dimension, dimension + 1], with the offsets last."""
    if transform.shape != (features.shape[1], features.shape[1] + 1):
        cause = f"features of dimension {features.shape[1]}"
        raise MintalignError(f"a transform of shape {transform.shape} does not fit {cause}")
    return SlidingProduct.of(transform[:, :-1], transform[:, -1])(features)


def _are_twins(first: Stream, second: Stream) -> bool:
    return (
        first.pool.precision.shape == second.pool.precision.shape
        and np.array_equal(first.first_component, second.first_component)
        and np.array_equal(first.gaussian, second.gaussian)
    )


@kernel
def _average_gaussians(
    frames: Floats,
    pdfs: Ints,
    mixtures: tuple[Ints, Ints, Floats],
    guide: tuple[Doubles, Floats, Floats],
    target: tuple[Floats, Floats],
    shares: Doubles,
    averages: Floats,
) -> None:
    """Add up the target's `linear` and `precision`, weighted by the guide's posteriors."""
    first_component, gaussians, log_weight = mixtures
    for frame in range(len(frames)):
        first, last = first_component[pdfs[frame]], first_component[pdfs[frame] + 1]
        best, total = -math.inf, 0.0
        for index in range(last - first):
            density = _log_density(guide, gaussians[first + index], frames[frame])
            shares[index] = log_weight[first + index] + density
            best = max(best, shares[index])
        for index in range(last - first):
            shares[index] = math.exp(shares[index] - best)
            total += shares[index]
        for index in range(last - first):
            share, gaussian = np.float32(shares[index] / total), gaussians[first + index]
            if share > 1e-8:
                for column in range(frames.shape[1]):
                    averages[0, frame, column] += share * target[0][gaussian, column]
                    averages[1, frame, column] += share * target[1][gaussian, column]


@inline_step
def _log_density(pool: tuple[Doubles, Floats, Floats], gaussian: int, frame: Floats) -> float:
    constant, linear, precision = pool
    total = np.float32(0)
    for column in range(len(frame)):
        half = np.float32(0.5) * frame[column]
        total += frame[column] * (linear[gaussian, column] - half * precision[gaussian, column])
    return constant[gaussian] + total


@kernel
def _update_rows(
    inverses: Doubles,
    linear: Doubles,
    count: float,
    transform: Doubles,
    cofactors: Doubles,
    work: Doubles,
) -> None:
    """Give each row in turn its best value with the others fixed.

    `cofactors` is the transposed inverse of the square part of `transform`, then a column of 0.
    """
    direction, centre, new_row = work[0], work[1], work[2]
    for _ in range(_ITERATIONS):
        for row in range(len(transform)):
            _times_symmetric(cofactors[row], inverses[row], direction)
            _times_symmetric(linear[row], inverses[row], centre)
            square, middle = _dot(direction, cofactors[row]), _dot(centre, cofactors[row])
            # Of the two stationary points, the better one is always the nearer to `centre`.
            root = math.copysign(math.sqrt(middle * middle + 4 * square * count), middle)
            length = 2 * count / (middle + root)
            for column in range(len(new_row)):
                new_row[column] = centre[column] + length * direction[column]
            _replace_row(transform, cofactors, row, new_row)


@inline_step
def _replace_row(transform: Doubles, cofactors: Doubles, row: int, new_row: Doubles) -> None:
    """Keep the inverse up to date by the formula of Sherman and Morrison."""
    growth = _dot(new_row, cofactors[row])
    for column in range(len(new_row)):
        transform[row, column] = new_row[column]
        cofactors[row, column] /= growth
    for other in range(len(cofactors)):
        overlap = 0.0 if other == row else _dot(new_row, cofactors[other])
        for column in range(len(new_row)):
            cofactors[other, column] -= overlap * cofactors[row, column]


@inline_step
def _times_symmetric(vector: Doubles, matrix: Doubles, out: Doubles) -> None:
    out[:] = 0
    for row in range(len(vector)):
        for column in range(len(vector)):
            out[column] += vector[row] * matrix[row, column]


@inline_step
def _dot(left: Doubles, right: Doubles) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total
