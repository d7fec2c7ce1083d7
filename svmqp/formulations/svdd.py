"""Support vector data description: the smallest ball that holds most rows."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.certificate import DEFAULT_TOL
from svmqp.core import checks
from svmqp.core.arrays import (
    EPS,
    Floats,
    Matrix,
    column_offsets,
    dense,
    equal,
    shifted,
    squared_norms,
)
from svmqp.core.columns import in_order
from svmqp.core.errors import InputError
from svmqp.core.threads import chunks
from svmqp.declared import Program, minimize
from svmqp.formulations.general import GeneralProblem, GeneralSolution
from svmqp.formulations.options import count, total
from svmqp.kernels.functions import Kernel, Linear, Precomputed
from svmqp.kernels.rows import OwnRows
from svmqp.kernels.tiling import Tiling
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable

#: Rows this many times farther from the origin than from each other are moved to it, since a
#: squared distance is a difference of squared lengths.
FAR = 2.0**6
#: Rows of which the whole kernel matrix is computed at a time, for its diagonal.
PAGE = 64


class Ball(GeneralSolution):
    """The optimum of :class:`SVDD`, with f(x) = R² − ‖φ(x) − w‖². Outliers have f < 0."""

    @property
    def w(self) -> Floats:
        """The centre. It exists for the linear kernel only."""
        return np.asarray(super().w + self.problem.origin)

    centre = w

    @property
    def radius(self) -> float:
        """R. If no row is on the sphere, R² is the middle of the optimal ones."""
        return math.sqrt(max(self["theta"] + self._centre_squared, 0.0))

    @cached_property
    def _centre_squared(self) -> float:
        w, support = self.functions["w"], self.support
        return float(self.dual_coef[support] @ w(w.X[support]))

    def decision_function(self, X: Any, diagonal: Any = None) -> Floats:
        """f on new rows. A precomputed kernel needs their k(x, x) too, as ``diagonal``."""
        problem = self.problem
        X = in_order(X, problem.feature_names)
        rows = (
            checks.objects(X)
            if problem.X.ndim == 1
            else checks.matrix(X, columns=problem.X.shape[1])
        )
        rows = shifted(rows, problem.origin)
        if type(problem.kernel) is not Precomputed:
            diagonal = _diagonal(problem.kernel, rows)
        elif diagonal is None:
            if not equal(dense(rows), problem.X):
                message = "With a precomputed kernel, pass each new row's k(x, x) as diagonal."
                raise InputError(message, argument="diagonal")
            diagonal = problem.X.diagonal()
        own = checks.vector(diagonal, "diagonal", rows.shape[0])
        return np.asarray(self["theta"] + 2 * self.functions["w"](rows) - own)

    def predict(self, X: Any, diagonal: Any = None) -> NDArray[Any]:
        """−1 outside the ball, and otherwise 1. Rounding puts no row of the sphere outside."""
        tie = DEFAULT_TOL * self.radius**2 + 64 * EPS * self._centre_squared
        return np.asarray(self.problem.label(self.decision_function(X, diagonal) + tie))

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | {"radius": self.radius}

    def _facts(self) -> list[tuple[str, str]]:
        objective, *rest = super()._facts()
        return [objective, ("radius", f"{self.radius:.6g}"), *rest]


@dataclass(frozen=True, eq=False, repr=False)
class SVDD(GeneralProblem):
    r"""The smallest ball in feature space, with a price on the rows outside it.

    .. math:: \min R^2 + \frac{1}{\nu n} \sum \xi_i \quad\text{s.t.}\quad
              \|\phi(x_i) - w\|^2 \le R^2 + \xi_i,\quad \xi_i \ge 0

    It is declared in ``theta`` = R² − ‖w‖², which makes the constraints linear. The multipliers add
    up to 1. With a Gaussian kernel the outliers are those of :class:`OneClass`.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    nu : float
        In (0, 1]. At most this share of rows are outside, and at least this share are support
        vectors. From 1/n down, the ball holds every row.
    kernel : kernel or callable
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice.

    Examples
    --------
    >>> import svmqp
    >>> ball = svmqp.SVDD([[0, 0], [6, 8], [3, 3]], nu=0.1).solve()
    >>> ball.centre.round(9), round(ball.radius, 9)
    (array([3., 4.]), 5.0)
    """

    X: Any
    _: KW_ONLY
    nu: float = 0.5
    kernel: Kernel = Linear()
    sample_weight: Any = None

    intercept = "none"
    solution_type = Ball

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(nu=checks.number(self.nu, "nu", above=0, at_most=1))

    @cached_property
    def origin(self) -> Floats:
        """What the declaration takes off each row: 0, but for linear rows far from the origin."""
        if type(self.kernel) is not Linear:
            return np.zeros(0)
        offsets = column_offsets(self.X)
        spread = np.median(squared_norms(shifted(self.X, offsets)))
        return offsets * (offsets @ offsets > FAR**2 * spread)

    def program(self) -> Program:
        X = shifted(self.X, self.origin)
        own = X.diagonal() if type(self.kernel) is Precomputed else _diagonal(self.kernel, X)
        nu, n = Constant("nu", self.nu), count(self.n, self.sample_weight)
        w, theta = Function("w", self.kernel), Variable("theta")
        xi = Variable("xi", self.n, nonneg=True)
        return minimize(
            sum_squares(w) + theta + total(xi, self.sample_weight) / (nu * n),
            alpha=Constant("kappa", own) - 2 * w(OwnRows(X, self.feature_names)) <= theta + xi,
        )

    def label(self, f: Floats) -> NDArray[Any]:
        return np.where(f < 0, -1, 1)

    def answer_shapes(self) -> dict[str, tuple[int, ...]]:
        return super().answer_shapes() | {"alpha": (self.n,), "radius": ()}

    def by_name(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        named, linear = super().by_name(answer), type(self.kernel) is Linear
        if "w" in named and linear:
            named["w"] = named["w"] - self.origin
        if "radius" in named and named.keys() & {"w", "alpha"}:
            radius = named.pop("radius")
            named["theta"] = radius * abs(radius) - self._centre_squared(named)
        return named

    def _centre_squared(self, named: Mapping[str, Any]) -> float:
        if "w" in named:
            return float(named["w"] @ named["w"])
        X, alpha = shifted(self.X, self.origin), named["alpha"]
        if type(self.kernel) is Precomputed:
            return float(alpha @ X @ alpha)
        return float(alpha @ Tiling(self.kernel).apply(X, alpha, X))

    def multipliers(self, dual_coef: Floats) -> Floats:
        return dual_coef


def _diagonal(kernel: Kernel, X: Matrix) -> Floats:
    """k(x, x) on each row."""
    if type(kernel) is Linear:
        return squared_norms(X)
    blocks = (Tiling(kernel).block(X[page], X[page]) for page in chunks(X.shape[0], PAGE))
    return np.concatenate([np.zeros(0), *(dense(K).diagonal() for K in blocks)])
