"""A hand-written primal beside ours: minimise ½‖w‖² + CΣξ with y(w·x + b) ≥ 1 − ξ and ξ ≥ 0."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.auditing.evidence import Cause
from svmqp.core.arrays import Bools, Floats
from svmqp.study.verification.matrices.layout import (
    SAME,
    Layout,
    bounds,
    factor,
    other_C,
    same,
    times,
)
from svmqp.study.verification.matrices.margin_rows import (
    NO_HEIGHT,
    REVERSED,
    match_margins,
    missing,
)


@dataclass(frozen=True, eq=False)
class _Slack:
    """For each of our constraints, its slack, in the scale in which it adds to the margin."""

    price: Floats
    curvature: Floats
    low: Floats
    high: Floats


def differences(problem: Any, qp: Layout, has_b: bool) -> Iterator[Cause]:
    ours = problem.X.shape[1] + has_b
    margins = _margins(qp, ours)
    E, rows = -qp.G[margins, ours:], _rows(qp, margins, ours)
    others = qp.P[ours:] - np.eye(len(qp.q))[ours:] * qp.P.diagonal()
    if len(qp.b):
        if not margins.any():
            yield from _equalities(problem, qp, has_b)
    elif len(E) != problem.sides.size:
        if len(E) and (count := missing(problem, rows, has_b)):
            words = f"{count} of our {problem.sides.size} margin constraints are missing."
            yield Cause("margins_missing", words)
    elif _is_slack(problem, E):
        if not others.any():
            yield from _row_by_row(problem, qp, margins, has_b)
    elif (
        E.shape[1] == 1
        and (E > 0).all()
        and (found := match_margins(problem, rows, E[:, 0], has_b))
    ):
        yield from found.causes
        yield Cause("shared_slack", "All the margins share one ξ, and each must have its own.")


def _rows(qp: Layout, margins: Bools, ours: int) -> Floats:
    """Each margin as (a, t), which says a·(w, b) ≥ t."""
    return -np.column_stack([qp.G[margins, :ours], qp.h[margins]])


def _equalities(problem: Any, qp: Layout, has_b: bool) -> Iterator[Cause]:
    """Whether A holds the margins. Either sign of a row states the same equality."""
    flip = np.where(qp.b > 0, -1.0, 1.0)
    turned = replace(qp, G=qp.A * flip[:, None], h=qp.b * flip)
    rows = _rows(turned, np.ones(len(flip), bool), problem.X.shape[1] + has_b)
    if len(rows) == problem.sides.size and (found := match_margins(problem, rows, flip, has_b)):
        yield from found.causes
        yield Cause("margins_equal", "The margins are equalities, and must be inequalities.")


def _row_by_row(problem: Any, qp: Layout, margins: Bools, has_b: bool) -> Iterator[Cause]:
    """A program with as many margins as ours, each with a slack of its own or all with none."""
    ours = problem.X.shape[1] + has_b
    E, rows = -qp.G[margins, ours:], _rows(qp, margins, ours)
    low, high = bounds(qp.G[~margins], qp.h[~margins])
    # A row without slack is given an extra variable, which is never read.
    padded = np.column_stack([E, ~E.any(axis=1)])
    columns = ours + np.abs(padded).argmax(axis=1)
    entries = padded[np.arange(len(E)), columns - ours]
    q, R, low, high = (np.append(v, 0.0) for v in (qp.q, qp.P.diagonal(), low, high))
    unit = np.linalg.norm(rows, axis=1) / np.abs(entries)
    found = match_margins(problem, rows, q[columns] * unit + R[columns] * unit**2, has_b)
    if found is None:
        return

    causes, columns = found.causes, columns[found.rows]
    step = entries[found.rows] / found.scale * (-1 if REVERSED in causes else 1)
    size = np.abs(step)
    limits = low[columns] * size, high[columns] * size
    slack = _Slack(q[columns] / size, R[columns] / size**2, *limits)
    if E.any() and NO_HEIGHT in causes and same(slack.low, 1.0):
        yield Cause("h_swapped", "The rows of h are swapped: the margins have 0, and ξ ≥ 1.")
    else:
        yield from causes
        if E.any() and REVERSED not in causes:
            yield from _slack_signs(problem, slack, step)
    if (low[:ours] == 0).any() or (high[:ours] == 0).any():
        yield Cause("bounded_w", "A bound fixes the sign of w or b. Only ξ has a sign.")
    yield from _objective(problem, qp, slack if E.any() else None, has_b)


def _margins(qp: Layout, ours: int) -> Bools:
    """The rows that are not bounds. A margin whose label is 0 holds only its slack."""
    single, of_ours = np.count_nonzero(qp.G, axis=1) == 1, qp.G[:, :ours].any(axis=1)
    in_a_margin = qp.G[:, qp.G[~single].any(axis=0)].any(axis=1)
    return np.asarray(~single | ((qp.h != 0) & (of_ours | ~in_a_margin)))


def _is_slack(problem: Any, E: Floats) -> bool:
    """Whether no margin has any other variable, or each has one of its own row's."""
    own = np.count_nonzero(E, axis=0) <= len(problem.sides)
    return bool(not E.size or (own.all() and (np.count_nonzero(E, axis=1) == 1).all()))


