"""Long recordings, made by joining the corpus's files: up to an hour exactly, and ten hours."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import Inputs, Row, Usage, align_afresh, in_turn, needed, run
from benchmarks.kaldi_alignments import Clip, clips_in, pipeline, write_data
from mintalign import compare

WIDE_BEAM = 100


def joined(clips: Sequence[Clip], path: Path, minutes: float | None = None) -> Clip:
    """The clips end to end, over and over if it takes that to fill `minutes`."""
    path.parent.mkdir(parents=True)
    texts = []
    with soundfile.SoundFile(path, "w", 16_000, 1, "PCM_16") as audio:
        for clip in cycle(clips) if minutes else clips:
            audio.write(soundfile.read(clip.audio, dtype="int16")[0])
            texts.append(clip.text.strip())
            if minutes and audio.frames >= minutes * 60 * audio.samplerate:
                break
    path.with_suffix(".txt").write_text(" ".join(texts))
    return Clip(path.stem, path.stem, path, " ".join(texts))


def ours(source: Path, *options: str | Path) -> Usage:
    return align_afresh(source, _output(source), "--format", "json", *options)


def results(source: Path) -> dict[str, dict]:
    """Those of the latest run of ours."""
    return {path.stem: json.loads(path.read_text()) for path in _output(source).rglob("*.json")}


def kaldi(inputs: Inputs, clips: Sequence[Clip], beam: int, retry_beam: int = 0) -> Usage:
    folder = _kaldi_folder(inputs, clips)
    if not folder.exists():
        folder.mkdir()
        write_data(clips, inputs.librispeech / "data/lang", folder)
    commands = pipeline(inputs.librispeech, "tri2b", beam, retry_beam)
    return run(f"{commands}; mv ali ali{beam}.txt", cwd=folder)


def verdicts(inputs: Inputs, source: Path, clips: Sequence[Clip], beam: int) -> str:
    """Both paths are scored anew: over so many frames, Kaldi's own totals are out by whole nats."""
    theirs, recipe = _kaldi_folder(inputs, clips) / f"ali{beam}.txt", inputs.librispeech
    found = compare(
        _output(source), theirs, recipe / "exp/tri2b", recipe / "data/lang", data=source
    )
    if found.errors:
        raise RuntimeError(found.errors[0])
    return (
        f"of {len(clips)}, Kaldi drops {len(found.only_in_a)}; our path is better in "
        f"{found.verdicts['b_worse']} and worse in {found.verdicts['a_worse']}"
    )


def _output(source: Path) -> Path:
    return source.with_name(f"{source.name}-aligned")


def _kaldi_folder(inputs: Inputs, clips: Sequence[Clip]) -> Path:
    return inputs.scratch / f"kaldi-{clips[0].name}"


def same_boundaries(one: dict, other: dict) -> float:
    times = [
        [(word["start"], word["end"]) for word in result["words"] if word.get("kind") != "gap"]
        for result in (one, other)
    ]
    return float(np.isclose(*times, rtol=0, atol=1e-6).mean())


def as_kaldi(inputs: Inputs) -> tuple[str | Path, ...]:
    return "--plain", "--dict", inputs.librispeech / "data/lang"


def rows(inputs: Inputs) -> Iterator[Row]:
    needed("KALDI_BIN")
    clips = clips_in(inputs.corpus)
    for minutes in (6,) if inputs.quick else (6, 20, 60):
        clip = joined(clips, inputs.scratch / f"{minutes}/minutes{minutes}.wav", minutes)
        folder = clip.audio.parent
        yield Row(f"{minutes} minutes in one file, `--exact`", ours=ours(folder, "--exact"))
    exact = results(folder)[clip.name]
    narrow, usage = in_turn(partial(kaldi, inputs, [clip], 10, 40), partial(ours, folder))
    share = same_boundaries(results(folder)[clip.name], exact)
    same = f"{share:.3%} of word boundaries as with `--exact`"
    yield Row(f"{minutes} minutes, defaults", "Kaldi at beam 10", usage, narrow, 1, same)
    usage, wide = ours(folder, *as_kaldi(inputs)), kaldi(inputs, [clip], WIDE_BEAM)
    peer, found = f"Kaldi at beam {WIDE_BEAM}", verdicts(inputs, folder, [clip], WIDE_BEAM)
    yield Row(f"{minutes} minutes, `--plain`", peer, usage, wide, None, found)
    clip = joined(clips, inputs.scratch / "tenfold/tenfold.wav", 10 * minutes)
    yield tenfold(folder, clip.audio.parent, minutes)


def tenfold(short: Path, long: Path, minutes: int) -> Row:
    one, ten = in_turn(partial(ours, short), partial(ours, long), rounds=2)
    growth = f"{ten.cpu / one.cpu:.1f} times as long as {minutes} minutes"
    return Row(f"{10 * minutes} minutes, defaults", ours=ten, agreement=growth)
