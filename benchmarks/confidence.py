"""Wrong and loose transcripts: what is flagged, what is marked, and what stays in place."""

import random
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import Inputs, Row, Usage, needed
from benchmarks.kaldi_alignments import Clip, aligned, clips_in
from mintalign.errors import NoPathError
from mintalign.results import Alignment, Word
from mintalign.tasks.align import Aligner

RATE = 16_000
_RECORDING_SECONDS, _OTHER_SECONDS, _DAMAGED_WORDS = 480, 60, 50


def rows(inputs: Inputs) -> Iterator[Row]:
    yield from model_rows(inputs, "tri2b", Aligner(), recordings=2 if inputs.quick else 10)
    if inputs.quick:
        return
    cmudict = inputs.librispeech / "data/dict/lexicon.txt"
    yield from model_rows(inputs, "P2FA", Aligner(inputs.shared / "htk/p2fa-16k", cmudict), 3)
    words = inputs.shared / "kaldi/mfa-english/english_us_mfa.dict"
    yield from model_rows(inputs, "MFA English", Aligner(needed("MFA_ENGLISH"), words), 3)


def model_rows(inputs: Inputs, name: str, aligner: Aligner, recordings: int) -> Iterator[Row]:
    clips = clips_in(inputs.sample)
    yield Row(f"Right transcripts, {name}", agreement=_verdicts(aligner, clips))
    yield Row(f"Swapped transcripts, {name}", agreement=_verdicts(aligner, swapped(clips)))
    free = _spontaneous(aligner, inputs.shared / "speech/spontaneous")
    yield Row(f"Spontaneous speech, {name}", agreement=free)
    area = replaced_word_area(aligner, clips)
    yield Row(f"One word replaced, {name}", agreement=f"area under the ROC curve {area:.3f}")
    yield from damage_rows(name, aligner, clips_in(inputs.corpus), recordings)


def swapped(clips: Sequence[Clip]) -> list[Clip]:
    order = random.Random(0).sample(range(len(clips)), len(clips))
    donor = dict(zip(order, order[1:] + order[:1], strict=True))
    return [clip._replace(text=clips[donor[number]].text) for number, clip in enumerate(clips)]


class _Refusing:
    """An aligner that gives None where there is more text than the audio can hold."""

    def __init__(self, aligner: Aligner) -> None:
        self._aligner, self.model, self.plain = aligner, aligner.model, aligner.plain

    def run(self, speech) -> Alignment | None:
        try:
            return self._aligner.run(speech)
        except NoPathError:
            return None


def _verdicts(aligner: Aligner, clips: Sequence[Clip]) -> str:
    return _tally([result for _, result in aligned(_Refusing(aligner), clips)])


def _spontaneous(aligner: Aligner, folder: Path) -> str:
    paths = sorted(path for path in folder.iterdir() if path.suffix != ".txt")
    return _tally([aligner.align(path, path.with_suffix(".txt").read_text()) for path in paths])


def _tally(results: Sequence[Alignment | None]) -> str:
    done = [result for result in results if result]
    kinds = [word.kind for result in done for word in result.words]
    return (
        f"of {len(results)}, {sum(result.status == 'mismatch' for result in done)} flagged and "
        f"{len(results) - len(done)} refused as too long; {kinds.count('gap')} gaps; "
        f"{kinds.count('not_found')} of {len(kinds) - kinds.count('gap')} words not found"
    )


def replaced_word_area(aligner: Aligner, clips: Sequence[Clip]) -> float:
    """The chance that a replaced word has a lower confidence than a word that was left alone."""
    rng = random.Random(0)
    vocabulary = sorted({word for clip in clips for word in clip.text.split()})
    places, changed = {}, []
    for clip in clips:
        words = clip.text.split()
        place = places[clip.name] = rng.randrange(len(words))
        old = words[place]
        words[place] = rng.choice(
            [w for w in vocabulary if abs(len(w) - len(old)) < 2 and w != old]
        )
        changed.append(clip._replace(text=" ".join(words)))
    wrong, right = [], []
    for clip, result in aligned(aligner, changed):
        for place, word in enumerate(tokens_of(result)):
            (wrong if place == places[clip.name] else right).append(word.confidence)
    return float(np.mean(np.sign(np.subtract.outer(right, wrong)) + 1) / 2)


