"""The work that is sent to workers: three passes, each over a batch of utterances."""

import os
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from mintalign.arrays import Floats
from mintalign.errors import InputError, MintalignError
from mintalign.features.normalise import SpeakerStatistics
from mintalign.formats.audio import Audio
from mintalign.formats.timed import Turn
from mintalign.loading.model import Model
from mintalign.results import Seconds
from mintalign.tasks.corpus.pool import Progress
from mintalign.tasks.corpus.recordings import DataEntry, Recording
from mintalign.tasks.utterance import features_of

Voice: TypeAlias = str | None  # a tier's name, or None for the folder's own speaker
Finish: TypeAlias = Callable[[Recording, Any], Any]

BATCH_SECONDS = 120.0


class Task(Protocol):
    """A loaded job that pickles.

    To adapt a speaker-adaptive model it also has `first_pass(speech)`, which returns fMLLR
    statistics. A true `adapts_any_model` asks for that pass with other models too. It may offer
    `stages`, functions that do the work of `run` when each is given the result of the one before.
    """

    @property
    def model(self) -> Model: ...

    @property
    def plain(self) -> bool: ...

    def run(self, speech: "Speech") -> Any: ...


class Sound(NamedTuple):
    """What is costly to get from audio. `statistics` are the speaker's, if they were stored too."""

    statics: Floats
    duration: Seconds
    statistics: SpeakerStatistics | None = None


@dataclass(slots=True)
class Utterance:
    """A recording, or the turn numbered `part` of its `parts`."""

    recording: Recording
    turn: Turn | None = None
    part: int = 0
    parts: int = 1
    sound: Sound | None = None

    @property
    def voice(self) -> Voice:
        return self.turn.speaker if self.turn else None

    @property
    def label(self) -> str:
        label = self.recording.label
        return f"{label} ({self.turn.start:.2f} to {self.turn.end:.2f} s)" if self.turn else label


class Batch(NamedTuple):
    """Utterances, and what earlier passes found out about their speakers."""

    utterances: list[Utterance]
    statistics: dict[Voice, SpeakerStatistics]
    transforms: dict[Voice, Floats | None]
    keep_sounds: bool = False
    finish: Finish | None = None


@dataclass
class Speech:
    """One utterance as a task sees it. It reads its files when they are first needed."""

    task: Task
    utterance: Utterance
    batch: Batch
    progress: Progress
    opened: dict[str, Audio | None]

    @property
    def name(self) -> str:
        return self.utterance.recording.name

    @cached_property
    def text(self) -> str:
        return self.utterance.turn.text if self.utterance.turn else self.utterance.recording.text()

    @property
    def audio(self) -> Audio | None:
        """None if a data directory gives only features."""
        if self.name not in self.opened:
            self.opened.clear()
            self.opened[self.name] = self.utterance.recording.audio()
        whole, turn = self.opened[self.name], self.utterance.turn
        return whole.part(turn.start, turn.end) if whole and turn else whole

    @cached_property
    def sound(self) -> Sound:
        recording = self.utterance.recording
        if self.utterance.sound is not None:
            return self.utterance.sound
        if isinstance(recording, DataEntry) and recording.has_features:
            return _stored_sound(recording, self.task.model)
        audio = self.audio
        assert audio is not None
        statics = self.task.model.front_end.statics(audio, plain=self.task.plain)
        return Sound(statics, audio.duration)

    @property
    def statics(self) -> Floats:
        return self.sound.statics

    @property
    def duration(self) -> Seconds:
        return self.sound.duration

    @property
    def statistics(self) -> SpeakerStatistics | None:
        return self.sound.statistics or self.batch.statistics.get(self.utterance.voice)

    @property
    def transform(self) -> Floats | None:
        """The speaker's fMLLR matrix, if the model adapts and there was speech enough."""
        return self.batch.transforms.get(self.utterance.voice)

    def features(self) -> Floats:
        """Normalised and adapted."""
        return features_of(self.task.model, self, plain=self.task.plain)[:]


class Attempt(NamedTuple):
    """A result, or else the line that says why there is none."""

    result: Any = None
    error: str | None = None


def measure(task: Task, batch: Batch, progress: Progress) -> tuple[dict, list[Sound | None]]:
    """The sums for each voice's mean and variance, and each sound if they are to be kept."""
    statistics = partial(task.model.front_end.statistics, plain=task.plain)
    return _summed(task, batch, progress, lambda speech: statistics(speech.statics))


