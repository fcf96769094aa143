"""Model kinds that have no real example, against values worked out by hand."""

import pickle
import struct
from math import exp, log, pi

import numpy as np
import pytest
from fuzzing import fuzz
from support import shared

from mintalign.acoustic.model import ENTRY, EXIT
from mintalign.acoustic.scores import GmmScores
from mintalign.errors import InputError
from mintalign.formats.htk.mmf import read_mmf
from mintalign.loading.htk_hmms import load_hmms

TRANSITIONS = "<TransP> 3\n0 1 0\n0 .5 .5\n0 0 0\n"
STANDARD = "<Mean> 2 0 0\n<Variance> 2 1 1\n"
LOG_2PI = log(2 * pi)

EVERY_MACRO = """~o <HMMSetId> toy <StreamInfo> 2 2 1 <VecSize> 3<nullD><USER>
~u "origin" <Mean> 2 0 0
~v "wide" <Variance> 2 4 4
~i "slanted" <InvCovar> 2 2 1 2
~x "sheared" <XForm> 2 2 1 1 0 2
~w "halved" <SWeights> 2 0.5 2
~d "length" <Duration> 1 7
~m "pool1" <Mean> 1 0 <Variance> 1 1
~m "pool2" <Mean> 1 2 <Variance> 1 1
~m "pool3" <Mean> 1 4 <Variance> 1 1
~t "tee" <TransP> 4
0 .6 0 .4
0 .5 .25 .25
0 .1 .2 .7
0 0 0 0
~s "shared" <NumMixes> 2 3 ~w "halved"
<Stream> 1 <Mixture> 1 0.5 ~u "origin" ~v "wide" <Mixture> 2 0.5 ~u "origin" ~i "slanted"
<Stream> 2 <TMix> pool 0.25*2 0.5
~d "length"
~h "a" <BeginHMM> <NumStates> 4
<State> 2 ~s "shared"
<State> 3 <NumMixes> 1 2
<Stream> 1 ~u "origin" ~x "sheared"
<Stream> 2
<MIXTURE> 1 7.500000e-01
~m "pool3"
<MIXTURE> 2 2.500000e-01
~m "pool1"
~t "tee" ~d "length" <EndHMM>
"""


def one_state(state, options="<VecSize> 2 <USER>"):
    body = f"<NumStates> 3\n<State> 2\n{state}{TRANSITIONS}"
    return f'~o {options}\n~h "a"\n<BeginHMM>\n{body}<EndHMM>\n'


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "hmmdefs").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_hmms([tmp_path / "hmmdefs"], None)

    return loaded


def log_likelihood(model, frame, pdf=0):
    scores = GmmScores(model.mixtures, np.array([frame], np.float32))
    return pytest.approx(-scores.along(np.array([pdf], np.int32))[0], abs=1e-4)


def unit_normal(distance):
    return exp(-(distance**2) / 2) / (2 * pi) ** 0.5


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        # (1 - 0)^2 / 4 + (2 - 1)^2 / 0.25, and the variances multiply to 1
        ("<Mean> 2 0 1 <Variance> 2 4 .25", -LOG_2PI - 4.25 / 2),
        (STANDARD + "<GConst> 10", -(10 + 5) / 2),
        # x . [[2, 1], [1, 2]] . x = 14, and the determinant is 3
        ("<Mean> 2 0 0 <InvCovar> 2 2 1 2", -LOG_2PI + log(3) / 2 - 7),
        # [[1, 1], [0, 2]] . x = (3, 4)
        ("<Mean> 2 0 0 <XForm> 2 2 1 1 0 2 <GConst> 1", -(1 + 25) / 2),
        (
            f"<NumMixes> 3 <Mixture> 3 .25 {STANDARD} <Mixture> 1 .75 <Mean> 2 1 2 "
            "<Variance> 2 1 1",
            log(0.25 * exp(-2.5) + 0.75) - LOG_2PI,
        ),
        (
            f"<NumMixes> 2 <Mixture> 1 .995 {STANDARD} <Mixture> 2 1e-6 <Mean> 2 1 2 "
            "<Variance> 2 1e-9 1e-9",
            log(0.995) - 2.5 - LOG_2PI,
        ),
        ("<SWeights> 1 3" + STANDARD, 3 * (-2.5 - LOG_2PI)),
    ],
    ids=["diagonal", "gconst", "full", "transform", "gap", "light component", "exponent"],
)
def test_density_at_1_2(load, state, expected):
    assert log_likelihood(load(one_state(state)), [1, 2]) == expected


