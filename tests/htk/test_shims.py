"""HVite's flags on a model small enough to score by hand, and HCopy's less usual calls."""

import subprocess
import sys
from math import log, pi
from pathlib import Path

import numpy as np
import pytest
import soundfile
from fuzzing import SCALE, fuzz

from mintalign.cli.htk_hcopy import hcopy
from mintalign.cli.htk_hvite import hvite
from mintalign.errors import MintalignError
from mintalign.formats.htk.kinds import parse_kind
from mintalign.formats.htk.parameters import Parameters, read_parameters, write_parameters

# A frame on its state's mean scores 0, since GCONST is 0.
STATE = "<State> {} <Mean> 1 {} <Variance> 1 1 <GConst> 0"
HMMDEFS = f"""~o <VecSize> 1 <USER>
~h "x-a" <BeginHMM> <NumStates> 4 {STATE.format(2, 10)} {STATE.format(3, 20)}
<TransP> 4  0 1 0 0  0 .5 .5 0  0 0 .5 .5  0 0 0 0 <EndHMM>
~h "b" <BeginHMM> <NumStates> 3 <State> 2 <Mean> 1 30 <Variance> 1 1
<TransP> 3  0 1 0  0 .5 .5  0 0 0 <EndHMM>
~h "sp" <BeginHMM> <NumStates> 3 {STATE.format(2, 0)}
<TransP> 3  0 .75 .25  0 .5 .5  0 0 0 <EndHMM>
"""
HALF = log(0.5)
B = HALF - log(2 * pi) / 2
ALIGN = "-a -H hmmdefs dict list"


def save_frames(name, values):
    frames = np.array(values, np.float32)[:, None]
    write_parameters(name, Parameters(frames, 100_000, parse_kind("USER")))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hmmdefs").write_text(HMMDEFS)
    Path("list").write_text("a x-a\nb\nsp\n")
    Path("dict").write_text("A [alpha] 0.5 a sp\nB b\n")
    Path("one.lab").write_text("A\nB\n")
    save_frames("one.usr", [10, 10, 20, 30])


def labels(flags, file="one.usr", result="one.rec"):
    assert hvite(f"{flags} {ALIGN} {file}".split()) == 0
    return Path(result).read_text().splitlines()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-p -1 -r 2", [f"0 300000 alpha {7 * HALF - 1:f}", f"300000 400000 B {B - 1:f}"]),
        ("-o ST -t 0.1 1 2", ["alpha", "B"]),
        ("-o SC", ["50000 250000 alpha", "350000 350000 B"]),
        ("-m -o NT", [f"x-a {HALF:f} A", "sp 0.000000", f"b {B:f} B"]),
        (
            "-m -o T -p 2",
            [f"x-a {3 * HALF:f} A 2.000000", f"sp {2 * HALF:f}", f"b {B:f} B 2.000000"],
        ),
        ("-m -o SWX", ["0 300000 a", "300000 300000 sp", "300000 400000 b"]),
        ("-m -f -o ST", ["s2 x-a A", "s3", "s2 b B"]),
        ("-m -f -o STM", ["s2 A", "s3", "s2 B"]),
        ("-f -o TX", [f"a[2] {2 * HALF:f} A", f"a[3] {4 * HALF:f}", f"b[2] {B:f} B"]),
    ],
)
def test_layouts(flags, expected):
    def fields(lines):
        return [float(f) if "." in f else f for line in lines for f in [*line.split(), "end"]]

    assert fields(labels(flags)) == pytest.approx(fields(expected), abs=1e-3)


def test_folders_extensions_and_parts_of_files():
    Path("text").mkdir()
    Path("text/two.txt").write_text("B\n")
    found = labels("-L text -X txt -l out -y lab -o S", "two.usr=one.usr[2,3]", "out/two.lab")
    assert found == ["0 200000 B"]


def test_network_for_each_file():
    Path("one.net").write_text("N=3 L=2\nJ=0 S=0 E=1 W=A l=-1\nJ=1 S=1 E=2 W=B\n")
    assert (
        hvite(
            [
                "-w",
                "-X",
                "net",
                "-s",
                "3",
                "-o",
                "T",
                "-m",
                "-H",
                "hmmdefs",
                "dict",
                "list",
                "one.usr",
            ]
        )
        == 0
    )
    assert Path("one.rec").read_text().split()[2:4] == ["A", "-3.000000"]


def test_names_are_bytes_in_any_encoding():
    Path("dict").write_bytes(b"\xe9t\xe9 a\n\\303\\251 b\n")
    Path("one.lab").write_bytes(b"\\351t\xe9\n\xc3\xa9\n")
    assert labels("-o ST") == [r"\351t\351", r"\303\251"]


