"""The three Kaldi programs, each beside the real one."""

import gzip
import logging
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from fuzzing import fuzz
from support import kaldi, kaldi_environment, shared

from mintalign.cli.kaldi_programs import GMM_ALIGN, GMM_ALIGN_COMPILED, GMM_DECODE_FASTER
from mintalign.formats.kaldi import objects
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.formats.kaldi.tables import open_writer, read_table

SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
ALIGN = f"gmm-align-compiled {SCALES}"
COUNT = 6


class Recipe:
    """A folder with features and graphs, in which commands run with or without the shims."""

    def __init__(self, folder):
        self.folder = folder
        command = [sys.executable, "-m", "mintalign", "shims", "my shims"]
        made = subprocess.run(command, cwd=folder, check=True, capture_output=True)
        (folder / "path.sh").write_bytes(made.stdout)

    def theirs(self, command):
        return kaldi(command, self.folder)

    def ours(self, command, status=0):
        done = subprocess.run(
            ["bash", "-c", f". ./path.sh; {command}"],
            cwd=self.folder,
            env=kaldi_environment(),
            capture_output=True,
        )
        done.log = done.stderr.decode()
        assert done.returncode == status, done.log
        assert "Traceback" not in done.log
        return done

    def table(self, name, parse=objects.next_integers):
        return dict(read_table(f"ark:{self.folder / name}", parse))


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    for name in ("exp", "data", "conf"):
        (folder / name).symlink_to(shared(f"kaldi/librispeech-5h/{name}"))
    words = read_symbols(folder / "data/lang/words.txt")
    chapters = sorted(shared("speech/librispeech-55min").glob("*/*.flac"))
    recordings = [path for path in chapters if 3 < soundfile.info(path).duration < 5][:COUNT]
    keys, texts = [path.stem for path in recordings], []
    for path in recordings:
        soundfile.write(folder / f"{path.stem}.wav", *soundfile.read(path, dtype="int16"))
        said = path.with_suffix(".txt").read_text().split()
        texts.append(" ".join(str(words.get(word, words["<UNK>"])) for word in said))
    (folder / "wav.scp").write_text("".join(f"{key} {key}.wav\n" for key in keys))
    for name, order in (("text", texts), ("swapped", texts[1:] + texts[:1])):
        (folder / name).write_text("".join(map("{} {}\n".format, keys, order)))
    kaldi(
        """set -e
        compute-mfcc-feats --config=conf/mfcc.conf scp:wav.scp ark:raw
        compute-cmvn-stats ark:raw ark:- | apply-cmvn ark:- ark:raw ark:mfcc
        add-deltas ark:mfcc ark:deltas
        splice-feats --left-context=3 --right-context=3 ark:mfcc ark:- |
          transform-feats exp/tri2b/final.mat ark:- ark,scp:feats,feats.scp
        ln -s exp/tri2b/final.mdl exp/tri2b/tree data/lang/L.fst .
        compile-train-graphs tree final.mdl L.fst ark:text ark:graphs
        compile-train-graphs tree final.mdl L.fst ark:swapped ark:swapped.graphs""",
        folder,
    )
    kaldi(f"{ALIGN} --beam=1000 final.mdl ark:graphs ark:feats ark:best", folder)
    return Recipe(folder)


def assert_same_alignments(ours, theirs):
    assert list(ours) == list(theirs)
    same = np.concatenate([ours[key] == theirs[key] for key in ours])
    assert same.mean() > 0.999


def scores(text):
    return {key: float(score) for key, score in map(bytes.split, text.splitlines())}


