"""Decoding beside gmm-decode-faster, on the tri2b graph and on one of a million arcs."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.bigram_graph import write_graph
from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, needed, run
from benchmarks.kaldi_alignments import clips_in, write_data
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.formats.openfst import read_fst

_CLIPS, _QUICK_CLIPS = 40, 4
_SCALE = 0.0833
_SAME_COST = 1e-4  # a frame; Kaldi logs six digits


class Decoded(NamedTuple):
    """The words of each utterance, and their cost a frame."""

    usage: Usage
    words: dict[str, list[str]]
    costs: dict[str, float]


class Job:
    """Both sides read the same stored cepstra, and finish the features as they decode."""

    def __init__(self, inputs: Inputs) -> None:
        self._model, self._folder = inputs.librispeech / "exp/tri2b", inputs.scratch / "data"
        self._folder.mkdir()
        clips, count = clips_in(inputs.sample), _QUICK_CLIPS if inputs.quick else _CLIPS
        chosen = clips[:: len(clips) // count][:count]
        write_data(chosen, inputs.librispeech / "data/lang", self._folder)
        config = shlex.quote(str(inputs.librispeech / "conf/mfcc.conf"))
        run(
            f"""set -e
            compute-mfcc-feats --config={config} --dither=0 scp:wav.scp ark,scp:raw,feats.scp
            compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark,scp:cmvn,cmvn.scp
            feat-to-len scp:feats.scp ark,t:lengths""",
            cwd=self._folder,
        )
        self._frames = read_symbols(self._folder / "lengths")
        self.seconds = sum(self._frames.values()) / 100

    def kaldi(self, graph: Path) -> Decoded:
        model, fst = shlex.quote(str(self._model)), shlex.quote(str(graph / "HCLG.fst"))
        usage = run(
            f"""apply-cmvn --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp ark:- |
            splice-feats --left-context=3 --right-context=3 ark:- ark:- |
            transform-feats {model}/final.mat ark:- ark:- |
            gmm-decode-faster --beam=16 --acoustic-scale={_SCALE} {model}/final.mdl {fst} \
              ark:- ark,t:words 2> log""",
            cwd=self._folder,
        )
        spelling = {str(id): word for word, id in read_symbols(graph / "words.txt").items()}
        lines = map(str.split, (self._folder / "words").read_text().splitlines())
        words = {name: [spelling[id] for id in ids] for name, *ids in lines}
        log = map(str.split, (self._folder / "log").read_text().splitlines())
        costs = {line[-6]: -float(line[-4]) for line in log if "Log-like" in line}
        return Decoded(usage, words, costs)

    def ours(self, graph: Path, *options: str) -> Decoded:
        where = ["--model", self._model, "--graph", graph, "--acoustic-scale", str(_SCALE)]
        how = ["--use-feats", "--plain", "--jobs", "1", "--overwrite", "-o", "found.json"]
        usage = run([*MINTALIGN, "decode", ".", *where, *how, *options], cwd=self._folder)
        found = json.loads((self._folder / "found.json").read_text())
        words = {each["name"]: [word["text"] for word in each["words"]] for each in found}
        costs = {each["name"]: each["cost"] / self._frames[each["name"]] for each in found}
        return Decoded(usage, words, costs)


def rows(inputs: Inputs) -> Iterator[Row]:
    needed("KALDI_BIN")
    job, model = Job(inputs), inputs.librispeech / "exp/tri2b"
    job.ours(model / "graph")  # compiles the kernels
    yield from _graph_rows(job, model / "graph", 4)
    # test-clean and train-clean-5 together make a million arcs.
    corpora = inputs.corpus, inputs.corpus.with_name("train-clean-5")
    texts = [clip.text for corpus in corpora for clip in clips_in(corpus)]
    write_graph(texts, model, inputs.librispeech / "data/lang", inputs.scratch / "bigram")
    yield from _graph_rows(job, inputs.scratch / "bigram", 2)


def _graph_rows(job: Job, graph: Path, target: float) -> Iterator[Row]:
    size = f"{len(read_fst(graph / 'HCLG.fst').source):,} arcs, {job.seconds:.0f} s of speech"
    theirs = job.kaldi(graph)
    yield _row(f"Exact decoding, {size}", job.ours(graph), theirs, target)
    yield _row(f"Decoding with `--beam 16`, {size}", job.ours(graph, "--beam", "16"), theirs, 3)


def _row(work: str, ours: Decoded, theirs: Decoded, target: float) -> Row:
    same = sum(ours.words[name] == words for name, words in theirs.words.items())
    gains = [cost - ours.costs[name] for name, cost in theirs.costs.items()]
    better, worse = (sum(sign * gain > _SAME_COST for gain in gains) for sign in (1, -1))
    found = (
        f"the same words in {same} of {len(theirs.words)}; "
        f"our path is better in {better} and worse in {worse}"
    )
    return Row(work, "gmm-decode-faster at beam 16", ours.usage, theirs.usage, target, found)
