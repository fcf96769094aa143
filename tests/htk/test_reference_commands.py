"""Every HCopy and HVite command behind the reference material, against HTK's own output."""

import re
import shlex
import shutil
from functools import cache

import numpy as np
import pytest
from support import shared

from mintalign.cli import htk_recogniser
from mintalign.cli.htk_hcopy import hcopy
from mintalign.cli.htk_hvite import hvite
from mintalign.formats.htk.parameters import read_parameters

MODELS = [
    *["julius-ja-mono", "julius-ja-xwrd", "p2fa-11k", "p2fa-16k", "p2fa-zh-8k"],
    *["prosodylab-en", "prosodylab-fr", "voxforge-en-tri"],
]
SCORE = re.compile(r"-?\d+\.\d+")
SCORE_TOLERANCE = {"abs": 0.01, "rel": 2e-5}
FEATURE_TOLERANCE = 1e-3  # of a column's range


def commands(folder, program):
    lines = (folder / "SOURCE.txt").read_text().splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(program + " ")]


def work_in_copy(name, tmp_path, monkeypatch):
    original = shared(f"htk/{name}")
    for path in original.iterdir():
        if path.name == "expected":
            shutil.copytree(path, tmp_path / path.name, copy_function=shutil.copyfile)
        else:
            (tmp_path / path.name).symlink_to(path)
    for folder in (tmp_path / "expected", *(tmp_path / "expected").glob("feat")):
        folder.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    return original


@pytest.mark.parametrize("name", ["frontend", *MODELS])
def test_hcopy_writes_htks_features(name, tmp_path, monkeypatch):
    original = work_in_copy(name, tmp_path, monkeypatch)
    for path in list(tmp_path.glob("expected/**/*.htk")):
        path.unlink()
    for arguments in commands(original, "HCopy"):
        assert hcopy(arguments) == 0
    theirs = list(original.glob("expected/**/*.htk"))
    assert theirs
    for path in theirs:
        ours = path.relative_to(original)
        assert ours.read_bytes()[:12] == path.read_bytes()[:12]
        expected, found = read_parameters(path).frames, read_parameters(ours).frames
        allowed = FEATURE_TOLERANCE * np.ptp(expected, axis=0) + 1e-4
        assert (abs(found - expected) <= allowed).all(), ours


def assert_same_text(found, expected, homophones, tolerance):
    """Everything but the scores is the same, bar a choice between words that sound alike."""
    assert len(found.splitlines()) == len(expected.splitlines())
    for ours, theirs in zip(found.splitlines(), expected.splitlines(), strict=True):
        fields = (SCORE.sub("0.0", line).split(" ") for line in (ours, theirs))
        for mine, other in zip(*fields, strict=True):
            assert mine == other or homophones.get(mine, {0}) & homophones.get(other, {1}), ours
        numbers = [[float(text) for text in SCORE.findall(line)] for line in (ours, theirs)]
        assert numbers[0] == pytest.approx(numbers[1], **tolerance), theirs


def without_counts(log):
    """These tell of the inner workings of a search."""
    return re.sub(r"\(Act=.*\)|(?<=Created network).*", "", log)


def pronunciations(path):
    words = {}
    for word, *phones in map(str.split, path.read_text().splitlines()):
        words.setdefault(word, set()).add(tuple(phones))
    return words


@pytest.mark.parametrize("name", MODELS)
def test_hvite_writes_htks_labels_and_trace(name, tmp_path, monkeypatch, capsys):
    original = work_in_copy(name, tmp_path, monkeypatch)
    load = cache(htk_recogniser.load_hmms)  # once for the folder's many commands
    monkeypatch.setattr(htk_recogniser, "load_hmms", lambda mmfs, names: load((*mmfs,), names))
    calls = commands(original, "HVite")
    assert calls
    for *arguments, _, log in calls:
        output = arguments[arguments.index("-i") + 1]
        (tmp_path / output).unlink()
        assert hvite(arguments) == 0
        alike = pronunciations(original / "dict") if "-w" in arguments else {}
        found, expected = ((folder / output).read_text() for folder in (tmp_path, original))
        assert_same_text(found, expected, alike, SCORE_TOLERANCE)
        printed = without_counts(capsys.readouterr().out)
        if log != "/dev/null":
            expected = without_counts((original / log).read_text())
            assert_same_text(printed, expected, alike, {"abs": 0.11, "rel": 1e-5})
