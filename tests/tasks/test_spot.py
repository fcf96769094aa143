"""Spotting in real speech, with each toolkit's models, whole and in chunks."""

import csv
import pickle
from collections import defaultdict

import numpy as np
import pytest
import soundfile
import soxr
from commands import EXAMPLE
from support import from_environment, shared

from mintalign.errors import MintalignError
from mintalign.lexicon.soundalikes import Soundalikes
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import load_model
from mintalign.tasks.align import Aligner
from mintalign.tasks.spot import Spotter

ABSENT = ["climate change", "photograph", "wednesday", "kangaroo"]
SAMPLES, RATE = soundfile.read(EXAMPLE, dtype="int16")


@pytest.fixture(scope="module")
def english():
    model = load_model()
    return model, load_lexicon(None, model)


@pytest.fixture(scope="module")
def chapter():
    """A minute and a half of two speakers, and where MFA puts the listed keywords in it."""
    with shared("speech/keywords/occurrences.tsv").open() as file:
        listed = defaultdict(list)
        for row in csv.DictReader(file, delimiter="\t"):
            listed[row["file"]].append(row)
    parts, said, offset = [], [], 0.0
    for folder in ("1188-133604", "8230-279154"):
        for path in sorted(shared(f"speech/librispeech-55min/{folder}").glob("*.flac"))[:4]:
            parts.append(soundfile.read(path, dtype="int16")[0])
            for row in listed[path.stem]:
                said.append(
                    (row["keyword"], offset + float(row["start"]), offset + float(row["end"]))
                )
            offset += len(parts[-1]) / RATE
    return np.concatenate(parts), said


def found(hits, said):
    """How many occurrences have a hit with both of its ends within 0.12 s."""
    return sum(
        any(h.keyword == word and max(abs(h.start - start), abs(h.end - end)) < 0.12 for h in hits)
        for word, start, end in said
    )


def streamed(spotter, samples, size, rate=RATE):
    """Each hit, with the time up to which audio had been fed."""
    stream = spotter.stream(rate)
    chunks = range(0, len(samples), size)
    hits = [(h, (at + size) / rate) for at in chunks for h in stream.feed(samples[at : at + size])]
    return hits + [(hit, len(samples) / rate) for hit in stream.finish()]


def test_words_phrases_and_given_phones_lie_where_they_are_aligned(english):
    words = Aligner(*english).align(EXAMPLE, "he was not an ill disposed young man").words
    spans = {"He was not": (0, 2), "young man": (6, 7), "x": (6, 7), "yung man": (6, 7)}
    said = [(text, words[first].start, words[last].end) for text, (first, last) in spans.items()]
    keywords = ["He was not", "young man", "x /Y AH1 NG M AE1 N/", "yung man"]
    hits = Spotter(keywords + ABSENT, *english).spot(EXAMPLE)
    assert len(hits) == found(hits, said) == 4


