"""Run independent tasks on this machine's cores or on a Dask cluster. Workers only compute."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import contextmanager
from itertools import islice
from multiprocessing import get_context
from typing import TypeVar

from threadpoolctl import threadpool_limits

from cyclewise.ml.errors import ModelError

Result = TypeVar("Result")

# These fits are too small to share among threads: two were up to three times slower than one.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)
# Each worker takes about 0.6 GB.
MOST_DEFAULT_WORKERS = 8
CONNECT_SECONDS = 10
# Enough queued to keep a large cluster busy, and few enough that results do not pile up.
IN_FLIGHT_PER_WORKER = 3

# A pool serves every stage of a study, since each worker takes seconds to import its libraries.
_pools: dict[int, Executor] = {}


def run_all(
    tasks: Sequence[Callable[[], Result]], workers: int | None = None, scheduler: str | None = None
) -> Iterator[tuple[int, Result]]:
    """Each task's position and result, as it finishes."""
    if not tasks:
        return
    with _dask(scheduler) if scheduler else _local(workers) as (executor, size):
        waiting = enumerate(tasks)
        running: dict[Future[Result], int] = {}
        try:
            while True:
                for index, task in islice(waiting, size * IN_FLIGHT_PER_WORKER - len(running)):
                    running[executor.submit(task)] = index
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def _local(workers: int | None) -> Iterator[tuple[Executor, int]]:
    from joblib import cpu_count  # it heeds a container's limit

    size = workers or min(cpu_count(), MOST_DEFAULT_WORKERS)
    if size not in _pools:
        _pools[size] = ProcessPoolExecutor(size, get_context("spawn"), _start_worker)
    try:
        yield _pools[size], size
    except BrokenExecutor as error:
        release_workers()
        raise ModelError(
            "A worker process was killed, perhaps for want of memory. Run again to resume, or set "
            "fewer workers in settings.toml."
        ) from error


def release_workers() -> None:
    """End the local workers and free their memory. The next task starts new ones."""
    while _pools:
        _pools.popitem()[1].shutdown(wait=False)


def _start_worker() -> None:
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    end_with_parent()


@contextmanager
def _dask(scheduler: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ModelError("dask_scheduler is set, so install the extra: cyclewise[dask]") from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot use the Dask scheduler at {scheduler}: {error}. Start it and its workers, "
            "or remove dask_scheduler from settings.toml to use this machine's cores."
        ) from error
    with client:
        yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)


def end_with_parent() -> None:
    """Exit soon after the parent process does, even if it is killed outright."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
