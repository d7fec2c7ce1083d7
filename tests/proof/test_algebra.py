"""The program that the checker is shown is the one that was written, with nothing rounded."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import svmqp
from svmqp import Constant, Function, Variable, minimize, sum_squares
from svmqp.analysis.proof.exact import fractions
from tests.declared.literature import each_case
from tests.proof.evidence import program_of, refused

A = np.array([[0.1, 0, 3], [-2, 0.7, 0]])


def matrices(program):
    """The constraints' coefficients and their constants, in Fractions."""
    M = np.zeros((len(program.constraints), len(program.c)), dtype=object)
    for row, constraint in zip(M, program.constraints, strict=True):
        assert all(constraint.a.values())
        row[list(constraint.a)] = fractions(list(constraint.a.values()))
    return M, np.array(fractions([constraint.t for constraint in program.constraints]))


@each_case
def test_the_literature_agrees_with_the_float_form(declare, kernel, value):
    declared = declare(kernel)
    form, program = declared.form, program_of(declared)
    M, t = matrices(program)
    expected = [
        (M, sp.hstack([form.E, *(part.S for part in form.parts)]).toarray()),
        (t, form.t),
        (fractions(program.c), np.concatenate([form.c, *(part.g for part in form.parts)])),
        (fractions(program.R), form.curvature),
        (fractions([f.r for f in program.functions]), [part.r for part in form.parts]),
    ]
    for found, floats in expected:
        assert_allclose(np.array(found, float), floats, rtol=1e-14, atol=1e-15)
    assert [c.equal for c in program.constraints] == form.equal.tolist()


