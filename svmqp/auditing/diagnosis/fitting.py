"""Read a setting off the answer: the C, the ν or the intercept's scaling that would explain it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from svmqp.auditing.diagnosis.case import Case
from svmqp.core.arrays import EPS, Floats
from svmqp.core.errors import InputError
from svmqp.formulations.nu_classification import NuClassification
from svmqp.solution import Solution

#: From w alone, a setting is sought in steps of this factor, and then by bisection.
STEP = 30.0
#: The most steps for C, and for the intercept's scaling, which soon makes b as good as free.
STEPS_IN_C, STEPS_IN_SCALING = 6, 2


def nu(case: Case, problem: Any) -> float:
    """ν is the multipliers' mean share of their bound, in whatever scale they are written."""
    assert case.candidate.alpha is not None
    bound = getattr(problem, "C", 1.0)
    if isinstance(problem, NuClassification):
        bound = largest_multiplier(case, problem)
    return float(case.candidate.alpha.sum() / (bound * problem.weights.sum()))


def largest_multiplier(case: Case, problem: Any) -> float:
    """Per unit of weight. Under the plain loss it is C, if any row has slack."""
    alpha, used = case.candidate.alpha, problem.weights > 0
    assert alpha is not None
    return float((alpha[:, used] / problem.weights[used]).max())


def penalty(case: Case, problem: Any) -> float:
    """The C that fits the answer, or 0 if none is found."""
    if case.candidate.values is not None:
        C = _penalty_from_loss(case, problem)
    elif (alpha := case.candidate.alpha) is None:
        C = _sought_penalty(case, problem)
    elif problem.loss == "plain":
        C = largest_multiplier(case, problem)
    else:  # α = 2Cξ
        slack = case.problem.margins.shortfall(case.found.f, 0.0).clip(0) @ problem.weights
        C = float(alpha.sum() / (2 * slack.sum()))
    return C if 0 < C < math.inf else 0.0


def scaling(case: Case, problem: Any) -> float:
    """The constant feature whose penalised weight gives this b, or 0 if none is found."""
    given = case.candidate
    if not (b := given.b) or given.any_scale:
        return 0.0
    if given.alpha is not None:  # b = scaling² Σu
        total = float(given.coef(case.problem).sum())
        return 0.0 if is_balanced(case) else math.sqrt(max(b / total, 0.0))
    penalised = replace(problem, intercept="penalised")  # where |b| grows with the scaling
    start = problem.bias or 1.0
    return _sought(
        case, penalised, "intercept_scaling", start, STEPS_IN_SCALING, lambda s: abs(s.b / b)
    )


def is_balanced(case: Case) -> bool:
    """Whether the multipliers keep Σu = 0."""
    total = float(case.candidate.coef(case.problem).sum())
    return abs(total) <= case.tol * case.found.units.of_sum


def _sought_penalty(case: Case, problem: Any) -> float:
    """‖w‖ grows with C, so find the C at which it is the answer's."""
    w, b = case.candidate.w, case.candidate.b
    if w is None or case.candidate.any_scale:
        return 0.0
    # A penalised b counts as part of w, if it is known.
    share = 1 / problem.bias if problem.bias and b is not None else 0.0
    length = math.sqrt(w @ w + (share * (b or 0.0)) ** 2)
    start = float(np.max(case.optimum.point.alpha)) if problem.C == math.inf else problem.C
    return _sought(
        case, problem, "C", start, STEPS_IN_C, lambda s: math.hypot(s.w_norm, share * s.b) / length
    )


def _penalty_from_loss(case: Case, problem: Any) -> float:
    """Decision values do not tell ‖w‖. But the loss falls as C grows, and they do tell that."""

    def loss(shortfall: Floats) -> float:
        power = 2 if problem.loss == "squared" else 1
        return float(np.sum(shortfall.clip(0) ** power @ problem.weights)) + EPS

    if problem.C == math.inf:
        return 0.0
    given = loss(case.problem.margins.shortfall(case.found.f, 0.0))
    return _sought(
        case, problem, "C", problem.C, STEPS_IN_C, lambda s: given / loss(s.assessment.shortfall)
    )


def _sought(
    case: Case,
    problem: Any,
    setting: str,
    start: float,
    steps: int,
    ratio: Callable[[Solution], float],
) -> float:
    """The setting at which a ratio that grows with it is 1."""

    def excess(logarithm: float) -> float:
        optimum = case.solve(replace(problem, **{setting: math.exp(logarithm)}))
        if optimum is None:
            raise ArithmeticError
        return 0.0 if abs(difference := ratio(optimum) - 1) <= 1e-6 else difference

    near = math.log(start)
    try:
        above = excess(near) > 0
        step = math.log(STEP) * (-1 if above else 1)
        for _ in range(steps):
            if (value := excess(near + step)) == 0 or (value > 0) != above:
                return math.exp(brentq(excess, near, near + step, xtol=1e-7))
            near += step
    except ArithmeticError, InputError:
        return 0.0
    # On a plateau an inexact answer's ratio may never reach 1; the far end stands for it.
    return math.exp(near)
