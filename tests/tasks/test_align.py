"""The Python API on real speech."""

import pickle
import runpy
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from commands import call
from support import ROOT, shared

from mintalign import Aligner, MintalignError, NoPathError, SearchOptions

AUDIO = ROOT / "data/example.wav"
TEXT = "He was not an ill disposed young man."


@pytest.fixture(scope="module")
def aligner():
    return Aligner()


def test_each_token_gets_one_interval_under_its_own_spelling(aligner):
    result = aligner.align(AUDIO, TEXT)
    assert [word.text for word in result.words] == TEXT.split()
    assert [phone.text for phone in result.words[2].phones] == ["N", "AA1", "T"]
    times = [time for phone in result.phones for time in (phone.start, phone.end)]
    assert all(one <= other for one, other in pairwise([0, *times, result.duration]))
    assert all(0 <= each.confidence <= 1 for each in (result, *result.words, *result.phones))
    assert (result.status, result.guarantee) == ("ok", "exact")
    assert len(result.states) == len(result.transition_ids) == 297


def test_a_reading_of_several_words_is_one_interval(aligner):
    audio = shared("speech/spontaneous/multilingual_ipa_2.flac")
    text = audio.with_suffix(".txt").read_text()
    spelled, digits = (
        aligner.align(audio, each) for each in (text, text.replace("twenty twenty", "2020"))
    )
    year = digits.words[-1]
    assert (year.text, year.start, year.end) == ("2020", *np.ravel(spans(spelled)[-2:])[[0, 3]])


def spans(result):
    return [(word.start, word.end) for word in result.words]


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_an_array_gives_what_its_file_does(aligner, dtype):
    samples, rate = soundfile.read(AUDIO, dtype=dtype)
    assert aligner.align(samples, TEXT, sample_rate=rate).words == aligner.align(AUDIO, TEXT).words


def test_plain_has_no_extras():
    result = Aligner(plain=True).align(AUDIO, "he was not an ill dizposed young man")
    assert result.confidence is None
    assert {each.confidence for each in (*result.words, *result.phones)} == {None}
    assert (result.words[5].kind, result.unknown) == ("unknown", (("dizposed", ("SPN",)),))
    # 25 ms windows every 10 ms: midway between two centres lies 7.5 ms past a step.
    assert {round(word.start * 1000 % 10, 3) for word in result.words} == {7.5}


def test_search_options_and_progress_are_passed_on(aligner):
    fractions = []
    beam = Aligner(aligner.model, aligner.lexicon, search=SearchOptions(beam=20))
    assert beam.align(AUDIO, TEXT, progress=fractions.append).guarantee == "beam"
    assert fractions == sorted(fractions)
    assert 0 < fractions[-1] <= 1


def test_a_used_aligner_pickles(aligner):
    expected = aligner.align(AUDIO, TEXT).words
    assert pickle.loads(pickle.dumps(aligner)).align(AUDIO, TEXT).words == expected


@pytest.mark.parametrize("options", [{}, {"verbatim": True}, {"plain": True}])
def test_too_much_text_names_the_frames(aligner, options):
    own = Aligner(aligner.model, aligner.lexicon, **options)
    with pytest.raises(NoPathError, match=r"297 frames, but at least \d+"):
        own.align(AUDIO, "he was not an ill disposed young man " * 30)
    for samples in (100, 400, 600):
        with pytest.raises(NoPathError, match="frames, but at least"):
            own.align(soundfile.read(AUDIO)[0][:samples], TEXT, sample_rate=16_000)


def test_bad_arguments_are_named(aligner):
    with pytest.raises(MintalignError, match="no words"):
        aligner.align(AUDIO, " ... ")
    with pytest.raises(MintalignError, match="sample_rate"):
        aligner.align(np.zeros(16_000), TEXT)


def test_plain_word_error_on_timit(tmp_path):
    corpus = shared("speech/timit-sample")
    call("align", corpus, "-o", tmp_path, "--plain", "--jobs", "1")
    found = runpy.run_path(str(shared("tools/boundary_error.py")))["score"](corpus, tmp_path)
    assert found["files_missing"] == 0
    assert found["word_error_ms"] <= 21
