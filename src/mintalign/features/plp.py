"""Perceptual linear prediction, as HTK defines it."""

from dataclasses import dataclass

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.features.cepstra import LogEnergy
from mintalign.features.products import SlidingProduct
from mintalign.features.spectrum import Measures


@dataclass(frozen=True, eq=False)
class PlpCoefficients:
    """Attributes:
    autocorrelation: from the compressed filters to lags 0 up to the order of the predictor.
    layout: from c0 onward to the columns of the statics.
    """

    compression: float
    autocorrelation: SlidingProduct
    layout: SlidingProduct
    energy: LogEnergy | None

    def __call__(self, measures: Measures) -> Floats:
        compressed = np.exp(np.log(np.maximum(measures.filters, 1)) * self.compression)
        lags = np.array(self.autocorrelation(compressed).T, np.float64, order="C")
        predictor, error = _predictor(lags)
        cepstra = np.vstack([np.log(error), _cepstra(predictor[: self.layout.inputs - 1])])
        statics = self.layout(cepstra.T.astype(np.float32, order="C"))
        if self.energy:
            self.energy.fill(statics, measures)
        return statics


def autocorrelation(centres: Doubles, order: int, compression: float) -> SlidingProduct:
    """Weigh filters centred on these frequencies by loudness, and take the inverse transform."""
    squares = centres**2
    loudness = (squares / (squares + 1.6e5)) ** 2 * (squares + 1.44e6) / (squares + 9.61e6)
    steps = len(centres) + 1
    cosines = np.cos(np.pi / steps * np.outer(np.arange(order + 1), np.arange(steps + 1)))
    matrix = 2 * cosines[:, 1:-1]
    matrix[:, [0, -1]] += cosines[:, [0, -1]]  # the end filters also stand for 0 Hz and Nyquist
    return SlidingProduct.of(matrix * loudness**compression / (2 * steps))


def _predictor(lags: Doubles) -> tuple[Doubles, Doubles]:
    """By Schur's recursion: the coefficients, [order, frames], and the error that remains."""
    forward, backward = lags[1:], lags[:-1]
    predictor, error = np.zeros_like(forward), lags[0]
    for order in range(len(predictor)):
        reflection = np.clip(forward[0] / error, -0.999999, 0.999999)
        error = error * (1 - reflection**2)
        predictor[:order] -= reflection * predictor[:order][::-1]
        predictor[order] = -reflection
        forward, backward = (
            forward[1:] - reflection * backward[1:],
            backward[:-1] - reflection * forward[:-1],
        )
    return predictor, error


def _cepstra(predictor: Doubles) -> Doubles:
    """c1 onward, of the all-pole filter."""
    count = len(predictor)
    ranks = np.arange(1, count + 1)[:, None]
    weighted = -ranks * predictor  # each cepstrum times its rank
    for index in range(count - 1):
        weighted[index + 1 :] -= weighted[index] * predictor[: count - index - 1]
    return weighted / ranks
