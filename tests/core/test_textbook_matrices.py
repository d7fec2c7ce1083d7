"""The derived QPs, entry by entry and name by name, against matrices written from the book."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import svmqp
from svmqp.core.arrays import dense
from svmqp.testing.strategies import FORMULATIONS, INTERCEPTS, LOSSES, problems
from tests.core.support import blobs, forms, gram_columns

SLACKS, ALPHAS = ("xi", "xi_star"), ("alpha", "alpha_star")


class Book:
    """Each margin is side·(w·x + b) + ξ ≥ t, with ρ or ε added in the ν forms."""

    def __init__(self, problem):
        self.problem, self.n, self.name = problem, problem.n, type(problem).__name__
        ones = np.ones(self.n)
        if self.name in ("EpsilonSVR", "NuRegression"):
            epsilon = getattr(problem, "epsilon", 0)
            self.sides = [(ones, problem.y - epsilon), (-ones, -problem.y - epsilon)]
        else:
            self.sides = [(getattr(problem, "signs", ones), ones * (not hasattr(problem, "nu")))]
        C = np.inf if self.name == "MaximalMargin" else getattr(problem, "C", 1.0)
        self.price = np.where(problem.weights > 0, C, 0) * problem.weights
        self.squared = problem.loss == "squared"
        self.total = C * problem.nu * problem.weights.sum() if hasattr(problem, "nu") else None

    def primal(self):
        problem, X, n = self.problem, dense(self.problem.X), self.n
        soft, budget = np.isfinite(self.price), self.name == "SlackBudget"
        level = {"NuClassification": "rho", "OneClass": "rho", "NuRegression": "epsilon"}.get(
            self.name
        )
        sign = 1 if level == "rho" else -1
        sizes = {"w": X.shape[1], "b": int(problem.intercept != "none" and self.name != "OneClass")}
        P = {("w", "w"): np.eye(X.shape[1])}
        P["b", "b"] = (problem.intercept == "penalised") / problem.intercept_scaling**2
        q, G, signs = {}, {}, {}
        names = ["margin"] if len(self.sides) == 1 else ["above", "below"]
        for name, xi, (side, t) in zip(names, SLACKS, self.sides, strict=False):
            sizes[xi] = soft.sum()
            row = {"w": -side[:, None] * X, "b": -side[:, None], xi: -np.eye(n)[:, soft]}
            G[name] = row | {level: sign}, -t
            if self.squared:
                P[xi, xi] = np.diag(2 * self.price[soft])
            else:
                q[xi] = 0 if budget else self.price[soft]
                signs[f"{xi} >= 0"] = {xi: -np.eye(soft.sum())}, np.zeros(soft.sum())
        G |= signs
        if level:
            sizes[level], q[level] = 1, -sign * self.total
        if level and self.name != "OneClass":
            G[f"{level} >= 0"] = {level: -1}, [0]
        if budget:
            G["budget"] = {"xi": 1}, [problem.budget]
        return laid_out(sizes, P, q, G, {})

    def dual(self):
        problem, n = self.problem, self.n
        K = gram_columns(problem, np.arange(n))
        K = K + (problem.intercept == "penalised") * problem.intercept_scaling**2
        sides = dict(zip(ALPHAS, self.sides, strict=False))
        sizes, q, G, A = dict.fromkeys(sides, n), {a: -t for a, (_, t) in sides.items()}, {}, {}
        P = {(a, b): np.outer(sides[a][0], sides[b][0]) * K for a in sides for b in sides}
        capped = self.price == 0 if self.squared else np.isfinite(self.price)
        for a in sides:
            G[f"{a} >= 0"] = {a: -np.eye(n)}, np.zeros(n)
            G[f"{a} <= C"] = {a: np.eye(n)[capped]}, self.price[capped]
            if self.squared:
                P[a, a] += np.diag(0.5 / np.where(capped, np.inf, self.price))
        if self.name == "SlackBudget":
            sizes["C"], q["C"] = 1, problem.budget
            G["alpha <= C"] = {"alpha": np.eye(n), "C": -1}, np.zeros(n)
        if self.name in ("NuClassification", "NuRegression"):
            sign = 1 if len(sides) == 2 else -1
            G["nu"] = dict.fromkeys(sides, sign), [sign * self.total]
        if problem.intercept == "free":
            right = self.total if self.name == "OneClass" else 0
            A["balance"] = {a: side for a, (side, _) in sides.items()}, [right]
        return laid_out(sizes, P, q, G, A)


def spans(sizes):
    ends = np.cumsum([0, *sizes.values()]).tolist()
    return {name: slice(*ends[k : k + 2]) for k, name in enumerate(sizes) if sizes[name]}


def laid_out(sizes, quadratic, linear, inequalities, equalities):
    columns, size = spans(sizes), sum(sizes.values())
    P, q, parts = np.zeros((size, size)), np.zeros(size), {"variables": columns}
    for (a, b), block in quadratic.items():
        if a in columns:
            P[columns[a], columns[b]] = block
    for name in linear.keys() & columns.keys():
        q[columns[name]] = linear[name]
    for keys, blocks in (
        (("G", "h", "inequalities"), inequalities),
        (("A", "b", "equalities"), equalities),
    ):
        rows = spans({name: len(right) for name, (_, right) in blocks.items()})
        right = np.concatenate([[], *(right for _, right in blocks.values())])
        M = np.zeros((len(right), size))
        for name, span in rows.items():
            for variable in blocks[name][0].keys() & columns.keys():
                M[span, columns[variable]] = blocks[name][0][variable]
        parts |= zip(keys, (M, right, rows), strict=True)
    return parts | {"P": P, "q": q}


def assert_as_in_the_book(problem):
    for form in forms(problem):
        qp = problem.qp(form)
        for name, expected in getattr(Book(problem), form)().items():
            if isinstance(expected, dict):
                assert list(getattr(qp, name).items()) == list(expected.items()), (form, name)
            else:
                floor = 1e-13 * np.abs(expected).max(initial=0)
                assert_allclose(dense(getattr(qp, name)), expected, 1e-13, floor, err_msg=name)


@pytest.mark.parametrize("name", FORMULATIONS)
@given(st.data())
def test_on_random_problems(name, data):
    assert_as_in_the_book(
        data.draw(problems([name], losses=LOSSES, intercepts=INTERCEPTS, sparse=True))
    )


@pytest.mark.parametrize("C", [2, np.inf])
@pytest.mark.parametrize("loss", LOSSES)
def test_with_rows_that_have_no_weight(C, loss):
    X, y, _ = blobs(6)
    assert_as_in_the_book(svmqp.KernelDual(X, y, C=C, loss=loss, sample_weight=[0, 1, 2, 0, 3, 1]))
