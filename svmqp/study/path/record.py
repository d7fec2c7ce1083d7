"""The finished path, and what can be read from it."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, Frozen, freeze, typical
from svmqp.core.errors import BudgetError, InputError
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.penalized_primal import PenalizedPrimal
from svmqp.formulations.slack_budget import SlackBudget
from svmqp.solution import Solution
from svmqp.study.path.roles import Event

if TYPE_CHECKING:
    import pandas as pd

type Family = PenalizedPrimal | KernelDual | EpsilonSVR
#: Budgets this close, in units of slack for each row, are the same: 5.6 is not a float.
SAME_BUDGET = 1e-10
#: The factor in C by which a path is extended at a time. Too far, and rounding would stop it.
FARTHER = 100.0


@dataclass(frozen=True, eq=False, repr=False)
class Path(Frozen):
    """The optimum for every C from ``C_min`` to ``C_max``.

    :meth:`at` gives a certified solution. The other methods read the path itself, which costs
    almost nothing, and has been checked against the KKT conditions to 1e-7 along its length.

    Attributes
    ----------
    problem
        The problem at C = 1.
    C_min : float
        Where the path starts.
    C_max : float
        Where it ends.
    events : tuple of Event
        Every change in the role of a row with weight, in order of C.
    complete : bool
        Whether f is known to stay the same from the last breakpoint on, however large C grows.
    """

    problem: Family
    C_min: float
    C_max: float
    events: tuple[Event, ...]
    complete: bool
    # The knots, between which everything is linear, with u, Σξ and uᵀKu at each.
    _C: Floats
    _u: Floats
    _budget: Floats
    _norm_squared: Floats
    #: ``solution_path``, for a stretch beyond this one.
    _trace: Callable[..., "Path"]

    @cached_property
    def breakpoints(self) -> Floats:
        """The values of C inside the range at which a row changes its role, in rising order."""
        values: Floats = freeze(np.unique([event.C for event in self.events]))
        return values

    def at(self, C: float | None = None, *, budget: float | None = None) -> Solution:
        """The certified solution at one C, or the one that spends a budget.

        Either may lie outside the path's range. A budget gives a solution of ``SlackBudget``.
        Where that form does not apply (regression, weights, an intercept that is not free), it
        gives the solution at the lowest C that spends the budget.
        """
        if (C is None) == (budget is None):
            raise InputError("Give either C or budget.", argument="C")
        problem = self.problem
        if budget is not None:
            plain = problem.sample_weight is None and problem.intercept == "free"
            if plain and not isinstance(problem, EpsilonSVR):
                stated = SlackBudget(problem.X, problem.y, budget=budget, kernel=problem.kernel)
                near = np.interp(stated.budget, self._budget[::-1], self._C[::-1])
                return stated.solve(start=self.dual_coef(near or self._C[1]))
            low, high = self.C_interval(budget)
            if not high:
                message = f"Only C = 0 spends a budget of {budget:.10g}. It must be less than that."
                raise BudgetError(message, usable=(self.least_budget, budget))
            C = low or min(high, 1.0)  # if the lowest is 0, then w = 0 for every C
        C = checks.number(C, "C", above=0)
        known = min(max(C, self.C_min), math.inf if self.complete else self.C_max)
        return replace(problem, C=C).solve(start=self.dual_coef(known) * min(C / known, 1.0))

    def dual_coef(self, C: Any) -> Floats:
        """u at one C, or one row of u for each C in an array."""
        _, k, along = self._locate(C)
        return np.asarray(self._u[k] + along[..., None] * (self._u[k + 1] - self._u[k]))

    def budget(self, C: Any) -> Any:
        """The total slack Σξ, weighted, at one C or at each in an array. It falls as C grows."""
        return np.interp(self._locate(C)[0], self._C, self._budget)

    def margin(self, C: Any) -> Any:
        """1/‖w‖ at one C or at each in an array."""
        at = np.minimum(self._locate(C)[0], self._C[-1])
        # d‖w‖² = −2C·dΣξ, so on each leg ‖w‖² is linear in C².
        squared = np.interp(at**2, self._C**2, self._norm_squared)
        squared -= (self.problem.bias * np.interp(at, self._C, self._u.sum(axis=1))) ** 2
        with np.errstate(divide="ignore"):
            return 1 / np.sqrt(np.maximum(squared, 0.0))

    def C_interval(self, budget: float) -> tuple[float, float]:
        """The lowest and the highest C that spend a budget. For the least, the highest is ``inf``.

        The path is traced on past its range if the answer lies there.
        """
        budget = checks.number(budget, "budget", at_least=0)
        paths, leeway = [self], self._leeway
        if self.C_min and budget >= self._budget[0] - leeway:
            paths.insert(0, self._below)
        while not paths[-1].complete and budget <= paths[-1]._budget[-1] + leeway:
            paths.append(paths[-1]._above)
        C, spent = np.hstack([(path._C, path._budget) for path in paths])
        if not spent[-1] - leeway <= budget <= spent[0] + leeway:
            usable = self.least_budget, float((self._below if self.C_min else self)._budget[0])
            message = "No C spends a budget of {:.10g}. The slack runs from {:.10g} to {:.10g}."
            raise BudgetError(message.format(budget, *usable), usable=usable)
        same = np.flatnonzero(np.abs(spent - budget) <= leeway)
        if not same.size:
            found = float(np.interp(budget, spent[::-1], C[::-1]))
            return found, found
        return float(C[same[0]]), math.inf if same[-1] == len(C) - 1 else float(C[same[-1]])

    @property
    def least_budget(self) -> float:
        """The least total slack at any C. If the path is not complete, it is traced on."""
        return float(self._budget[-1]) if self.complete else self._above.least_budget

    @cached_property
    def _leeway(self) -> float:
        """A wild target or a heavy row adds no more than its rounding to this."""
        problem, most = self.problem, float(self._budget[0])
        unit = problem.spread(lambda: problem.epsilon) if isinstance(problem, EpsilonSVR) else 1.0
        usual = problem.n * typical(problem.weights) * unit
        return SAME_BUDGET * min(most, usual) + 64 * EPS * most

    @cached_property
    def _below(self) -> "Path":
        return self._traced(0.0, self.C_min)

    @cached_property
    def _above(self) -> "Path":
        return self._traced(self.C_max, FARTHER * self.C_max)

    def _traced(self, C_min: float, C_max: float) -> "Path":
        return self._trace(self.problem, C_min=C_min, C_max=C_max)

    def table(self) -> "pd.DataFrame":
        """A row per breakpoint: C, the budget, the margin, and the rows that enter or leave it.

        A row that crosses the margin without stopping on it, as b jumps, does both.
        """
        import pandas as pd

        entering, leaving = defaultdict(list), defaultdict(list)
        for event in self.events:
            if event.before != "on margin" or event.after == "on margin":
                entering[event.C].append(event.row)
            if event.after != "on margin" or event.before == "on margin":
                leaving[event.C].append(event.row)
        C = self.breakpoints
        moves = {"entering": [entering[c] for c in C], "leaving": [leaving[c] for c in C]}
        return pd.DataFrame({"C": C, "budget": self.budget(C), "margin": self.margin(C), **moves})

    def _locate(self, C: Any) -> tuple[Floats, Any, Floats]:
        """C as an array, the leg that each value is on, and how far along it."""
        at = np.asarray(C)
        top = math.inf if self.complete else self.C_max
        if at.dtype.kind not in "iuf" or not np.all(
            (at >= self.C_min) & (at <= top) & (at < np.inf)
        ):
            message = f"C must be a finite number from {self.C_min:g} to {top:g}, not {C!r}."
            raise InputError(message, argument="C", value=C)
        k = np.searchsorted(self._C, at, side="right").clip(max=len(self._C) - 1) - 1
        return at.astype(np.float64), k, np.asarray((at - self._C[k]) / np.diff(self._C)[k])

    def __repr__(self) -> str:
        return (
            f"<Path of {type(self.problem).__name__}: {len(self.breakpoints)} breakpoints "
            f"from C = {self.C_min:g} to {self.C_max:g}>"
        )
