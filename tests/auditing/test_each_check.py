"""Each test of the verdict has a candidate that fails it alone, by a share worked out by hand."""

import numpy as np
import pytest
import scipy.sparse as sp

import svmqp
from svmqp.auditing import comparison, units
from svmqp.auditing.answers import read_candidate
from svmqp.auditing.conditions import BOUNDS, TUBE
from svmqp.auditing.measuring import DECISION, INTERCEPT, KKT, NORMAL, SPAN
from svmqp.auditing.units import Residual
from svmqp.auditing.verdict import judge, starting_point
from svmqp.core.arrays import EPS

X, Y = np.array([[0.0], [1], [3], [4]]), [-1, -1, 1, 1]
#: f = x − 2, whose range is 4, and α = (0, ½, ½, 0).
LINE = svmqp.KernelDual(X, Y, C=10)
FLAT = svmqp.KernelDual(np.c_[X, np.zeros(4)], Y, C=10)
#: f = x − 1, with rows at the origin whose multipliers move neither w nor f.
PAIR = svmqp.KernelDual([[0], [0], [2]], [-1, -1, 1], C=10)
CAPPED = svmqp.KernelDual([[0], [0], [2]], [-1, -1, 1], C=1, sample_weight=[0.25, 1, 1])
PENALISED = svmqp.KernelDual([[0], [2]], [-1, 1], C=10, intercept="penalised")
#: α = (1/6, 1/6, 1/3), and f has the range 4/3.
SQUARED = svmqp.KernelDual([[0], [0], [2]], [-1, -1, 1], C=0.375, loss="squared")
HARD = svmqp.KernelDual(X, Y, C=np.inf, loss="squared")
#: f = x, with α = 1 on the last row and α* = 1 on the first.
TUBE_ROWS = svmqp.EpsilonSVR([[0], [1]], [-0.5, 1.5], C=10, epsilon=0.5)
#: f = x/2 and ε = ¼, with the whole Σ(α + α*) = 1 spent.
NU_TUBE = svmqp.NuRegression([[0], [1], [0.5], [0.5]], [-0.25, 0.75, 0.25, 0.25], nu=0.25)
NO_TUBE = svmqp.NuRegression([[0], [1]], [0, 1], nu=0.5, C=4)
#: w = 0, so that Σα can be wrong while f is right.
ORIGIN = svmqp.OneClass([[-1], [1]], nu=0.5)
INSIDE = svmqp.KernelDual([[1], [3], [2], [2]], [-1, 1, -1, 1], C=10)
WEIGHTLESS = svmqp.KernelDual([[0], [2], [0]], [-1, 1, 1], C=10, sample_weight=[1, 1, 0])

