"""The soft-margin classifier, stated in w and b."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from svmqp.core import checks
from svmqp.core.space import Space
from svmqp.declared import Program, minimize
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.options import intercept_term, total
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable


class SoftMargin(Classifier):
    """The problem that ``PenalizedPrimal`` and ``KernelDual`` state from two sides."""

    C: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(C=checks.number(self.C, "C", above=0, infinite=True))

    def program(self) -> Program:
        y, w = Constant("y", self.signs), Function("w", self.kernel)
        b, penalty = intercept_term(self.intercept, self.intercept_scaling)
        xi, f = Variable("xi", self.n, nonneg=True), w(self.rows) + b
        if self.C == math.inf:  # only a row without weight keeps its slack
            slack = 0 if self.weights.all() else (self.weights == 0) * xi
            return minimize(sum_squares(w) / 2 + penalty, alpha=y * f >= 1 - slack)
        C, loss = Constant("C", self.C), total(xi, self.sample_weight, self.loss)
        return minimize(sum_squares(w) / 2 + penalty + C * loss, alpha=y * f >= 1 - xi)

    def precheck(self, space: Space) -> None:
        if self.C == math.inf:
            self.require_distinct_classes(space)

    @property
    def may_have_no_optimum(self) -> bool:
        return self.C == math.inf


@dataclass(frozen=True, eq=False, repr=False)
class PenalizedPrimal(SoftMargin):
    r"""The linear classifier that trades the margin's width against the price of slack.

    .. math:: \min \tfrac12\|w\|^2 + C \sum \xi_i \quad\text{s.t.}\quad
              y_i(w \cdot x_i + b) \ge 1 - \xi_i,\quad \xi_i \ge 0

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Any two labels. The one that sorts last is +1.
    C : float
        The price of slack. A larger C narrows the margin.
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
    >>> solution = svmqp.PenalizedPrimal([[0], [1], [4], [7]], [-1, -1, 1, 1], C=0.01).solve()
    >>> solution.w, [round(b, 9) for b in solution.b_interval]
    (array([0.1]), [-1.0, 0.3])
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    sample_weight: Any = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0
