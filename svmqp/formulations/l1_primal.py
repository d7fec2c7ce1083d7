"""The linear classifier with an L1 penalty, which sets weights to exactly 0."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats, freeze
from svmqp.declared import Program, minimize
from svmqp.formulations.classifier import TwoClasses
from svmqp.formulations.general import GeneralProblem, GeneralSolution
from svmqp.formulations.options import total
from svmqp.program.unknowns import Constant, Variable


class L1Solution(GeneralSolution):
    """The optimum of :class:`L1Primal`."""

    @cached_property
    def w(self) -> Floats:
        """The normal vector, in which the weights that are not needed are exactly 0."""
        return np.asarray(freeze(self["w_plus"] - self["w_minus"]))

    @property
    def _b(self) -> float:
        return self["b_plus"] - self["b_minus"] if "b_plus" in self else float(super()._b)

    @property
    def dual_coef(self) -> Floats:
        """y·α. Here Σ yᵢαᵢxᵢ is not w, but a subgradient of ‖w‖₁."""
        return np.asarray(self.problem.signs * self.alpha + 0.0)

    def decision_function(self, X: Any) -> Floats:
        """f on new rows."""
        return np.asarray(self._moved(X) @ self.w + self._b)


@dataclass(frozen=True, eq=False, repr=False)
class L1Primal(TwoClasses, GeneralProblem):
    r"""The linear classifier that pays for ‖w‖₁, and so uses few features.

    .. math:: \min \sum_j |w_j| + C \sum \xi_i \quad\text{s.t.}\quad
              y_i(w \cdot x_i + b) \ge 1 - \xi_i,\quad \xi_i \ge 0

    It is declared in w = ``w_plus`` − ``w_minus``, with both at least 0. With the plain loss it is
    a linear program. Where columns are dependent, w may be one optimum of many.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Any two labels. The one that sorts last is +1.
    C : float
        The price of slack. A smaller C leaves fewer features.
    sample_weight : array-like, shape (n,), optional
        A weight of 2 equals the row twice.
    loss : {"plain", "squared"}
        Whether slack costs C·ξ or C·ξ². LIBLINEAR's ``-s 5`` has the square.
    intercept : {"free", "none", "penalised"}
        A penalised b adds abs(b / intercept_scaling) to the objective, as in LIBLINEAR.
    intercept_scaling : float
        The constant feature whose weight stands for a penalised b.

    Examples
    --------
    >>> import svmqp
    >>> svmqp.L1Primal([[-2, -1], [2, 1]], [-1, 1]).solve().w.round(9)
    array([0.5, 0. ])
    """

    X: Any
    y: Any
    _: KW_ONLY
    C: float = 1.0
    sample_weight: Any = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0

    solution_type = L1Solution

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(C=checks.number(self.C, "C", above=0))

    def program(self) -> Program:
        y, C = Constant("y", self.signs), Constant("C", self.C)
        w, penalty = _signed("w", self.X.shape[1])
        f = self.moved.X @ w
        if self.intercept == "free":
            f += Variable("b")
        elif self.intercept == "penalised":
            b, size = _signed("b", ())
            f, penalty = f + b, penalty + size / self.intercept_scaling
        xi = Variable("xi", self.n, nonneg=True)
        loss = total(xi, self.sample_weight, self.loss)
        return minimize(penalty + C * loss, alpha=y * f >= 1 - xi)

    def by_name(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        named = super().by_name(answer)
        for name in ("w", "b") if self.intercept == "penalised" else ("w",):
            if name in named:
                value = named.pop(name)
                named |= {f"{name}_plus": value.clip(0), f"{name}_minus": (-value).clip(0)}
        return named

    def multipliers(self, dual_coef: Floats) -> Floats:
        return self.signs * dual_coef


def _signed(name: str, shape: int | tuple[()]) -> tuple[Any, Any]:
    """A variable as the difference of two that are at least 0, and its L1 norm at the optimum."""
    plus, minus = (Variable(f"{name}_{part}", shape, nonneg=True) for part in ("plus", "minus"))
    return plus - minus, (plus + minus).sum()
