"""MFA's English model beside MFA and Kaldi, and speaker adaptation beside Kaldi's."""

import gzip
import shlex
import zipfile
from collections.abc import Iterator
from pathlib import Path

import kaldiio
import numpy as np

from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, needed, run
from benchmarks.kaldi_alignments import clips_in, same_wavs, write_data
from mintalign.formats.outputs import read_alignments
from mintalign.tasks.align import Aligner
from mintalign.tasks.corpus.find import find_corpus
from mintalign.tasks.corpus.pool import Workers
from mintalign.tasks.corpus.run import run_corpus

_HERE = Path(__file__).resolve().parent
_EXAMPLE = _HERE.parent / "data/example.wav", _HERE.parent / "data/example.txt"
_MFA_MFCC = "--use-energy=false", "--snip-edges=false", "--high-freq=7800"
_WIDE_BEAM = 100


def rows(inputs: Inputs) -> Iterator[Row]:
    english = English(inputs)
    english.warm_up()
    yield from english.one_file()
    yield english.beside_mfa_align()
    yield from english.beside_kaldi()
    yield english.agreement()
    yield tri3b_agreement(inputs)


class English:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.scratch = inputs, inputs.scratch
        self.archive = needed("MFA_ENGLISH")
        self.dictionary = inputs.shared / "kaldi/mfa-english/english_us_mfa.dict"
        self.options = "--model", self.archive, "--dict", self.dictionary
        self.unzipped, self.lang = self.scratch / "english_mfa", self.scratch / "lang"

    def warm_up(self) -> None:
        zipfile.ZipFile(self.archive).extractall(self.scratch)
        python = needed("KALDI_BIN") / "python", "-P", _HERE / "mfa_lang.py"
        run([*python, self.unzipped, self.dictionary, self.lang])
        chapter = min(self.inputs.sample.glob("*/"))
        for extra in ([], ["--plain"]):
            _align(chapter, self.scratch / "warm", *self.options, *extra)

    def one_file(self) -> Iterator[Row]:
        ours, theirs = self.scratch / "one.TextGrid", self.scratch / "mfa_one.TextGrid"
        arguments = "align_one", *_EXAMPLE, self.dictionary, self.archive, theirs
        peer = [self._mfa(*arguments) for _ in range(2)][-1]
        for name, options in (("bundled model", ()), ("MFA's English zip", self.options)):
            usage = [_align(_EXAMPLE[0], ours, *options) for _ in range(2)][-1]
            work = f"One 3-second file, {name}"
            yield Row(work, "`mfa align_one`, second run", usage, peer, 4, _apart([ours], [theirs]))

    def beside_mfa_align(self) -> Row:
        sample, ours, theirs = self.inputs.sample, self.scratch / "ours", self.scratch / "theirs"
        usage = _align(sample, ours, *self.options)
        peer = self._mfa("align", sample, self.dictionary, self.archive, theirs, "-j", "1")
        files = sorted(theirs.rglob("*.TextGrid"))
        apart = _apart([ours / file.relative_to(theirs) for file in files], files)
        return Row("`align`, 55 minutes, MFA English", "`mfa align`", usage, peer, 2.5, apart)

    def beside_kaldi(self) -> Iterator[Row]:
        corpus = self.inputs.sample if self.inputs.quick else self.inputs.corpus
        data, peer = self._kaldi(corpus, "beam", 10)
        kept = f"Kaldi aligned {len(_table(data / 'ali'))} of {len(clips_in(corpus))}"
        wavs = same_wavs(clips_in(corpus), data)
        for name, extra in (("`--plain`", ["--plain"]), ("every default on", [])):
            usage = _align(wavs, self.scratch / "timed", *self.options, *extra)
            work = f"`align`, MFA English, both passes, {name}"
            yield Row(work, "Kaldi's two passes at beam 10", usage, peer, 1.5, kept)

    def agreement(self) -> Row:
        data, _ = self._kaldi(self.inputs.sample, "wide", _WIDE_BEAM)
        theirs = _table(data / "trans"), _table(data / "ali")
        found = _compared(
            self.inputs.sample, Aligner(self.archive, self.dictionary, plain=True), *theirs
        )
        return Row("fMLLR, MFA English", f"Kaldi's programs at beam {_WIDE_BEAM}", agreement=found)

    def _mfa(self, *arguments: str | Path) -> Usage:
        root = {"MFA_ROOT_DIR": str(self.scratch / "mfa_root")}
        return run([needed("KALDI_BIN") / "mfa", *arguments], env=root)

    def _kaldi(self, corpus: Path, name: str, beam: int) -> tuple[Path, Usage]:
        data = self.scratch / name
        data.mkdir()
        clips = [clip._replace(text=clip.text.lower()) for clip in clips_in(corpus)]
        write_data(clips, self.lang, data)
        model = self.unzipped, self.unzipped / "lda.mat", self.lang
        return data, run(
            ["bash", _HERE / "kaldi_two_passes.sh", *model, data, str(beam), *_MFA_MFCC]
        )