def test_a_phrase_may_have_a_pause_but_not_a_long_one(english):
    words = Aligner(*english).align(EXAMPLE, "he was not an ill disposed young man").words
    cut, spotter = round(words[6].start * RATE), Spotter("disposed young man", *english)
    for seconds, count in ((0.4, 1), (8, 0)):
        pause = np.resize(SAMPLES[: RATE // 10], round(seconds * RATE))
        hits = spotter.spot(np.insert(SAMPLES, cut, pause), sample_rate=RATE)
        assert len([hit for hit in hits if hit.end - hit.start > seconds + 0.8]) == count


def test_every_occurrence_is_found_once(english):
    hits = Spotter("young man", *english).spot(np.tile(SAMPLES, 30), sample_rate=RATE)
    assert np.diff([hit.start for hit in hits]) == pytest.approx(
        [len(SAMPLES) / RATE] * 29, abs=0.05
    )


def test_a_long_recording_whole_and_in_chunks(english, chapter):
    samples, said = chapter
    spotter = Spotter([word for word, *_ in said] + ABSENT, *english)
    timed = streamed(spotter, samples, 1600)
    for hits in (spotter.spot(samples, sample_rate=RATE), [hit for hit, _ in timed]):
        assert found(hits, said) >= 0.7 * len(said) > 3
        assert len(hits) <= found(hits, said) + 2
    assert max(now - hit.end for hit, now in timed) < 5


@pytest.mark.parametrize("rate", [RATE, 44100])
def test_the_size_of_chunks_changes_nothing(english, rate):
    samples = soxr.resample(np.tile(SAMPLES, 6), RATE, rate)
    spotter = Spotter(["was not", "young man"], *english, threshold=0)
    results = [
        sorted(
            (hit.start, hit.keyword, hit.score) for hit, _ in streamed(spotter, audio, size, rate)
        )
        for audio, size in ((samples, 777), (samples, 10**7), (np.c_[samples, samples], 5001))
    ]
    assert len(results[0]) >= 12
    assert results[0] == results[1] == results[2]


def test_a_finished_stream_takes_no_more(english):
    stream = Spotter("disposed", *english).stream(RATE)
    assert stream.feed([]) == stream.feed(np.zeros((1, 2))) == stream.finish() == []
    with pytest.raises(MintalignError, match="finished"):
        stream.feed(SAMPLES)


def test_a_threshold_only_filters_and_other_keywords_change_nothing(english):
    keywords = ["disposed", "young man", "young", "man", "not", "ill"]
    everything = Spotter(keywords, *english, threshold=0).spot(EXAMPLE)
    kept = pickle.loads(pickle.dumps(Spotter(keywords, *english, threshold=0.3))).spot(EXAMPLE)
    assert [] != kept == [hit for hit in everything if hit.score >= 0.3] != everything
    alone = Spotter("young", *english, threshold=0).spot(EXAMPLE)
    assert alone == [hit for hit in everything if hit.keyword == "young"]


@pytest.mark.parametrize("count", [1, 399, 400, 1600])
def test_audio_shorter_than_the_keyword_has_no_hits(english, count):
    spotter = Spotter("disposed", *english, threshold=0)
    assert spotter.spot(SAMPLES[24000:][:count], sample_rate=RATE) == []
    assert streamed(spotter, SAMPLES[24000:][:count], 100) == []


def test_sounds_that_are_not_speech_have_no_hits(english):
    spotter = Spotter(shared("speech/keywords/keywords.txt").read_text().split(), *english)
    rng, time = np.random.default_rng(0), np.arange(10 * RATE) / RATE
    pitch = np.repeat(110 * 2 ** (rng.integers(24, size=40) / 12), RATE // 4)
    tune = sum(np.sin(2 * np.pi * k * pitch * time) / k for k in range(1, 9)) / 4
    for sound in (np.zeros(45 * RATE), rng.normal(0, 0.1, len(time)), tune):
        assert spotter.spot(sound, sample_rate=RATE) == []


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ([], "no keywords"),
        ([" "], "is empty"),
        (["fine", "?!"], "'\\?!' cannot be pronounced"),
        (["東京"], "'東京' cannot be pronounced"),
        (["[laughter]"], "stands for a noise"),
        (["Kaldi /K QQ L/"], "'Kaldi' cannot be pronounced: the model has no phone QQ"),
        (["very long " * 30], "more than 100 phones"),
    ],
)
def test_a_keyword_that_cannot_be_used_is_named(english, keywords, cause):
    with pytest.raises(MintalignError, match=cause):
        Spotter(keywords, *english)


@pytest.mark.parametrize("name", ["mono", "mfa", "p2fa-16k", "voxforge-en-tri"])
def test_other_models_find_what_was_said(name):
    if name == "mfa":
        model = from_environment("MFA_ENGLISH")
        dictionary = shared("kaldi/mfa-english/english_us_mfa.dict")
    elif name == "mono":
        model = shared("kaldi/librispeech-5h/exp/mono")
        dictionary = shared("kaldi/librispeech-5h/data/lang")
    else:
        folder = shared(f"htk/{name}")
        configs = [folder / "hcopy.cfg", *folder.glob("hvite.cfg")]
        hmm_list, dictionary = next(folder.glob("*list")), folder / "dict"
        model = load_model(folder, configs=configs, hmm_list=hmm_list, sample_rate=RATE)
    spotter = Spotter(["young man", "consider", "himself"], model, dictionary, threshold=0.2)
    hits = spotter.spot(np.tile(SAMPLES, 3), sample_rate=RATE)
    assert [hit.keyword for hit in hits] == ["young man"] * 3
    for hit in (hits[0], streamed(spotter, SAMPLES, 4000)[0][0]):
        assert (hit.start, hit.end) == pytest.approx((2.12, 2.78), abs=0.1)


def test_soundalikes_are_the_nearest_other_words():
    words = ["S ER1 V AH0 N T", "S ER1 V AH0 S", "S ER0 V AH1 N T S", "K AE1 T", "S ER1 V"]
    alike = Soundalikes.of([tuple(word.split()) for word in words])
    servants = ["S_B", "ER1_I", "V_I", "AH0_I", "N_I", "T_I", "S_E"]
    assert [" ".join(word) for word in alike.near([servants], 5)] == words[:2]
    assert Soundalikes.of([]).near([servants], 5) == []
