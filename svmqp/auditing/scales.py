"""What a candidate leaves unsaid: its scale in the ν forms, and ρ, ε or a budget's C."""

import math
from dataclasses import dataclass

import numpy as np

from svmqp.auditing.candidate import Candidate
from svmqp.core.arrays import Floats, norm
from svmqp.formulations.base import Problem
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.nu_regression import NuRegression
from svmqp.formulations.one_class import OneClass
from svmqp.formulations.slack_budget import SlackBudget
from svmqp.solution import Solution

LIBSVM_SCALE = "LIBSVM's scale, which divides by ρ"


@dataclass(frozen=True, eq=False)
class Reading:
    """A candidate in the problem's own scale."""

    candidate: Candidate
    #: The scale that it came in, if that was another.
    scale: str = ""
    #: ρ, if that scale says what it is.
    rho: float | None = None


def in_own_scale(
    problem: Problem, candidate: Candidate, optimum: Solution | None, tol: float
) -> Reading:
    """Recognise the scales in which a ν form's answer is usually written."""
    if candidate.any_scale and optimum is not None:
        assert candidate.w is not None
        length = norm(candidate.w)
        return Reading(candidate.times(optimum.w_norm / length if length and optimum.w_norm else 1))
    if not isinstance(problem, NuClassification | OneClass):
        return Reading(candidate)
    if candidate.alpha is not None:
        wanted, found = problem.total, float(np.abs(candidate.alpha).sum())
    elif optimum is not None and candidate.w is not None:
        wanted, found = optimum.w_norm, float(np.linalg.norm(candidate.w))
    elif optimum is not None and candidate.values is not None:
        used = problem.weights > 0
        wanted, found = float(np.std(optimum.fitted[used])), float(np.std(candidate.values[used]))
    else:
        return Reading(candidate)
    if not (wanted and found):
        return Reading(candidate)

    scales = {"": 1.0}
    if isinstance(problem, OneClass):
        scales["the scale Σα = 1"] = problem.total
    else:
        scales["the scale Σα = ν"] = float(problem.weights.sum())
        if candidate.alpha is None and optimum is not None:
            scales[LIBSVM_SCALE] = optimum.rho
    misses = {name: abs(math.log(factor * found / wanted)) for name, factor in scales.items()}
    name = min(misses, key=misses.__getitem__)
    if isinstance(problem, NuClassification) and candidate.alpha is not None:
        # Σα gives the factor. If it is no fixed one it must be ρ, which the margin then checks.
        factor = wanted / found
        if misses[name] > min(tol, 1e-3):
            return Reading(candidate.times(factor), LIBSVM_SCALE, factor)
        return Reading(candidate.times(factor), name)
    return Reading(candidate.times(scales[name]), name)


def level_of(problem: Problem, alpha: Floats | None, f: Floats) -> float:
    """The ρ or ε that is best for the values f − offset, or the C that a budget's α imply."""
    if isinstance(problem, NuClassification):
        return max(_quantile(problem.signs * f, problem.weights, problem.nu), 0.0)
    if isinstance(problem, NuRegression):
        misses = np.abs(problem.y - problem.offset - f)
        return 0.0 if problem.nu == 1 else _quantile(misses, problem.weights, 1 - problem.nu)
    if isinstance(problem, SlackBudget) and alpha is not None:
        return max(float(alpha.max()), 0.0)
    return 0.0


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    used = weights > 0
    return float(np.quantile(values[used], share, weights=weights[used], method="inverted_cdf"))
