"""Long recordings, made by joining the corpus's files: an hour, ten hours, and one a speaker."""

import json
from collections.abc import Iterator, Sequence
from itertools import cycle, groupby
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, needed, run
from benchmarks.kaldi_alignments import Clip, clips_in, pipeline, write_data

_WIDE_BEAM = 100
# Kaldi rounds weights and sums in single precision.
_SAME_COST = 2e-6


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


def ours(source: Path, *options: str | Path) -> tuple[Usage, dict[str, dict]]:
    output = source.with_name(f"{source.name}-aligned")
    how = ["--format", "json", "--jobs", "1", "--overwrite", *options]
    usage = run([*MINTALIGN, "align", source, "-o", output, *how])
    return usage, {path.stem: json.loads(path.read_text()) for path in output.rglob("*.json")}


def kaldi(inputs: Inputs, clips: Sequence[Clip], *beams: int) -> tuple[Usage, dict[str, float]]:
    folder = inputs.scratch / f"kaldi-{clips[0].name}"
    if not folder.exists():
        folder.mkdir()
        write_data(clips, inputs.librispeech / "data/lang", folder)
    usage = run(pipeline(inputs.librispeech, "tri2b", *beams), cwd=folder, statuses=(0, 1))
    lines = map(str.split, (folder / "scores").read_text().splitlines())
    return usage, {name: -float(score) for name, score in lines}


def worse(costs: dict[str, float], best: dict[str, float]) -> int:
    return sum(cost > best[name] * (1 + _SAME_COST) for name, cost in costs.items())


def costs_of(results: dict[str, dict]) -> dict[str, float]:
    return {name: result["cost"] for name, result in results.items()}


def same_boundaries(one: dict, other: dict) -> float:
    times = [
        [(word["start"], word["end"]) for word in result["words"] if word.get("kind") != "gap"]
        for result in (one, other)
    ]
    return float(np.isclose(*times, rtol=0, atol=1e-6).mean())


def rows(inputs: Inputs) -> Iterator[Row]:
    needed("KALDI_BIN")
    clips = clips_in(inputs.corpus)
    yield from _one_recording(inputs, clips)
    yield from _one_a_speaker(inputs, clips)


def _as_kaldi(inputs: Inputs) -> tuple[str | Path, ...]:
    return "--plain", "--dict", inputs.librispeech / "data/lang"


def _one_recording(inputs: Inputs, clips: Sequence[Clip]) -> Iterator[Row]:
    for minutes in (6,) if inputs.quick else (6, 20, 60):
        clip = joined(clips, inputs.scratch / f"{minutes}/minutes{minutes}.wav", minutes)
        usage, exact = ours(clip.audio.parent, "--exact")
        yield Row(f"{minutes} minutes in one file, `--exact`", ours=usage)
    usage, plain = ours(clip.audio.parent, *_as_kaldi(inputs))
    wide, best = kaldi(inputs, [clip], _WIDE_BEAM)
    costs = f"cost {plain[clip.name]['cost']:.1f}, Kaldi {best.get(clip.name, np.inf):.1f}"
    yield Row(
        f"{minutes} minutes, `--plain`", f"Kaldi at beam {_WIDE_BEAM}", usage, wide, None, costs
    )
    usage, default = ours(clip.audio.parent)
    share = same_boundaries(default[clip.name], exact[clip.name])
    narrow, _ = kaldi(inputs, [clip], 10, 40)
    same = f"{share:.3%} of word boundaries as with `--exact`"
    yield Row(f"{minutes} minutes, defaults", "Kaldi at beam 10", usage, narrow, 1, same)
    clip = joined(clips, inputs.scratch / "tenfold/tenfold.wav", 10 * minutes)
    yield Row(f"{10 * minutes} minutes, defaults", ours=ours(clip.audio.parent)[0])


def _one_a_speaker(inputs: Inputs, clips: Sequence[Clip]) -> Iterator[Row]:
    folder = inputs.scratch / "speakers"
    speakers = [(who, list(own)) for who, own in groupby(clips, lambda c: c.name.split("-")[0])]
    chosen = speakers[:3] if inputs.quick else speakers
    recordings = [joined(own, folder / who / f"{who}.wav") for who, own in chosen]
    usage, plain = ours(folder, *_as_kaldi(inputs))
    (narrow, found), (wide, best) = (
        kaldi(inputs, recordings, 10, 40),
        kaldi(inputs, recordings, _WIDE_BEAM),
    )
    count, optimum = len(recordings), costs_of(plain)
    verdict = (
        f"ours is no worse on {len(best) - worse({n: optimum[n] for n in best}, best)}; "
        f"beam 10 drops {count - len(found)} and is worse on {worse(found, optimum)}"
    )
    work = f"{count} recordings, one a speaker"
    yield Row(f"{work}, `--plain`", f"Kaldi at beam {_WIDE_BEAM}", usage, wide, None, verdict)
    exact_usage, exact = ours(folder, "--exact")
    yield Row(f"{work}, `--exact`", ours=exact_usage)
    usage, default = ours(folder)
    same = sum(abs(default[name]["cost"] - exact[name]["cost"]) < 0.01 for name in exact)
    yield Row(
        f"{work}, defaults", "Kaldi at beam 10", usage, narrow, 1, f"{same} cost as `--exact`"
    )
