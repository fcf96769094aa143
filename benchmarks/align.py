"""The whole `align` job beside Kaldi's pipeline and pocketsphinx, and agreement with Kaldi."""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import soundfile

from benchmarks.harness import Inputs, Row, Usage, align_afresh, in_turn, needed, run
from benchmarks.kaldi_alignments import (
    PER_FRAME,
    Agreement,
    agreement,
    clips_in,
    pipeline,
    same_wavs,
    write_data,
)
from mintalign.graph.builder import GraphBuilder
from mintalign.graph.transcript import transcript_network
from mintalign.tasks.align import Aligner

_EXAMPLE = Path(__file__).resolve().parents[1] / "data/example.wav"
_WIDE_BEAM = 200


def rows(inputs: Inputs) -> Iterator[Row]:
    yield from graph_rows(inputs)
    yield pocketsphinx_row()
    needed("KALDI_BIN")
    yield from pipeline_rows(inputs, inputs.sample, "55 minutes", targets=(1, None))
    if not inputs.quick:
        yield from pipeline_rows(inputs, inputs.corpus, "the corpus", targets=(2, 1.5))
    yield from agreement_rows(inputs)


def pipeline_rows(inputs: Inputs, corpus: Path, name: str, targets: tuple) -> Iterator[Row]:
    """Kaldi reads WAV and writes frame labels. We write TextGrids, from the same WAV or FLAC."""
    recipe, data, clips = inputs.librispeech, inputs.scratch / name, clips_in(corpus)
    data.mkdir()
    write_data(clips, recipe / "data/lang", data)
    plain = "--plain", "--model", recipe / "exp/tri2b", "--dict", recipe / "data/lang"
    wavs = same_wavs(clips, data)
    settings = {
        "`--plain`": (wavs, plain),
        "every default on": (wavs, ()),
        "`--plain`, we alone decoding FLAC": (corpus, plain),
        "`--plain`, bundled dictionary": (wavs, ("--plain",)),
    }
    align_afresh(clips[0].audio.parent, data / "warm")
    peer, *ours = in_turn(
        partial(run, pipeline(recipe, "tri2b", beam=10, retry_beam=40), cwd=data),
        *(
            partial(align_afresh, audio, data / setting, *options)
            for setting, (audio, options) in settings.items()
        ),
    )
    kept = len((data / "ali").read_text().splitlines())
    for setting, usage, target in zip(settings, ours, (*targets, None), strict=False):
        done = len(list((data / setting).rglob("*.TextGrid")))
        yield Row(
            f"`align`, {name}, audio to TextGrids, tri2b, {setting}",
            "Kaldi's features, graphs and search at beam 10",
            usage,
            peer,
            target,
            f"of {len(clips)} files, we align {done} and Kaldi {kept}",
        )
    yield Row(f"`align`, {name}, every default on", "our `--plain`", ours[1], ours[3], 0.8)


def pocketsphinx_row() -> Row:
    from pocketsphinx import Decoder

    text, samples = (
        _EXAMPLE.with_suffix(".txt").read_text(),
        soundfile.read(_EXAMPLE, dtype="int16"),
    )
    aligner, decoder = Aligner(), Decoder(lm=None, bestpath=False, loglevel="ERROR")
    words = " ".join(token.readings[0][0].word.lower() for token in aligner.tokeniser.tokens(text))

    def theirs() -> list[float]:
        """Words in a first pass and their phones in a second, as its manual does it."""
        for prepare in (lambda: decoder.set_align_text(words), decoder.set_alignment):
            prepare()
            decoder.start_utt()
            decoder.process_raw(samples[0].tobytes(), full_utt=True)
            decoder.end_utt()
        return [word.start / 100 for word in decoder.get_alignment() if word.name[0] != "<"]

    def ours() -> list[float]:
        return [
            word.start for word in aligner.align(samples[0], text, sample_rate=samples[1]).words
        ]

    apart = max(abs(one - other) for one, other in zip(ours(), theirs(), strict=True))
    work, answers = "One 3-second file, from Python, loaded", f"words within {apart * 1000:.0f} ms"
    return Row(work, "pocketsphinx, loaded", _each(ours, 100), _each(theirs, 20), 10, answers)


def graph_rows(inputs: Inputs) -> Iterator[Row]:
    aligner = Aligner(plain=True)
    texts = [aligner.tokeniser.tokens(clip.text) for clip in clips_in(inputs.sample)]
    builder = GraphBuilder(aligner.model.acoustic.context)
    builder.build(transcript_network([], aligner.lexicon.pauses))
    states = []

    def build(tokens: list) -> None:
        graph = builder.build(transcript_network(tokens, aligner.lexicon.pauses)).graph
        states.append(int((graph.pdf >= 0).sum()))

    for contexts in ("new", "known"):
        usage = Usage(_each(lambda: list(map(build, texts)), 1).cpu / len(texts))
        size = f"{sum(states) / len(states):.0f} emitting states"
        yield Row(f"Graph of a sentence, contexts {contexts}", ours=usage, agreement=size)
    book = list(itertools.islice(itertools.cycle(itertools.chain(*texts)), 100_000))
    usage = _each(lambda: build(book), 1)
    yield Row("Graph of 100,000 words", ours=usage, agreement=f"{states[-1]:,} emitting states")


def agreement_rows(inputs: Inputs) -> Iterator[Row]:
    recipe, data, clips = inputs.librispeech, inputs.scratch / "wide", clips_in(inputs.sample)

    def aligner(model: str) -> Aligner:
        return Aligner(recipe / "exp" / model, recipe / "data/lang", plain=True)

    expected = recipe / "expected/tri2b.ali.txt.gz", recipe / "expected/tri2b.scores.txt"
    found = agreement(aligner("tri2b"), clips, *expected)
    yield Row("Alignments, tri2b", "Kaldi, unpruned", agreement=_described(found))
    data.mkdir()
    write_data(clips, recipe / "data/lang", data)
    for model in () if inputs.quick else ("mono", "tri1"):
        run(pipeline(recipe, model, _WIDE_BEAM, options=PER_FRAME), cwd=data)
        found = agreement(aligner(model), clips, data / "ali", data / "scores", data / "frames")
        answers = (
            f"{_described(found)}, or {found.worst_resummed:.2f} with Kaldi's total in float64"
        )
        yield Row(f"Alignments, {model}", f"Kaldi at beam {_WIDE_BEAM}", agreement=answers)


def _described(found: Agreement) -> str:
    return (
        f"{found.same_frames:.3%} of frames; {found.costs_outside} of {found.files} costs outside "
        f"the tolerance, the worst at {found.worst_cost:.2f} of it"
    )


def _each(work: Callable[[], object], times: int) -> Usage:
    began = time.process_time()
    for _ in range(times):
        work()
    return Usage((time.process_time() - began) / times)
