"""Keyword spotting: accuracy and speed beside pocketsphinx, and audio with no speech in it."""

import csv
import json
import random
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import MINTALIGN, Inputs, Row, Unavailable, Usage, in_turn, run

RATE = 16000
SAMPLE_HOURS = 0.909


def rows(inputs: Inputs) -> Iterator[Row]:
    keywords, hits = inputs.shared / "speech/keywords/keywords.txt", inputs.scratch / "hits.tsv"
    spot(next(inputs.sample.iterdir()), keywords, hits)  # fills the caches
    ours = spot(inputs.sample, keywords, hits, "--threshold", "0")
    precision = average_precision(inputs, hits)
    yield Row("`spot`, 100 keywords", ours=ours, agreement=f"average precision {precision}")
    for count in (1, 1000):
        usage = spot(inputs.sample, keyword_list(inputs, count), hits)
        yield Row(f"`spot`, {count:,} keyword{'s' * (count > 1)}", ours=usage)
    yield passes_row(inputs, keywords)
    minutes = 5 if inputs.quick else 60
    for sound in (noise, tones, silence):
        path = inputs.scratch / "sound.wav"
        with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
            for minute in range(minutes):
                file.write(sound(np.random.default_rng(minute), 60 * RATE))
        usage = spot(path, keywords, hits)
        count = len(hits.read_text("utf-8").splitlines()) - 1
        work = f"`spot`, {minutes} minutes of {sound.__name__}"
        yield Row(work, ours=usage, agreement=f"{count} hits")
    if find_spec("pocketsphinx") is None:
        raise Unavailable("pocketsphinx is not installed")
    if not inputs.quick:
        yield beside_pocketsphinx(inputs, keywords)


def beside_pocketsphinx(inputs: Inputs, keywords: Path) -> Row:
    mine, other = inputs.scratch / "ours.tsv", inputs.scratch / "theirs.tsv"
    ours, theirs = in_turn(
        partial(spot, inputs.sample, keywords, mine, "--threshold", "0"),
        partial(run, [sys.executable, "-m", "benchmarks.spot", inputs.sample, keywords, other]),
        rounds=2,
    )
    both = " against ".join(str(average_precision(inputs, hits)) for hits in (mine, other))
    return Row("`spot`, 100 keywords", "pocketsphinx", ours, theirs, 8, f"average precision {both}")


def spot(audio: Path, keywords: Path, hits: Path, *options: str) -> Usage:
    command = ["spot", audio, "--keywords", keywords, "-o", hits, "--overwrite", "-j", "1"]
    return run([*MINTALIGN, *command, *options])


def average_precision(inputs: Inputs, hits: Path) -> float:
    truth = inputs.shared / "speech/keywords/occurrences.tsv"
    scorer = [sys.executable, inputs.shared / "tools/keyword_score.py"]
    figures = subprocess.check_output([*scorer, truth, hits, str(SAMPLE_HOURS)])
    return json.loads(figures)["average_precision"]


def keyword_list(inputs: Inputs, count: int) -> Path:
    """Words of seven letters or more from the transcripts."""
    texts = (path.read_text("utf-8") for path in inputs.sample.rglob("*.txt"))
    words = sorted({word for text in texts for word in text.split() if len(word) >= 7})
    path = inputs.scratch / "keywords.txt"
    path.write_text("\n".join(random.Random(0).sample(words, count)), "utf-8")
    return path


def passes_row(inputs: Inputs, keywords: Path) -> Row:
    from benchmarks.spot_calibration import CandidateLister
    from mintalign.formats.keywords import read_keywords
    from mintalign.tasks.corpus.find import find_corpus
    from mintalign.tasks.corpus.pool import Workers
    from mintalign.tasks.corpus.run import run_corpus

    lister = CandidateLister(read_keywords(keywords), threshold=0)
    outcomes = run_corpus(find_corpus(inputs.sample), lister, Workers(1))
    found = [candidate for outcome in outcomes for candidate in outcome.result]
    passes = [candidate.passes for candidate in found]
    seconds = sum(each.end - each.start for each in found) * lister.plan.traits.period
    share = seconds / (3600 * SAMPLE_HOURS * len(lister.keywords))
    figures = f"{np.mean(passes):.1f} passes on average, {max(passes)} at most"
    return Row(f"IDP on {len(found)} candidates, {share:.2%} of the audio", agreement=figures)


def noise(chance: np.random.Generator, samples: int) -> np.ndarray:
    """From white to brown, either steady or swelling and fading at the pace of syllables."""
    spectrum = np.fft.rfft(chance.normal(size=samples))
    coloured = np.fft.irfft(spectrum / (1000 + np.arange(len(spectrum))) ** chance.uniform(0, 1))
    knots = np.arange(0, samples + RATE, RATE // 5)
    levels = np.exp(chance.normal(size=len(knots)) * chance.choice([0, 1]))
    sound = coloured * np.interp(np.arange(samples), knots, levels)
    return sound / abs(sound).max() * chance.uniform(0.02, 0.9)


def tones(chance: np.random.Generator, samples: int) -> np.ndarray:
    """A bass line and a tune, with harmonics, vibrato and decay."""
    sound = np.zeros(samples)
    for lowest in (36, 57):
        start, timbre = 0, chance.random(12) / np.arange(1, 13)
        while start < samples:
            time = (
                np.arange(min(int(RATE * chance.choice([1, 2, 4, 8]) / 8), samples - start)) / RATE
            )
            pitch = 440 * 2 ** ((lowest + chance.integers(24) - 69) / 12)
            phase = 2 * np.pi * pitch * (time + 2e-4 * np.sin(2 * np.pi * 5 * time))
            partials = enumerate(timbre[: int(RATE / 2 / pitch)], 1)
            note = sum(level * np.sin(number * phase) for number, level in partials)
            envelope = np.minimum(time * 100, 1) * np.exp(-time * chance.uniform(0, 8))
            sound[start : start + len(time)] += note * envelope
            start += len(time)
    return 0.7 * sound / abs(sound).max()


def silence(chance: np.random.Generator, samples: int) -> np.ndarray:
    """Zeros, or the last bit flickering."""
    return chance.integers(-1, 2, samples) * chance.integers(2) / 32768


def pocketsphinx_hits(audio: Path, keywords: Path, hits: Path) -> None:
    """The peer, with its own English model and one threshold that lets candidates through."""
    from pocketsphinx import Decoder

    listed = hits.with_suffix(".kws")
    listed.write_text("".join(f"{word} /1e-30/\n" for word in keywords.read_text().split()))
    decoder = Decoder(kws=str(listed), loglevel="FATAL")
    with hits.open("w", newline="") as file:
        table = csv.writer(file, delimiter="\t")
        table.writerow(["file", "keyword", "start", "end", "score"])
        for path in sorted(audio.rglob("*.flac")):
            decoder.start_utt()
            decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
            decoder.end_utt()
            for hit in decoder.seg() or ():
                times = hit.start_frame / 100, hit.end_frame / 100
                table.writerow([path.name, hit.word.strip(), *times, hit.prob])


if __name__ == "__main__":
    pocketsphinx_hits(*map(Path, sys.argv[1:]))