ALONE = {
    "f through b": (LINE, {"w": [1], "b": -1.9}, DECISION, 0.1 / 4),
    "f through w": (LINE, {"w": [1.1]}, DECISION, 0.2 / 4),
    "f below": (LINE, {"w": [1], "b": -2.1}, DECISION, 0.1 / 4),
    "span": (FLAT, {"w": [1, 0.1], "b": -2}, SPAN, 0.1),
    "normal": (LINE, {"w": [1], "alpha": [0, 0.55, 0.55, 0], "b": -2}, NORMAL, 0.2 / 4),
    "negative": (PAIR, {"alpha": [-0.1, 0.6, 0.5], "b": -1}, BOUNDS, 0.1 / (1 / 3)),
    "above C": (CAPPED, {"alpha": [0.35, 0.15, 0.5], "b": -1}, BOUNDS, 0.1 / (1 / 3)),
    "no weight": (WEIGHTLESS, {"alpha": [0.6, 0.5, 0.1], "b": -1}, BOUNDS, 0.1 / 0.5),
    "balance": (PAIR, {"alpha": [0.3, 0.3, 0.5], "b": -1}, "Σyα = 0", 0.1 / (1 / 3)),
    "balance below": (PAIR, {"alpha": [0.2, 0.2, 0.5], "b": -1}, "Σyα = 0", 0.1 / (1 / 3)),
    "tube balance": (TUBE_ROWS, {"dual_coef": [-1.1, 1], "b": 0}, "Σ(α − α*) = 0", 0.1),
    "outside by position": (LINE, {"alpha": [0.25, 0, 0, 0.25], "b": -2}, KKT, 1 / 4),
    "outside by alpha": (LINE, {"alpha": [0.01, 0.48, 0.48, 0.01], "b": -2}, KKT, 0.01 / 0.5),
    "hard": (HARD, {"alpha": [0.25, 0, 0, 0.25], "b": -2}, KKT, 1 / 4),
    "intercept": (PENALISED, {"alpha": [1.6, 0.5], "b": -1}, INTERCEPT, 0.1 / 2),
    "squared": (SQUARED, {"alpha": [1 / 6 + 0.01, 1 / 6 - 0.01, 1 / 3], "b": -7 / 9}, KKT, 0.01),
    "inside": (INSIDE, {"alpha": [0.5, 0.5, 9.9, 9.9], "b": -2}, KKT, 0.1 / 10),
    "sum": (ORIGIN, {"alpha": [0.55, 0.55], "b": 0}, "Σα = νn", 0.1 / 0.5),
    "unspent": (NU_TUBE, {"dual_coef": [-0.499, 0.499, 0, 0], "b": 0}, TUBE, 0.002 / 0.5),
    "overspent": (
        NO_TUBE,
        {"alpha": [1.5, 1], "alpha_star": [2.5, 0], "b": 0},
        "Σ(α + α*) ≤ Cνn",
        1.0,
    ),
}


def results(problem, tol=3e-3, **answer):
    report, (_, found) = judge(problem, read_candidate(problem, **answer), tol, None, None)
    return report, {name: test.size for name, test in found.tests.items() if test.size > tol}


@pytest.mark.parametrize(("problem", "answer", "name", "share"), ALONE.values(), ids=ALONE)
def test_a_candidate_fails_one_test_alone(problem, answer, name, share):
    report, failed = results(problem, **answer)
    assert failed == {name: pytest.approx(share)}
    assert (report.verdict, len(report.findings)) == ("fail", 1)
    assert svmqp.audit(problem, **answer, tol=0.99 * share, diagnose=False).verdict == "fail"
    assert svmqp.audit(problem, **answer, tol=1.01 * share).verdict == "pass"


@pytest.mark.parametrize(
    ("share", "noise", "tol", "verdict"),
    [
        (0.25, 0, 0.25, "pass"),
        (0.26, 0, 0.25, "fail"),
        (0.5, 0.25, 0.25, "undecided"),
        (0.51, 0.25, 0.25, "fail"),
        (0, 0.25, 0.25, "pass"),
        (0, 0.26, 0.25, "undecided"),
        (0, 3e-3, 1e-9, "pass"),
        (0, 3.1e-3, 1e-9, "undecided"),
        ([0, 0.3], [9, 0], 0.25, "fail"),
        ([0, 0], [9, 0], 0.25, "undecided"),
        ([0, 0.3], [0, 0.1], 0.25, "undecided"),
        ([0, np.nan], [0, 0], 0.25, "fail"),
    ],
)
def test_rounding_excuses_only_its_own_row_and_makes_no_pass(share, noise, tol, verdict):
    assert Residual(np.array(share), np.array(noise)).verdict(tol) == verdict


