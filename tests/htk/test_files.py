"""HTK's smaller formats: names, lists, configs, feature files, labels and networks."""

import math
import random

import numpy as np
import pytest
from fuzzing import fuzz
from support import shared

from mintalign.errors import InputError
from mintalign.formats.htk.alignments import label_text, mlf_entry, read_alignments
from mintalign.formats.htk.config import read_config
from mintalign.formats.htk.kinds import kind_of_code, parse_kind
from mintalign.formats.htk.labels import Label, LabelFinder, Level, read_labels, read_mlf
from mintalign.formats.htk.lists import read_model_list, read_script
from mintalign.formats.htk.names import quote, split_names
from mintalign.formats.htk.parameters import Parameters, read_parameters, write_parameters
from mintalign.formats.htk.slf import read_slf
from mintalign.results import Alignment, Phone, Word

CONFIG = """# Coding
SOURCEFORMAT = WAV   # a comment
HPARM: targetkind=MFCC_0_D
HREST: NUMCEPS = 9
HNET: TRACE = 1
NUMCHANS = 20 NUMCHANS = "26"
"""
MLF = r"""#!MLF!#
"*/a.lab"
0 100 k -1.5 CAT 2
100 300 t -2
///
DOG
.
"data/b?.lab"
\'EM
"1984"
caf\303\251
.
"*/c.lab" -> "elsewhere"
"""
SLF = """VERSION=1.0
SUBLAT=digit
N=4 L=4
I=0
I=1 W=ONE
I=2 W=TWO
I=3 W=!NULL
J=0 S=0 E=1
J=1 S=0 E=2
J=2 S=1 E=3
J=3 S=2 E=3
.
# the main network
base=10
NODES=3 LINKS=2
I=0 WORD="GO TO"
I=1 L=digit
I=2
J=0 START=0 END=1 language=-2 a=-500
J=1 S=1 E=2 W=NOW
"""
MODEL_LIST = "a\nb a\n\\'c\n"
SCRIPT = 'a.wav a.plp\n"my talk.wav" C:\\new\\it\'s.plp\n'


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def test_quoting():
    line = r"""WASN'T \'EM "a b" 'c"' \343\201\256 の\ x"""
    assert split_names(line) == ["WASN'T", "'EM", "a b", 'c"', "の", "の x"]
    assert [quote(name) for name in ("'EM", "の", "a\\b")] == ['"\'EM"', r"\343\201\256", r"a\\b"]
    with pytest.raises(ValueError, match="never closes"):
        split_names("'EM")


def test_any_name_is_read_as_it_was_written():
    generator = random.Random(0)
    for _ in range(500):
        name = "".join(generator.choices("a1 \t\n\\'\"é\u00a0\udce9", k=generator.randint(1, 5)))
        assert split_names(quote(name, octal=generator.random() < 0.5)) == [name]


def test_kinds_compare_in_any_order():
    assert parse_kind("PLP_0_D_A_Z") == parse_kind("plp_d_a_z_0") == kind_of_code(0o25413)
    assert str(parse_kind("MFCC_0_Z_N_D")) == "MFCC_D_N_Z_0"


def test_lists(saved):
    assert read_model_list(saved(MODEL_LIST)) == {"a": "a", "b": "a", "'c": "'c"}
    assert read_script(saved(SCRIPT)) == ["a.wav", "a.plp", "my talk.wav", "C:\\new\\it's.plp"]


def test_config_with_modules_and_includes(saved):
    saved(CONFIG, "base")
    config = read_config([saved('#include "base"\nSOURCEFORMAT = NIST')])
    assert config.values == {"SOURCEFORMAT": "NIST", "TARGETKIND": "MFCC_0_D", "NUMCHANS": "26"}
    assert str(config.error("TARGETKIND", "why")).endswith("base:3: TARGETKIND = MFCC_0_D: why")


def test_compressed_file_is_htks_byte_for_byte(tmp_path):
    folder = shared("htk/p2fa-16k/expected/feat")
    plain = read_parameters(folder / "lv0880.htk")
    write_parameters(tmp_path / "ours", plain, compressed=True, checksum=True)
    assert (tmp_path / "ours").read_bytes() == (folder / "lv0880_ck.htk").read_bytes()
    step = np.ptp(plain.frames, axis=0) / 65534
    assert (abs(read_parameters(tmp_path / "ours").frames - plain.frames) <= step).all()


def small_features(path, **options):
    frames = np.array([[1, 5, -2], [3, 5, 8]], np.float32)
    write_parameters(path, Parameters(frames, 100_000, parse_kind("USER")), **options)
    np.testing.assert_allclose(read_parameters(path).frames, frames, atol=1e-4)
    return path.read_bytes()


