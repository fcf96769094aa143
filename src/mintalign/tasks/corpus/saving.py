"""Running a task whose results are alignments, and writing them as they finish.

Each function yields a row for every recording, and must be run to its end.
"""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, replacing
from mintalign.formats.outputs import Format
from mintalign.results import Alignment
from mintalign.tasks.corpus.journal import (
    JOURNAL,
    NOTHING,
    Abandon,
    Journal,
    digest_of,
    file_digest,
    not_ours,
    output_file,
)
from mintalign.tasks.corpus.pool import Progress, Workers
from mintalign.tasks.corpus.recordings import Corpus, DataEntry, Recording
from mintalign.tasks.corpus.report import Row, Rows, dictionary_lines, report_lines, row_of
from mintalign.tasks.corpus.run import Outcome, run_corpus
from mintalign.tasks.corpus.speech import Task, shortened

REPORT = "mintalign-report.tsv"
UNKNOWN_WORDS = "mintalign-unknown.dict"

_UNSAFE_IN_A_NAME = re.compile(r'^\.|[%/\\:*?"<>|\x00-\x1f]')
_LONGEST_NAME = 255  # bytes, on every usual file system

log = logging.getLogger(__name__)


class Run(NamedTuple):
    """What to run, where, and whether it may replace files that are not its own."""

    corpus: Corpus
    task: Task
    workers: Workers = Workers()
    progress: Progress | None = None
    overwrite: bool = False

    def outcomes(self, finish: Callable[[Recording, Alignment], Any], **how: Any) -> closing:
        corpus, task, workers, progress, _ = self
        return closing(run_corpus(corpus, task, workers, progress=progress, finish=finish, **how))


def save_to_file(run: Run, path: PathLike | None, format: Format) -> Rows:
    """All results in one file, or on standard output, in the corpus's order."""
    start, between, end = format.frame(several=not run.corpus.is_single)
    with (
        output_file(path, run.overwrite) as stream,
        run.outcomes(partial(_rendered, format)) as outcomes,
    ):
        is_begun = False
        for outcome in outcomes:
            if outcome.result is not None:
                stream.write((between if is_begun else start) + outcome.result[1])
                stream.flush()
                is_begun = True
            yield row_for(outcome)
        if not is_begun:
            raise Abandon
        stream.write(end)


def save_to_folder(
    run: Run, folder: PathLike, format: Format, dictionaries: Sequence[PathLike] = ()
) -> Rows:
    """A file for each recording, a report and a list of unknown words. Resumes an earlier run.

    `dictionaries` are those in use, which the list of unknown words must not replace.
    """
    from mintalign.tasks.corpus.stamps import stamped

    with closing(Journal(Path(folder, JOURNAL))) as journal:
        results = _Folder(Path(folder), journal, format, run.overwrite)
        stamps: dict[str, str] = {}
        for recording, stamp in stamped(run.corpus, run.task, format.name):
            if row := results.settled(recording, stamp):
                yield row
            else:
                stamps[recording.name] = stamp
        with run.outcomes(partial(_rendered, format), only=stamps, ordered=False) as outcomes:
            for outcome in outcomes:
                yield results.save(outcome, stamps.pop(outcome.name))
        results.summarise(run.corpus, dictionaries)
        journal.tidy()


def row_for(outcome: Outcome) -> Row:
    """The row of an outcome whose result, if it has one, starts with a row."""
    row: Row = outcome.result[0] if outcome.result else Row(outcome.name, "failed")
    doubts = outcome.doubts
    if row.status == "mismatch" and not (doubts or outcome.errors):
        doubts = (shortened(outcome.recording.label, outcome.recording),)
    messages = *outcome.errors, *(f"{each}: does not match its transcript" for each in doubts)
    return row._replace(status="failed" if outcome.errors else row.status, messages=messages)


def _rendered(format: Format, recording: Recording, alignment: Alignment) -> tuple[Row, bytes]:
    audio = recording.audio() if "audio" in format.takes else None
    return row_of(recording.name, alignment), format.body(recording.name, alignment, audio)