def test_the_worst_verdict_wins():
    assert units.worst_of(["pass", "undecided", "fail"]) == "fail"
    assert units.worst_of(["pass", "undecided"]) == "undecided"
    assert Residual(np.array([1, np.nan]), 0).size == np.inf


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.Polynomial(1)])
def test_multipliers_that_cannot_give_f_are_undecided(kernel):
    # Two rows of opposite classes cancel, with multipliers so large that rounding them moves f.
    problem = svmqp.KernelDual(INSIDE.X, INSIDE.y, C=1e13, kernel=kernel)
    optimum = problem.solve()
    answer = {"dual_coef": optimum.dual_coef, "optimum": optimum}
    for b in (-2, -2.02):
        report = svmqp.audit(problem, **answer, b=b)
        assert (report.verdict, report.causes) == ("undecided", ("rounding",))
    assert svmqp.audit(problem, **answer, b=-3, diagnose=False).verdict == "fail"


def test_w_is_judged_to_the_rounding_of_its_own_terms():
    def verdict(offset, error):
        problem = svmqp.KernelDual(X + offset, Y, C=10)
        return svmqp.audit(problem, w=[1], b=error - 2 - offset, diagnose=False).verdict

    assert [verdict(3e12, error) for error in (0, 0.02, 0.03)] == ["pass", "undecided", "fail"]
    assert verdict(4e12, 0) == "undecided"


@pytest.mark.parametrize(
    ("x", "y", "C", "expected"),
    [
        pytest.param([0, 1, 3, 4], Y, 10, [4] * 4, id="the range"),
        pytest.param(
            [-8, 1, 3, 5, 42], [*Y, 1], 10, [50, 8, 8, 16, 50], id="heights, or the distance"
        ),
        pytest.param(
            [1.9, 2.1, 1.8, 2.2, 1e5],
            [-1, 1, -1, 1, 1],
            0.01,
            [0.0096, 0.0072, 0.0144, 0.0072, 599.9892],
            id="the bulk",
        ),
        pytest.param([0, 0, 0, 0], Y, 1, [1] * 4, id="a constant"),
    ],
)
def test_the_units_of_f(x, y, C, expected):
    problem = svmqp.KernelDual(np.c_[x], y, C=C)
    assert svmqp.audit(problem, w=problem.solve().w).rows.unit == pytest.approx(expected)


def test_the_bulk_leaves_out_a_tenth_but_half_of_no_class():
    f = np.r_[-np.arange(1.0, 10), 0, 0, np.arange(1.0, 8), 50, 60, 70]  # the median is 0
    assert units.bulk_spread(f, np.ones(21)) == 2 * 50
    assert units.bulk_spread(f, f >= 60) == 2 * 60
    assert units.bulk_spread(f, f < 50) == 2 * 60
    assert units.bulk_spread(f + 5, f >= 70) == 2 * 70


def test_the_units_of_multipliers():
    alpha, caps = np.array([0, 1, 7, 0.5, 0.5, 100]), np.array([9, 2, 9, 0.5, 0.5, 100])
    on_margin = np.array([False, True, True, False, False, False])
    assert units.multiplier_units(alpha, caps, on_margin).tolist() == [2, 2, 4, 2, 2, 100]


def test_the_spread_of_targets_ignores_outliers_and_ties():
    assert units.target_spread(np.array([7, 7, 7, 7, 9, 1e9])) == 2
    assert units.target_spread(np.array([1, 2, 4, 8, 1e9])) == 3
    assert units.target_spread(np.array([7, 7])) == 0


def test_with_no_support_a_multiplier_is_measured_by_what_it_does_to_f():
    problem = svmqp.EpsilonSVR([[-2], [2], [2]], [0, 3, 6], epsilon=9, intercept="none")
    _, failed = results(problem, alpha=[0.1, 0, 0], alpha_star=[0.1, 0, 0])
    assert failed == {KKT: pytest.approx(0.1 * 2**2 / 3)}
    assert results(problem, w=[0.1])[1] == pytest.approx({DECISION: 0.2 / 3})


def test_where_w_is_0_a_length_is_measured_by_what_it_does_to_f():
    problem = svmqp.EpsilonSVR([[-2, 0], [2, 0], [2, 0]], [0, 3, 6], epsilon=99, intercept="none")
    assert results(problem, w=[0, 0.1])[1] == pytest.approx({SPAN: 0.1 * 2 / 3})


