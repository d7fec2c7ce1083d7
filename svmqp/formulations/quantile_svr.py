"""Regression for a quantile of the target, by the pinball loss."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from svmqp.core import checks
from svmqp.core.point import Point
from svmqp.declared import Program, minimize
from svmqp.formulations.options import total
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable


@dataclass(frozen=True, eq=False, repr=False)
class QuantileSVR(Regressor):
    r"""The flattest function that has a share τ of the targets below it.

    .. math:: \min \tfrac12\|w\|^2 + C \sum (\tau \xi_i + (1 - \tau) \xi_i^*) \quad\text{s.t.}\quad
              -\xi_i^* \le y_i - f(x_i) \le \xi_i,\quad \xi_i, \xi_i^* \ge 0

    At most τn rows are below f, and at most (1 − τ)n above it. τ = ½ is :class:`EpsilonSVR` with
    ε = 0 and half the C.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
    C : float
        The price of the loss.
    quantile : float
        τ, between 0 and 1.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice.

    Examples
    --------
    >>> import svmqp
    >>> svmqp.QuantileSVR([[0]] * 5, [1, 2, 3, 4, 5], quantile=0.7).solve().b
    4.0
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    quantile: float = 0.5
    kernel: Kernel = Linear()
    sample_weight: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(quantile=checks.number(self.quantile, "quantile", above=0, below=1))

    def program(self) -> Program:
        y, C, tau = Constant("y", self.y), Constant("C", self.C), Constant("tau", self.quantile)
        w, b = Function("w", self.kernel), Variable("b")
        xi, xi_star = Variable("xi", self.n, nonneg=True), Variable("xi_star", self.n, nonneg=True)
        above, below = total(xi, self.sample_weight), total(xi_star, self.sample_weight)
        f = w(self.rows) + b
        return minimize(
            sum_squares(w) / 2 + C * tau * above + C * (1 - tau) * below,
            alpha=y - f <= xi,
            alpha_star=f - y <= xi_star,
        )

    def unit(self, point: Point, terms: Callable[[], float]) -> float:
        return self.spread(terms)
