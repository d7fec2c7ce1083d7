"""Points that break one condition of the certificate each, and solvers that cannot fool it."""

from dataclasses import replace

import numpy as np
import pytest

import svmqp
from svmqp.certificate import certify
from svmqp.core.point import Point
from svmqp.formulations.base import Problem
from svmqp.kernels.features import Features
from svmqp.kernels.gram import StoredGram
from svmqp.kernels.row_cache import RowCache
from svmqp.kernels.running import RunningProduct
from svmqp.kernels.tiled import TiledGram
from tests.core.support import assert_same_values, blobs, name_of, one_of_each, values


def certificate_of(problem, point):
    return certify(problem, problem.space().evaluator, point)[0].certificate


def point(alpha, w=None, b=0.0, level=0.0):
    alpha = np.atleast_2d(np.array(alpha, dtype=float))
    return Point(alpha, None if w is None else np.array(w, dtype=float), b, level)


def failed(problem, point):
    return set(certificate_of(problem, point).failures())


#: Only the first row has a feature, so each other multiplier changes nothing but itself. They are
#: inside the tube, on its edge, outside it, without weight, and so wild that the gap sees nothing.
TUBE = svmqp.EpsilonSVR(
    [[1], [0], [0], [0], [0], [0]],
    [3, 0.5, 1, 4, 1, 1e15],
    C=10,
    epsilon=1,
    intercept="none",
    sample_weight=[1, 1, 1, 1, 0, 1],
)
SQUARED = replace(TUBE, C=1, y=[4, 0.5, 1, 4, 1, 1e15], loss="squared")
OPTIMA = {TUBE: [2, 0, 5, 10, 0, 10], SQUARED: [2, 0, 0, 6, 0, 2 * (1e15 - 1)]}


def tube_point(problem, changes, w=2):
    alpha = np.array([OPTIMA[problem], np.zeros(6)])
    alpha[0, list(changes)] = list(changes.values())
    return point(alpha, [w])


@pytest.mark.parametrize("problem", OPTIMA, ids=["plain", "squared"])
def test_the_optimum_fails_nothing(problem):
    assert failed(problem, tube_point(problem, {})) == set()


@pytest.mark.parametrize(
    ("problem", "changes", "name"),
    [
        (TUBE, {2: 10.001}, "dual feasibility"),
        (TUBE, {1: -1e-12}, "dual feasibility"),
        (TUBE, {4: 1e-12}, "dual feasibility"),
        (SQUARED, {4: 1}, "dual feasibility"),
        (TUBE, {0: 2.001}, "stationarity"),
        (TUBE, {1: 1e-12}, "complementary slackness"),
        (TUBE, {3: 9.999}, "complementary slackness"),
        (SQUARED, {3: 5.999}, "complementary slackness"),
        (SQUARED, {3: 6.001}, "complementary slackness"),
    ],
)
def test_one_wrong_multiplier_fails_its_condition_alone(problem, changes, name):
    assert failed(problem, tube_point(problem, changes)) == {name}


def test_a_row_inside_a_hard_margin_fails_primal_feasibility_alone():
    problem = svmqp.MaximalMargin([[-1], [1], [0.999]], [0, 1, 1])
    assert failed(problem, point([0.5, 0.5, 0], [1])) == {"primal feasibility"}


def test_a_negative_epsilon_fails_primal_feasibility_alone():
    problem = svmqp.NuRegression([[0], [0]], [1, -1], nu=1)
    assert failed(problem, point([[1, 0], [0, 1]], [0], level=0)) == set()
    assert failed(problem, point([[1, 0], [0, 1]], [0], level=-0.001)) == {"primal feasibility"}


@pytest.mark.parametrize("weight", [1, 1e9])
def test_unequal_classes_fail_the_balance_alone(weight):
    X, y = [[-1], [1], [0], [0]], [0, 1, 0, 1]
    problem = svmqp.KernelDual(X, y, sample_weight=[1, 1, weight, weight])
    assert failed(problem, point([0.5, 0.5, weight, weight], [1])) == set()
    assert failed(problem, point([0.499, 0.501, weight, weight], [1])) == {"balance"}


