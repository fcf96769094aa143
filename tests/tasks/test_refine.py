"""Refined boundaries against brute force, against known times, and on input that fights back."""

from itertools import combinations, pairwise

import numpy as np
import pytest
import soundfile
from support import ROOT, from_environment, shared

from benchmarks.boundaries import measure
from mintalign.cli.main import dispatch
from mintalign.cli.process import exit_status
from mintalign.graph.trace import PhoneSpan
from mintalign.loading.model import load_model
from mintalign.scoring import TableScores
from mintalign.tasks.align import Aligner
from mintalign.tasks.refine.chain import REACH, Chain
from mintalign.tasks.refine.model_gains import MODEL_WEIGHT, model_gains
from mintalign.tasks.refine.sounds import place_joints
from mintalign.tasks.refine.times import LONGEST_PIECE, refined_times
from mintalign.tasks.timing import Said
from mintalign.tasks.utterance import Utterance


@pytest.fixture(scope="module")
def front_end():
    return load_model().front_end


def word(names, edges):
    phones = [
        PhoneSpan(n, None, *span, 0, 0) for n, span in zip(names, pairwise(edges), strict=True)
    ]
    return Said("word", "word", edges[0], edges[-1], phones)


def refined_frames(front_end, said, statics, pdfs=None, costs=None):
    """Where each boundary went, in frames. By default the model has no opinion."""
    count, framing = len(statics), front_end.framing
    pdfs = np.zeros(count, np.int32) if pdfs is None else pdfs
    scores = TableScores(np.zeros((count, 1)) if costs is None else costs)
    speech = Utterance("", float(framing.centres(count)), statics.astype(np.float32))
    times = refined_times(said, pdfs, scores, speech, front_end)
    assert (times[0], times[count]) == (0, speech.duration)
    return {edge: (time - framing.boundaries(0)) / framing.period for edge, time in times.items()}


def steady_sounds(random, sounds, edges):
    """Statics of constant sounds, in which a frame that holds an edge is a mix of both."""
    frames = np.arange(edges[-1])[:, None]
    shares = np.diff(np.clip(np.array(edges) - frames, 0, 1))
    means = random.normal(0, 4, (max(sounds) + 1, 13))
    return shares @ means[sounds] + random.normal(size=(len(frames), 13))


@pytest.mark.parametrize("seed", range(12))
def test_joints_are_the_posterior_means_of_all_placements(seed):
    random = np.random.default_rng(seed)
    count, states = int(random.integers(6, 45)), int(random.integers(2, 5))
    inner = np.sort(random.choice(np.arange(1, count), states - 1, replace=False))
    costs = random.normal(0, 25, (count, states)).astype(np.float32)
    numbers = np.arange(states + 1, dtype=np.int32)
    chain = Chain(np.int32([0, *inner, count]), numbers[:-1], numbers, numbers[:-1])

    placements = np.array(list(combinations(range(1, count), states - 1)))
    placements = placements[(np.abs(placements - inner) <= REACH).all(1)]
    state_of_frame = (placements[:, None] <= np.arange(count)[:, None]).sum(2)
    weights = np.exp(-MODEL_WEIGHT * costs.astype(float)[np.arange(count), state_of_frame].sum(1))

    gains = model_gains(chain, TableScores(costs * 0.1, scale=0.1))
    found = place_joints(chain, np.ones((count, 2), np.float32), gains)
    assert found == pytest.approx([0, *weights @ placements / weights.sum(), count], abs=1e-4)