def test_every_macro_type_in_two_weighted_streams(load):
    model = load(EVERY_MACRO)
    first = 0.5 * exp(-5 / 8) / (2 * pi * 4) + 0.5 * exp(-7) * 3**0.5 / (2 * pi)
    second = 0.25 * unit_normal(1) + 0.25 * unit_normal(1) + 0.5 * unit_normal(3)
    assert log_likelihood(model, [1, 2, 1]) == 0.5 * log(first) + 2 * log(second)
    sheared = -LOG_2PI + log(2) - 25 / 2
    mixed = log(0.75 * unit_normal(3) + 0.25 * unit_normal(1))
    assert log_likelihood(model, [1, 2, 1], 1) == sheared + mixed
    assert len(model.mixtures.streams[1].pool.constant) == 3


def test_tees_skips_and_backward_transitions(load):
    arcs = {(a, b): exp(-cost) for a, b, cost, _ in load(EVERY_MACRO).hmms["a"].transitions}
    assert arcs == pytest.approx(
        {(ENTRY, 0): 0.6, (ENTRY, EXIT): 0.4, (0, 0): 0.5, (0, 1): 0.25, (0, EXIT): 0.25}
        | {(1, 0): 0.1, (1, 1): 0.2, (1, EXIT): 0.7}
    )


def keyword(code, layout="", *numbers):
    return b":" + struct.pack(">B" + layout, code, *numbers)


BINARY_TIED = b"".join(
    [
        b"~o" + keyword(6, "h", 1) + b"<USER><DIAGC>",
        *(b'~m "g%d"' % n + keyword(20, "hf", 1, n) + keyword(21, "hf", 1, 1) for n in (1, 2, 3)),
        b'~h "a"' + keyword(0) + keyword(4, "h", 3) + keyword(15, "h", 2) + keyword(3, "h", 3),
        keyword(16) + b'"g"' + struct.pack(">fBf", 0.25 - 2, 2, 0.5),
        keyword(27, "h9f", 3, 0, 1, 0, 0, 0.5, 0.5, 0, 0, 0) + keyword(2),
    ]
)


def test_binary_tied_mixture_with_a_run_of_weights(load):
    expected = 0.25 * unit_normal(0) + 0.25 * unit_normal(1) + 0.5 * unit_normal(2)
    assert log_likelihood(load(BINARY_TIED), [1]) == log(expected)


@pytest.mark.parametrize(
    ("kind", "widths", "order"),
    [
        ("MFCC_E_D", [4, 2], (0, 1, 3, 4, 2, 5)),
        ("MFCC_E_D_N", [4, 1], (0, 1, 2, 3, 4)),
        ("MFCC_0_D", [2, 2, 2], (0, 1, 3, 4, 2, 5)),
        ("MFCC_E_D_A_N", [2, 2, 2, 2], (0, 1, 2, 3, 5, 6, 4, 7)),
        ("MFCC_E_D_A", [3, 3, 3], None),
        ("MFCC_E_D", [3, 3], None),
        ("MFCC_D", [4, 2], None),
    ],
)
def test_standard_splits_gather_the_energies(load, kind, widths, order):
    state = "".join(
        f"<Stream> {s} <Mean> {w} {'0 ' * w} <Variance> {w} {'1 ' * w}"
        for s, w in enumerate(widths, 1)
    )
    options = f"<StreamInfo> {len(widths)} {' '.join(map(str, widths))} <{kind}>"
    assert load(one_state(state, options)).column_order == order


