"""Decoding against gmm-decode-faster, lattice-align-words and HVite."""

import functools
import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from commands import EXAMPLE, call
from fuzzing import fuzz
from support import from_environment, kaldi, shared

from benchmarks.bigram_graph import write_graph
from mintalign.errors import InputError, MintalignError
from mintalign.formats.htk.alignments import read_alignments
from mintalign.loading.model import load_model
from mintalign.search.options import SearchOptions
from mintalign.tasks.decode import Decoder

DELTAS = "add-deltas ark:- ark:-"
CASES = {
    "tri2b": ("librispeech-5h", "tri2b", None),
    "digits-mono": ("digits-en", "mono", "audio/test/dotun/Dotun012.wav"),
    "digits-tri1": ("digits-en", "tri1", "audio/test/dotun/Dotun420.wav"),
    "timit": ("timit-mono", "mono", None),
}


def features_command(recipe, exp, audio):
    last = DELTAS
    if (exp / "final.mat").exists():
        splice = (exp / "splice_opts").read_text().strip()
        last = f"splice-feats {splice} ark:- ark:- | transform-feats {exp}/final.mat ark:- ark:-"
    return f"""echo u {audio} > wav.scp
        compute-mfcc-feats --config={recipe}/conf/mfcc.conf --dither=0 scp:wav.scp ark:raw &&
        compute-cmvn-stats ark:raw ark:cmvn && apply-cmvn ark:cmvn ark:raw ark:- | {last} > feats"""


def kaldi_decoded(model, graph, folder, features="feats", scale=0.0833):
    log = kaldi(
        f"""gmm-decode-faster --beam=1000 --acoustic-scale={scale} {model} {graph}/HCLG.fst \
          ark:{features} ark,t:words ark,t:ali ark:lattice 2>&1""",
        folder,
    )
    spelling = dict(line.split()[::-1] for line in (graph / "words.txt").read_text().splitlines())
    ids = [int(id) for id in (folder / "ali").read_text().split()[1:]]
    return SimpleNamespace(
        words=[spelling[id] for id in (folder / "words").read_text().split()[1:]],
        ids=ids,
        cost=-float(re.search(rb"utterance u is (\S+)", log)[1]) * len(ids),
    )


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    @functools.cache
    def prepared(name):
        recipe, model, audio = CASES[name]
        recipe, folder = shared(f"kaldi/{recipe}"), tmp_path_factory.mktemp(name)
        exp, audio = recipe / "exp" / model, recipe / audio if audio else EXAMPLE
        kaldi(features_command(recipe, exp, audio), folder)
        expected = kaldi_decoded(exp / "final.mdl", exp / "graph", folder)
        return SimpleNamespace(
            exp=exp, model=load_model(exp), audio=audio, folder=folder, expected=expected
        )

    return prepared


def texts(alignment):
    return [word.text for word in alignment.words]


def frames(model, alignment):
    times = [(word.start, word.end) for word in alignment.words]
    return np.minimum(model.front_end.framing.frames_at(times), len(alignment.states)).tolist()


def ctm_frames(ctm):
    rows = [line.split() for line in ctm.decode().splitlines()]
    spans = [(float(start), float(length)) for _, _, start, length, word in rows if word != "0"]
    return [[round(100 * start), round(100 * (start + length))] for start, length in spans]


@pytest.mark.parametrize("algorithm", ["mint-ls+", "mint-ls"])
@pytest.mark.parametrize("name", CASES)
def test_words_and_cost_equal_those_of_a_very_wide_beam(case, name, algorithm):
    own = case(name)
    decoder = Decoder(own.model, acoustic_scale=0.0833, plain=True, search=SearchOptions(algorithm))
    found = decoder.decode(own.audio)
    assert texts(found) == own.expected.words
    assert found.cost == pytest.approx(own.expected.cost, rel=2e-5)
    assert found.transition_ids.tolist() == own.expected.ids
    assert found.guarantee == "exact"


@pytest.mark.parametrize("name", ["tri2b", "digits-mono", "digits-tri1"])
def test_times_equal_those_of_lattice_align_words(case, name):
    own = case(name)
    ctm = kaldi(
        f"""lattice-align-words {own.exp}/graph/phones/word_boundary.int {own.exp}/final.mdl \
          ark:lattice ark:- | nbest-to-ctm ark:- -""",
        own.folder,
    )
    found = Decoder(own.model, acoustic_scale=0.0833, plain=True).decode(own.audio)
    assert frames(own.model, found) == ctm_frames(ctm)


