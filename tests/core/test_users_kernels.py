"""Kernels that are rounded, indefinite in one corner, or no function of two rows at all."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_wine, make_moons
from sklearn.metrics import euclidean_distances

import svmqp
from svmqp.kernels import convexity
from svmqp.solvers.spaces import build
from tests.core.support import SOLVERS, assert_optimal, blobs

X, Y = make_moons(200, noise=0.25, random_state=0)


def gaussian(A, B):
    return np.exp(-cdist(A, B, "sqeuclidean"))


def in_float32(A, B):
    return gaussian(A, B).astype(np.float32)


def precomputed(K, y=Y, **settings):
    return svmqp.KernelDual(K, y, kernel=svmqp.Precomputed(), **settings)


@pytest.fixture
def sampled(monkeypatch):
    """Let 200 rows be too many to test whole."""
    monkeypatch.setattr(build, "TESTED_ROWS", 50)


@pytest.mark.parametrize("n", [60, 200])
@pytest.mark.parametrize("intercept", ["free", "none"])
@pytest.mark.parametrize("rounded", [np.float32, lambda K: K.round(6), lambda K: K.round(4)])
def test_a_rounded_matrix_gets_the_least_shift_and_has_one_optimum(rounded, intercept, n):
    K = rounded(gaussian(X[:n] / 3, X[:n] / 3)).astype(float)
    feasible = null_space(np.ones((1, n))) if intercept == "free" else np.eye(n)
    least = np.linalg.eigvalsh(feasible.T @ K @ feasible)[0]
    first = precomputed(K, Y[:n], C=10, intercept=intercept).solve()
    assert first.certificate.kernel_shift == pytest.approx(-least, rel=1e-6)
    assert "rounded diagonal" in str(first)
    assert_optimal(first)
    order = np.random.default_rng(0).permutation(n)
    second = replace(first.problem, X=K[np.ix_(order, order)], y=Y[order]).solve()
    assert_allclose(second.fitted, first.fitted[order], atol=1e-8)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_gets_the_same_shifted_matrix(solver):
    problem = svmqp.KernelDual(X, Y, C=1000, kernel=in_float32)
    solution = problem.solve(solver)
    assert_optimal(solution)
    assert problem.qp().kkt(solution.qp_point()).worst < 1e-9


def test_float64_needs_no_shift_even_with_a_far_row():
    rows = np.vstack([X[:-1], (2 * Y[-1] - 1) * np.array([1e7, -1e7])])
    certificate = precomputed(rows @ rows.T).solve().certificate
    assert (certificate.kernel_shift, certificate.convexity) == (0, "tested")
    assert svmqp.KernelDual(X, Y).solve().certificate.convexity == "by construction"


def test_rounding_too_coarse_for_C_is_refused_with_its_direction():
    rows, y = load_breast_cancer(return_X_y=True)
    single = rows.astype(np.float32)
    for problem in (precomputed(single @ single.T, y), precomputed(gaussian(X, X).round(6), C=1e6)):
        with pytest.raises(svmqp.IndefiniteKernelError, match="rounded too coarsely") as caught:
            problem.solve()
        u = caught.value.direction
        assert u @ problem.X @ u == pytest.approx(caught.value.curvature, rel=1e-6)
        allowed = 0.01 / -caught.value.curvature
        assert replace(problem, C=0.99 * allowed).solve().certificate.kernel_shift > 0


def by_hand(A, B):
    """‖a‖² + ‖b‖² − 2a·b on raw features loses three of float32's seven digits."""
    A, B = A.astype(np.float32), B.astype(np.float32)
    distances = (A * A).sum(axis=1)[:, None] - 2 * A @ B.T + (B * B).sum(axis=1)
    return np.exp(-np.float32(1e-4) * distances)


def test_a_float32_gaussian_written_by_hand():
    rows, y = load_breast_cancer(return_X_y=True)
    exact = svmqp.KernelDual(rows, y, kernel=svmqp.RBF(1e-4)).solve()
    for problem in (precomputed(by_hand(rows, rows), y), replace(exact.problem, kernel=by_hand)):
        assert_allclose(problem.solve().fitted, exact.fitted, atol=2e-3)
    with pytest.raises(svmqp.InputError, match="compute it in float64"):
        precomputed(by_hand(rows, rows) + np.float32(0.01) * np.eye(569, k=1, dtype="f"), y)


def test_float32_does_not_excuse_a_kernel_that_is_indefinite():
    with pytest.raises(svmqp.IndefiniteKernelError, match="is indefinite"):
        precomputed(in_float32(X, X) - np.eye(200, dtype=np.float32) / 200, C=1e-6).solve()


