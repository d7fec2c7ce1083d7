"""The maximal margin classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from svmqp.core.space import Space
from svmqp.declared import Program, minimize
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.statement import book_score, maximise
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.derivation import Derivation
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable


@dataclass(frozen=True, eq=False, repr=False)
class MaximalMargin(Classifier):
    r"""The separating hyperplane that is farthest from the nearest row.

    .. math:: \max M \quad\text{s.t.}\quad \|\beta\| = 1,\quad y_i(\beta \cdot x_i + \beta_0) \ge M

    The constraint ‖β‖ = 1 is not convex, but with w = β/M and b = β₀/M the problem is

    .. math:: \min \tfrac12\|w\|^2 \quad\text{s.t.}\quad y_i(w \cdot x_i + b) \ge 1

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Any two labels. The one that sorts last is +1.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.

    Examples
    --------
    >>> solution = svmqp.MaximalMargin([[0.0], [1.0], [5.0]], ["no", "no", "yes"]).solve()
    >>> solution.margin, solution.beta, solution.beta0, solution.support
    (2.0, array([1.]), -3.0, array([1, 2]))
    """

    X: Any
    y: Any
    _: KW_ONLY
    kernel: Kernel = Linear()

    def program(self) -> Program:
        w, b, y = Function("w", self.kernel), Variable("b"), Constant("y", self.signs)
        return minimize(sum_squares(w) / 2, alpha=y * (w(self.rows) + b) >= 1)

    def statement(self) -> Derivation:
        margin = f"yᵢ({book_score(self)}) ≥ M"
        return maximise(self, "M", "‖β‖ = 1", margin)

    def precheck(self, space: Space) -> None:
        self.require_distinct_classes(space)

    @property
    def may_have_no_optimum(self) -> bool:
        return True
