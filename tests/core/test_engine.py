"""Problems large enough to reach each of the native engine's methods."""

import math
import multiprocessing
import tracemalloc
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import svmqp
from svmqp.core.canonical import Proposal
from svmqp.core.extended import exact_parts
from svmqp.formulations.sharing import sharing_spaces, space_of
from svmqp.solvers.finish import rounds
from svmqp.solvers.finish.cholesky import CholeskyFace
from svmqp.solvers.spaces import on_demand, row_cache, triangle
from tests.core.support import (
    assert_optimal,
    assert_same_values,
    blobs,
    name_of,
    one_of_each,
    values,
)


@pytest.mark.parametrize("problem", one_of_each(3000, 5), ids=name_of)
def test_tall_linear_problems(problem):
    solution = problem.solve()
    assert_optimal(solution)
    assert problem.qp("primal").kkt(solution.qp_point("primal")).worst < 1e-9


@pytest.mark.parametrize("problem", one_of_each(1600, 4, kernel=svmqp.RBF(0.2)), ids=name_of)
def test_kernel_problems_in_blocks(problem):
    assert_optimal(problem.solve())


@pytest.mark.parametrize("problem", one_of_each(1600, 3, kernel=svmqp.Polynomial(2)), ids=name_of)
def test_kernels_of_low_rank(problem):
    assert_optimal(problem.solve())


@pytest.mark.parametrize("C", [1e-6, 1, 1000])
def test_a_large_kernel_problem_never_stores_its_matrix(C):
    X, y, _ = blobs(9000, 2, distance=3)
    problem = svmqp.KernelDual(X, y, C=C, kernel=svmqp.RBF(0.2))
    svmqp.KernelDual(X[:50], y[:50], kernel=problem.kernel).solve()  # compile first
    tracemalloc.start()
    solution = problem.solve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 9000**2 / 4
    assert_optimal(solution)


@pytest.mark.parametrize("loss", ["plain", "squared"])
@pytest.mark.parametrize("intercept", ["free", "none", "penalised"])
@pytest.mark.parametrize("columns", [30, 10**6])
def test_sparse_data(columns, intercept, loss):
    random = np.random.default_rng(0)
    X = sp.random_array((1200, columns), density=6 / columns, rng=random, format="csr")
    y = X @ random.normal(size=columns) + random.normal(size=1200) > 0
    problem = svmqp.PenalizedPrimal(X, y, loss=loss, intercept=intercept)
    solution = problem.solve()
    assert problem.qp().kkt(solution.qp_point()).worst < 1e-9


@pytest.mark.parametrize("loss", ["plain", "squared"])
def test_wild_column_scales_on_many_rows(loss):
    X, y, _ = blobs(3000, 6)
    problem = svmqp.PenalizedPrimal(X * 10.0 ** np.array([-6, -3, 0, 3, 6, 8]), y, loss=loss)
    assert problem.qp().kkt(problem.solve().qp_point()).worst < 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_a_squared_tube_with_a_large_C(seed):
    random = np.random.default_rng(seed)
    X = sp.csr_array(random.random((2000, 100)) < 0.1)
    y = X @ random.normal(size=100) / 3 + 0.1 * random.normal(size=2000)
    assert_optimal(svmqp.EpsilonSVR(X, y, C=3000, epsilon=0.2, loss="squared").solve())


def test_thousands_of_copies_of_two_rows():
    random = np.random.default_rng(0)
    X, y = random.random((4000, 1)) < 0.1, random.random(4000) < 0.4
    problem = svmqp.KernelDual(X, y, C=3814.9, kernel=svmqp.RBF(100), intercept="penalised")
    assert_allclose(problem.solve().decision_function([[0], [1]]), -1)


def test_a_flat_optimum_with_thousands_of_rows_on_the_margin():
    random = np.random.default_rng(0)
    solution = svmqp.PenalizedPrimal(random.normal(size=(5000, 3)), np.arange(5000) < 500).solve()
    assert not solution.w.any()
    assert (solution.b, solution.objective) == pytest.approx((-1, 1000))


def test_conjugate_gradients_give_what_factorisation_gives(monkeypatch):
    X, y, _ = blobs(500, 10)
    problem = svmqp.KernelDual(X, y, C=10, kernel=svmqp.RBF(0.5))
    direct = problem.solve()
    monkeypatch.setattr(rounds, "MAX_FACTORED", 10)
    assert_allclose(problem.solve().alpha, direct.alpha, atol=1e-10)


def test_conjugate_gradients_keep_the_equality_to_rounding(monkeypatch):
    X = np.random.default_rng(0).normal(size=(600, 20))
    monkeypatch.setattr(rounds, "MAX_FACTORED", 10)
    solution = svmqp.KernelDual(X, np.sign(X[:, 0]), C=10, kernel=svmqp.RBF(0.25)).solve()
    assert solution.certificate.conditions["stationarity"] < 1e-12


def test_a_face_too_large_to_store(monkeypatch):
    X, y, _ = blobs(2000, 10)
    problem = svmqp.KernelDual(X, y, C=10, kernel=svmqp.RBF(0.5))
    direct = problem.solve()
    monkeypatch.setattr(rounds, "MAX_FACTORED", 10)
    monkeypatch.setattr(on_demand, "STORED_ROWS", 1500)
    monkeypatch.setattr(triangle, "CAPACITY", 3 * triangle.SIDE**2)  # of ten squares
    space, u = problem.space().restrict(np.arange(2000)), direct.dual_coef
    for _ in range(2):
        assert_allclose(space.dot(u) + direct.b, values(direct), atol=1e-11)
    assert_allclose(finish_from(problem, direct.dual_coef * (1 - 1e-4)), u, atol=1e-9)


