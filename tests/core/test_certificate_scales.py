"""Each number in the certificate, at small points where it can be worked out by hand.

The scales are those of docs/guides/guarantees.md. Most of the points are far from optimal.
"""

from functools import partial
from math import hypot, nan, sqrt

import numpy as np
import pytest

import svmqp
from svmqp.declared.native import judge_point
from svmqp.formulations.solving import scales_of
from tests.core.test_certificate import certificate_of, failed, point

EPS = 2.0**-52
#: The share of a residual's terms that is added to its unit, and the same for an entry of w.
SHARE, W_SHARE = 2.0**-18, 2.0**-11


def exactly(value):
    return pytest.approx(value, rel=1e-13, abs=0)


def residual(name, problem, point):
    return certificate_of(problem, point).conditions[name]


def featureless(y, **settings):
    """A regression in which f = 0, whatever the multipliers."""
    return svmqp.EpsilonSVR(np.zeros((len(y), 1)), y, intercept="none", **settings)


def test_a_measure_fails_above_the_tolerance_or_if_it_is_nan():
    conditions = {"at": 1e-9, "above": 1.01e-9, "below": 0.0}
    certificate = svmqp.Certificate(1, 1, 0, conditions, rounding=nan, w_error=0)
    assert set(certificate.failures()) == {"above", "rounding"}
    assert certificate.kkt == 1.01e-9


def test_a_shortcoming_names_each_measure_that_misses_the_given_tolerance():
    conditions = {"stationarity": 0.25, "primal feasibility": 1e-4}
    certificate = svmqp.Certificate(1, 1, 0.002, conditions, rounding=0, w_error=0)
    assert certificate.shortcoming(1e-3) == (
        "at this precision the answer misses tol = 0.001 (stationarity 2.5e-01, gap 2.0e-03)"
    )


def test_a_margin_is_measured_against_1_and_the_terms_of_its_own_row():
    """f is −8 − 7 on the first row, and 6 − 7 on the second."""
    problem, wrong = svmqp.MaximalMargin([[-4], [3]], [0, 1]), point([0.5, 0], [2], b=-7)
    assert residual("primal feasibility", problem, wrong) == exactly(2 / (1 + SHARE * (6 + 7 + 1)))
    room = residual("complementary slackness", problem, wrong)
    assert room == exactly(14 / (1 + SHARE * (8 + 7 + 15)))


def test_a_tube_is_measured_against_the_spread_of_the_targets():
    problem = featureless([4, -4], epsilon=3)
    assert residual("primal feasibility", problem, point(np.zeros((2, 2)), [0])) == 1 / 4


def test_the_rounding_of_a_slack_is_allowed_for_in_its_own_row():
    """α pays for a slack of 6, which is 5 more than the row needs."""
    problem, wrong = featureless([4, 4], epsilon=3, loss="squared"), point([[12, 2], [0, 0]], [0])
    assert residual("complementary slackness", problem, wrong) == exactly(5 / (4 + SHARE * 6))


@pytest.mark.parametrize(("alpha", "excess"), [(12.5, 2.5 / 22.5), (-3, 1), (10, 0)])
def test_a_bound_is_measured_against_itself_and_its_multiplier(alpha, excess):
    problem = svmqp.KernelDual([[-1], [1]], [0, 1], C=10)
    assert residual("dual feasibility", problem, point([alpha, 5], [1])) == excess


def test_an_entry_of_w_is_measured_against_itself_and_its_terms():
    """The multipliers give w = (3·2 − 5·4, 0)."""
    problem = svmqp.KernelDual([[4, 0], [2, 0]], [0, 1], intercept="none")
    floor = EPS * 26 / SHARE
    first = residual("stationarity", problem, point([5, 3], [-10, 0]))
    assert first == exactly(4 / (10 + W_SHARE * 26 + floor))
    second = residual("stationarity", problem, point([5, 3], [-14, 1e-9]))
    assert second == exactly(1e-9 / (1e-9 + floor))


