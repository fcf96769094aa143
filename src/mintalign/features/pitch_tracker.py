"""The smoothest path through the peaks of each frame's normalised cross-correlation."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mintalign.arrays import Doubles, Floats, Ints
from mintalign.features.framing import Framing
from mintalign.features.products import SlidingProduct
from mintalign.features.resampling import resample_as_kaldi, windowed_sinc
from mintalign.features.settings import Settings
from mintalign.native import simd
from mintalign.native.kernel import inline_step, kernel
from mintalign.native.simd import LANES

_FRAMES_AT_ONCE = 1024
_MOST_UNDECIDED = 8192  # frames; rival tracks stay apart this long only where nothing is voiced
_MOST_LAGS = 4000


@dataclass(frozen=True, eq=False)
class PitchTracker:
    """Attributes:
    framing: at the low rate that correlations are measured at.
    lowpass: the cutoff in hertz and the zero crossings of the filter that leads to that rate.
    measured: the lags that are measured, in samples.
    lags: those that the track may take, in seconds, and `interpolation` leads to them.
    ballast: shrinks the correlations of quiet frames, so that the track coasts through them.
    lag_penalty: the share of a correlation that each second of lag takes away.
    jump_cost: for moving from one lag to the next; it grows with the square of the distance.
    """

    source_rate: int
    framing: Framing
    lowpass: tuple[float, int]
    measured: range
    lags: Doubles
    interpolation: Floats
    ballast: float
    lag_penalty: float
    jump_cost: float

    @classmethod
    def of(cls, settings: Settings, cepstral: Framing) -> "PitchTracker":
        source_rate = settings.integer("sample-frequency", cepstral.sample_rate, 1, 10**6)
        rate = settings.integer("resample-frequency", 4000, 1000, min(source_rate, 16000))
        window = int(rate * settings.number("frame-length", 25, 5, 100) / 1000)
        shift = int(rate * settings.number("frame-shift", 10, 1, 100) / 1000)
        if source_rate != cepstral.sample_rate:
            raise settings.error("sample-frequency", "differs from that of the cepstra")
        if shift * source_rate != cepstral.shift * rate:
            raise settings.error("frame-shift", "differs from that of the cepstra", 10)
        low = settings.number("min-f0", 50, 10, rate / 4)
        high = settings.number("max-f0", 400, low, rate / 2)
        step = settings.number(
            "delta-pitch", 0.005, max(math.log(high / low) / _MOST_LAGS, 1e-4), 1
        )
        lags = (1 + step) ** np.arange(int(math.log(high / low) / math.log1p(step)) + 1) / high
        zeros = settings.integer("upsample-filter-width", 5, 1, 20)
        first, last = math.ceil(rate / high - zeros / 2), math.floor(rate / low + zeros / 2)
        if first < 0:
            raise settings.error("max-f0", "is too high for the resampled signal")
        distances = lags[:, None] - np.arange(first, last + 1) / rate
        return cls(
            source_rate,
            Framing(rate, window, shift, "snip" if settings.flag("snip-edges", True) else "mirror"),
            (
                settings.number("lowpass-cutoff", 1000, 100, rate / 2),
                settings.integer("lowpass-filter-width", 1, 1, 20),
            ),
            range(first, last + 1),
            lags,
            (windowed_sinc(distances, rate / 2, zeros) / rate).astype(np.float32),
            settings.number("nccf-ballast", 7000, 0, 1e9),
            settings.number("soft-min-f0", 10, 0, 1000),
            settings.number("penalty-factor", 0.1, 1e-6, 1e6) * math.log1p(step) ** 2,
        )

    def track(self, samples: Callable[[], Iterable[Floats]]) -> tuple[Doubles, Doubles]:
        """Each frame's correlation, and its pitch in hertz. The samples are read twice."""
        count, variance = _count_and_variance(self._lowered(samples))
        ballast = (variance * self.framing.window) ** 2 * self.ballast
        gains = SlidingProduct.of(self.interpolation * (1 - self.lag_penalty * self.lags[:, None]))
        costs = np.zeros(len(self.lags))
        origins = np.empty((0, len(self.lags)), np.int16)
        correlations = np.empty((0, len(self.measured)), np.float32)
        decided = []
        remaining = max(self.framing.count(count), 1)
        for products, norms in self._correlate(self._lowered(samples), remaining):
            remaining -= len(products)
            new = _extend_tracks(gains(_ratio(products, norms + ballast)), self.jump_cost, costs)
            origins = np.concatenate([origins, new])
            correlations = np.concatenate([correlations, _ratio(products, norms)])
            path = _settled_path(origins, int(costs.argmin()), is_final=remaining == 0)
            peaks = np.einsum("tl,tl->t", correlations[: len(path)], self.interpolation[path])
            decided.append((peaks, 1 / self.lags[path]))
            origins, correlations = origins[len(path) :], correlations[len(path) :]
        peaks, hertz = (
            np.concatenate(each, dtype=np.float64) for each in zip(*decided, strict=True)
        )
        return peaks, hertz

    def _lowered(self, samples: Callable[[], Iterable[Floats]]) -> Iterator[Floats]:
        rates = self.source_rate, self.framing.sample_rate
        return resample_as_kaldi(samples(), *rates, *self.lowpass)

    def _correlate(self, blocks: Iterator[Floats], count: int) -> Iterator[tuple[Floats, Doubles]]:
        """For runs of frames and each lag: the inner product, and the product of the energies."""
        window, shift, width = self.framing.window, self.framing.shift, len(self.measured)
        span = window + self.measured[-1]
        lead = 0 if self.framing.edges == "snip" else max(span // 2 - shift // 2, 0)
        held = np.zeros(lead, np.float32)
        for first in range(0, count, _FRAMES_AT_ONCE):
            frames = min(_FRAMES_AT_ONCE, count - first)
            while len(held) < (needed := frames * shift + span + LANES):
                held = np.concatenate([held, next(blocks, np.zeros(needed, np.float32))])
            out = np.empty((frames, 2, -(-width // LANES) * LANES), np.float32)
            energy = np.empty(frames)
            _correlate_frames(held, window, shift, self.measured[0], out, energy)
            yield out[:, 0, :width], out[:, 1, :width] * energy[:, None]
            held = held[frames * shift :]


def _count_and_variance(blocks: Iterable[Floats]) -> tuple[int, float]:
    """Summed one sample after another, so that the size of the blocks cannot matter."""
    count, total, squares = 0, 0.0, 0.0
    for block in blocks:
        count += len(block)
        total = np.cumsum(np.append(total, block))[-1]
        squares = np.cumsum(np.append(squares, np.square(block, dtype=np.float64)))[-1]
    return count, squares / max(count, 1) - (total / max(count, 1)) ** 2


def _ratio(products: Floats, norms: Doubles) -> Floats:
    return (products / np.sqrt(np.maximum(norms, 1e-300))).astype(np.float32)


def _extend_tracks(gains: Floats, jump_cost: float, costs: Doubles) -> np.ndarray:
    """Update `costs`, and return the lag that each frame's lags are best reached from."""
    origins = np.empty(gains.shape, np.int16)
    work = np.empty((2, len(costs) + 1))
    _viterbi(gains, jump_cost, costs, origins, np.empty(len(costs), np.int32), work[0], work[1])
    return origins


def _settled_path(origins: np.ndarray, best: int, is_final: bool) -> Ints:
    """As much of the best track as later frames cannot change."""
    paths = np.empty((3, len(origins)), np.int32)
    paths[:, -1] = best, 0, origins.shape[1] - 1
    _trace_back(origins, paths)
    # Tracks never cross, so all have met once the lowest and the highest have.
    settled = max(np.count_nonzero(paths[1] == paths[2]), len(origins) - _MOST_UNDECIDED)
    return paths[0] if is_final else paths[0, :settled]


@kernel
def _correlate_frames(
    samples: Floats, window: int, shift: int, first_lag: int, out: Floats, energy: Doubles
) -> None:
    for frame in range(len(out)):
        start, total = frame * shift, 0.0
        for index in range(start, start + window):
            total += samples[index]
        mean = np.float32(total / window)
        energy[frame] = 0
        for index in range(start, start + window):
            energy[frame] += (samples[index] - mean) ** 2
        for lag in range(0, out.shape[2], LANES):
            product = square = simd.splat(np.float32(0))
            for index in range(start, start + window):
                later = simd.load(samples, index + first_lag + lag) - mean
                product = product + later * (samples[index] - mean)
                square = square + later * later
            simd.store(out[frame, 0], lag, product)
            simd.store(out[frame, 1], lag, square)


@kernel
def _viterbi(
    gains: Floats,
    jump_cost: float,
    costs: Doubles,
    origins: np.ndarray,
    hull: Ints,
    heights: Doubles,
    updated: Doubles,
) -> None:
    """The cost of a jump is a parabola, so the best origins lie on a lower convex hull."""
    for frame in range(len(gains)):
        size = _lower_hull(costs, jump_cost, hull, heights)
        place, least = 0, math.inf
        for lag in range(len(costs)):
            slope = 2 * jump_cost * lag
            while place + 1 < size and (
                heights[place + 1] - heights[place] < slope * (hull[place + 1] - hull[place])
            ):
                place += 1
            origin = hull[place]
            origins[frame, lag] = origin
            updated[lag] = costs[origin] + jump_cost * (lag - origin) ** 2 - gains[frame, lag]
            least = min(least, updated[lag])
        for lag in range(len(costs)):
            costs[lag] = updated[lag] - least


@inline_step
def _lower_hull(costs: Doubles, jump_cost: float, hull: Ints, heights: Doubles) -> int:
    size = 0
    for lag in range(len(costs)):
        height = costs[lag] + jump_cost * lag * lag
        while size > 1 and (height - heights[size - 1]) * (hull[size - 1] - hull[size - 2]) <= (
            heights[size - 1] - heights[size - 2]
        ) * (lag - hull[size - 1]):
            size -= 1
        hull[size], heights[size] = lag, height
        size += 1
    return size


@kernel
def _trace_back(origins: np.ndarray, paths: Ints) -> None:
    for frame in range(len(origins) - 1, 0, -1):
        for path in range(len(paths)):
            paths[path, frame - 1] = origins[frame, paths[path, frame]]
