"""Class probabilities from decision values.

Each two-class problem gets a sigmoid, fitted on values that were held out (Platt, 1999). Those of
the pairs are then coupled by the second method of Wu, Lin and Weng (2004). Coupling many
cautious pairs is more cautious still, so one temperature is fitted last.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax

from svmqp.core.arrays import EPS, TINY, Bools, Floats, Ints

#: No pair is surer than this, so that the coupling has one solution.
LEAST = 1e-7
#: The temperature may sharpen or flatten the chances by up to this power.
MAX_POWER = 10.0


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


def best_power(logits: Floats, codes: Ints, weights: Floats) -> float:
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
