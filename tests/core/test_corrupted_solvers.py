"""A solver whose cached values or sums are wrong cannot fool the certificate."""

import numpy as np
import pytest

import svmqp
from svmqp.kernels.features import Features
from svmqp.solvers.reduction import Reduction
from svmqp.solvers.spaces.gram import StoredGram
from svmqp.solvers.spaces.on_demand import OnDemandGram
from svmqp.solvers.spaces.row_cache import RowCache
from svmqp.solvers.spaces.running import RunningProduct
from tests.core.support import assert_same_values, blobs, values


def corrupt_on_creation(monkeypatch, owner, change):
    """Let the first object of this class be spoilt as soon as it is made."""
    create, spoilt = owner.__init__, []

    def spoil(self, *args, **kwargs):
        create(self, *args, **kwargs)
        if not spoilt:
            spoilt.append(change(self))

    monkeypatch.setattr(owner, "__init__", spoil)
    return spoilt


def right_or_refused(problem, right):
    """Whether it was refused."""
    try:
        solution = problem.solve()
    except svmqp.NotCertifiedError:
        return True
    assert_same_values(solution.fitted, right.fitted)
    assert_same_values(values(solution), right.fitted)
    return False


@pytest.fixture
def float64_only(monkeypatch):
    monkeypatch.setattr(svmqp.kernels.precise, "WORK", 0.0)


def free_row(solution):
    return np.flatnonzero((solution.alpha > 0) & (solution.alpha < 1))[0]


def users_kernel(A, B):
    return svmqp.RBF(0.2)(A, B)


@pytest.mark.usefixtures("float64_only")
@pytest.mark.parametrize("n", [30, 700])
@pytest.mark.parametrize("kernel", [svmqp.RBF(0.2), svmqp.Polynomial(2), users_kernel, "matrix"])
def test_one_corrupted_kernel_value_is_caught(monkeypatch, kernel, n):
    X, y, _ = blobs(n)
    if kernel == "matrix":
        X, kernel = users_kernel(X, X), svmqp.Precomputed()
    problem = svmqp.KernelDual(X, y, kernel=kernel)
    right = problem.solve()

    def change(gram):
        gram.K = gram.K.copy()
        gram.K[free_row(right), free_row(right)] += 1e-3

    corrupt_on_creation(monkeypatch, StoredGram, change)
    assert right_or_refused(problem, right)


@pytest.mark.usefixtures("float64_only")
@pytest.mark.parametrize(("n", "kernel"), [(1300, svmqp.RBF(0.2)), (4100, users_kernel)])
def test_one_corrupted_running_sum_is_caught(monkeypatch, kernel, n):
    problem = svmqp.KernelDual(*blobs(n, 4, distance=4)[:2], kernel=kernel)
    right, at = problem.solve(), RunningProduct.at
    row = free_row(right)
    monkeypatch.setattr(RunningProduct, "at", lambda *a: at(*a) + 1e-3 * (a[2] == row))
    assert right_or_refused(problem, right)


@pytest.mark.usefixtures("float64_only")
def test_one_corrupted_cached_row_is_caught(monkeypatch):
    problem = svmqp.KernelDual(*blobs(1400, 50, distance=3)[:2], kernel=svmqp.RBF(0.01))
    right, product = problem.solve(), RowCache.product

    def corrupted(cache, u, used):
        return product(cache, u, used) + 1e-3 * u * (np.arange(len(u)) == free_row(right))

    monkeypatch.setattr(RowCache, "product", corrupted)
    assert right_or_refused(problem, right)


@pytest.mark.usefixtures("float64_only")
@pytest.mark.parametrize("n", [30, 1400])
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(0.2)])
@pytest.mark.parametrize("part", ["X", "reach", "duplicates"])
def test_a_corrupted_copy_of_the_rows_or_of_their_sizes_is_caught(monkeypatch, part, kernel, n):
    problem = svmqp.KernelDual(*blobs(n)[:2], kernel=kernel)
    right, build = problem.solve(), Reduction.space
    row, other = free_row(right), right.satisfied[0]

    def corrupted(reduction):
        space = build(reduction)
        if part == "X":
            space.X = space.X + 1e-3 * (np.arange(n) == row)[:, None]
            if isinstance(space, OnDemandGram):
                space.stored = None
        elif part == "reach":  # which makes the solver take any violation for rounding
            space.reach = space.reach * 1e7
        else:
            space.duplicates = np.where(np.arange(n) == row, other, np.arange(n))
        return space

    monkeypatch.setattr(Reduction, "space", corrupted)
    assert right_or_refused(problem, right) or part != "X"


def test_corrupted_features_of_high_precision_are_caught(monkeypatch):
    problem = svmqp.MaximalMargin([[0], [1], [1e-7], [2]], [0, 1, 1, 0], kernel=svmqp.RBF(1))
    right = problem.solve()

    def change(features):
        features.X = features.X * 1.001

    spoilt = corrupt_on_creation(monkeypatch, Features, change)
    assert right_or_refused(problem, right)
    assert spoilt
