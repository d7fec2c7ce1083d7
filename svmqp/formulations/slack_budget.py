"""The support vector classifier with a budget for its slack."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from svmqp.analysis.budget import SlackCurve
from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats
from svmqp.core.errors import BudgetError, NotCertifiedError
from svmqp.core.space import Space
from svmqp.declared import Program, minimize
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.statement import book_score, maximise
from svmqp.kernels.functions import Kernel, Linear
from svmqp.program.derivation import Derivation
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable
from svmqp.solvers.exact import Step
from svmqp.solvers.reduction import Outcome

#: The search's first step in C, as a factor: from a guess, and from another solver's answer.
COLD_STEP, WARM_STEP = 10.0, 1.0001


@dataclass(frozen=True, eq=False, repr=False)
class SlackBudget(Classifier):
    r"""The widest margin whose violations, in units of the margin, add up to at most a budget B.

    .. math:: \max M \quad\text{s.t.}\quad \|\beta\| = 1,\quad
              y_i(\beta \cdot x_i + \beta_0) \ge M(1 - \xi_i),\quad
              \xi_i \ge 0,\quad \sum \xi_i \le B

    With w = β/M and b = β₀/M, that is the least ½‖w‖² with yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and Σξ ≤ B.
    A larger budget widens the margin. The budget's multiplier is the C of the penalised form.

    Parameters
    ----------
    X : array-like or sparse, shape (n, d)
    y : array-like, shape (n,)
        Any two labels. The one that sorts last is +1.
    budget : float
        At least the least total hinge loss, and less than twice the smaller class.
    kernel : kernel or callable
        Such as :class:`svmqp.RBF`, or a function from two sets of rows to their Gram block.

    Examples
    --------
    >>> solution = svmqp.SlackBudget([[-2], [-1], [1], [2]], [0, 0, 1, 1], budget=1).solve()
    >>> round(solution.margin, 9), [round(1 / C, 9) for C in solution.C_interval]
    (2.0, [12.0, 4.0])
    """

    X: Any
    y: Any
    _: KW_ONLY
    budget: float = 5.0
    kernel: Kernel = Linear()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(budget=checks.number(self.budget, "budget", at_least=0))

    def program(self) -> Program:
        w, b, xi = Function("w", self.kernel), Variable("b"), Variable("xi", self.n, nonneg=True)
        y, B = Constant("y", self.signs), Constant("B", self.budget)
        return minimize(sum_squares(w) / 2, alpha=y * (w(self.rows) + b) >= 1 - xi, C=xi.sum() <= B)

    def statement(self) -> Derivation:
        margin = f"yᵢ({book_score(self)}) ≥ M(1 − ξᵢ)"
        return maximise(self, "M", "‖β‖ = 1", margin, "ξᵢ ≥ 0, Σξᵢ ≤ B")

    @property
    def may_have_no_optimum(self) -> bool:
        return True

    def extra_residuals(self, values: Floats) -> dict[str, float]:
        r = self.signs - values
        b = np.sort(r)[np.count_nonzero(self.signs > 0) - 1]  # where the total slack is least
        spent = float(np.maximum(self.signs * (r - b), 0.0).sum())
        return {"budget": abs(spent - self.budget) / max(self.budget, 1.0)}

    def search(self, space: Space, step: Step, start: Floats | None, level: float) -> Outcome:
        curve = SlackCurve(lambda C: self.reduction.canonical(space, C), step)
        leeway = 8 * EPS * curve.limit  # 5.6 typed in is not exactly the 5.6 that is computed
        known = curve.known_least()
        if self.budget >= curve.limit or (known is not None and self.budget < known - leeway):
            raise self._unusable(SlackCurve(curve.family).least(), curve.limit)
        if level:
            trial = curve.invert(self.budget, curve.at(level, start), WARM_STEP)
        else:
            curve.at(curve.unit.natural_size())
            trial = curve.invert(self.budget, curve.aim(curve.limit - self.budget), COLD_STEP)
        if curve.limit - trial.saved > self.budget + leeway + 1000 * trial.noise:
            if known is not None or (
                trial.saved > trial.noise and trial.same_function()[1] < math.inf
            ):
                cause = "rounding hides the C that spends this budget"
                raise NotCertifiedError.because(cause, "Scale the features")
            raise self._unusable(curve.spent(trial), curve.limit)
        low, high = trial.same_function()
        if low < trial.C:
            trial = curve.at(low)
        return replace(self.reduction.outcome(space, trial.optimum, low), C_interval=(low, high))

    def _unusable(self, least: float, limit: float) -> BudgetError:
        if least >= limit * (1 - 64 * EPS):
            return BudgetError(
                "No budget works on this data: no boundary has less total slack than w = 0, which "
                f"has {limit:g}. Try another kernel.",
                usable=None,
            )
        fault = "the margin is unbounded" if self.budget >= limit else "no boundary keeps within it"
        return BudgetError(
            f"With a budget of {self.budget:g}, {fault}. The budget must be at least {least:.10g} "
            f"(the least total hinge loss) and less than {limit:g} (twice the smaller class).",
            usable=(least, limit),
        )
