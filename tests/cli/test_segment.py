import json
import runpy
import sys

import numpy as np
import pytest
import soundfile
from support import ROOT

from mintalign.cli.main import dispatch
from mintalign.cli.process import exit_status
from mintalign.search.tech import ALGORITHMS


def segment(*arguments):
    return exit_status(lambda: dispatch(["segment", *map(str, arguments)]))


def tones(path, rate):
    """Four steady sounds, one of them digital silence, that change at 0.3, 0.8 and 1 s."""
    times = np.arange(round(1.503 * rate)) / rate
    pitch = np.array([300, 1500, 0, 700])[np.searchsorted([0.3, 0.8, 1.0], times)]
    hiss = np.random.default_rng(0).normal(0, 0.01, len(times))
    soundfile.write(path, (0.3 * np.sin(2 * np.pi * pitch * times) + hiss) * (pitch > 0), rate)
    return path


@pytest.mark.parametrize(
    ("rate", "algorithm"),
    [*((16000, name) for name in ALGORITHMS), (8000, "tech"), (44100, "tech")],
)
def test_boundaries_fall_where_the_sound_changes(rate, algorithm, tmp_path):
    audio, output = tones(tmp_path / "tones.wav", rate), tmp_path / "tones.json"
    assert segment(audio, "-n", 4, "--algorithm", algorithm, "-o", output) == 0
    words = json.loads(output.read_text())["words"]
    assert [word["text"] for word in words] == ["1", "2", "3", "4"]
    assert [word["start"] for word in words] == pytest.approx([0, 0.3, 0.8, 1.0], abs=0.02)
    assert words[-1]["end"] == pytest.approx(1.503, abs=1e-3)


@pytest.mark.parametrize(("options", "count"), [([], 15), (["--per-second", 2], 3)])
def test_the_number_of_pieces_follows_the_duration(options, count, tmp_path):
    output = tmp_path / "tones.json"
    assert segment(tones(tmp_path / "tones.wav", 16000), *options, "-o", output) == 0
    assert len(json.loads(output.read_text())["words"]) == count


def test_silence_alone_is_cut_too(tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 16000)
    assert segment(tmp_path / "silence.wav", "-o", tmp_path / "silence.json") == 0
    assert len(json.loads((tmp_path / "silence.json").read_text())["words"]) == 10


@pytest.mark.parametrize(("samples", "pieces"), [(16000, 500), (100, 1)])
def test_too_little_audio_is_named(samples, pieces, tmp_path, caplog):
    soundfile.write(tmp_path / "short.wav", np.zeros(samples), 16000)
    assert segment(tmp_path / "short.wav", "-n", pieces) == 1
    assert "short.wav: has" in caplog.text


def test_the_community_recipe_finds_the_planted_groups(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["recipe"])
    runpy.run_path(str(ROOT / "recipes/temporal_communities.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "0-19  degree 2  Ada Bo Cy",
        "20-44  degree 4  Ada Di Ed Flo Gus",
        "45-59  degree 3  Ada Bo Hal Ivy",
    ]
