"""Support vector regression with a tube of given width."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from svmqp.core import checks
from svmqp.core.point import Point
from svmqp.declared import Program, minimize
from svmqp.formulations.options import intercept_term, total
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable
from svmqp.solution import Solution


@dataclass(frozen=True, eq=False, repr=False)
class EpsilonSVR(Regressor):
    r"""The flattest function that keeps the targets within ε, with a price on the rest.

    .. math:: \min \tfrac12\|w\|^2 + C \sum (\xi_i + \xi_i^*) \quad\text{s.t.}\quad
              -\varepsilon - \xi_i^* \le y_i - f(x_i) \le \varepsilon + \xi_i,\quad
              \xi_i, \xi_i^* \ge 0

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
    C : float
        The price of slack.
    epsilon : float
        The tube's half-width, in the units of y.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice. A weight of 0 leaves it in place with α = 0.
    loss : {"plain", "squared"}
        Whether slack costs C·ξ or C·ξ².
    intercept : {"free", "none", "penalised"}
        A penalised b adds ½(b / intercept_scaling)² to the objective, as in LIBLINEAR.
    intercept_scaling : float
        The constant feature whose weight stands for a penalised b.

    Examples
    --------
    >>> solution = svmqp.EpsilonSVR([[0], [1], [2]], [0, 1, 2], C=10, epsilon=0.5).solve()
    >>> solution.w, solution.support
    (array([0.5]), array([0, 2]))
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    epsilon: float = 0.1
    kernel: Kernel = Linear()
    sample_weight: Any = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(epsilon=checks.number(self.epsilon, "epsilon", at_least=0))

    def program(self) -> Program:
        y, C, epsilon = (
            Constant("y", self.y),
            Constant("C", self.C),
            Constant("epsilon", self.epsilon),
        )
        w = Function("w", self.kernel)
        b, penalty = intercept_term(self.intercept, self.intercept_scaling)
        xi, xi_star = Variable("xi", self.n, nonneg=True), Variable("xi_star", self.n, nonneg=True)
        above, below = (total(slack, self.sample_weight, self.loss) for slack in (xi, xi_star))
        f = w(self.rows) + b
        return minimize(
            sum_squares(w) / 2 + penalty + C * (above + below),
            alpha=y - f <= epsilon + xi,
            alpha_star=f - y <= epsilon + xi_star,
        )

    def unit(self, point: Point, terms: Callable[[], float]) -> float:
        return self.spread(lambda: max(self.epsilon, terms()))

    def scalars(self, solution: Solution) -> Mapping[str, float]:
        return {"epsilon": self.epsilon}
