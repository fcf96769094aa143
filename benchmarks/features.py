"""The front end alone: its speed beside compute-mfcc-feats, and its memory on long recordings."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import Inputs, Row, needed, run
from benchmarks.kaldi_alignments import clips_in, write_data

_PROGRAM = """
import sys
from mintalign.features.kaldi import kaldi_front_end
from mintalign.formats.audio import open_audio

front_end = kaldi_front_end({}, deltas={}, pitch={} if sys.argv[1] == "pitch" else None)
for path in sys.argv[2:]:
    statics = front_end.statics(open_audio(path))
    statistics = front_end.statistics(statics)
    for first in range(0, len(statics), 30000):
        front_end.finish(statics, statistics, first, first + 30000)
"""


def rows(inputs: Inputs) -> Iterator[Row]:
    needed("KALDI_BIN")
    clips = clips_in(inputs.sample)
    write_data(clips, inputs.librispeech / "data/lang", inputs.scratch)
    files = sorted(inputs.scratch.glob("*.wav"))
    mfcc = "compute-mfcc-feats --dither=0 scp:wav.scp ark:- | add-deltas ark:- ark:/dev/null"
    pitch = "compute-and-process-kaldi-pitch-feats scp:wav.scp ark:/dev/null"
    for kind, theirs in (("MFCC", mfcc), ("pitch", f"{mfcc}; {pitch}")):
        ours = sys.executable, "-c", _PROGRAM, kind
        run([*ours, files[0]])
        work = f"Features of 55 minutes of WAV, {kind}"
        yield Row(work, "Kaldi's programs", run([*ours, *files]), run(theirs, cwd=inputs.scratch))
    for hours in (1,) if inputs.quick else (1, 10):
        _repeat(files, inputs.scratch / "long.wav", hours)
        usage = run([sys.executable, "-c", _PROGRAM, "MFCC", inputs.scratch / "long.wav"])
        yield Row(f"Features of one {hours}-hour recording", ours=usage)


def _repeat(files: list[Path], target: Path, hours: int) -> None:
    speech = np.concatenate([soundfile.read(file, dtype="int16")[0] for file in files])
    with soundfile.SoundFile(target, "w", 16000, 1, "PCM_16") as out:
        while (missing := hours * 3600 * 16000 - out.frames) > 0:
            out.write(speech[:missing])
