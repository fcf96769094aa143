"""A task over a corpus: each speaker's statistics, then any adaptation, then the results.

The passes are chained generators over one pool, so that workers begin on the next speaker while
the last one finishes, and a single huge speaker is spread over them like any other.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mintalign.arrays import Floats
from mintalign.tasks.corpus import speech
from mintalign.tasks.corpus.pool import Function, Job, Pool, Progress, Workers, job_count, open_pool
from mintalign.tasks.corpus.recordings import Corpus, Recording
from mintalign.tasks.corpus.speech import Attempt, Batch, Finish, Sound, Task, Utterance, Voice
from mintalign.tasks.corpus.turns import join_turns

_KEPT_BYTES = 32 << 20  # of statics between passes: nearly two hours. The rest is computed again.
_BATCH_SIZE = 16


class Outcome(NamedTuple):
    """What became of a recording. One with turns may have both a result and errors.

    `doubts` names the turns that do not match their text, and `transform` is its speaker's fMLLR.
    """

    recording: Recording
    result: Any = None
    errors: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    transform: Floats | None = None

    @property
    def name(self) -> str:
        return self.recording.name


@dataclass
class _Group:
    """A speaker's recordings on their way through the passes."""

    recordings: list[Recording]
    wanted: list[Recording]
    statistics: dict[Voice, Any] = field(default_factory=dict)
    transforms: dict[Voice, Floats | None] = field(default_factory=dict)
    sounds: dict[tuple[str, int], Sound] = field(default_factory=dict)


def run_corpus(
    corpus: Corpus,
    task: Task,
    workers: Workers = Workers(),  # noqa: B008 - frozen
    *,
    progress: Progress | None = None,
    finish: Finish | None = None,
    only: Container[str] | None = None,
    ordered: bool = True,
) -> Iterator[Outcome]:
    """Yield an outcome for each recording. None depends on the workers or on `only`.

    Args:
        finish: `(recording, result)` to what is yielded. Workers call it, so it must pickle.
        only: the names to run. Others count towards their speakers' statistics, and no more.
        ordered: yield in the corpus's order, or else as results arrive.
    """
    groups = [
        _Group(recordings, [each for each in recordings if only is None or each.name in only])
        for _, recordings in corpus.speakers
    ]
    groups = [group for group in groups if group.wanted]
    if not groups:
        return
    names = (recording.name for group in groups for recording in group.wanted)
    has_turns = any(recording.is_timed for recording in corpus)
    most = job_count(workers) if has_turns else sum(len(group.recordings) for group in groups)
    with open_pool(task, workers, most, progress or (lambda _: None)) as pool:
        outcomes = _Passes(task, pool, groups, job_count(workers)).outcomes(finish)
        yield from _in_order(outcomes, names) if ordered else outcomes


def adapts(task: Task) -> bool:
    is_adaptive = task.model.acoustic.unadapted is not None
    return getattr(task, "adapts_any_model", False) or (is_adaptive and hasattr(task, "first_pass"))


