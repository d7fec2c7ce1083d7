import math
import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from sklearn.datasets import load_breast_cancer, load_iris

import svmqp
from benchmarks.datasets import load
from svmqp.core.monitor import current_deadline
from svmqp.testing import strategies
from tests.memory import peak_bytes
from tests.study.paths import assert_exact, assert_optimal_at

LINE = svmqp.KernelDual([[-2], [-1], [1], [2]], [0, 0, 1, 1])
C_FORMS = ("PenalizedPrimal", "KernelDual", "EpsilonSVR")


@pytest.fixture(scope="module")
def iris_path():
    X, y = load_iris(return_X_y=True)
    return svmqp.solution_path(svmqp.KernelDual(X[50:], y[50:]), C_max=1e4)


@given(strategies.problems(C_FORMS, intercepts=strategies.INTERCEPTS, sparse=True))
def test_the_path_is_optimal_at_and_between_its_breakpoints(problem):
    assert_exact(svmqp.solution_path(problem, C_min=1e-2, C_max=1e2), cold=True)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.Polynomial(2), svmqp.RBF(0.5)], ids=repr)
def test_a_lattice_with_every_row_twice(kernel):
    X = np.array(list(product(range(4), repeat=2)) * 2)
    y = (X.sum(axis=1) > 3) ^ (np.arange(32) % 11 == 0)
    assert_exact(svmqp.solution_path(svmqp.KernelDual(X, y, kernel=kernel)))


def test_regression_on_a_lattice():
    X = np.array(list(product(range(3), repeat=2)) * 2)
    assert_exact(svmqp.solution_path(svmqp.EpsilonSVR(X, X.prod(axis=1), epsilon=0.5)))


@pytest.mark.parametrize("seed", [74, 81, 88])
def test_rows_stay_on_the_margin_once_the_multipliers_stop(seed):
    """They end exactly on it, but for the rounding that they gathered on the way."""
    random = np.random.RandomState(seed)
    X = random.randint(0, 3, (30, 6))
    y = X @ random.randint(-2, 3, 6) + random.randint(0, 3, 30)
    assert_exact(svmqp.solution_path(svmqp.KernelDual(X, y > np.median(y))))


def test_iris(iris_path):
    assert_exact(iris_path)


def test_iris_budgets(iris_path):
    low, high = iris_path.C_interval(iris_path.budget(10.0))
    assert (round(low, 3), round(high, 3)) == (7.387, 12.389)
    assert iris_path.least_budget == pytest.approx(5.6, abs=1e-9)
    assert iris_path.C_interval(5.6)[1] == math.inf
    for budget in (5.6, 7.0, iris_path.budget(10.0), 60.0):
        solution = iris_path.at(budget=budget)
        assert solution.C_interval == pytest.approx(iris_path.C_interval(budget))
        assert solution.margin == pytest.approx(iris_path.margin(solution.C_interval[0]))


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(1 / 13)], ids=repr)
def test_heart_scale(data_folder, kernel):
    problem = svmqp.KernelDual(*load(data_folder, "heart_scale"), kernel=kernel)
    assert_exact(svmqp.solution_path(problem))


def test_the_table_lists_the_rows_that_move():
    table = svmqp.solution_path(LINE).table()
    assert table["C"].tolist() == pytest.approx([1 / 12, 1 / 4, 1 / 2])
    assert table["budget"].tolist() == pytest.approx([1, 1, 0])
    assert table["margin"].tolist() == pytest.approx([2, 2, 1])
    assert table["entering"].tolist() == [[0, 3], [], [1, 2]]
    assert table["leaving"].tolist() == [[], [0, 3], []]


def test_the_range_may_be_every_C():
    path = svmqp.solution_path(LINE, C_min=0, C_max=math.inf)
    assert path.complete
    assert path.budget([0, 1e30]) == pytest.approx([4, 0])
    assert_exact(path, cold=True)


