"""Read each form in which :func:`svmqp.audit` takes an answer. Its values may be anything."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing import support
from svmqp.auditing.candidate import Candidate
from svmqp.auditing.evidence import Cause, Fault
from svmqp.core.arrays import Floats, dense, is_sparse, norm
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.formulations.classifier import Classifier
from svmqp.formulations.general import GeneralProblem
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import Linear

BOOK = ("beta", "beta0", "margin")
#: Each keyword that says nothing without one of some others.
NEEDS = {
    "alpha_star": ("alpha",),
    "support": ("alpha", "dual_coef"),
    "support_vectors": ("dual_coef",),
    "beta0": ("beta",),
    "margin": ("beta",),
}


def read_answer(
    problem: Problem, given: Mapping[str, Any], tol: float
) -> tuple[Candidate, list[Fault]]:
    """The candidate, and what is wrong with the answer but would not show in the candidate."""
    _require_one_form(problem, given)
    if "f" in given:
        return Candidate(None, None, 0.0, _vector(given["f"], "f", problem.n, "row")), []
    if "beta" in given:
        return _from_the_book(problem, given, tol)
    given = dict(given)
    if "support_vectors" in given:
        vectors = support.checked_vectors(problem, given.pop("support_vectors"))
        coef = _vector(given["dual_coef"], "dual_coef", vectors.shape[0], "support vector")
        with np.errstate(all="ignore"):
            given["dual_coef"] = u = support.by_vectors(problem, vectors, coef)
            candidate = read_candidate(problem, **given)
            b = candidate.b or 0.0
            return candidate, support.rounding_faults(problem, u, b, vectors, coef, tol)
    if "support" in given:
        rows = support.row_numbers(_support(given.pop("support"), problem.n), problem.n)
        for name in given.keys() & {"alpha", "alpha_star", "dual_coef"}:
            values = _vector(given[name], name, len(rows), "support vector")
            given[name] = np.bincount(rows, values, problem.n)
    return read_candidate(problem, **given), []


def read_general(problem: GeneralProblem, given: Mapping[str, Any]) -> dict[str, Any]:
    """The answer with a ``dual_coef`` for each row, if it has them for its ``support`` alone."""
    kind, given = type(problem).__name__, dict(given)
    for name in ("support_vectors", "f", "alpha_star", *BOOK):
        if name in given:
            message = f"An answer to {kind} cannot have {name}. Give alpha, dual_coef or w."
            raise InputError(message, argument=name)
    if not given.keys() - {"b", "xi"}:
        message = "There is nothing to audit: give alpha, dual_coef or w."
        raise InputError(message, argument="alpha")
    if "support" in given:
        if "dual_coef" not in given:
            raise InputError(f"For {kind}, support goes with dual_coef.", argument="support")
        rows = support.row_numbers(_support(given.pop("support"), problem.n), problem.n)
        u = np.zeros(problem.answer_shapes()["dual_coef"])
        shape = (len(rows), *u.shape[1:])
        np.add.at(u, rows, flat_values(given["dual_coef"], "dual_coef", shape).reshape(shape))
        given["dual_coef"] = u
    return given


def _require_one_form(problem: Problem, given: Mapping[str, Any]) -> None:
    if not isinstance(problem, Regressor) and "alpha_star" in given:
        message = "alpha_star is for regression, and goes with alpha."
        raise InputError(message, argument="alpha_star")
    for first, second in (("alpha", "dual_coef"), ("support", "support_vectors")):
        if first in given and second in given:
            raise InputError(f"Give {first} or {second}, not both.", argument=second)
    for name, partners in NEEDS.items():
        if name in given and not given.keys() & set(partners):
            raise InputError(f"{name} goes with {' or '.join(partners)}.", argument=name)
    for name, form in (("f", ("f",)), ("beta", BOOK)):
        if name in given and (others := [key for key in given if key not in form]):
            message = f"An answer with {name} has no {others[0]}. Audit each form by itself."
            raise InputError(message, argument=others[0])
    if isinstance(problem, Regressor) and "alpha" in given and "alpha_star" not in given:
        message = "Regression needs alpha_star beside alpha, or else dual_coef = α − α*."
        raise InputError(message, argument="alpha_star")
    if not given.keys() - {"b"}:
        message = "There is nothing to audit: give alpha, dual_coef, w, beta or f."
        raise InputError(message, argument="alpha")
    for name in given.keys() & {"w", "beta"}:
        if type(problem.kernel) is not Linear:
            message = f"{name} needs the linear kernel, not {problem.kernel!r}."
            raise InputError(f"{message} Give alpha or dual_coef.", argument=name)


def read_candidate(
    problem: Problem,
    *,
    alpha: Any = None,
    alpha_star: Any = None,
    dual_coef: Any = None,
    w: Any = None,
    b: Any = None,
) -> Candidate:
    """From a multiplier for each row, from w, or from both."""
    regression, n = isinstance(problem, Regressor), problem.n
    multipliers = None
    if alpha is not None:
        given = {"alpha": alpha, "alpha_star": alpha_star} if regression else {"alpha": alpha}
        multipliers = np.array([_vector(part, name, n, "row") for name, part in given.items()])
    elif dual_coef is not None:
        multipliers = problem.sides * _vector(dual_coef, "dual_coef", n, "row") + 0.0
        multipliers = np.maximum(multipliers, 0.0) if regression else multipliers
    return Candidate(
        multipliers,
        None if w is None else _vector(w, "w", problem.X.shape[1], "column"),
        None if b is None else _number(b, "b"),
    )


def _from_the_book(
    problem: Problem, given: Mapping[str, Any], tol: float
) -> tuple[Candidate, list[Fault]]:
    """w = β/M and b = β₀/M, where ‖β‖ = 1 and M > 0."""
    if not isinstance(problem, Classifier):
        raise InputError("beta is for two classes. Give w and b.", argument="beta")
    beta = _vector(given["beta"], "beta", problem.X.shape[1], "column")
    beta0 = _number(given["beta0"], "beta0") if "beta0" in given else None
    plane = Candidate(None, beta, beta0)
    if "margin" not in given:
        return replace(plane, any_scale=True), []
    margin, faults = _number(given["margin"], "margin"), []
    with np.errstate(all="ignore"):
        length, candidate = norm(beta), plane.times(float(np.divide(1, margin)))
    if abs(length - 1) > tol:
        words = "M is a distance only if ‖β‖ = 1. Divide β, β₀ and M by ‖β‖."
        faults.append(Fault(f"‖β‖ is {length:.6g}, and not 1.", Cause("beta_length", words)))
    if margin < 0:
        words = "M is the distance from the boundary to the margin, and so is positive."
        faults.append(Fault(f"The margin is {margin:.6g}.", Cause("margin_sign", words)))
    return candidate, faults


def _support(values: Any, n: int) -> Floats:
    numbers = _numbers(values, "support")
    if np.asarray(values).dtype == bool:
        return np.flatnonzero(_vector(numbers, "support", n, "row")).astype(np.float64)
    return _vector(numbers, "support", numbers.size, "support vector")


def flat_values(values: Any, name: str, shape: tuple[int, ...]) -> Floats:
    """Values in this shape or already flat, which may be anything but text."""
    data = _numbers(values, name)
    if np.squeeze(data).shape not in (np.empty(shape).squeeze().shape, (math.prod(shape),)):
        message = f"{name} needs the shape {shape}, but it has {data.shape}."
        raise InputError(message, argument=name, value=data.shape)
    return data.ravel()


def _numbers(values: Any, name: str) -> Floats:
    try:
        data = dense(values) if is_sparse(values) else np.ma.filled(np.ma.asarray(values), np.nan)
        if data.dtype.kind not in "biufO":
            raise TypeError
        return np.array(data, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError(f"{name} must hold real numbers.", argument=name) from None


def _number(value: Any, name: str) -> float:
    return float(_vector(value, name, 1, "")[0])


def _vector(values: Any, name: str, size: int, per: str) -> Floats:
    data = _numbers(values, name)
    if data.size != size or np.squeeze(data).ndim > 1:
        owner = "the" if per == "support vector" else "X's"
        needs = f"one value for each of {owner} {size} {per}s" if per else "a single number"
        short = name in ("alpha", "alpha_star", "dual_coef") and per == "row" and data.size < size
        hint = " Rows outside the support get 0, unless support lists the others." if short else ""
        message = f"{name} needs {needs}, but its shape is {data.shape}.{hint}"
        raise InputError(message, argument=name, value=data.shape)
    return data.ravel()