@pytest.mark.parametrize("other", [0.499, 0.501])
def test_the_optimum_of_another_nu_fails_that_sum_alone(other):
    X, _, target = blobs()
    problem = svmqp.NuRegression(X, np.append(target[:-1], 1e15), nu=0.5)
    assert failed(problem, replace(problem, nu=other).solve().point) == {"nu"}


@pytest.mark.parametrize("other", [0.999, 1.001])
def test_the_optimum_of_another_budget_fails_no_other_condition(other):
    problem = svmqp.SlackBudget([[-2], [-1], [1], [2]], [0, 0, 1, 1], budget=1)
    assert failed(problem, replace(problem, budget=other).solve().point) == {"budget", "gap"}


def test_half_the_margin_fails_the_gap_alone():
    problem = svmqp.SlackBudget([[-2], [-1], [1], [2]], [0, 0, 1, 1], budget=4 - 2.0**-30)
    assert failed(problem, replace(problem, budget=4 - 2.0**-29).solve().point) == {"gap"}


def test_terms_that_swamp_one_row_fail_rounding_alone():
    """The far row has a large f, which must not excuse the others."""
    features = np.array([[1, 0], [1, 0], [0, 1], [0, 1e9]])
    kernel = svmqp.Precomputed()
    problem = svmqp.KernelDual(features @ features.T, [0, 1, 1, 1], kernel=kernel, intercept="none")
    assert failed(replace(problem, C=1e3), point([1e3, 1e3, 1, 0])) == set()
    heavy = replace(problem, C=1e3, X=problem.X * np.array([1e6, 1e6, 1, 1]))
    assert failed(heavy, point([1e3, 1e3, 1, 0])) == {"rounding"}


@pytest.mark.parametrize("problem", one_of_each(), ids=name_of)
def test_any_disturbed_part_fails_and_stays_within_w_error(problem):
    best = problem.solve().point
    for wrong in [
        replace(best, b=best.b + 1e-6 * (1 + abs(best.b))),
        replace(best, w=best.w * (1 + 1e-6)),
        replace(best, alpha=best.alpha * (1 + 1e-4)),
        replace(best, alpha=best.alpha[:, ::-1]),
        replace(best, alpha=best.alpha * np.nan),
    ]:
        certificate = certificate_of(problem, wrong)
        assert certificate.failures()
        assert not np.linalg.norm(wrong.w - best.w) > certificate.w_error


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
@pytest.mark.parametrize("part", ["X", "reach", "twins"])
def test_a_corrupted_copy_of_the_rows_or_of_their_sizes_is_caught(monkeypatch, part, kernel, n):
    problem = svmqp.KernelDual(*blobs(n)[:2], kernel=kernel)
    right, build = problem.solve(), Problem.space
    row, other = free_row(right), right.satisfied[0]

    def corrupted(problem):
        space = build(problem)
        if part == "X":
            space.X = space.X + 1e-3 * (np.arange(n) == row)[:, None]
            if isinstance(space, TiledGram):
                space.stored = None
        elif part == "reach":  # which makes the solver take any violation for rounding
            space.reach = space.reach * 1e7
        else:
            space.twins = np.where(np.arange(n) == row, other, np.arange(n))
        return space

    monkeypatch.setattr(Problem, "space", corrupted)
    assert right_or_refused(problem, right) or part != "X"


def test_corrupted_features_of_high_precision_are_caught(monkeypatch):
    problem = svmqp.MaximalMargin([[0], [1], [1e-7], [2]], [0, 1, 1, 0], kernel=svmqp.RBF(1))
    right = problem.solve()

    def change(features):
        features.X = features.X * 1.001

    spoilt = corrupt_on_creation(monkeypatch, Features, change)
    assert right_or_refused(problem, right)
    assert spoilt