@pytest.mark.parametrize("source", ["own lang", "phones folder", "dictionary file"])
def test_times_from_a_lexicon_equal_those_of_lattice_align_words_lexicon(case, tmp_path, source):
    own, lang = case("timit"), shared("kaldi/timit-mono/data/lang_test_bg")
    ctm = kaldi(
        f"""lattice-align-words-lexicon {lang}/phones/align_lexicon.int {own.exp}/final.mdl \
          ark:lattice ark:- | lattice-1best ark:- ark:- | nbest-to-ctm ark:- -""",
        own.folder,
    )
    graph, dictionary = copied(own.exp / "graph", tmp_path / "graph"), None
    if source == "phones folder":
        copied(lang / "phones", graph / "phones")
    elif source == "dictionary file":
        dictionary = tmp_path / "dict"
        dictionary.write_text("".join(f"{name} {name}\n" for name in own.model.acoustic.phones))
    found = Decoder(own.model, graph, dictionary, acoustic_scale=0.0833).decode(own.audio)
    assert frames(own.model, found) == ctm_frames(ctm)


def copied(folder, target):
    shutil.copytree(folder, target, copy_function=shutil.copyfile)
    for path in (target, *filter(lambda path: path.is_dir(), target.rglob("*"))):
        path.chmod(0o755)
    return target


@pytest.mark.parametrize("printing", ["", "--osymbols=words.txt"])
def test_a_text_graph_with_no_phones_folder_decodes_alike(case, tmp_path, printing):
    own = case("digits-tri1")
    shutil.copyfile(own.exp / "graph/words.txt", tmp_path / "words.txt")
    kaldi(f"fstprint {printing} {own.exp}/graph/HCLG.fst > HCLG.txt", tmp_path)
    binary, text = (Decoder(own.model, g).decode(own.audio) for g in (None, tmp_path / "HCLG.txt"))
    assert text.words == binary.words


def test_scale_and_penalty_equal_a_graph_whose_weights_were_changed(case, tmp_path):
    own = case("digits-tri1")
    shutil.copyfile(own.exp / "graph/words.txt", tmp_path / "words.txt")
    change = "NF < 4 {print $1, 3 * $2} NF >= 4 {print $1, $2, $3, $4, 3 * $5 + 4 * ($4 > 0)}"
    kaldi(f"fstprint {own.exp}/graph/HCLG.fst | awk '{change}' | fstcompile > HCLG.fst", tmp_path)
    expected = kaldi_decoded(own.exp / "final.mdl", tmp_path, tmp_path, own.folder / "feats", 0.1)
    found = Decoder(own.model, language_scale=3, word_penalty=4, plain=True).decode(own.audio)
    assert texts(found) == expected.words != own.expected.words
    assert found.cost == pytest.approx(expected.cost, rel=2e-5)


def test_an_adaptive_model_takes_two_passes_as_in_kaldi(tmp_path):
    recipe = shared("kaldi/digits-en")
    exp, lang, graph = recipe / "exp/tri4a", recipe / "data/lang", tmp_path / "graph"
    digits = "zero one two three four five six seven eight nine"
    write_graph([digits, " ".join(digits.split()[::-1])], exp, lang, graph)
    parts = [soundfile.read(path, dtype="int16") for path in sorted(recipe.rglob("*.wav"))]
    audio = tmp_path / "all.wav"
    soundfile.write(audio, np.concatenate([samples for samples, _ in parts]), parts[0][1])
    kaldi(features_command(recipe, exp, audio), tmp_path)
    first = kaldi_decoded(exp / "final.alimdl", graph, tmp_path, scale=0.1)
    kaldi(
        f"""ali-to-post ark:ali ark:- |
        weight-silence-post 0 $(cat {lang}/phones/silence.csl) {exp}/final.mdl ark:- ark:- |
        gmm-post-to-gpost {exp}/final.alimdl ark:feats ark:- ark:- |
        gmm-est-fmllr-gpost {exp}/final.mdl ark:feats ark:- ark:trans &&
        transform-feats ark:trans ark:feats ark:adapted""",
        tmp_path,
    )
    second = kaldi_decoded(exp / "final.mdl", graph, tmp_path, "adapted", 0.1)
    found = Decoder(exp, graph, plain=True).decode(audio)
    assert abs(first.cost - second.cost) > 0.05 * second.cost
    assert found.cost == pytest.approx(second.cost, rel=1e-4)
    assert texts(found) == second.words


