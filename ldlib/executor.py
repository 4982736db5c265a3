"""Running many independent tasks: on this machine's cores or on a Dask cluster, resuming after an interruption."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from threadpoolctl import threadpool_limits

from ldlib.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Finished = Generator[tuple[int, Any], None, None]  # each task's place and result, as it ends

MOST_THREADS = 16  # each holds a task's memory


@dataclass(frozen=True)
class Executor:
    """Where tasks run.

    scheduler: a Dask scheduler's address, cluster or client. Without one, tasks run on this machine.
    progress: show a progress bar.
    resume: keep finished tasks until all are done, in the user's cache (True) or in the given folder.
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

        `processes` is for tasks of many small steps, which would keep each other's threads waiting.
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
            if self.progress:
                from tqdm import tqdm

                bar = stack.enter_context(tqdm(desc=label, total=len(tasks), initial=len(results), delay=2))
            local = _in_processes if processes else _in_threads
            run = partial(_on_cluster, self.scheduler) if self.scheduler else local
            waiting = {place: item for place, item in tasks.items() if place not in results}
            for place, result in stack.enter_context(closing(run(_Job(function, shared), waiting))):
                results[place] = result
                if saved:
                    saved.save(place, result)
                if self.progress:
                    bar.update()
        return [results[place] for place in tasks]


class _Job:
    """What all tasks have in common. Dask does not look inside it, and copies it once to each worker."""

    def __init__(self, function: Callable[[Any, Any], Any], shared: Any) -> None:
        self.function, self.shared = function, shared

    def itself(self) -> _Job:
        return self


def _run(item: Any, job: _Job) -> Any:
    return job.function(item, job.shared)


def _in_threads(job: _Job, tasks: dict[int, Any]) -> Finished:
    """numpy and polars release the interpreter, so threads use every core with one copy of the data."""
    if len(tasks) < 2:
        yield from ((place, _run(item, job)) for place, item in tasks.items())
        return
    with threadpool_limits(1, user_api="blas"):
        pool = ThreadPoolExecutor(min(pl.thread_pool_size(), MOST_THREADS))
        try:
            places = {pool.submit(_run, item, job): place for place, item in tasks.items()}
            for future in as_completed(places):
                yield places[future], future.result()
        finally:
            pool.shutdown(cancel_futures=True)


_own_job: _Job  # in a process of `_in_processes`


def _take_job(job: _Job) -> None:
    global _own_job
    _own_job = job


def _run_own(item: Any) -> Any:
    return _run(item, _own_job)


def _in_processes(job: _Job, tasks: dict[int, Any]) -> Finished:
    from loky import BrokenProcessPool, ProcessPoolExecutor

    one_thread = dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
    )
    workers = min(pl.thread_pool_size(), MOST_THREADS)
    pool = ProcessPoolExecutor(workers, initializer=_take_job, initargs=(job,), env=one_thread, timeout=10)
    try:
        places = {pool.submit(_run_own, item): place for place, item in tasks.items()}
        for future in as_completed(places):
            yield places[future], future.result()
    except BrokenProcessPool as error:
        raise MemoryError("A worker was killed, perhaps for lack of memory. POLARS_MAX_THREADS sets fewer.") from error
    finally:
        pool.shutdown(kill_workers=True)


def _on_cluster(scheduler: Any, job: _Job, tasks: dict[int, Any]) -> Finished:
    from uuid import uuid4

    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'ldlib[cluster]'") from error

    with ExitStack() as stack:
        client = scheduler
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
        for future in distributed.as_completed(places, loop=client.loop):
            yield places[future], future.result()