def test_a_balance_is_measured_against_the_median_multiplier():
    problem = svmqp.KernelDual([[0]] * 4, [0, 1, 0, 1], C=10)
    assert residual("stationarity", problem, point([2, 3, 7, 0], [0])) == exactly(
        6 / (3 + SHARE * 12)
    )
    assert residual("stationarity", problem, point([2, -3, 7, 0], [0])) == exactly(
        12 / (3 + SHARE * 12)
    )


def test_multipliers_that_are_all_0_miss_a_positive_total():
    found = certificate_of(svmqp.OneClass([[1], [2]], nu=0.5), point([0, 0], [0]))
    assert found.failures() == {"stationarity": 1 / SHARE}


@pytest.mark.parametrize(
    ("budget", "unit", "name"),
    [(0.125, 1, "primal feasibility"), (3, 3, "complementary slackness")],
)
def test_a_budget_is_measured_against_itself_and_the_rows_with_slack(budget, unit, name):
    """f is −1/4, 1/2 and 25, so the slacks are 3/4, 1/2 and 0. Each is a term of its row too."""
    problem = svmqp.SlackBudget([[-1], [2], [100]], [0, 1, 1], budget=budget)
    found = residual(name, problem, point([1, 1, 0], [0.25], level=1))
    assert found == exactly(abs(1.25 - budget) / (unit + SHARE * (1 + 1)))


@pytest.mark.parametrize(
    ("loss", "primal", "dual"),
    [
        ("plain", 1 / 32 + 3 * (3 / 4), 5 - 7**2 / 2),
        ("squared", 1 / 32 + 3 * (1 / 4 + 1 / 9), 5 - 7**2 / 2 - (9 + 4) / 12),
    ],
)
def test_the_primal_is_that_of_w_and_the_dual_that_of_the_multipliers(loss, primal, dual):
    """w is 1/4, and the multipliers give 7. They pay for the first slack, or for 1/2 and 1/3."""
    problem = svmqp.KernelDual([[-1], [2]], [0, 1], C=3, loss=loss)
    found = certificate_of(problem, point([3, 2], [0.25]))
    assert (found.primal, found.dual) == exactly((primal, dual))
    assert found.gap == exactly((primal - dual) / primal)


def test_a_negative_objective_has_a_positive_gap():
    found = certificate_of(svmqp.OneClass([[2], [6]], nu=0.5), point([0, 1], [2], b=-4))
    assert (found.primal, found.dual, found.gap) == (-2, -18, 8)


def test_a_dual_above_the_primal_is_a_gap_too():
    found = certificate_of(svmqp.MaximalMargin([[-1], [1]], [0, 1]), point([0.5, 0.5], [0.5]))
    assert (found.primal, found.dual, found.gap) == (1 / 8, 1 / 2, 3)


def test_an_objective_of_0_leaves_the_multipliers_to_measure_the_gap():
    problem = featureless([4, -4], epsilon=5)
    found = certificate_of(problem, point([[3, 0], [0, 0]], [0]))
    assert (found.primal, found.dual, found.gap) == (0, -3, 3 / (SHARE * 3 * 4))
    assert failed(problem, point(np.zeros((2, 2)), [0])) == set()


@pytest.mark.parametrize(("alpha", "slack"), [(1, 0), (8 - 2.0**-40, 0), (8, 2.0**-27)])
def test_a_shortfall_is_slack_only_at_the_bound_itself(alpha, slack):
    problem = featureless([4, 4], C=8, epsilon=4 - 2.0**-27)
    found = certificate_of(problem, point([[alpha, alpha], [0, 0]], [0]))
    assert found.primal == 2 * 8 * slack
    assert found.conditions["primal feasibility"] == (2.0**-27 - slack) / 4


def test_a_row_without_weight_pays_nothing_for_its_squared_slack():
    problem = featureless([1, 1, 9], epsilon=2, loss="squared", sample_weight=[1, 1, 0])
    assert failed(problem, point(np.zeros((2, 3)), [0])) == set()


def test_a_negative_multiplier_counts_by_its_size():
    problem = featureless([4, 4], epsilon=5)
    found = certificate_of(problem, point([[-3, 0], [0, 0]], [0]))
    assert (found.primal, found.dual, found.gap) == (0, 3, 3 / (SHARE * 3 * 4))
    assert found.w_error == exactly(sqrt(2 * (3 + 3 * 1)))


