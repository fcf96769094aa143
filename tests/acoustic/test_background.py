import numpy as np
import pytest
from scipy.stats import multivariate_normal

from mintalign.acoustic.background import background_of
from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.acoustic.scores import GmmScores


@pytest.mark.parametrize("is_full", [False, True])
def test_background_of_a_few_gaussians_is_their_mixture(is_full):
    means, variances = np.array([[0.0, 0], [9, 0], [0, 9]]), np.array([[1.0, 2], [2, 1], [1, 1]])
    precision = [np.diag(1 / each) for each in variances] if is_full else 1 / variances
    stream = Stream(
        Gaussians.from_moments(means, precision),
        np.array([0, 2, 3], np.int32),
        np.arange(3, dtype=np.int32),
        np.log([0.8, 0.2, 1.0]).astype(np.float32),
    )
    points = np.random.default_rng(0).uniform(-2, 11, (50, 2)).astype(np.float32)
    densities = [
        multivariate_normal(*each).pdf(points) for each in zip(means, variances, strict=True)
    ]
    background = background_of(Mixtures((stream,))).mixtures
    costs = GmmScores(background, points).costs([0])[:, 0]
    assert costs == pytest.approx(-np.log(np.dot([0.4, 0.1, 0.5], densities)), abs=0.02)
