"""Each number in the certificate, at small points where it can be worked out by hand.

The scales are those of docs/guides/guarantees.md. Most of the points are far from optimal.
"""

from math import hypot, nan, sqrt

import numpy as np
import pytest

import svmqp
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
    problem = svmqp.NuRegression([[0], [0]], [4, -4], nu=1)
    assert residual("primal feasibility", problem, point(np.eye(2), [0], level=-1)) == 1 / 4


@pytest.mark.parametrize(("alpha", "excess"), [(12.5, 2.5 / 12.5), (-3, 1), (10, 0)])
def test_a_bound_is_measured_against_its_own_multiplier(alpha, excess):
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
    assert residual("balance", problem, point([2, 3, 7, 0], [0])) == exactly(6 / (3 + SHARE * 12))
    assert residual("balance", problem, point([2, -3, 7, 0], [0])) == exactly(12 / (3 + SHARE * 12))


def test_multipliers_that_are_all_0_miss_a_positive_total():
    assert failed(svmqp.OneClass([[1], [2]], nu=0.5), point([0, 0], [0])) == {"balance"}


@pytest.mark.parametrize(("budget", "unit"), [(0.125, 1), (3, 3)])
def test_a_budget_is_measured_against_itself_and_the_rows_with_slack(budget, unit):
    """f is −1/4, 1/2 and 25, so the slacks are 3/4, 1/2 and 0."""
    problem = svmqp.SlackBudget([[-1], [2], [100]], [0, 1, 1], budget=budget)
    found = residual("budget", problem, point([1, 1, 0], [0.25], level=1))
    assert found == exactly(abs(1.25 - budget) / (unit + SHARE * (0.5 + 1)))


@pytest.mark.parametrize(
    ("loss", "primal", "dual"),
    [
        ("plain", 1 / 32 + 3 * (3 / 4 + 1 / 2), 5 - 7**2 / 2),
        ("squared", 1 / 32 + 3 * (9 / 16 + 1 / 4), 5 - 7**2 / 2 - (9 + 4) / 12),
    ],
)
def test_the_primal_is_that_of_w_and_the_dual_that_of_the_multipliers(loss, primal, dual):
    """w = 1/4 leaves slacks of 3/4 and 1/2, and the multipliers give w = 7."""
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


@pytest.mark.parametrize(
    ("alpha", "shortfall", "slack"),
    [(1, 2.0**-29, 0), (1, 2.0**-27, 2.0**-27), (8, 2.0**-29, 2.0**-29)],
)
def test_a_shortfall_within_a_tie_is_priced_only_at_the_bound(alpha, shortfall, slack):
    """The unit is 4, so a tie is 4e-9, or about 2⁻²⁸."""
    problem = featureless([4, 4], C=8, epsilon=4 - shortfall)
    found = certificate_of(problem, point([[alpha, alpha], [0, 0]], [0]))
    assert found.primal == 2 * 8 * slack
    assert found.conditions["primal feasibility"] == (shortfall - slack) / 4
    assert found.conditions["complementary slackness"] == slack / 4 * (alpha < 8)


@pytest.mark.parametrize(("paid", "slack"), [(1 + 2.0**-29, 1 + 2.0**-29), (1 + 2.0**-27, 1)])
def test_squared_slack_is_what_the_multiplier_pays_for_if_that_is_within_a_tie(paid, slack):
    problem = featureless([4, 4], C=0.25, epsilon=3, loss="squared")
    found = certificate_of(problem, point([[paid / 2, paid / 2], [0, 0]], [0]))
    assert found.primal == exactly(slack**2 / 2)
    assert found.kkt == (paid - 1) / 4
    assert found.w_error == exactly(sqrt(2 * (abs(found.primal - found.dual) + 4 * EPS * slack**2)))


@pytest.mark.parametrize("loss", ["plain", "squared"])
def test_a_shortfall_of_exactly_a_tie_is_not_slack(loss):
    problem = featureless([1e-9, 1, 1], epsilon=0, loss=loss)
    assert residual("primal feasibility", problem, point(np.zeros((2, 3)), [0])) == 1e-9


def test_a_row_without_weight_pays_nothing_for_its_squared_slack():
    problem = featureless([1, 1, 9], epsilon=2, loss="squared", sample_weight=[1, 1, 0])
    assert failed(problem, point(np.zeros((2, 3)), [0])) == set()


def test_a_negative_multiplier_counts_by_its_size():
    """It calls for a slack of −2⁻³⁰, whose repair is priced at |α|."""
    problem, size = featureless([4, 4], C=0.25, epsilon=5, loss="squared"), 2.0**-31
    found = certificate_of(problem, point([[-size, 0], [0, 0]], [0]))
    excess = found.dual - found.primal
    assert found.gap == exactly(excess / (SHARE * size * 4))
    assert found.w_error == exactly(sqrt(2 * (excess + 2.0**-30 * size)))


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
    """The objective is 2. Two rows have terms of 2, and each is repaired at the price Σα = 4."""
    problem = svmqp.MaximalMargin([[-0.5], [0.5], [9]], [0, 1, 1])
    found = certificate_of(problem, point([2, 2, 0], [2]))
    assert found.w_error == exactly(sqrt(2 * (8 * EPS * 2 + 2 * (4 * EPS * 2) * 4)))


def test_w_error_adds_the_repair_of_missed_rows_to_the_gap():
    """The dual is 4 − 2, the primal 1/2, and both rows miss by 1/2."""
    found = certificate_of(svmqp.MaximalMargin([[-0.5], [0.5]], [0, 1]), point([2, 2], [1]))
    assert found.w_error == exactly(sqrt(2 * (3 / 2 + 2 * 0.5 * 4)))


def test_w_error_repairs_only_what_slack_leaves_and_at_no_more_than_C():
    """The objective is 4. Slack covers the first two rows, and the others miss by 2⁻³⁰."""
    problem = featureless([2, 2, 1 + 2.0**-30, 1 + 2.0**-30], C=2, epsilon=1)
    found = certificate_of(problem, point([[2, 2, 0, 0], [0, 0, 0, 0]], [0]))
    assert found.w_error == exactly(sqrt(2 * (8 * EPS * 4 + 2 * 2.0**-30 * 2)))


def test_a_one_class_boundary_at_0_is_measured_against_the_terms_of_rows_with_weight():
    """The kernel's terms are 2·2 and 3·2 where there is weight. f is 10 where α > 0."""
    X, weights = [[2], [3], [50], [60], [70]], [1, 1, 0, 0, 0]
    problem = svmqp.OneClass(X, nu=0.5, sample_weight=weights)
    room = residual("complementary slackness", problem, point([1, 0, 0, 0, 0], [5]))
    assert room == exactly(10 / (4 + SHARE * 20))
