"""Run many solves through joblib."""

from collections.abc import Callable, Iterable
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed


def spread[T](
    task: Callable[..., T], calls: Iterable[Any], n_jobs: int | None, prefer: str | None = None
) -> list[T]:
    """``task(*call)`` for each call, in order.

    Cores are not oversubscribed: joblib narrows BLAS in its processes, our tile pool is only as
    wide as BLAS, and solves in threads divide that pool between them.
    """
    if effective_n_jobs(n_jobs) == 1:  # joblib's own loop costs as much as a small solve
        return [task(*call) for call in calls]
    return list(Parallel(n_jobs=n_jobs, prefer=prefer)(delayed(task)(*call) for call in calls))
