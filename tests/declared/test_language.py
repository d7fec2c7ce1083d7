"""Expressions follow NumPy, and a mistake is named at the line that makes it."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import svmqp
from svmqp import RBF, Constant, Function, Variable, minimize, sum_squares

RANDOM = np.random.default_rng(0)
A, B, MASK = RANDOM.normal(size=(5, 3)), RANDOM.normal(size=(3, 4)), np.array([1, 0, 1]) > 0
FORMULAS = [
    lambda M, v, s: 2 - (M + v) / 3 + s,
    lambda M, v, s: -M * B + [1, 2, 3, 4],
    lambda M, v, s: M[:, None, 1:3] - v[::-2, None],
    lambda M, v, s: M[MASK][..., -1] + M[[0, 2], [1, 1]] + M[2, 3],
    lambda M, v, s: M[B > 0],
    lambda M, v, s: M.sum(0) * 2 + M.mean(axis=-1)[0] + np.sum(v) + np.mean(M),
    lambda M, v, s: (M - M.mean(axis=1)[:, None]).sum(axis=(0,)),
    lambda M, v, s: A @ M + s,
    lambda M, v, s: A @ (M @ B.T + 1) @ A[0],
    lambda M, v, s: B @ v + (v + 1) @ B.T,
    lambda M, v, s: sp.csr_array(A) @ M + (sp.csc_matrix(B) @ v)[0],
    lambda M, v, s: v @ sp.csr_array(B.T),
    lambda M, v, s: s + pd.DataFrame(B) @ v,
    lambda M, v, s: pd.Series(B[0]) @ v - s,
    lambda M, v, s: pd.Series(B[0]) * v + (pd.Series(B[1]) - v),
    lambda M, v, s: pd.DataFrame(B) * M,
    lambda M, v, s: sum(v) + sum(row for row in M),
    lambda M, v, s: v[:0].sum() + s,
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_an_expression_has_numpys_value(formula):
    shapes = {"M": (3, 4), "v": 4, "s": ()}
    values = [RANDOM.normal(size=shape) for shape in shapes.values()]
    unknowns = [Variable(name, shape) for name, shape in shapes.items()]
    expression, expected = formula(*unknowns), np.asarray(formula(*values))
    assert expression.shape == expected.shape
    program = minimize(sum(map(sum_squares, unknowns)), alpha=expression == 0)
    qp = program.qp()
    assert_allclose(
        qp.A @ np.concatenate([*map(np.ravel, values)]) - qp.b, expected.ravel(), atol=1e-12
    )
    assert "Dual" in str(program.derivation())


x, w = Variable("x", 3), Function("w", RBF(1))
ROWS = [[0.0], [1.0], [2.0]]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: x * x, "product of unknowns"),
        (lambda: x @ w(ROWS), "product of unknowns"),
        (lambda: sum_squares(x) * x[0], "product of unknowns"),
        (lambda: 1 / x, "division by unknowns"),
        (lambda: x / [1, 0, 1], "divides by 0"),
        (lambda: x**2, "sum_squares"),
        (lambda: abs(x), "abs is not affine"),
        (lambda: x + np.ones(4), r"\(3,\) and \(4,\) do not fit"),
        (lambda: np.ones((2, 2)) @ x, "do not fit for @"),
        (lambda: sp.csr_matrix(np.eye(3)) * x, "Write @"),
        (lambda: x[3], "does not fit the shape"),
        (lambda: x.sum(axis=1), "no axis 1"),
        (lambda: x + np.nan, "NaN"),
        (lambda: x + "1", "not a real number"),
        (lambda: 0 <= x <= 1, "a <= x <= b"),
        (lambda: x > 0, "Strict"),
        (lambda: Constant("C", 1) >= 0, "no unknown"),
        (lambda: -sum_squares(x), "negative curvature"),
        (lambda: x.sum() - sum_squares(w), "negative curvature"),
        (lambda: Constant("C", -1) * sum_squares(x), "negative curvature"),
        (lambda: sum_squares(x - 1), "add a Variable e"),
        (lambda: sum_squares(w(ROWS)), "add a Variable e"),
        (lambda: sum_squares(x) <= 1, "only in the objective"),
        (lambda: sum_squares(w) + x, "needs one number"),
        (lambda: x + w, r"Write w\(X\)"),
        (lambda: w(x), "applied to data"),
        (lambda: Variable("x", 2.5), "whole numbers"),
        (lambda: Variable("two\nlines"), "line of text"),
        (lambda: Function("w", "rbf"), "kernel must be"),
        (lambda: minimize(x), "needs one number"),
        (lambda: minimize(1.0), "no unknown"),
        (lambda: minimize(x.sum(), x >= 0), "as a keyword"),
        (lambda: minimize(x.sum(), alpha=True), "must compare"),
        (lambda: minimize(x.sum(), x=x >= 0), "'x' is used twice"),
        (lambda: minimize(x.sum() + Variable("x")), "'x' is used twice"),
        (lambda: minimize(Constant("C", 1) * x[0] + Constant("C", 2)), "'C' is used twice"),
        (lambda: minimize(x.sum(), alpha=w(ROWS) >= x), r"add sum_squares\(w\)"),
        (lambda: minimize(sum_squares(w)), "applied to no rows"),
        (lambda: minimize(sum_squares(w), a=w(ROWS) >= w([[1, 2]])), "differ in width"),
        (lambda: minimize(sum_squares(w), a=w(ROWS) >= 1).qp("primal"), "linear kernel"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(svmqp.InputError, match=words):
        mistake()


def test_a_program_keeps_its_own_data():
    rows, targets, order = np.array(ROWS), np.array([1.0, 2, 3]), np.arange(3)
    program = minimize(sum_squares(w), alpha=w(rows)[order] == targets)
    rows[:], targets[:], order[:] = 0, 0, 0
    assert_allclose(program.solve()["w"](ROWS), [1, 2, 3])


@pytest.mark.parametrize("t", [1.0, np.ones(3), Constant("t", np.ones(3))])
def test_an_equalitys_multiplier_has_one_sign_however_its_data_is_given(t):
    for constraint in (2 * x == t, t == 2 * x):
        assert_allclose(minimize(sum_squares(x), alpha=constraint).solve()["alpha"], 0.5)


def test_an_intercept_cancels_exactly_in_a_difference_of_means():
    f = w(np.arange(10.0)[:, None]) + Variable("b")
    assert not minimize(sum_squares(w), alpha=f[:3].mean() - f[3:].mean() >= 1).form.E.nnz


def test_a_dense_sum_in_every_row_is_refused_before_it_is_made():
    many = Variable("many", 100_000)
    with pytest.raises(svmqp.TooLargeError, match="Variable of its own"):
        many - many.mean()
