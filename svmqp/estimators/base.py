"""What the seven estimators share: state the problems, solve them, and keep what predicts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from svmqp.certificate import DEFAULT_TOL
from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.core.monitor import current_deadline, watching
from svmqp.core.threads import chunks
from svmqp.estimators import chaining, inputs
from svmqp.estimators.normals import Storage
from svmqp.estimators.parallel import spread
from svmqp.estimators.parts import FitOptions, Part, Solved, solve_part
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem
from svmqp.kernels.functions import Kernel, Linear, is_built_in
from svmqp.solution import Solution

#: Decision values that are held at a time. 100 classes have 4,950 for each row.
PAGE = 2**20


@dataclass(frozen=True, eq=False)
class Training:
    """The checked arguments of ``fit``."""

    X: Matrix
    y: Any
    weights: Floats | None
    kernel: Kernel


class Machine(BaseEstimator):  # type: ignore[misc]
    """Base of the estimators."""

    tol: float
    time_limit: float | None
    warm_start: bool

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Solve to the certified optimum, or raise and leave the estimator as it was.

        Parameters
        ----------
        X : array-like or sparse, shape (n, d)
            With a callable kernel, any sequence of n objects.
        y : array-like, shape (n,)
        sample_weight : array-like, shape (n,), optional
            A weight of 2 equals the row twice, and a weight of 0 equals leaving it out.
        """
        before = vars(self).copy()
        try:
            with watching(checks.time_limit(self.time_limit)):
                data = self._read(X, y, sample_weight)
                self._keep(data, self._solve(data))
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def problems(
        self, X: Any, y: Any = None, sample_weight: Any = None
    ) -> list[Problem | GeneralProblem]:
        """The problems that ``fit`` solves on this data, in the order of ``solutions_``."""
        blank = clone(self)
        return [part.problem for part in blank._parts(blank._read(X, y, sample_weight))]

    # What an estimator must state.

    def _problem(
        self, X: Matrix, y: Any, weights: Floats | None, kernel: Kernel
    ) -> Problem | GeneralProblem:
        raise NotImplementedError

    def _publish(self, data: Training, solved: list[Solved]) -> None:
        """Set scikit-learn's fitted attributes."""
        raise NotImplementedError

    def _sums(self, X: Matrix) -> Floats:
        """f less the intercept, with one column for each problem."""
        raise NotImplementedError

    # What an estimator may change.

    def _kernel_for(self, X: Matrix, weights: Floats | None) -> Kernel:
        return Linear()

    def _target(self, y: Any, n: int, weights: Floats | None) -> Any:
        return inputs.target(y, n)

    def _counted(self, y: Any, weights: Floats | None) -> Floats | None:
        """How often each row counts in ``gamma="scale"``."""
        return weights

    def _parts(self, data: Training) -> Iterable[Part]:
        problem = self._problem(data.X, data.y, data.weights, data.kernel)
        return [Part(problem, np.arange(problem.n))]

    def _storage(self, data: Training) -> Storage:
        """How each problem keeps w, if the kernel is linear."""
        return "dense"

    def _count(self) -> int:
        """The number of problems."""
        return 1

    def _outputs(self) -> int:
        """The number of functions, which one problem may have several of."""
        return self._count()

    # The steps.

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Training:
        inputs.switch(self.warm_start, "warm_start")
        X = inputs.training_rows(self, X)
        weights = inputs.row_weights(sample_weight, X.shape[0])
        y = self._target(y, X.shape[0], weights)
        return Training(X, y, weights, self._kernel_for(X, self._counted(y, weights)))

    def _tol(self) -> float:
        """A tiny ``tol`` asks an inexact solver for the optimum, which the default one gives."""
        return max(checks.number(self.tol, "tol", at_least=0), DEFAULT_TOL)

    def _solve(self, data: Training) -> list[Solved]:
        chained = chaining.starts_for(type(self))
        if chained is None:
            own = getattr(self, "_whole", []) if self.warm_start else []
            return self._solve_from(data, [solution for solution, _ in own], self.warm_start)
        solved = self._solve_from(data, chained, keep_whole=True)
        chained[:] = [part.whole[0] for part in solved if part.whole]
        return solved

    def _solve_from(self, data: Training, last: list[Solution], keep_whole: bool) -> list[Solved]:
        count = self._count()
        starts = last if len(last) == count else [None] * count
        options = FitOptions(self._tol(), current_deadline(), keep_whole, self._storage(data))
        calls = zip(self._parts(data), starts, repeat(options), strict=False)
        if count == 1:
            return [solve_part(*next(calls))]
        # Threads start at once, but a user's kernel may not be safe in them.
        return spread(
            solve_part, calls, self.n_jobs, "threads" if is_built_in(data.kernel) else None
        )

    def _keep(self, data: Training, solved: list[Solved]) -> None:
        self.solutions_ = [part.kept for part in solved]
        self.intercept_: Any = np.array([kept.scale * kept.b for kept in self.solutions_]).ravel()
        self._whole: list[tuple[Solution, Ints]] = [
            part.whole for part in solved if part.whole and self.warm_start
        ]
        self._careful = {k: part.careful for k, part in enumerate(solved) if part.careful}
        self._publish(data, solved)

    def _values(self, X: Any, then: Callable[[Floats], Any] = np.asarray) -> Any:
        """f on new rows, with one column for each problem; or what ``then`` makes of each page."""
        if "solutions_" not in vars(self):
            raise self._not_fitted()
        return self._paged(inputs.new_rows(self, X), then)

    def _paged(self, X: Matrix, then: Callable[[Floats], Any]) -> Any:
        size = PAGE // self._outputs() + 1
        if X.shape[0] <= size:
            return then(self._f(X))
        first, *others = chunks(X.shape[0], size)
        page = then(self._f(X[first]))
        whole = np.empty((X.shape[0], *page.shape[1:]), page.dtype)
        whole[first] = page
        for rows in others:
            whole[rows] = then(self._f(X[rows]))
        return whole

    def _f(self, X: Matrix) -> Floats:
        f = self._sums(X)
        f += self.intercept_
        for k, function in self._careful.items():
            f[:, k] = self.solutions_[k].scale * function(X)
        return f

    def _not_fitted(self, how: str = "") -> Any:
        return NotFittedError(f"This {type(self).__name__} is not fitted yet{how}. Call fit first.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