def finish_from(problem, v):
    canonical = problem.reduction.canonical(problem.space())
    return rounds.finish(canonical, Proposal(v, canonical.space.dot(v))).v


@pytest.mark.parametrize("gamma", [0.5, 20])
def test_a_try_at_conjugate_gradients_works_or_is_given_up(monkeypatch, gamma):
    X, y, _ = blobs(1500, 3)
    problem = svmqp.KernelDual(X, y, C=100, kernel=svmqp.RBF(gamma))
    direct = problem.solve()
    monkeypatch.setattr(rounds, "QUICKLY_FACTORED", 10)
    assert_same_values(values(problem.solve()), values(direct))


@pytest.mark.parametrize("rows", [100, 2000])
def test_rows_of_a_dear_kernel_are_cached_while_there_is_room(monkeypatch, rows):
    monkeypatch.setattr(row_cache, "CAPACITY", rows * 2000)
    X, y, _ = blobs(2000, 50, distance=3)
    X[:200] = X[200:400]
    assert_optimal(svmqp.KernelDual(X, y, kernel=svmqp.RBF(0.01)).solve())


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(0.3)])
def test_conflicting_duplicates_leave_the_finish_little_to_do(monkeypatch, kernel):
    random, pivots, add = np.random.default_rng(0), [], CholeskyFace.add
    monkeypatch.setattr(CholeskyFace, "add", lambda face, j: pivots.append(j) or add(face, j))
    X = random.integers(0, 4, (6000, 5))
    y = X @ random.normal(size=5) + random.normal(size=6000)
    assert_optimal(svmqp.KernelDual(X, y > np.median(y), kernel=kernel).solve())
    assert_optimal(svmqp.EpsilonSVR(X, y.round(), kernel=kernel).solve())
    assert len(pivots) < 100


def test_rows_sorted_by_class_round_no_worse_than_the_certificate_says():
    X, y, _ = blobs(3000, 2, distance=0.5)
    order = np.argsort(y)
    K = svmqp.RBF(0.1)(X[order], X[order])
    solution = svmqp.KernelDual(K, y[order], C=1000, kernel=svmqp.Precomputed()).solve()
    exact = [math.fsum(row * solution.dual_coef) + solution.b for row in solution.problem.X[::30]]
    assert_allclose(solution.assessment.f[::30], exact, rtol=0, atol=2e-10)


def test_only_problems_with_the_same_rows_and_kernel_share_a_space():
    X, y, _ = blobs(1500, 4)
    first = svmqp.KernelDual(X, y, kernel=svmqp.RBF(0.3))
    others = [{"X": X[::-1]}, {"kernel": svmqp.RBF(0.4)}, {"intercept": "penalised"}]
    with sharing_spaces():
        assert space_of(first) is space_of(replace(first, X=X.copy(), C=5))
        for changes in [{}, {"C": 100}, {"C": 1e-4}, {"y": y[::-1]}, *others]:
            assert_optimal(replace(first, **changes).solve())
    assert space_of(first) is not space_of(first)


def test_clusters_of_near_duplicates_need_no_factorisation(monkeypatch):
    X, y, _ = blobs(1200, 10)
    X, y = np.vstack([X, X + 0.01 * np.roll(X, 1, axis=0)]), np.tile(y, 2)
    monkeypatch.setattr(CholeskyFace, "factor", None)
    assert_optimal(svmqp.KernelDual(X, y, C=100, kernel=svmqp.RBF(2)).solve())


def test_a_band_that_holds_no_row():
    X, _, target = blobs(1000, 3)
    assert_optimal(svmqp.EpsilonSVR(X, target + 2e5, intercept="penalised").solve())


def test_kept_sums_recover_from_an_overflow():
    X, y, _ = blobs(2000, 4)
    space, u = svmqp.KernelDual(X, y, kernel=svmqp.RBF(0.2)).space(), np.sin(np.arange(2000))
    with np.errstate(all="ignore"):
        assert not np.isfinite(space.dot(np.append(np.inf, u[1:]))).any()
        assert_allclose(space.dot(u), svmqp.RBF(0.2)(X, X) @ u, atol=1e-12)


def test_long_sums_keep_their_digits():
    random = np.random.default_rng(0)
    x = random.normal(size=5000) * 10.0 ** random.integers(-8, 8, 5000)
    assert abs(sum(map(Fraction, exact_parts(x))) - sum(map(Fraction, x))) < 1e-22


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_solves_too():
    problem = svmqp.KernelDual(*blobs(2000, 4)[:2], kernel=svmqp.RBF(0.2))
    objective = problem.solve().objective
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(problem.solve).get(60).objective == objective


def test_a_one_class_boundary_row_is_no_outlier():
    X = blobs(300, 5)[0]
    solution = svmqp.OneClass(X, nu=0.1, kernel=svmqp.RBF(0.2)).solve()
    assert len(solution.on_margin) > 10
    assert np.flatnonzero(solution.predict(X) < 0).tolist() == solution.violating.tolist()


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("gamma", "offset"), [(1e-9, 0), (1, 0), (50, 0), (1, 1e5)])
def test_gaussian_values_are_accurate(convert, gamma, offset):
    X = blobs(300, 4)[0] + offset * (np.arange(300) % 2)[:, None]
    expected = np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    assert_allclose(svmqp.RBF(gamma)(convert(X), convert(X)), expected, rtol=0, atol=1e-12)
