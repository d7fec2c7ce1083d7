"""Points that break one condition of the certificate each."""

from dataclasses import replace

import numpy as np
import pytest

import svmqp
from svmqp.core.point import Point
from tests.core.support import blobs, certificate_of, name_of, one_of_each

SLACKNESS = "complementary slackness"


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
        (TUBE, {3: 9.999}, "primal feasibility"),
        (SQUARED, {3: 5.999}, "primal feasibility"),
        (SQUARED, {3: 6.001}, "complementary slackness"),
    ],
)
def test_one_wrong_multiplier_fails_its_condition_alone(problem, changes, name):
    assert failed(problem, tube_point(problem, changes)) == {name}


def test_a_row_inside_a_hard_margin_fails_primal_feasibility_alone():
    problem = svmqp.MaximalMargin([[-1], [1], [0.999]], [0, 1, 1])
    assert failed(problem, point([0.5, 0.5, 0], [1])) == {"primal feasibility"}


@pytest.mark.parametrize("b", [-1, 1])
def test_an_intercept_that_is_not_free_fails(b):
    none = svmqp.KernelDual([[-1 - b], [1 - b]], [0, 1], intercept="none")
    assert "primal feasibility" in failed(none, point([0.5, 0.5], [1], b))
    penalised = replace(none, intercept="penalised")
    assert failed(penalised, point([0.5, 0.5], [1], b)) == {"stationarity", "gap"}


def test_a_negative_epsilon_fails_primal_feasibility_alone():
    problem = svmqp.NuRegression([[0], [0]], [1, -1], nu=1)
    assert failed(problem, point([[1, 0], [0, 1]], [0], level=0)) == set()
    assert failed(problem, point([[1, 0], [0, 1]], [0], level=-0.001)) == {"primal feasibility"}


@pytest.mark.parametrize("weight", [1, 1e9])
def test_unequal_classes_fail_the_balance_alone(weight):
    X, y = [[-1], [1], [0], [0]], [0, 1, 0, 1]
    problem = svmqp.KernelDual(X, y, sample_weight=[1, 1, weight, weight])
    assert failed(problem, point([0.5, 0.5, weight, weight], [1])) == set()
    assert failed(problem, point([0.499, 0.501, weight, weight], [1])) == {"stationarity"}


@pytest.mark.parametrize(("other", "name"), [(0.499, SLACKNESS), (0.501, "dual feasibility")])
def test_the_optimum_of_another_nu_fails_that_sum_alone(other, name):
    X, _, target = blobs()
    problem = svmqp.NuRegression(X, np.append(target[:-1], 1e15), nu=0.5)
    assert failed(problem, replace(problem, nu=other).solve().point) == {name}


@pytest.mark.parametrize(("other", "name"), [(0.999, SLACKNESS), (1.001, "primal feasibility")])
def test_the_optimum_of_another_budget_fails_no_other_condition(other, name):
    problem = svmqp.SlackBudget([[-2], [-1], [1], [2]], [0, 0, 1, 1], budget=1)
    assert failed(problem, replace(problem, budget=other).solve().point) == {name, "gap"}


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
