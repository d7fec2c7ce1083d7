"""Share the cores between BLAS and our own threads.

Tiles run fastest on a thread pool with BLAS held to one thread. The pool is as wide as BLAS was,
which honours ``OMP_NUM_THREADS``, ``threadpool_limits`` and joblib's limits.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

from svmqp.core.blas import serial_blas, serial_in_this_thread, share_of_cores, threaded_blas
from svmqp.core.monitor import checkpoint

__all__ = ["PARALLEL_WORK", "chunks", "for_each", "serial_blas", "threaded_blas"]


#: Operations below which starting threads costs more than it saves.
PARALLEL_WORK = 2e7


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "svmqp")


if hasattr(os, "register_at_fork"):  # a child process inherits the pool, but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def for_each[T](task: Callable[[T], None], items: Sequence[T], work: float) -> None:
    """Run a task on every item, on all cores if the work (in operations) is worth it."""
    if work < PARALLEL_WORK or len(items) < 2:
        for item in items:
            checkpoint()
            task(item)
        return
    queue, stop = iter(items), threading.Event()

    def drain() -> None:
        for item in queue:
            checkpoint()  # only the caller's thread is watched, and only it sees Ctrl-C
            task(item)
            if stop.is_set():
                return

    def assist() -> None:
        with serial_in_this_thread():
            drain()

    with serial_blas():
        futures = [_pool().submit(assist) for _ in range(share_of_cores() - 1)]
        try:
            drain()
        finally:
            stop.set()
            started = [future for future in futures if not future.cancel()]
            wait(started)
        for future in started:
            future.result()


def chunks(n: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]