def test_answers_outside_the_range_are_found():
    path = svmqp.solution_path(LINE, C_min=0.1, C_max=0.2)
    assert path.C_interval(1) == pytest.approx((1 / 12, 1 / 4))
    assert path.least_budget == pytest.approx(0)
    assert path.at(C=100).margin == pytest.approx(1)
    with pytest.raises(svmqp.InputError, match=r"from 0\.1 to 0\.2"):
        path.budget(100)


def test_where_w_is_always_zero():
    xor = svmqp.KernelDual([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
    path = svmqp.solution_path(xor)
    assert (len(path.breakpoints), path.margin(1.0), path.budget(1.0)) == (0, math.inf, 4)
    with pytest.raises(svmqp.BudgetError, match="No budget works"):
        path.at(budget=3)


def test_a_regression_can_be_asked_for_a_budget():
    path = svmqp.solution_path(svmqp.EpsilonSVR([[0], [1], [2], [3]], [0, 2, 1, 4]))
    assert path.at(budget=3.5).budget == pytest.approx(3.5)
    with pytest.raises(svmqp.BudgetError, match="No C spends"):
        path.at(budget=0.1)


def test_a_path_pickles(iris_path):
    copy = pickle.loads(pickle.dumps(iris_path))
    assert copy.events == iris_path.events
    assert_optimal_at(copy, 2.0)


@pytest.mark.parametrize(
    ("problem", "options", "words"),
    [
        (svmqp.OneClass([[0], [1]]), {}, "not OneClass"),
        (svmqp.KernelDual([[0], [1]], [0, 1], loss="squared"), {}, "not piecewise linear"),
        (LINE, {"C_min": 2, "C_max": 1}, "C_max"),
        (LINE, {"C_min": math.nan}, "C_min"),
        (svmqp.KernelDual(np.zeros((4002, 1)), [0, 1] * 2001), {}, "limited to 4,000 rows"),
    ],
)
def test_refusals_name_the_cause(problem, options, words):
    with pytest.raises((svmqp.InputError, svmqp.TooLargeError), match=words):
        svmqp.solution_path(problem, **options)


def test_the_default_range_ends_where_rounding_would_break_the_path():
    problem = svmqp.PenalizedPrimal(*load_breast_cancer(return_X_y=True))
    path = svmqp.solution_path(problem)
    assert 10 < path.C_max < 1000
    assert path.breakpoints[-1] < path.C_max
    assert not path.complete
    for C in (1.0, path.C_max, 1000.0):
        solution = replace(problem, C=C).solve()
        assert path.at(C=C).objective == pytest.approx(solution.objective, rel=1e-9)
        if C <= path.C_max:
            assert path.budget(C) == pytest.approx(solution.budget, rel=1e-6)
    with pytest.raises(svmqp.NotCertifiedError, match=r"at C = .* Lower C_max"):
        svmqp.solution_path(problem, C_max=1000)


def test_a_path_that_rounding_hides_from_its_start_is_refused():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(svmqp.NotCertifiedError, match="Scale the features"):
        svmqp.solution_path(svmqp.KernelDual(1e8 * X[50:], y[50:]))


def test_a_path_takes_little_more_memory_than_its_multipliers():
    X, noise = np.split(np.random.default_rng(0).normal(size=(500, 6)), [5], axis=1)
    problem = svmqp.KernelDual(X, X[:, 0] > noise[:, 0], kernel=svmqp.RBF(0.2))
    multipliers = 8 * problem.n * len(svmqp.solution_path(problem).breakpoints)
    assert peak_bytes(lambda: svmqp.solution_path(problem)) < 6 * multipliers  # K and a batch


def test_one_time_limit_covers_the_whole_path():
    deadlines = set()

    def kernel(A, B):
        deadlines.add(current_deadline())
        return A @ B.T

    svmqp.solution_path(replace(LINE, kernel=kernel), time_limit=600)
    assert [deadline.limit for deadline in deadlines] == [600]