def test_file_of_one_hmm_is_named_after_it(tmp_path):
    text = f"<BeginHMM><VecSize> 2<USER><NumStates> 3<State> 2 {STANDARD}{TRANSITIONS}<EndHMM>"
    (tmp_path / "sil").write_text(text)
    assert list(read_mmf([tmp_path / "sil"]).hmms) == ["sil"]


def test_saved_by_windows(load):
    saved = load("\ufeff" + EVERY_MACRO.replace("\n", "\r\n"))
    assert pickle.dumps(saved.mixtures) == pickle.dumps(load(EVERY_MACRO).mixtures)


def test_text_and_binary_copies_agree():
    folder = shared("htk/prosodylab-en")
    text = read_mmf([folder / "macros", folder / "hmmdefs"])
    binary = read_mmf([folder / "binary.mmf"])
    for name, hmm in text.hmms.items():
        other = binary.hmms[name]
        np.testing.assert_allclose(hmm.transitions, other.transitions, atol=1e-6)
        means = text.streams[0].means[list(hmm.states)], binary.streams[0].means[list(other.states)]
        np.testing.assert_array_equal(*means)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("<Mean> 2 0 0", "<Mean> 2 0", 6, "<MEAN> needs 2 numbers but has 1"),
        ("<Mean> 2 0 0", "<Mean> 2 0 0 0", 6, "too many numbers"),
        ("<Mean> 2 0 0", "<Mean> 2 0 x", 6, "<MEAN>"),
        ("<Mean> 2 0 0", "<Mean> 3 0 0 0", 6, "must have 2 dimensions"),
        ("<Mean> 2 0 0", "<Mean> 2 0 nan", 6, "not a number"),
        ("<Mean> 2 0 0", '~u "lost"', 6, '~u "lost" is used before it is defined'),
        ("2 1 1", "2 1 0", 6, "variance that is not above zero"),
        ("<Variance> 2 1 1", "<InvCovar> 2 1 2 1", 6, "not positive definite"),
        ("<Variance> 2 1 1", "<LLTCovar> 2 1 0 1", 7, "<LLTCOVAR>: Choleski"),
        ("<Mean> 2 0 0", "<DProb> 1", 6, "<DPROB>: discrete"),
        ("<USER>", "<USER> <InputXForm>", 1, "<INPUTXFORM>: input transforms"),
        ('~h "a"', '~b "global"', 2, "~b: regression classes"),
        ("<USER>", "<Strange>", 1, "<STRANGE>"),
        ("<VecSize> 2", "", 6, "is the macros file missing"),
        ("0 .5 .5", "0 .5 .4", 8, "row 2 of <TRANSP> must add up to 1"),
        ("<NumStates> 3", "<NumStates> 4", 8, "expected <STATE> 3"),
        ("<NumStates> 3", "<NumStates> 99999999", 4, "from 3 to 32767"),
        ("<EndHMM>\n", "", 12, "found the end of the file"),
    ],
)
def test_fault_gets_its_line_and_cause(load, old, new, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load(one_state(STANDARD).replace(old, new))
    assert (caught.value.source.name, caught.value.line) == ("hmmdefs", line)


@pytest.mark.parametrize("seed", [EVERY_MACRO.encode(), BINARY_TIED], ids=["text", "binary"])
def test_fuzzed(seed):
    assert fuzz(lambda path: load_hmms([path], None), seed, 300)


def test_fuzzed_usual_layout():
    component = "<MIXTURE> {} 5.0e-01\n<MEAN> 2\n 0 1\n<VARIANCE> 2\n 1 2\n<GCONST> 4.4\n"
    seed = one_state("<NUMMIXES> 2\n" + component.format(1) + component.format(2))
    assert fuzz(lambda path: load_hmms([path], None), seed.encode(), 300)


def test_fuzzed_real_binary():
    seed = shared("htk/prosodylab-en/binary.mmf").read_bytes()
    assert fuzz(lambda path: load_hmms([path], None), seed, 30)
