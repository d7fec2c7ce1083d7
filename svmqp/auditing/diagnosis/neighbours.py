"""Solve each neighbouring problem that the answer might belong to, and audit it against that."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from svmqp.auditing.diagnosis import settings
from svmqp.auditing.diagnosis.case import Case, Lead
from svmqp.auditing.diagnosis.settings import Suspicion
from svmqp.auditing.evidence import Cause
from svmqp.core.errors import InputError
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.maximal_margin import MaximalMargin
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.slack_budget import SlackBudget

#: From w alone, C is sought in steps of this factor, at most this many, and then by bisection.
STEP, STEPS = 30.0, 6


def leads(case: Case) -> Iterator[Lead]:
    problem: Any = case.problem
    if isinstance(problem, MaximalMargin | SlackBudget):
        # As a penalised problem it has every setting that a solver could get wrong.
        C = math.inf if isinstance(problem, MaximalMargin) else case.optimum.C_interval[0]
        problem = KernelDual(problem.X, problem.y, C=C, kernel=problem.kernel)
    multipliers = case.candidate.alpha is not None
    for suspicion in (
        *settings.other_models(problem, multipliers, _implied_bias(case)),
        *settings.other_kernels(problem),
    ):
        yield from _tried(case, problem, suspicion)
    if hasattr(problem, "nu") and multipliers:
        yield from _other_nu(case, problem)
    if hasattr(problem, "C"):
        yield from _other_penalty(case, problem)


def _tried(case: Case, problem: Any, suspicion: Suspicion) -> list[Lead]:
    changes = suspicion.changes
    try:
        if "gamma" in changes or "coef0" in changes:
            changes = {"kernel": replace(problem.kernel, **changes)}
        neighbour = replace(problem, **changes)
    except InputError:  # a setting beyond the usable range
        return []
    if (optimum := case.solve(neighbour)) is None:
        return []
    words, limit = f"It is the optimum {suspicion.words}", case.limit(suspicion.fitted)
    reference = case.reference_of(neighbour, optimum)
    if "kernel" in changes and reference.constant:
        return []  # a kernel that is constant to rounding makes any feasible α look optimal
    residual = case.measure(case.candidate, reference).worst
    partial = residual > limit and case.candidate.alpha is not None and not case.only_b_is_off
    if partial:
        # Multipliers are evidence enough, and a second mistake in b need not hide the first.
        residual = case.residual(case.candidate.with_b(None), reference)
        words += " Its b is off even for that problem."
    if suspicion.name == "C_scale" and not optimum.violating.size:
        words += " No row has slack there, so any larger C fits too, as does α with no upper bound."
    return [Lead(Cause(suspicion.name, words), residual, partial)] if residual <= limit else []


def _implied_bias(case: Case) -> float:
    """A penalised intercept is b = bias² Σu."""
    given = case.candidate
    if given.alpha is None or given.b is None:
        return 0.0
    total = float(given.coef(case.problem).sum())
    balanced = abs(total) <= case.tol * case.found.units.of_sum
    return 0.0 if balanced else math.sqrt(max(given.b / total, 0.0))


def _other_nu(case: Case, problem: Any) -> list[Lead]:
    """ν is the multipliers' mean share of their bound, in whatever scale they are written."""
    alpha, used = case.candidate.alpha, problem.weights > 0
    assert alpha is not None
    bound = getattr(problem, "C", 1.0)
    if isinstance(problem, NuClassification):
        bound = (alpha[:, used] / problem.weights[used]).max()
    nu = float(alpha.sum() / (bound * problem.weights.sum()))
    words = f"for ν = {nu:.4g}, not {problem.nu:g}."
    return _tried(case, problem, Suspicion("nu", words, {"nu": nu}, fitted=True))


def _other_penalty(case: Case, problem: Any) -> list[Lead]:
    usual = list(settings.usual_penalties(problem)) if problem.C < math.inf else []
    if isinstance(case.problem, SlackBudget):
        words = "for C equal to the budget. The budget bounds Σξ, whereas C is its price."
        usual = [Suspicion("budget_as_C", words, {"C": case.problem.budget})]
    C = _sought_penalty(case, problem) if case.candidate.alpha is None else _implied_penalty(case)
    if not 0 < C < math.inf:
        return []
    # Only a factor on the same side of the given C can fit, and the nearest is the likeliest.
    usual = [s for s in usual if s.changes["C"] and (s.changes["C"] > problem.C) == (C > problem.C)]
    usual.sort(key=lambda s: abs(math.log(s.changes["C"] / C)))
    for suspicion in (*usual[:2], settings.any_penalty(problem, C)):
        if found := _tried(case, problem, suspicion):
            return found
    return []


def _implied_penalty(case: Case) -> float:
    """The largest multiplier is at its bound; under the squared loss, α = 2Cξ."""
    problem, alpha = case.problem, case.candidate.alpha
    assert alpha is not None
    used = problem.weights > 0
    if problem.loss == "plain":
        return float((alpha[:, used] / problem.weights[used]).max())
    f = case.found.f
    slack = problem.margins.shortfall(f, 0.0).clip(0) @ problem.weights
    return float(alpha.sum() / (2 * slack.sum()))


def _sought_penalty(case: Case, problem: Any) -> float:
    """‖w‖ grows with C, so find the C at which it is the answer's."""
    w, b = case.candidate.w, case.candidate.b
    if w is None or case.candidate.any_scale:
        return 0.0
    # A penalised b counts as part of w, if it is known.
    share = 1 / problem.bias if problem.bias and b is not None else 0.0
    length = math.sqrt(w @ w + (share * (b or 0.0)) ** 2)

    def excess(log_C: float) -> float:
        optimum = case.solve(replace(problem, C=math.exp(log_C)))
        if optimum is None:
            raise ArithmeticError
        squared = optimum.w_norm**2 + (share * optimum.b) ** 2
        difference = math.sqrt(squared) - length
        return 0.0 if abs(difference) <= 1e-6 * length else difference

    hard = problem.C == math.inf
    near = math.log(np.max(case.optimum.point.alpha) if hard else problem.C)
    try:
        above = excess(near) > 0
        step = math.log(STEP) * (-1 if above else 1)
        for _ in range(STEPS):
            if (value := excess(near + step)) == 0 or (value > 0) != above:
                return math.exp(brentq(excess, near, near + step, xtol=1e-7))
            near += step
    except (ArithmeticError, InputError):
        return 0.0
    # On a plateau an inexact answer's length may never be reached; the far end stands for it.
    return math.exp(near)
