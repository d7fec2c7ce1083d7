"""What a report shows of a measurement. None of it has a say in the verdict."""

from dataclasses import replace

import numpy as np

from svmqp.auditing import conditions
from svmqp.auditing.conditions import Standing
from svmqp.auditing.evidence import Measures, Offender, Rows
from svmqp.auditing.measuring import DECISION, INTERCEPT, KKT, NORMAL, SPAN, Measurement
from svmqp.auditing.reference import Reference
from svmqp.core.arrays import largest
from svmqp.formulations.base import Problem
from svmqp.formulations.regressor import Regressor

#: The rows that a report lists.
OFFENDERS = 10


def own_measures(problem: Problem, found: Measurement) -> Measures:
    """Feasibility, the KKT residual and both objectives."""
    standing, alpha, margins = found.standing, found.candidate.alpha, problem.margins
    primal, room = standing.primal(found.norm_squared), standing.room

    others = (DECISION, KKT, NORMAL, SPAN, INTERCEPT, conditions.TUBE)
    feasibility = {name: test.size for name, test in found.tests.items() if name not in others}
    if np.isinf(standing.prices).any():
        feasibility["hard margin"] = largest(np.minimum(room, 0.0) / found.units.f)
    if margins.budget:
        feasibility["Σξ ≤ budget"] = float(max(-room[-1], 0.0) / max(-margins.form.t[-1], 1.0))
    if found.candidate.values is not None:  # they do not tell b or ‖w‖
        return Measures(feasibility=feasibility)
    measures = Measures(b=found.b, objective=primal, feasibility=feasibility)
    if alpha is None:
        return measures
    dual = standing.dual(found.norm_squared)
    kkt = max(found.tests[name].size for name in (KKT, conditions.TUBE) if name in found.tests)
    return replace(measures, kkt=kkt, dual_objective=dual, gap=_share(primal - dual, primal))


def all_measures(reference: Reference, found: Measurement) -> Measures:
    """The candidate's own measures, and its distances from the optimum."""
    problem, optimum, seen = reference.problem, reference.optimum, found.comparison
    own = own_measures(problem, found)
    assert seen is not None
    if own.objective is not None:
        own = replace(
            own,
            w_error=seen.distance,
            relative_w_error=_share(seen.distance, optimum.w_norm),
            excess_objective=_share(own.objective - optimum.objective, optimum.objective),
        )
    differ = None
    if not isinstance(problem, Regressor):
        nearest = seen.f - seen.error
        # A row on the optimal boundary, as a one-class machine's free rows are, has no class.
        clear = (problem.weights > 0) & (np.abs(nearest) > optimum.assessment.tie)
        differ = int(np.sum((problem.label(seen.f) != problem.label(nearest)) & clear))
    return replace(
        own,
        decision_error=seen.residual.size,
        unit=float(found.units.f[np.argmax(seen.residual.share)]),
        spread=reference.spread,
        b_interval=optimum.b_interval,
        optimal_objective=optimum.objective,
        predictions_differ=differ,
    )


def rows_of(problem: Problem, found: Measurement) -> Rows:
    alpha, f = found.candidate.alpha, found.f + problem.offset
    margin = problem.y - f if isinstance(problem, Regressor) else problem.sides[0] * found.f
    error = None if found.comparison is None else found.comparison.error / found.units.f
    if alpha is None:
        return Rows(None, f, margin, np.zeros(problem.n), error, found.units.f)
    violation = np.maximum(found.tests[KKT].share, found.tests[conditions.BOUNDS].share)
    signed = alpha[0] - alpha[1] if len(alpha) == 2 else alpha[0]
    return Rows(signed, f, margin, np.asarray(violation), error, found.units.f)


def offenders(problem: Problem, found: Measurement, rows: Rows, tol: float) -> tuple[Offender, ...]:
    """The rows that break a condition by most, and after them those with the worst f."""
    error = np.zeros(problem.n) if rows.error is None else rows.error
    breaks, alpha = rows.violation > tol, found.candidate.alpha
    size = np.where(breaks, rows.violation, np.where(problem.weights > 0, np.abs(error), 0.0))
    listed = []
    for row in np.lexsort((-size, ~breaks))[:OFFENDERS].tolist():
        if size[row] <= tol:
            break
        words = f"f is too {'high' if error[row] > 0 else 'low'}"
        value = None if rows.alpha is None else float(rows.alpha[row])
        if alpha is not None and breaks[row]:
            outside = conditions.out_of_bounds(problem, alpha, found.level) / found.units.alpha
            broken = outside + found.standing.slackness(found.units)
            side = int(np.argmax(broken[:, row]))
            words = _broken_condition(found.standing, side, row, outside[side, row] > tol)
            value = float(alpha[side, row])
        best = None
        if found.comparison is not None:
            best = float(found.f[row] - found.comparison.error[row] + problem.offset)
        listed.append(Offender(row, words, float(size[row]), value, float(rows.f[row]), best))
    return tuple(listed)


def finding(test: str, share: float) -> str:
    """A test that was not passed, in words."""
    if test == DECISION:
        return f"Decision values are off by up to {share:.2g} of their unit."
    if test == KKT:
        return f"The KKT conditions are broken by {share:.2g} of their unit."
    if test == SPAN:
        return f"A part of w, {share:.2g} of its length, lies where no support vector can put it."
    if test == conditions.BOUNDS:
        return f"A multiplier is out of its bounds by {share:.2g} of its unit."
    return f"The condition {test} is broken by a share of {share:.2g}."


def _share(part: float, whole: float) -> float | None:
    return part / abs(whole) if whole else None if part else 0.0


def _broken_condition(standing: Standing, side: int, row: int, out_of_bounds: bool) -> str:
    """In words, the condition that one multiplier breaks. A bound kept to ``tol`` is kept."""
    problem, alpha = standing.problem, standing.point.alpha
    value, cost, shortfall = (x[side, row] for x in (alpha, standing.prices, standing.shortfall))
    name = "α*" if side else "α"
    inside, outside = "inside the margin", "outside the margin"
    if len(alpha) == 2:
        edge = ("above", "below")[side]
        inside, outside = f"{edge} the tube", f"not {edge} the tube"
    if out_of_bounds and value < 0:
        return f"{name} is negative"
    if not problem.weights[row]:
        return f"it has no weight, so {name} must be 0"
    if out_of_bounds:
        return f"{name} is above its bound of {cost:.6g}"
    if shortfall <= 0:
        return f"{outside}, so {name} must be 0"
    if np.isinf(cost):
        return f"{inside}, which is hard"
    if problem.loss == "squared":
        return f"{inside}, so {name} must be 2Cξ = {2 * cost * shortfall:.6g}"
    return f"{inside}, so {name} must be {cost:.6g}"
