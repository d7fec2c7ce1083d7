"""An answer as its solver gave it, and the function that it describes."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats, dense, is_sparse
from svmqp.core.errors import InputError
from svmqp.formulations.base import Problem
from svmqp.kernels.functions import Linear


@dataclass(frozen=True, eq=False)
class Candidate:
    """Multipliers, a normal vector or both, and perhaps an intercept."""

    #: Shape (sides, n): α, and under it α* for regression.
    alpha: Floats | None
    w: Floats | None
    b: float | None

    def coef(self, problem: Problem) -> Floats:
        """u, with f = Ku + b."""
        assert self.alpha is not None
        return np.asarray((problem.sides * self.alpha).sum(axis=0))

    def times(self, factor: float) -> "Candidate":
        """The candidate whose f is ``factor`` times this one's."""
        alpha, w = (None if part is None else factor * part for part in (self.alpha, self.w))
        return Candidate(alpha, w, None if self.b is None else factor * self.b)

    def with_b(self, b: float | None) -> "Candidate":
        return replace(self, b=b)

    def unusable(self) -> str | None:
        """Where the first NaN, infinity or absurdly large number is."""
        for name, part in (("a multiplier", self.alpha), ("w", self.w), ("b", self.b)):
            if part is not None and (bad := ~(np.abs(part) <= checks.MAX_MAGNITUDE)).any():
                first = np.unravel_index(np.argmax(bad), np.shape(part))
                place = f" at index {first[-1]}" if first else ""
                return f"{name} is {np.asarray(part)[first]:g}{place}".replace("nan", "NaN")
        return None


def read_candidate(
    problem: Problem,
    *,
    alpha: Any = None,
    alpha_star: Any = None,
    dual_coef: Any = None,
    w: Any = None,
    b: Any = None,
) -> Candidate:
    """Check the shapes of :func:`svmqp.audit`'s keywords. The values may be anything."""
    regression, n = len(problem.sides) == 2, problem.n
    if alpha is not None and dual_coef is not None:
        raise InputError("Give alpha or dual_coef, not both.", argument="dual_coef")
    if alpha_star is not None and (not regression or alpha is None):
        raise InputError(
            "alpha_star is for regression, and goes with alpha.", argument="alpha_star"
        )
    if regression and alpha is not None and alpha_star is None:
        message = "Regression needs alpha_star beside alpha, or else dual_coef = α − α*."
        raise InputError(message, argument="alpha_star")
    if alpha is None and dual_coef is None and w is None:
        raise InputError("There is nothing to audit: give alpha, dual_coef or w.", argument="alpha")
    if w is not None and type(problem.kernel) is not Linear:
        message = f"w needs the linear kernel, not {problem.kernel!r}. Give alpha or dual_coef."
        raise InputError(message, argument="w")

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
        None if b is None else float(_vector(b, "b", 1, "")[0]),
    )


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
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold real numbers.", argument=name) from None


def _vector(values: Any, name: str, size: int, per: str) -> Floats:
    data = _numbers(values, name)
    if data.size != size or np.squeeze(data).ndim > 1:
        needs = f"one value for each of X's {size} {per}s" if per else "a single number"
        hint = " Rows outside the support get 0." * (per == "row" and data.size < size)
        message = f"{name} needs {needs}, but its shape is {data.shape}.{hint}"
        raise InputError(message, argument=name, value=data.shape)
    return data.ravel()
