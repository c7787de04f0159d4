"""Where campaigns and archives run: on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from multiprocessing.connection import Connection

from threadpoolctl import threadpool_limits

from seaglint.errors import SeaglintError, redact, require

CONNECT_S = 10
FIRST_WORKER_S = 60


def executor(workers: int | None, scheduler: str | None, job_bytes: float = 1) -> AbstractContextManager[Executor]:
    """Dask's executor if there is a scheduler, else a process pool. An error in the context abandons running jobs.

    By default the pool has a process for each core, or as many as there is memory for.
    """
    if scheduler is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return _local(workers or max(min(cores, int(memory / job_bytes)), 1))
    if workers is not None:
        raise SeaglintError("give --workers or --scheduler, not both: a Dask cluster has its own workers")
    return _cluster(scheduler)


@contextmanager
def _local(workers: int) -> Iterator[Executor]:
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(lifeline,))
    try:
        yield pool
    except BrokenProcessPool:
        raise SeaglintError("a worker process died, perhaps for lack of memory: try fewer --workers") from None
    except BaseException:
        held.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        held.close()
        lifeline.close()


def _start_worker(lifeline: Connection) -> None:
    """Keep to one core, leave Ctrl-C to the parent, and end when the parent lets go or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        lifeline.poll(None)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"  # for libraries that load later
    threadpool_limits(1)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    distributed = require("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SeaglintError(redact(f"no Dask scheduler answers at {address}: {error}")) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_S)
        except TimeoutError:
            raise SeaglintError(redact(f"the Dask scheduler at {address} has no workers")) from None
        try:
            yield client.get_executor(pure=False)
        except distributed.KilledWorker:
            raise SeaglintError("a job killed its Dask workers, perhaps for lack of memory") from None
