"""Transcripts with times: cutting a recording into turns, and joining their alignments."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from mintalign.errors import InputError
from mintalign.formats.timed import Turn
from mintalign.results import Alignment, Seconds, Word

TIMED_SUFFIXES = (".textgrid", ".srt", ".vtt")

# Subtitles are timed for reading, so a cue's edges say little about where its words start and end.
_CUE_MARGIN = 0.4
_LONGEST_RUN = 60.0


def read_timed_transcript(path: str, encoding: str) -> list[Turn]:
    """Turns in order of time. Those of one speaker do not overlap."""
    if Path(path).suffix.lower() == ".textgrid":
        from mintalign.formats.textgrid import read_turns

        turns = read_turns(path, encoding)
    else:
        from mintalign.formats.subtitles import read_cues

        turns = _turns_of_cues(read_cues(path, encoding))
    turns = [turn for turn in turns if any(map(str.isalnum, turn.text))]
    if not turns:
        raise InputError(path, "has no words")
    return sorted(turns, key=lambda turn: turn.start)


def _turns_of_cues(cues: list[Turn]) -> list[Turn]:
    voices: dict[str | None, list[Turn]] = {}
    for cue in sorted(cues, key=lambda cue: cue.start):
        voices.setdefault(cue.speaker, []).append(cue)
    return [turn for own in voices.values() for turn in _widened(list(_runs(own)))]


def _runs(cues: list[Turn]) -> Iterator[Turn]:
    """Join cues that follow closely, since speech may run on from one to the next."""
    (start, end, text, speaker), *others = cues
    texts = [text]
    for cue in others:
        # The longer a run is, the smaller the break that ends it.
        least_break = 2 * _CUE_MARGIN * (1 - (end - start) / _LONGEST_RUN)
        if cue.start >= end and cue.start - end > least_break + 1e-9:
            yield Turn(start, end, " ".join(texts), speaker)
            start, texts = cue.start, []
        end = max(end, cue.end)
        texts.append(cue.text)
    yield Turn(start, end, " ".join(texts), speaker)


def _widened(turns: list[Turn]) -> Iterator[Turn]:
    ends = [-math.inf, *(turn.end for turn in turns[:-1])]
    starts = [*(turn.start for turn in turns[1:]), math.inf]
    for before, turn, after in zip(ends, turns, starts, strict=True):
        yield turn._replace(
            start=max(turn.start - _CUE_MARGIN, (before + turn.start) / 2, 0.0),
            end=min(turn.end + _CUE_MARGIN, (turn.end + after) / 2),
        )


def join_turns(parts: Sequence[tuple[Turn, Alignment | None]], duration: Seconds) -> Alignment:
    """One alignment for the recording. The words of a turn that has none are not found."""
    aligned = [alignment for _, alignment in parts if alignment is not None]
    words = (word for turn, alignment in parts for word in _placed(turn, alignment, duration))
    rated = [(each.confidence, len(each.words)) for each in aligned if each.confidence is not None]
    weight = sum(count for _, count in rated)
    guarantees = {alignment.guarantee for alignment in aligned}
    is_sound = len(aligned) == len(parts) and all(each.status == "ok" for each in aligned)
    return Alignment(
        tuple(sorted(words, key=lambda word: word.start)),
        duration,
        cost=sum(alignment.cost for alignment in aligned),
        guarantee=min(guarantees, key=("beam", "exact_in_pieces", "exact").index),
        confidence=sum(value * count for value, count in rated) / weight if weight else None,
        status="ok" if is_sound else "mismatch",
        unknown=tuple(dict.fromkeys(entry for each in aligned for entry in each.unknown)),
    )


def _placed(turn: Turn, alignment: Alignment | None, duration: Seconds) -> Iterator[Word]:
    def moved(time: Seconds) -> Seconds:
        return min(turn.start + time, turn.end, duration)

    if alignment is None:
        for text in turn.text.split():
            yield Word(text, moved(0), moved(0), (), 0.0, 0.0, "not_found", turn.speaker)
        return
    for word in alignment.words:
        phones = tuple(p._replace(start=moved(p.start), end=moved(p.end)) for p in word.phones)
        yield word._replace(
            start=moved(word.start), end=moved(word.end), phones=phones, speaker=turn.speaker
        )
