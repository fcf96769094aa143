"""`mintalign spot`."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from mintalign.cli import options
from mintalign.cli.process import FAILED
from mintalign.cli.terminal import progress_bar
from mintalign.errors import InputError
from mintalign.formats.hits import DEFAULT_THRESHOLD, WRITERS, Found
from mintalign.formats.keywords import parse_keyword, read_keywords

if TYPE_CHECKING:
    from mintalign.tasks.corpus.pool import Workers
    from mintalign.tasks.corpus.run import Outcome

_FORMAT_OF_SUFFIX = {f".{name}": name for name in WRITERS if name != "table"} | {".txt": "table"}

log = logging.getLogger(__name__)


@click.command(
    "spot",
    epilog=options.examples(
        'mintalign spot talk.mp3 -k "climate change" -k Kaldi',
        "mintalign spot recordings/ --keywords words.txt -o hits.tsv",
        'mintalign spot recordings/ -k "Nguyen /W IH1 N/" -o grids/ --threshold 0.2',
    ),
)
@click.argument("audio", type=options.PATH)
@click.option(
    "--keyword",
    "-k",
    "typed",
    multiple=True,
    metavar="TEXT",
    help="A word or phrase, perhaps followed by its /phones/. May be repeated.",
)
@click.option(
    "--keywords",
    "lists",
    type=options.PATH,
    multiple=True,
    help="A file with one such keyword on each line.",
)
@click.option(
    "--threshold",
    type=options.Number(0, 1),
    default=DEFAULT_THRESHOLD,
    show_default=True,
    metavar="SCORE",
    help="The least score of a hit. 0 lists all candidates.",
)
@click.option(
    "--output",
    "-o",
    metavar="PATH",
    help="A file, whose ending gives the format, or a folder for TextGrids.  [default: print]",
)
@click.option(
    "--format",
    "-f",
    type=click.Choice(list(WRITERS), case_sensitive=False),
    metavar="NAME",
    help=f"One of {', '.join(WRITERS)}.",
)
@options.overwrite_option
@options.model_options
@options.dictionary_option
@options.encoding_option
@options.corpus_options
@options.worker_options
def command(
    audio: Path,
    typed: tuple[str, ...],
    lists: tuple[Path, ...],
    threshold: float,
    output: str | None,
    format: str | None,
    overwrite: bool,
    model: options.ModelChoice,
    dictionaries: tuple[Path, ...],
    encoding: str,
    reading: dict[str, Any],
    workers: "Workers",
) -> int:
    """Find where words and phrases are said, with no transcript.

    AUDIO is a recording, a folder of them, or a Kaldi data directory. A hit's score is roughly the
    chance that it is right. The exit status is 1 if any recording failed.
    """
    if not typed and not lists:
        raise click.UsageError("Name a keyword with -k, or a file of them with --keywords.")
    if files := [text for text in typed if text.endswith(".txt") and Path(text).is_file()]:
        raise click.UsageError(f"{files[0]} is a file; pass it with --keywords, not -k.")
    keywords = [each for path in lists for each in read_keywords(path, encoding)]
    keywords += map(parse_keyword, typed)

    from mintalign.loading.lexicon import load_lexicon
    from mintalign.tasks.corpus.find import find_corpus
    from mintalign.tasks.corpus.run import run_corpus
    from mintalign.tasks.spot import Spotter

    corpus = find_corpus(audio, encoding=encoding, **reading)
    output = None if output in ("-", "") else output
    format, is_folder = _destination(output, format, corpus.is_single)
    loaded = model.load()
    lexicon = load_lexicon(dictionaries, loaded, encoding=encoding)
    spotter = Spotter(keywords, loaded, lexicon, threshold=threshold)
    counts: Counter[str] = Counter()
    with (
        progress_bar("Spotting") as advance,
        closing(run_corpus(corpus, spotter, workers, progress=advance)) as outcomes,  # type: ignore[type-var]
    ):
        results = _results(outcomes, counts)
        if output and is_folder:
            _write_each(results, Path(output), overwrite, counts)
        else:
            _write((found for _, found in results), output, format, overwrite)
    log.info(
        "Hits: %s. Keywords: %s. Recordings: %s%s.",
        *(f"{count:,}" for count in (counts["hits"], len(spotter.keywords), counts["searched"])),
        f", and {counts['failed']:,} failed" if counts["failed"] else "",
    )
    if counts["searched"] and not counts["hits"] and threshold > 0:
        log.info("--threshold 0 lists the doubtful candidates too.")
    return FAILED if counts["failed"] else 0


def _destination(output: str | None, format: str | None, is_single: bool) -> tuple[str, bool]:
    """The format, and whether `output` is a folder with a TextGrid for each recording."""
    from mintalign.tasks.corpus.journal import is_device

    if output is None or is_device(output):
        format = format or "table"
    elif output.endswith(("/", "\\")) or Path(output).is_dir():
        if format not in (None, "textgrid"):
            raise click.UsageError(f"{output} is a folder; --format {format} makes one file.")
        return "textgrid", True
    elif not (format := format or _FORMAT_OF_SUFFIX.get(Path(output).suffix.lower())):
        endings = ".tsv, .csv, .json, .txt, .TextGrid"
        raise click.UsageError(f"{output} has none of the endings {endings} or /; add --format.")
    if format != "textgrid" or is_single:
        return format, False
    if output is None or is_device(output) or Path(output).suffix.lower() == ".textgrid":
        raise click.UsageError("A TextGrid holds one recording; give -o a folder.")
    return format, True


def _results(outcomes: Iterable["Outcome"], counts: Counter[str]) -> Iterator[tuple[str, Found]]:
    """Each recording's name and hits. Those that failed are reported and left out."""
    from mintalign.tasks.corpus.recordings import DataEntry
    from mintalign.tasks.corpus.speech import shortened

    for outcome in outcomes:
        for error in outcome.errors:
            log.error("%s", error)
        counts["failed" if outcome.errors else "searched"] += 1
        if not outcome.errors:
            hits, duration = outcome.result
            counts["hits"] += len(hits)
            file = shortened(outcome.recording.label, outcome.recording)
            is_id = isinstance(outcome.recording, DataEntry)  # an utterance id is no path
            name = quote(outcome.name, safe="") if is_id else outcome.name
            yield name, Found(file, duration, hits)


def _write(results: Iterable[Found], path: Path | str | None, format: str, overwrite: bool) -> None:
    from mintalign.tasks.corpus.journal import output_file

    with output_file(path, overwrite) as stream:
        for text in WRITERS[format](results):
            stream.write(text.encode(errors="backslashreplace"))


def _write_each(
    results: Iterable[tuple[str, Found]], folder: Path, overwrite: bool, counts: Counter[str]
) -> None:
    for name, found in results:
        try:
            _write([found], folder / f"{name}.TextGrid", "textgrid", overwrite)
        except InputError as error:
            log.error("%s", error)
            counts["failed"] += 1