def tokens_of(result: Alignment) -> list[Word]:
    return [word for word in result.words if word.kind != "gap"]


def joined(clips: Sequence[Clip], seconds: float) -> tuple[np.ndarray, list[str]]:
    """Whole clips, one after another, until they last `seconds`."""
    parts, words = [], []
    for clip in clips:
        if sum(map(len, parts)) < seconds * RATE:
            parts.append(soundfile.read(clip.audio, dtype="int16")[0])
            words += clip.text.split()
    return np.concatenate(parts), words


def damage_rows(name: str, aligner: Aligner, clips: Sequence[Clip], count: int) -> Iterator[Row]:
    speakers = [list(own) for _, own in groupby(clips, lambda clip: clip.name.split("-")[0])]
    found: dict[str, list[tuple[float, ...]]] = {}
    for number in range(count):
        samples, words = joined(speakers[number], _RECORDING_SECONDS)
        other = joined(speakers[-1 - number], _OTHER_SECONDS)
        place = random.Random(number).randrange(len(words) - _DAMAGED_WORDS)
        for damage, figures in damaged(aligner, samples, words, other, place, _DAMAGED_WORDS):
            found.setdefault(damage, []).append(figures)
    for damage, figures in found.items():
        kept, marked, strays, seconds = np.transpose(figures)
        summary = (
            f"{kept.mean():.2%} of words within 50 ms (worst {kept.min():.2%}); "
            f"{marked.mean():.1%} of the damage marked (worst {marked.min():.1%}); "
            f"{strays.sum():.0f} spoken words not found"
        )
        work = f"Each of {count} long recordings, {damage}, {name}"
        yield Row(work, ours=Usage(seconds.mean()), agreement=summary)


def damaged(
    aligner: Aligner,
    samples: np.ndarray,
    words: list[str],
    other: tuple[np.ndarray, list[str]],
    place: int,
    size: int,
) -> Iterator[tuple[str, tuple[float, ...]]]:
    """For each kind of damage: the share of words in place, the share of the damage that is
    marked, the spoken words that were not found, and the CPU time."""

    def timed(sound: np.ndarray, text: list[str]) -> tuple[Alignment, float]:
        began = time.process_time()
        return aligner.align(sound, " ".join(text), sample_rate=RATE), time.process_time() - began

    result, seconds = timed(samples, words)
    clean, end = tokens_of(result), place + size
    yield "undamaged", (1.0, 1.0, _lost(clean), seconds)

    lead = len(other[0]) / RATE
    result, seconds = timed(np.concatenate([other[0], samples]), words)
    speech = tokens_of(timed(*other)[0])
    kept = tokens_of(result)
    figures = _in_place(kept, clean, lead), _in_gaps(speech, result), _lost(kept), seconds
    yield "other speech in front", figures

    result, seconds = timed(samples, words[:place] + words[end:])
    kept, expected = tokens_of(result), clean[:place] + clean[end:]
    figures = _in_place(kept, expected), _in_gaps(clean[place:end], result), _lost(kept), seconds
    yield f"{size} words cut", figures

    result, seconds = timed(samples, words[:place] + other[1][:size] + words[place:])
    every = tokens_of(result)
    kept = every[:place] + every[end:]
    figures = _in_place(kept, clean), _lost(every[place:end]) / size, _lost(kept), seconds
    yield f"{size} words added", figures


def _in_place(words: Sequence[Word], clean: Sequence[Word], delay: float = 0.0) -> float:
    ours, theirs = ([(word.start, word.end) for word in each] for each in (words, clean))
    return float(np.mean(np.abs(np.subtract(ours, theirs) - delay).max(1) <= 0.0501))


def _in_gaps(speech: Sequence[Word], result: Alignment) -> float:
    gaps = [word for word in result.words if word.kind == "gap"]
    middles = [(word.start + word.end) / 2 for word in speech]
    return float(np.mean([any(gap.start <= at <= gap.end for gap in gaps) for at in middles]))


def _lost(words: Sequence[Word]) -> int:
    return sum(word.kind == "not_found" for word in words)
