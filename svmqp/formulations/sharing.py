"""Let a run of problems on the same rows share one space, and so its kernel values."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from svmqp.core.arrays import equal
from svmqp.core.space import Space
from svmqp.kernels.functions import is_built_in
from svmqp.protocols import Formulation

#: The squares of the shared spaces' rows add up to no more than this. A space's memory is at most
#: a few times that square.
CAPACITY = 8000**2

_shared: ContextVar[list[tuple[Formulation, Space]] | None] = ContextVar(
    "svmqp_shared", default=None
)


@contextmanager
def sharing_spaces() -> Iterator[None]:
    """Keep the spaces of this thread's solves until the block ends."""
    token = _shared.set([])
    try:
        yield
    finally:
        _shared.reset(token)


def space_of(problem: Formulation) -> Space:
    shared = _shared.get()
    if shared is None or not is_built_in(problem.kernel):
        return problem.reduction.space()
    for other, space in shared:
        if _settings(other) == _settings(problem) and equal(other.X, problem.X):
            return space
    space = problem.reduction.space()
    if sum(len(other.weights) ** 2 for other, _ in shared) + len(problem.weights) ** 2 <= CAPACITY:
        shared.append((problem, space))
    return space


def _settings(problem: Formulation) -> tuple[object, ...]:
    """All that a space depends on, beside the rows."""
    margins, used = problem.margins, (problem.weights > 0).tobytes()
    return type(problem), problem.kernel, margins.affine, margins.bias, used
