"""The problems that a solver is apt to solve in place of the one that it was given."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core.arrays import largest, squared_norms
from svmqp.formulations.base import Problem
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.penalized_primal import SoftMargin
from svmqp.kernels.functions import RBF, Polynomial


@dataclass(frozen=True)
class Suspicion:
    """Other settings, and what to say if the answer is their optimum."""

    name: str
    #: Completes "It is the optimum ...".
    words: str
    changes: dict[str, Any]
    #: Whether a setting was read off the answer, so that it would fit many by chance.
    fitted: bool = False


def conventions_for_C(problem: Any) -> list[tuple[str, float, str]]:
    """What is apt to stand in C's place: its formula, its value, and how that comes about."""
    C, n, total = problem.C, problem.n, float(problem.weights.sum())
    return [
        ("C/n", C / n, "the loss were a mean and not a sum"),
        ("C·n", C * n, "the loss were a mean and C its weight"),
        ("C/2", C / 2, "the objective had ‖w‖² in place of ½‖w‖²"),
        ("2C", C * 2, "the objective's ‖w‖² were halved twice"),
        ("1/C", 1 / C, "C multiplied ‖w‖²"),
        ("1/(nC)", 1 / (n * C), "C were the λ of λ/2·‖w‖² + mean loss"),
        ("C over the total weight", C / total, "the loss were a weighted mean"),
        ("C over the mean weight", C * n / total, "the weights were normalised"),
    ]


def usual_penalties(problem: Any) -> Iterator[Suspicion]:
    conventions = {f"{name}, as if {why}": C for name, C, why in conventions_for_C(problem)}
    for words, value in _distinct(conventions, problem.C).items():
        yield Suspicion("C_scale", f"for C = {value:.6g}. That is {words}.", {"C": value})


def any_penalty(problem: Any, C: float) -> Suspicion:
    ratio = f", which is {C / problem.C:.4g} times the C given" if problem.C < math.inf else ""
    return Suspicion("C_scale", f"for C = {C:.4g}{ratio}.", {"C": C}, fitted=True)


def any_nu(problem: Any, nu: float) -> Suspicion:
    return Suspicion("nu", f"for ν = {nu:.4g}, not {problem.nu:g}.", {"nu": nu}, fitted=True)


def other_kernels(problem: Problem) -> Iterator[Suspicion]:
    kernel, X = problem.kernel, problem.X
    if not isinstance(kernel, RBF | Polynomial):
        return
    g, d = kernel.gamma, X.shape[1]
    variance = float(squared_norms(X).mean() / d - X.mean() ** 2)
    variance = float(X.var()) if isinstance(X, np.ndarray) else variance
    conventions = {
        "γ/2": g / 2,
        "2γ": 2 * g,
        "1/γ": 1 / g,
        "γ/d": g / d,
        "1/d, LIBSVM's default": 1 / d,
        "1/(d·var X), scikit-learn's default": 1 / (d * (variance or 1.0)),
        "1, as if γ were left out": 1.0,
    }
    if type(kernel) is RBF:
        conventions |= {
            "1/(2γ²), as if γ were the σ of exp(−‖x − x′‖²/(2σ²))": 1 / (2 * g * g),
            "1/γ², as if γ were the σ of exp(−‖x − x′‖²/σ²)": 1 / (g * g),
            "1/(2γ), as if γ were the σ² of exp(−‖x − x′‖²/(2σ²))": 1 / (2 * g),
            "γ², as in exp(−(γ‖x − x′‖)²)": g * g,
        }
    for words, value in _distinct(conventions, g).items():
        yield Suspicion("gamma", f"for γ = {value:.6g}. That is {words}.", {"gamma": value})
    if type(kernel) is Polynomial:
        for coef0 in sorted({0.0, 1.0} - {kernel.coef0}):
            words = f"for coef0 = {coef0:g}, not {kernel.coef0:g}."
            yield Suspicion("coef0", words, {"coef0": coef0})


def other_models(problem: Problem, multipliers: bool) -> Iterator[Suspicion]:
    """Another intercept, loss, tube or weighting."""
    if problem.sample_weight is not None and largest(problem.weights - 1):
        words = "with the weights ignored: every row has the same C."
        yield Suspicion("ignored_weights", words, {"sample_weight": None})
    if not isinstance(problem, SoftMargin | EpsilonSVR):
        return
    if problem.intercept != "none":
        words = "without an intercept, which is to drop the dual's equality constraint."
        if multipliers:
            words = "without the equality constraint on α, which is the problem with b = 0."
        yield Suspicion("no_equality", words, {"intercept": "none"})
    if problem.intercept != "free":
        yield Suspicion("free_intercept", "with a free, unpenalised b.", {"intercept": "free"})
    if problem.bias != 1:
        yield penalised(1.0)
    yield from other_losses(problem)
    if isinstance(problem, EpsilonSVR):
        e = problem.epsilon
        tubes = {"no tube": 0.0, "half the tube": e / 2, "twice the tube": 2 * e}
        for words, value in _distinct({**tubes, "the usual default": 0.1}, e).items():
            yield Suspicion("epsilon", f"for ε = {value:.6g}, {words}.", {"epsilon": value})


def penalised(bias: float, fitted: bool = False) -> Suspicion:
    words = (
        f"with a penalised intercept: b is the weight of a constant feature of {bias:.4g}, as in "
        "LIBLINEAR, and adds to ‖w‖²."
    )
    changes = {"intercept": "penalised", "intercept_scaling": bias}
    return Suspicion("penalised_intercept", words, changes, fitted)


def other_losses(problem: Any) -> Iterator[Suspicion]:
    if problem.C == math.inf:
        return
    if problem.loss == "squared":
        words = "under the plain loss C·Σξ, where C·Σξ² was asked for."
        yield Suspicion("plain_loss", words, {"loss": "plain"})
        return
    for loss, changes in (("C·Σξ²", {}), ("½C·Σξ²", {"C": problem.C / 2})):
        words = f"under the squared loss {loss}, where C·Σξ was asked for."
        yield Suspicion("squared_loss", words, {"loss": "squared", **changes})


def _distinct(values: dict[str, float], given: float) -> dict[str, float]:
    """Each finite value once, under its first description, and not the one that was given."""
    first: dict[float, str] = {}
    for words, value in values.items():
        if math.isfinite(value) and not math.isclose(value, given):
            first.setdefault(value, words)
    return {words: value for value, words in first.items()}
