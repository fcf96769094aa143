"""How near boundaries lie to TIMIT's, in quiet, in noise and by telephone; and what that costs."""

import runpy
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
import soxr

from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, needed, run
from mintalign.tasks import align
from mintalign.tasks.refine.times import refined_times

Sound = tuple[np.ndarray, int]

# Methods were compared on the speakers of dialect regions 1 to 4, and never on these.
_UNSEEN = "dr5", "dr6", "dr7", "dr8"


def noisy(samples: np.ndarray, rate: int) -> Sound:
    """White noise 10 dB under the mean power of the whole file."""
    noise = np.random.default_rng(len(samples)).standard_normal(len(samples))
    return samples + noise * samples.std() * 10 ** (-10 / 20), rate


def telephone(samples: np.ndarray, rate: int) -> Sound:
    """300 to 3,400 Hz with no delay, sampled at 8 kHz."""
    hertz = np.fft.rfftfreq(len(samples), 1 / rate)
    gain = np.interp(hertz, [200, 300, 3400, 3600], [0, 1, 1, 0])
    band = np.fft.irfft(np.fft.rfft(samples) * gain, len(samples))
    return soxr.resample(band, rate, 8000), 8000


_CONDITIONS: dict[str, Callable[[np.ndarray, int], Sound]] = {
    "clean": lambda samples, rate: (samples, rate),
    "noise at 10 dB": noisy,
    "telephone band": telephone,
}


def rows(inputs: Inputs) -> Iterator[Row]:
    yield _cost(inputs)
    corpora = {name: _corpus(inputs, name) for name in _CONDITIONS}
    for name, corpus in corpora.items():
        yield _row(inputs, corpus, f"bundled model, {name}")
    yield _row(inputs, corpora["clean"] / "unseen", "bundled model, clean, unseen speakers")

    cmudict = "--dict", inputs.librispeech / "data/dict/lexicon.txt"
    for name, options in {
        "Kaldi mono": (inputs.librispeech / "exp/mono",),
        "Kaldi tri3b": (inputs.librispeech / "exp/tri3b",),
        "P2FA": (inputs.shared / "htk/p2fa-16k",),
        "Prosodylab": (inputs.shared / "htk/prosodylab-en", "--sample-rate", "16000"),
    }.items():
        yield _row(inputs, corpora["clean"], f"{name}, clean", *cmudict, "--model", *options)

    model, words = needed("MFA_ENGLISH"), inputs.shared / "kaldi/mfa-english/english_us_mfa.dict"
    for name, corpus in corpora.items():
        yield _row(inputs, corpus, f"MFA English, {name}", "--model", model, "--dict", words)
        if not inputs.quick:
            grids = inputs.scratch / f"mfa {name}"
            command = needed("KALDI_BIN") / "mfa", "align", corpus, words, model, grids, "-j", "1"
            run(command, env={"MFA_ROOT_DIR": str(inputs.scratch / "mfa_root")})
            found = _summary(measure(inputs.shared, corpus, grids))
            yield Row(f"Boundaries, MFA itself, {name}", "`mfa align`", agreement=found)


def measure(shared: Path, labels: Path, grids: Path) -> dict[str, float]:
    return runpy.run_path(str(shared / "tools/boundary_error.py"))["score"](labels, grids)


def _corpus(inputs: Inputs, condition: str) -> Path:
    corpus = inputs.scratch / condition.split()[0]
    for speaker in sorted(inputs.shared.glob("speech/timit-sample/*/")):
        folder = corpus / ("unseen" if speaker.name.startswith(_UNSEEN) else "seen") / speaker.name
        folder.mkdir(parents=True)
        for file in speaker.iterdir():
            if file.suffix == ".wav":
                soundfile.write(folder / file.name, *_CONDITIONS[condition](*soundfile.read(file)))
            else:
                shutil.copyfile(file, folder / file.name)
    return corpus


def _row(inputs: Inputs, corpus: Path, work: str, *options: str | Path) -> Row:
    found = []
    for extra in ([], ["--plain"]):
        grids = inputs.scratch / "grids"
        run(
            [*MINTALIGN, "align", corpus, "-o", grids, "-j", "1", *options, *extra], statuses=(0, 3)
        )
        found.append(_summary(measure(inputs.shared, corpus, grids)))
        shutil.rmtree(grids)
    return Row(f"Boundaries, {work}", agreement=f"{found[0]}; `--plain` {found[1]}")


def _summary(figures: dict[str, float]) -> str:
    text = f"{figures['word_error_ms']:.1f} ms, F1 {figures['phone_f1_20ms']:.3f}"
    left_out = figures["words_unpaired"]
    return f"{text} (words left out: {left_out})" if left_out else text


def _cost(inputs: Inputs) -> Row:
    """The CPU time of refinement alone, where it runs: amid the rest of the work."""
    spent: list[tuple[float, int]] = []

    def timed(said, pdfs, *others):
        began = time.process_time()
        times = refined_times(said, pdfs, *others)
        spent.append((time.process_time() - began, len(pdfs)))
        return times

    aligner = align.Aligner()
    with patch.object(align, "refined_times", timed):
        for audio in sorted(inputs.sample.glob("*/*.flac")):
            aligner.align(audio, audio.with_suffix(".txt").read_text())
    seconds, frames = np.sum(spent[1:], axis=0)  # the first call loads the kernels
    found = f"{1e6 * seconds / frames:.2f} µs a frame"
    return Row("Refine the boundaries of 55 minutes", ours=Usage(seconds), agreement=found)
