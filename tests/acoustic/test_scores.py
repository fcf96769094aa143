import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.acoustic.scores import GmmScores
from mintalign.errors import MintalignError
from mintalign.scoring import JoinedScores, TableScores

PDFS = 9


def random_stream(random, width, *, full=False, weighted=False, spread=1.0, shift=0.0):
    """A stream over a shared pool, and a function that scores it with SciPy."""
    means = random.normal(shift, 2, (30, width))
    if full:
        roots = random.normal(size=(30, width, width))
        covariances = roots @ roots.transpose(0, 2, 1) + np.eye(width)
        precision = np.linalg.inv(covariances)
    else:
        covariances = np.exp(random.normal(0, spread, (30, width)))
        precision = 1 / covariances
    sizes = np.array([1, 2, 3, 4, 5, 7, 1, 150, 11])
    firsts = np.cumsum([0, *sizes]).astype(np.int32)
    members = random.integers(30, size=sizes.sum()).astype(np.int32)
    weights = np.log(random.uniform(0.01, 1, sizes.sum())).astype(np.float32)
    exponent = random.uniform(0, 2, PDFS).astype(np.float32) if weighted else None

    def expected(x):
        pool = np.stack(
            [multivariate_normal(m, c).logpdf(x) for m, c in zip(means, covariances, strict=True)]
        )
        parts = np.split(pool.reshape(30, -1)[members] + weights[:, None], firsts[1:-1])
        return np.stack([logsumexp(part, 0) for part in parts], 1) * (exponent if weighted else 1)

    pool = Gaussians.from_moments(means, precision)
    return Stream(pool, firsts, members, weights, exponent), expected


@pytest.mark.parametrize("frames", [1, 31, 32, 200])
def test_diagonal_scores_equal_scipy(frames):
    random = np.random.default_rng(frames)
    stream, expected = random_stream(random, 13)
    x = random.normal(0, 2, (frames, 13)).astype(np.float32)
    costs = GmmScores(Mixtures((stream,)), x, 0.1).costs(range(PDFS))
    np.testing.assert_allclose(costs, -0.1 * expected(x), rtol=1e-5)


def test_weighted_streams_and_full_covariances_equal_scipy():
    random = np.random.default_rng(0)
    first, score_first = random_stream(random, 4, full=True, weighted=True)
    second, score_second = random_stream(random, 3, weighted=True)
    x = random.normal(size=(70, 7)).astype(np.float32)
    costs = GmmScores(Mixtures((first, second)), x).costs(range(PDFS))
    np.testing.assert_allclose(-costs, score_first(x[:, :4]) + score_second(x[:, 4:]), rtol=2e-5)


def test_a_score_does_not_depend_on_the_request():
    random = np.random.default_rng(1)
    x = random.normal(size=(2500, 5)).astype(np.float32)
    scores = GmmScores(Mixtures((random_stream(random, 5)[0],)), x)
    table = scores.costs(range(PDFS))
    np.testing.assert_array_equal(scores.costs([7, 2], 45, 99), table[45:99, [7, 2]])
    pdfs = random.integers(PDFS, size=1250).repeat(2)
    np.testing.assert_array_equal(scores.along(pdfs), table[np.arange(2500), pdfs])


@pytest.mark.parametrize("seed", range(24))
def test_optimistic_costs_are_never_too_high(seed):
    """Narrow Gaussians, far means and wild frames reach the clipping and the overflow."""
    random = np.random.default_rng(seed)
    shift = [0, 50][seed % 2]
    stream, _ = random_stream(random, 40, spread=[0.3, 2, 4][seed % 3], shift=shift, weighted=True)
    means = stream.pool.linear / stream.pool.precision
    noise = random.normal(size=(600, 40)) * 10 ** random.uniform(-4, 3, (600, 1))
    scores = GmmScores(Mixtures((stream,)), (means[random.integers(30, size=600)] + noise), 0.1)
    assert (scores.costs(range(PDFS), optimistic=True) <= scores.costs(range(PDFS))).all()


def test_optimistic_costs_are_close_on_ordinary_frames():
    random = np.random.default_rng(2)
    stream, _ = random_stream(random, 40, spread=0.3)
    scores = GmmScores(Mixtures((stream,)), random.normal(0, 2, (100, 40)))
    assert (scores.costs(range(PDFS)) - scores.costs(range(PDFS), optimistic=True)).max() < 0.6


def test_joined_sources_keep_their_own_costs():
    random = np.random.default_rng(3)
    gmm = GmmScores(Mixtures((random_stream(random, 3)[0],)), random.normal(size=(50, 3)))
    table = random.normal(size=(50, 2)).astype(np.float32)
    costs = JoinedScores(gmm, TableScores(table)).costs([10, 3, 9])
    np.testing.assert_array_equal(costs, np.c_[table[:, 1], gmm.costs([3]), table[:, 0]])


def test_bad_features_are_refused():
    mixtures = Mixtures((random_stream(np.random.default_rng(4), 3)[0],))
    with pytest.raises(MintalignError, match="takes 3 numbers"):
        GmmScores(mixtures, np.zeros((5, 4)))
    with pytest.raises(MintalignError, match="NaN"):
        GmmScores(mixtures, np.full((5, 3), np.nan)).costs([0])
    with pytest.raises(MintalignError, match="not one of the 9"):
        GmmScores(mixtures, np.zeros((5, 3))).costs([9])
