"""Support vector regression that finds its own tube."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from svmqp.core import checks
from svmqp.core.arrays import Floats
from svmqp.core.point import Point
from svmqp.core.space import Space
from svmqp.declared import Program, minimize
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.options import count, total
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable
from svmqp.solvers.exact import Step
from svmqp.solvers.reduction import Outcome


@dataclass(frozen=True, eq=False, repr=False)
class NuRegression(Regressor):
    r"""Regression in which the tube's half-width ε is an unknown with a price.

    .. math:: \min \tfrac12\|w\|^2 + C\Big(\nu n \varepsilon + \sum (\xi_i + \xi_i^*)\Big)
              \quad\text{s.t.}\quad -\varepsilon - \xi_i^* \le y_i - f(x_i) \le \varepsilon + \xi_i,
              \quad \xi_i, \xi_i^*, \varepsilon \ge 0

    This is LIBSVM's scale. With weights, n is their sum.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
    C : float
        The price of slack.
    nu : float
        In (0, 1]. If ε > 0, at most this share of rows is outside the tube, and at least this
        share are support vectors.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice.

    Examples
    --------
    >>> round(svmqp.NuRegression([[0], [1], [2]], [0, 1, 0], C=10, nu=0.2).solve().epsilon, 9)
    0.5
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    nu: float = 0.5
    kernel: Kernel = Linear()
    sample_weight: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(nu=checks.number(self.nu, "nu", above=0, at_most=1))

    @property
    def total(self) -> float:
        """Cνn: the price of ε, and the most that the multipliers add up to."""
        return self.C * self.nu * float(self.weights.sum())

    def program(self) -> Program:
        y, C = Constant("y", self.y), Constant("C", self.C)
        nu, n = Constant("nu", self.nu), count(self.n, self.sample_weight)
        w, b = Function("w", self.kernel), Variable("b")
        xi, xi_star = Variable("xi", self.n, nonneg=True), Variable("xi_star", self.n, nonneg=True)
        above, below = total(xi, self.sample_weight), total(xi_star, self.sample_weight)
        f, epsilon = w(self.rows) + b, Variable("epsilon", nonneg=True)
        return minimize(
            sum_squares(w) / 2 + C * (nu * n * epsilon + above + below),
            alpha=y - f <= epsilon + xi,
            alpha_star=f - y <= epsilon + xi_star,
        )

    def unit(self, point: Point, terms: Callable[[], float]) -> float:
        return self.spread(terms)

    def search(self, space: Space, step: Step, start: Floats | None, level: float) -> Outcome:
        optimum = step(self.reduction.canonical(space), start)
        above, below = optimum.v.reshape(2, -1)
        if not ((above > 0) & (below < 0)).any():
            return self.reduction.outcome(space, optimum)
        # A row on both edges means ε = 0. Its α − α* cancels, so solve for that directly.
        problem = EpsilonSVR(
            self.X, self.y, C=self.C, epsilon=0, kernel=self.kernel, sample_weight=self.weights
        ).reduction.canonical(space)
        return self.reduction.outcome(space, step(problem, problem.netted(optimum.v)))
