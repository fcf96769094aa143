"""Run the benchmarks and print a Markdown table: `python -m benchmarks --help`."""

import importlib
import pkgutil
import tempfile
from pathlib import Path

import click

from benchmarks.harness import Inputs, Row, Unavailable, Usage
from mintalign.tasks.warm_up import compile_search

_FOLDER = Path(__file__).parent
_HEADER = ("Work", "Peer", "Ours", "Peer's", "Speed", "Target", "Memory, ours/peer's", "Answers")
_PATH = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command()
@click.argument("topics", nargs=-1)
@click.option("--shared", type=_PATH, default=_FOLDER.parents[1] / "shared")
@click.option("--corpus", type=_PATH, help="LibriSpeech test-clean as .flac beside .txt.")
@click.option("--quick", is_flag=True, help="Cut the slow rows short.")
def main(topics: tuple[str, ...], shared: Path, corpus: Path | None, quick: bool) -> None:
    """Time TOPICS (modules of this folder; all by default) beside their peers."""
    compile_search()
    print(_line(_HEADER), _line(("---",) * len(_HEADER)), sep="\n")
    names = [module.name for module in pkgutil.iter_modules([str(_FOLDER)])]
    for name in topics or [name for name in names if name != "__main__"]:
        rows = getattr(importlib.import_module(f"benchmarks.{name}"), "rows", lambda _: ())
        with tempfile.TemporaryDirectory() as scratch:
            speech = corpus or shared / "speech/librispeech-55min"
            try:
                for row in rows(Inputs(shared, speech, Path(scratch), quick)):
                    print(_line(_cells(row)), flush=True)
            except Unavailable as reason:
                click.echo(f"{name}: left out, as {reason}", err=True)


def _cells(row: Row) -> tuple[str, ...]:
    ours, theirs = row.ours, row.theirs
    speed = f"{theirs.cpu / ours.cpu:.3g}x" if ours and theirs else ""
    memory = " / ".join(
        f"{each.peak_mb:.0f} MB" for each in (ours, theirs) if each and each.peak_mb
    )
    target = f"{row.target:g}x" if row.target else ""
    times = _seconds(ours), _seconds(theirs)
    return row.work, row.peer, *times, speed, target, memory, row.agreement


def _seconds(usage: Usage | None) -> str:
    if usage is None:
        return ""
    return f"{usage.cpu * 1000:.3g} ms" if usage.cpu < 0.1 else f"{usage.cpu:.3g} s"


def _line(cells: tuple[str, ...]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
