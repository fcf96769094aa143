"""Files as users bring them, through each command that reads them."""

import json

import numpy as np
import pytest
import soundfile
import soxr
from commands import EXAMPLE, TEXT, call, record

SAMPLES, RATE = soundfile.read(EXAMPLE)
WORDS = TEXT.lower().rstrip(".").split()
COMMANDS = {
    "align": [EXAMPLE.with_suffix(".txt")],
    "decode": ["--graph", "words.slf"],
    "spot": ["--keyword", "young man"],
    "segment": ["--pieces", 1],
}
READERS_OF_DICTIONARIES = ["align", "decode", "spot"]

# The samples, their rate, and how soundfile is to write them
RECORDINGS = {
    "24 bits.wav": (SAMPLES, RATE, {"subtype": "PCM_24"}),
    "float.wav": (SAMPLES, RATE, {"subtype": "FLOAT"}),
    "sphere.wav": (SAMPLES, RATE, {"format": "NIST"}),
    "café; $(date)'s.flac": (SAMPLES, RATE, {}),
    "lossy.mp3": (SAMPLES, RATE, {}),
    "lossy.ogg": (SAMPLES, RATE, {}),
    "lossy.opus": (SAMPLES, RATE, {"format": "OGG", "subtype": "OPUS"}),
    **{f"{rate}.wav": (soxr.resample(SAMPLES, RATE, rate), rate, {}) for rate in (11025, 44100)},
    "left only.wav": (np.c_[SAMPLES, 0 * SAMPLES], RATE, {}),
    "quiet.wav": (SAMPLES / 100, RATE, {}),
    "clipped.wav": (np.clip(SAMPLES * 8, -1, 1), RATE, {}),
    "no whole frame.wav": (SAMPLES[:-77], RATE, {}),
}


@pytest.fixture(autouse=True)
def in_a_folder_with_a_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [f"I={number} W={word}" for number, word in enumerate(["!NULL", *WORDS, "!NULL"])]
    links = [f"J={number} S={number} E={number + 1}" for number in range(len(nodes) - 1)]
    (tmp_path / "words.slf").write_text(
        "\n".join([f"N={len(nodes)} L={len(links)}", *nodes, *links, ""])
    )


def found(command, audio, *arguments):
    """Each word or hit, with its start and end."""
    result = json.loads(call(command, audio, *arguments, "-f", "json").stdout)
    items = result if command == "spot" else result["words"]
    return [(item.get("text") or item["keyword"], item["start"], item["end"]) for item in items]


@pytest.mark.parametrize("name", RECORDINGS)
@pytest.mark.parametrize("command", COMMANDS)
def test_any_encoding_of_the_audio_gives_the_same_times(command, name):
    samples, rate, how = RECORDINGS[name]
    soundfile.write(name, samples, rate, **how)
    clean, other = (found(command, audio, *COMMANDS[command]) for audio in (EXAMPLE, name))
    assert clean
    assert [text for text, *_ in other] == [text for text, *_ in clean]
    differences = np.subtract([times for _, *times in other], [times for _, *times in clean])
    assert np.abs(differences).mean() < 0.03


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg"])
@pytest.mark.parametrize("command", COMMANDS)
def test_truncated_audio_is_named(command, suffix, tmp_path):
    path = record(tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    error = call(command, path.name, *COMMANDS[command], status=1).stderr
    assert f"{path.name}: " in error
    assert "truncated" in error


@pytest.mark.parametrize("command", READERS_OF_DICTIONARIES)
def test_a_dictionary_saved_on_windows_is_read_and_a_wrong_phone_is_named(command, tmp_path):
    arguments = command, EXAMPLE, *COMMANDS[command], "--dict", "own.dict"
    entry = "\ufeff;;; mine\r\n\r\nMAN(2)\t1.0\tM {} N  # a comment\r\n"
    (tmp_path / "own.dict").write_bytes(entry.format("AE1").encode())
    assert found(*arguments) == found(*arguments[:-2])
    (tmp_path / "own.dict").write_bytes(entry.format("QQ").encode())
    assert "own.dict:3: MAN has the phone QQ" in call(*arguments, status=1).stderr


@pytest.mark.parametrize("command", READERS_OF_DICTIONARIES)
def test_the_rate_of_the_audio_is_not_taken_for_that_of_the_model(command):
    done = call(command, EXAMPLE, *COMMANDS[command], "--sample-rate", 44100, status=1)
    assert "was trained at 16000 Hz, not 44100" in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "[00:00:00] He was not [00:01.1] an ill (00:00:01) disposed young man.",
        "[00:00.000 --> 00:01.100] He was not\n[00:01.100 --> 00:02.99] an ill disposed young man.",
        "0.220000\t1.040000\tHe was not\r\n1.100000\t2.800000\tan ill disposed young man.\r\n",
        "3600 16600 He was not\n16600 44500 an ill disposed young man.\n",
    ],
    ids=["stamps", "spans", "Audacity", "TIMIT"],
)
def test_times_in_a_transcript_are_not_spoken(text, tmp_path):
    (tmp_path / "timed.txt").write_bytes(text.encode())
    assert found("align", EXAMPLE, "timed.txt") == found("align", EXAMPLE)


def test_our_own_labels_serve_as_a_transcript():
    call("align", EXAMPLE, "-o", "example.lab")
    assert found("align", EXAMPLE, "example.lab") == found("align", EXAMPLE)


@pytest.mark.parametrize("name", ["example.csv", "example.srt"])
def test_compare_names_the_formats_that_it_reads(name):
    call("align", EXAMPLE, "-o", name)
    assert "cannot be compared; give a .TextGrid" in call("compare", name, name, status=1).stderr


def test_an_output_under_a_file_names_the_cause():
    done = call("align", EXAMPLE, "-o", "words.slf/out.json", status=1)
    assert "Not a directory" in done.stderr
