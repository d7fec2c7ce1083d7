"""Any convex QP, from matrices or from CVXPY."""

import cvxopt
import cvxpy as cp
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import svmqp
from svmqp import QP
from tests.core.support import name_of, one_of_each


@given(st.integers(0, 10**6), st.sampled_from([np.asarray, sp.csr_array]), st.sampled_from([0, 4]))
def test_a_planted_optimum_is_found_however_degenerate_and_badly_scaled(seed, stored, decades):
    random = np.random.default_rng(seed)
    n, m, p, rank = random.integers([1, 0, 0, 0], [9, 14, 4, 9])
    F, G, A = (random.integers(-2, 3, (rows, n)).astype(float) for rows in (rank, m, p))
    x, nu = random.integers(-3, 4, n), random.integers(-3, 4, p)
    z, room = np.maximum(np.outer([1, -1], random.integers(-1, 2, m)), 0)
    P = F.T @ F
    q = -(P @ x + G.T @ z + A.T @ nu)
    D, rows = (10.0 ** random.integers(-decades, decades + 1, size) for size in (n, m))
    matrices = (
        stored(P * D * D[:, None]),
        q * D,
        stored(rows[:, None] * G * D),
        rows * (G @ x + room),
    )
    solution = QP.from_matrices(*matrices, A * D, A @ x).solve()
    assert solution.objective == pytest.approx(x @ P @ x / 2 + q @ x, abs=1e-8)
    assert_allclose(F @ (D * solution.x), F @ x, atol=1e-8)
    assert not solution.ineq_dual[room > 0].any()


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("problem", one_of_each(), ids=name_of)
def test_a_formulations_qp_solves_itself(problem, form):
    qp, sign = problem.qp(form), 1 if form == "primal" else -1
    solution = qp.solve()
    assert sign * solution.objective == pytest.approx(problem.solve().objective, rel=1e-11)
    assert qp.kkt(solution).worst < 1e-9


def test_maros_and_meszaros(data_folder):
    paths = sorted((data_folder / "qps").glob("*.mat"))
    assert len(paths) == 27
    for path in paths:
        given = scipy.io.loadmat(path)
        found = QP.from_matrices(*(given[name] for name in "PqGhAb")).solve().objective
        assert found == pytest.approx(given["objective"].item(), rel=1e-8), path.name


@pytest.mark.parametrize("price", [-1, 1])
def test_bounds_a_rounding_error_apart(price):
    solution = QP.from_matrices([[1]], [price], [[1], [-1]], [1 + 2e-16, -1]).solve()
    assert solution.ineq_dual.sum() == pytest.approx(1 + price, abs=1e-12)
    solution = QP.from_matrices(
        np.eye(2), [price, 1], [[1, 0], [-1, 0], [0, 1]], [1e-16, 1e-16, 1]
    ).solve()
    assert solution.x[0] == -price * 1e-16


def test_matrices_come_as_people_have_them():
    P, G = cvxopt.spmatrix(2.0, [0, 1], [0, 1]), cvxopt.matrix(np.eye(2))
    solution = QP.from_matrices(P, cvxopt.matrix([-2.0, -6]), G, [np.inf, 0.1]).solve()
    assert (solution.x.tolist(), solution.ineq_dual.tolist()) == ([1, 0.1], [0, 5.8])
    assert QP.from_matrices(None, [1, 2], -np.eye(2), 0, [1, 1], 3).solve().x.tolist() == [3, 0]


def test_a_cvxpy_model_keeps_its_names_and_its_value():
    x = cp.Variable(3, name="x", nonneg=True)
    model = cp.Problem(
        cp.Maximize(7 - cp.sum_squares(x - [1, -1, 3]) - cp.norm1(x)), [cp.sum(x) <= 2]
    )
    qp = QP.from_cvxpy(model)
    solution = qp.solve()
    assert solution.x[qp.variables["x"]] == pytest.approx([0, 0, 2], abs=1e-12)
    assert solution.objective == pytest.approx(2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: QP.from_matrices([[1, 2], [2, 1]], [0, 0]), "not convex"),
        (lambda: QP.from_matrices(sp.csr_array([[1, 2], [2, 1]]), [0, 0]), "not convex"),
        (lambda: QP.from_matrices(np.diag([1e12, 1, -1e-3]), [0, 0, 0]), "not convex"),
        (lambda: QP.from_matrices([[1, 1], [0, 1]], [0, 0]), "both triangles"),
        (lambda: QP.from_matrices(np.eye(2), [0, np.nan]), "NaN"),
        (lambda: QP.from_matrices(np.eye(2), [0, 0], np.eye(2)), "together"),
        (lambda: QP.from_matrices(np.eye(2), [0, 0], np.eye(3), 0), "needs 2 columns"),
        (lambda: QP.from_matrices(np.eye(2), [0, 0], np.eye(2), [1, 2, 3]), "one per row of G"),
        (lambda: QP.from_cvxpy(cp.Problem(cp.Minimize(cp.norm(cp.Variable(2))))), "no convex QP"),
        (lambda: QP.from_cvxpy(np.eye(2)), "cvxpy.Problem"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(svmqp.InputError, match=words):
        call()


def test_no_optimum_has_a_witness():
    with pytest.raises(svmqp.InfeasibleError, match="rows of G, A") as caught:
        QP.from_matrices(np.eye(2), [0, 0], np.eye(2), [1, 1], [1, 1], 3).solve()
    assert_allclose(np.r_[caught.value.weights["G"], caught.value.weights["A"]], [1, 1, 1])
    with pytest.raises(svmqp.UnboundedError) as caught:
        QP.from_matrices(np.diag([1, 0]), [0, 4], [0, 1], 0).solve()
    assert_allclose(caught.value.direction["x"], [0, -0.25])
