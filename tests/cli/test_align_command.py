"""`mintalign align` on one recording."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from commands import EXAMPLE, TEXT, call, mintalign, record
from praatio import textgrid

from mintalign.cli.main import COMMANDS
from mintalign.formats.outputs import FORMATS


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def aligned(*arguments, status=0):
    return json.loads(call("align", *arguments, "-f", "json", "-j", 1, status=status).stdout)


@pytest.fixture(scope="module")
def clean():
    return aligned(EXAMPLE)


@pytest.fixture
def twice(tmp_path):
    """The example at 1 s and again 2 s after its end. Returns the two spans."""
    samples, rate = soundfile.read(EXAMPLE)
    pause = np.resize(samples[: rate // 10], rate)
    soundfile.write(
        tmp_path / "twice.wav", np.hstack([pause, samples, pause, pause, samples]), rate
    )
    length = len(samples) / rate
    return (1, 1 + length), (3 + length, 3 + 2 * length)


def assert_said_at(words, clean, offsets):
    expected = [(w["text"], w["start"] + offset) for offset in offsets for w in clean["words"]]
    assert [word["text"] for word in words] == [text for text, _ in expected]
    assert [w["start"] for w in words] == pytest.approx([start for _, start in expected], abs=0.06)


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_every_help_has_an_example(command):
    assert "Examples:\n    mintalign " in call(*command, "--help").stdout


def test_nothing_heavy_loads_before_threads_are_limited_or_for_one_file(tmp_path):
    early = "import sys, mintalign.cli.main; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", early], check=True)
    call("align", EXAMPLE)
    command = [sys.executable, "-X", "importtime", "-m", "mintalign", "align", EXAMPLE]
    log = subprocess.run([*command, "-o", "a.TextGrid"], capture_output=True, check=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in log.stderr.split("\n")}
    assert "numpy" in loaded
    assert not loaded & {"rich", "numba", "praatio", "multiprocessing", "distributed", "matplotlib"}


def test_a_table_by_default():
    lines = mintalign("align", EXAMPLE).stdout.splitlines()
    assert lines[0].startswith("example: ")
    assert [line.split()[2] for line in lines[2:]] == TEXT.split()


def test_textgrid_covers_the_audio_and_leaves_nothing_else(tmp_path):
    call("align", EXAMPLE, EXAMPLE.with_suffix(".txt"), "-o", "talk.TextGrid")
    grid = textgrid.openTextgrid("talk.TextGrid", includeEmptyIntervals=False)
    assert [entry.label for entry in grid.getTier("words").entries] == TEXT.split()
    assert grid.maxTimestamp == pytest.approx(soundfile.info(EXAMPLE).duration, abs=1e-9)
    assert [path.name for path in tmp_path.iterdir()] == ["talk.TextGrid"]


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_into_a_folder(tmp_path, name):
    call("align", EXAMPLE, "-o", "out/", "--format", name)
    text = (tmp_path / "out" / f"example{FORMATS[name].suffix}").read_text("utf-8")
    assert ("example 1 " if name == "phone-ctm" else TEXT.split()[1]) in text


def test_an_unknown_ending_is_refused():
    assert "add --format" in call("align", EXAMPLE, "-o", "talk.xyz", status=2).stderr


def test_only_our_own_unedited_file_is_replaced(tmp_path):
    output = tmp_path / "a.ctm"
    output.touch()
    call("align", EXAMPLE, "-o", output)
    call("align", EXAMPLE, "-o", output, "--plain")
    output.write_text("corrected by hand")
    assert "--overwrite" in call("align", EXAMPLE, "-o", output, status=1).stderr
    assert output.read_text() == "corrected by hand"
    call("align", EXAMPLE, "-o", output, "--overwrite")
    assert output.read_text().startswith("example 1 ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b" \n", "error: a.txt: is empty"),
        (b"caf\xe9", "error: a.txt: is not utf-8 text"),
        (None, "error: a.wav: has no .txt"),
        (TEXT.encode() * 50, "error: a.wav: "),
    ],
)
def test_bad_input_is_one_line_and_no_file(tmp_path, text, message):
    record(tmp_path / "a.wav", text=None)
    if text is not None:
        (tmp_path / "a.txt").write_bytes(text)
    notes = call("align", "a.wav", "-o", "a.json", "--verbatim", status=1).stderr
    assert notes.startswith(message)
    assert notes.count("\n") == 1
    assert not (tmp_path / "a.json").exists()


def test_encoding_and_channel(tmp_path, clean):
    samples, rate = soundfile.read(EXAMPLE, dtype="int16")
    soundfile.write(tmp_path / "a.wav", np.stack([samples[::-1], samples], axis=1), rate)
    (tmp_path / "a.lab").write_text(TEXT, "utf-16")
    assert aligned("a.wav", "--channel", 2, "--encoding", "utf-16")["words"] == clean["words"]


def test_times_in_front_of_the_text_are_not_words(tmp_path, clean):
    (tmp_path / "timit.txt").write_text(f"0 47840 {TEXT}\n")
    labels = (f"{n * 9000} {n * 9000 + 9000} {word}\n" for n, word in enumerate(TEXT.split()))
    (tmp_path / "htk.lab").write_text("".join(labels))
    assert aligned(EXAMPLE, "timit.txt") == aligned(EXAMPLE, "htk.lab") == clean


def test_the_wrong_transcript_shows_in_the_status(tmp_path):
    record(tmp_path / "a.wav", text="Purple giraffes rarely enjoy cooking cabbage soup")
    done = call("align", "a.wav", "-o", "a.json", status=3)
    assert "mismatch: a.wav" in done.stderr
    assert json.loads((tmp_path / "a.json").read_text())["status"] == "mismatch"


def test_unknown_words_can_be_passed_back(tmp_path):
    record(tmp_path / "a.wav", text=TEXT.replace("young", "Yungg"))
    assert "yungg" in call("align", "a.wav", "--unknown-words", "new.dict").stderr.lower()
    assert {word["kind"] for word in aligned("a.wav", "--dict", "new.dict")["words"]} == {"word"}


def save_tiers(path, end, **tiers):
    grid = textgrid.Textgrid()
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, end))
    grid.save(str(path), "short_textgrid", includeBlankSpaces=True)


def test_a_tier_a_speaker(tmp_path, twice, clean):
    first, second = twice
    save_tiers(tmp_path / "twice.TextGrid", second[1], Bob=[(*second, TEXT)], Ann=[(*first, TEXT)])
    words = aligned("twice.wav")["words"]
    assert_said_at(words, clean, [first[0], second[0]])
    assert (words[0]["speaker"], words[-1]["speaker"]) == ("Ann", "Bob")
    assert "--overwrite" in call("align", "twice.wav", "-o", "twice.TextGrid", status=1).stderr


def test_a_bad_turn_costs_only_itself(tmp_path, twice, clean):
    save_tiers(tmp_path / "t.TextGrid", 99, Ann=[(*twice[0], TEXT), (90, 99, "too late")])
    done = call("align", "twice.wav", "t.TextGrid", "-f", "json", "-j", 1, status=1)
    assert "twice.wav (90.00 to 99.00 s): " in done.stderr
    words = json.loads(done.stdout)["words"]
    assert_said_at(words[:-2], clean, [1])
    assert [word["kind"] for word in words[-2:]] == ["not_found"] * 2


@pytest.mark.parametrize(("suffix", "head"), [(".srt", ""), (".vtt", "WEBVTT\n\n")])
def test_loosely_timed_subtitles(tmp_path, twice, clean, suffix, head):
    words, cues = TEXT.split(), []
    for start, end in twice:
        cues += [(start + 0.4, start + 0.7, words[:4]), (start + 0.7, end - 0.4, words[4:])]
    blocks = (f"00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{' '.join(own)}\n\n" for a, b, own in cues)
    (tmp_path / f"twice{suffix}").write_text(head + "".join(blocks))
    assert_said_at(aligned("twice.wav")["words"], clean, [start for start, _ in twice])