def tri3b_agreement(inputs: Inputs) -> Row:
    """Against the recipe's own script, on features that it does not get to compress."""
    recipe, work, clips = inputs.librispeech, inputs.scratch / "recipe", clips_in(inputs.sample)
    model, lang, data = recipe / "exp/tri3b", recipe / "data/lang", work / "data"
    data.mkdir(parents=True)
    for name in ("steps", "utils"):
        (work / name).symlink_to(needed("KALDI_ROOT") / "egs/wsj/s5" / name)
    write_data(clips, lang, data)
    (data / "text").write_text("".join(f"{clip.name} {clip.text.strip()}\n" for clip in clips))
    quoted = {path: shlex.quote(str(path)) for path in (model, lang, recipe)}
    run(
        f"""set -e; export LC_ALL=C PATH=$PWD/utils:$PWD/utils/parallel:$PATH; touch path.sh
        (cd data; compute-mfcc-feats --config={quoted[recipe]}/conf/mfcc.conf scp:wav.scp \
          ark,scp:$PWD/raw.ark,feats.scp)
        compute-cmvn-stats --spk2utt=ark:data/spk2utt scp:data/feats.scp \
          ark,scp:$PWD/cmvn.ark,data/cmvn.scp
        steps/align_fmllr.sh --nj 1 --beam {_WIDE_BEAM} --retry-beam {4 * _WIDE_BEAM} \
          data {quoted[lang]} {quoted[model]} ali""",
        cwd=work,
    )
    theirs = _table(work / "ali/trans.1"), _table(work / "ali/ali.1.gz")
    found = _compared(inputs.sample, Aligner(model, lang, plain=True), *theirs)
    return Row("fMLLR, tri3b", f"steps/align_fmllr.sh at beam {_WIDE_BEAM}", agreement=found)


def _align(audio: Path, output: Path, *options: str | Path) -> Usage:
    command = *MINTALIGN, "align", audio, "-o", output, "--jobs", "1", "--overwrite", *options
    return run(command, statuses=(0, 3))


def _table(path: Path) -> dict[str, np.ndarray]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return dict(kaldiio.load_ark(file))


def _compared(corpus: Path, aligner: Aligner, transforms: dict, alignments: dict) -> str:
    outcomes = run_corpus(find_corpus(corpus, transcribed=True), aligner, Workers(1))
    ours = {Path(outcome.name).name: outcome for outcome in outcomes}
    matches = [ours[name].result.transition_ids == ids for name, ids in alignments.items()]
    same = np.concatenate(matches).mean()
    mine = {Path(outcome.name).parent.name: outcome.transform for outcome in ours.values()}
    errors = [
        np.abs((np.eye(*matrix.shape) if mine[speaker] is None else mine[speaker]) - matrix).max()
        for speaker, matrix in transforms.items()
    ]
    return (
        f"{same:.3%} of frames in {len(alignments)} files; {len(errors)} transforms differ by "
        f"{np.median(errors):.0e} (median) and {max(errors):.0e} (most)"
    )


def _apart(ours: list[Path], theirs: list[Path]) -> str:
    distances = []
    for pair in zip(ours, theirs, strict=True):
        mine, other = (
            [(word.start, word.end) for word in alignment.words if word.text not in ("", "<eps>")]
            for path in pair
            for alignment in read_alignments(path).values()
        )
        if len(mine) == len(other):
            distances += np.abs(np.subtract(mine, other)).ravel().tolist()
    return f"{np.mean(np.array(distances) <= 0.0201):.1%} of word boundaries within 20 ms"
