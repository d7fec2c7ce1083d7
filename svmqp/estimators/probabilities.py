"""Class probabilities from decision values.

Each two-class problem gets a sigmoid, fitted on values that were held out (Platt, 1999). Those of
the pairs are then coupled by the second method of Wu, Lin and Weng (2004). Coupling many
cautious pairs is more cautious still, so one temperature is fitted last.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax

from svmqp.core.arrays import EPS, TINY, Bools, Floats, Ints, Matrix

FOLDS = 5
#: No pair is surer than this, so that the coupling has one solution.
LEAST = 1e-7
#: A row that is alone in its class cannot be held out. Its f flatters the fit, and counts by half.
SEEN_SHARE = 0.5
#: The temperature may sharpen or flatten the chances by up to this power.
MAX_POWER = 10.0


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


def platt(f: Floats, positive: Bools, weights: Floats) -> tuple[float, float]:
    """The slope and offset for which expit(slope · f + offset) best predicts ``positive``.

    The slope is not negative: a few rows can suggest by chance that f points the wrong way.
    """
    count = np.count_nonzero(positive)
    targets = np.where(positive, (count + 1) / (count + 2), 1 / (len(f) - count + 2))
    shares, centre, spread = weights / weights.sum(), f.mean(), f.std() or 1.0
    design = np.array([(f - centre) / spread, np.ones(len(f))])

    def loss(x: Floats) -> tuple[Floats, Floats]:
        z = x @ design
        return shares @ (np.logaddexp(0, z) - targets * z), design @ (shares * (expit(z) - targets))

    bounds = [(0, None), (None, None)]
    slope, offset = minimize(loss, [1, 0], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return slope / spread, offset - slope * centre / spread


@dataclass(frozen=True, eq=False)
class Sigmoids:
    """One for each problem, which gives the chance of the class on the positive side of its f."""

    slopes: Floats
    offsets: Floats
    classes: int
    by_pairs: bool
    #: One over the temperature.
    power: float = 1.0

    def __call__(self, f: Floats) -> Floats:
        return np.asarray(np.maximum(softmax(self.power * self.logits(f), axis=1), TINY))

    def logits(self, f: Floats) -> Floats:
        z = f * self.slopes + self.offsets
        if self.classes == 2:
            return np.hstack([np.zeros_like(z), z])
        if not self.by_pairs:
            return np.asarray(log_expit(z))
        return np.log(np.maximum(_coupled(expit(z), self.classes), EPS))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some rows, and the ``_paged`` method of a fit that has not seen them."""

    rows: Ints
    paged: Callable[[Matrix, Callable[[Floats], Floats]], Any]
    share: float = 1.0

    def values(self, X: Matrix, rows: Ints, then: Callable[[Floats], Floats]) -> Floats:
        return np.asarray(self.paged(X[rows], lambda f: then(self.share * f)))


def calibrate(
    X: Matrix, codes: Ints, weights: Floats, held_out: list[HeldOut], by_pairs: bool
) -> Sigmoids:
    """``codes`` has each row's class, or −1 for a row that is in none of ``held_out``."""
    k, counted = int(codes.max()) + 1, np.flatnonzero(codes >= 0)
    pairs = np.transpose(np.triu_indices(k, 1))
    f = np.zeros((len(codes), k - by_pairs))  # in the problems that each row takes part in
    for fold in held_out:
        for code in np.unique(codes[fold.rows]):
            own = (pairs == code).any(axis=1) if by_pairs else np.ones(k, dtype=bool)
            rows = fold.rows[codes[fold.rows] == code]
            f[rows] = fold.values(X, rows, partial(np.compress, own, axis=1))
    if by_pairs:
        members, fitted = [np.flatnonzero(codes == code) for code in range(k)], []
        for i, j in pairs:
            rows = np.append(members[i], members[j])
            values = np.append(f[members[i], j - 1], f[members[j], i])
            fitted.append(platt(values, codes[rows] == (j if k == 2 else i), weights[rows]))
    else:
        fitted = [platt(f[counted, i], codes[counted] == i, weights[counted]) for i in range(k)]
    slopes, offsets = np.transpose(fitted)
    sigmoids = Sigmoids(slopes, offsets, k, by_pairs)
    if k == 2:
        return sigmoids
    rows = np.concatenate([fold.rows for fold in held_out])
    logits = np.vstack([fold.values(X, fold.rows, sigmoids.logits) for fold in held_out])
    return replace(sigmoids, power=_best_power(logits, codes[rows], weights[rows]))


def _best_power(logits: Floats, codes: Ints, weights: Floats) -> float:
    """The targets are softened as Platt's are, so that few rows cannot make it sure."""
    k = logits.shape[1]
    doubt = 1 / (np.bincount(codes)[codes, None] + 2)
    rivals = softmax(np.where(codes[:, None] == np.arange(k), -np.inf, logits), axis=1)
    targets = np.where(codes[:, None] == np.arange(k), 1 - doubt, doubt * rivals)

    def loss(power: float) -> float:
        return -float(weights @ (targets * log_softmax(power * logits, axis=1)).sum(axis=1))

    return float(minimize_scalar(loss, bounds=(1 / MAX_POWER, MAX_POWER)).x)


def _coupled(first_wins: Floats, k: int) -> Floats:
    """The p that minimises Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)², where i beats j with chance rᵢⱼ."""
    (i, j), diagonal = np.triu_indices(k, 1), np.arange(k)
    r = np.zeros((len(first_wins), k, k))
    r[:, i, j] = first_wins.clip(LEAST, 1 - LEAST)
    r[:, j, i] = 1 - r[:, i, j]
    Q = -r * r.mT
    Q[:, diagonal, diagonal] = np.einsum("nji,nji->ni", r, r)
    Q += 1.0  # this changes nothing where Σp is fixed, and makes Q definite
    p = np.linalg.solve(Q, np.ones(k))
    return np.asarray(p / p.sum(axis=1, keepdims=True))
