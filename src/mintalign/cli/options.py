"""The options that several commands share. Each is a decorator for a click command."""

import codecs
import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from mintalign.formats.outputs import FORMATS
from mintalign.search.options import ALGORITHMS, SearchOptions

if TYPE_CHECKING:
    from mintalign.loading.model import Model
    from mintalign.tasks.corpus.pool import Workers

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

# The readers say what is wrong with a path, in the same words as from Python.
PATH = click.Path(path_type=Path, readable=False)


def examples(*commands: str) -> str:
    """The closing part of a `--help`."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)


def bundle(name: str, make: Callable[..., Any], **options: Decorator) -> Decorator:
    """Add `options`, each under its parameter's name, and pass `name=make(...)` in their place."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def bundled(**values: Any) -> Any:
            made = make(**{key: values.pop(key) for key in options})
            return function(**values, **{name: made})

        decorated: Callable[..., Any] = bundled
        for option in reversed(options.values()):
            decorated = option(decorated)
        return decorated

    return decorate


class Number(click.FloatRange):
    """A float in a range. Click's own lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def byte_size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *(?:([kmgt])i?)?b?", text.strip().lower())
    if match is None:
        raise ValueError(f"{text} is not a size such as 500M or 2G.")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def _encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        raise ValueError(f"{name} is not an encoding such as utf-16, cp1252 or gbk.") from None
    return name


@dataclass(frozen=True)
class ModelChoice:
    """The arguments of `load_model`."""

    path: Path | None = None
    configs: tuple[Path, ...] = ()
    hmm_list: Path | None = None
    sample_rate: int | None = None

    def load(self) -> "Model":
        from mintalign.loading.model import load_model

        return load_model(
            self.path, configs=self.configs, hmm_list=self.hmm_list, sample_rate=self.sample_rate
        )


model_options = bundle(
    "model",
    lambda model, **others: ModelChoice(model, **others),
    model=click.option(
        "--model",
        "-m",
        type=PATH,
        help="A Kaldi experiment directory, an HTK model or an MFA archive.  [default: English]",
    ),
    configs=click.option(
        "--config",
        "configs",
        type=PATH,
        multiple=True,
        help="Feature settings that are not beside the model: mfcc.conf or an HTK configuration.",
    ),
    hmm_list=click.option("--hmm-list", type=PATH, help="An HTK model's list of HMMs."),
    sample_rate=click.option(
        "--sample-rate",
        type=click.IntRange(min=1),
        metavar="HZ",
        help="The model's own rate, if its files do not say. Audio of any rate is resampled.",
    ),
)

dictionary_option = click.option(
    "--dict",
    "-d",
    "dictionaries",
    type=PATH,
    multiple=True,
    help="A pronouncing dictionary or a Kaldi lang directory. Repeat it to add words.",
)

encoding_option = click.option(
    "--encoding",
    type=_encoding,
    default="utf-8",
    show_default=True,
    metavar="NAME",
    help="The encoding of the text files to read.",
)

channel_option = click.option(
    "--channel",
    type=click.IntRange(min=1),
    callback=lambda _context, _parameter, number: None if number is None else number - 1,
    metavar="N",
    help="Listen to one channel; 1 is the left.  [default: mix them]",
)


def _search_options(**chosen: Any) -> SearchOptions:
    return SearchOptions(**{name: value for name, value in chosen.items() if value is not None})


search_options = bundle(
    "search",
    _search_options,
    algorithm=click.option(
        "--algorithm",
        type=click.Choice(ALGORITHMS, case_sensitive=False),
        metavar="NAME",
        help=f"One of {', '.join(ALGORITHMS)}.  [default: {SearchOptions.algorithm}]",
    ),
    beam=click.option(
        "--beam",
        type=Number(min=0, min_open=True),
        metavar="WIDTH",
        help="Prune, trading the guarantee of the best path for speed. Widens if no path ends.",
    ),
    memory=click.option(
        "--memory",
        type=byte_size,
        metavar="SIZE",
        help=f"The search's budget in each job.  [default: {SearchOptions.memory >> 20}M]",
    ),
    theta=click.option(
        "--theta",
        type=click.IntRange(min=1),
        metavar="TOKENS",
        help="Queue size past which MINT-LS and MINT-LS+ contain the queue.",
    ),
    delta=click.option(
        "--delta",
        type=click.IntRange(min=0),
        metavar="FRAMES",
        help="Span of the queue at which MINT-LS+ turns best-first again.",
    ),
)


def _workers(jobs: int | None, scheduler: str | None) -> "Workers":
    from mintalign.tasks.corpus.pool import Workers

    return Workers(jobs, scheduler)


worker_options = bundle(
    "workers",
    _workers,
    jobs=click.option(
        "--jobs",
        "-j",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="How many processes to run.  [default: one a core]",
    ),
    scheduler=click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on a Dask cluster: its scheduler's address, or its .json scheduler file.",
    ),
)

KALDI_FORMAT = "kaldi"


@dataclass(frozen=True)
class OutputChoice:
    """`path` stays text, since a slash at its end asks for a folder. None is standard output."""

    path: str | None = None
    format: str | None = None
    overwrite: bool = False
    report: Path | None = None
    unknown_words: Path | None = None


overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace even files that were edited or are not mintalign's own, and reuse no results.",
)


def _destination(*more_formats: str) -> dict[str, Decorator]:
    return {
        "path": click.option(
            "--output",
            "-o",
            "path",
            metavar="PATH",
            callback=lambda _context, _parameter, path: None if path in ("-", "") else path,
            help="A file, whose ending gives the format, or a folder.  [default: print a table]",
        ),
        "format": click.option(
            "--format",
            "-f",
            type=click.Choice([*FORMATS, *more_formats], case_sensitive=False),
            metavar="NAME",
            help=f"One of {', '.join([*FORMATS, *more_formats])}.  [default in a folder: textgrid]",
        ),
        "overwrite": overwrite_option,
    }


_report_option = click.option(
    "--report",
    type=PATH,
    help="Write a table here, with a row for each recording: its status and any fault.",
)

# For one result, for a corpus of them, and for a corpus with transcripts.
file_output_options = bundle("output", OutputChoice, **_destination())
output_options = bundle("output", OutputChoice, **_destination(), report=_report_option)
aligned_output_options = bundle(
    "output",
    OutputChoice,
    **_destination(KALDI_FORMAT),
    report=_report_option,
    unknown_words=click.option(
        "--unknown-words",
        type=PATH,
        help="List the words that the dictionary lacks here, to correct and pass as --dict.",
    ),
)

# Keyword arguments for find_corpus.
corpus_options = bundle(
    "reading",
    dict,
    channel=channel_option,
    speaker_a_file=click.option(
        "--speaker-per-file",
        "speaker_a_file",
        is_flag=True,
        help="Take each recording as a speaker of its own.  [default: a folder is a speaker]",
    ),
    stored_features=click.option(
        "--use-feats",
        "stored_features",
        is_flag=True,
        help="Read a data directory's feats.scp even if it has a wav.scp.",
    ),
)