def _slack_signs(problem: Any, slack: _Slack, step: Floats) -> Iterator[Cause]:
    if (step < 0).any() and (slack.low[step < 0] == 0).all():
        where = "" if (step < 0).all() else f" for {np.sum(step < 0)} of the {len(step)} margins"
        words = f"ξ has the other sign in G{where}, so that it tightens and cannot loosen."
        yield Cause("slack_sign", words)
    elif (step > 0).all() and problem.loss == "plain" and (slack.low < 0).all():
        yield Cause("no_slack_sign", "ξ ≥ 0 is missing.")
    if (capped := (step > 0) & (slack.high > 0) & np.isfinite(slack.high)).any():
        needed = problem.solve().assessment.shortfall.ravel()
        if (capped & (slack.high < needed * (1 - SAME))).any():
            yield Cause("upper_bound", "ξ has an upper bound, and must have none.")


def _objective(problem: Any, qp: Layout, slack: _Slack | None, has_b: bool) -> Iterator[Cause]:
    d = problem.X.shape[1]
    scale = factor(qp.P[:d, :d], np.eye(d))
    if qp.q[: d + has_b].any():
        yield Cause("q_differs", "q is not 0 on w and b.")
    if scale is None:
        yield Cause("P_differs", "On w, P is no multiple of the identity.")
        return
    yield from _intercept(problem, qp.P[d, d] / scale if has_b else None)
    C = getattr(problem, "C", math.inf)
    if slack is None and C < math.inf:
        yield Cause("no_slack", "The margins have no slack, which makes them hard.")
    elif slack is not None and C == math.inf:
        yield Cause("soft_margin", "The margins have slack, and must be hard.")
    elif slack is not None and slack.high.all():  # a slack that is ≤ 0 has the other price
        yield from _loss(problem, slack, scale)


def _intercept(problem: Any, curvature: float | None) -> Iterator[Cause]:
    if curvature is None:
        if problem.intercept != "none":
            yield Cause("no_equality", "There is no intercept b.")
    elif problem.intercept == "none":
        yield Cause("free_intercept", "There is an intercept b, and the problem has none.")
    elif problem.bias and curvature * problem.bias**2 <= SAME:
        yield Cause("free_intercept", "P is 0 on b, which must be penalised.")
    elif not _penalises_b_as_ours(curvature, problem.bias):
        wanted = problem.bias**-2 if problem.bias else 0.0
        words = f"P penalises b by {curvature:.4g} times as much as w, and not {wanted:.4g}."
        yield Cause("penalised_intercept", words)


def _penalises_b_as_ours(curvature: float, bias: float) -> bool:
    """b is ``bias`` times a weight like any other, or else it is free."""
    if bias:
        return abs(curvature * bias**2 - 1) <= 2 * SAME
    return abs(curvature) <= SAME


def _loss(problem: Any, slack: _Slack, scale: float) -> Iterator[Cause]:
    """``scale`` is P's entry for w."""
    costs = problem.C * np.tile(problem.weights, len(problem.sides))
    plain, squared = slack.price, slack.curvature / 2
    paid, stray = (plain, squared) if problem.loss == "plain" else (squared, plain)
    if (np.abs(stray) > SAME * scale * costs.max()).any():
        if problem.loss == "plain":
            yield Cause("squared_loss", "P is not 0 on ξ, which squares the slack.")
        else:
            yield Cause("plain_loss", "q is not 0 on ξ, and only the square of ξ has a price.")
        if not paid.any():
            return
    if (c := factor(paid, costs)) is None:
        if np.ptp(costs) and same(paid / scale, problem.C):
            yield Cause(
                "ignored_weights", "Every ξ has the price C, which must be times its weight."
            )
        else:
            yield Cause("price_differs", "The prices of ξ are no multiple of ours.")
    elif c < 0:
        yield Cause("q_sign", "q has the other sign, which rewards slack.")
    elif same(c, 1.0) and not same(scale, 1.0):
        yield Cause("P_scale", f"P is {times(scale)} ours. The objective is ½xᵀPx + qᵀx.")
    elif not same(c, scale):
        yield other_C(problem, c / scale, "Beside ½‖w‖², the price of slack")
