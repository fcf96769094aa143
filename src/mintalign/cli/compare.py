"""`mintalign compare`."""

import logging
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from mintalign.cli import options
from mintalign.cli.process import FAILED
from mintalign.errors import MintalignError

_PLOT_FORMATS = ("png", "svg", "pdf")
_ERRORS_SHOWN = 10

log = logging.getLogger(__name__)


def _scale_option(name: str, default: str, *, may_be_zero: bool = False) -> options.Decorator:
    number = options.Number(0, 1_000_000, min_open=not may_be_zero)
    text = f"As the aligners had it.  [default: {default}]"
    return click.option(name, type=number, metavar="X", help=text)


@click.command(
    "compare",
    short_help="Show where two sets of alignments differ, and which is better.",
    epilog=options.examples(
        "mintalign compare aligned/ corrected/ --plot differences.png",
        "mintalign compare exp/tri2b_ali exp/tri2b_exact --data data/train -d data/lang",
        "mintalign compare hvite.mlf ours.mlf -o comparison.json",
    ),
)
@click.argument("a", type=options.PATH)
@click.argument("b", type=options.PATH)
@click.option(
    "--output",
    "-o",
    metavar="PATH",
    help="Write every utterance's figures here as JSON; - prints them in place of the table.",
)
@click.option("--plot", type=options.PATH, help="Draw the differences in a .png, .svg or .pdf.")
@click.option(
    "--worst",
    type=click.IntRange(min=0),
    default=10,
    show_default=True,
    metavar="N",
    help="How many utterances the table lists.",
)
@options.overwrite_option
@options.model_options
@options.dictionary_option
@options.encoding_option
@click.option("--data", type=options.PATH, help="Rescore on this audio or Kaldi data directory.")
@click.option("--features", metavar="RSPECIFIER", help="Rescore on the aligners' own features.")
@click.option(
    "--text",
    type=options.PATH,
    help="A Kaldi text file, to name the words of Kaldi alignments.  [default: that of --data]",
)
@_scale_option("--acoustic-scale", "0.1; 1 with an HTK model")
@_scale_option("--transition-scale", "1", may_be_zero=True)
@_scale_option("--self-loop-scale", "0.1", may_be_zero=True)
@_scale_option("--boost-silence", "1")
def command(
    a: Path,
    b: Path,
    output: str | None,
    plot: Path | None,
    worst: int,
    overwrite: bool,
    model: options.ModelChoice,
    dictionaries: tuple[Path, ...],
    **settings: Any,
) -> int:
    """Show where two sets of alignments differ, and which is the better path.

    A and B are each a Kaldi alignment directory or archive, a CTM, a TextGrid, JSON, an HTK label
    file or MLF, or a folder of such files. With --data or --features, paths that differ are scored
    under the model, which tells search errors from ties.

    The exit status is 1 if anything could not be read or scored, and 0 however much they differ.
    """
    from mintalign.cli.terminal import progress_bar
    from mintalign.tasks.compare.comparison import compare
    from mintalign.tasks.compare.report import comparison_json, comparison_table
    from mintalign.tasks.corpus.journal import output_file

    plot_format = plot and _plot_format(plot)
    given = {name: value for name, value in settings.items() if value is not None}
    with ExitStack() as stack:
        document, picture = (
            path and stack.enter_context(output_file(path, overwrite)) for path in (output, plot)
        )
        with progress_bar("Comparing") as advance:
            found = compare(a, b, _chosen(model, a, b), dictionaries, progress=advance, **given)
        if document:
            document.write(comparison_json(found).encode(errors="replace"))
        if picture and plot_format:
            from mintalign.tasks.compare.plot import save_plot

            save_plot(found, picture, plot_format)
    if output != "-":
        print(comparison_table(found, worst), end="")
    for error in found.errors[:_ERRORS_SHOWN]:
        log.error("%s", error)
    if len(found.errors) > _ERRORS_SHOWN:
        log.info("There are %d errors in all; the JSON lists them.", len(found.errors))
    return FAILED if found.errors else 0


def _chosen(model: options.ModelChoice, *sides: Path) -> Any:
    """None leaves the choice to the sides. --config alone belongs to an alignment directory."""
    if model == options.ModelChoice():
        return None
    directory = next((side for side in sides if (side / "final.mdl").exists()), None)
    return options.ModelChoice(**{**vars(model), "path": model.path or directory}).load()


def _plot_format(path: Path) -> str:
    if (format := path.suffix[1:].lower()) not in _PLOT_FORMATS:
        raise click.UsageError(f"--plot {path} must end in .png, .svg or .pdf.")
    if find_spec("matplotlib") is None:
        raise MintalignError("--plot needs matplotlib: pip install 'mintalign[plot]'")
    return format
