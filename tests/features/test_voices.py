"""Means that follow the voice, on made-up statics whose true means are known."""

import itertools

import numpy as np
import pytest

from mintalign.features import voices
from mintalign.features.activity import BLOCK, like_sentences
from mintalign.features.kaldi import kaldi_front_end
from mintalign.features.normalise import SpeakerStatistics

COLUMNS = list(range(13))


def voice(random, blocks, mean=0.0):
    """Each sound is held for ten frames."""
    return (random.normal(mean, 10, (blocks * BLOCK // 10, 13)).repeat(10, 0)).astype(np.float32)


def levelled(statics, columns=COLUMNS):
    copy = statics.copy()
    voices.level_voices(copy, columns, np.ones(len(copy) // BLOCK, bool))
    return copy


@pytest.mark.parametrize("seed", range(5))
def test_voices_that_take_turns_get_one_mean(seed):
    random = np.random.default_rng(seed)
    turns = [voice(random, random.integers(8, 30), 15 * (turn % 2)) for turn in range(8)]
    statics = np.concatenate(turns)
    parts = np.split(levelled(statics), np.cumsum([len(turn) for turn in turns[:-1]]))
    for part in parts:
        np.testing.assert_allclose(part.mean(0), statics.mean(0), atol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_one_voice_is_left_as_it_is(seed):
    statics = voice(np.random.default_rng(seed), 200)
    np.testing.assert_allclose(levelled(statics), statics, atol=1e-4)


def test_other_columns_and_digital_silence_are_left_as_they_are():
    random = np.random.default_rng(0)
    silence = np.full((333, 13), np.nan, np.float32)
    statics = np.concatenate([voice(random, 30), silence, voice(random, 30, 15)])
    found = levelled(statics, COLUMNS[:12])
    np.testing.assert_array_equal(found[:, 12], statics[:, 12])
    np.testing.assert_array_equal(np.isnan(found), np.isnan(statics))
    np.testing.assert_allclose(found[:1500, :12].mean(0), found[-1500:, :12].mean(0), atol=1)


@pytest.mark.parametrize("seed", range(20))
def test_changes_are_those_of_brute_force(seed):
    random = np.random.default_rng(seed)
    points, price = random.normal(size=(random.integers(4, 17), 2)), random.uniform(0, 3)

    def cost(cuts):
        return sum(price + len(part) * part.var(0).sum() for part in np.split(points, cuts[1:-1]))

    choices = [
        [0, *inner, len(points)]
        for count in range(4)
        for inner in itertools.combinations(range(1, len(points)), count)
    ]
    allowed = [cuts for cuts in choices if np.diff(cuts).min() >= 4]
    assert voices._changes(points, price) == min(allowed, key=cost)


def test_only_the_middle_of_a_long_pause_is_left_out():
    speech, pause = np.tile([20.0, 40], 2 * BLOCK), np.tile([0.0, 2], BLOCK // 2)
    loudness = np.concatenate([speech, pause, pause, speech, *[pause] * 5, speech])
    left_out = np.flatnonzero(~like_sentences(loudness, 1.0))
    assert left_out.tolist() == list(range(11 * BLOCK, 14 * BLOCK))


def test_the_pauses_around_one_word_make_up_a_third():
    loudness = np.concatenate([np.zeros(70), np.full(40, 30.0), np.full(9, np.nan), np.zeros(70)])
    assert sorted(loudness[like_sentences(loudness, 1.0)]) == [0] * 20 + [30] * 40


@pytest.mark.parametrize(("use_energy", "gain"), [("true", 1), ("false", 23**0.5)])
def test_a_decibel_is_measured_in_each_kind_of_loudness(use_energy, gain):
    front_end = kaldi_front_end({"use-energy": use_energy})
    assert front_end._decibel == pytest.approx(gain * np.log(10) / 10, rel=1e-3)


def test_a_recording_leaves_its_speakers_mean_only_if_it_is_far_from_it():
    random = np.random.default_rng(0)
    speaker, same, other = (
        SpeakerStatistics.of(voice(random, blocks, mean), 0)
        for blocks, mean in ((400, 0), (14, 0), (14, 10))
    )
    assert speaker.drawn_to(same) is speaker
    np.testing.assert_allclose(speaker.drawn_to(other).mean, other.mean, atol=1)
    np.testing.assert_allclose(speaker.drawn_to(other).deviation, 10, atol=3)
