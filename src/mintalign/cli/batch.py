"""Writing a corpus's alignments where the options say, and telling people how it went."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import click

from mintalign.cli.options import KALDI_FORMAT, OutputChoice
from mintalign.cli.process import FAILED, MISMATCH
from mintalign.cli.terminal import progress_bar
from mintalign.formats.audio import Audio
from mintalign.formats.outputs import FORMATS, Format, format_of
from mintalign.results import Alignment
from mintalign.tasks.corpus import saving
from mintalign.tasks.corpus.journal import is_device, output_file
from mintalign.tasks.corpus.pool import Workers
from mintalign.tasks.corpus.recordings import Corpus
from mintalign.tasks.corpus.report import Row, Rows, dictionary_lines, report_lines, unknown_words
from mintalign.tasks.corpus.speech import Task

_WORDS_SHOWN = 12

log = logging.getLogger(__name__)


def write_alignments(
    corpus: Corpus,
    task: Task,
    output: OutputChoice,
    workers: Workers,
    *,
    doing: str = "Aligning",
    dictionaries: Sequence[Path] = (),
) -> int:
    """Run the task, write its results, report on them, and return the exit status."""
    tally = _Tally()
    is_folder = _is_folder(output, corpus.is_single)
    with ExitStack() as stack:
        report, word_list = (
            path and stack.enter_context(output_file(path, output.overwrite))
            for path in (output.report, output.unknown_words)
        )
        kept: dict[str, Row] = {}
        with progress_bar(doing) as advance:
            run = saving.Run(corpus, task, workers, advance, output.overwrite)
            for row in stack.enter_context(closing(_saved(run, output, is_folder, dictionaries))):
                tally.add(row)
                if report:
                    kept[row.name] = row
        if report:
            report.writelines(report_lines(kept[recording.name] for recording in corpus))
        if word_list:
            word_list.writelines(dictionary_lines(tally.unknown))
    folder = Path(output.path) if output.path and is_folder and not corpus.is_single else None
    folder = None if output.format == KALDI_FORMAT else folder
    tally.show_unknown(output.unknown_words or _own_word_list(folder, tally.unknown))
    if not corpus.is_single:
        tally.show_summary(output.report or (folder and folder / saving.REPORT))
    return tally.exit_status()


def write_alignment(
    name: str, alignment: Alignment, output: OutputChoice, audio: Audio | None = None
) -> None:
    """Write one result that was made outside a corpus run."""
    path, format = _single_file(name, output)
    with output_file(path, output.overwrite) as stream:
        stream.write(format.head.encode() + format.body(name, alignment, audio))


def _saved(
    run: saving.Run, output: OutputChoice, is_folder: bool, dictionaries: Sequence[Path]
) -> Rows:
    if output.format == KALDI_FORMAT:
        from mintalign.tasks.corpus.kaldi_directory import save_to_alignment_directory

        if output.path is None:
            raise click.UsageError("--format kaldi needs -o, the alignment directory to write.")
        return save_to_alignment_directory(run, output.path)
    if run.corpus.is_single:
        return saving.save_to_file(run, *_single_file(next(iter(run.corpus)).name, output))
    format = _format(output, is_folder)
    if is_folder and output.path:
        return saving.save_to_folder(run, output.path, format, dictionaries)
    if format.joins is None:
        raise click.UsageError(f"A {format.name} file holds one recording; give -o a folder.")
    return saving.save_to_file(run, output.path, format)


def _is_folder(output: OutputChoice, is_single: bool) -> bool:
    if output.path is None or is_device(output.path):
        return False
    if output.path.endswith(("/", "\\")) or Path(output.path).is_dir():
        return True
    return not (is_single or format_of(output.path) or Path(output.path).is_file())


def _single_file(name: str, output: OutputChoice) -> tuple[Path | None, Format]:
    is_folder = _is_folder(output, is_single=True)
    format = _format(output, is_folder)
    if output.path is None:
        return None, format
    return Path(output.path, name + format.suffix) if is_folder else Path(output.path), format


def _format(output: OutputChoice, is_folder: bool) -> Format:
    if output.format in FORMATS:
        return FORMATS[output.format]
    if output.format is not None:
        raise click.UsageError(f"--format {output.format} is for aligning a data directory.")
    if output.path is None or is_device(output.path):
        return FORMATS["table"]
    if format := FORMATS["textgrid"] if is_folder else format_of(output.path):
        return format
    suffixes = ", ".join(dict.fromkeys(each.suffix for each in FORMATS.values()))
    raise click.UsageError(f"{output.path} has none of the endings {suffixes}; add --format.")


def _own_word_list(folder: Path | None, unknown: set[str]) -> Path | None:
    """The folder's list of unknown words, unless it was left as someone had corrected it."""
    if folder is None or not (path := folder / saving.UNKNOWN_WORDS).is_file():
        return None
    return path if path.read_bytes() == b"".join(dictionary_lines(unknown)) else None


class _Tally:
    def __init__(self) -> None:
        self.unknown: set[str] = set()
        self._statuses: Counter[str] = Counter()
        self._resumed = 0
        self._duration = 0.0
        self._started = time.monotonic()

    def add(self, row: Row) -> None:
        self.unknown.update(row.unknown)
        self._statuses[row.status] += 1
        self._resumed += row.is_resumed
        self._duration += row.duration or 0.0
        for message in row.messages:
            if row.status == "mismatch":
                log.warning("mismatch: %s", message)
            else:
                log.error("%s", message)

    def show_unknown(self, listed_in: Path | None) -> None:
        if not self.unknown:
            return
        words = unknown_words(sorted(self.unknown))
        count = _counted(len(words), "word")
        if listed_in is None and len(self.unknown) <= _WORDS_SHOWN:
            log.info("The dictionary lacks %s. To correct these, save them for --dict:", count)
            for line in sorted(self.unknown):
                log.info("  %s", line.replace("\t", "  "))
            return
        some = ", ".join(words[:_WORDS_SHOWN]) + (", ..." if len(words) > _WORDS_SHOWN else "")
        log.info("The dictionary lacks %s: %s", count, some)
        if listed_in is None:
            log.info("--unknown-words FILE lists them with the pronunciations that were used.")
        else:
            log.info("To correct their pronunciations, edit %s and pass it as --dict.", listed_in)

    def show_summary(self, report: Path | None) -> None:
        counts = [f"{self._statuses['ok']:,} ok"]
        for status, words in ("mismatch",) * 2, ("failed",) * 2, ("kept", "not overwritten"):
            if self._statuses[status]:
                counts.append(f"{self._statuses[status]:,} {words}")
        log.info(
            "%s, %s of audio, in %s: %s%s.",
            _counted(self._statuses.total(), "recording"),
            _length(self._duration),
            _length(time.monotonic() - self._started),
            ", ".join(counts),
            f" ({self._resumed:,} already done)" if self._resumed else "",
        )
        if report is not None:
            log.info("Report: %s", report)

    def exit_status(self) -> int:
        if self._statuses["failed"] or self._statuses["kept"]:
            return FAILED
        return MISMATCH if self._statuses["mismatch"] else 0


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _length(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