def test_a_solution_has_the_norm_that_was_certified():
    problem = svmqp.MaximalMargin(np.eye(2) / 8, [0, 1], kernel=svmqp.Precomputed())
    assert problem.solve().w_norm == exactly(4)


def test_a_row_is_on_the_margin_only_within_a_tie():
    """The unit is 8, so a tie is 8e-9."""
    X = [[-4], [4], [4 + 7e-9], [4 + 9e-9]]
    problem = svmqp.EpsilonSVR(X, [-8, 8, 8, 8], C=10, epsilon=4, intercept="none")
    assert problem.solve().on_margin.tolist() == [0, 1, 2]


@pytest.mark.parametrize(("b", "size"), [(-1000, 1), (-995, 5), (-1005, 5)])
def test_rounding_in_a_row_is_a_share_of_its_f_or_of_the_unit(b, size):
    """The last row's terms cancel by more, but it has no weight."""
    X = [[1000, 0], [0, 0], [1e9, 1000 - 1e9]]
    problem = svmqp.KernelDual(X, [0, 1, 1], sample_weight=[1, 1, 0])
    terms = 1000 + abs(b) + abs(1000 + b)
    found = certificate_of(problem, point([0, 0, 0], [1, 1], b))
    assert found.rounding == exactly(EPS * terms / size / 10)


def test_rounding_in_the_objective_is_each_rows_times_its_multiplier():
    """f is −4 and 6, and the objective is 2."""
    found = certificate_of(svmqp.MaximalMargin([[-2], [3]], [0, 1]), point([5, 7], [2]))
    assert found.rounding == exactly(EPS * hypot(5 * 8, 7 * 12) / 4 / 2)


def test_w_error_at_the_optimum_is_what_rounding_could_hide():
    """The objective is 2. Two rows have terms of 1, and multipliers of 2."""
    problem = svmqp.MaximalMargin([[-0.5], [0.5], [9]], [0, 1, 1])
    found = certificate_of(problem, point([2, 2, 0], [2]))
    assert found.w_error == exactly(sqrt(2 * (8 * EPS * 2 + 2 * (4 * EPS * 1) * 2)))


def test_w_error_adds_the_repair_of_missed_rows_to_the_gap():
    """The dual is 4 − 2, the primal 1/2, and both rows miss by 1/2: at their α, and one at Σα."""
    found = certificate_of(svmqp.MaximalMargin([[-0.5], [0.5]], [0, 1]), point([2, 2], [1]))
    assert found.w_error == exactly(sqrt(2 * (3 / 2 + 2 * 0.5 * 2 + 0.5 * 4)))


def test_a_one_class_boundary_at_0_is_measured_against_the_terms_of_rows_with_weight():
    """The kernel's terms are 2·2 and 3·2 where there is weight. f is 10 where α > 0."""
    X, weights = [[2], [3], [50], [60], [70]], [1, 1, 0, 0, 0]
    problem = svmqp.OneClass(X, nu=0.5, sample_weight=weights)
    room = residual("complementary slackness", problem, point([1, 0, 0, 0, 0], [5]))
    assert room == exactly(10 / (4 + SHARE * 20))


def test_a_reward_counts_in_its_sums_scale_by_its_size():
    """Σα is 3, and νn is 1."""
    found = residual("stationarity", svmqp.OneClass([[0], [0]], nu=0.5), point([1, 2], [0]))
    assert found == exactly(2 / (1 + SHARE * (1 + 3)))


def test_rows_without_weight_add_no_rounding():
    problem = featureless([1, 1, 9], epsilon=2, sample_weight=[1, 1, 0])
    assert certificate_of(problem, point(np.zeros((2, 3)), [0])).rounding == 0


def test_with_no_multiplier_and_no_price_a_reduced_cost_of_0_has_a_positive_scale():
    problem = svmqp.EpsilonSVR([[0], [0]], [1, 1], sample_weight=[1, 0])
    judged = judge_point(
        problem.margins, problem.space(), point(np.zeros((2, 2)), [0]), partial(scales_of, problem)
    )
    assert (judged.scales.reduced_cost > 0).all()
