"""How each of our programs starts and ends: threads, messages, signals and exit status."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from mintalign.cli.terminal import show_notes
from mintalign.errors import MintalignError

FAILED = 1
MISMATCH = 3
INTERRUPTED = 130
PIPE_CLOSED = 141

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

log = logging.getLogger(__name__)


def run(program: Callable[[], int | None]) -> NoReturn:
    """Run `program` as the whole process. Call this before anything imports NumPy."""
    # Each job is a process, so threads inside BLAS would multiply --jobs.
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    # Imports and dictionaries make many objects and little garbage.
    gc.set_threshold(100_000, 20, 100)
    # Unwinding removes drafts and stops workers, which the default action would leave behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    show_notes()
    status = exit_status(program)
    gc.freeze()  # spares the collections at exit
    sys.exit(status)


def exit_status(program: Callable[[], int | None]) -> int:
    """Run `program`, and turn each error that a user can cause into one line and a status."""
    try:
        status = program() or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        log.info("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return PIPE_CLOSED
    except MintalignError as error:
        log.error("%s", error)
        return FAILED
    except OSError as error:
        log.error("%s: %s", error.filename or "output", error.strerror or error)
        _abandon_output()
        return FAILED
    except MemoryError:
        log.error("out of memory; try fewer --jobs or a smaller --memory")
        return FAILED
    return status


def _abandon_output() -> None:
    """Python flushes standard output again at exit, and would report the same error twice."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