def test_one_bad_file_does_not_cost_the_batch(caplog):
    save_frames("short.usr", [10])
    Path("short.lab").write_text("A\nB\n")
    Path("odd.lab").write_text("C\n")
    assert hvite(f"-i all.mlf -o ST {ALIGN} short.usr one.usr".split()) == 0
    assert hvite(f"-i all.mlf -o ST {ALIGN} odd.usr one.usr".split()) == 1
    assert Path("all.mlf").read_text() == '#!MLF!#\n"one.rec"\nalpha\nB\n.\n'


@pytest.mark.parametrize(
    ("program", "arguments", "message"),
    [
        (hvite, f"-n 3 {ALIGN} one.usr", "HVite -n is not supported"),
        (hvite, f"-o Q {ALIGN} one.usr", "-o Q is not supported"),
        (hvite, f"-p much {ALIGN} one.usr", "-p needs a number"),
        (hvite, f"-C config {ALIGN} one.usr", "config:1: HPARMFILTER = gunzip: is not supported"),
        (hcopy, "-x 1 one.usr two.usr", "HCopy -x is not supported"),
        (hcopy, "one.usr", "has no target"),
    ],
)
def test_refusals_name_their_cause(program, arguments, message):
    Path("config").write_text("HPARMFILTER = gunzip")
    with pytest.raises(MintalignError, match=message):
        program(arguments.split())


@pytest.mark.parametrize("name", ["hmmdefs", "dict", "list", "net", "config", "one.usr"])
def test_fuzzed_through_the_search(name):
    Path("config").write_text("TARGETKIND = USER\nFORCECXTEXP = T\nALLOWXWRDEXP = T\n")
    Path("list").write_text("a x-a\nb\nsp\nb-a x-a\nb+a b\n")
    Path("net").write_text(
        "N=4 L=5\nI=0\nI=1 W=A\nI=2 W=B\nI=3\nJ=0 S=0 E=1\nJ=1 S=1 E=2 l=-1.5\n"
        "J=2 S=2 E=1 l=2\nJ=3 S=2 E=3\nJ=4 S=1 E=1\n"
    )
    command = "-T 1 -m -f -C config -w net -H hmmdefs dict list one.usr"
    path = Path(name).absolute()
    assert (
        fuzz(lambda _: hvite(command.split()), path.read_bytes(), 50, name=str(path)) < 50 * SCALE
    )


def test_as_a_process():
    command = [sys.executable, "-m", "mintalign.cli.htk_hvite", "-A", "-D", "-V", "-T", "1"]
    done = subprocess.run([*command, *ALIGN.split(), "one.usr"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"A B  ==  [4 frames] {(6 * HALF + B) / 4:.4f} [Ac=-5.8 LM=0.0]" in done.stdout


def test_hcopy_joins_files_and_adds_differences():
    Path("config").write_text("TARGETKIND = USER_D\nDELTAWINDOW = 1")
    assert hcopy(["-C", "config", "one.usr[2,3]", "+", "one.usr[0,0]", "two.usr"]) == 0
    assert read_parameters("two.usr").frames.tolist() == [[20, 5], [30, 5], [10, 0]]


@pytest.fixture
def samples():
    noise = np.random.default_rng(0).integers(-3000, 3000, 4000, np.int16)
    soundfile.write("a.wav", noise, 16000)
    return noise


def test_hcopy_gives_the_same_features_from_each_kind_of_audio(samples):
    coding = "TARGETKIND = MFCC_E\nTARGETRATE = 100000\n"
    Path("a.raw").write_bytes(samples.astype("<i2").tobytes())
    for source, target, settings in [
        ("a.wav", "a.htk", "SOURCEFORMAT = WAV"),
        ("a.wav", "1", coding + "SOURCEFORMAT = WAV"),
        ("a.htk", "2", coding),
        ("a.raw", "3", coding + "SOURCEFORMAT = NOHEAD\nSOURCERATE = 625"),
    ]:
        Path("config").write_text(settings)
        assert hcopy(["-C", "config", source, target]) == 0
    assert read_parameters("1").frames.shape == (23, 13)
    assert Path("1").read_bytes() == Path("2").read_bytes() == Path("3").read_bytes()


@pytest.mark.parametrize(("period", "is_warned"), [(625, False), (1250, True)])
def test_hcopy_warns_of_a_rate_that_contradicts_the_header(samples, caplog, period, is_warned):
    Path("config").write_text(f"SOURCEFORMAT = WAV\nSOURCERATE = {period}")
    assert hcopy(["-C", "config", "a.wav", "a.htk"]) == 0
    assert ("is at 16000 Hz, but SOURCERATE has it read at 8000" in caplog.text) == is_warned


def test_hcopy_never_overwrites_a_recording(samples):
    Path("config").write_text("SOURCEFORMAT = WAV\nTARGETKIND = MFCC\nTARGETRATE = 100000")
    assert hcopy(["-C", "config", "a.wav", "a.wav"]) == 1
    assert (soundfile.read("a.wav", dtype="int16")[0] == samples).all()
