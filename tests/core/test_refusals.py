"""A refusal comes promptly, and advises on the settings that the problem has."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.preprocessing import scale

import svmqp
from svmqp.core import cholesky, monitor
from svmqp.estimators import SVC
from svmqp.formulations.advice import remedy
from svmqp.kernels import consistency, precise
from svmqp.kernels.rank import has_rank_above
from svmqp.solvers.native import decomposition, stiff
from svmqp.solvers.spaces.low_rank import cholesky_features
from tests.core.support import blobs

X, Y, TARGETS = blobs()
CUBIC, GAUSSIAN = svmqp.Polynomial(3), svmqp.RBF(1.0)


@pytest.mark.parametrize(
    ("problem", "named"),
    [
        (svmqp.KernelDual(X, Y), {"smaller C"}),
        (svmqp.KernelDual(X, Y, C=math.inf, kernel=CUBIC), {"finite C", "degree"}),
        (svmqp.KernelDual(X, Y, kernel=CUBIC), {"smaller C", "gamma", "degree"}),
        (svmqp.EpsilonSVR(X, TARGETS, kernel=GAUSSIAN), {"smaller C", "gamma"}),
        (svmqp.KernelDual(X @ X.T, Y, kernel=svmqp.Precomputed()), {"smaller C", "Gram"}),
        (svmqp.SlackBudget(X, Y, budget=9), {"budget"}),
        (svmqp.MaximalMargin(X, Y, kernel=GAUSSIAN), {"gamma"}),
        (svmqp.OneClass(X, kernel=CUBIC), {"degree"}),
        (svmqp.NuClassification(X, Y), set()),
    ],
    ids=lambda x: None if isinstance(x, set) else repr(x),
)
def test_advice_names_only_the_problems_own_settings(problem, named):
    words = ("smaller C", "finite C", "gamma", "degree", "budget", "Gram")
    assert {word for word in words if word in remedy(problem, None)} == named


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, sp.csr_matrix])
def test_nobody_is_told_to_scale_features_that_are_scaled(storage):
    rows = np.column_stack([scale(X), np.zeros(len(X))])
    assert remedy(svmqp.KernelDual(storage(rows), Y), None) == "Choose a smaller C"
    for factor in (1e-3, 1e3):
        assert "Scale" in remedy(svmqp.KernelDual(storage(rows * [factor, 1, 1, 1]), Y), None)


@pytest.mark.parametrize(("n", "tried"), [(1000, [0.4, 0.68, 1.0]), (1002, [0.68, 1.0])])
def test_a_large_problem_is_spared_the_slowest_trial_of_another_nu(n, tried):
    problem = svmqp.NuClassification(np.arange(n)[:, None], np.arange(n) % 2, nu=0.2)
    assert [other.nu for other in problem.easier()] == pytest.approx(tried, abs=0.011)


def test_an_infeasible_nu_is_named_even_if_rounding_hides_the_least():
    rows, y, _ = blobs(90, 2, distance=0.5)
    gram = GAUSSIAN(rows / 9, rows / 9)
    problem = svmqp.NuClassification(gram, y, nu=1, kernel=svmqp.Precomputed())
    with pytest.raises(svmqp.InputError, match="It must be at most") as caught:
        replace(problem, sample_weight=1.0 + (y == y[0])).solve()
    assert math.isnan(caught.value.usable[0])


@pytest.mark.parametrize(
    ("kernel", "binary", "rank"),
    [
        (svmqp.Linear(), False, 6),
        (svmqp.Polynomial(3, 0.1, 1 / 3), False, math.comb(9, 3)),
        (svmqp.Polynomial(3, 1e-7, 0), False, math.comb(8, 3)),
        (svmqp.Polynomial(2), True, 1 + 6 + 15),
    ],
)
def test_a_kernels_rank_is_known_exactly(kernel, binary, rank):
    rows = np.random.default_rng(0).normal(size=(400, 6)) * 10.0 ** np.arange(-9, 9, 3)
    rows = 1.0 * (rows > 0) if binary else rows
    assert not has_rank_above(rows, kernel, rank)
    assert has_rank_above(rows, kernel, rank // 2 if binary else rank - 1)


@pytest.mark.parametrize(("columns", "gamma"), [(1, 0.1), (1, 10), (2, 1e-9), (3, 1e-16)])
def test_a_gaussian_kernels_rank_is_estimated_within_a_factor_of_two(columns, gamma):
    rows, kernel = np.random.default_rng(0).normal(size=(300, columns)), svmqp.RBF(gamma)
    rank = len(precise.PreciseEvaluator(rows, kernel, False, np.ones(300)).factor().pivots)
    assert has_rank_above(rows, kernel, rank // 2)
    assert not has_rank_above(rows, kernel, rank)


def test_higher_precision_is_not_started_where_it_would_take_too_long(monkeypatch):
    monkeypatch.setattr(precise, "precise_factor", pytest.fail)
    rows, targets = load_diabetes(return_X_y=True, scaled=False)
    with pytest.raises(svmqp.NotCertifiedError, match="lower degree"):
        svmqp.EpsilonSVR(rows, targets, kernel=svmqp.Polynomial(5)).solve()


def test_a_nearly_linear_program_takes_few_steps(monkeypatch):
    """A polynomial of degree 1 is the linear kernel, which has its own way to the optimum."""
    monkeypatch.setattr(decomposition, "ONE_BLOCK", 100)
    rows, targets = load_diabetes(return_X_y=True, scaled=False)
    problem = svmqp.EpsilonSVR(rows[:300] * 1e3, targets[:300], C=1e4)
    polynomial, clock = replace(problem, kernel=svmqp.Polynomial(1)), itertools.count()
    monkeypatch.setattr(monitor.time, "monotonic", lambda: next(clock))
    solution, steps = polynomial.solve(), next(clock)
    monkeypatch.setattr(stiff, "STIFF", math.inf)
    monkeypatch.setattr(stiff, "STIFF_IF_STUCK", math.inf)
    with pytest.raises(svmqp.NotCertifiedError, match="time limit"):
        polynomial.solve(time_limit=3 * steps)
    assert_allclose(solution.fitted, problem.solve().fitted, atol=1e-6)


def test_cholesky_features_hold_each_row_to_its_own_size():
    rows = X * np.logspace(0, 8, len(X))[:, None]
    space = svmqp.KernelDual(rows, Y, kernel=svmqp.Polynomial(2)).space()
    Z, sizes = cholesky_features(space, 30), np.outer(space.reach, space.reach)
    assert_allclose(Z @ Z.T / sizes, svmqp.Polynomial(2)(rows, rows) / sizes, atol=1e-13)
    assert cholesky_features(space, 9) is None


@pytest.fixture
def tiled(monkeypatch):
    for name in ("THREADED_ROWS", "LAPACK_ROWS", "TILE_ROWS"):
        monkeypatch.setattr(cholesky, name, 7)


@pytest.mark.usefixtures("tiled")
def test_a_factorisation_by_tiles_is_the_same_and_can_be_stopped():
    K = GAUSSIAN(X, X)
    assert_allclose(np.tril(cholesky.cholesky(K.copy())), np.linalg.cholesky(K), atol=1e-12)
    assert cholesky.cholesky(K - np.diag(np.arange(len(K)) == 30)) is None
    with monitor.watching(-1.0), pytest.raises(svmqp.NotCertifiedError, match="time limit"):
        cholesky.cholesky(K)


@pytest.mark.usefixtures("tiled")
@pytest.mark.parametrize(("kernel", "rank"), [(GAUSSIAN, len(X)), (CUBIC, 20), (svmqp.Linear(), 3)])
def test_a_pivoted_factorisation_by_tiles_finds_the_rank(kernel, rank):
    K = kernel(X, X)
    L, order = cholesky.pivoted_cholesky(K, 1e-9)
    assert L.shape == (len(X), rank)
    assert not np.triu(L, 1).any()
    assert_allclose(L @ L.T, K[np.ix_(order, order)], atol=1e-9)
    with monitor.watching(-1.0), pytest.raises(svmqp.NotCertifiedError, match="time limit"):
        cholesky.pivoted_cholesky(K, 1e-9)


@pytest.mark.usefixtures("tiled")
def test_a_convexity_test_in_pages_finds_the_same_shift(monkeypatch):
    K = GAUSSIAN(X / 9, X / 9).round(5)
    K[3, 30] += 1e-5
    mean = (K + K.T) / 2
    monkeypatch.setattr(consistency, "PAGE", 200)
    problem = svmqp.KernelDual(K, Y, kernel=svmqp.Precomputed(), intercept="none")
    assert (mean == problem.X).all()
    K[33, 20] += 0.1
    with pytest.raises(svmqp.InputError, match=r"K\[20, 33\]"):
        replace(problem, X=K)
    shift = replace(problem, X=mean.round(5)).solve().certificate.kernel_shift
    assert shift == pytest.approx(-np.linalg.eigvalsh(mean.round(5))[0], rel=1e-6)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_estimators_time_limit_is_for_all_its_problems_together(n_jobs, monkeypatch):
    clock, y = itertools.count(), np.arange(len(X)) % 8
    monkeypatch.setattr(monitor.time, "monotonic", lambda: next(clock))
    SVC().fit(X, y)
    ticks = next(clock)
    SVC(time_limit=2 * ticks, n_jobs=n_jobs).fit(X, y)
    with pytest.raises(svmqp.NotCertifiedError, match=f"time limit of {ticks // 2} s"):
        SVC(time_limit=ticks // 2, n_jobs=n_jobs).fit(X, y)


def one_hot(seed):
    """Rare labels that nothing predicts, so w = 0 and one class lies wholly on the margin."""
    random = np.random.default_rng(seed)
    rows = np.hstack([np.eye(k)[random.geometric(0.4, 300) % k] for k in (2, 3, 5, 8, 13, 21)])
    return rows, np.where(random.random(300) < 0.25, 1.0, -1.0)


def count_steps(monkeypatch):
    """A time limit is then a limit on checkpoints."""
    clock = itertools.count()
    monkeypatch.setattr(monitor.time, "monotonic", lambda: next(clock))


@pytest.mark.parametrize("seed", range(4))
def test_pivots_do_not_follow_the_rounding_of_a_w_that_is_0(seed, monkeypatch):
    count_steps(monkeypatch)
    rows, signs = one_hot(seed)
    with pytest.raises(svmqp.InputError, match="w = 0"):
        svmqp.NuClassification(rows, signs, nu=0.2).solve(time_limit=2000)
    rows = np.vstack([rows, one_hot(seed + 4)[0], one_hot(seed + 8)[0]])
    tube = svmqp.EpsilonSVR(rows, np.tile(signs, 3), C=4096, epsilon=1)
    assert not tube.solve(time_limit=2000).w.any()


@pytest.mark.parametrize("seed", range(2))
def test_an_interior_point_takes_over_from_a_block_that_is_stuck(seed, monkeypatch):
    count_steps(monkeypatch)
    table = np.random.default_rng(seed).permutation(load_breast_cancer().data)
    kernel = svmqp.Polynomial(2, 8.0, 0.0)
    rows, targets = scale(np.delete(table, 18, axis=1)), table[:, 18]
    problem = svmqp.NuRegression(rows, targets, C=1024, nu=0.35, kernel=kernel)
    solution = problem.solve(tol=1e-2, time_limit=3000)
    assert solution.epsilon == pytest.approx(1.19e-3, rel=1e-2)
