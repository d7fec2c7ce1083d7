"""The solution of SVDD."""

import math
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from svmqp.certificate import DEFAULT_TOL
from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, Matrix, dense, equal, squared_norms, typical
from svmqp.core.errors import InputError
from svmqp.core.threads import chunks
from svmqp.formulations.general import GeneralSolution
from svmqp.kernels.functions import Kernel, Linear, Precomputed
from svmqp.kernels.tiling import Tiling

#: Rows whose whole kernel matrix is computed at a time, for its diagonal.
DIAGONAL_ROWS = 64


class Ball(GeneralSolution):
    """The optimum of :class:`SVDD`, with f(x) = R² − ‖φ(x) − w‖². Outliers have f < 0."""

    @property
    def w(self) -> Floats:
        """The centre. It exists for the linear kernel only."""
        return np.asarray(super().w + self.problem.origin)

    centre = w

    @property
    def b(self) -> NoReturn:
        raise AttributeError("A ball has a centre and a radius, and no b.")

    @property
    def radius(self) -> float:
        """R. If no row is on the sphere, R² is the middle of the optimal ones."""
        return math.sqrt(max(self["theta"] + self._centre_squared, 0.0))

    @cached_property
    def _centre_squared(self) -> float:
        return float(self.problem.centre_squared(self.alpha))

    def decision_function(self, X: Any, diagonal: Any = None) -> Floats:
        """f on new rows. A precomputed kernel needs their k(x, x) too, as ``diagonal``."""
        problem, rows = self.problem, self._moved(X)
        if diagonal is not None:
            diagonal = checks.vector(diagonal, "diagonal", rows.shape[0])
        elif type(problem.kernel) is Precomputed and not equal(dense(rows), problem.X):
            message = "With a precomputed kernel, pass each new row's k(x, x) as diagonal."
            raise InputError(message, argument="diagonal")
        else:
            diagonal = squared_lengths(problem.kernel, rows)
        return np.asarray(self["theta"] + 2 * self.functions["w"](rows) - diagonal)

    def predict(self, X: Any, diagonal: Any = None) -> NDArray[Any]:
        """−1 outside the ball, and otherwise 1. Rounding puts no row of the sphere outside."""
        tie = DEFAULT_TOL * self.radius**2 + 64 * EPS * self._centre_squared
        return np.asarray(self.problem.label(self.decision_function(X, diagonal) + tie))

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | {"radius": self.radius}

    def row_sizes(self) -> Floats | None:
        """A row's squared distance, or a typical one. Its k(x, x) may be far larger."""
        squares = np.abs(self.radius**2 - self.fitted)
        usual = max(self.radius**2, typical(squares[self.problem.weights > 0]))
        return np.maximum(squares, usual) if usual > 64 * EPS * self._centre_squared else None

    def _facts(self) -> list[tuple[str, str]]:
        objective, *rest = super()._facts()
        return [objective, ("radius", f"{self.radius:.6g}"), *rest]


def squared_lengths(kernel: Kernel, X: Matrix) -> Floats:
    """k(x, x) on each row. A precomputed X must be square."""
    if type(kernel) is Linear:
        return squared_norms(X)
    if type(kernel) is Precomputed:
        return np.asarray(X.diagonal())
    blocks = (Tiling(kernel).block(X[page], X[page]) for page in chunks(X.shape[0], DIAGONAL_ROWS))
    return np.concatenate([np.zeros(0), *(K.diagonal() for K in blocks)])
