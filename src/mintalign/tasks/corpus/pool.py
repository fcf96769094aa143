"""Where a task's work runs: in this process, in processes of our own, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from mintalign.tasks.utterance import Progress

Function: TypeAlias = Callable[[Any, Any, Progress], Any]  # (task, argument, progress)

_TICK = 0.25  # seconds


@dataclass(frozen=True)
class Workers:
    """`jobs` processes on this machine (by default, one a core), or the Dask `scheduler`'s."""

    jobs: int | None = None
    scheduler: str | None = None


@dataclass
class Job:
    """`weight` is its share of the whole run. `tag` stays here, for whoever takes the result."""

    argument: Any
    weight: float
    tag: Any
    fraction_done: float = 0.0


class Executor(Protocol):
    """Each of its workers holds the task."""

    def width(self) -> int:
        """How many jobs can run at once."""

    def submit(self, function: Function, job: Job) -> Future: ...


class Pool:
    """Runs functions of one task, here if it has no executor, and keeps count of progress."""

    def __init__(self, task: Any, executor: Executor | None, progress: Progress) -> None:
        self._task = task
        self._executor = executor
        self._progress = progress
        self._done = 0.0

    def map(
        self, function: Function, jobs: Iterable[Job], *, ordered: bool
    ) -> Iterator[tuple[Job, Any]]:
        """Yield each job with its result. Takes jobs only as there is room, so memory is flat."""
        results: Iterator[tuple[Job, Any]]
        if self._executor is None:
            results = ((job, self._run_here(function, job)) for job in jobs)
        else:
            results = self._run_elsewhere(self._executor, function, iter(jobs), ordered)
        for job, result in results:
            self._done += job.weight
            self._progress(self._done)
            yield job, result

    def _run_here(self, function: Function, job: Job) -> Any:
        def progress(fraction: float) -> None:
            self._progress(self._done + fraction * job.weight)

        return function(self._task, job.argument, progress)

    def _run_elsewhere(
        self, executor: Executor, function: Function, jobs: Iterator[Job], ordered: bool
    ) -> Iterator[tuple[Job, Any]]:
        pending: dict[Future, Job] = {}
        while True:
            running = [future for future in pending if not future.done()]
            first = next(iter(pending), None)
            ready = [future for future in pending if future not in running]
            ready = [future for future in ready if future is first] if ordered else ready
            width = executor.width()
            has_room = len(running) < 2 * width and len(pending) < 16 * width
            if ready:
                yield pending.pop(ready[0]), ready[0].result()
            elif has_room and (job := next(jobs, None)):
                pending[executor.submit(function, job)] = job
            elif pending:
                wait(running, _TICK, FIRST_COMPLETED)
                under_way = sum(job.weight * job.fraction_done for job in pending.values())
                self._progress(self._done + under_way)
            else:
                return


def job_count(workers: Workers) -> int:
    if workers.jobs is not None:
        return workers.jobs
    # Slurm and taskset allow fewer cores than the machine has.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_pool(task: Any, workers: Workers, most: int, progress: Progress) -> Iterator[Pool]:
    """`most` is the number of jobs that the work can be divided into."""
    count = min(job_count(workers), most)
    if workers.scheduler is not None:
        from mintalign.tasks.corpus.cluster import open_cluster

        with open_cluster(task, workers.scheduler) as cluster:
            yield Pool(task, cluster, progress)
    elif count > 1:
        from mintalign.tasks.corpus.processes import open_processes

        with open_processes(task, count) as processes:
            yield Pool(task, processes, progress)
    else:
        yield Pool(task, None, progress)
