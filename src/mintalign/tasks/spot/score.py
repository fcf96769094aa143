"""From a keyword's path to the chance that the keyword was said."""

import math
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.mixtures import Mixtures
from mintalign.acoustic.posteriors import overlap
from mintalign.arrays import Floats, Ints
from mintalign.graph.keyword import NO_PHONE
from mintalign.results import Seconds

# Frames overlap and share their deltas, so a second of them is worth this many separate ones.
_INDEPENDENT_FRAMES_A_SECOND = 15
_USUAL_SCALE = _INDEPENDENT_FRAMES_A_SECOND * 0.01
_TYPICAL_PHONE: Seconds = 0.08
_FULL_LENGTH = 0.7  # the logarithm of a phone's length over the typical one, past which none counts
_SAFE_LEAD = 8.0


class Traits(NamedTuple):
    """What it takes for a score to mean the same with every model.

    Attributes:
        detail: the logarithm of the number of pdfs, within the range that was calibrated.
        overlap: how much its pdfs overlap, in the same way.
    """

    period: Seconds
    detail: float
    overlap: float

    @classmethod
    def of(cls, mixtures: Mixtures, period: Seconds) -> "Traits":
        detail = math.log(min(max(mixtures.pdf_count, 100), 6000))
        return cls(period, detail, min(overlap(mixtures, _USUAL_SCALE), 2.0))

    @property
    def scale(self) -> float:
        """What multiplies log-likelihoods."""
        return _INDEPENDENT_FRAMES_A_SECOND * self.period


class Evidence(NamedTuple):
    """A phone's misfit is the mean negative log-posterior of its frames.

    Attributes:
        gain: by how much the keyword's path beats the background's, in log-likelihood, over
            `detail`. With more pdfs the background has more to choose from, and pays for it.
        misfit: the mean over the phones, so that a short one counts as much as a long one.
        first_misfit, last_misfit: near misses differ mostly in a prefix or a suffix.
        length: the sum of the phones' log-lengths. A path rushes through what is not there.
        phones, log_phones: how many phones there are.
        detail, overlap: see `Traits`.
        rivalry: how far the best other word comes within a safe distance of the keyword.
    """

    gain: float
    misfit: float
    first_misfit: float
    last_misfit: float
    length: float
    phones: float
    log_phones: float
    detail: float
    overlap: float
    rivalry: float = 0.0

    def against(self, rival_gain: float) -> "Evidence":
        return self._replace(rivalry=max(rival_gain - self.gain * self.detail + _SAFE_LEAD, 0))


# A logistic regression, by benchmarks/spot_calibration.py.
_WEIGHTS = Evidence(
    gain=1.614,
    misfit=-2.784,
    first_misfit=-0.501,
    last_misfit=-0.449,
    length=0.337,
    phones=0.141,
    log_phones=2.299,
    detail=0.384,
    overlap=1.379,
    rivalry=-0.059,
)
_BIAS = -5.417


def evidence_of(gain: float, misfits: Floats, phones: Ints, traits: Traits) -> Evidence | None:
    """`misfits` and `phones` have an item for each frame. None if the path skips every phone."""
    spoken = phones != NO_PHONE
    phones, misfits = phones[spoken], misfits[spoken]
    if len(phones) == 0:
        return None
    starts = np.flatnonzero(phones != np.append(NO_PHONE, phones[:-1]))
    frames = np.append(starts[1:], len(phones)) - starts
    each = (np.add.reduceat(misfits, starts) / (frames * traits.scale / _USUAL_SCALE)).tolist()
    lengths = np.log(frames * (traits.period / _TYPICAL_PHONE)).tolist()
    return Evidence(
        gain=gain / traits.detail,
        misfit=sum(each) / len(each),
        first_misfit=each[0],
        last_misfit=each[-1],
        length=sum(min(length, _FULL_LENGTH) for length in lengths),
        phones=len(each),
        log_phones=math.log(len(each)),
        detail=traits.detail,
        overlap=traits.overlap,
    )


def score_of(evidence: Evidence) -> float:
    log_odds = _BIAS + sum(w * value for w, value in zip(_WEIGHTS, evidence, strict=True))
    return 1 / (1 + math.exp(min(-log_odds, 700)))
