"""Right transcripts of recordings that no one mean fits, beside each sentence aligned alone."""

import numpy as np
import pytest
import soundfile
from support import shared

from benchmarks.confidence import RATE
from benchmarks.kaldi_alignments import aligned, clips_in
from benchmarks.voices import joined, on_the_telephone, outcome, padded, take_of, words_of
from mintalign import Aligner


@pytest.fixture(scope="module")
def aligner():
    return Aligner()


def said_by(speaker, count):
    clips = clips_in(shared("speech/librispeech-55min"))
    return [clip for clip in clips if clip.name.startswith(f"{speaker}-")][:count]


def takes_of(aligner, speaker, count):
    return [take_of(aligner, clip) for clip in said_by(speaker, count)]


def assert_in_place(aligner, takes):
    in_place, lost, flagged = outcome(aligner, takes, tolerance=0.1)
    assert (lost, flagged) == (0, 0)
    assert in_place > 0.9


def test_a_guest_on_the_telephone(aligner):
    guest = map(on_the_telephone, takes_of(aligner, 1284, 2))
    assert_in_place(aligner, [joined([*takes_of(aligner, 1089, 6), *guest])])


@pytest.mark.parametrize("speaker", [1089, 1284, 4970])
def test_a_sentence_between_long_pauses(aligner, speaker):
    assert_in_place(aligner, [padded(takes_of(aligner, speaker, 1)[0], 30)])


def test_a_word_list_whole_and_a_word_at_a_time(aligner):
    words = [word for take in takes_of(aligner, 1284, 6) for word in words_of(take)]
    assert_in_place(aligner, [joined(words), *words])


def test_a_model_trained_with_long_pauses_keeps_them_in_the_mean():
    recipe = shared("kaldi/yesno-8k")
    usual, plain = (
        Aligner(recipe / "exp/mono", recipe / "data/lang", plain=plain) for plain in (False, True)
    )
    for path in sorted(recipe.glob("waves_yesno/*.wav"))[:10]:
        text = path.stem.replace("0", "NO").replace("1", "YES").replace("_", " ")
        result = usual.align(path, text)
        assert result.status == "ok"
        assert np.mean(result.states == plain.align(path, text).states) > 0.95


def test_a_folder_may_mix_microphones(aligner, tmp_path):
    mixed = said_by(1089, 10)
    for clip in said_by(1284, 3):
        path = tmp_path / f"{clip.name}.wav"
        soundfile.write(path, on_the_telephone(take_of(aligner, clip)).samples, RATE)
        mixed.append(clip._replace(audio=path))
    results = dict(aligned(aligner, [clip._replace(speaker="all") for clip in mixed])).values()
    assert [result.status for result in results] == ["ok"] * 13
    assert not any(word.kind == "not_found" for result in results for word in result.words)