def test_any_price_of_a_budget_passes_and_does_not_excuse_a_wrong_multiplier():
    problem = svmqp.SlackBudget(PAIR.X, PAIR.y, budget=0)
    assert svmqp.audit(problem, alpha=[0.1, 0.4, 0.5], b=-1).ok
    assert set(results(problem, alpha=[-0.1, 0.6, 0.5], b=-1)[1]) == {BOUNDS}


def test_the_centre_is_the_best_one():
    random = np.random.default_rng(0)
    for _ in range(20):
        values, room = random.normal(size=9), random.lognormal(0, 2, 9)
        least = ((values[:, None] - values) / (room[:, None] + room)).max()
        centre = comparison.centre_of(values, room)
        assert (np.abs(values - centre) / room).max() == pytest.approx(least)


def test_the_span_of_many_rows_is_found_by_iteration(monkeypatch):
    monkeypatch.setattr(comparison, "DIRECT_ENTRIES", 0)
    rows = np.array([[1, 0, 5], [1, 1, 5], [3, 0, 5], [3, 3, 5]])
    problem = svmqp.KernelDual(sp.csr_array(rows), Y, C=10)
    report, failed = results(problem, w=[1.001, 0.001, 0.1])
    assert (report.verdict, failed) == ("fail", {SPAN: pytest.approx(0.1, rel=1e-9)})
    monkeypatch.setattr(comparison, "ITERATIONS", 1)
    report, _ = results(problem, w=[1.001, 0.001, 0.1])
    assert report.verdict == "undecided"
    assert SPAN in report.diagnosis


@pytest.mark.parametrize(
    ("problem", "answer", "words"),
    [
        (PAIR, lambda e: {"alpha": [-e / 2, 0.5, 0.5 - e / 2], "w": [1], "b": -1}, "bounds"),
        (PAIR, lambda e: {"alpha": [0.25, 0.25 + e / 2, 0.5], "b": -1}, "Σyα = 0"),
        (LINE, lambda e: {"alpha": [0, 0.5, 0.5, 0], "b": 4 * e - 2}, "KKT"),
    ],
)
def test_without_an_optimum_a_tenth_of_a_unit_is_plainly_wrong(problem, answer, words):
    assert svmqp.audit(problem, **answer(0.09), time_limit=1e-12).verdict == "undecided"
    report = svmqp.audit(problem, **answer(0.11), time_limit=1e-12)
    assert (report.verdict, len(report.findings)) == ("fail", 1)
    assert words in report.findings[0]
    assert svmqp.audit(problem, **answer(0.11), tol=0.2, time_limit=1e-12).verdict == "undecided"


@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize(("intercept", "unseen"), [("free", 0.1), ("penalised", 0.06)])
def test_the_span_moves_with_the_origin_only_if_b_is_free(monkeypatch, direct, intercept, unseen):
    monkeypatch.setattr(comparison, "DIRECT_ENTRIES", 99 * direct)
    # The second column is constant, the third is 0, and the last row is far and shows nothing.
    rows = np.array([[-0.1, 1e-4, 0], [0.1, 1e-4, 0], [0.2, 1e-4, 0], [1e3, 0, 1]])
    problem = svmqp.KernelDual(rows, [-1, 1, 1, 1], C=1e3, intercept=intercept)
    assert results(problem, w=[10.001, 0.8, 0.6])[1] == pytest.approx({SPAN: unseen})
    assert results(problem, w=[10, 0, 0.04])[1] == pytest.approx({SPAN: 0.004})


@pytest.mark.parametrize("side", [-1, 1])
def test_either_side_of_a_tube_can_break_the_kkt_conditions(side):
    problem = svmqp.EpsilonSVR([[0], [0], [1]], side * np.array([-0.5, 0, 1.5]), C=10, epsilon=0.5)
    _, failed = results(problem, dual_coef=side * np.array([-0.9, -0.1, 1]), b=0)
    assert failed == pytest.approx({KKT: 0.1})