class _Passes:
    def __init__(self, task: Task, pool: Pool, groups: list[_Group], jobs: int) -> None:
        self._task = task
        self._pool = pool
        self._groups = groups
        self._kept_bytes = 0
        self._normalises = task.model.front_end.normalises_speaker
        count = sum(len(group.recordings) for group in groups)
        self._batch_size = max(min(count // (8 * jobs), _BATCH_SIZE), 1)
        # For the progress bar, in units of the time that it takes to measure a recording.
        self._work = count * (self._normalises + 3 * adapts(task))
        self._work += 3 * sum(len(group.wanted) for group in groups)

    def outcomes(self, finish: Finish | None) -> Iterator[Outcome]:
        groups: Iterable[_Group] = self._groups
        if self._normalises:
            groups = self._measured(groups)
        if adapts(self._task):
            groups = self._adapted(groups)
        turns: dict[str, list[tuple[Utterance, Attempt]]] = {}
        jobs = (job for group in groups for job in self._last_jobs(group, finish))
        for job, attempts in self._pool.map(speech.complete, jobs, ordered=False):
            batch, failures = job.argument, job.tag
            yield from failures
            for utterance, attempt in zip(batch.utterances, attempts, strict=True):
                recording, utterance.sound = utterance.recording, None
                if utterance.turn is None:
                    errors = (attempt.error,) if attempt.error else ()
                    yield Outcome(recording, attempt.result, errors, (), batch.transforms.get(None))
                    continue
                turns.setdefault(recording.name, []).append((utterance, attempt))
                if len(turns[recording.name]) == utterance.parts:
                    yield _joined(turns.pop(recording.name), finish)

    def _measured(self, groups: Iterable[_Group]) -> Iterator[_Group]:
        for group, sums in self._sums(speech.measure, groups, work=1):
            group.statistics = sums
            yield group

    def _adapted(self, groups: Iterable[_Group]) -> Iterator[_Group]:
        for group, sums in self._sums(speech.adapt, groups, work=3):
            group.transforms = {voice: own.transform() for voice, own in sums.items()}
            yield group

    def _sums(
        self, function: Function, groups: Iterable[_Group], work: int
    ) -> Iterator[tuple[_Group, dict[Voice, Any]]]:
        """Each group with the sum, for each voice, of what `function` returns for its batches.

        These sums are exact, so it does not matter how the batches were cut.
        """

        def jobs() -> Iterator[Job]:
            for group in groups:
                for utterances, is_last in _batches(_usable(group.recordings), self._batch_size):
                    for each in utterances:
                        each.sound = group.sounds.get((each.recording.name, each.part))
                    keep = self._kept_bytes < _KEPT_BYTES
                    batch = Batch(utterances, group.statistics, {}, keep)
                    yield Job(batch, self._share(utterances, work), (group, is_last))

        total: dict[Voice, Any] = {}
        for job, (sums, sounds) in self._pool.map(function, jobs(), ordered=True):
            group, is_last = job.tag
            for voice, own in sums.items():
                speech.add_to(total, voice, own)
            for utterance, sound in zip(job.argument.utterances, sounds, strict=True):
                if sound is not None:
                    group.sounds[utterance.recording.name, utterance.part] = sound
                    self._kept_bytes += sound.statics.nbytes
            if is_last:
                yield group, total
                total = {}

    def _last_jobs(self, group: _Group, finish: Finish | None) -> Iterator[Job]:
        """Their tags are the outcomes of recordings that were found unusable on the way."""
        failures: list[Outcome] = []
        for utterances, _ in _batches(_usable(group.wanted, failures.append), self._batch_size):
            for each in utterances:
                each.sound = group.sounds.get((each.recording.name, each.part))
            batch = Batch(utterances, group.statistics, group.transforms, finish=finish)
            job = Job(batch, self._share(utterances, 3), failures.copy())
            failures.clear()
            yield job
        self._kept_bytes -= sum(sound.statics.nbytes for sound in group.sounds.values())
        group.sounds, group.statistics, group.transforms = {}, {}, {}

    def _share(self, utterances: list[Utterance], work: int) -> float:
        return work * sum(1 / utterance.parts for utterance in utterances) / self._work


def _usable(
    recordings: list[Recording], on_failure: Callable[[Outcome], None] = lambda _: None
) -> Iterator[Utterance]:
    for recording in recordings:
        whole = Utterance(recording)
        turns, error = speech.attempt(whole, recording.turns)
        if error is not None:
            on_failure(Outcome(recording, errors=(error,)))
        elif turns is None:
            yield whole
        else:
            yield from (Utterance(recording, t, part, len(turns)) for part, t in enumerate(turns))


def _batches(utterances: Iterable[Utterance], size: int) -> Iterator[tuple[list[Utterance], bool]]:
    """At least one batch, each with whether it is the last."""
    batch: list[Utterance] = []
    seconds = 0.0
    for utterance in utterances:
        turn = utterance.turn
        length = turn.end - turn.start if turn else utterance.recording.rough_duration()
        if batch and (len(batch) == size or seconds + length > speech.BATCH_SECONDS):
            yield batch, False
            batch, seconds = [], 0.0
        batch.append(utterance)
        seconds += length
    yield batch, True


def _joined(parts: list[tuple[Utterance, Attempt]], finish: Finish | None) -> Outcome:
    parts.sort(key=lambda part: part[0].part)
    recording = parts[0][0].recording
    audio, error = speech.attempt(Utterance(recording), recording.audio)
    if error is not None:
        return Outcome(recording, errors=(error,))
    errors = tuple(attempt.error for _, attempt in parts if attempt.error)
    if len(errors) == len(parts):
        return Outcome(recording, errors=errors)
    doubts = tuple(
        speech.shortened(utterance.label, recording)
        for utterance, (alignment, _) in parts
        if alignment is not None and alignment.status == "mismatch"
    )
    turns = [(utterance.turn, attempt.result) for utterance, attempt in parts if utterance.turn]
    result = join_turns(turns, audio.duration)
    if finish is not None:
        result, error = speech.attempt(Utterance(recording), finish, recording, result)
    return Outcome(recording, result, (*errors, error) if error else errors, doubts)


def _in_order(outcomes: Iterator[Outcome], names: Iterator[str]) -> Iterator[Outcome]:
    early: dict[str, Outcome] = {}
    for name in names:
        while name not in early:
            outcome = next(outcomes)
            early[outcome.name] = outcome
        yield early.pop(name)