@pytest.mark.parametrize(
    ("name", "network", "scale", "penalty"),
    [
        ("prosodylab-en", "cards", 1, 0),
        ("prosodylab-en", "loop", 5, 10),
        ("voxforge-en-tri", "cards", 1, 0),
    ],
)
def test_a_word_network_gives_the_words_of_hvite(name, network, scale, penalty):
    folder = shared(f"htk/{name}")
    configs = [path for name in ("hcopy.cfg", "hvite.cfg") if (path := folder / name).exists()]
    listing = next(path for name in ("tiedlist", "hmmlist") if (path := folder / name).exists())
    model = load_model(folder, configs=configs, hmm_list=listing, sample_rate=16000)
    decoder = Decoder(
        model, folder / f"{network}.slf", language_scale=scale, word_penalty=penalty, plain=True
    )
    for key, expected in read_alignments(folder / f"expected/rec_{network}.phone.mlf").items():
        found = decoder.decode(folder / f"wav/{key}.wav")
        assert texts(found) == texts(expected)
        theirs = [(100 * word.start, 100 * word.end) for word in expected.words]
        # Any pause may follow a word here, where HVite has only those of its dictionary.
        assert np.mean(abs(np.subtract(frames(model, found), theirs)) < 0.5) > 0.75


@pytest.mark.parametrize("model", ["bundled", "MFA"])
def test_a_word_network_serves_any_model(tmp_path, model):
    choices = ["he she", "was is", "not", "an", "ill", "disposed", "old young", "woman man"]
    links = [(n, word) for n, words in enumerate(choices) for word in words.split()]
    lines = [f"N={len(choices) + 1} L={len(links)}", *(f"I={n}" for n in range(len(choices) + 1))]
    lines += [f"J={j} S={n} E={n + 1} W={word}" for j, (n, word) in enumerate(links)]
    (tmp_path / "net").write_text("\n".join(lines))
    arguments = [None, tmp_path / "net"]
    if model == "MFA":
        dictionary = shared("kaldi/mfa-english/english_us_mfa.dict")
        arguments = [from_environment("MFA_ENGLISH"), tmp_path / "net", dictionary]
    found = Decoder(*arguments).decode(EXAMPLE)
    assert " ".join(texts(found)) == "he was not an ill disposed young man"


def test_the_command_writes_a_data_directory_as_kaldi_text_whatever_the_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(shared("kaldi/digits-en"))
    kaldi(
        f"""compute-mfcc-feats --config=conf/mfcc.conf --dither=0 scp:data/test/wav.scp \
          ark:{tmp_path}/raw && cd {tmp_path} && D=$OLDPWD &&
        compute-cmvn-stats --spk2utt=ark:$D/data/test/spk2utt ark:raw ark:cmvn &&
        apply-cmvn --utt2spk=ark:$D/data/test/utt2spk ark:cmvn ark:raw ark:- | {DELTAS} |
        gmm-decode-faster --beam=1000 --word-symbol-table=$D/exp/tri1/graph/words.txt \
          $D/exp/tri1/final.mdl $D/exp/tri1/graph/HCLG.fst ark:- ark:words 2> log"""
    )
    log = (tmp_path / "log").read_text().splitlines()
    expected = [line.strip() for line in log if line.startswith("dotun")]
    for jobs in 1, 2:
        call(
            "decode",
            "data/test",
            "-m",
            "exp/tri1",
            "--plain",
            "-j",
            jobs,
            "-o",
            tmp_path / f"{jobs}/text",
        )
        assert (tmp_path / f"{jobs}/text").read_text().splitlines() == expected


def test_a_recording_that_is_too_short_fails_alone(tmp_path):
    exp = shared("kaldi/digits-en/exp/tri1")
    shutil.copyfile(EXAMPLE, tmp_path / "good.wav")
    soundfile.write(tmp_path / "click.wav", np.ones(50, np.int16), 16000)
    done = call("decode", tmp_path, "-m", exp, "-f", "json", "--beam", 12, "-j", 1, status=1)
    assert [(r["name"], r["guarantee"]) for r in json.loads(done.stdout)] == [("good", "beam")]
    assert "click.wav: the audio is shorter than one frame" in done.stderr