def test_a_thin_tube_need_not_spend_its_multipliers():
    problem = svmqp.NuRegression([[0], [1]], [0, 2], nu=0.5, C=8)  # f = 2x, and ε = 0
    assert svmqp.audit(problem, dual_coef=[-2, 2], b=0).ok
    _, failed = results(problem, dual_coef=[-1.9, 1.9], b=0.05)
    assert failed[TUBE] == pytest.approx(0.05 / 2)


def test_the_margin_checks_a_scale_that_is_read_as_libsvms():
    problem = svmqp.NuClassification(X, Y, nu=0.5)  # f = 2x − 4, and ρ is from 2 to 4
    assert svmqp.audit(problem, alpha=[0, 0.4, 0.4, 0], b=-1.6).ok
    assert results(problem, alpha=[0, 0.8, 0.8, 0], b=-3.2)[1] == pytest.approx({KKT: 0.75 / 8})


def test_the_multipliers_of_a_budget_are_measured_by_a_price_that_is_right():
    def unit(problem, alpha):
        _, (_, found) = judge(problem, read_candidate(problem, alpha=alpha), 1e-3, None, None)
        return found.units.of_sum

    assert unit(svmqp.SlackBudget(X, Y, budget=0), [0, 7, 7, 0]) == 7  # any C from ½ up is right
    assert unit(svmqp.SlackBudget(X, Y, budget=1), [0, 7, 7, 0]) == pytest.approx(0.25)


def test_the_notes_say_what_was_assumed():
    assert svmqp.audit(LINE, w=[1], b=-2).notes == svmqp.audit(PENALISED, w=[1]).notes == ()
    assert svmqp.audit(LINE, w=[1]).notes == ("No b was given, so the best one was assumed.",)
    (note,) = svmqp.audit(ORIGIN, alpha=[0.5, 0.5], b=0).notes
    assert "f is constant" in note
    problem = svmqp.NuClassification(X, Y, nu=0.25)
    (note,) = svmqp.audit(problem, alpha=[0, 2, 2, 0], b=-8, diagnose=False).notes
    assert "LIBSVM's scale" in note


def test_an_infeasible_nu_has_no_optimum():
    problem = svmqp.NuClassification(X, [-1, 1, 1, 1], nu=0.9)
    assert svmqp.audit(problem, w=[1]).causes == ("no_optimum",)


@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("value", [0.1, 1000.1, 1e6 + 0.1])
def test_a_constant_column_is_outside_the_span_however_its_mean_rounds(
    monkeypatch, direct, form, value
):
    monkeypatch.setattr(comparison, "DIRECT_ENTRIES", 99 * direct)
    rows = np.c_[[0, 1, 3, 4, 5, 6, 7], np.full(7, value)]
    problem = svmqp.KernelDual(form(rows), [*Y, 1, 1, 1], C=10)
    assert results(problem, w=[1, 5])[1] == pytest.approx({SPAN: 5})


@pytest.mark.parametrize("direct", [True, False])
def test_a_constant_sum_of_columns_is_outside_the_span(monkeypatch, direct):
    monkeypatch.setattr(comparison, "DIRECT_ENTRIES", 99 * direct)
    problem = svmqp.KernelDual(np.c_[X, 4 - X], Y, C=10)  # w = (½, −½)
    assert results(problem, w=[0.601, -0.401])[1] == pytest.approx({SPAN: 0.2})


@pytest.mark.parametrize(("roundings", "failed"), [(63.5, {SPAN}), (64.5, set())])
def test_a_direction_as_faint_as_rounding_is_outside_the_span(roundings, failed):
    problem = svmqp.KernelDual([[1, 0], [0, roundings * EPS]], [1, -1], C=10, intercept="none")
    assert set(results(problem, w=[1, 0.1])[1]) == failed


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_span_is_judged_alike_in_any_scale_when_most_rows_are_0(scale):
    rows = scale * np.array([[0, 0], [0, 0], [0, 0], [2, 0], [2, 0]])
    problem = svmqp.EpsilonSVR(rows, [0, 3, 6, 0, 6], epsilon=99, intercept="none")
    assert results(problem, w=[0, 0.1 / scale])[1] == pytest.approx({SPAN: 0.1 * 2 / 3})


