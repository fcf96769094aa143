"""One small mixture that stands for any sound that a model knows, made from its own Gaussians.

It is the yardstick for confidence, and the model of a gap. A sample of the model's Gaussians is
grouped by k-means, and each group becomes the one Gaussian with the same mean and variance.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.arrays import Doubles, Longs

_SAMPLED = 4096
_GROUPS = 128
_ROUNDS = 4
_PAUSE_SHARE = 0.1
# Rich mixtures gain on the background whatever the words, and sharp Gaussians lose more on a voice
# they do not know. Fitted to seven Kaldi, MFA and HTK models on clean and degraded LibriSpeech.
_PAR, _PAR_BY_ENTROPY, _PAR_BY_SHARPNESS = -0.35, 0.98, -0.17
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples cover 0 to 1 evenly, with no random numbers


class Background(NamedTuple):
    """`par` is the nats a frame by which right words beat `mixtures`, and wrong ones do not."""

    mixtures: Mixtures
    par: float


def background_of(mixtures: Mixtures, pause_pdfs: Sequence[int] = ()) -> Background:
    """Pauses have few pdfs but take much of the time, so theirs get a fixed share."""
    pause_count = int(_SAMPLED * _PAUSE_SHARE) if len(pause_pdfs) else 0
    speech = np.linspace(0, mixtures.pdf_count, _SAMPLED - pause_count, endpoint=False)
    pdfs = np.concatenate([speech, np.sort(np.resize(pause_pdfs, pause_count))]).astype(np.int64)
    streams, pars = zip(*(_reduced(stream, pdfs) for stream in mixtures.streams), strict=True)
    return Background(Mixtures(streams), _PAR + sum(pars))


def _reduced(stream: Stream, pdfs: Longs) -> tuple[Stream, float]:
    """The stream's background, and its part of par."""
    components = _draw_components(stream, pdfs)
    means, variances = _moments(stream.pool, stream.gaussian[components])
    terms = np.hstack([means, means**2 + variances])
    spread = np.sqrt(means.var(0) + variances.mean(0))
    seeds = np.linspace(0, len(pdfs), _GROUPS, endpoint=False).astype(np.int64)
    groups = Gaussians.from_moments(means[seeds], np.tile(spread**-2, (_GROUPS, 1)))
    for _ in range(_ROUNDS):
        groups, shares = _merged(terms, _expected_densities(terms, groups).argmax(1))

    exponent = 1.0 if stream.exponent is None else float(stream.exponent.mean())
    reduced = Stream(
        groups,
        np.array([0, len(shares)], np.int32),
        np.arange(len(shares), dtype=np.int32),
        np.log(shares).astype(np.float32),
        np.full(1, exponent, np.float32),
    )
    entropy = -stream.log_weight[components].mean()
    own = -np.log(2 * np.pi * np.e * variances).sum(1).mean() / 2 - entropy
    sharpness = own - (_expected_densities(terms, groups) + np.log(shares)).max(1).mean()
    return reduced, exponent * float(_PAR_BY_ENTROPY * entropy + _PAR_BY_SHARPNESS * sharpness)


def _draw_components(stream: Stream, pdfs: Longs) -> Longs:
    """One component of each of `pdfs`, chosen by weight."""
    passed = np.append(0, np.cumsum(np.exp(stream.log_weight, dtype=np.float64)))
    first, last = stream.first_component[pdfs], stream.first_component[pdfs + 1]
    fractions = np.arange(1, len(pdfs) + 1) * _GOLDEN_RATIO % 1
    drawn = passed.searchsorted(passed[first] + fractions * (passed[last] - passed[first])) - 1
    return np.clip(drawn, first, last - 1)


def _moments(pool: Gaussians, gaussians: np.ndarray) -> tuple[Doubles, Doubles]:
    linear, precision = pool.linear[gaussians], pool.precision[gaussians].astype(np.float64)
    if precision.ndim == 2:
        return linear / precision, 1 / precision
    covariance = np.linalg.inv(precision)
    return np.einsum("gij,gj->gi", covariance, linear), np.einsum("gii->gi", covariance)


def _expected_densities(terms: Doubles, groups: Gaussians) -> Doubles:
    """[sampled, groups]: the mean log-density of the frames that a sampled Gaussian would emit."""
    return terms @ np.hstack([groups.linear, groups.precision / -2]).T + groups.constant


def _merged(terms: Doubles, group: Longs) -> tuple[Gaussians, Doubles]:
    """A Gaussian for each group that has members, and its share of them."""
    order = np.argsort(group, kind="stable")
    _, firsts, counts = np.unique(group[order], return_index=True, return_counts=True)
    means, squares = np.hsplit(np.add.reduceat(terms[order], firsts) / counts[:, None], 2)
    return Gaussians.from_moments(means, 1 / (squares - means**2)), counts / len(group)
