"""Worker processes on this machine.

ProcessPoolExecutor cannot stop a worker in the middle of a search, and hangs if one is killed
while it sends a result. Here each worker has a pipe of its own, whose end is seen at once.
"""

import functools
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from mintalign.errors import MintalignError
from mintalign.tasks.corpus.pool import Function, Job

_TICK = 0.25  # seconds between reports of progress


class Processes:
    """A thread for each process hands it a job and waits for the answer."""

    def __init__(self, pipes: list[Connection], threads: ThreadPoolExecutor) -> None:
        self._count = len(pipes)
        self._threads = threads
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        for pipe in pipes:
            self._idle.put(pipe)
        # Every worker makes the same notes, such as that it is compiling.
        self._note = functools.lru_cache(maxsize=256)(logging.getLogger(__name__).log)

    def width(self) -> int:
        return self._count

    def submit(self, function: Function, job: Job) -> Future:
        return self._threads.submit(self._call, function, job)

    def _call(self, function: Function, job: Job) -> Any:
        pipe = self._idle.get()
        try:
            pipe.send((function, job.argument))
            while (message := pipe.recv())[0] != "result":
                if message[0] == "progress":
                    job.fraction_done = message[1]
                else:
                    self._note(*message[1])
            return message[1]
        except (EOFError, OSError) as error:
            cause = "a worker was killed, perhaps for lack of memory; try fewer --jobs"
            raise MintalignError(cause) from error
        finally:
            self._idle.put(pipe)


@contextmanager
def open_processes(task: Any, count: int) -> Iterator[Processes]:
    # A forked worker starts at once and shares the model's memory, but threads make forking unsafe.
    forks = sys.platform == "linux" and threading.active_count() == 1
    context: Any = multiprocessing.get_context("fork" if forks else "spawn")
    pipes: list[Connection] = []
    processes = []
    threads = ThreadPoolExecutor(count)
    try:
        for _ in range(count):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            arguments = task, theirs, pipes if forks else []
            process = context.Process(target=_serve, args=arguments, daemon=True)
            process.start()
            processes.append(process)
            theirs.close()
        yield Processes(pipes, threads)
    finally:
        for process in processes:
            process.kill()
        threads.shutdown(cancel_futures=True)
        for process in processes:
            process.join()


def _serve(task: Any, pipe: Connection, inherited: list[Connection]) -> None:
    """Answer jobs until the parent is gone. Ctrl-C is the parent's to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for other in inherited:
        other.close()
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)
    parent = _Parent(pipe)
    logger = logging.getLogger("mintalign")
    logger.handlers, logger.propagate = [parent], False
    logger.setLevel(logging.INFO)
    with suppress(EOFError, ConnectionError):
        while True:
            function, argument = pipe.recv()
            parent.send("result", function(task, argument, parent.progress))


class _Parent(logging.Handler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe = pipe
        self._last_sent = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("note", (record.levelno, record.getMessage()))

    def progress(self, fraction: float) -> None:
        if time.monotonic() > self._last_sent + _TICK:
            self.send("progress", fraction)

    def send(self, kind: str, value: Any) -> None:
        try:
            self._pipe.send((kind, value))
        except ConnectionError:
            sys.exit(1)
        self._last_sent = time.monotonic()
