"""Every command and Python entry point on some speech, and on ten times as much."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import mintalign
from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, run
from benchmarks.kaldi_alignments import Clip, clips_in
from benchmarks.long import joined
from mintalign.formats.audio import open_audio

_MINUTES = 3
_KEYWORDS = "little", "young man", "beautiful"


def rows(inputs: Inputs) -> Iterator[Row]:
    clips, minutes = clips_in(inputs.corpus), 1 if inputs.quick else _MINUTES
    recordings = [
        joined(clips, inputs.scratch / f"{length}/speech.wav", length)
        for length in (minutes, 10 * minutes)
    ]
    model = inputs.librispeech / "exp/tri2b"
    for work, job in {**_commands(model), **_calls(model)}.items():
        job(recordings[0])  # compiles the kernels
        small, large = map(job, recordings)
        growth = f"{large.cpu:.3g} s on {10 * minutes} minutes: {large.cpu / small.cpu:.1f} times"
        memory = f", in {large.peak_mb:.0f} MB" if large.peak_mb else ""
        yield Row(f"{work}, {minutes} minutes", ours=small, agreement=growth + memory)
    for work, *arguments in (
        ("`inspect`, the bundled model", "inspect"),
        ("`inspect`, an HCLG of 110,000 arcs", "inspect", model / "graph/HCLG.fst", "-m", model),
        ("`shims`, kernels cached", "shims", inputs.scratch / "shims"),
    ):
        yield Row(work, ours=[run([*MINTALIGN, *arguments]) for _ in range(2)][-1])


def _commands(model: Path) -> dict[str, Callable[[Clip], Usage]]:
    def command(arguments: list, clip: Clip) -> Usage:
        return run([*MINTALIGN, *arguments, "--overwrite"], cwd=clip.audio.parent)

    keywords = [word for keyword in _KEYWORDS for word in ("-k", keyword)]
    commands = {
        "`align` to a TextGrid": ["align", "speech.wav", "-o", "aligned.TextGrid"],
        "`align` to subtitles": ["align", "speech.wav", "-o", "aligned.srt"],
        "`align` to a review page": ["align", "speech.wav", "-o", "aligned.html"],
        "`align` from subtitles": ["align", "speech.wav", "aligned.srt", "-o", "again.json", "-j1"],
        "`compare`": ["compare", "aligned.TextGrid", "again.json", "--plot", "compared.png"],
        "`decode`": ["decode", "speech.wav", "-m", model, "-o", "decoded.json"],
        "`spot`": ["spot", "speech.wav", *keywords, "-o", "hits.tsv"],
        "`segment`": ["segment", "speech.wav", "-o", "pieces.TextGrid"],
    }
    return {work: partial(command, arguments) for work, arguments in commands.items()}


def _calls(model: Path) -> dict[str, Callable[[Clip], Usage]]:
    aligner, spotter = mintalign.Aligner(), mintalign.Spotter(_KEYWORDS)
    decoder = mintalign.Decoder(model)

    def stream(clip: Clip) -> None:
        audio = open_audio(clip.audio)
        listener = spotter.stream(audio.sample_rate)
        for block in audio.read(0, audio.sample_count, audio.sample_rate // 10):
            listener.feed(block[:, 0])
        listener.finish()

    def series(clip: Clip) -> None:
        count = round(100 * open_audio(clip.audio).duration)
        mintalign.segment_series(np.random.default_rng(0).normal(size=count).cumsum(), count // 10)

    calls = {
        "`Aligner.align`": lambda clip: aligner.align(clip.audio, clip.text),
        "`Decoder.decode`": lambda clip: decoder.decode(clip.audio),
        "`Spotter.spot`": lambda clip: spotter.spot(clip.audio),
        "`Spotter.stream`, 0.1 s at a time": stream,
        "`segment_audio`": lambda clip: mintalign.segment_audio(clip.audio),
        "`segment_series`, a number a frame": series,
        "`compare` from Python": lambda clip: mintalign.compare(
            clip.audio.with_name("aligned.TextGrid"), clip.audio.with_name("again.json")
        ),
    }
    return {work: partial(_timed, call) for work, call in calls.items()}


def _timed(call: Callable[[Clip], object], clip: Clip) -> Usage:
    began = time.process_time()
    call(clip)
    return Usage(time.process_time() - began)
