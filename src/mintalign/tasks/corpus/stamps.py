"""Digests of everything that a result depends on, by which a resumed run knows stale work."""

import io
import pickle
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import mintalign
from mintalign.tasks.corpus.journal import digest_of
from mintalign.tasks.corpus.recordings import Corpus, Recording
from mintalign.tasks.corpus.run import adapts
from mintalign.tasks.corpus.speech import Task


def stamped(corpus: Corpus, task: Task, *settings: object) -> Iterator[tuple[Recording, str]]:
    """Each recording with its stamp. Call this before the task has run and filled its caches."""
    origin = next(iter(corpus)).origin
    run = _digest(task, settings, origin.channel, origin.encoding, _program())
    is_adapted = adapts(task)
    is_pooled = is_adapted or task.model.front_end.normalises_speaker
    for _, recordings in corpus.speakers:
        # A speaker's statistics rest on all of their audio, and adaptation on their text too.
        shared = chain(
            (each.sound_stamp() for each in recordings if is_pooled),
            (each.text_stamp() for each in recordings if is_adapted),
        )
        speaker = digest_of(ascii(stamp).encode() for stamp in shared)
        for each in recordings:
            own = run, speaker, None if is_pooled else each.sound_stamp(), each.text_stamp()
            yield each, digest_of([ascii(own).encode()])


def _program() -> list[tuple[int, int]]:
    """The version number would miss changes to a checkout."""
    files = sorted(Path(mintalign.__file__).parent.rglob("*.py"))
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]


class _SteadyPickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        """The order of a set differs from one process to the next, unless it holds integers."""
        if type(value) in (set, frozenset) and not set(map(type, value)) <= {int}:
            return "\n".join(sorted(map(ascii, value)))
        return None


def _digest(*values: object) -> str:
    """By content, so it covers every file and option that went into a model and a lexicon."""
    stream = io.BytesIO()
    arrays: list[pickle.PickleBuffer] = []
    _SteadyPickler(stream, 5, buffer_callback=arrays.append).dump(values)
    return digest_of([stream.getbuffer(), *(array.raw() for array in arrays)])
