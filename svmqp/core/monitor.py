"""The time limit and the progress bar of the solve that is running in this thread."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from svmqp.core.errors import NotCertifiedError


class Deadline(NamedTuple):
    """When the time is up, on a clock that all threads and processes share."""

    end: float = math.inf
    limit: float = math.inf


class _Watch(NamedTuple):
    deadline: Deadline = Deadline()
    bar: Any = None


_UNWATCHED = _Watch()
_current: ContextVar[_Watch] = ContextVar("svmqp_watch", default=_UNWATCHED)


def watching(time_limit: float | None, progress: bool = False) -> AbstractContextManager[None]:
    """Apply a time limit, and draw a bar on standard error, for the checkpoints inside."""
    limit = math.inf if time_limit is None else time_limit
    return until(Deadline(time.monotonic() + limit, limit), progress)


@contextmanager
def until(deadline: Deadline, progress: bool = False) -> Iterator[None]:
    """The same for a time limit that is already running. An earlier deadline stays in force."""
    bar = None
    if progress:
        from tqdm.auto import tqdm

        bar = tqdm(desc="solving", unit=" steps", leave=False)
    token = _current.set(_Watch(min(deadline, current_deadline()), bar))
    try:
        yield
    finally:
        _current.reset(token)
        if bar is not None:
            bar.close()


def checkpoint(stage: str | None = None, residual: float | None = None) -> None:
    """Mark one step of a loop. Raises NotCertifiedError once the time is up."""
    deadline, bar = _current.get()
    if time.monotonic() > deadline.end:
        cause = f"the time limit of {deadline.limit:g} s ran out"
        raise NotCertifiedError.because(cause, "Raise time_limit, or leave it out")
    if bar is not None and stage is not None:
        bar.set_description(stage, refresh=False)
        bar.set_postfix_str("" if residual is None else f"residual {residual:.1e}", False)
        bar.update()


def current_deadline() -> Deadline:
    return _current.get().deadline


def seconds_left() -> float:
    return current_deadline().end - time.monotonic()
