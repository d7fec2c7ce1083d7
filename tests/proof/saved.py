"""Small saved proofs of each kind, and another solver for the programs in them."""

import json
import math
import tempfile
from fractions import Fraction
from functools import cache
from pathlib import Path

import cvxpy as cp
import numpy as np

import svmqp
from svmqp import RBF, Function, Variable, minimize, sum_squares

X = np.array([[0, 1], [1, 0.5], [2, 2], [3, 0], [1.5, 1], [0.1, 3]])
y, t = np.array([-1, -1, 1, 1, -1, 1]), np.array([0.5, 1, 3, 2, 1.5, 2.5])


def several_classes():
    kind = np.arange(6) % 3
    row, rival = np.nonzero(np.arange(3) != kind[:, None])
    w, xi = Function("w", RBF(0.5), outputs=3), Variable("xi", 6, nonneg=True)
    f = w(X)
    margins = f[row, kind[row]] - f[row, rival]
    return minimize(sum_squares(w) / 2 + xi.sum(), alpha=margins >= 1 - xi[row])


def least_squares():
    w, b, e = Function("w", RBF(0.5)), Variable("b"), Variable("e", 6)
    return minimize(sum_squares(w) / 2 + sum_squares(e), alpha=w(X) + b + e == t)


def one_norm():
    w, size, xi = Variable("w", 2), Variable("s", 2, nonneg=True), Variable("xi", 6, nonneg=True)
    margins = y * (X @ w + Variable("b"))
    return minimize(size.sum() + xi.sum(), a=margins >= 1 - xi, up=w <= size, down=-w <= size)


PROBLEMS = {
    "soft margin": svmqp.KernelDual(X, y, C=0.5),
    "gaussian": svmqp.KernelDual(X, y, kernel=RBF(0.5), loss="squared"),
    "polynomial": svmqp.KernelDual(X, y, kernel=svmqp.Polynomial(2, 0.5), intercept="penalised"),
    "precomputed": svmqp.KernelDual(np.eye(6) + 0.25, y, kernel=svmqp.Precomputed()),
    "hard margin": svmqp.MaximalMargin(X, y),
    "budget": svmqp.SlackBudget(X, y, budget=1),
    "nu": svmqp.NuClassification(X, y, nu=0.5),
    "nu regression": svmqp.NuRegression(X, t, nu=0.5),
    "one class": svmqp.OneClass(X, nu=0.5, kernel=RBF(0.5)),
    "several classes": several_classes(),
    "least squares": least_squares(),
    "one norm": one_norm(),
    "not separable": svmqp.MaximalMargin([[0], [1], [3], [7]], [1, -1, 1, 1]),
}


@cache
def proof_of(name):
    problem = PROBLEMS[name]
    return (
        svmqp.prove_not_separable(problem) if name == "not separable" else problem.solve().prove()
    )


@cache
def text_of(name):
    with tempfile.TemporaryDirectory() as folder:
        proof_of(name).save(path := Path(folder) / "proof.json")
        return path.read_text("ascii")


def document_of(name):
    return json.loads(text_of(name))


def number(text):
    return float(Fraction(text))


def dense(entries, size):
    return np.array([number(entries.get(str(k), "0")) for k in range(size)])


def rows_of(function):
    return np.array([dense(row, function["columns"]) for row in function["rows"]])


def gram(function):
    A = rows_of(function)
    kernel = function["kernel"]
    gamma, coef0 = number(kernel["gamma"]), number(kernel["coef0"])
    return {
        "precomputed": lambda: A,
        "polynomial": lambda: (gamma * A @ A.T + coef0) ** kernel["degree"],
        "rbf": lambda: np.exp(-gamma * ((A[:, None] - A) ** 2).sum(axis=2)),
        "sigmoid": lambda: np.tanh(gamma * A @ A.T + coef0),
    }[kernel["name"]]()


def features(function):
    if function["kernel"]["name"] == "linear":
        return rows_of(function)
    values, vectors = np.linalg.eigh(gram(function))
    return None if values[0] < -1e-9 else vectors * np.sqrt(np.maximum(values, 0))


def solved(program):
    """The optimal value, which is infinite if there is no feasible point, with z and each w.

    None if a kernel is indefinite, and so has no features.
    """
    size = len(program["R"])
    z, ws = cp.Variable(size), []
    values, cost = [z], np.array([number(R) for R in program["R"]]) @ cp.square(z) / 2
    for function in program["functions"]:
        if (F := features(function)) is None:
            return None
        ws.append(w := cp.Variable((F.shape[1], function["outputs"])))
        values.append(cp.vec(F @ w, order="C"))
        cost += number(function["r"]) * cp.sum_squares(w) / 2
    v = cp.hstack(values)
    cost += np.array([number(c) for c in program["c"]]) @ v + number(program["constant"])
    constraints = [z[k] >= 0 for k in range(size) if program["nonneg"][k]]
    for row in program["constraints"]:
        room = dense(row["a"], v.size) @ v - number(row["t"])
        constraints.append(room == 0 if row["equal"] else room >= 0)
    value = cp.Problem(cp.Minimize(cost), constraints).solve(cp.CLARABEL)
    return value, z.value, [w.value for w in ws] if math.isfinite(value) else None
