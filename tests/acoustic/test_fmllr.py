import pickle
import random

import numpy as np
import pytest

from mintalign.acoustic.fmllr import FmllrStatistics, accumulate, apply_transform
from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.errors import MintalignError


def one_gaussian_a_pdf(means, precisions):
    places = np.arange(len(means) + 1, dtype=np.int32)
    pool = Gaussians.from_moments(means, precisions)
    return Mixtures((Stream(pool, places, places[:-1], np.zeros(len(means), np.float32)),))


def speaker(frames, dimension=5):
    """A model, frames that a known transform fits to it, their pdfs, and that transform."""
    generator = np.random.default_rng(0)
    means = generator.normal(0, 3, (30, dimension))
    precisions = generator.uniform(0.5, 2, means.shape)
    pdfs = generator.integers(30, size=frames, dtype=np.int32)
    fitting = generator.normal(means[pdfs], precisions[pdfs] ** -0.5)
    transform = np.eye(dimension, dimension + 1) + generator.normal(
        0, 0.2, (dimension, dimension + 1)
    )
    features = np.linalg.solve(transform[:, :-1], (fitting - transform[:, -1]).T).T
    return one_gaussian_a_pdf(means, precisions), features.astype(np.float32), pdfs, transform


def test_a_known_transform_is_recovered():
    model, features, pdfs, transform = speaker(20000)
    found = accumulate(model, model, features, pdfs).transform()
    np.testing.assert_allclose(found, transform, atol=0.03)
    expected = features @ found[:, :-1].T + found[:, -1]
    np.testing.assert_allclose(apply_transform(found, features), expected, atol=1e-5)


def test_statistics_add_up_exactly_in_any_order():
    model, features, pdfs, _ = speaker(3000)
    parts = [accumulate(model, model, features[at::30], pdfs[at::30]) for at in range(30)]
    total = sum(parts, FmllrStatistics())
    random.Random(0).shuffle(parts)
    regrouped = sum(parts[:11], FmllrStatistics()) + sum(parts[11:], FmllrStatistics())
    assert pickle.dumps(regrouped) == pickle.dumps(total)
    whole = accumulate(model, model, features, pdfs)
    np.testing.assert_allclose(total.transform(), whole.transform(), atol=1e-4)


def test_too_little_or_too_even_speech_gives_no_transform():
    model, features, pdfs, _ = speaker(3000)
    assert FmllrStatistics().transform() is None
    assert accumulate(model, model, features[:500], pdfs[:500]).transform() is None
    assert accumulate(model, model, features[:501], pdfs[:501]).transform() is not None
    for even in (np.zeros_like(features), np.tile(features[:3], (1000, 1))):
        assert accumulate(model, model, even, pdfs).transform() is None


def test_wrong_shapes_and_pdfs_are_refused():
    model, features, pdfs, transform = speaker(10)
    for arguments in ((features, pdfs + 30), (features[:, 1:], pdfs), (features[1:], pdfs)):
        with pytest.raises(MintalignError):
            accumulate(model, model, *arguments)
    with pytest.raises(MintalignError, match="does not fit"):
        apply_transform(transform[1:], features)
