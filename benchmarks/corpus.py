"""Corpus runs: the gain from a second job, resuming, and memory as the files grow in number."""

import filecmp
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import soundfile
from praatio import textgrid

from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, align_afresh, in_turn, run
from mintalign.formats.textgrid import textgrid_text
from mintalign.results import Alignment
from mintalign.tasks.align import Aligner

EXAMPLE = Path(__file__).parents[1] / "data" / "example.wav"


def rows(inputs: Inputs) -> Iterator[Row]:
    _align(EXAMPLE, inputs.scratch / "warm.TextGrid", 1)
    yield from _jobs(inputs.sample if inputs.quick else inputs.corpus, inputs.scratch)
    yield _textgrids(inputs)
    for count in (500, 5_000) if inputs.quick else (5_000, 50_000):
        corpus = _short_files(inputs.scratch / f"short{count}", count)
        usage = _align(corpus, inputs.scratch / f"short{count}-aligned", 2)
        yield Row(f"{count:,} one-second files of one speaker, two jobs", ours=usage)


def _align(corpus: Path, output: Path, jobs: int) -> Usage:
    return run([*MINTALIGN, "align", corpus, "-o", output, "--jobs", str(jobs)], statuses=(0, 3))


def _jobs(corpus: Path, scratch: Path) -> Iterator[Row]:
    """Elapsed time counts here, so nothing else may be running."""
    one, two = in_turn(
        *(partial(align_afresh, corpus, scratch / f"jobs{jobs}", jobs=jobs) for jobs in (1, 2))
    )
    files = [path.relative_to(scratch / "jobs1") for path in scratch.glob("jobs1/**/*.*")]
    same, _, _ = filecmp.cmpfiles(scratch / "jobs1", scratch / "jobs2", files, shallow=False)
    speed = (
        f"{one.wall:.1f} s and {two.wall:.1f} s elapsed: {one.wall / two.wall:.2f}x (target 1.8)"
    )
    agreement = f"{speed}; {len(same):,} of {len(files):,} files identical"
    yield Row(f"Align {corpus.name} with two jobs", "one job", two, one, agreement=agreement)
    yield Row(f"Resume {corpus.name} with nothing left", ours=_align(corpus, scratch / "jobs2", 2))


def _short_files(folder: Path, count: int) -> Path:
    """Hard links to the first three words of the example."""
    folder.mkdir()
    samples, rate = soundfile.read(EXAMPLE)
    soundfile.write(folder / "0.wav", samples[: round(1.1 * rate)], rate)
    (folder / "0.txt").write_text("He was not")
    for number in range(1, count):
        for suffix in ".wav", ".txt":
            os.link(folder / f"0{suffix}", folder / f"{number}{suffix}")
    return folder


def _textgrids(inputs: Inputs) -> Row:
    aligner = Aligner(plain=True)
    clips = sorted(inputs.sample.rglob("*.flac"))[::20]
    alignments = [aligner.align(clip, clip.with_suffix(".txt").read_text()) for clip in clips]
    path = inputs.scratch / "one.TextGrid"

    def with_praatio(alignment: Alignment) -> None:
        grid = textgrid.Textgrid()
        for name, items in ("words", alignment.words), ("phones", alignment.phones):
            intervals = [(item.start, item.end, item.text) for item in items]
            grid.addTier(textgrid.IntervalTier(name, intervals, 0, alignment.duration))
        grid.save(str(path), "long_textgrid", includeBlankSpaces=True)

    def timed(write: Callable[[Alignment], object]) -> Usage:
        began = time.process_time()
        for number in range(1000):
            write(alignments[number % len(alignments)])
        return Usage(time.process_time() - began)

    ours = timed(lambda alignment: path.write_text(textgrid_text(alignment)))
    return Row("Write 1,000 sentences as TextGrids", "praatio", ours, timed(with_praatio))