def test_a_constant_f_may_come_from_a_long_w():
    problem = svmqp.EpsilonSVR([[1, 0], [1, 0]], [100, 100], C=1e3, epsilon=0, intercept="none")
    assert results(problem, w=[100, 1])[1] == pytest.approx({SPAN: 1 / 100})


def test_the_span_is_sought_only_where_it_could_decide():
    problem = svmqp.KernelDual(100 * FLAT.X, Y, C=10)  # w = (0.01, 0)

    def span(w):
        _, (_, found) = judge(problem, read_candidate(problem, w=w), 3e-3, None, None)
        return found.tests[SPAN].size if SPAN in found.tests else None

    assert span([0.01002, 0]) == pytest.approx(0.002)  # all of the error in w is within tol
    assert span([0.01005, 0]) == pytest.approx(0)
    assert span([0.02, 0]) is None  # f has failed already


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("value", [0.1, 0.2, 0.3, 0.4])
def test_the_centre_has_the_digits_of_the_row_with_least_room(value, sign):
    centre = comparison.centre_of(sign * np.array([value, 1e12]), np.array([1e-9, 1e18]))
    assert centre == pytest.approx(sign * value)


def test_a_share_of_just_tol_is_no_finding():
    report = svmqp.audit(LINE, w=[1], b=-1.5, tol=0.125)
    assert (report.verdict, report.findings) == ("pass", ())


def test_an_optimum_that_is_given_is_used():
    optimum = LINE.solve()
    assert svmqp.audit(LINE, w=[1], optimum=optimum).optimum is optimum


def test_a_fault_in_the_problem_is_not_put_down_to_the_answer():
    problem = svmqp.KernelDual(X, Y, kernel=lambda A, B: A @ B.T + A)
    with pytest.raises(svmqp.InputError, match="not symmetric"):
        svmqp.audit(problem, alpha=[0, 0.5, 0.5, 0])


def test_the_solve_starts_from_multipliers_that_are_nearly_feasible():
    def start(problem, alpha):
        return starting_point(problem, read_candidate(problem, alpha=alpha))

    assert start(LINE, [0, 1, 1.05, 0]).tolist() == [0, -1, 1.05, 0]
    assert start(LINE, [0, 1, 2, 0]) is None
    assert start(svmqp.SlackBudget(X, Y, budget=1), [0, 1, 1, 0]).tolist() == [0, -1, 1, 0]


@pytest.mark.parametrize(
    ("alpha", "broken"),
    [
        ([0, 1, 0, 1e15, 1e15], set()),
        ([1, 1, 0, 1e14, 1e14], {"Σyα = 0"}),
        ([0, 1, 0, -1e15, -1e15], {BOUNDS}),
    ],
)
def test_an_indefinite_kernel_leaves_the_constraints_to_their_rounding(alpha, broken):
    weights, kernel = [1, 1, 1, 1e15, 1e15], svmqp.Precomputed()
    problem = svmqp.KernelDual(-np.eye(5), [1, 1, -1, -1, 1], kernel=kernel, sample_weight=weights)
    report = svmqp.audit(problem, alpha=alpha)
    assert set(report.measures.feasibility) == broken
    assert report.verdict == ("fail" if broken else "undecided")


def test_without_an_optimum_the_rows_that_break_a_condition_are_named():
    report = svmqp.audit(LINE, alpha=[0, 0.5, 0.5, 0], b=-1.5, time_limit=1e-12)
    assert {offender.row for offender in report.offenders} == {1, 2}
