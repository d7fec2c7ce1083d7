"""A hand-written dual beside ours: minimise ½αᵀ(yyᵀ∘K)α − Σα with 0 ≤ α ≤ C and yᵀα = 0."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing.diagnosis.settings import other_kernels
from svmqp.auditing.evidence import Cause
from svmqp.core.arrays import Floats, dense, largest
from svmqp.core.errors import InputError
from svmqp.formulations.regressor import Regressor
from svmqp.kernels.functions import RBF, Polynomial
from svmqp.study.verification.matrices.layout import (
    SAME,
    Layout,
    bounds,
    factor,
    other_C,
    other_labels,
    same,
    times,
)

#: A block's multiple of ours, or None if it has another form, and how it differs besides.
Match = tuple[float | None, list[Cause]]


def differences(problem: Any, qp: Layout) -> Iterator[Cause]:
    ours, signs = problem.qp("dual"), problem.sides.ravel()
    single = np.count_nonzero(qp.G, axis=1) == 1
    balance = list(_equality(problem, qp, qp.G[~single], qp.h[~single]))
    # Where yᵀα = 0 holds, what lies along y does not count. Centring X changes only that.
    is_balanced = problem.intercept == "free" and not balance
    along = signs / np.sqrt(len(signs)) if is_balanced else np.zeros(len(signs))
    of_P, in_P = _quadratic(problem, qp.P, dense(ours.P), along)
    of_q, in_q = _linear(problem, qp.q, along)
    yield from (*in_P, *in_q)
    if of_P and of_q and not same(of_P, of_q):
        if same(of_P, 1.0):
            yield Cause("q_scale", f"q is {times(of_q)} ours.")
        else:
            relative = "" if same(of_q, 1.0) else ", once the objective is scaled to our q"
            words = f"P is {times(of_P / of_q)} ours{relative}. The objective is ½xᵀPx + qᵀx."
            yield Cause("P_scale", words)
    yield from _box(problem, *bounds(qp.G[single], qp.h[single]))
    yield from balance


def _quadratic(problem: Any, P: Floats, ours: Floats, along: Floats) -> Match:
    def projected(M: Floats) -> Floats:
        M = M - np.outer(along, along @ M)
        return M - np.outer(M @ along, along)

    if c := factor(P, ours) or factor(projected(P), projected(ours)):
        return c, []
    for cause, variant in _other_quadratics(problem, ours):
        if c := factor(P, variant):
            return c, [cause]
    off = ~np.eye(len(P), dtype=bool)
    if len(P) > 2 and ours[off].any() and (c := factor(P[off], ours[off])):
        words = "P differs from ours on its diagonal alone, where a squared loss adds 1/(2C)."
        return c, [Cause("P_diagonal", words)]
    i, j = np.unravel_index(np.argmax(np.abs(P - ours)), P.shape)
    entry = f"its entry ({i}, {j}) is {P[i, j]:.6g}, and ours is {ours[i, j]:.6g}"
    signs = np.outer(problem.sides, problem.sides)
    if type(problem.kernel) is RBF and (P * signs >= 0).all() and P.any():
        return None, [Cause("P_kernel", f"P has the labels' signs, but another kernel: {entry}.")]
    return None, [Cause("P_differs", f"P is no multiple of ours: {entry}.")]


def _other_quadratics(problem: Any, ours: Floats) -> Iterator[tuple[Cause, Floats]]:
    signs, soft = np.outer(problem.sides, problem.sides), np.diag(problem.margins.softness.ravel())
    K, copies = (ours - soft) * signs, (len(problem.sides),) * 2
    lacks = "yyᵀ: its entries must be yᵢyⱼ k(xᵢ, xⱼ)"
    if isinstance(problem, Regressor):
        lacks = "its signs: it must be K and −K above −K and K"
    yield Cause("P_labels", f"P lacks {lacks}."), K + soft
    for cause, labels in other_labels(problem).items():
        yield cause, np.outer(labels, labels) * K + soft
    if problem.intercept != "penalised":
        words = "P has 1 added to the kernel, which penalises the intercept."
        yield Cause("penalised_intercept", words), ours + signs
    if not isinstance(problem.kernel, RBF | Polynomial):
        return
    X, constant = problem.X, problem.bias**2
    linear = np.tile(dense(X @ X.T), copies) + constant
    yield Cause("P_kernel", "P has x·x′ in place of the kernel."), signs * linear + soft
    for suspicion in other_kernels(problem):
        try:
            K = np.tile(replace(problem.kernel, **suspicion.changes)(X, X), copies) + constant
        except InputError:  # a setting beyond the usable range
            continue
        yield Cause(suspicion.name, f"P has the kernel {suspicion.words}"), signs * K + soft


def _linear(problem: Any, q: Floats, along: Floats) -> Match:
    """Ours is −1 for classes, and ε − y above ε + y in regression."""
    regression, tube = isinstance(problem, Regressor), 0.0
    ours = -(problem.sides * problem.y).ravel() if regression else -np.ones(len(q))
    if regression:
        tube = float(q.mean())
    theirs, ours = (v - along * (along @ v) for v in (q - tube, ours))
    c = factor(theirs, ours) if largest(theirs) > SAME * largest(q) else None
    if c is None:
        form = "ε − y for α and ε + y for α*" if regression else "−1 for each α"
        constant = regression and np.ptp(problem.y) == 0  # nothing then tells the scale
        return None, [] if constant else [Cause("q_differs", f"q is no multiple of ours, {form}.")]
    causes = []
    if c < 0 and regression and tube >= 0:
        words = "In q, α and α* are swapped. Here α belongs to rows above the tube."
        causes.append(Cause("coefficient_sign", words))
    elif c < 0:
        words = "q has the other sign. The matrices state a minimisation, so the dual is negated."
        causes, tube = [Cause("q_sign", words)], -tube
    if regression and abs(tube - abs(c) * problem.epsilon) > SAME * largest(q):
        words = f"q has ε = {round(tube / abs(c), 12):.6g}, and not {problem.epsilon:g}."
        causes.append(Cause("epsilon", words))
    return abs(c), causes


def _box(problem: Any, low: Floats, high: Floats) -> Iterator[Cause]:
    caps = problem.margins.bounds()[1].ravel()
    capped, weighted = np.isfinite(caps).all(), np.ptp(problem.weights) > 0
    if not high.any():
        if capped and same(low, -caps):
            yield Cause("h_swapped", "The rows of h are swapped: the program has −C ≤ α ≤ 0.")
        elif same(low, caps) or not capped:
            words = "The bounds are reversed, to α ≤ 0. The matrices mean Gx ≤ h."
            yield Cause("inequality_reversed", words)
        else:
            yield Cause("bounds_differ", "The upper bound on α is 0.")
        return
    if np.isinf(low).all():
        yield Cause("no_lower_bound", "α ≥ 0 is missing.")
    elif low.any():
        yield Cause("bounds_differ", f"α has the lower bound {low[low != 0][0]:.6g}, and not 0.")
    if not capped:
        if (high < problem.solve().point.alpha.ravel() * (1 - SAME)).any():
            words = "α has an upper bound, which only the plain loss with a finite C gives it."
            yield Cause("upper_bound", words)
    elif np.isinf(high).all():
        yield Cause("no_upper_bound", "α ≤ C is missing, which makes the margin hard.")
    elif weighted and same(high, problem.C):
        yield Cause("ignored_weights", "Every α has the bound C, which must be times its weight.")
    elif np.isinf(high).any() or (c := factor(high, caps)) is None:
        k = np.argmax(np.abs(high - caps))
        yield Cause("bounds_differ", f"α[{k}] has the bound {high[k]:.6g}, and not {caps[k]:.6g}.")
    elif not same(c, 1.0):
        yield other_C(problem, c, "The bound on α")


def _equality(problem: Any, qp: Layout, G: Floats, h: Floats) -> Iterator[Cause]:
    """``G`` and ``h`` are the inequalities that are not bounds. Two may make an equality."""
    signs = problem.sides.ravel()
    name = "Σ(α − α*)" if isinstance(problem, Regressor) else "Σyᵢαᵢ"
    sides = [b / c for a, b in zip(qp.A, qp.b, strict=True) if (c := factor(a, signs))]
    limits = {c > 0: b / c for g, b in zip(G, h, strict=True) if (c := factor(g, signs))}
    sides += [limits[True]] if len(limits) == 2 and limits[True] == limits[False] else []
    if problem.intercept != "free":
        if sides:
            yield Cause("free_intercept", f"It fixes {name}, as only a free intercept does.")
    elif sides:
        if any(sides):
            yield Cause("equality_side", f"It has {name} = {max(sides, key=abs):.6g}, and not 0.")
    elif limits:
        yield Cause("equality_loose", f"{name} = 0 is stated as an inequality.")
    elif not qp.A.any():
        yield Cause("no_equality", f"The equality {name} = 0 is missing, which makes b = 0.")
    else:
        unsigned = Cause("A_labels", f"A sums α without signs. It must give {name}.")
        variants = {unsigned: np.abs(signs), **other_labels(problem)}
        known = (cause for cause, row in variants.items() if any(factor(a, row) for a in qp.A))
        yield next(known, Cause("A_differs", f"No row of A gives {name}."))