class _Folder:
    """A folder of results, with a journal of each file's contents, stamp and row."""

    def __init__(self, path: Path, journal: Journal, format: Format, overwrite: bool) -> None:
        self._path = path
        self._journal = journal
        self._format = format
        self._overwrite = overwrite
        self._unwritten: dict[str, Row] = {}

    def settled(self, recording: Recording, stamp: str) -> Row | None:
        """The row of a recording that need not or must not be run."""
        key = self._key(recording)
        if len(os.fsencode(key.rpartition("/")[2])) > _LONGEST_NAME:
            message = f"{recording.name}: the name is too long for a file"
            return self._not_written(Row(recording.name, "failed", messages=(message,)))
        if self._overwrite:
            return None
        entry, digest = self._journal.get(key), file_digest(f"{self._path}/{key}")
        if not self._journal.is_ours(key, digest):
            return self._kept(recording)
        if entry.get("stamp") != stamp:
            return None
        if entry["digests"][0] == digest:
            return self._row(recording)._replace(is_resumed=True)
        for draft in (self._path / key).parent.glob(f".{'[0-9a-f]' * 12}.part"):
            draft.unlink(missing_ok=True)  # the run was killed while it wrote this file
        return None

    def save(self, outcome: Outcome, stamp: str) -> Row:
        row = row_for(outcome)
        if outcome.result is None:
            return self._not_written(row)
        data = self._format.head.encode() + outcome.result[1]
        facts = {"stamp": None if outcome.errors else stamp, "row": row[1:-1]}
        is_written = self._write(
            self._key(outcome.recording), lambda: [data], self._overwrite, **facts
        )
        return row if is_written else self._kept(outcome.recording)

    def summarise(self, corpus: Corpus, dictionaries: Sequence[PathLike]) -> None:
        unknown: set[str] = set()

        def rows() -> Iterator[Row]:
            for recording in corpus:
                row = self._unwritten.get(recording.name) or self._row(recording)
                unknown.update(row.unknown)
                yield row

        if not self._write(REPORT, lambda: report_lines(rows()), self._overwrite):
            log.warning("%s", not_ours(self._path / REPORT))
        # This list is there to be corrected and used, so not even --overwrite replaces it then.
        words = self._path / UNKNOWN_WORDS
        if words.exists() and any(words.samefile(each) for each in dictionaries):
            return
        if unknown:
            self._write(UNKNOWN_WORDS, lambda: dictionary_lines(unknown), overwrite=False)
        elif self._journal.is_ours(UNKNOWN_WORDS, file_digest(words)):
            words.unlink(missing_ok=True)

    def _write(
        self, key: str, chunks: Callable[[], Iterable[bytes]], overwrite: bool, **facts: Any
    ) -> bool:
        """Whether the file could be replaced. It may have been edited while the task ran."""
        target = self._path / key
        before = file_digest(target)
        if not self._journal.is_ours(key, before):
            if not overwrite:
                return False
            before = NOTHING
        self._journal.put(key, digests=[digest_of(chunks()), before], **facts)
        with replacing(target) as draft, draft.open("wb") as file:
            file.writelines(chunks())
        return True

    def _key(self, recording: Recording) -> str:
        name = recording.name
        if isinstance(recording, DataEntry):  # an utterance id is no path
            name = _UNSAFE_IN_A_NAME.sub(lambda letter: f"%{ord(letter[0]):02X}", name)
        return name + self._format.suffix

    def _row(self, recording: Recording) -> Row:
        try:
            *facts, unknown, messages = self._journal.get(self._key(recording))["row"]
            return Row._make([recording.name, *facts, tuple(unknown), tuple(messages), False])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(self._path / JOURNAL, "is damaged; use --overwrite") from error

    def _kept(self, recording: Recording) -> Row:
        message = str(not_ours(self._path / self._key(recording)))
        return self._not_written(Row(recording.name, "kept", messages=(message,)))

    def _not_written(self, row: Row) -> Row:
        self._unwritten[row.name] = row
        return row
