"""Match a primal's margin constraints, in any order and scale, with ours or with a usual slip."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from svmqp.auditing.evidence import Cause
from svmqp.core.arrays import Floats, Ints, dense
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.study.verification.matrices.layout import SAME, other_labels

REVERSED = Cause("inequality_reversed", "The margins are reversed. The matrices mean Gx ≤ h.")
NO_HEIGHT = Cause("margin_height", "h has 0 for the margins, where −1 belongs.")


@dataclass(frozen=True, eq=False)
class Matching:
    """How the rows differ from ours, and which is which."""

    causes: list[Cause]
    #: For each of our constraints, the program's row, and the multiple that it is of ours.
    rows: Ints
    scale: Floats


def match_margins(problem: Any, rows: Floats, prices: Floats, has_b: bool) -> Matching | None:
    """A row (a, t) says a·(w, b) ≥ t, less its slack, whose price tells equal rows apart."""
    theirs, lengths = _normalised(rows)
    tree, weights = KDTree(theirs), np.tile(problem.weights, len(problem.sides))
    for causes, variant in _variants(problem, has_b):
        ours, sizes = _normalised(variant)
        if tree.query(ours, distance_upper_bound=SAME)[0].max() > SAME:
            continue
        unequal = cdist(ours, theirs) > SAME
        # Equal rows are paired in order of price, which never outweighs a pair of unequal ones.
        ranks = np.subtract.outer(rankdata(weights), rankdata(prices)) / len(rows)
        _, order = linear_sum_assignment(len(rows) * unequal + ranks**2)
        if not unequal[np.arange(len(rows)), order].any():
            return Matching(causes, order, lengths[order] / sizes)
    return None


def missing(problem: Any, rows: Floats, has_b: bool) -> int:
    """How many of our margins the rows leave out. 0 unless every one of them is ours."""
    ours, theirs = _normalised(next(_variants(problem, has_b))[1])[0], _normalised(rows)[0]
    equal = cdist(ours, theirs) <= SAME
    used = np.tile(problem.weights, len(problem.sides)) > 0
    return int(np.sum(used & ~equal.any(axis=1))) if equal.any(axis=0).all() else 0


def _normalised(rows: Floats) -> tuple[Floats, Floats]:
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1.0
    return rows / lengths[:, None], lengths


def _variants(problem: Any, has_b: bool) -> Iterator[tuple[list[Cause], Floats]]:
    """Ours first, then those with one slip, and then those with two."""
    lefts, rights = list(_left_sides(problem, has_b)), list(_right_sides(problem))
    (_, left), (_, right) = lefts[0], rights[0]
    yield [], np.column_stack([left, right])
    yield [REVERSED], -np.column_stack([left, right])
    pairs = [(first + second, a, t) for first, a in lefts for second, t in rights]
    for causes, a, t in sorted(pairs[1:], key=lambda pair: len(pair[0])):
        yield causes, np.column_stack([a, t])


def _left_sides(problem: Any, has_b: bool) -> Iterator[tuple[list[Cause], Floats]]:
    signs, X = problem.sides.ravel(), np.tile(dense(problem.X), (len(problem.sides), 1))

    def left(of_w: Floats, of_b: Floats) -> Floats:
        return np.column_stack([of_w[:, None] * X, of_b] if has_b else [of_w[:, None] * X])

    ones = np.ones(len(signs))
    yield [], left(signs, signs)
    for cause, labels in other_labels(problem).items():
        yield [cause], left(labels, labels)
    words = "In G, w and b have the other sign, as if the labels were swapped."
    yield [Cause("G_sign", words)], left(-signs, -signs)
    yield [Cause("G_labels", "G lacks the signs: each margin is yᵢ(w·xᵢ + b).")], left(ones, ones)
    words = "b has the other sign in G. Here f = w·x + b."
    yield [Cause("b_sign", words)], left(signs, -signs)
    words = "In G, b is not multiplied by the row's sign: each margin is yᵢ(w·xᵢ + b)."
    yield [Cause("b_unlabelled", words)], left(signs, ones)


def _right_sides(problem: Any) -> Iterator[tuple[list[Cause], Floats]]:
    if isinstance(problem, EpsilonSVR):
        targets, e = (problem.sides * problem.y).ravel(), problem.epsilon
        yield [], targets - e
        for other in (-e, 0.0, e / 2, 2 * e):
            yield [Cause("epsilon", f"h has ε = {other:g}, and not {e:g}.")], targets - other
        return
    ones = np.ones(problem.n)
    yield [], ones
    words = "h has the other sign for the margins: yᵢf(xᵢ) ≥ 1 is −yᵢf(xᵢ) ≤ −1."
    yield [Cause("h_sign", words)], -ones
    yield [NO_HEIGHT], 0 * ones
    for height in (0.5, 2.0):
        yield [Cause("margin_height", f"The margin's height is {height:g}, not 1.")], height * ones
