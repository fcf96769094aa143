"""Statistics of a speaker's static features, and the normalisations that use them."""

from dataclasses import dataclass, field, replace

import numpy as np

from mintalign.arrays import Bools, Doubles, Floats
from mintalign.errors import MintalignError
from mintalign.features.activity import FLOOR_PERCENT, percentile

_GRID = 2.0**14
_ROWS_AT_ONCE = 1 << 14
# Nine in ten of a speaker's recordings have a mean this near to the speaker's, in squared
# deviations a column: so much for any length, and so much more divided by its frames.
_DRIFT, _CHANCE = 0.03, 22.0


def on_grid(sums: np.ndarray) -> Doubles:
    """Round to multiples of 2**-14, which add exactly, in any order, until they pass 5e11."""
    return np.rint(sums * _GRID) / _GRID


@dataclass(frozen=True, eq=False)
class SpeakerStatistics:
    """Sums over the frames that are not digital silence. They add with `+`, in any order."""

    count: float = 0
    sums: Doubles = field(default_factory=lambda: np.zeros(1))
    squares: Doubles = field(default_factory=lambda: np.zeros(1))
    background_count: float = 0
    background_sums: Doubles = field(default_factory=lambda: np.zeros(1))
    peak: float = -np.inf  # of the loudness column

    @classmethod
    def of(
        cls, statics: Floats, loudness_column: int | None, in_mean: Bools | None = None
    ) -> "SpeakerStatistics":
        """`in_mean` picks the frames for the mean and variance. The background may use any."""
        heard = np.flatnonzero(~np.isnan(statics[:, 0]))
        if len(heard) == 0:
            return cls()
        counted = heard if in_mean is None else heard[in_mean[heard]]
        sums, squares = np.zeros((2, statics.shape[1]))
        for first in range(0, len(counted), _ROWS_AT_ONCE):
            rows = statics.take(counted[first : first + _ROWS_AT_ONCE], 0).astype(np.float64)
            sums += np.einsum("ij->j", rows)
            squares += np.einsum("ij,ij->j", rows, rows)
        count, sums, squares = len(counted), on_grid(sums), on_grid(squares)
        if loudness_column is None:
            return cls(count, sums, squares, count, sums)
        loudness = statics[:, loudness_column][heard]
        quiet = heard[loudness <= percentile(loudness, FLOOR_PERCENT)]
        background = on_grid(statics[quiet].sum(0, dtype=np.float64))
        return cls(count, sums, squares, len(quiet), background, float(loudness.max()))

    @classmethod
    def from_kaldi(cls, matrix: np.ndarray) -> "SpeakerStatistics":
        """From compute-cmvn-stats: a row of sums that ends in the count, then a row of squares."""
        if matrix.ndim != 2 or len(matrix) != 2 or not np.isfinite(matrix).all():
            raise MintalignError("CMVN statistics must be two rows of finite numbers")
        if matrix.shape[1] < 2 or matrix[0, -1] < 1:
            raise MintalignError("the CMVN statistics cover no frames")
        count, (sums, squares) = float(matrix[0, -1]), matrix[:, :-1].astype(np.float64)
        return cls(count, sums, squares, count, sums)

    def __add__(self, other: "SpeakerStatistics") -> "SpeakerStatistics":
        return SpeakerStatistics(
            self.count + other.count,
            self.sums + other.sums,
            self.squares + other.squares,
            self.background_count + other.background_count,
            self.background_sums + other.background_sums,
            max(self.peak, other.peak),
        )

    def drawn_to(self, own: "SpeakerStatistics") -> "SpeakerStatistics":
        """Moved towards one recording's, as far as that differs by more than chance."""
        if not (self.count and own.count):
            return self
        distance = np.square((own.mean - self.mean) / self.deviation).mean()
        if distance <= (usual := _DRIFT + _CHANCE / own.count):
            return self
        kept = usual / distance
        taken = (1 - kept) * self.count / own.count
        return replace(
            self,
            sums=kept * self.sums + taken * own.sums,
            squares=kept * self.squares + taken * own.squares,
            background_count=1,
            background_sums=kept * self.background + (1 - kept) * own.background,
        )

    @property
    def mean(self) -> Doubles:
        return self.sums / max(self.count, 1)

    @property
    def deviation(self) -> Doubles:
        """The standard deviation, or 1 where the frames do not vary."""
        variance = self.squares / max(self.count, 1) - self.mean**2
        return np.sqrt(np.where(variance * self.count > 0.1, variance, 1))

    @property
    def background(self) -> Doubles:
        """What the speaker's pauses sound like."""
        return self.background_sums / max(self.background_count, 1)


@dataclass(frozen=True)
class Normalisation:
    """Attributes:
    columns: those whose mean is removed.
    variance: whether they are also scaled to unit variance.
    energy_range, energy_scale: for HTK's ENORMALISE, which makes the last column 1 at its peak.
    """

    columns: tuple[int, ...] = ()
    variance: bool = False
    energy_range: float | None = None
    energy_scale: float = 1.0

    def __call__(self, statics: Floats, statistics: SpeakerStatistics) -> Floats:
        """A normalised copy, in which the speaker's background stands in for digital silence."""
        chosen = np.zeros(statics.shape[1], bool)
        chosen[list(self.columns)] = True
        mean = np.where(chosen, statistics.mean, 0)
        normalised = statics - mean.astype(np.float32)
        silent = np.isnan(statics[:, 0])
        if silent.any():
            normalised[silent] = statistics.background - mean
        if self.variance:
            normalised /= np.where(chosen, statistics.deviation, 1).astype(np.float32)
        if self.energy_range is not None and statistics.count:
            below_peak = np.minimum(statistics.peak - normalised[:, -1], self.energy_range)
            normalised[:, -1] = 1 - below_peak * self.energy_scale
        return normalised
