"""The shims and `align` beside HTK's own programs, which are taken from $HTK_BIN."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, needed, run
from benchmarks.kaldi_alignments import clips_in
from mintalign.formats.htk.labels import read_mlf
from mintalign.formats.htk.names import quote
from mintalign.formats.htk.parameters import join_parameters, read_parameters, write_parameters

_SECONDS = 600
_RATE = 16000
_REPEATS = 3


def rows(inputs: Inputs) -> Iterator[Row]:
    dictionary = _write_dictionary(inputs)
    yield _timit(inputs, dictionary)
    names = _write_corpus(inputs, dictionary)
    for model, pause in (("p2fa-16k", "sp"), ("prosodylab-en", "sil")):
        yield from _Model(inputs, model, names, pause).rows()


class _Model:
    """One model on the corpus. `edge` is the word that its scripts put at both ends."""

    def __init__(self, inputs: Inputs, name: str, files: list[str], edge: str) -> None:
        self.folder, self.scratch, self.edge = inputs.shared / "htk" / name, inputs.scratch, edge
        self.title, self.files = ("P2FA" if "p2fa" in name else "Prosodylab"), files
        self.is_quick = inputs.quick

    def rows(self) -> Iterator[Row]:
        is_p2fa = self.title == "P2FA"
        coding = self._hcopy("ours"), self._hcopy("htk")
        yield Row(f"HCopy shim, {self.title}, 10 minutes", "HCopy", *coding, None, self._features())

        work = f"HVite shim, exact, {self.title}, 10 minutes"
        ours = self._hvite("ours", self.files)
        for peer, flags, target in ("unpruned", [], 4), ("at `-t 250`", ["-t", "250"], 1.5):
            theirs = self._hvite("htk", self.files, *flags)
            target = target if is_p2fa else None
            yield Row(work, f"HVite {peer}", ours, theirs, target, self._labels())
        if not is_p2fa:
            return
        model = "--model", self.folder, "--dict", "used"
        command = *MINTALIGN, "align", "corpus", "-o", "out", "--overwrite", "--jobs", "1", *model
        work = "`align`, audio to TextGrids, P2FA, 10 minutes"
        yield Row(work, "HCopy, and HVite at `-t 250`", self._least(command), coding[1] + theirs)
        if not self.is_quick:
            yield self._one_long_recording()
        for work, files in ("10 minutes", self.files), ("one sentence", self.files[:1]):
            both = [self._hvite(w, files, "-t", "250", dictionary="dict") for w in ("ours", "htk")]
            work = f"HVite shim, exact, P2FA, {work}, all of CMUdict"
            yield Row(work, "HVite at `-t 250`", *both, None, self._labels())

    def _one_long_recording(self) -> Row:
        parts = [read_parameters(self.scratch / f"{name}.htk") for name in self.files]
        write_parameters(self.scratch / "long.htk", join_parameters(parts, "long.htk"))
        texts = ((self.scratch / f"corpus/{name}.txt").read_text() for name in self.files)
        (self.scratch / "long.lab").write_text("\nsp\n".join(" ".join(texts).split()) + "\n")
        both = [self._hvite(whose, ["long"], "-t", "250") for whose in ("ours", "htk")]
        work = "HVite shim, exact, P2FA, 10 minutes as one recording"
        return Row(work, "HVite at `-t 250`", *both, None, self._labels())

    def _least(self, command: Sequence[str | Path]) -> Usage:
        runs = [run(command, cwd=self.scratch) for _ in range(1 if self.is_quick else _REPEATS)]
        return min(runs, key=lambda usage: usage.cpu)

    def _program(self, whose: str, name: str) -> list[str | Path]:
        if whose == "htk":
            return [needed("HTK_BIN") / name]
        return [sys.executable, "-m", f"mintalign.cli.htk_{name.lower()}"]

    def _hcopy(self, whose: str) -> Usage:
        pairs = (f"corpus/{name}.wav {name}.{whose}\n" for name in self.files)
        (self.scratch / "code.scp").write_text("".join(pairs))
        config = self.folder / "hcopy.cfg"
        return self._least([*self._program(whose, "HCopy"), "-C", config, "-S", "code.scp"])

    def _hvite(self, whose: str, files: list[str], *flags: str, dictionary: str = "used") -> Usage:
        """Both read HTK's features. HVite is quickest with a dictionary of just the words used."""
        return self._least(
            [
                *(*self._program(whose, "HVite"), "-a", "-m", *flags, "-b", self.edge),
                *("-H", self.folder / "macros", "-H", self.folder / "hmmdefs", "-I", "words.mlf"),
                *("-i", f"{whose}.mlf", dictionary, self.folder / "hmmlist"),
                *(f"{name}.htk" for name in files),
            ]
        )

    def _features(self) -> str:
        worst = 0.0
        for name in self.files:
            ours, theirs = (read_parameters(self.scratch / f"{name}.{w}") for w in ("ours", "htk"))
            worst = max(worst, (abs(ours.frames - theirs.frames) / np.ptp(theirs.frames, 0)).max())
        return f"within {worst:.0e} of a column's range"

    def _labels(self) -> str:
        ours, theirs = (
            {
                pattern: [(label.name, label.start, label.end) for label in labels]
                for pattern, labels in read_mlf(self.scratch / f"{whose}.mlf")
            }
            for whose in ("ours", "htk")
        )
        same = sum(theirs.get(pattern) == labels for pattern, labels in ours.items())
        return f"same phones and times in {same} of {len(ours)}; HVite aligned {len(theirs)}"