def test_a_far_row_does_not_pass_indefiniteness_off_as_rounding():
    rows = np.vstack([X[:-1], [1e6, 1e6]])
    with pytest.raises(svmqp.IndefiniteKernelError, match="is indefinite"):
        precomputed(rows @ rows.T - 0.01 * np.eye(200), C=1e-6).solve()


def test_a_far_row_does_not_pass_asymmetry_off_as_rounding():
    rows = np.vstack([X[:-1], [1e6, 1e6]])
    K = rows @ rows.T
    K[3, 5] += 1e-3
    with pytest.raises(svmqp.InputError, match=r"not symmetric: K\[3, 5\]"):
        precomputed(K)


def median_rule(A, B):
    distances = cdist(A, B, "sqeuclidean")
    return np.exp(-distances / (1e-9 + np.median(distances)))


def centred_on_the_batch(A, B):
    return (A - A.mean(axis=0)) @ (B - B.mean(axis=0)).T


def random_features(A, B):
    directions = np.random.default_rng().normal(size=(A.shape[1], 20))
    return np.cos(A @ directions) @ np.cos(B @ directions).T


def jittered(A, B):
    return gaussian(A, B) + 1e-3 * np.eye(len(A), len(B)) * (len(A) == len(B))


@pytest.mark.parametrize("n", [2, 3, 300, 4100])
@pytest.mark.parametrize("kernel", [median_rule, centred_on_the_batch, random_features, jittered])
def test_a_kernel_that_depends_on_the_batch_or_on_chance_is_refused(kernel, n):
    rows = blobs(n)[0]
    with pytest.raises(svmqp.InputError, match="two rows alone"):
        svmqp.KernelDual(rows, np.arange(n) % 2, kernel=kernel).solve()
    with pytest.raises(svmqp.InputError, match="two rows alone"):
        svmqp.repair_kernel(kernel, rows[:300])


@pytest.mark.parametrize("row", [1, 57, 198])
def test_a_kernel_that_takes_one_cell_from_the_batch_is_refused(row):
    def imputing(A, B):
        return gaussian(*(np.where(rows == -99, np.median(rows, axis=0), rows) for rows in (A, B)))

    rows = X.copy()
    rows[row, 0] = -99
    with pytest.raises(svmqp.InputError, match="two rows alone"):
        svmqp.KernelDual(rows, Y, kernel=imputing).solve()


def test_the_root_of_a_rounded_distance_is_no_dependence_on_the_batch():
    rows, y = load_wine(return_X_y=True)
    problem = svmqp.KernelDual(rows, y > 0, kernel=lambda A, B: np.exp(-euclidean_distances(A, B)))
    exact = replace(problem, kernel=lambda A, B: np.exp(-cdist(A, B)))
    assert problem.solve().objective == pytest.approx(exact.solve().objective, rel=1e-4)


@pytest.mark.usefixtures("sampled")
def test_a_large_kernel_says_that_it_was_sampled():
    solution = svmqp.KernelDual(X, Y, kernel=gaussian).solve()
    assert solution.certificate.convexity == "sampled"
    assert "sampled elsewhere" in str(solution)
    assert_optimal(solution)


@pytest.mark.usefixtures("sampled")
def test_a_large_kernel_is_tested_whole_on_the_support():
    """Two rows of one class are a little too similar, and no random block holds both."""
    rows, y = np.arange(200.0)[:, None], np.arange(200) % 2
    first, second = np.random.default_rng(0).permutation(200)[[0, -1]]
    y[second] = y[first]

    def kernel(A, B):
        return (A == B.T) + 1.01 * ((first + second == A + B.T) & (first * second == A * B.T))

    problem = svmqp.KernelDual(rows, y, C=0.1, kernel=kernel)
    assert problem.space().evaluator.negative is None
    with pytest.raises(svmqp.IndefiniteKernelError) as caught:
        problem.solve()
    assert caught.value.curvature == pytest.approx(-0.01)


@pytest.mark.usefixtures("sampled")
def test_a_large_rounded_kernel_is_stored_if_it_can_be_and_is_refused_if_not(monkeypatch):
    problem = svmqp.KernelDual(X / 9, Y, C=100, kernel=in_float32)
    whole = precomputed(in_float32(X / 9, X / 9), C=100).solve()
    assert_allclose(problem.solve().fitted, whole.fitted, atol=1e-9)
    monkeypatch.setattr(convexity, "WHOLE_ROWS", 199)
    with pytest.raises(svmqp.IndefiniteKernelError, match="only to within its rounding"):
        problem.solve()
