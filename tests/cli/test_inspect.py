"""`mintalign inspect` against gmm-info, fstinfo and the files' own headers."""

import json
import re

import pytest
from commands import call
from support import kaldi, shared


def facts(*arguments):
    return json.loads(call("inspect", *arguments, "--json").stdout)


def numbers(fact):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", fact)]


def table(output):
    return dict(re.findall(r"(?m)^(.*?) +(\S+)$", output.decode()))


@pytest.mark.parametrize(
    ("name", "last_stage", "adaptation"),
    [
        ("tri1", "deltas and accelerations: 39", "none"),
        ("tri4a", "spliced with 4 frames before and 4 after, then LDA: 40", "fMLLR"),
    ],
)
def test_a_kaldi_model(name, last_stage, adaptation):
    exp = shared(f"kaldi/digits-en/exp/{name}")
    found, expected = facts(exp), table(kaldi(f"gmm-info {exp}/final.mdl"))
    for ours, theirs in [
        ("States (pdfs)", "number of pdfs"),
        ("Gaussians", "number of gaussians"),
        ("Transition ids", "number of transition-ids"),
        ("Dimension", "feature dimension"),
    ]:
        assert numbers(found[ours])[0] == int(expected[theirs])
    assert numbers(found["Phones"])[1] == int(expected["number of phones"])
    assert last_stage in found["Features"]
    assert found["Adaptation"].startswith(adaptation)


def test_htk_and_mfa_models():
    assert "PLP from 20 filters: 13 a frame" in call("inspect", shared("htk/p2fa-16k")).stdout
    assert facts(shared("kaldi/mfa-zips/mono_model.zip"))["Context"] == "none (monophones)"


def test_an_fst_and_whether_it_fits_a_model():
    exp = shared("kaldi/digits-en/exp")
    found, expected = facts(exp / "tri1/graph"), table(kaldi(f"fstinfo {exp}/tri1/graph/HCLG.fst"))
    sizes = "# of states", "# of final states", "# of arcs", "# of input epsilons"
    assert numbers(found["States"]) + numbers(found["Arcs"]) == [int(expected[n]) for n in sizes]
    assert facts(exp / "tri1/graph", "-m", exp / "tri1")["Fits the model"].startswith("yes")
    assert facts(exp / "tri1/graph", "-m", exp / "tri3a")["Fits the model"].startswith("no")


def test_a_word_network():
    found = facts(shared("htk/prosodylab-en/loop.slf"))
    assert (numbers(found["Nodes"])[0], numbers(found["Links"])[0]) == (60, 115)


def test_damaged_files_get_one_line(tmp_path):
    (tmp_path / "graph").write_bytes(
        shared("kaldi/timit-mono/exp/mono/graph/HCLG.fst").read_bytes()[:999]
    )
    for path in tmp_path / "graph", shared("kaldi/corrupt-real"), tmp_path:
        assert re.fullmatch(f"error: {path}.*\n", call("inspect", path, status=1).stderr)