@pytest.mark.parametrize(
    ("model", "graph", "message"),
    [
        ("kaldi/digits-en/exp/mono", "kaldi/digits-en/exp/tri1/graph", "660 transition ids"),
        ("kaldi/digits-en/exp/tri3a", "kaldi/digits-en/exp/tri1/graph", "was it made for"),
        ("kaldi/librispeech-5h/exp/tri2b", "kaldi/timit-mono/exp/mono/graph", "was it made for"),
        ("kaldi/digits-en/exp/tri1", "kaldi/digits-en/data/lang/L.fst", "is it an HCLG"),
        ("kaldi/digits-en/exp/tri1", "kaldi/digits-en/exp/tri1/final.mdl", "is not an FST"),
        ("kaldi/digits-en/exp/tri1", "kaldi/digits-en/exp/tri1", "HCLG.fst: No such file"),
        ("htk/p2fa-16k", "kaldi/digits-en/exp/tri1/graph", "decode with a word network"),
        ("kaldi/digits-en/exp/tri1", "htk/prosodylab-en/loop.slf", "is not in the dictionary"),
    ],
)
def test_a_graph_that_is_not_for_the_model_is_refused(model, graph, message):
    with pytest.raises(InputError, match=message):
        Decoder(shared(model), shared(graph))


def test_a_damaged_graph_folder_names_the_file_and_the_cause(tmp_path):
    exp = shared("kaldi/digits-en/exp/tri1")
    model, graph = load_model(exp), copied(exp / "graph", tmp_path / "graph")
    (graph / "words.txt").write_text("<eps> 0\none 1\n")
    with pytest.raises(InputError, match=r"words.txt: lacks the word \d+ of HCLG.fst"):
        Decoder(model, graph)
    (graph / "words.txt").unlink()
    with pytest.raises(InputError, match="name one with --words"):
        Decoder(model, graph)
    assert Decoder(model, graph, shared("kaldi/digits-en/data/lang")).decode(EXAMPLE).words
    (graph / "HCLG.fst").write_bytes((exp / "graph/HCLG.fst").read_bytes()[:5000])
    with pytest.raises(InputError, match=r"HCLG.fst: .*(truncated|cut short|ends)"):
        Decoder(model, graph)
    (graph / "HCLG.fst").write_bytes(b"")
    with pytest.raises(InputError, match=r"HCLG.fst: is an empty graph"):
        Decoder(model, graph)


def test_a_dictionary_that_the_graph_was_not_made_with_is_refused(tmp_path):
    (tmp_path / "dict").write_text("y aa\n")
    decoder = Decoder(shared("kaldi/timit-mono/exp/mono"), None, tmp_path / "dict")
    with pytest.raises(MintalignError, match="made with another dictionary"):
        decoder.decode(EXAMPLE)


@pytest.mark.parametrize("name", ["acoustic_scale", "language_scale", "word_penalty"])
@pytest.mark.parametrize("value", [float("nan"), float("inf"), -1e30])
def test_weights_must_be_numbers_in_range(name, value):
    with pytest.raises(MintalignError, match=name.replace("_", " ")):
        Decoder(shared("kaldi/digits-en/exp/mono"), **{name: value})


@pytest.mark.parametrize(
    ("recipe", "file"),
    [
        ("digits-en", "HCLG.fst"),
        ("digits-en", "phones/word_boundary.int"),
        ("timit-mono", "phones/align_lexicon.int"),
    ],
)
def test_fuzzed_graph_folders(tmp_path, recipe, file):
    root = shared(f"kaldi/{recipe}")
    model, graph = load_model(root / "exp/mono"), copied(root / "exp/mono/graph", tmp_path / "g")
    if not (graph / "phones").exists():
        copied(root / "data/lang_test_bg/phones", graph / "phones")
    samples = soundfile.read(EXAMPLE)[0][:12000]

    def decode(_):
        Decoder(model, graph).decode(samples, sample_rate=16000)

    assert fuzz(decode, (graph / file).read_bytes(), 40, name=graph / file, seconds=20) > 0