def adapt(task: Any, batch: Batch, progress: Progress) -> tuple[dict, list[Sound | None]]:
    """The sums for each voice's fMLLR transform, and each sound if they are to be kept."""
    return _summed(task, batch, progress, task.first_pass)


def complete(task: Task, batch: Batch, progress: Progress) -> list[Attempt]:
    """Each utterance's result. That of a whole recording is finished here, in parallel.

    Short utterances take each stage together, which finds its code and tables in the processor's
    caches where a search in between would have flushed them.
    """
    speeches, stages = _speeches(task, batch, progress), getattr(task, "stages", None)
    done: list[Attempt] = []
    for group in _short_groups(speeches) if stages else ([speech] for speech in speeches):
        group[0].progress(0.0)
        utterances, attempts = [speech.utterance for speech in group], list(map(Attempt, group))
        for stage in stages or (task.run,):
            attempts = [
                last if last.error else attempt(utterance, stage, last.result)
                for utterance, last in zip(utterances, attempts, strict=True)
            ]
        done += map(partial(_finished, batch.finish), utterances, attempts)
    return done


def _finished(finish: Finish | None, utterance: Utterance, last: Attempt) -> Attempt:
    if last.error or finish is None or utterance.turn is not None:
        return last
    return attempt(utterance, finish, utterance.recording, last.result)


def _short_groups(speeches: Iterator[Speech]) -> Iterator[list[Speech]]:
    """A batch's length was only guessed, and a group is all in memory at once."""
    group, seconds = [], 0.0
    for speech in speeches:
        group.append(speech)
        seconds += attempt(speech.utterance, attrgetter("duration"), speech).result or 0
        if seconds > BATCH_SECONDS:
            yield group
            group, seconds = [], 0.0
    if group:
        yield group


def attempt(utterance: Utterance, function: Callable[..., Any], *arguments: Any) -> Attempt:
    """Whatever goes wrong with one utterance, the others go on."""
    try:
        return Attempt(function(*arguments))
    except InputError as error:
        is_own = utterance.turn is not None or isinstance(utterance.recording, DataEntry)
        is_named = os.fspath(error.source) == utterance.recording.label
        message = f"{utterance.label}: {error.cause if is_named else error}" if is_own else error
    except MintalignError as error:
        message = f"{utterance.label}: {error}"
    except MemoryError:
        message = f"{utterance.label}: out of memory"
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(where.filename).name}:{where.lineno}"
        message = f"{utterance.label}: a fault in mintalign at {place}: {error!r:.300}"
    return Attempt(error=shortened(str(message), utterance.recording))


def shortened(message: str, recording: Recording) -> str:
    """A message that starts with a path, as seen from where the command was given."""
    return message.removeprefix(recording.origin.working_folder + os.sep)


def _summed(
    task: Task, batch: Batch, progress: Progress, sums_of: Callable[[Speech], Any]
) -> tuple[dict, list[Sound | None]]:
    """An utterance that fails adds nothing. It fails again in the last pass, which reports it."""
    sums: dict[Voice, Any] = {}
    sounds = []
    for speech in _speeches(task, batch, progress):
        speech.progress(0.0)
        own = attempt(speech.utterance, sums_of, speech).result
        is_new = own is not None and speech.utterance.sound is None
        sounds.append(speech.sound if batch.keep_sounds and is_new else None)
        if own is not None:
            add_to(sums, speech.utterance.voice, own)
    return sums, sounds


def add_to(sums: dict[Voice, Any], voice: Voice, more: Any) -> None:
    sums[voice] = sums[voice] + more if voice in sums else more


def _speeches(task: Task, batch: Batch, progress: Progress) -> Iterator[Speech]:
    opened: dict[str, Audio | None] = {}
    for number, utterance in enumerate(batch.utterances):

        def own_progress(fraction: float, number: int = number) -> None:
            progress((number + fraction) / len(batch.utterances))

        yield Speech(task, utterance, batch, own_progress, opened)


def _stored_sound(entry: DataEntry, model: Model) -> Sound:
    statics, cmvn = entry.stored()
    framing, width = model.front_end.framing, model.front_end.static_width
    if statics.ndim != 2 or statics.shape[1] != width:
        raise MintalignError(f"the model needs {width} features a frame, not {statics.shape[-1]}")
    if not np.isfinite(statics).all():
        raise MintalignError("its features hold NaN or infinite values")
    duration = ((len(statics) - 1) * framing.shift + framing.window) / framing.sample_rate
    return Sound(statics, duration, None if cmvn is None else SpeakerStatistics.from_kaldi(cmvn))