#: Each takes an array x of the shape (2, 3), and a way to make data.
EXPRESSIONS = {
    "products": lambda x, D: D(0.1) * (D(A) * x + D(0.3)) / D([3, 7, 9]),
    "a difference": lambda x, D: D(0.1) - x - x * D(0.1),
    "cancelling": lambda x, D: x[0] - x[0] + x[1],
    "zeros": lambda x, D: D(A) * x + D(A),
    "data in some entries": lambda x, D: (D(A) * x) @ (D(A.T) * D(0.3)),
    "an index": lambda x, D: (x * D(A))[[1, 1, 0], ::-1],
    "sums": lambda x, D: x.sum(axis=0) + x.sum(axis=1)[:, None] + x.sum(),
    "three axes": lambda x, D: (x[:, None] * D(A)).sum(axis=(0, 2)),
    "means": lambda x, D: x.mean(axis=1) + x.mean(),
    "a matrix on the left": lambda x, D: D(A.T) @ (x + D(A)),
    "a matrix on the right": lambda x, D: x @ D(A.T),
    "a vector on the left": lambda x, D: D(A[:, 0]) @ x,
    "a vector on the right": lambda x, D: x @ D(A[0]),
    "unknown vectors": lambda x, D: D(A) @ x[0] + x[1] @ D(A.T) + x[0] @ (D(A[1]) + D(0.1)),
    "computed matrices": lambda x, D: (D(A.T) * D(0.3)) @ x @ (D(A.T) / D(3)),
    "a product of data": lambda x, D: x + D(A) @ D(A.T @ A) + (D(A) * D(0.3)) @ D(A.T @ A),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_each_operation_is_numpys_on_fractions(name):
    count = iter(range(99))
    x = Variable("x", (2, 3))
    written = EXPRESSIONS[name](x, lambda values: Constant(f"d{next(count)}", values))
    point = np.array([Fraction(1, p) for p in (3, -5, 7, 11, 13, 17)])
    expected = EXPRESSIONS[name](point.reshape(2, 3), np.vectorize(lambda v: Fraction(float(v))))
    for sign, constraint in [(1, written >= 1), (-1, written <= 1), (1, written == 1)]:
        M, t = matrices(program_of(minimize(0.0, alpha=constraint)))
        assert list(M @ point - t) == list(sign * (expected.ravel() - 1))


def test_sparse_matrices():
    x, S = Variable("x", 2), sp.csr_array(A)
    dense = minimize(0.0, a=A.T @ x >= Constant("v", [1, 2]) @ Constant("A", A), b=x @ A >= 0)
    sparse = minimize(0.0, a=S.T @ x >= Constant("v", [1, 2]) @ S, b=x @ S >= 0)
    assert program_of(sparse) == program_of(dense)
    computed = minimize(0.0, a=x >= (Constant("v", [1, 2]) * 1) @ S[:, :2])
    assert matrices(program_of(computed))[1][1] == 2 * Fraction(0.7)


def test_sparse_rows_with_a_stored_zero_and_an_entry_twice():
    w, X = Function("w"), sp.csr_array(([0.0, 1.0, 2.0], [0, 1, 1], [0, 3]), (1, 2))
    assert program_of(minimize(sum_squares(w), a=w(X) >= 1)).functions[0].rows == [{1: 3}]


def test_an_expression_that_a_loop_has_nested_deeply():
    x = deep = Variable("x")
    for _ in range(1200):
        deep = -deep
    assert program_of(minimize(x, alpha=deep >= 1)) == program_of(minimize(x, alpha=x >= 1))


def test_the_objective():
    w, x, tenth = Function("w"), Variable("x", 2), Fraction(0.1)
    squares = sum_squares(0.1 * x, [3, 0]) + sum_squares(x[1] / 3)
    goal = (sum_squares(w) + squares + w([[1]]).sum() - x[1] + 0.1) * 0.1
    program = program_of(minimize(goal))
    assert fractions(program.R) == (6 * tenth**3, 2 * tenth / 9)
    assert fractions(program.c) == (0, -tenth, tenth)
    assert fractions((program.functions[0].r, program.constant)) == (2 * tenth, tenth**2)
    assert program_of(minimize(x.sum(), alpha=x >= 0)).constant == 0


def test_sets_of_rows_are_stacked_once_each_with_columns_matched_by_name():
    w, frame = Function("w", outputs=2), pd.DataFrame(A, columns=["a", "b", "c"])
    other = pd.DataFrame({"c": [5.0], "a": [6.0], "b": [0.0]})
    declared = minimize(
        sum_squares(w), p=w(frame) >= 1, q=w(other) >= 1, r=w(frame)[1] >= 1, s=w(other) >= 1
    )
    program = program_of(declared)
    assert program.functions[0].rows == [{0: 0.1, 2: 3}, {0: -2, 1: 0.7}, {0: 6, 2: 5}]
    assert program.functions[0].columns == 3
    assert [list(c.a) for c in program.constraints] == [[k] for k in (0, 1, 2, 3, 4, 5, 2, 3, 4, 5)]


def test_a_set_of_rows_that_is_used_again_keeps_the_later_ones():
    w = Function("w")
    declared = minimize(sum_squares(w), p=w([[1]]) >= 1, q=w([[2]]) >= 1, r=w([[1]]) <= 3)
    assert program_of(declared).functions[0].rows == [{0: 1}, {0: 2}]


def test_a_function_without_a_norm_is_a_matrix_of_variables():
    f = Function("w", outputs=2)(A)
    M, _ = matrices(program := program_of(minimize(f[0, 1], alpha=f >= 1)))
    assert fractions(program.c) == (0, 0.1, 0, 0, 0, 3)
    assert (M == np.kron(A, np.eye(2))).all()


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (svmqp.Linear(), ("linear", 0, 0, 1)),
        (svmqp.Polynomial(4, 0.1, 2), ("polynomial", 0.1, 2, 4)),
        (svmqp.RBF(0.1), ("rbf", 0.1, 0, 1)),
    ],
)
def test_the_kernel(kernel, expected):
    w = Function("w", kernel)
    assert program_of(minimize(sum_squares(w), a=w(A) >= 1)).functions[0].kernel == expected


def test_what_only_rounding_allowed_is_refused():
    x, w, one = Variable("x"), Function("w"), Constant("one", 1)
    with refused("divides by 0"):
        program_of(minimize(x / (one + 2.0**-60 - one - 2.0**-60)))
    with refused("constant term"):
        program_of(minimize(sum_squares(x + (one + 2.0**-60 - one))))
    with refused("too small"):
        program_of(minimize(sum_squares(w) * 1e-200 * 1e-200, alpha=w(A) >= 1))
