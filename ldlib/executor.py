"""Running many independent tasks: on this machine's cores or on a Dask cluster, resuming after an interruption."""

from __future__ import annotations

import logging
import sys
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import polars as pl
from threadpoolctl import threadpool_limits

from ldlib.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Finished = Generator[tuple[int, Any], None, None]  # each task's place and result, as it ends

MOST_THREADS = 16  # each holds a task's memory
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"], "1")


@dataclass(frozen=True)
class Executor:
    """Where tasks run.

    scheduler: a Dask scheduler's address, cluster or client. Without one, tasks run on this machine.
    progress: show a progress bar.
    resume: keep finished tasks until all are done, in the user's cache (True) or in the given folder.

    >>> ldlib.Executor().map(pow, [1, 2, 3], shared=2)
    [1, 4, 9]
    """

    scheduler: Any = None
    progress: bool = False
    resume: bool | str | Path | None = None

    def map(
        self,
        function: Callable[[Item, Any], Result],
        items: Iterable[Item],
        *,
        shared: Any = None,
        label: str = "",
        processes: bool = False,
    ) -> list[Result]:
        """`function(item, shared)` for each item, in the items' order. The function must not change `shared`.

        `processes` is for tasks of many small steps, which would keep each other's threads waiting. Each task is
        then sent its own copy of `shared`.
        """
        tasks = dict(enumerate(items))
        results: dict[int, Result] = {}
        with ExitStack() as stack:
            saved = None
            if self.resume and len(tasks) > 1:
                from ldlib.resume import saved_work

                saved = stack.enter_context(saved_work(self.resume, (function, shared), tasks))
            if saved:
                results = saved.load()
            job, waiting = _Job(function, shared), {place: tasks[place] for place in tasks if place not in results}
            run = _on_cluster(self.scheduler, job, waiting) if self.scheduler else _here(job, waiting, processes)
            finished: Iterable[tuple[int, Any]] = stack.enter_context(closing(run))
            if self.progress:
                from tqdm import tqdm

                finished = tqdm(finished, label, len(tasks), initial=len(results), delay=2)
            for place, result in finished:
                results[place] = result
                if saved:
                    saved.save(place, result)
        return [results[place] for place in tasks]


class _Job:
    """What all tasks have in common. Dask does not look inside it, and copies it once to each worker."""

    def __init__(self, function: Callable[[Any, Any], Any], shared: Any) -> None:
        self.function, self.shared = function, shared

    def itself(self) -> _Job:
        return self


def _run(item: Any, job: _Job) -> Any:
    return job.function(item, job.shared)


def _here(job: _Job, tasks: dict[int, Any], processes: bool) -> Finished:
    """numpy and polars release the interpreter, so threads use every core with one copy of the data."""
    if len(tasks) < 2:
        yield from ((place, _run(item, job)) for place, item in tasks.items())
        return
    workers = min(pl.thread_pool_size(), MOST_THREADS)
    if processes:
        import loky

        pool = loky.ProcessPoolExecutor(workers, env=ONE_THREAD, timeout=10)
        stop = partial(pool.shutdown, kill_workers=True)
    else:
        pool = ThreadPoolExecutor(workers)
        stop = partial(pool.shutdown, cancel_futures=True)
    with threadpool_limits(1, user_api="blas"):
        try:
            places = {pool.submit(_run, item, job): place for place, item in tasks.items()}
            for future in as_completed(places):
                yield places[future], future.result()
        except BrokenExecutor as error:
            raise MemoryError("A worker was killed, perhaps for memory. POLARS_MAX_THREADS sets fewer.") from error
        finally:
            stop()


def _on_cluster(scheduler: Any, job: _Job, tasks: dict[int, Any]) -> Finished:
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise InputError(f'A scheduler needs Dask: {sys.executable} -m pip install "dask[distributed]"') from error

    with ExitStack() as stack:
        log, client = logging.getLogger("distributed.client"), scheduler
        stack.callback(log.setLevel, log.level)
        if not isinstance(client, distributed.Client):
            try:
                client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {scheduler}. Check its address.") from error
        name = uuid4().hex
        # A task, unlike scattered data, is kept by the scheduler, so it outlives the workers that held it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            common = client.submit(job.itself, key=f"shared-{name}")
        places = {
            client.submit(partial(_run, item), common, key=f"task-{name}-{place}"): place
            for place, item in tasks.items()
        }
        stack.callback(client.cancel, [common, *places])
        try:
            for future in distributed.as_completed(places, loop=client.loop):
                yield places[future], future.result()
        except (CancelledError, distributed.KilledWorker) as error:
            log.setLevel(logging.CRITICAL)  # or closing the client logs a traceback of its attempt to reconnect
            raise InputError(
                "The Dask scheduler stopped answering, or its workers kept dying, perhaps for lack of memory. "
                "Start the cluster and run this again. With `resume`, finished tasks are not repeated."
            ) from error