def test_damaged_features_are_named(tmp_path):
    path = tmp_path / "features"
    data = small_features(path, checksum=True)
    for damaged, cause in (
        (data[:-3], "header tells of"),
        (data[:20] + b"?" + data[21:], "checksum"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            read_parameters(path)


def test_labels_are_found_by_pattern(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    saved("FAR", "elsewhere/c.lab")
    saved("NEAR", "d.lab")
    finder = LabelFinder([saved(MLF)])
    assert finder.labels("any/where/a.lab") == [
        Label((Level("k", -1.5), Level("CAT", 2)), 0, 100),
        Label((Level("t", -2),), 100, 300),
    ]
    names = [
        [label.name for label in finder.labels(n)] for n in ("data/b1.lab", "x/c.lab", "d.lab")
    ]
    assert names == [["'EM", "1984", "café"], ["FAR"], ["NEAR"]]
    with pytest.raises(InputError, match="in no master label file"):
        finder.labels("other/b1.lab")


def test_alignment_as_labels_and_back(saved):
    phones = Phone("w", 0.25, 0.3), Phone("ʌ", 0.3, 0.5)
    words = Word("1", 0.25, 0.5, phones), Word('"a b"', 0.5, 0.75, (Phone("ey", 0.5, 0.75),))
    alignment = Alignment(words, 1.0)
    assert label_text(alignment).splitlines() == [
        "0 2500000 sil sil",
        '2500000 3000000 w "1"',
        "3000000 5000000 ʌ",
        "5000000 7500000 ey '\"a b\"'",
        "7500000 10000000 sil sil",
    ]
    read = read_alignments(saved("#!MLF!#\n" + mlf_entry("one/talk.2", alignment)))
    assert {name: (a.words, a.duration) for name, a in read.items()} == {"one/talk.2": (words, 1.0)}


@pytest.mark.parametrize("layout", ["state", "stateonly"])
def test_each_layout_of_hvite_reads_as_the_same_phones(layout):
    folder = shared("htk/prosodylab-en/expected")
    expected = read_alignments(folder / "align.phone.mlf")
    found = read_alignments(folder / f"align.{layout}.mlf")
    assert found["lv0880"].words[0] == Word(
        "HE", 0.2, 0.34, (Phone("HH", 0.2, 0.27), Phone("IY1", 0.27, 0.34))
    )
    assert [a.words for a in found.values()] == [a.words for a in expected.values()]


def sentences(lattice, node, words=(), score=0.0):
    words += (lattice.nodes[node].word,) if lattice.nodes[node].word else ()
    if node == lattice.end:
        yield words, score
    for source, target, more in lattice.links:
        if source == node:
            yield from sentences(lattice, target, words, score + more)


def test_network_with_a_sub_lattice_and_a_word_on_a_link(saved):
    lattice = read_slf(saved(SLF))
    expected = {("GO TO", digit, "NOW"): math.log(0.01) for digit in ("ONE", "TWO")}
    assert dict(sentences(lattice, lattice.start)) == pytest.approx(expected)


def read_one_config(path):
    return read_config([path]).values


def read_network(path):
    lattice = read_slf(path)
    return [node.word for node in lattice.nodes], lattice.links


TEXT_FORMATS = [
    (read_one_config, CONFIG),
    (read_mlf, MLF),
    (read_labels, "0 10 a -1 A\n10 20 b\n"),
    (read_network, SLF),
    (read_model_list, MODEL_LIST),
    (read_script, SCRIPT),
]
FORMAT_NAMES = [read.__name__ for read, _ in TEXT_FORMATS]


@pytest.mark.parametrize(("read", "text"), TEXT_FORMATS, ids=FORMAT_NAMES)
def test_same_however_it_was_saved(saved, read, text):
    variants = [
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace("\n", " \t\n\n"),
        "\n" + text.rstrip("\n"),
    ]
    assert [read(saved(variant)) for variant in variants] == [read(saved(text))] * len(variants)


@pytest.mark.parametrize(
    ("read", "text", "line", "cause"),
    [
        (read_one_config, "A = 1\nNUMCEPS 12", 2, "expected KEY = value"),
        (read_one_config, "\n#include file", 2, "circle"),
        (read_model_list, "a\na b c", 2, "one or two names"),
        (read_mlf, '"*/a.lab"\nA\n.', 1, "must begin with"),
        (read_mlf, '#!MLF!#\n"*/a.lab"\nA\n"*/b.lab"\nB\n.', 4, "need a closing"),
        (read_labels, "IN\n1984", 2, "put such a label in quotes"),
        (read_labels, "GET\n'EM", 2, "never closes"),
        (read_slf, "N=2 L=1\nI=0\nI=1\nJ=0 S=0 E=2", 4, "E= with a number from 0 to 1"),
        (read_slf, "N=2 L=9\nI=0\nI=1\nJ=0 S=0 E=1", 1, "has 1 links"),
        (read_slf, "N=2 L=2\nJ=0 S=0 E=1\nJ=1 S=1 E=0", 1, "exactly one start"),
        (read_slf, "N=2 L=1\nJ=0 S=0 E=1 l=nan", 2, "not a usable number"),
    ],
)
def test_fault_gets_its_line_and_cause(saved, read, text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(saved(text))
    assert caught.value.line == line


@pytest.mark.parametrize(("read", "text"), TEXT_FORMATS, ids=FORMAT_NAMES)
def test_fuzzed_text(read, text):
    assert fuzz(read, text.encode(), 200)


def test_fuzzed_alignments():
    text = '#!MLF!#\n"*/a.rec"\n0 10 s2 -1 k -2 CAT\n10 30 s3 -1\n30 40 s2 -1 sp -1\n.\n'
    assert fuzz(read_alignments, text.encode(), 200)


@pytest.mark.parametrize("compressed", [False, True])
def test_fuzzed_features(tmp_path, compressed):
    seed = small_features(tmp_path / "seed", compressed=compressed, checksum=not compressed)
    assert fuzz(read_parameters, seed, 200)
