"""Solve each neighbouring problem that the answer might belong to, and audit it against that."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from svmqp.auditing.diagnosis import fitting, settings
from svmqp.auditing.diagnosis.case import Case, Lead
from svmqp.auditing.diagnosis.settings import Suspicion
from svmqp.auditing.evidence import Cause
from svmqp.core.errors import InputError
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.maximal_margin import MaximalMargin
from svmqp.formulations.penalized_primal import SoftMargin
from svmqp.formulations.slack_budget import SlackBudget

#: A C that multipliers imply is taken for any C within this factor of it.
NEAR = 1.1


def conventions(case: Case) -> Iterator[Lead]:
    """One setting follows another convention."""
    problem = _penalised(case)
    for suspicion in (*_others(case, problem), *_penalties(case, problem, problem.loss)):
        yield from _tried(case, problem, suspicion)


def pairs(case: Case) -> Iterator[Lead]:
    """Two settings do."""
    problem = _penalised(case)
    others = _others(case, problem)
    if case.candidate.alpha is not None:  # Σu tells whether b is free, whatever else is off
        excluded = ("none", "penalised") if fitting.is_balanced(case) else ("free",)
        others = [s for s in others if s.changes.get("intercept") not in excluded]
    for first, second in itertools.combinations(others, 2):
        if not first.changes.keys() & second.changes.keys():
            yield from _tried(case, problem, first, second)
    for first in others:
        if "C" not in first.changes:
            for second in _penalties(case, problem, first.changes.get("loss", problem.loss)):
                yield from _tried(case, problem, first, second)


def fitted(case: Case) -> Iterator[Lead]:
    """A setting has a value that follows no convention, and is read off the answer."""
    problem = _penalised(case)
    if hasattr(problem, "nu") and case.candidate.alpha is not None:
        yield from _tried(case, problem, settings.any_nu(problem, fitting.nu(case, problem)))
    if hasattr(problem, "C") and (C := fitting.penalty(case, problem)):
        yield from _tried(case, problem, settings.any_penalty(problem, C))
    if isinstance(problem, SoftMargin | EpsilonSVR):
        yield from _scaled_intercept(case, problem)


def _scaled_intercept(case: Case, problem: Any) -> list[Lead]:
    """LIBLINEAR has both a scaled intercept and, by default, the squared loss."""

    def leads_with(neighbour: Any, *others: Suspicion) -> list[Lead]:
        bias = fitting.scaling(case, neighbour)
        return _tried(case, problem, *others, settings.penalised(bias, fitted=True)) if bias else []

    if leads := leads_with(problem):
        return leads
    for loss in settings.other_losses(problem):
        if leads := leads_with(_changed(problem, loss.changes), loss):
            return leads
    return []


def _penalised(case: Case) -> Any:
    """The problem in a form that has every setting that a solver could get wrong."""
    problem = case.problem
    if not isinstance(problem, MaximalMargin | SlackBudget):
        return problem
    C = math.inf if isinstance(problem, MaximalMargin) else case.optimum.C_interval[0]
    return KernelDual(problem.X, problem.y, C=C, kernel=problem.kernel)


def _others(case: Case, problem: Any) -> list[Suspicion]:
    multipliers = case.candidate.alpha is not None
    return [*settings.other_models(problem, multipliers), *settings.other_kernels(problem)]


def _penalties(case: Case, problem: Any, loss: str) -> list[Suspicion]:
    """The conventions for C that could fit."""
    if isinstance(case.problem, SlackBudget):
        words = "for C equal to the budget. The budget bounds Σξ, whereas C is its price."
        return [Suspicion("budget_as_C", words, {"C": case.problem.budget})]
    if getattr(problem, "C", math.inf) == math.inf:
        return []
    usual = list(settings.usual_penalties(problem))
    if case.candidate.alpha is None or loss != "plain":
        return usual
    C = fitting.largest_multiplier(case, problem)
    if 1 / NEAR <= C / problem.C <= 1 + case.tol:
        return []  # the largest multiplier is at the bound that was given
    # It is at another bound, or else no row has slack and any C above it fits.
    above = [s for s in usual if s.changes["C"] * NEAR >= C]
    return sorted(above, key=lambda s: s.changes["C"])[:2]


def _changed(problem: Any, changes: dict[str, Any]) -> Any:
    of_kernel = {name: changes[name] for name in ("gamma", "coef0") if name in changes}
    rest = {name: value for name, value in changes.items() if name not in of_kernel}
    if of_kernel:
        rest["kernel"] = replace(problem.kernel, **of_kernel)
    return replace(problem, **rest)


def _tried(case: Case, problem: Any, *suspicions: Suspicion) -> list[Lead]:
    changes = {name: value for s in suspicions for name, value in s.changes.items()}
    try:
        neighbour = _changed(problem, changes)
    except InputError:  # a setting beyond the usable range
        return []
    if (optimum := case.solve(neighbour)) is None:
        return []
    reference = case.reference_of(neighbour, optimum)
    if neighbour.kernel != problem.kernel and reference.constant:
        return []  # a kernel that is constant to rounding makes any feasible α look optimal
    first, *others = suspicions
    words = [f"It is the optimum {first.words}"]
    if others:
        words = [f"It is the optimum with two changes. First, {first.words}"]
        words.append(f"Second, {others[0].words}")
    is_fitted = any(s.fitted for s in suspicions)
    limit = case.limit(is_fitted or bool(others))  # there are many pairs, and one may fit by chance
    residual = case.measure(case.candidate, reference).worst
    partial = residual > limit and case.candidate.alpha is not None and not case.only_b_is_off
    if partial:
        # Multipliers are evidence enough, and a second mistake in b need not hide the first.
        residual = case.residual(case.candidate.with_b(None), reference)
        words[-1] += " Its b is off even for that problem."
    if suspicions[-1].name == "C_scale" and not optimum.violating.size:
        words[-1] += " No row has slack there, so any larger C fits too, as does no upper bound."
    causes = tuple(Cause(s.name, text) for s, text in zip(suspicions, words, strict=True))
    return [Lead(causes, residual, partial, is_fitted)] if residual <= limit else []