def _write_dictionary(inputs: Inputs) -> Path:
    """All of CMUdict, as HTK wants it, in the phones that both models have."""
    phones = set((inputs.shared / "htk/prosodylab-en/hmmlist").read_text().split())
    lines = ["sp sp\n", "sil sil\n"]
    for line in (inputs.librispeech / "data/dict/lexicon.txt").read_text().splitlines():
        word, *pronunciation = line.split()
        if phones.issuperset(pronunciation):
            lines.append(f"{quote(word.upper())} {' '.join(pronunciation)}\n")
    path = inputs.scratch / "dict"
    path.write_text("".join(lines))
    return path


def _write_corpus(inputs: Inputs, dictionary: Path) -> list[str]:
    """Ten minutes from all speakers, with no unknown word, and `sp` between words as in P2FA."""
    lines = dictionary.read_text().splitlines(keepends=True)
    known = {line.split()[0] for line in lines}
    clips = [clip for clip in clips_in(inputs.sample) if known.issuperset(clip.text.split())]
    (corpus := inputs.scratch / "corpus").mkdir()
    names, entries, seconds = [], ["#!MLF!#\n"], 0.0
    for name, _, audio, text in clips[::3]:
        if seconds < _SECONDS:
            samples, _ = soundfile.read(audio, dtype="int16")
            soundfile.write(corpus / f"{name}.wav", samples, _RATE)
            (corpus / f"{name}.txt").write_text(text)
            entries.append('"*/{}.lab"\n{}\n.\n'.format(name, "\nsp\n".join(text.split())))
            names.append(name)
            seconds += len(samples) / _RATE
    (inputs.scratch / "words.mlf").write_text("".join(entries))
    used = {"sil", *"".join(entries).split()}
    (inputs.scratch / "used").write_text("".join(ln for ln in lines if ln.split()[0] in used))
    return names


def _timit(inputs: Inputs, dictionary: Path) -> Row:
    timit, output = inputs.shared / "speech/timit-sample", inputs.scratch / "timit"
    model = "--model", inputs.shared / "htk/p2fa-16k", "--dict", dictionary
    run([*MINTALIGN, "align", timit, "-o", output, *model], statuses=(0, 3))
    scorer = sys.executable, inputs.shared / "tools/boundary_error.py", timit, output
    figures = json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout)
    found = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in figures.items())
    return Row("`align`, P2FA, boundaries on the TIMIT sample", agreement=found)
