"""Workers on a Dask cluster. They must see the recordings at the same paths as the client does."""

import logging
import pickle
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mintalign.errors import InputError, MintalignError
from mintalign.tasks.corpus.pool import Function, Job

try:
    import distributed
except ImportError as error:
    raise MintalignError("--scheduler needs Dask: install mintalign's `dask` extra") from error

_RECOUNT = 2.0  # seconds between counts of the workers, which may come and go

log = logging.getLogger(__name__)


class _Holder(distributed.WorkerPlugin):
    """Carries the task once to each worker, also to one that joins or restarts later."""

    def __init__(self, task: Any) -> None:
        self.name = f"mintalign-{uuid.uuid4().hex}"
        self._pickled = pickle.dumps(task, pickle.HIGHEST_PROTOCOL)
        self._tasks: dict[int, Any] = {}

    def setup(self, worker: distributed.Worker) -> None:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)

    def task(self) -> Any:
        """A task keeps work arrays and caches, so each thread has its own."""
        thread = threading.get_ident()
        if thread not in self._tasks:
            self._tasks[thread] = pickle.loads(self._pickled)
        return self._tasks[thread]


class Cluster:
    def __init__(self, client: distributed.Client, holder: str) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._holder = holder
        self._threads: int | None = None
        self._counted = -_RECOUNT

    def width(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT:
            threads = sum(self._client.nthreads().values())
            if threads == 0 and self._threads != 0:
                log.info("Waiting for workers to join the cluster.")
            self._threads, self._counted = threads, time.monotonic()
        # Twice as many jobs in flight hide the round trip through the scheduler.
        return 2 * (self._threads or 1)

    def submit(self, function: Function, job: Job) -> Future:
        # Pickled here, or Dask would search the argument for futures and rebuild its tuples.
        call = pickle.dumps((function, job.argument), pickle.HIGHEST_PROTOCOL)
        return self._executor.submit(_call, self._holder, call)


def _call(holder: str, call: bytes) -> Any:
    plugin: Any = distributed.get_worker().plugins[holder]
    function, argument = pickle.loads(call)
    return function(plugin.task(), argument, lambda _: None)


@contextmanager
def open_cluster(task: Any, address: str) -> Iterator[Cluster]:
    """`address` is a scheduler's, or the path of the .json file that it wrote."""
    if address.endswith(".json") and not Path(address).is_file():
        raise InputError(address, "No such file or directory")
    where = {"scheduler_file" if address.endswith(".json") else "address": address}
    try:
        client = distributed.Client(**where, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(address, f"is not a Dask scheduler that answers ({error})") from error
    holder = _Holder(task)
    try:
        client.register_plugin(holder)
        client.forward_logging("mintalign")
        yield Cluster(client, holder.name)
    except distributed.KilledWorker as error:
        cause = "one batch killed several workers in a row, perhaps for lack of memory"
        raise InputError(address, cause) from error
    except (CancelledError, distributed.comm.CommClosedError) as error:
        raise InputError(address, "the connection to the scheduler was lost") from error
    except ModuleNotFoundError as error:
        raise InputError(address, f"the cluster lacks the package {error.name}") from error
    finally:
        with suppress(OSError, KeyError, ValueError, RuntimeError):
            client.unregister_worker_plugin(holder.name)
            client.unforward_logging("mintalign")
        client.close()
