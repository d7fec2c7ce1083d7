"""The total slack as a function of C: invert it for a budget, and find its least value.

Σξ is continuous, piecewise linear and falling in C. It starts from B₀ = 2·min(n₊, n₋) at C = 0
and ends at the least hinge loss. The search works on the slack saved, B₀ − Σξ, which is computed
without cancellation and so keeps its digits when the budget is close to B₀.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.analysis.uniqueness import penalty_range
from svmqp.core.arrays import EPS, Floats, Ints, largest
from svmqp.core.canonical import Box, Canonical, Optimum
from svmqp.core.duplicates import duplicate_groups
from svmqp.kernels.functions import RBF
from svmqp.solvers.exact import Step, exact_optimum
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.spaces.on_demand import OnDemandGram

MAX_TRIALS = 200
#: Secant steps before a slower and surer search takes over, and the most that one may change C.
AIMS, LEAP = 10, 30.0
#: The power of C that the slack is taken to follow until two trials show better.
TYPICAL_POWER = -0.25
#: Trials whose C differ by less than this share are joined by a straight line.
STRAIGHT = 0.02
ZERO, FREE, CAPPED = range(3)
#: A row this near the margin is on it.
TIE = 1e-10
#: Beyond this rounding error in f, a trial says nothing reliable about the slack.
MAX_ROUNDING = 1e-7


@dataclass(frozen=True, eq=False)
class Trial:
    """The optimum at one C."""

    C: float
    problem: Canonical
    optimum: Optimum
    saved: float
    #: The rounding error that ``saved`` may hold.
    noise: float

    @cached_property
    def roles(self) -> Ints:
        """ZERO, FREE or CAPPED for each variable."""
        v, box = self.optimum.v, self.problem.box
        return np.where(v == box.lo + box.hi, CAPPED, np.where(v == 0, ZERO, FREE))

    def same_function(self) -> tuple[float, float]:
        """The interval of C with this same optimal function."""
        problem, v, values = self.problem, self.optimum.v, self.optimum.values
        r = problem.residual(v, values) - self.optimum.intervals.mean()
        rounding = 64 * EPS * problem.space.terms(problem.coef(v), self.optimum.w)[problem.rows]
        tie = TIE * min(1.0, float(np.ptp(values)) + EPS / TIE) + rounding
        low, high = penalty_range(problem, v, problem.box.is_free(v) | (np.abs(r) <= tie))
        return self.C * low, self.C * high


class SlackCurve:
    """The C-classification problems ``family(C)``, each solved from the nearest one so far."""

    def __init__(self, family: Callable[[float], Canonical], step: Step = exact_optimum) -> None:
        self.family, self.step = family, step
        self.unit = family(1.0)
        box = self.unit.box
        sizes = float(box.hi.sum()), float(-box.lo.sum())
        self.limit = 2 * min(sizes)
        self.minority = box.hi > 0 if sizes[0] <= sizes[1] else box.lo < 0
        self.trials: list[Trial] = []

    def at(self, C: float, start: Floats | None = None) -> Trial:
        if len(self.trials) >= MAX_TRIALS:
            raise Stalled("the search for the budget's C did not settle")
        problem = self.family(C)
        box = problem.box
        optimum = self.step(problem, self._guess(C, box) if start is None else start)
        u, w = problem.coef(optimum.v), optimum.w
        terms = problem.space.terms(u, w)
        rounding = EPS * terms / np.maximum(np.abs(optimum.values), 1.0)
        if largest(rounding[problem.rows]) > MAX_ROUNDING:
            raise Stalled("the budget needs a C so large that rounding swamps the decision values")
        # Σξ = (Σα − ‖w‖²)/C, and Σα is twice the smaller class's share.
        unused = (box.cap - np.abs(optimum.v))[self.minority]
        norm_squared = float(u @ optimum.values if w is None else w @ w)
        saved = (2 * unused.sum() + norm_squared) / C
        noise = 16 * EPS * (saved + float(np.linalg.norm(u * terms)) / C)
        self.trials.append(Trial(C, problem, optimum, float(saved), float(noise)))
        return self.trials[-1]

    def _guess(self, C: float, box: Box) -> Floats | None:
        """Between two trials, or just beyond them on one face, v is near their straight line."""
        if not self.trials:
            return None
        near, *others = sorted(self.trials, key=lambda trial: abs(math.log(trial.C / C)))
        v, roles = near.optimum.v * (C / near.C), near.roles
        for far in others[:3]:
            if far.C != near.C and ((far.C < C) != (near.C < C) or (far.roles == roles).all()):
                share = (C - near.C) / (far.C - near.C)
                v = near.optimum.v + share * (far.optimum.v - near.optimum.v)
                roles = np.minimum(roles, far.roles)
                break
        return np.where(roles == CAPPED, box.lo + box.hi, v)

    def aim(self, goal: float) -> Trial:
        """The trial nearest to saving ``goal``, after secant steps for as long as they are safe."""
        for _ in range(AIMS):
            best, *others = sorted(self.trials, key=lambda trial: abs(trial.saved - goal))
            if abs(best.saved - goal) <= best.noise:
                break
            low = max((t.C for t in self.trials if t.saved < goal), default=0.0)
            high = min((t.C for t in self.trials if t.saved > goal), default=math.inf)
            C = self._secant(goal, best, *others[:1])
            if C is None or not low < C < high:
                if not 0 < low < high < math.inf:
                    break
                C = math.sqrt(low * high)
            self.at(C)
        return min(self.trials, key=lambda trial: abs(trial.saved - goal))

    def _secant(self, goal: float, best: Trial, other: Trial | None = None) -> float | None:
        """The C that should save ``goal``. From afar, the slack is near a power of C."""
        wanted, spent, power = self.limit - goal, self.limit - best.saved, TYPICAL_POWER
        before = spent if other is None else self.limit - other.saved
        if min(wanted, spent, before) <= 0:
            return None
        if other is not None:
            if (
                other.C == best.C
                or abs(before - spent) <= 1000 * best.noise + 16 * EPS * self.limit
            ):
                return None
            if abs(other.C / best.C - 1) < STRAIGHT:
                slope = (other.saved - best.saved) / (other.C - best.C)
                return min(max(best.C + (goal - best.saved) / slope, best.C / LEAP), best.C * LEAP)
            power = math.log(before / spent) / math.log(other.C / best.C)
        leap, longest = math.log(wanted / spent) / power, math.log(LEAP)
        return best.C * math.exp(min(max(leap, -longest), longest))

    def least(self) -> float:
        """The least total slack of any function."""
        if (known := self.known_least()) is not None:
            return known
        return self.spent(self.climb(self.at(self.unit.natural_size()), math.inf, 10.0))

    def spent(self, trial: Trial) -> float:
        """Σξ. Where no multiplier is at C it is exactly 0."""
        box = trial.problem.box
        capped = (trial.optimum.v == box.lo + box.hi).any()
        return max(self.limit - trial.saved, 0.0) if capped else 0.0

    def known_least(self) -> float | None:
        """A Gaussian kernel fits any labels, so only equal rows of both classes need slack."""
        space, box = self.unit.space, self.unit.box
        if not (isinstance(space, OnDemandGram) and type(space.tiling.kernel) is RBF):
            return None
        groups = duplicate_groups(space.X)[self.unit.rows]
        return 2 * float(
            np.minimum(np.bincount(groups, box.hi), np.bincount(groups, -box.lo)).sum()
        )

    def climb(self, trial: Trial, goal: float, factor: float) -> Trial:
        """Raise C until ``goal`` is saved or no larger C saves more."""
        while trial.saved < goal - trial.noise and trial.saved > trial.noise:
            previous, trial = trial, self.at(trial.C * factor)
            factor = min(factor**20, 10.0)
            if trial.saved - previous.saved <= trial.noise + previous.noise:
                top = trial.same_function()[1]
                if top == math.inf:
                    break
                factor *= 10 * top / trial.C
        return trial

    def invert(self, budget: float, first: Trial, factor: float) -> Trial:
        """The trial that spends the budget, or the one that spends least if none does."""
        from scipy.optimize import brentq

        goal = self.limit - budget
        high = self.climb(first, goal, factor)
        if high.saved <= goal + high.noise:
            return high
        while not (below := [trial for trial in self.trials if trial.saved <= goal + trial.noise]):
            # Near C = 0 the saving is proportional to C.
            high, factor = (
                self.at(high.C * min(1 / factor, goal / high.saved)),
                min(factor**20, 10.0),
            )
        low = max(below, key=lambda trial: trial.C)
        if low.saved >= goal - low.noise:
            return low
        high = min((t for t in self.trials if t.C > low.C), key=lambda trial: trial.C)

        def surplus(C: float) -> float:
            trial = next((trial for trial in self.trials if trial.C == C), None) or self.at(C)
            return 0.0 if abs(trial.saved - goal) <= trial.noise else trial.saved - goal

        C = brentq(surplus, low.C, high.C, xtol=EPS * low.C, rtol=4 * EPS, maxiter=MAX_TRIALS)
        return next(trial for trial in self.trials if trial.C == C)
