"""The Kaldi shims beside Kaldi's own programs, alone and inside Kaldi's training scripts."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import kaldiio

from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, needed, run
from benchmarks.kaldi_alignments import SCALES, Clip, clips_in, write_data
from benchmarks.mfa import _MFA_MFCC, English

_RECIPE = Path(__file__).resolve().parents[1] / "recipes/kaldi_train_english.sh"
_USUAL_BEAM = "--beam=10 --retry-beam=40"
_SAME_COST = 0.02  # Kaldi prints its scores in single precision
_TRAINING_CLIPS = 150


class Aligned(NamedTuple):
    usage: Usage
    scores: dict[str, float]
    paths: dict[str, bytes]


class Job:
    """Features and graphs on disk, so that only the aligner is timed."""

    def __init__(self, folder: Path, shims: Path, model: Path, lang: Path) -> None:
        self.folder, self._shims = folder, shims
        self._model, self._lang = shlex.quote(str(model)), lang
        folder.mkdir()

    def prepare(self, clips: list[Clip], mfcc: str, lda: str) -> None:
        write_data(clips, self._lang, self.folder)
        run(
            f"""set -e
            compute-mfcc-feats --dither=0 {mfcc} scp:wav.scp ark,scp:raw,raw.scp
            compute-cmvn-stats --spk2utt=ark:spk2utt scp:raw.scp ark:cmvn
            apply-cmvn --utt2spk=ark:utt2spk ark:cmvn ark:raw ark:- |
              splice-feats --left-context=3 --right-context=3 ark:- ark:- |
              transform-feats {self._model}/{lda} ark:- ark:feats""",
            cwd=self.folder,
        )
        inputs = f"{self._model}/tree {self._model}/final.mdl {shlex.quote(str(self._lang))}/L.fst"
        run(f"compile-train-graphs {inputs} ark:text ark:graphs", cwd=self.folder)

    def kaldi(self, options: str, model: str = "final.mdl") -> Aligned:
        return self._align(needed("KALDI_BIN"), options, model)

    def ours(self, options: str, model: str = "final.mdl") -> Aligned:
        return self._align(self._shims, options, model)

    def _align(self, programs: Path, options: str, model: str) -> Aligned:
        program = shlex.quote(str(programs / "gmm-align-compiled"))
        tables = "ark:graphs ark,s,cs:feats ark:ali ark,t:scores"
        command = f"{program} {SCALES} {options} {self._model}/{model} {tables}"
        usage = run(command, cwd=self.folder, statuses=(0, 1))
        lines = map(str.split, (self.folder / "scores").read_text().splitlines())
        paths = {key: ids.tobytes() for key, ids in kaldiio.load_ark(str(self.folder / "ali"))}
        return Aligned(usage, {key: float(score) for key, score in lines}, paths)


def rows(inputs: Inputs) -> Iterator[Row]:
    shims, recipe = inputs.scratch / "shims", inputs.librispeech
    run([*MINTALIGN, "shims", shims])
    clips = clips_in(inputs.sample if inputs.quick else inputs.corpus)
    job = Job(inputs.scratch / "tri2b", shims, recipe / "exp/tri2b", recipe / "data/lang")
    job.prepare(clips, "--use-energy=false", "final.mat")
    exact, usual = job.ours(_USUAL_BEAM), job.kaldi(_USUAL_BEAM)
    work = f"gmm-align-compiled shim, exact, tri2b, {len(clips)} files"
    yield _row(work, "Kaldi at beam 200", exact, job.kaldi("--beam=200"), 10)
    yield _row(work, "Kaldi at beam 10", exact, usual, 1)
    work = "gmm-align-compiled shim, `--use-beam`, beam 10"
    yield _row(f"{work}, tri2b", "the same", job.ours(f"--use-beam {_USUAL_BEAM}"), usual, 2.5)

    english = English(inputs)
    english.warm_up()
    job = Job(inputs.scratch / "mfa", shims, english.unzipped, english.lang)
    job.prepare([c._replace(text=c.text.lower()) for c in clips], " ".join(_MFA_MFCC), "lda.mat")
    usual = job.kaldi(_USUAL_BEAM, "final.alimdl")
    pruned = job.ours(f"--use-beam {_USUAL_BEAM}", "final.alimdl")
    yield _row(f"{work}, MFA English", "the same", pruned, usual, 2.5)
    exact = job.ours(_USUAL_BEAM, "final.alimdl")
    yield _row("gmm-align-compiled shim, exact, MFA English", "the same", exact, usual, None)

    yield wrong_transcripts(inputs, shims)
    if not inputs.quick:
        yield training(inputs)


def wrong_transcripts(inputs: Inputs, shims: Path) -> Row:
    """Each file gets the transcript of the next longer one, which is the hardest to tell."""
    recipe, clips = inputs.librispeech, clips_in(inputs.sample)
    by_length = sorted(clips, key=lambda clip: len(clip.text))
    others = [*by_length[1:], by_length[-2]]
    swapped = sorted(c._replace(text=o.text) for c, o in zip(by_length, others, strict=True))
    job = Job(inputs.scratch / "swapped", shims, recipe / "exp/tri2b", recipe / "data/lang")
    job.prepare(swapped, "--use-energy=false", "final.mat")
    ours, theirs = job.ours(_USUAL_BEAM), job.kaldi(_USUAL_BEAM)
    mine, kaldis = (len(clips) - len(each.scores) for each in (ours, theirs))
    dropped = f"of {len(clips)}, we drop {mine} and Kaldi {kaldis}"
    work = "gmm-align-compiled shim, every transcript wrong"
    return Row(work, "Kaldi at beam 10", ours.usage, theirs.usage, agreement=dropped)


def training(inputs: Inputs) -> Row:
    """The whole English recipe, then steps/align_fmllr.sh, on a part of the corpus."""
    needed("KALDI_ROOT")
    corpus, clips = inputs.scratch / "training", clips_in(inputs.sample)
    corpus.mkdir()
    for clip in clips[:: len(clips) // _TRAINING_CLIPS]:
        for path in (clip.audio, clip.audio.with_suffix(".txt")):
            (corpus / path.name).symlink_to(path)
    usages, summaries = [], []
    for aligner in ("mintalign", "kaldi"):
        work = inputs.scratch / aligner
        variables = {"ALIGNER": aligner, "JOBS": "1", "SHRINK": "5"}
        usage = run([_RECIPE, corpus, work], env=variables)
        adapt = "steps/align_fmllr.sh --nj 1 data/train data/lang exp/tri2b exp/adapted"
        usages.append(usage + run(adapt, cwd=work))
        last_logs = "mono/log/align.38", "tri1/log/align.30", "adapted/log/align_pass2"
        likelihoods = ", ".join(_likelihood(work / f"exp/{log}.1.log") for log in last_logs)
        summaries.append(f"{aligner}: {usages[-1].wall:.0f} s elapsed, {likelihoods}")
    found = f"log-likelihood a frame of mono, tri1 and adapted tri2b; {'; '.join(summaries)}"
    return Row(
        "Kaldi's training scripts through the shims", "Kaldi alone", *usages, agreement=found
    )


def _likelihood(log: Path) -> str:
    return re.findall(r"Overall log-likelihood per frame is (\S+)", log.read_text())[-1]


def _row(work: str, peer: str, ours: Aligned, theirs: Aligned, target: float | None) -> Row:
    differing = [key for key, path in ours.paths.items() if theirs.paths.get(key, path) != path]
    gains = [ours.scores[key] - theirs.scores[key] for key in differing]
    better, worse = (sum(sign * gain > _SAME_COST for gain in gains) for sign in (1, -1))
    found = (
        f"we align {len(ours.scores)} and Kaldi {len(theirs.scores)}; "
        f"our path is better in {better} and worse in {worse}"
    )
    return Row(work, peer, ours.usage, theirs.usage, target, found)
