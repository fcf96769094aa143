import pytest
from fuzzing import fuzz
from sample_alignments import AWKWARD, AWKWARD_TEXTS, DAMAGED, DIALOGUE, SIMPLE, word

from mintalign.errors import InputError
from mintalign.formats.subtitles import read_cues, srt_text, vtt_text
from mintalign.formats.timed import Turn
from mintalign.results import Alignment
from mintalign.tasks.corpus.turns import read_timed_transcript

SRT = """1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>It was</i>
1984

2
00:00:03,000 --> 00:00:04,000 X1:10 X2:20
♪ ♪

3
01:00:05,5 --> 01:00:06,250
<font color="red">R&D</font> {cough} <noise>

4
01:00:07,000 --> 01:00:08,000
42
"""
SRT_CUES = [
    Turn(1, 2.5, "It was 1984"),
    Turn(3605.5, 3606.25, "R&D {cough} <noise>"),
    Turn(3607, 3608, "42"),
]
VTT = """WEBVTT - a talk
Kind: captions

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.000 align:start
<v.loud Ann Lee>Fish &amp; <00:01.500><c.x>chips</c></v>
<v Bob>No

NOTE not speech

00:00:03.000 --> 00:00:04.000

NOTE nor this

next
00:05.000 --> 00:06.000
Bye
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "a.srt").write_bytes(text.encode())
        return str(tmp_path / "a.srt")

    return save


@pytest.mark.parametrize(
    "change",
    [
        str.strip,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace(",", "."),
    ],
)
def test_srt_however_it_was_saved(saved, change):
    assert read_cues(saved(change(SRT))) == SRT_CUES


def test_vtt_voices_are_speakers_and_notes_are_not_speech(saved):
    assert read_cues(saved(VTT)) == [
        Turn(1, 2, "Fish & chips", "Ann Lee"),
        Turn(1, 2, "No", "Bob"),
        Turn(5, 6, "Bye"),
    ]


@pytest.mark.parametrize(
    "timing",
    ["00:00:03,000 -> 00:00:04,000", "00:00:03,000 --> 00:00:61,000", "00:05,000 --> 00:04,000"],
)
def test_a_bad_timing_is_named_by_line(saved, timing):
    with pytest.raises(InputError, match=r"a\.srt:7: "):
        read_cues(saved(SRT.replace("00:00:03,000 --> 00:00:04,000", timing)))


def test_close_cues_join_and_turns_have_margins_that_do_not_overlap(saved):
    cues = [(0.1, 2, "a"), (1.5, 3, "b"), (3.2, 4, "c"), (6, 7, "d")]
    text = "".join(f"00:{start:06.3f} --> 00:{end:06.3f}\n{t}\n\n" for start, end, t in cues)
    assert read_timed_transcript(saved(text), "utf-8") == [
        (0, 4.4, "a b c", None),
        (5.6, 7.4, "d", None),
    ]


def test_written_as_the_standards_have_them():
    assert srt_text(SIMPLE) == "1\n00:00:00,250 --> 00:00:01,500\nHello, wörld\n\n"
    assert vtt_text(DIALOGUE) == (
        "WEBVTT\n\n00:00:00.500 --> 00:00:01.500\n<v Ann>yes\n\n"
        "00:00:01.000 --> 00:00:02.000\n<v Bob - guest>no\n\n"
    )
    assert "never" not in srt_text(DAMAGED)


def test_long_speech_is_cut_into_readable_cues(saved):
    words = tuple(word(f"word{n}", n / 3, (n + 1) / 3) for n in range(500))
    text = srt_text(Alignment(words, 200))
    cues = read_cues(saved(text))
    assert " ".join(cue.text for cue in cues).split() == [each.text for each in words]
    assert max(cue.end - cue.start for cue in cues) <= 7
    assert max(map(len, text.split("\n"))) <= 42


@pytest.mark.parametrize("write", [srt_text, vtt_text])
def test_text_stays_text(saved, write):
    read = " ".join(cue.text for cue in read_cues(saved(write(AWKWARD))))
    assert read == " ".join(AWKWARD_TEXTS)


@pytest.mark.parametrize("seed", [SRT, VTT])
def test_fuzz(seed):
    assert fuzz(lambda path: read_timed_transcript(str(path), "utf-8"), seed.encode(), 200)
