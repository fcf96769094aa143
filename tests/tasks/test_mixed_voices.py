"""Right transcripts of recordings that no one mean fits, beside each voice aligned alone."""

import numpy as np
import pytest
import soundfile
import soxr
from support import shared

from benchmarks.confidence import RATE, joined, tokens_of
from benchmarks.kaldi_alignments import aligned, clips_in
from mintalign import Aligner


@pytest.fixture(scope="module")
def aligner():
    return Aligner()


@pytest.fixture(scope="module")
def clips():
    return clips_in(shared("speech/librispeech-55min"))


def said_by(clips, speaker):
    return [clip for clip in clips if clip.name.startswith(f"{speaker}-")]


def on_the_telephone(samples):
    narrow = soxr.resample(soxr.resample(samples / 32768, RATE, 7000), 7000, RATE)
    return np.resize(np.diff(narrow), len(samples)) * 32768


def times(result):
    return np.array([(word.start, word.end) for word in tokens_of(result)])


def share_in_place(aligner, parts):
    """Each part is the samples to join, and the clean samples and words that they stand for."""
    expected, start = [], 0.0
    for samples, clean, words in parts:
        if words:
            expected += [start + times(aligner.align(clean, " ".join(words), sample_rate=RATE))]
        start += len(samples) / RATE
    text = " ".join(word for _, _, words in parts for word in words)
    whole = np.concatenate([samples for samples, _, _ in parts]) / 32768
    result = aligner.align(whole, text, sample_rate=RATE)
    assert result.status == "ok"
    assert not any(word.kind == "not_found" for word in result.words)
    return np.mean(np.abs(times(result) - np.concatenate(expected)).max(1) < 0.1)


def test_a_guest_on_the_telephone_is_aligned(aligner, clips):
    host, (guest, words) = joined(said_by(clips, 1089), 40), joined(said_by(clips, 1284), 15)
    parts = (host[0], *host), (on_the_telephone(guest), guest, words)
    assert share_in_place(aligner, parts) > 0.97


@pytest.mark.parametrize("speaker", [1089, 1284, 4970])
def test_long_pauses_do_not_move_words(aligner, clips, speaker):
    samples, words = joined(said_by(clips, speaker), 3)
    hiss = np.random.default_rng(0).normal(0, 10, 30 * RATE), None, []
    assert share_in_place(aligner, [hiss, (samples, samples, words), hiss]) > 0.9


def test_a_folder_may_mix_microphones(aligner, clips, tmp_path):
    mixed = [clip._replace(speaker="all") for clip in said_by(clips, 1089)[:10]]
    for clip in said_by(clips, 1284)[:3]:
        samples, path = soundfile.read(clip.audio, dtype="int16")[0], tmp_path / f"{clip.name}.wav"
        soundfile.write(path, on_the_telephone(samples) / 32768, RATE)
        mixed.append(clip._replace(speaker="all", audio=path))
    results = [result for _, result in aligned(aligner, mixed)]
    assert [result.status for result in results] == ["ok"] * 13
    assert not any(word.kind == "not_found" for result in results for word in result.words)