def test_called_as_the_recipes_call_it(recipe):
    arguments = """'gmm-boost-silence --boost=1.25 1 final.mdl - |' ark:- \
        'ark,s,cs:copy-feats scp:feats.scp ark:- |' 'ark,t:|gzip -c >{0}.gz' ark,t:- < graphs"""
    ours = recipe.ours(f"{ALIGN} --beam=1 --retry_beam=2 --careful=false {arguments.format('o')}")
    theirs = recipe.theirs(f"{ALIGN} --beam=1000 {arguments.format('t')} 2> log")
    assert_same_alignments(recipe.table("o.gz"), recipe.table("t.gz"))
    assert gzip.decompress((recipe.folder / "o.gz").read_bytes()).isascii()
    assert scores(ours.stdout) == pytest.approx(scores(theirs), abs=0.02)

    closing = (
        r"LOG \(gmm-align-compiled\S+ "
        r"Overall log-likelihood per frame is (\S+) over (\d+) frames.\n"
        r"LOG \S+ Retried 0 out of 6 utterances.\nLOG \S+ Done 6, errors on 0\n"
    )
    logs = ours.log, (recipe.folder / "log").read_text()
    mine, kaldis = ([*map(float, re.search(closing, log).groups())] for log in logs)
    assert mine == pytest.approx(kaldis, abs=1e-3)


def test_text_graphs_a_model_on_stdin_and_a_config(recipe):
    (recipe.folder / "a.conf").write_text("--Acoustic_Scale=0.1 # usual\n--self-loop-scale=7\n")
    command = """gmm-align-compiled --self-loop-scale=0.1 --config=a.conf --beam=1000 \
        --write-per-frame-acoustic-loglikes=ark,t:{0}.frames -- \
        - 'ark:fstcopy ark:graphs ark,t:- |' scp:feats.scp ark,scp:{0},{0}.scp < final.mdl"""
    recipe.ours(command.format("o"))
    recipe.theirs(f"{command.format('t')} && copy-int-vector scp:o.scp ark:copied")
    assert_same_alignments(recipe.table("copied"), recipe.table("t"))
    ours, theirs = (recipe.table(f"{who}.frames", objects.next_features) for who in "ot")
    for key in theirs:
        np.testing.assert_allclose(ours[key], theirs[key], atol=5e-3)


@pytest.mark.parametrize(
    "options", [SCALES, "--acoustic-scale=0.2 --transition-scale=0.5 --reorder=false"]
)
def test_gmm_align(recipe, options):
    command = f"""gmm-align {options} --beam=1000 \
        --read-disambig-syms=data/lang/phones/disambig.int \
        tree final.mdl data/lang/L_disambig.fst scp:feats.scp 'ark:tac text | sed 2d |' ark:"""
    log = recipe.ours(command + "o").log
    recipe.theirs(command + "t")
    assert_same_alignments(recipe.table("o"), recipe.table("t"))
    assert "No transcript found for utterance" in log
    assert "Done 5, errors on 1" in log


@pytest.mark.parametrize("flag", ["t", "b"])
def test_gmm_decode_faster(recipe, flag):
    model = shared("kaldi/timit-mono/exp/mono")
    command = f"""gmm-decode-faster --beam=1000 --word-symbol-table={model}/graph/words.txt \
        {model}/final.mdl {model}/graph/HCLG.fst ark:deltas \
        ark,t:- ark:{{0}} ark,{flag}:{{0}}.lat"""
    ours = recipe.ours(command.format("o"))
    assert ours.stdout == recipe.theirs(command.format("t") + " 2> log")
    assert_same_alignments(recipe.table("o"), recipe.table("t"))
    spelled = re.compile(r"^\d\S+ sil .*sil", re.MULTILINE)
    assert spelled.findall(ours.log) == spelled.findall((recipe.folder / "log").read_text()) != []
    assert "Done 6 utterances, failed for 0" in ours.log
    for outputs in ("ark,t:- ark:/dev/null", "ark:/dev/null ark,t:-"):
        read = f"nbest-to-linear ark:{{}}.lat {outputs}"
        assert recipe.theirs(read.format("o")) == recipe.theirs(read.format("t"))
    for outputs in ("ark,t:- ark:/dev/null", "ark:/dev/null ark,t:-"):
        read = f"nbest-to-linear ark:{{}}.lat ark:/dev/null ark:/dev/null {outputs}"
        mine, kaldis = (scores(recipe.theirs(read.format(who))) for who in "ot")
        assert mine == pytest.approx(kaldis, rel=1e-4)


def test_a_partial_path_only_if_allowed(recipe):
    (recipe.folder / "open.txt").write_text("0 1 2 5\n1 1 1 0\n2\n")
    command = "gmm-decode-faster {} final.mdl 'fstcompile open.txt |' ark:feats ark,t:-"
    assert recipe.ours(command.format("")).stdout == recipe.theirs(command.format(""))
    assert "failed for 6" in recipe.ours(command.format("--allow-partial=false"), 1).log


