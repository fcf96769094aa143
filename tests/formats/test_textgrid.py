import random
from itertools import pairwise

import pytest
from fuzzing import fuzz
from praatio import textgrid as praat
from sample_alignments import AWKWARD, AWKWARD_TEXTS, DAMAGED, DIALOGUE, SIMPLE, word

from mintalign.errors import InputError
from mintalign.formats.textgrid import read_textgrid, read_turns, textgrid_text
from mintalign.formats.timed import Turn
from mintalign.results import Alignment

TURNS = [Turn(0.5, 1.5, 'She said "no".', "Ann"), Turn(2, 3, "Là", "Ann"), Turn(1, 2, "Ok", "Bob")]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "a.TextGrid").write_bytes(text.encode(encoding))
        return tmp_path / "a.TextGrid"

    return save


def tiers(path):
    grid = praat.openTextgrid(str(path), includeEmptyIntervals=True, reportingMode="error")
    return {tier.name: [tuple(entry) for entry in tier.entries] for tier in grid.tiers}


def conversation(tmp_path, form):
    grid = praat.Textgrid()
    for name in "Ann", "Bob":
        own = [turn[:3] for turn in TURNS if turn.speaker == name]
        grid.addTier(praat.IntervalTier(name, own, 0, 3))
    grid.addTier(praat.PointTier("bell", [(1.0, "ding")], 0, 3))
    grid.addTier(praat.IntervalTier("notes", [(0, 1, "too quiet")], 0, 3))
    grid.save(str(tmp_path / "made"), form, includeBlankSpaces=True)
    return (tmp_path / "made").read_text("utf-8")


def test_praatio_reads_words_phones_and_empty_pauses(saved):
    read = tiers(saved(textgrid_text(SIMPLE)))
    assert list(read) == ["words", "phones"]
    assert read["words"] == [
        (0, 0.25, ""),
        (0.25, 0.75, "Hello,"),
        (0.75, 1.5, "wörld"),
        (1.5, pytest.approx(SIMPLE.duration, abs=1e-9), ""),
    ]
    assert read["phones"][1:3] == [(0.25, 0.375, "HH"), (0.375, 0.5, "AH0")]


def test_every_token_has_an_interval_and_damage_is_marked(saved):
    path = saved(textgrid_text(DAMAGED))
    read = tiers(path)
    assert [text for *_, text in read["words"]] == ["never", "Zorp", "", "said", "at", "all"]
    marks = ["not found", "guessed", "gap", "", "not found", "not found"]
    assert [text for *_, text in read["marks"]] == marks
    assert read_textgrid(path).words[0].kind == "not_found"


def test_each_speaker_has_tiers(saved):
    path = saved(textgrid_text(DIALOGUE))
    assert list(tiers(path))[:3] == ["Ann - words", "Ann - phones", "Bob - guest - words"]
    assert [(w.speaker, w.text, len(w.phones)) for w in read_textgrid(path).words] == [
        ("Ann", "yes", 2),
        ("Bob - guest", "no", 2),
    ]


@pytest.mark.parametrize("seed", range(60))
def test_tiers_cover_the_recording_with_no_empty_interval(saved, seed):
    chance = random.Random(seed)
    words, time = [], 0.0
    for number in range(chance.randrange(12)):
        start = time + chance.choice([0, 0, 1e-12, 0.3])
        time = start + chance.choice([0, 0, 0.01, 0.123456789])
        words.append(word(f"w{number}", start, time, "A B" if time > start else ""))
    duration = time + chance.choice([0, 1e-12, 1 / 44100, 1]) if time > 0.001 else 1.0
    read = tiers(saved(textgrid_text(Alignment(tuple(words), duration))))
    for intervals in read.values():
        assert (intervals[0][0], intervals[-1][1]) == (0, pytest.approx(duration, abs=1e-9))
        assert all(start < end for start, end, _ in intervals)
        assert all(first[1] == second[0] for first, second in pairwise(intervals))
    labelled = [interval for interval in read["words"] if interval[2]]
    for (start, end, text), given in zip(labelled, words, strict=True):
        assert text == given.text
        assert (start, end) == pytest.approx((given.start, given.end), abs=0.0011)


def test_text_stays_text(saved):
    assert [w.text for w in read_textgrid(saved(textgrid_text(AWKWARD))).words] == AWKWARD_TEXTS


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize(
    ("encoding", "change"),
    [
        ("utf-8", str.strip),
        ("utf-8-sig", lambda text: text.replace("\n", "\r\n")),
        ("utf-16-be", lambda text: "\ufeff" + text),
        ("utf-16", lambda text: text.replace("\n", "\r\n")),
        ("utf-8", lambda text: "\n" + text.replace("\n", "  \n\n")),
    ],
)
def test_turns_are_read_however_they_were_saved(tmp_path, saved, form, encoding, change):
    assert read_turns(saved(change(conversation(tmp_path, form)), encoding)) == TURNS


def test_another_encoding_must_be_named(tmp_path, saved):
    path = saved(conversation(tmp_path, "long_textgrid"), "latin-1")
    with pytest.raises(InputError, match="--encoding"):
        read_turns(path)
    assert read_turns(path, "latin-1") == TURNS


def test_exponents_and_times_before_zero(tmp_path, saved):
    text = conversation(tmp_path, "long_textgrid")
    assert read_turns(saved(text.replace("= 0.5", "= 5e-05")))[0].start == 5e-05
    assert read_turns(saved(text.replace("xmin = 0.5", "xmin = -0.5")))[0].start == 0


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_a_file_cut_at_any_line_is_refused(tmp_path, saved, form):
    lines = conversation(tmp_path, form).strip().split("\n")
    for count in range(len(lines)):
        with pytest.raises(InputError):
            read_turns(saved("\n".join(lines[:count])))


def test_an_aligned_textgrid_gives_its_text(saved):
    (turn,) = read_turns(saved(textgrid_text(SIMPLE)))
    assert turn == (0, pytest.approx(SIMPLE.duration), "Hello, wörld", None)


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_fuzz_turns(tmp_path, form):
    assert fuzz(read_turns, conversation(tmp_path, form).encode(), 200)


def test_fuzz_alignments():
    assert fuzz(read_textgrid, textgrid_text(DAMAGED).encode(), 200)
