"""Make a failing problem small enough to work through by hand."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from svmqp.core.arrays import Ints, dense, is_sparse
from svmqp.core.errors import SVMQPError
from svmqp.formulations.regressor import Regressor
from svmqp.formulations.stated import Stated
from svmqp.kernels.functions import Precomputed, is_built_in

#: Calls of the predicate. Enough to take a few hundred rows down to a handful and round them.
MAX_TRIALS = 300
#: Sparse rows with at most this many cells are easier to read when dense.
READABLE_CELLS = 10_000

Changes = dict[str, Any]


def shrink[P: Stated](
    problem: P, still_fails: Callable[[P], bool], *, max_trials: int = MAX_TRIALS
) -> P:
    """A smaller, rounder problem of the same formulation for which ``still_fails`` is true.

    Rows and columns are deleted, weights dropped and numbers rounded, for as long as the failure
    stays. The search is deterministic, and returns ``problem`` itself if no step keeps it failing.

    Parameters
    ----------
    still_fails : callable
        From a problem to whether it shows the failure. If it raises an svmqp error, as for a
        problem that has lost its optimum, the answer is taken to be no.
    max_trials : int
        The most calls of ``still_fails``.

    Examples
    --------
    >>> import svmqp
    >>> from svmqp.testing import shrink
    >>> problem = svmqp.KernelDual([[0.1], [1.2], [2.3], [7.9], [4.5]], [0, 0, 1, 1, 1], C=0.01)
    >>> shrink(problem, lambda smaller: smaller.X.max() > 5).X
    array([[1.],
           [8.]])
    """
    trials = 0

    def attempt(changes: Changes) -> bool:
        nonlocal problem, trials
        try:
            candidate = dataclasses.replace(problem, **changes)  # type: ignore[type-var]
            trials += 1
            if trials > max_trials or not still_fails(candidate):
                return False
        except SVMQPError:
            return False
        problem = candidate
        return True

    def thin(size: Callable[[Stated], int], keep: Callable[[Stated, Ints], Changes]) -> None:
        """Delete runs of half, a quarter, ... of the rows or columns, down to single ones."""
        run = size(problem) // 2
        while run:
            start = 0
            while start < size(problem) > run and trials < max_trials:
                kept = np.delete(np.arange(size(problem)), slice(start, start + run))
                if not attempt(keep(problem, kept)):
                    start += run
            run //= 2

    before = None
    while problem is not before and trials < max_trials:
        before = problem
        thin(lambda p: p.n, _rows)
        if _has_features(problem):
            thin(lambda p: int(p.X.shape[1]), lambda p, kept: {"X": p.X[:, kept]})
        for field in dataclasses.fields(problem):  # type: ignore[arg-type]
            any(attempt({field.name: value}) for value in _simpler(problem, field.name))
    return problem


def _has_features(problem: Stated) -> bool:
    """Whether X is a table whose columns and values may change without upsetting the kernel."""
    return is_built_in(problem.kernel) and type(problem.kernel) is not Precomputed


def _rows(problem: Stated, kept: Ints) -> Changes:
    X = problem.X[kept]
    changes = {"X": X[:, kept] if type(problem.kernel) is Precomputed else X}
    for name in ("y", "sample_weight", "groups"):
        if (values := getattr(problem, name, None)) is not None:
            changes[name] = values[kept]
    return changes


def _simpler(problem: Stated, name: str) -> Iterator[Any]:
    """Other values for one of the problem's arguments, the simplest first."""
    value = getattr(problem, name)
    if name == "X" and is_sparse(value):
        if math.prod(value.shape) <= READABLE_CELLS:
            yield dense(value)
    elif (name == "X" and _has_features(problem)) or (
        name == "y" and isinstance(problem, Regressor)
    ):
        yield from _roundings(value)
    elif name == "sample_weight" and value is not None:
        yield None
        yield from _roundings(value)
    elif name == "kernel" and _has_features(problem) and hasattr(value, "gamma"):
        # The kernel keeps its kind, since the solver under test may know no other.
        for gamma in _roundings(value.gamma):
            if gamma > 0:
                yield dataclasses.replace(value, gamma=float(gamma))
    elif isinstance(value, float) and math.isfinite(value):
        yield from map(float, _roundings(value))


def _roundings(values: Any) -> Iterator[Any]:
    """The values to 1, 2, 3, ... digits of the largest, for as long as that changes them."""
    top = float(np.abs(values).max())
    for digits in (1, 2, 3, 5, 8) if top else ():
        places = digits - 1 - math.floor(math.log10(top))
        # Python's round gives the float that prints as the short decimal; NumPy's may not.
        rounded = np.vectorize(round, otypes=[float])(np.asarray(values, dtype=object), places)
        if np.array_equal(rounded, values):
            return
        yield rounded + 0.0