def test_wrong_transcripts_are_dropped_unless_kept(recipe):
    arguments = "final.mdl ark:swapped.graphs ark:feats ark:o"
    log = recipe.ours(f"{ALIGN} {arguments}; true").log
    dropped = re.findall(r"WARNING .*Did not successfully decode file (\S+), .*transcript", log)
    assert f"errors on {len(dropped)}" in log
    assert not set(dropped) & set(recipe.table("o"))
    assert len(dropped) > COUNT / 2
    assert "Done 6, errors on 0" in recipe.ours(f"{ALIGN} --keep-mismatched {arguments}").log


def test_nothing_is_dropped_early_in_training(recipe):
    log = recipe.ours(
        f"""set -e
        gmm-init-mono --shared-phones=data/lang/phones/sets.int --train-feats=ark:deltas \
          data/lang/topo 39 0.mdl 0.tree
        compile-train-graphs 0.tree 0.mdl L.fst ark:text ark:0.graphs
        align-equal-compiled ark:0.graphs ark:deltas ark:ali
        for pass in 1 2 3; do
          gmm-acc-stats-ali 0.mdl ark:deltas ark:ali acc
          gmm-est --min-gaussian-occupancy=3 0.mdl acc 0.mdl
          {ALIGN} 0.mdl ark:0.graphs ark:deltas ark:ali
        done"""
    ).log
    assert log.count("Done 6, errors on 0") == 3


def test_a_weak_model_keeps_its_right_transcripts(recipe):
    """This model misrecognises a third of these words."""
    digits = shared("kaldi/digits-en")
    words = read_symbols(digits / "data/lang/words.txt")
    lines = map(str.split, (digits / "data/test/text").read_text().splitlines())
    text = "".join(f"{key} {' '.join(str(words[w]) for w in said)}\n" for key, *said in lines)
    (recipe.folder / "digits").write_text(text)
    log = recipe.ours(
        f"""(cd {digits}
        compute-mfcc-feats --config=conf/mfcc.conf --dither=0 scp:data/test/wav.scp ark:-) > d
        compute-cmvn-stats ark:d ark:- | apply-cmvn ark:- ark:d ark:- | add-deltas ark:- ark:- |
          gmm-align {SCALES} {digits}/exp/tri1/{{tree,final.mdl}} {digits}/data/lang/L.fst \
          ark:- ark:digits ark:o"""
    ).log
    assert "Done 10, errors on 0" in log


def test_use_beam_prunes_retries_and_drops(recipe):
    command = f"{ALIGN} --use-beam {{}} final.mdl ark:{{}} ark:feats ark:o"
    recipe.ours(command.format("--beam=200", "graphs"))
    assert_same_alignments(recipe.table("o"), recipe.table("best"))
    log = recipe.ours(command.format("--beam=1 --retry-beam=2", "swapped.graphs"), 1).log
    assert log.count("with beam 2\n") == log.count("Did not successfully decode") == 6
    assert "Retried 6 out of 6" in log
    log = recipe.ours(command.format("--beam=10 --retry-beam=5", "graphs"), 255).log
    assert "Beams do not make sense" in log


