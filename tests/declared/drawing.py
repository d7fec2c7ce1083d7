"""Random programs, each written twice: in svmqp's language, and in CVXPY on explicit features."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from hypothesis import strategies as st

import svmqp

KERNELS = (svmqp.Linear(), svmqp.Polynomial(2, 0.5), svmqp.RBF(0.5))


@dataclass(frozen=True)
class Twins:
    program: svmqp.Program
    model: cp.Problem


@dataclass(frozen=True)
class Both:
    """One scalar or vector in both languages."""

    ours: object
    theirs: object

    def __add__(self, other):
        return Both(self.ours + other.ours, self.theirs + other.theirs)

    def times(self, factors):
        return Both(factors * self.ours, cp.multiply(factors, self.theirs))

    def __getitem__(self, key):
        return Both(self.ours[key], self.theirs[key])

    def sum(self):
        return Both(self.ours.sum(), cp.sum(self.theirs))


def function(name, random):
    """Its squared norm, and vectors of its values on two sets of rows."""
    kernel, outputs = KERNELS[random.integers(3)], [None, None, 2][random.integers(3)]
    X = random.integers(-2, 3, (random.integers(4, 9), 2)) / 2
    values, vectors = np.linalg.eigh(kernel(X, X))
    kept = values > 1e-12 * values[-1]
    features = np.c_[vectors[:, kept] * np.sqrt(values[kept]), np.zeros(len(X))]
    w = svmqp.Function(name, kernel, outputs=outputs)
    weights = cp.Variable((features.shape[1], outputs or 1))
    uses = [
        Both(w(X[rows])[:, k] if outputs else w(X[rows]), features[rows] @ weights[:, k])
        for rows in (slice(-2), slice(-3, None))
        for k in range(outputs or 1)
    ]
    return Both(svmqp.sum_squares(w), cp.sum_squares(weights)), uses


def variable(name, size, nonneg):
    return Both(svmqp.Variable(name, size, nonneg=nonneg), cp.Variable(size, nonneg=nonneg))


def twins(seed):
    random = np.random.default_rng(seed)

    def small(*shape):
        return random.integers(-2, 3, shape) / 2

    def price():
        return random.choice([0.3, 0.5, 1, 4])

    terms, vectors = [], []
    for k in range(random.choice([0, 1, 1, 1, 2])):
        norm, uses = function(f"w{k}", random)
        terms += [norm.times(price()), uses[0].times(random.choice([0, 0, 0.5])).sum()]
        vectors += uses
    for k in range(random.integers(0 if vectors else 1, 3)):
        z = variable(f"z{k}", size := int(random.integers(1, 4)), bool(random.integers(2)))
        terms.append(z.times(small(size) * random.integers(2)).sum())
        if random.random() < 0.5:
            scaled = z.times(small(size))
            terms.append(Both(svmqp.sum_squares(scaled.ours), cp.sum_squares(scaled.theirs)))
        vectors.append(z)

    ours, theirs = {}, []
    for k in range(random.integers(1, 4)):
        m, picks = (
            int(random.integers(1, 7)),
            random.integers(len(vectors), size=random.integers(1, 4)),
        )
        first, *others = (
            vectors[p][random.integers(vectors[p].ours.size, size=m)].times(small(m)) for p in picks
        )
        left, kind = sum(others, first), random.choice(["own", "own", "shared", "squared", "none"])
        if kind != "none":
            size = 1 + m // 2 if kind == "shared" else m
            xi = variable(f"xi{k}", size, kind != "squared" or bool(random.integers(2)))
            squares = Both(svmqp.sum_squares(xi.ours), cp.sum_squares(xi.theirs))
            terms.append((squares if kind == "squared" else xi.sum()).times(price()))
            left += xi[np.arange(m) % size]
        t, equal = small(m), random.random() < 0.2
        ours[f"alpha{k}"] = left.ours == t if equal else left.ours >= t
        theirs.append(left.theirs == t if equal else left.theirs >= t)
    objective = sum(terms[1:], terms[0])
    program = svmqp.minimize(objective.ours + 1.5, **ours)
    return Twins(program, cp.Problem(cp.Minimize(objective.theirs + 1.5), theirs))


#: The seed is what shrinks and prints, which is enough to build the program again.
programs = st.integers(0, 10**6).map(twins)
