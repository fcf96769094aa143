"""What people see: notes and progress bars on standard error, tables on standard output."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from mintalign.formats.table import printable

_PATIENCE = 1.0  # seconds of work before a bar is worth drawing


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, because a progress bar takes over sys.stderr while it is drawn.
        print(label + printable(record.getMessage()), file=sys.stderr)


def show_notes() -> None:
    """Print the library's log on standard error, a line for each record."""
    logger = logging.getLogger("mintalign")
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # It logs tracebacks for a lost connection, which is then reported in a line of our own.
    logging.getLogger("distributed.client").disabled = True


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. Only long work on a terminal draws a bar."""
    due = time.monotonic() + _PATIENCE if sys.stderr.isatty() else float("inf")
    draw: Callable[[float], None] | None = None

    def advance(fraction: float) -> None:
        nonlocal draw
        if draw is None and time.monotonic() > due:
            draw = stack.enter_context(_drawn_bar(description))
        if draw is not None:
            draw(fraction)

    with ExitStack() as stack:
        yield advance


@contextmanager
def _drawn_bar(description: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),
    )
    with bar:
        task = bar.add_task(escape(printable(description)), total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)
