"""Pass solutions from one trial of a search to the next, through whatever wraps the estimator."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from svmqp.solution import Solution

#: For each fit of a trial, by its estimator's class and its turn, the solutions that it found.
Starts = dict[tuple[type, int], list[Solution]]


@dataclass
class _Trial:
    starts: Starts
    fits: int = 0


_current: ContextVar[_Trial | None] = ContextVar("svmqp_trial", default=None)


@contextmanager
def trial(starts: Starts) -> Iterator[None]:
    """Start this thread's fits from ``starts``, and leave their solutions there."""
    token = _current.set(_Trial(starts))
    try:
        yield
    finally:
        _current.reset(token)


def starts_for(estimator: type) -> list[Solution] | None:
    """What the same fit found in the last trial, for this fit to replace. None outside a search."""
    current = _current.get()
    if current is None:
        return None
    current.fits += 1
    return current.starts.setdefault((estimator, current.fits), [])
