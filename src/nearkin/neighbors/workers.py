"""Threads that live for one call and run kernels in short chunks.

A job starts its threads with `started`, and every `run` within that block shares them, as with
joblib's `parallel_config`. Anywhere else, such as inside a chunk or in a task on a cluster, a run
stays on the caller's own thread.

Short chunks give progress and a quick Ctrl-C. Plain threads, unlike Numba's parallel loops, are
safe after a fork and beside the caller's own threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from numbers import Integral
from time import perf_counter
from typing import Generic, NamedTuple, TypeVar

from nearkin.arrays import slices
from nearkin.errors import InputError
from nearkin.interrupts import shielded
from nearkin.neighbors.progress import Progress

T = TypeVar("T")
_CHUNK_SECONDS = 0.02
_WORTH_A_THREAD_SECONDS = 0.0001


class _Threads(NamedTuple):
    size: int  # the caller's included
    pool: ThreadPoolExecutor
    progress: Progress


_ALONE = _Threads(1, ThreadPoolExecutor(1), Progress(is_shown=False))
_CURRENT = ContextVar("threads", default=_ALONE)


@contextmanager
def started(n_jobs: int | None = -1, progress: bool = False, stage: str = "") -> Iterator[None]:
    """Start `n_jobs` threads for a block; -1 is one per core, -2 one fewer, and so on."""
    size = thread_count(n_jobs)
    with (
        closing(Progress(progress, stage)) as shown,
        ThreadPoolExecutor(max(1, size - 1)) as pool,
        _using(_Threads(size, pool, shown)),
    ):
        yield


def without_progress() -> AbstractContextManager[None]:
    """Keep the same threads for a block, but show none of its stages."""
    return _using(_CURRENT.get()._replace(progress=_ALONE.progress))


@contextmanager
def _using(threads: _Threads) -> Iterator[None]:
    outer = _CURRENT.set(threads)
    try:
        yield
    finally:
        _CURRENT.reset(outer)


def count() -> int:
    """Return how many threads a `run` would have here."""
    return _CURRENT.get().size


def begin(stage: str) -> None:
    """Name the work that follows, for the runs that have no label of their own."""
    _CURRENT.get().progress.stage = stage


def show(label: str, done: int, total: int) -> None:
    _CURRENT.get().progress.show(label, done, total)


def run(
    task: Callable[[int, int], T],
    total: int,
    label: str = "",
    *,
    first: int = 1,
    at_once: bool = False,
    serial: bool = False,
    until: Callable[[T], object] | None = None,
) -> list[T]:
    """Call `task(start, stop)` on chunks that cover `range(total)`, and return results in order.

    Chunks start at `first` items and then follow the clock, so no answer may depend on where they
    are cut. Other threads join in `at_once`, or when the first chunks show that to be worthwhile,
    but never in a `serial` run. A result for which `until` is true ends the run.
    """
    threads, pool, progress = _CURRENT.get()
    job = _Job(task, total, threads, first, until)
    helpers = job.share(pool) if at_once and total > first else []
    try:
        with _using(_ALONE):
            while job.step():
                if not (helpers or serial) and job.seconds_left > _WORTH_A_THREAD_SECONDS:
                    helpers = job.share(pool)
                if job.taken < total:
                    progress.show(label, job.taken, total)
    finally:
        job.stop()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [job.results[start] for start in sorted(job.results)]


def map_blocks(task: Callable[[slice], T], total: int, size: int, label: str = "") -> list[T]:
    """Call `task` on each slice of `size` items, for work that must fit in memory or a cache."""
    blocks = slices(total, size)
    chunks = run(lambda start, stop: list(map(task, blocks[start:stop])), len(blocks), label)
    return [result for chunk in chunks for result in chunk]


@dataclass
class _Job(Generic[T]):
    """Hands out chunks that take about `_CHUNK_SECONDS`, and smaller ones near the end."""

    task: Callable[[int, int], T]
    total: int
    threads: int
    size: int
    until: Callable[[T], object] | None

    def __post_init__(self) -> None:
        self._min_size, self._lock = 1, threading.Lock()
        self.taken, self.seconds_left, self.active_threads = 0, 0.0, 1
        self.results: dict[int, T] = {}

    def step(self) -> bool:
        """Run one chunk, and size the next from its time. Return False if none was left."""
        with self._lock:
            start = self.taken
            fair_share = max(-(-(self.total - start) // self.active_threads), self._min_size)
            stop = self.taken = min(start + min(self.size, fair_share), self.total)
        if start == stop:
            return False
        began = perf_counter()
        result = self.results[start] = self.task(start, stop)
        each = max(perf_counter() - began, 1e-9) / (stop - start)
        if self.until and self.until(result):
            self.stop()
        self.seconds_left = each * (self.total - self.taken)
        share = max(self.seconds_left / (2 * self.threads), _WORTH_A_THREAD_SECONDS)
        self._min_size = max(1, int(_WORTH_A_THREAD_SECONDS / each))
        # Growth is bounded, since the first items may be much cheaper than the rest.
        self.size = max(1, min(4 * (stop - start), int(min(share, _CHUNK_SECONDS) / each)))
        return True

    def share(self, pool: ThreadPoolExecutor) -> list[Future[None]]:
        self.active_threads = self.threads
        return [pool.submit(self.finish) for _ in range(self.threads - 1)]

    def finish(self) -> None:
        try:
            while self.step():
                pass
        finally:
            self.stop()

    def stop(self) -> None:
        with self._lock:
            self.taken = self.total


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(
            f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}."
        )
    return int(n_jobs) if n_jobs > 0 else max(1, _cores(os.getpid()) + 1 + int(n_jobs))


@cache
def _cores(process: int) -> int:
    """Count the cores that this process may use, within its affinity and a container's quota."""
    return int(shielded(import_module, "joblib").cpu_count())


def in_parallel(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """Return the results of a few tasks, which the threads share."""
    return map_blocks(lambda part: tasks[part.start](), len(tasks), 1)
