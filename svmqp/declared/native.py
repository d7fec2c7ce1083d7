"""The native route for margins: reduce, propose, finish, certify; if need be in high precision."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from svmqp.certificate import DEFAULT_TOL, certify, evaluate
from svmqp.core.arrays import Floats
from svmqp.core.point import Point
from svmqp.core.space import Space
from svmqp.declared.judging import Judged, Yardstick, judge
from svmqp.kernels import precise
from svmqp.program.margins import Margins
from svmqp.scales import LOOSE_SHARE
from svmqp.solvers.exact import Step, exact_optimum, finished
from svmqp.solvers.finish import Unbounded
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.reduction import Outcome, Reduction

#: With more rounding than this, a certified answer is still redone in high precision if cheap.
COMFORTABLE_ROUNDING = 1e-11
#: The share of the usual limit on work that such a second solve may take.
CHEAP = 0.1

#: Reaches an optimum by exact solves of canonical problems, from a start and its level.
type Search = Callable[[Space, Step, Floats | None, float], Outcome]


@dataclass(frozen=True, eq=False)
class Start:
    """Canonical variables, and the budget's multiplier that they belong to."""

    v: Floats | None = None
    level: float = 0.0
    #: Whether another solver gave them. The native engine then never runs, only the finish.
    foreign: bool = False
    #: That solver's own Ku, which may be better than v implies.
    values: Floats | None = None


class Reached(NamedTuple):
    outcome: Outcome
    judged: Judged


class Stopped(NamedTuple):
    reason: Stalled | Unbounded
    space: Space


@dataclass(frozen=True, eq=False)
class Route:
    reduction: Reduction
    search: Search
    yardstick: Yardstick

    def best(self, space: Space, start: Start, tol: float) -> Reached | Stopped:
        """An attempt in float64, and one in high precision if that misses rounding level."""
        first = self.attempt(space, start)
        passed = _passes(first, min(tol, DEFAULT_TOL))
        if isinstance(first, Reached):
            if passed and first.judged.certificate.rounding <= COMFORTABLE_ROUNDING:
                return first
            point = first.outcome.point
            start = replace(start, v=self.reduction.to_variables(point.alpha), level=point.level)
        if (finer := self._finer_space(first, precise.WORK * (CHEAP if passed else 1.0))) is None:
            return first
        second = self.attempt(finer, replace(start, values=None))
        return first if _passes(first, tol) and least_tol(first) < least_tol(second) else second

    def attempt(self, space: Space, start: Start) -> Reached | Stopped:
        step: Step = partial(finished, values=start.values) if start.foreign else exact_optimum
        try:
            outcome = self.search(space, step, start.v, start.level)
        except (Stalled, Unbounded) as reason:
            return Stopped(reason, space)
        margins = self.reduction.margins
        judged = judge_point(margins, space, outcome.point, self.yardstick)
        if judged.certificate.failures():
            judged = _without_allowance(margins, outcome.point, judged)
        return Reached(outcome, judged)

    def _finer_space(self, result: Reached | Stopped, work: float) -> Space | None:
        reduction, margins = self.reduction, self.reduction.margins
        if isinstance(result, Reached):
            alpha = result.outcome.point.alpha
        elif isinstance(result.reason, Unbounded):
            if result.reason.exact:
                return None
            alpha = reduction.to_alpha(result.reason.direction)
        elif result.reason.near is not None:
            alpha = reduction.to_alpha(result.reason.near)
        else:
            alpha = np.ones(margins.size)
        X, kernel = margins.part.X, margins.part.kernel
        priority = np.bincount(margins.rows, np.abs(alpha).ravel(), X.shape[0]).astype(np.float64)
        return precise.precise_features(
            X, kernel, priority, movable=margins.movable, bias=margins.bias, work=work
        )


def _passes(result: Reached | Stopped, tol: float) -> bool:
    return least_tol(result) <= tol


def least_tol(result: Reached | Stopped) -> float:
    """The least tolerance at which the result is certified."""
    if isinstance(result, Stopped):
        return math.inf
    measures = result.judged.certificate.failures(0.0).values()
    return math.inf if any(map(math.isnan, measures)) else max(measures, default=0.0)


def _without_allowance(margins: Margins, point: Point, judged: Judged) -> Judged:
    """Judge again, each row against no more than its unit and its distance from the margin.

    A scale's allowance for rounding is sized for the default tolerance. A looser one would
    multiply it too, and so pass errors of many units.
    """
    answer, found, scales, _ = judged
    distance = np.abs(margins.shortfall(found.functions[0].values + point.b, point.level))
    limit = np.where(margins.idle, np.inf, scales.unit * np.abs(margins.slope) + distance).ravel()
    room = scales.room.copy()
    room[: margins.size] = np.minimum(room[: margins.size], LOOSE_SHARE * limit)
    scales = scales._replace(room=room)
    return Judged(answer, found, scales, certify(margins.form, answer, found, scales))


def judge_point(margins: Margins, space: Space, point: Point, yardstick: Yardstick) -> Judged:
    """The slack is filled in from the certificate's own f, so that no solver's sum has a say."""
    w = None if point.w is None else point.w[:, None]
    functions = evaluate(margins.form, [space.evaluator], margins.multipliers(point), [w])
    answer = margins.answer(point, functions[0].values + point.b)
    return judge(margins.form, functions, answer, yardstick)
