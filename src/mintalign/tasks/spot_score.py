"""From a keyword's path to the chance that the keyword was said."""

import math
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats, Ints
from mintalign.graph.keyword import NO_PHONE
from mintalign.results import Seconds

_TYPICAL_PHONE: Seconds = 0.08
_FULL_LENGTH, _DRAGGING = 0.7, 1.3  # logarithms of a phone's length over the typical one
_SAFE_LEAD = 8.0


class Evidence(NamedTuple):
    """A phone's misfit is the mean negative log-posterior of its frames.

    Attributes:
        gain: by how much the keyword's path beats the background's, in log-likelihood.
        misfit: the mean over the phones, so that a short one counts as much as a long one.
        first_misfit, last_misfit: near misses differ mostly in a prefix or a suffix.
        length: the sum of the phones' log-lengths. A path rushes through what is not there.
        drag: the same for just the excess of phones that last too long, as in music.
        phones, log_phones: how many phones there are.
        rivalry: how far the best other word comes within a safe distance of the keyword.
    """

    gain: float
    misfit: float
    first_misfit: float
    last_misfit: float
    length: float
    drag: float
    phones: float
    log_phones: float
    rivalry: float = 0.0

    def against(self, rival_gain: float) -> "Evidence":
        return self._replace(rivalry=max(rival_gain - self.gain + _SAFE_LEAD, 0))


# A logistic regression, by benchmarks/spot_calibration.py.
_WEIGHTS = Evidence(0.16, -2.8, -0.68, -0.49, 0.48, 0.0, 0.59, 0.83, -0.06)
_BIAS = -1.24


def evidence_of(gain: float, misfits: Floats, phones: Ints, period: Seconds) -> Evidence | None:
    """`misfits` and `phones` have an item for each frame. None if the path skips every phone."""
    spoken = phones != NO_PHONE
    phones, misfits = phones[spoken], misfits[spoken]
    if len(phones) == 0:
        return None
    starts = np.flatnonzero(phones != np.append(NO_PHONE, phones[:-1]))
    frames = np.append(starts[1:], len(phones)) - starts
    each = (np.add.reduceat(misfits, starts) / frames).tolist()
    lengths = np.log(frames * (period / _TYPICAL_PHONE)).tolist()
    return Evidence(
        gain=gain,
        misfit=sum(each) / len(each),
        first_misfit=each[0],
        last_misfit=each[-1],
        length=sum(min(length, _FULL_LENGTH) for length in lengths),
        drag=sum(max(length - _DRAGGING, 0) for length in lengths),
        phones=len(each),
        log_phones=math.log(len(each)),
    )


def score_of(evidence: Evidence) -> float:
    log_odds = _BIAS + sum(w * value for w, value in zip(_WEIGHTS, evidence, strict=True))
    return 1 / (1 + math.exp(min(-log_odds, 700)))
