"""Hypothesis strategies for SVM problems. svmqp's own tests draw from these."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import svmqp
from svmqp.core.arrays import Floats
from svmqp.testing.cases import KERNELS, Names, as_names
from svmqp.testing.variations import INTERCEPTS, LOSSES

__all__ = ["FORMULATIONS", "INTERCEPTS", "KERNELS", "LOSSES", "features", "labels", "problems"]

#: The formulations that :func:`problems` draws.
FORMULATIONS = (
    *("MaximalMargin", "SlackBudget", "PenalizedPrimal", "KernelDual", "EpsilonSVR"),
    *("NuClassification", "NuRegression", "OneClass"),
)

_C_FORMS = ("PenalizedPrimal", "KernelDual", "EpsilonSVR")


def _powers(low: int, high: int) -> st.SearchStrategy[float]:
    """Powers of ten, shrinking towards 1."""
    return st.sampled_from([10.0**k for k in sorted(range(low, high + 1), key=abs)])


def _grid(shape: Any, reach: int, step: float) -> st.SearchStrategy[Floats]:
    whole = arrays(np.int64, shape, elements=st.integers(-reach, reach), fill=st.nothing())
    return whole.map(lambda values: step * values.astype(np.float64))


@st.composite
def features(draw: st.DrawFn, *, max_rows: int = 12, extreme: bool = False) -> Floats:
    """Rows on a lattice or in general position, perhaps wide, rank-deficient or with repeats.

    With ``extreme``, rows may also nearly repeat, and columns be wildly scaled or shifted.
    """
    n = draw(st.integers(2, max_rows))
    shape = draw(st.sampled_from(["lattice", "general", "wide", "rank-deficient"]))
    d = n + draw(st.integers(1, 3)) if shape == "wide" else draw(st.integers(1, 4))
    X = draw(_grid((n, d), 300, 0.01) if shape == "general" else _grid((n, d), 2, 1.0))
    if shape == "rank-deficient":
        X = X @ draw(_grid((d, d + 2), 1, 1.0))
    rows = st.integers(0, n - 1)
    for target, source in draw(st.lists(st.tuples(rows, rows), max_size=2)):
        X[target] = X[source] + (draw(st.sampled_from([0, 1e-3, 1e-6])) if extreme else 0)
    if extreme:
        X += draw(st.sampled_from([0, 1e3, 1e6]))
        X *= draw(_powers(-6, 6) | arrays(np.float64, X.shape[1], elements=_powers(-5, 5)))
    return X


@st.composite
def labels(draw: st.DrawFn, n: int) -> Floats:
    """n labels of −1 and +1, with both present. Repeated rows may well get different ones."""
    y = np.where(draw(arrays(np.bool_, n, fill=st.nothing())), 1.0, -1.0)
    if abs(y.sum()) == n:
        y[draw(st.integers(0, n - 1))] *= -1
    return y


@st.composite
def problems(
    draw: st.DrawFn,
    formulations: Names = FORMULATIONS,
    kernels: Names = KERNELS,
    *,
    losses: Names = "plain",
    intercepts: Names = "free",
    weighted: bool = True,
    sparse: bool = False,
    extreme: bool = False,
    max_rows: int = 12,
) -> svmqp.Problem:
    """Small problems of the named formulations and kernels.

    A hard margin, a budget or a ν may have no optimum, and ``solve()`` then raises its error.

    Parameters
    ----------
    losses
        The losses to draw from, for the formulations that have a choice.
    intercepts
        The intercepts to draw from, likewise.
    weighted
        Whether sample weights are drawn, zeros among them.
    sparse
        Whether X may be a sparse array.
    extreme
        Whether C, γ, the weights and the scales of X and y range over many powers of ten.
    """
    kinds = as_names(kernels, "kernels", KERNELS)
    forms = as_names(formulations, "formulations", FORMULATIONS)
    name = draw(st.sampled_from([f for f in forms if f != "PenalizedPrimal" or "Linear" in kinds]))
    X = draw(features(max_rows=max_rows, extreme=extreme))
    n, settings = len(X), dict[str, Any]()
    if name in ("EpsilonSVR", "NuRegression"):
        unit = draw(_powers(-6, 6)) if extreme else 1.0
        y = unit * draw(_grid(n, 3, 1.0) | _grid(n, 300, 0.01))
        if name == "EpsilonSVR":
            settings["epsilon"] = unit * draw(st.sampled_from([0.1, 0.0, 0.5, 1.0, 4.0]))
    else:
        y = draw(labels(n))
    if name in (*_C_FORMS, "NuRegression"):
        settings["C"] = draw(_powers(-8, 10) if extreme else _powers(-2, 2))
    if name in _C_FORMS:
        settings["loss"] = draw(st.sampled_from(as_names(losses, "losses", LOSSES)))
        settings["intercept"] = draw(
            st.sampled_from(as_names(intercepts, "intercepts", INTERCEPTS))
        )
    if name == "SlackBudget":
        settings["budget"] = (n - abs(y.sum())) * draw(st.integers(0, 20)) / 20
    elif name in ("NuClassification", "NuRegression", "OneClass"):
        settings["nu"] = draw(st.sampled_from([0.5, 0.1, 0.25, 0.7, 1.0]))
    if weighted and name not in ("MaximalMargin", "SlackBudget") and draw(st.booleans()):
        sizes = [1.0, 0.0, 2.0, 3.0, 0.5] + [1e-6, 1e6] * extreme
        weights = draw(arrays(np.float64, n, elements=st.sampled_from(sizes), fill=st.nothing()))
        for row in (np.argmin(y), np.argmax(y)):  # each class keeps some weight
            weights[row] = weights[row] or 1.0
        settings["sample_weight"] = weights
    if name != "PenalizedPrimal":
        X, settings["kernel"] = draw(_kernel_and_rows(X, kinds, extreme))
    rows = sp.csr_array(X) if sparse and draw(st.booleans()) else X
    problem: svmqp.Problem = getattr(svmqp, name)(rows, *[y] * (name != "OneClass"), **settings)
    return problem


@st.composite
def _kernel_and_rows(
    draw: st.DrawFn, X: Floats, kernels: Sequence[str], extreme: bool
) -> tuple[Floats, Any]:
    name = draw(st.sampled_from(kernels))
    if name == "Linear":
        return X, svmqp.Linear()
    # γ is drawn relative to the data's own scale, and is a power of two so that it is exact.
    spread = float(np.mean((X if name != "RBF" else X - X[0]) ** 2)) * X.shape[1]
    natural = 2.0 ** -math.frexp(spread)[1]
    if name == "Precomputed":
        return natural * (X @ X.T), svmqp.Precomputed()
    if name == "Polynomial":
        degree, coef0 = draw(st.integers(2, 3)), draw(st.sampled_from([1.0, 0.0]))
        return X, svmqp.Polynomial(degree, natural, coef0)
    exponent = st.integers(-20, 20) if extreme else st.integers(0, 3)
    return X, svmqp.RBF(natural * 2.0 ** draw(exponent))
