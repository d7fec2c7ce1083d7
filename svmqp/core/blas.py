"""Hold BLAS to one thread for a solve, and leave every setting of the user's as it would have been.

MKL, and OpenBLAS on OpenMP, have a count for each thread, which that thread saves and restores.
Accelerate has no count to set. The others have one count for the whole process: solves count
themselves in and out, and the last one restores it.

``threadpool_limits`` cannot hold such a shared count. It would make our thread the count's owner,
and other threads' limits would do nothing. So we call the setter beneath it. One hazard is left: a
limit that another thread opens during a solve would read our 1, and put it back for good when it
closes. So while a solve runs, other threads' controllers read and write the count to be restored.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

#: The variables that limit a BLAS without a controller. joblib sets both in its workers.
LIMIT_VARIABLES = ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")


@dataclass(frozen=True)
class _Shared:
    """A library with one count for the whole process, and direct access to that count."""

    path: str
    get: Callable[[], int]
    set: Callable[[int], None]


class _Thread(threading.local):
    #: This thread's own counts from before its hold, or None if it has no hold.
    counts: list[int] | None = None


_thread = _Thread()
_lock = threading.RLock()
#: The threads that are solving, and the shared counts to restore after the last, by path.
_solving: set[int] = set()
_saved: dict[str, int] = {}


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. May be nested, and entered from several threads."""
    if _thread.counts is not None:
        yield
        return
    with serial_in_this_thread():
        try:
            _join()
            yield
        finally:
            _leave({threading.get_ident()})


@contextmanager
def serial_in_this_thread() -> Iterator[None]:
    """Hold only the counts that are this thread's own. It is all that a solve's helper needs."""
    own, _ = _libraries()
    counts = [library.get_num_threads() for library in own]
    settings = []
    try:
        _thread.counts = counts
        for library, count in zip(own, counts, strict=True):
            previous = library.set_num_threads(1)
            # MKL returns 0 if the thread followed the process's count, as it then must again.
            settings.append(0 if library.internal_api == "mkl" and previous == 0 else count)
        yield
    finally:
        _thread.counts = None
        for library, setting in zip(own, settings, strict=False):
            library.set_num_threads(setting)


@contextmanager
def threaded_blas(wanted: bool = True) -> Iterator[None]:
    """Give BLAS its threads back for one large call, unless another solve is running."""
    if not wanted or _thread.counts is None or _solving != {threading.get_ident()}:
        yield
        return
    try:
        _set_counts(_thread.counts, _saved)
        yield
    finally:
        _set_counts([1] * len(_thread.counts), dict.fromkeys(_saved, 1))


def share_of_cores() -> int:
    """Inside ``serial_blas``, the threads that BLAS had, divided among the running solves."""
    with _lock:
        counts = [*(_thread.counts or ()), *_saved.values()]
        return max((max(counts) if counts else _allowed_cores()) // len(_solving), 1)


def _allowed_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for name in LIMIT_VARIABLES:
        limit = os.environ.get(name, "").partition(",")[0].strip()  # OpenMP allows a list
        if limit.isdecimal() and int(limit):
            return int(limit)
    return cores or 1


def _join() -> None:
    _, shared = _libraries()
    with _lock:
        _solving.add(threading.get_ident())
        for library in shared:
            if library.path not in _saved:
                _saved[library.path] = library.get()
                library.set(1)


def _leave(threads: set[int]) -> None:
    with _lock:
        _solving.difference_update(threads)
        if _saved and not _solving:
            for library in _libraries()[1]:
                if library.path in _saved:
                    library.set(_saved.pop(library.path))


def _set_counts(own_counts: list[int], shared_counts: dict[str, int]) -> None:
    own, shared = _libraries()
    for controller, count in zip(own, own_counts, strict=True):
        controller.set_num_threads(count)
    with _lock:
        for library in shared:
            library.set(shared_counts[library.path])


@cache
def _libraries() -> tuple[list[Any], list[_Shared]]:
    """The controllers with a count for each thread, and the libraries with a shared one."""
    import scipy.linalg  # noqa: F401  SciPy brings a second BLAS, which must be found too
    from threadpoolctl import ThreadpoolController

    own, shared = [], []
    for library in ThreadpoolController().select(user_api="blas").lib_controllers:
        api, layer = library.internal_api, getattr(library, "threading_layer", None)
        if layer in ("disabled", "sequential"):  # as CVXOPT's is: its 1 is not a user's limit
            continue
        if api == "mkl" or (api, layer) == ("openblas", "openmp"):
            own.append(library)
        else:
            with _lock:
                get, put = _intercept(library.__class__)
            shared.append(_Shared(library.filepath, partial(get, library), partial(put, library)))
    return own, shared


@cache
def _intercept(controller: Any) -> tuple[Callable[[Any], int], Callable[[Any, int], None]]:
    """Divert a controller class to ``_saved`` while others solve. Return its own methods."""
    beneath_owner = "_real_set_num_threads"
    setter = beneath_owner if hasattr(controller, beneath_owner) else "set_num_threads"
    get, put = controller.get_num_threads, getattr(controller, setter)

    def held_by_others(library: Any) -> bool:
        return _thread.counts is None and library.filepath in _saved

    def get_count(library: Any) -> Any:
        with _lock:
            return _saved[library.filepath] if held_by_others(library) else get(library)

    def set_count(library: Any, count: int) -> None:
        with _lock:
            if held_by_others(library):
                _saved[library.filepath] = count
            else:
                put(library, count)

    controller.get_num_threads = get_count
    setattr(controller, setter, set_count)
    return get, put


def _end_lost_solves() -> None:
    """A child process has only the thread that forked."""
    _lock.release()
    _leave(_solving - {threading.get_ident()})


if hasattr(os, "register_at_fork"):  # the lock keeps a fork from copying a half-made change
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_end_lost_solves
    )
