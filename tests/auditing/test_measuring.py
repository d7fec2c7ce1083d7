"""What the verdict's tests are made from, against NumPy and against figures worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import svmqp
from svmqp.auditing import conditions, measuring, sums
from svmqp.auditing.answers import read_candidate
from svmqp.auditing.candidate import Candidate
from svmqp.auditing.conditions import Standing
from svmqp.auditing.measuring import INTERCEPT, KKT, measure, measure_alone
from svmqp.auditing.reference import reference_of, row_length
from svmqp.auditing.scales import LIBSVM_SCALE, Reading, in_own_scale, level_of
from svmqp.auditing.units import Residual, Units
from svmqp.core.arrays import EPS

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(12, 2))
Y = np.where(X[:, 0] + 0.5 * RANDOM.normal(size=12) > 0, 1, -1)
NUDGE = 0.01 * RANDOM.normal(size=12)
KERNELS = {
    "linear": (X, svmqp.Linear(), X @ X.T),
    "shifted": (X + 20, svmqp.Linear(), (X + 20) @ (X + 20).T),
    "rbf": (X, svmqp.RBF(0.01), rbf_kernel(X, gamma=0.01)),
    "power": (X, svmqp.Polynomial(2), (X @ X.T + 1) ** 2),
    "matrix": (X @ X.T, svmqp.Precomputed(), X @ X.T),
    "function": (X, lambda A, B: A @ B.T, X @ X.T),
}
LINE, SIGNS = np.array([[0.0], [1], [3], [4]]), [-1, -1, 1, 1]


def reference(problem):
    return reference_of(problem, problem.space(), problem.solve())


def alone(problem, **answer):
    return measure_alone(problem, problem.space(), Reading(read_candidate(problem, **answer)))


def close(expected):
    """For figures as small as rounding, which ``approx`` would take for 0."""
    return pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("intercept", ["free", "none", "penalised"])
@pytest.mark.parametrize("name", KERNELS)
def test_f_and_the_norms_are_those_of_the_gram_matrix(name, intercept):
    rows, kernel, K = KERNELS[name]
    settings = {"intercept": intercept, "intercept_scaling": 3}
    problem = svmqp.EpsilonSVR(rows, X[:, 0] ** 3 + 50, kernel=kernel, **settings)
    optimal = reference(problem)
    u = optimal.optimum.dual_coef + NUDGE
    b = {"free": 51, "none": 0, "penalised": 9 * u.sum()}[intercept]
    answer = {"dual_coef": u, "b": b if intercept == "free" else None}
    found = measure(optimal, Reading(read_candidate(problem, **answer)), 1e-3)
    for each in (found, alone(problem, **answer)):
        assert each.f + problem.offset == pytest.approx(K @ u + b)
        assert (each.b, each.norm_squared) == pytest.approx((b, u @ K @ u))
    assert found.comparison.distance == pytest.approx(np.sqrt(NUDGE @ K @ NUDGE))
    assert not sums.kernel_values(problem, optimal.space, 0 * u).any()


@pytest.mark.parametrize("name", ["matrix", "function"])
def test_the_terms_of_a_users_kernel_are_each_rows_own(name):
    rows, kernel, K = KERNELS[name]
    problem, u = svmqp.KernelDual(rows, Y, kernel=kernel), NUDGE * (np.arange(12) % 3)
    terms = sums.kernel_terms(problem, problem.space(), u)
    assert terms == pytest.approx(np.linalg.norm(K * u, axis=1))


def test_the_terms_of_the_linear_kernel_grow_with_an_offset():
    problem = svmqp.KernelDual(LINE + 100, SIGNS)
    terms = sums.kernel_terms(problem, problem.space(), np.array([0, -4.0, 1, 0]))
    assert terms == pytest.approx(problem.X[:, 0] * np.hypot(4 * 1, 1 * 3))


def test_a_far_row_without_weight_puts_no_rounding_into_the_others():
    rows, u = np.vstack([[1e9, 1e9], X]), np.append(0, NUDGE)
    weights = np.arange(13) > 0
    problem = svmqp.KernelDual(
        rows, [1, *Y], kernel=svmqp.Polynomial(2), sample_weight=weights, intercept="penalised"
    )
    values = sums.kernel_values(problem, problem.space(), u)
    assert values[1:] == pytest.approx(KERNELS["power"][2] @ NUDGE)


@pytest.mark.parametrize(
    ("roundings", "intercept", "kept"),
    [(7, "free", 0), (9, "free", 1), (-9, "free", 1), (1, "none", 1)],
)
def test_only_the_rounding_of_a_sum_that_must_be_0_is_dropped(roundings, intercept, kept):
    problem = svmqp.KernelDual([[2.0**40], [2.0**40]], [-1, 1], intercept=intercept)
    u = np.array([-1 + roundings * EPS, 1])
    assert sums.normal_of(problem, u) == close([kept * roundings * EPS * 2**40])


def test_rounding_is_eight_units_in_the_last_place_of_each_rows_terms():
    rows = np.array([[-7.0], [1], [3], [4]])
    problem = svmqp.KernelDual(rows, [1, 1, -1, -1], C=10)  # f = 2 − x
    optimal, x = reference(problem), np.abs(rows[:, 0])
    assert optimal.w_noise == close(8 * EPS * (x + 2))
    assert optimal.alpha_noise == close(8 * EPS * (x + 2 + x * np.hypot(0.5, 1.5)))
    found = measure(optimal, Reading(read_candidate(problem, alpha=[0, 0.5, 0.5, 0])), 1e-3)
    assert found.tests[KKT].noise == close(optimal.alpha_noise / optimal.units.f)
    assert found.tests["Σyα = 0"].noise == close(8 * EPS * 1 / 0.5)
    found = alone(problem, alpha=[0, 0.5, 0.5, 0], b=-2)
    noise = 8 * EPS * (2 + x * np.hypot(0.5, 1.5))
    assert found.tests[KKT].noise == close(noise / found.units.f)
    assert found.tests["Σyα = 0"].noise == close(8 * EPS * 1 / 0.5)


def test_a_penalised_b_is_held_to_the_least_unit():
    rows, settings = [[0], [2], [1000]], {"intercept": "penalised", "intercept_scaling": 3}
    problem = svmqp.KernelDual(rows, [-1, 1, 1], C=10, **settings)
    optimal = reference(problem)
    candidate = read_candidate(problem, alpha=optimal.optimum.alpha, b=optimal.optimum.b - 0.4)
    test = measure(optimal, Reading(candidate), 1e-3).tests[INTERCEPT]
    assert (test.share, test.noise) == close((0.4 / 8, 9 * 8 * EPS * (1 + 1 / 9) / 8))


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.Polynomial(1)])
@pytest.mark.parametrize("b", [-1e3, 1e3])
@pytest.mark.parametrize(("slope", "constant"), [(1e-10, True), (1e-9, False)])
def test_f_is_constant_if_it_varies_by_rounding_alone(b, slope, constant, kernel):
    # Three rows, and so an f of b − slope, b and b + slope.
    y = [-1e6 + b, b, 1e6 + b]
    problem = svmqp.EpsilonSVR([[-1], [0], [1]], y, C=slope / 2, epsilon=0, kernel=kernel)
    optimal = reference(problem)
    assert optimal.constant == constant
    assert optimal.spread == pytest.approx(1e6 if constant else 2 * slope, rel=1e-3, abs=0)


@pytest.mark.parametrize(("gap", "constant"), [(1e-14, True), (1e-11, False)])
def test_a_kernel_is_constant_to_the_rounding_of_its_terms(gap, constant):
    problem = svmqp.KernelDual(1 + gap * np.eye(2), [-1, 1], kernel=svmqp.Precomputed())
    assert reference(problem).constant == constant


def test_rows_without_weight_have_no_say_in_any_unit():
    rows, weights = np.r_[LINE, [[1], [3], [9e3]]], [1, 1, 1, 1, 0, 0, 0]
    optimal = reference(svmqp.KernelDual(rows, [*SIGNS, -1, 1, -1], C=10, sample_weight=weights))
    assert (optimal.units.f[:4].tolist(), optimal.units.alpha.tolist()) == ([4] * 4, [0.5] * 7)
    assert optimal.near.tolist() == [True] * 4 + [False] * 3
    flat = svmqp.EpsilonSVR(LINE, [7, 7, 7, 9], epsilon=0.25, sample_weight=[1, 1, 1, 0])
    assert reference(flat).spread == 0.25


def test_a_row_is_near_within_eight_heights_of_its_own_edge():
    rows = np.array([[0.0], [1], [3], [4], [10.9], [11.1]])
    weights = [1, 1, 1, 1, 1e-9, 1e-9]
    problem = svmqp.NuClassification(rows, [*SIGNS, 1, 1], nu=0.25, sample_weight=weights)
    assert reference(problem).near.tolist() == [True] * 5 + [False]
    assert reference(svmqp.KernelDual(np.r_[LINE, [[11]]], [*SIGNS, 1], C=10)).near.all()
    x = np.array([-1.0, 0, 1, 2, 100])
    tube = reference(svmqp.EpsilonSVR(x[:, None], x, C=100, epsilon=5))
    assert tube.units.f[-1] == tube.units.f.min()  # it is far out, but on the tube's edge


@pytest.mark.parametrize(
    ("loss", "C", "alpha", "shortfall", "expected"),
    [
        ("plain", 3, 1, 100, 2 / 4),
        ("plain", 3, 1, 0.5, 0.5 / 2),
        ("plain", 3, 1, -100, 1 / 4),
        ("plain", 3, 1, -0.25, 0.25 / 2),
        ("plain", np.inf, 1, 0.5, 0.5 / 2),
        ("squared", 3, 3, 1, 0.5 / 2),
        ("squared", 3, 9, 1, 0.5 / 2),
        ("squared", 0.25, 1, 1, 0.5 / 4),
        ("squared", 0.25, 0.125, 0.5, 0.125 / 4),
        ("squared", 3, 1, -100, 1 / 4),
        ("squared", np.inf, 1, 0.5, 0.5 / 2),
        ("squared", np.inf, 0, 0.5, 0.5 / 2),
        ("squared", np.inf, 1, -100, 1 / 4),
        ("squared", np.inf, 0, -0.5, 0),
    ],
)
def test_a_row_is_off_by_the_less_of_its_two_distances(loss, C, alpha, shortfall, expected):
    problem, alpha = (
        svmqp.KernelDual([[0], [2]], [-1, 1], C=C, loss=loss),
        np.full((1, 2), alpha, float),
    )
    f = (1 - shortfall) * np.array([-1.0, 1])
    broken = Standing.of(problem, alpha, f, 0, 0).slackness(Units(np.full(2, 2.0), np.full(2, 4.0)))
    assert broken == pytest.approx(np.full((1, 2), expected))


def test_each_sum_is_held_to_the_least_unit_from_both_sides():
    def shares(problem, alpha):
        tests = conditions.feasibility(problem, np.array(alpha), 0, np.array([2, 8.0]), 0)
        return {name: test.size for name, test in tests.items() if test.size}

    nu = svmqp.NuClassification([[0], [1]], [-1, 1], nu=0.5)
    assert shares(nu, [[0.25, 0.25]]) == shares(nu, [[0.75, 0.75]]) == {"Σα = νn": 0.25}
    tube = svmqp.NuRegression([[0], [1]], [0, 1], nu=0.5)
    assert shares(tube, [[0, 0.25], [0.25, 0]]) == {}
    assert shares(tube, [[0, 0.25], [-0.5, 0.75]]) == {conditions.BOUNDS: 0.25}
    squared = svmqp.KernelDual(LINE[:3], [-1, 1, 1], C=0.5, loss="squared", sample_weight=[1, 1, 0])
    assert conditions.caps(squared, 0).tolist() == [[np.inf, np.inf, 0]]
    assert Units(np.array([3.0, 5]), np.array([2.0, 8])).of_sum == 2


def test_without_an_optimum_the_units_are_the_answers_own():
    rows, weights = np.r_[LINE, [[2000], [-1e6], [0], [0]]], [1, 0.01, 1, 1, 1e6, 0, 0, 0]
    problem = svmqp.KernelDual(rows, [*SIGNS, 1, 1, 1, 1], C=2, sample_weight=weights)
    found = alone(problem, alpha=[0, 0, 0, 0, 100, 0, 0, 0], w=[1], b=-2)
    assert found.units.f[:5].tolist() == [8, 8, 8, 8, 2000]
    assert found.units.alpha[:5].tolist() == [2, 2, 2, 2, 100]
    assert not found.tests[KKT].noise[5:].any()
    assert alone(problem, w=[1e-9], b=0).units.f.tolist() == [1] * 8
    assert alone(problem, alpha=np.zeros(8), b=0).units.alpha.tolist() == [1] * 8
    nu = svmqp.NuClassification(rows[:5], [*SIGNS, 1])
    assert alone(nu, w=[0.1], b=5).units.f[:3] == pytest.approx([8 * 0.3] * 3)


@pytest.mark.parametrize("w", [0.3, 1.7])
@pytest.mark.parametrize("kind", ["soft", "hard", "tube"])
def test_the_best_b_has_the_least_objective_or_shortfall(kind, w):
    x = np.array([0, 1, 2.5, 2, 4, 4.5, 1e9])
    y = np.array([-1, -1, -1, 1, 1, 1, 1.0])
    problem = {
        "soft": svmqp.KernelDual(x[:, None], y, sample_weight=[1, 1, 5, 1, 1, 1, 1]),
        "hard": svmqp.KernelDual(x[:, None], y, C=np.inf),
        "tube": svmqp.EpsilonSVR(x[:, None], y + 100, epsilon=0),
    }[kind]

    def cost(b):
        if kind == "tube":
            return np.abs(y + 100 - w * x - b)[:-1].sum() + b  # the last row is far below f
        shortfall = 1 - y * (w * x + b)
        return shortfall.max() if kind == "hard" else shortfall.clip(0) @ problem.weights

    least = min(map(cost, np.arange(-10, 110, 0.025)))
    assert cost(alone(problem, w=[w]).b) == pytest.approx(least, abs=1e-5)


def test_the_scales_of_the_nu_forms_are_recognised_and_no_other():
    nu, one = svmqp.NuClassification(LINE, SIGNS, nu=0.25), svmqp.OneClass(LINE + 1, nu=0.5)
    best = nu.solve()

    def read(problem, optimum, alpha=None, w=None, tol=0.1):
        candidate = Candidate(*(None if x is None else np.array(x, float) for x in (alpha, w)), 1.0)
        reading = in_own_scale(problem, candidate, optimum, tol)
        return reading.scale, pytest.approx(reading.candidate.b), reading.rho

    assert read(nu, best, [[0, 0.5, 0.5, 0]]) == ("", 1, None)
    assert read(nu, best, [[0, 0.125, 0.125, 0]]) == ("the scale Σα = ν", 4, None)
    assert read(nu, best, [[0, 2, 2, 0]]) == (LIBSVM_SCALE, 0.25, 0.25)
    assert read(nu, best, [[0, 0.5, 0.5005, 0]])[0] == ""
    assert read(nu, best, [[0, 0.5, 0.5005, 0]], tol=1e-4)[0] == LIBSVM_SCALE
    assert read(nu, best, [[0, 0.5, 0.502, 0]])[0] == LIBSVM_SCALE
    assert read(nu, best, [[0, 0, 0, 0]]) == ("", 1, None)
    assert read(nu, None, w=[0.25]) == ("", 1, None)
    assert read(nu, best, w=[0.26]) == ("the scale Σα = ν", 4, None)
    wide = svmqp.NuClassification(3 * LINE, SIGNS, nu=0.25)
    assert read(wide, wide.solve(), w=[0.34]) == (LIBSVM_SCALE, 9, None)
    assert read(wide, wide.solve(), [[0, 1 / 18, 1 / 18, 0]]) == (LIBSVM_SCALE, 9, 9)
    assert read(nu, best, [[0, -0.5, -0.5, 0]]) == ("", 1, None)
    origin = svmqp.OneClass([[-1], [1]], nu=0.5)
    assert read(origin, origin.solve(), w=[1]) == ("", 1, None)
    assert read(one, None, [[0.5, 0.45, 0, 0]]) == ("the scale Σα = 1", 2, None)
    assert read(one, None, [[1, 0.9, 0, 0]]) == ("", 1, None)


def test_the_level_is_the_best_one_for_f():
    f, weights = np.array([-5.0, -1, 2, 3]), [1, 1, 1, 0]
    assert level_of(svmqp.NuClassification(LINE, SIGNS, nu=0.3), None, f) == 2
    assert level_of(svmqp.NuClassification(LINE, SIGNS, nu=0.3), None, -f) == 0
    assert (
        level_of(svmqp.NuClassification(LINE, SIGNS, nu=0.7, sample_weight=weights), None, f) == 5
    )
    for nu, epsilon in [(0.3, 3), (0.6, 2), (1, 0)]:
        tube = svmqp.NuRegression(LINE, [100] * 4, nu=nu)
        assert level_of(tube, None, f + (100 - tube.offset)) == epsilon
    budget = svmqp.SlackBudget(LINE, SIGNS, budget=1)
    assert [level_of(budget, alpha, f) for alpha in (f[None], -(f[None] ** 2), None)] == [3, 0, 0]
    assert level_of(svmqp.KernelDual(LINE, SIGNS), f[None], f) == 0
    f[3] = np.nan
    assert level_of(svmqp.NuClassification(LINE, SIGNS, sample_weight=weights), None, f) == 2


def test_the_unit_on_the_margin_is_eight_times_rho():
    rows, weights = (
        np.array([[-9.0], [1], [3], [13], [9.9], [-5.9]]),
        [0.01, 1, 1, 0.01, 0.01, 0.01],
    )
    problem = svmqp.NuClassification(3 * rows, [*SIGNS, 1, -1], nu=0.25, sample_weight=weights)
    optimal = reference(problem)
    assert optimal.units.of_b == pytest.approx(8 * optimal.optimum.rho)
    assert optimal.near.tolist() == [False, True, True, False, True, True]


def test_a_given_b_is_moved_to_the_nearest_optimal_one_and_a_missing_one_to_the_best():
    problem = svmqp.KernelDual([[0], [1], [4], [7]], SIGNS, C=0.01)  # w = 0.1, and −1 ≤ b ≤ 0.3
    optimal, x = reference(problem), problem.X[:, 0]
    for b, error in [(-0.9, 0.02 * (x - 3.5)), (0.5, 0.02 * x + 0.2), (-2, 0.02 * x - 1)]:
        seen = measure(optimal, Reading(Candidate(None, np.array([0.12]), b)), 1e-3).comparison
        assert seen.error == pytest.approx(error)
        assert seen.b == b
    found = measure(optimal, Reading(Candidate(None, np.array([0.12]), None)), 1e-3)
    assert (found.b, found.worst) == pytest.approx((-0.35 - 0.07, 0.07 / 0.7))


def test_a_row_without_weight_is_not_judged():
    rows = np.r_[LINE, [[1e9]]]
    problem = svmqp.KernelDual(rows, [*SIGNS, -1], C=10, sample_weight=[1, 1, 1, 1, 0])
    report = svmqp.audit(problem, alpha=[0, 0.5005, 0.5005, 0, 0])
    assert report.measures.decision_error == pytest.approx(0.002 / 4)
    assert report.ok


def test_a_row_that_rounds_badly_does_not_choose_b():
    optimal = reference(svmqp.KernelDual(LINE, SIGNS, C=10))
    noisy = replace(optimal, w_noise=np.array([0, 0, 0, 1.0]))
    found = measure(noisy, Reading(Candidate(None, np.array([1.001]), None)), 1e-3)
    assert found.b == pytest.approx(-2.0015)


@pytest.mark.parametrize("loss", ["plain", "squared"])
def test_the_objective_prices_each_slack(loss):
    found = alone(svmqp.KernelDual(LINE, SIGNS, C=3, loss=loss), w=[0.75], b=-1.5)
    slack = 0.25 if loss == "plain" else 0.25**2
    assert found.standing.primal(0) == 2 * 3 * slack
    assert found.norm_squared == 0.75**2
    found = alone(svmqp.NuClassification(LINE, SIGNS, nu=0.25), w=[3], b=-6)
    assert (found.level, found.standing.primal(0)) == (3, -3)


def test_a_lone_wild_target_is_no_spread():
    rows = [[0], [1], [2], [2]]
    wild, wilder = (
        reference(svmqp.EpsilonSVR(rows, [0, 0, 0, y], epsilon=0.5)) for y in (1e3, 1e9)
    )
    assert wilder.constant
    assert wilder.spread == pytest.approx(wild.spread)


def test_the_optimal_f_of_a_rounded_matrix_has_its_shift():
    K = rbf_kernel(X, gamma=0.01).round(4)
    optimal = reference(svmqp.KernelDual(K, Y, kernel=svmqp.Precomputed()))
    best = optimal.optimum
    assert best.certificate.kernel_shift > 1e-5
    shifted = K + best.certificate.kernel_shift * np.eye(12)
    assert optimal.f == pytest.approx(shifted @ best.dual_coef + best.b, rel=0, abs=1e-12)


@pytest.mark.parametrize(
    ("y", "epsilon", "height"),
    [([100, 102, 105], 0.25, 2), ([100] * 3, 0.25, 0.25), ([100] * 3, 0, 1), ([1e-6] * 3, 0, 1e-6)],
)
def test_an_offset_in_the_targets_is_no_height(y, epsilon, height):
    problem = svmqp.EpsilonSVR(np.ones((3, 1)), y, C=1e3, epsilon=epsilon, intercept="none")
    assert reference(problem).units.f == close([height] * 3)


def test_the_unit_of_last_resort_is_the_size_of_a_typical_rows_terms():
    rows, weights = [[1], [2], [50], [60], [70]], [1, 1, 0, 0, 0]
    problem = svmqp.EpsilonSVR(rows, [0, 1e9, 0, 0, 0], intercept="none", sample_weight=weights)
    alpha = np.array([[4.0, 2, 0, 0, 0], [1, 0, 0, 0, 0]])
    standing = Standing.of(problem, alpha, np.zeros(5), 0, 0)
    assert standing.height(problem.space()) == np.hypot(3 * 1, 2 * 2)


def test_large_multipliers_do_not_make_the_f_of_an_explicit_w_constant():
    problem = svmqp.KernelDual([[1], [3], [2], [2]], [-1, 1, -1, 1], C=1e13)
    assert not reference(problem).constant


@pytest.mark.parametrize(
    ("x", "length"), [([0, 2, 4], 2), ([0, 0, 0, 300, 1e9], 300), ([0, 0], 1), ([0, 1, 3, 9], 2)]
)
def test_the_length_of_a_row_is_the_median_one(x, length):
    rows, weights = np.c_[[*x, 7, 7]], [1] * len(x) + [0, 0]
    problem = svmqp.EpsilonSVR(rows, rows[:, 0], intercept="none", sample_weight=weights)
    assert row_length(problem, problem.space()) == length


def test_an_imbalance_within_the_optimums_own_rounding_moves_no_f():
    problem = svmqp.KernelDual(LINE + 2.0**20, SIGNS, C=10)
    optimal = reference(problem)
    alpha = optimal.optimum.point.alpha + np.array([[0, 0, 0, EPS]])
    seen = measure(optimal, Reading(Candidate(alpha, None, None)), 1e-3).comparison
    assert seen.distance < 10 * EPS
    assert not sums.normal_of(problem, np.array([4 * EPS, 0, 0, 0]), size=1).any()


def test_a_step_along_which_the_kernel_is_concave_has_no_length():
    problem = svmqp.KernelDual(np.eye(4) - 9, SIGNS, kernel=svmqp.Precomputed())
    optimal = reference(problem)
    candidate = read_candidate(problem, dual_coef=optimal.optimum.dual_coef + 1)
    assert measure(optimal, Reading(candidate), 1e-3).comparison.distance == 0


@pytest.mark.parametrize(("n", "rows"), [(0, []), (3, [0, 1, 2]), (4, [0, 2]), (7, [0, 3, 6])])
def test_a_sample_is_evenly_spaced(n, rows):
    assert sums.spread_over(np.arange(n), 3).tolist() == rows


def test_the_tube_rounds_as_the_sum_of_its_multipliers():
    problem = svmqp.NuRegression([[0], [1]], [0, 1], nu=0.5, C=4)
    found = alone(problem, dual_coef=[-3, 3], b=0)  # this spends 6, where 4 is allowed
    test = found.tests[conditions.TUBE]
    assert (test.share, test.noise) == close((0, 8 * EPS * 6 / 3))


def test_values_and_units_may_be_given():
    problem, unit = svmqp.KernelDual(LINE, SIGNS, C=10), Units(np.full(4, 5.0), np.ones(4))
    reading = Reading(read_candidate(problem, alpha=[0, 0.5, 0.5, 0], b=-2))
    found = measure_alone(problem, problem.space(), reading, LINE[:, 0] + 0.5, unit)
    assert found.worst == 0.5 / 5
    assert alone(problem, w=[1], b=-2).worst == 0


def test_the_answers_own_units_where_it_gives_little_to_go_by():
    nu = svmqp.NuClassification([[0], [0], [0], [0], [3]], [-1, -1, 1, 1, 1])
    assert alone(nu, w=[10], b=0).units.f.tolist() == [30] * 5
    assert alone(nu, w=[0], b=0).units.f.tolist() == [1] * 5
    budget = svmqp.SlackBudget(LINE, SIGNS, budget=1)
    assert alone(budget, alpha=[0, -2, -2, 0], b=0).units.alpha.tolist() == [2] * 4


def test_the_answers_own_unit_is_least_on_either_edge_of_the_tube():
    x = np.array([-100.0, -1, 0, 1, 100])
    found = alone(svmqp.EpsilonSVR(x[:, None], [-95, -1, 0, 1, 95], epsilon=5), w=[1], b=0)
    assert found.units.f.tolist() == [8] * 5


@pytest.mark.parametrize("heavy", range(4))
def test_the_best_b_may_put_any_row_on_its_margin(heavy):
    y, weights = [1, 2, 4, 8], 1 + 9 * np.eye(4)[heavy]
    problem = svmqp.EpsilonSVR(LINE, y, epsilon=0, sample_weight=weights)
    assert alone(problem, w=[0]).b == pytest.approx(y[heavy])
    assert alone(svmqp.EpsilonSVR(LINE, [y[heavy]] * 4, epsilon=0), w=[0]).b == y[heavy]


@pytest.mark.parametrize("C", [1, np.inf])
def test_a_row_without_weight_has_no_say_in_the_best_b(C):
    problem = svmqp.KernelDual(np.r_[LINE, [[9]]], [*SIGNS, -1], C=C, sample_weight=[1, 1, 1, 1, 0])
    assert alone(problem, w=[3]).b == alone(svmqp.KernelDual(LINE, SIGNS, C=C), w=[3]).b


def test_an_f_that_overflows_fails_whatever_b_is_tried():
    problem = svmqp.KernelDual(LINE, SIGNS, C=10)
    reading = Reading(read_candidate(problem, alpha=[0, 0.5, 0.5, 0]))
    with np.errstate(all="ignore"):
        found = measure_alone(problem, problem.space(), reading, np.array([0, 1, np.nan, np.inf]))
    assert found.verdict(0.1) == "fail"


@pytest.mark.parametrize(("steps", "constant"), [(3071, True), (3073, False)])
def test_a_constant_f_may_vary_by_2048_roundings(steps, constant):
    # f is 1.5, and 1.5 ± steps · EPS.
    problem = svmqp.EpsilonSVR([[-1], [0], [1]], [-9, 1.5, 9], C=steps * EPS / 2, epsilon=0)
    assert reference(problem).constant == constant


def test_rounding_past_a_whole_unit_excuses_a_thousand_times_as_much():
    assert Residual(1900.0, 2.0).verdict(1e-3) == "undecided"
    assert Residual(2100.0, 2.0).verdict(1e-3) == "fail"
    assert Residual(1.5, 1.0).verdict(1e-3) == "fail"


@pytest.mark.parametrize("loss", ["plain", "squared"])
@pytest.mark.parametrize("C", [1, 10])
def test_a_missing_timestamp_does_not_fail_the_optimum(C, loss):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 2))
    y = np.sign(X.sum(axis=1) + 0.5 * random.normal(size=30))
    X, weights = np.c_[X, 1.7e9 + random.integers(0, 1000, 30)], np.ones(30)
    X[-1, -1] = weights[-1] = 0
    problem = svmqp.KernelDual(X, y, C=C, loss=loss, sample_weight=weights)
    best = problem.solve()
    assert svmqp.audit(problem, dual_coef=best.dual_coef, b=best.b).verdict != "fail"


def test_the_rounding_of_a_wild_rows_slack_is_no_room():
    problem = svmqp.EpsilonSVR([[1], [2], [3]], [1e9, 0, 1], C=1e-7)
    best = problem.solve()
    svmqp.audit(problem, dual_coef=best.dual_coef, b=best.b).assert_ok()


def test_the_dual_objective_has_the_square_of_a_penalised_b():
    """Σα is 7, Σu is 3, and the constant feature is 4."""
    problem = svmqp.KernelDual([[0], [0]], [0, 1], C=9, intercept="penalised", intercept_scaling=4)
    assert (
        Standing.of(problem, np.array([[2.0, 5]]), np.zeros(2), 0, 0).dual(6) == 7 - (6 + 144) / 2
    )


def test_the_best_b_under_a_budget_leaves_the_least_slack():
    """Two positive rows pull b up, until it has put two negative ones inside the margin."""
    problem = svmqp.SlackBudget(np.eye(6), [1, 1, 0, 0, 0, 0], budget=1)
    b = measuring._best_b(problem, None, np.array([-5, -6, 3, 0.2, 0.1, 0]))
    assert -1.2 - 1e-6 <= b <= -1.1 + 1e-6


def test_a_row_with_any_slack_has_no_room():
    problem = svmqp.NuRegression([[0], [0]], [0.7, -0.3])
    for f in np.linspace(0, 0.2, 50):
        assert Standing.of(problem, None, np.full(2, f), 0, 0.1).room[0] == 0


def test_the_units_of_unequal_caps():
    problem = svmqp.QuantileSVR([[0], [0], [0]], [0, 1, 1], C=8, quantile=0.125)
    assert conditions.caps(problem, 0).tolist() == [[1] * 3, [7] * 3]
    assert conditions.own_units(problem, np.array([[0, 1, 1], [2, 0, 0]]), 0).tolist() == [1] * 3
    assert reference(problem).units.alpha.tolist() == pytest.approx([2, 1, 1])
