import pickle
import random
import re
import shutil

import numpy as np
import pytest
from fuzzing import fuzz
from support import kaldi, shared

from mintalign.acoustic.model import ENTRY, EXIT
from mintalign.acoustic.scores import GmmScores
from mintalign.errors import InputError
from mintalign.formats.kaldi import objects
from mintalign.formats.kaldi.matrix import read_matrix
from mintalign.formats.kaldi.model import parse_gmm_model, read_gmm_model
from mintalign.formats.kaldi.tables import open_writer, read_table
from mintalign.formats.kaldi.tree import parse_tree, read_tree
from mintalign.loading.model import BUNDLED, load_model

CHAIN_TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> 1 2 </ForPhones>
<State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.75 <Transition> 1 0.25 </State>
<State> 1 </State> </TopologyEntry> </Topology>"""


@pytest.fixture(scope="module")
def bundled():
    return load_model()


@pytest.fixture
def tiny(tmp_path):
    """A model directory of two phones, in the tuple format."""
    (tmp_path / "topo").write_text(CHAIN_TOPOLOGY)
    (tmp_path / "phones.txt").write_text("<eps> 0\nsil 1\na 2\n")
    (tmp_path / "mfcc.conf").write_text("--num-ceps=1\n")
    kaldi("gmm-init-mono topo 3 final.mdl tree", tmp_path)
    return tmp_path


def test_the_bundled_model(bundled):
    mixtures = bundled.acoustic.mixtures
    assert (mixtures.pdf_count, len(mixtures.streams[0].gaussian)) == (1992, 15032)
    assert (bundled.pause_phone, bundled.noise_phone) == ("SIL", "SPN_S")
    assert bundled.dictionary == BUNDLED / "lexicon.txt"
    assert {"SIL", "SPN_S"} <= bundled.acoustic.context.independent
    window = "SIL", "AH0_S", None
    copy = pickle.loads(pickle.dumps(bundled))
    assert copy.acoustic.context.hmm(window).pdfs == bundled.acoustic.context.hmm(window).pdfs


def test_likelihoods_equal_kaldis_with_boosted_silence(tmp_path):
    shutil.copytree(shared("kaldi/digits-en"), tmp_path / "r", copy_function=shutil.copyfile,
                    ignore=shutil.ignore_patterns("audio"))  # fmt: skip
    model = tmp_path / "r/exp/tri1/final.mdl"
    model.write_bytes(kaldi(f"gmm-boost-silence --boost=3 1 {model} -"))
    features = np.random.default_rng(0).normal(size=(5, 39)).astype(np.float32)
    with open_writer(f"ark:{tmp_path}/f.ark", objects.array_bytes) as write:
        write("u", features)
    kaldi(f"gmm-compute-likes {model} ark:f.ark ark:likes.ark", tmp_path)
    ((_, theirs),) = read_table(f"ark:{tmp_path}/likes.ark", objects.next_features)
    ours = GmmScores(load_model(model).acoustic.mixtures, features).costs(range(theirs.shape[1]))
    np.testing.assert_allclose(-ours, theirs, atol=2e-3)


def test_text_and_binary_agree():
    folder = shared("kaldi/digits-en/exp/tri1")
    binary = read_gmm_model(folder / "final.mdl")
    text = parse_gmm_model(kaldi(f"gmm-copy --binary=false {folder}/final.mdl -"), "text")
    assert text.topology == binary.topology
    np.testing.assert_array_equal(text.tuples, binary.tuples)
    np.testing.assert_allclose(text.log_probabilities, binary.log_probabilities, rtol=1e-6)
    for ours, theirs in zip(text.components, binary.components, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    tree = parse_tree(kaldi(f"copy-tree --binary=false {folder}/tree -"), "text")
    assert tree.root == read_tree(folder / "tree").root


def test_transitions_equal_show_transitions(bundled):
    listing = kaldi(f"show-transitions {BUNDLED}/phones.txt {BUNDLED}/final.mdl").decode()
    table, rows = bundled.transitions, []
    for line in listing.splitlines():
        if state := re.match(
            r"Transition-state (\d+): phone = (\S+) hmm-state = (\d+) pdf = (\d+)", line
        ):
            facts = int(state[1]), bundled.phone_ids[state[2]], int(state[3]), int(state[4])
        else:
            rows.append((*facts, "self-loop" in line, float(line.split()[5])))
    ours = table.state, table.phone, table.hmm_state, table.pdf, table.is_loop
    np.testing.assert_allclose(
        np.column_stack([*ours, np.exp(table.log_probability)])[1:], rows, atol=1e-6
    )


def test_phones_in_context_get_kaldis_transition_ids(bundled, tmp_path):
    """Kaldi compiles a graph for each window; ours must hold the same labels at the same costs."""
    generator, table = random.Random(0), bundled.transitions
    strings = [generator.choices(bundled.acoustic.phones, k=3) for _ in range(20)] + [["SIL"]]
    ids = bundled.phone_ids
    (tmp_path / "L").write_text("".join(f"0 0 {n} {n}\n" for n in range(1, 287)) + "0\n")
    lines = (
        f"{n} {' '.join(str(ids[name]) for name in names)}\n" for n, names in enumerate(strings)
    )
    (tmp_path / "text").write_text("".join(lines))
    kaldi(
        f"compile-train-graphs {BUNDLED}/tree {BUNDLED}/final.mdl 'fstcompile L|' ark:text ark:g",
        tmp_path,
    )
    graphs = read_table(f"ark:{tmp_path}/g", objects.next_fst)
    for names, (_, fst) in zip(strings, graphs, strict=True):
        padded = None, *names, None
        hmms = [bundled.acoustic.context.hmm(padded[n : n + 3]) for n in range(len(names))]
        arcs = [(hmm, arc) for hmm in hmms for arc in hmm.transitions if arc.source != ENTRY]
        assert {arc.label for _, arc in arcs} == set(fst.input.tolist()) - {0}
        for hmm, arc in arcs:
            assert hmm.pdfs[arc.source] == table.pdf[arc.label]
            assert (arc.target == EXIT) == table.is_final[arc.label]


def test_a_self_loop_with_its_own_pdf_is_a_second_state(tiny):
    hmm = load_model(tiny).acoustic.context.hmm(("a",))
    stay, leave = (pytest.approx(-0.1 * np.log(p)) for p in (0.75, 0.25))
    assert hmm.pdfs == (2, 3)
    assert list(hmm.transitions) == [
        (ENTRY, 0, 0, 0),
        (0, 1, stay, 3),
        (1, 1, stay, 3),
        (0, EXIT, leave, 4),
        (1, EXIT, leave, 4),
    ]


def test_reordering_equals_convert_ali(bundled, tmp_path):
    source = (
        f"ark:gunzip -c {shared('kaldi/librispeech-5h/expected/tri2b.ali.txt.gz')} | sed -n 1,5p |"
    )
    model = BUNDLED / "final.mdl"
    kaldi(f"convert-ali --reorder=false {model} {model} {BUNDLED}/tree '{source}' ark:a", tmp_path)
    natural = dict(read_table(f"ark:{tmp_path}/a", objects.next_integers))
    for key, reordered in read_table(source, objects.next_integers):
        np.testing.assert_array_equal(bundled.transitions.to_kaldi_order(natural[key]), reordered)
        np.testing.assert_array_equal(bundled.transitions.from_kaldi_order(reordered), natural[key])


@pytest.mark.parametrize(
    ("folder", "lang", "pause", "rate", "adapts"),
    [
        ("digits-en/exp/tri4a", "digits-en/data/lang", "sil", 16000, True),
        ("timit-mono/exp/mono", "timit-mono/data/lang_test_bg", "sil", 16000, False),
        ("yesno-8k/exp/mono/final.mdl", "yesno-8k/data/lang", "SIL", 8000, False),
    ],
)
def test_the_recipe_is_found_around_the_model(folder, lang, pause, rate, adapts):
    model = load_model(shared(f"kaldi/{folder}"))
    assert model.dictionary.samefile(shared(f"kaldi/{lang}"))
    assert (model.pause_phone, model.front_end.sample_rate) == (pause, rate)
    assert (model.acoustic.unadapted is not None) == adapts


def test_a_missing_config_names_the_option(tiny):
    config = (tiny / "mfcc.conf").rename(tiny / "other.conf")
    with pytest.raises(InputError, match=r"no conf/mfcc\.conf.*--config"):
        load_model(tiny)
    assert load_model(tiny, configs=[config]).front_end.dimension == 3


def test_pitch_is_used_only_if_the_model_needs_it(tiny):
    (tiny / "pitch.conf").write_text("--sample-frequency=16000\n")
    assert load_model(tiny).front_end.dimension == 3
    kaldi("gmm-init-mono topo 12 final.mdl tree", tiny)
    assert load_model(tiny).front_end.dimension == 12


@pytest.mark.parametrize(
    ("name", "replacement", "message"),
    [
        ("tree", "kaldi/digits-en/exp/mono/tree", "does not fit its tree"),
        ("phones.txt", "kaldi/yesno-8k/data/lang/phones.txt", r"phones\.txt lacks"),
        ("final.alimdl", "kaldi/digits-en/exp/mono/final.mdl", "not trained together"),
        ("final.mdl", "kaldi/corrupt-real/final.mdl", r"final\.mdl: is damaged.*</DiagGMM>"),
        ("final.mdl", "kaldi/digits-en/exp/mono/tree", "another kind.*<TransitionModel>"),
        ("final.mat", None, r"takes 40 features.*final\.mat missing"),
    ],
)
def test_a_mismatched_file_is_named(tmp_path, name, replacement, message):
    for path in BUNDLED.iterdir():
        if path.name != name:
            (tmp_path / path.name).symlink_to(path)
    if replacement:
        shutil.copyfile(shared(replacement), tmp_path / name)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)


def use_every_phone(folder):
    acoustic = load_model(folder).acoustic
    context = acoustic.context
    for phone in acoustic.phones:
        hmm = context.hmm((phone,) * (context.left + 1 + context.right))
        assert all(0 <= pdf < acoustic.mixtures.pdf_count for pdf in hmm.pdfs)
        assert all(np.isfinite(arc.cost) for arc in hmm.transitions)


@pytest.mark.parametrize("binary", ["true", "false"])
@pytest.mark.parametrize(("name", "copy"), [("final.mdl", "gmm-copy"), ("tree", "copy-tree")])
def test_fuzz_model_and_tree(tiny, name, copy, binary):
    seed = kaldi(f"{copy} --binary={binary} {name} -", tiny)
    assert fuzz(lambda _: use_every_phone(tiny), seed, 100, name=tiny / name)


def test_fuzz_real_files():
    folder = shared("kaldi/digits-en/exp/tri3a")
    assert fuzz(read_tree, (folder / "tree").read_bytes(), 50)
    assert fuzz(read_matrix, (folder / "final.mat").read_bytes(), 50)
    assert fuzz(read_gmm_model, shared("kaldi/yesno-8k/exp/mono/final.mdl").read_bytes(), 50)
