"""Fit a classifier's sigmoids on decision values of rows that a fit has not seen."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.estimators.base import Training
from svmqp.estimators.multiclass import Multiclass
from svmqp.estimators.probabilities import Sigmoids, best_power, platt

FOLDS = 5
#: A row that is alone in its class cannot be held out. Its f flatters the fit, and counts by half.
SEEN_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some rows, the fit that judges them, and the share of its f that counts."""

    rows: Ints
    model: Multiclass
    share: float = 1.0

    def values(self, X: Matrix, then: Callable[[Floats], Floats]) -> Floats:
        """What ``then`` keeps of f. With many classes, all of f would be too much to hold."""
        return np.asarray(self.model._paged(X, lambda f: then(self.share * f)))


def calibrate(model: Multiclass, data: Training) -> Sigmoids:
    """The sigmoids and the temperature for a model that has just been fitted on ``data``."""
    X, codes, by_pairs = data.X, with_weight(data.y, data.weights), model._by_pairs
    weights = np.ones(len(codes)) if data.weights is None else data.weights
    held_out = _held_out(model, data, codes)
    sigmoids = _sigmoids(_own_values(X, codes, held_out, by_pairs), codes, weights, by_pairs)
    if sigmoids.classes == 2:
        return sigmoids
    rows = np.concatenate([fold.rows for fold in held_out])
    logits = np.vstack([fold.values(X[fold.rows], sigmoids.logits) for fold in held_out])
    return replace(sigmoids, power=best_power(logits, codes[rows], weights[rows]))


def with_weight(codes: Ints, weights: Floats | None) -> Ints:
    """The rows' classes, with −1 for a row that has no weight."""
    return codes if weights is None else np.where(weights > 0, codes, -1)


def folds_of(codes: Ints) -> Ints:
    """The fold that holds each row out, or −1 for a row without a class or alone in its class.

    Each class is dealt out from the first fold on. Small classes then lose their rows together,
    where a fold that took from only one of two would tilt f against the rows that it tests.
    """
    fold = np.full(len(codes), -1)
    for code in range(codes.max() + 1):
        if len(rows := np.flatnonzero(codes == code)) > 1:
            fold[rows] = np.arange(len(rows)) % FOLDS
    return fold


def _held_out(model: Multiclass, data: Training, codes: Ints) -> list[HeldOut]:
    fold = folds_of(codes)
    alone = np.flatnonzero((fold < 0) & (codes >= 0))
    held_out = [HeldOut(alone, model, SEEN_SHARE)] if alone.size else []
    for turn in range(fold.max() + 1):
        other, rest = copy.copy(model), replace(data, y=np.where(fold == turn, -1, data.y))
        other.probability = other.warm_start = False
        other._keep(rest, other._solve(rest))
        held_out.append(HeldOut(np.flatnonzero(fold == turn), other))
    return held_out


def _own_values(X: Matrix, codes: Ints, held_out: list[HeldOut], by_pairs: bool) -> Floats:
    """Each row's f in the problems that it takes part in."""
    k = int(codes.max()) + 1
    pairs = np.transpose(np.triu_indices(k, 1))
    f = np.zeros((len(codes), k - 1 if by_pairs else k))
    for fold in held_out:
        for code in np.unique(codes[fold.rows]):
            own = (pairs == code).any(axis=1) if by_pairs else np.ones(k, dtype=bool)
            rows = fold.rows[codes[fold.rows] == code]
            f[rows] = fold.values(X[rows], partial(np.compress, own, axis=1))
    return f


def _sigmoids(f: Floats, codes: Ints, weights: Floats, by_pairs: bool) -> Sigmoids:
    k = int(codes.max()) + 1
    if by_pairs:
        members, fitted = [np.flatnonzero(codes == code) for code in range(k)], []
        for i, j in combinations(range(k), 2):
            rows = np.append(members[i], members[j])
            values = np.append(f[members[i], j - 1], f[members[j], i])
            fitted.append(platt(values, codes[rows] == (j if k == 2 else i), weights[rows]))
    else:
        rows = np.flatnonzero(codes >= 0)
        fitted = [platt(f[rows, i], codes[rows] == i, weights[rows]) for i in range(k)]
    slopes, offsets = np.transpose(fitted)
    return Sigmoids(slopes, offsets, k, by_pairs)