def test_an_utterance_that_cannot_be_aligned_costs_only_itself(recipe):
    keys = list(recipe.table("best"))
    lines = (recipe.folder / "feats.scp").read_text().splitlines()
    (recipe.folder / "empty").write_text("[ ]\n")
    (recipe.folder / "odd.scp").write_text(f"{lines[1]}[0:5]\n{keys[2]} empty\n{lines[3]}\n")
    log = recipe.ours(f"{ALIGN} final.mdl ark:graphs scp:odd.scp ark:o").log
    assert list(recipe.table("o")) == [keys[3]]
    assert f"No features for utterance {keys[0]}" in log
    assert f"Did not successfully decode file {keys[1]}, len = 6" in log
    assert f"Zero-length utterance: {keys[2]}" in log
    assert "Done 1, errors on 5" in log


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--help", 0, "Example: gmm-align-compiled"),
        ("final.mdl", 1, "Usage: "),
        ("--bean=1 a b c d", 255, "Invalid option --bean"),
        ("--transition-scale=inf a b c d", 255, "--transition-scale=inf"),
        ("--beam=wide a b c d", 255, "--beam=wide"),
        ("final.mdl graphs ark:feats ark:new", 255, "graphs: must begin with ark: or scp:"),
        ("final.mdl ark:graphs ark:deltas ark:new", 255, "deltas: .* 39 features .* takes 40"),
        ("exp/mono/final.mdl ark:graphs ark:deltas ark:new", 255, "graphs .*another model"),
        ("'head -c 99999 final.mdl |' ark:graphs ark:feats ark:new", 255, "final.mdl.*cut short"),
        ("final.mdl 'ark:head -c -9 graphs |' ark:feats ark:new", 255, "graphs.*cut short"),
        ("final.mdl ark:graphs 'ark:copy-feats scp:no ark:- |' ark:new", 255, "exit status 255"),
        ("final.mdl ark:graphs ark:feats ark:/dev/full", 255, "/dev/full: No space"),
    ],
)
def test_exit_status_and_cause(recipe, arguments, status, message):
    done = recipe.ours(f"gmm-align-compiled {arguments}", status)
    assert re.search(f"ERROR .*{message}" if status == 255 else message, done.log)
    assert not done.stdout
    assert not (recipe.folder / "new").exists()


def test_many_start_at_once_and_none_compiles(recipe):
    log = recipe.ours(
        f"""export PYTHONPROFILEIMPORTTIME=1
        {ALIGN} final.mdl ark:graphs ark:feats ark:1 &
        {ALIGN} --use-beam final.mdl ark:graphs ark:feats ark:2 &
        gmm-align {SCALES} tree final.mdl L.fst ark:feats ark:text ark:3 &
        wait"""
    ).log
    assert log.count("Done 6, errors on 0") == 3
    assert not re.search(r"\| +(numba|click|rich|scipy)$", log, re.MULTILINE)


def test_another_program_is_never_overwritten(tmp_path):
    (tmp_path / "gmm-align").write_bytes(b"\x7fELF")
    command = [sys.executable, "-m", "mintalign", "shims", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "gmm-align: is another program" in done.stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "gmm-align"]


@pytest.mark.parametrize("name", ["final.mdl", "graph", "feats", "L.fst", "text", "feats.scp"])
def test_fuzz_whole_programs(tmp_path, monkeypatch, name):
    """Whatever a reader lets through must not upset the graph builders or the search."""
    monkeypatch.chdir(tmp_path)
    for setting, value in (("handlers", []), ("propagate", False)):
        monkeypatch.setattr(logging.getLogger("mintalign"), setting, value)
    yesno = shared("kaldi/yesno-8k")
    with open_writer("ark,scp:feats,feats.scp", objects.array_bytes) as write:
        write("u", np.random.default_rng(0).normal(size=(20, 2)))
    kaldi(
        f"""set -e; cat {yesno}/data/lang/L.fst > L.fst; echo u 2 3 > text
        gmm-init-mono --perturb-factor=1 {yesno}/data/lang/topo 2 final.mdl tree
        compile-train-graphs tree final.mdl L.fst ark:text ark:- | tail -c +3 > graph"""
    )
    statuses = []

    def run_all(_):
        script = (tmp_path / "feats.scp").read_bytes()
        if b"|" in script or b"-" in script:  # a command, or standard input
            return
        (tmp_path / "graphs").write_bytes(b"u " + (tmp_path / "graph").read_bytes())
        for program, arguments in (
            (GMM_ALIGN_COMPILED, "final.mdl ark:graphs scp:feats.scp ark:out"),
            (GMM_ALIGN, "tree final.mdl L.fst ark:feats ark:text ark:out"),
            (GMM_DECODE_FASTER, "final.mdl graph ark:feats ark:out ark:ali ark:lattices"),
        ):
            statuses.append(program.status(arguments.split()))

    fuzz(run_all, (tmp_path / name).read_bytes(), 25, name=tmp_path / name)
    assert statuses[:3] == [0, 0, 0]
    assert {0} < set(statuses) <= {0, 1, 255}