@pytest.mark.parametrize("phones", [30, LONGEST_PIECE // 3])
def test_misplaced_boundaries_return_to_where_the_sound_changes(front_end, phones):
    random = np.random.default_rng(phones)
    truth = np.append(0, random.uniform(9, 16, phones).cumsum())
    truth[-1] = int(truth[-1])
    sounds = random.integers(1, 8, phones).cumsum() % 8
    edges = np.rint(truth + np.pad(random.uniform(-3, 3, phones - 1), 1)).astype(int).tolist()
    said = [word(["abcdefgh"[sound] for sound in sounds], edges)]
    found = refined_frames(front_end, said, steady_sounds(random, sounds, truth))
    errors = np.abs([found[edge] for edge in edges] - truth)[1:-1]
    assert errors.max() < 0.8
    assert errors.mean() < 0.25  # what rounding to the nearest frame would give


def test_digital_silence_is_a_pause(front_end):
    statics = steady_sounds(np.random.default_rng(0), [0, 1, 2, 0], [0, 40, 55, 70, 120])
    statics[:40, 0] -= 30
    statics[70:] = statics[:30] = np.nan
    found = refined_frames(front_end, [word("ab", [37, 55, 74])], statics)
    assert [found[37], found[74]] == pytest.approx([40, 70], abs=0.3)


@pytest.mark.parametrize(("length", "is_closed"), [(1, True), (5, True), (6, False), (80, False)])
def test_only_a_very_short_pause_closes(front_end, length, is_closed):
    edges = [0, 20, 20 + length, 40 + length]
    statics = steady_sounds(np.random.default_rng(1), [1, 0, 2], edges)
    found = refined_frames(front_end, [word("a", edges[:2]), word("b", edges[2:])], statics)
    assert found[edges[2]] - found[edges[1]] == pytest.approx(0 if is_closed else length, abs=0.3)


def random_said(random, count):
    said, frame = [], 0
    while frame < count:
        kind = random.choice(["word", "word", "word", "pause", "gap", "not_found"])
        lengths = random.choice([1, 1, 2, 3, 9, 300, 5000], 3, p=[0.2] * 4 + [0.18, 0.015, 0.005])
        edges = sorted({frame, *np.minimum(frame + lengths.cumsum(), count).tolist()})
        if kind == "not_found":
            edges = [frame]
        if kind == "word":
            said.append(word(random.choice(list("abcd"), len(edges) - 1).tolist(), edges))
        elif kind != "pause":
            said.append(Said("", kind, edges[0], edges[-1], ()))
        frame = edges[-1]
    return said


@pytest.mark.parametrize("seed", range(60))
def test_nothing_is_emptied_or_reversed_whatever_the_evidence(front_end, seed):
    random = np.random.default_rng(seed)
    count = int(random.choice([1, 2, 5, 33, 400, LONGEST_PIECE + 1, 3 * LONGEST_PIECE]))
    said = random_said(random, count)
    statics = random.normal(size=(count, 13)) * random.choice([0, 1e-20, 1, 1e20])
    statics[random.random(count) < random.choice([0, 0, 0.5, 1])] = np.nan
    costs = random.normal(size=(count, 5)) * random.choice([1, 1e4, 1e35])
    costs[random.random(costs.shape) < random.choice([0, 0.3])] = np.inf
    pdfs = random.integers(-1, 5, count).repeat(random.integers(1, 4))[:count].astype(np.int32)

    found = refined_frames(front_end, said, statics, pdfs, costs)
    assert np.all(np.diff([found[edge] for edge in sorted(found)]) >= 0)
    for each in said:
        for span in [each] if each.kind == "gap" else each.phones:
            assert found[span.end] - found[span.start] > 0.85


def test_boundaries_follow_a_delay_of_half_a_frame():
    samples, rate = soundfile.read(ROOT / "data/example.wav")
    text, aligner = (ROOT / "data/example.txt").read_text(), Aligner()
    late, early = (
        np.array([p.end for p in aligner.align(samples[cut:], text, sample_rate=rate).phones])
        for cut in (0, rate // 200)
    )
    assert np.median(np.abs(late - early - 0.005)) <= 0.002  # on the grid, it would be 0.005


def timit_figures(output, *options):
    timit = shared("speech/timit-sample")
    arguments = ["align", timit, "-o", output, "--jobs", "1", *options]
    assert exit_status(lambda: dispatch([str(each) for each in arguments])) in (0, 3)
    figures = measure(shared("."), timit, output)
    assert figures["files_missing"] == 0
    return figures["word_error_ms"], figures["phone_f1_20ms"]


def test_bundled_model_on_timit(tmp_path):
    error, f1 = timit_figures(tmp_path)
    assert error <= 17
    assert f1 >= 0.81


def test_mfa_english_beats_mfa_on_timit(tmp_path):
    words = shared("kaldi/mfa-english/english_us_mfa.dict")
    error, f1 = timit_figures(tmp_path, "--model", from_environment("MFA_ENGLISH"), "--dict", words)
    assert error < 19.7
    assert f1 > 0.78


def test_an_htk_model_gains_too(tmp_path):
    words = shared("kaldi/librispeech-5h/data/dict/lexicon.txt")
    options = "--model", shared("htk/p2fa-16k"), "--dict", words
    error, f1 = timit_figures(tmp_path / "refined", *options)
    plain_error, plain_f1 = timit_figures(tmp_path / "plain", *options, "--plain")
    assert error < plain_error
    assert f1 > plain_f1
