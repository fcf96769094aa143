"""Models and graphs from NumPy arrays."""

import itertools

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from mintalign.acoustic.scores import GmmScores
from mintalign.errors import MintalignError
from mintalign.features.speech_features import speech_features_front_end
from mintalign.loading.arrays import array_model, gaussian_mixtures, hmm_graph, phone_hmm
from mintalign.scoring import TableScores
from mintalign.search.best_path import best_path
from mintalign.tasks.align import Aligner


@pytest.mark.parametrize("is_full", [False, True])
def test_mixtures_against_scipy(is_full):
    random = np.random.default_rng(1)
    means, roots = random.normal(size=(2, 3, 4)), random.normal(size=(2, 3, 4, 4))
    covariances = roots @ roots.swapaxes(2, 3) + np.eye(4)
    covariances = covariances if is_full else np.einsum("pcii->pci", covariances)
    weights = np.array([[0.2, 0, 0.8], [0.1, 0.6, 0.3]])
    frames = random.normal(size=(5, 4)).astype(np.float32)
    expected = [
        sum(w * multivariate_normal(m, c).pdf(frames) for m, c, w in zip(*pdf, strict=True))
        for pdf in zip(means, covariances, weights, strict=True)
    ]
    scores = GmmScores(gaussian_mixtures(means, covariances, weights), frames)
    np.testing.assert_allclose(scores.costs([0, 1]), -np.log(expected).T, atol=1e-4)


def test_graph_against_every_path():
    random = np.random.default_rng(2)
    start, final = random.dirichlet([1] * 3), np.array([0.5, 0, 1])
    transitions, emissions = random.dirichlet([1] * 3, 3), random.dirichlet([1] * 3, 6)

    def probability(states):
        steps = transitions[states[:-1], states[1:]].prod() * emissions[range(6), states].prod()
        return start[states[0]] * steps * final[states[-1]]

    best = max(itertools.product(range(3), repeat=6), key=probability)
    graph = hmm_graph(start, transitions, final=final)
    path = best_path(graph, TableScores(-np.log(emissions)))
    assert tuple(path.states(graph)) == best
    assert path.cost == pytest.approx(-np.log(probability(best)), abs=1e-4)


def test_model_trained_on_python_speech_features(tmp_path):
    mfcc = pytest.importorskip("python_speech_features").mfcc
    random, time = np.random.default_rng(3), np.arange(4800) / 16000

    def tone(hertz):
        return (8000 * np.sin(2 * np.pi * hertz * time) + random.normal(0, 50, 4800)).astype("i2")

    pitches = {"sil": 0, "lo": 300, "hi": 2000}
    examples = np.array([mfcc(tone(hertz))[:-1] for hertz in pitches.values()])
    model = array_model(
        gaussian_mixtures(examples.mean(1), examples.var(1)),
        [phone_hmm(name, [pdf]) for pdf, name in enumerate(pitches)],
        speech_features_front_end(16000),
        pause_phone="sil",
    )
    (tmp_path / "dict").write_text("up lo hi\ndown hi lo\n")
    audio = np.concatenate([tone(hertz) for hertz in (0, 300, 2000, 0, 2000, 300)])
    found = Aligner(model, tmp_path / "dict", plain=True).align(audio, "up down", sample_rate=16000)
    times = [(phone.start, phone.end) for phone in found.phones]
    np.testing.assert_allclose(times, [(0.3, 0.6), (0.6, 0.9), (1.2, 1.5), (1.5, 1.8)], atol=0.025)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: gaussian_mixtures(np.zeros((2, 3)), np.ones((2, 4))), r"\(2, 3\) or \(2, 3, 3\)"),
        (lambda: gaussian_mixtures(np.zeros((2, 3)), np.zeros((2, 3))), "positive definite"),
        (lambda: hmm_graph([1, 0], np.log(np.full((2, 2), 0.5))), "not their logarithms"),
        (lambda: phone_hmm("a", [0, 1], np.eye(2)), r"shape \(4, 4\)"),
    ],
)
def test_wrong_arrays_are_explained(build, message):
    with pytest.raises(MintalignError, match=message):
        build()
