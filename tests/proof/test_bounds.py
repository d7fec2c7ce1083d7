"""The checker's bounds hold the optimum, however poor the multipliers and the precision.

The bounds have room to spare, so most would still hold without one of their terms. The worked
examples therefore state every term.
"""

import itertools
import math
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from flint import fmpq

import svmqp
from svmqp.analysis.proof import checker
from svmqp.analysis.proof.exact import fractions as as_fraction
from tests.proof.evidence import NARROW, fractions, proof_from, refused, restate

#: The worked examples' precision, and the most by which a kernel value may then be wrong.
BITS, ERROR = 8, 2 / 256


def assert_spans(bounds, low, high):
    """They may be rounded, by far less than their width."""
    assert bounds == pytest.approx((low, high), rel=0, abs=1e-4 * (high - low))


def assert_around(all_bounds, centres, error):
    for bounds, centre in zip(all_bounds, centres, strict=True):
        assert_spans(bounds, centre - error, centre + error)


def holds(bounds, value):
    return bounds[0] <= value <= bounds[1]


# The true optimum, from closed forms.


@pytest.mark.parametrize("loss", ["plain", "squared"])
@pytest.mark.parametrize("C", [0.25, 8])
@pytest.mark.parametrize(
    ("kernel", "K"),
    [
        (svmqp.RBF(0.125), np.exp(-np.array([[0, 9], [9, 0]]) / 8)),
        (svmqp.Sigmoid(0.5, -1), np.tanh(np.array([[1, -2], [-2, 4]]) / 2 - 1)),
    ],
    ids=["gaussian", "sigmoid"],
)
def test_two_rows_at_a_few_bits(kernel, K, C, loss):
    """Both multipliers are equal, and maximise 2α − ½α²·curvature."""
    problem = svmqp.KernelDual([[-1], [2]], [0, 1], C=C, loss=loss, kernel=kernel)
    curvature = K[0, 0] + K[1, 1] - 2 * K[0, 1] + (1 / C if loss == "squared" else 0)
    best = 2 / curvature if loss == "squared" else min(2 / curvature, C)
    values = K @ [-best, best]
    b = -values.mean()
    for bits, alpha in itertools.product([4, 7, 20], [0, best / 2, best, min(2 * best, C)]):
        proof = proof_from(problem, [alpha, alpha], bits)
        assert holds(proof.objective, 2 * best - best**2 * curvature / 2)
        assert holds(proof.b, b)
        assert all(map(holds, proof.decision, values + b, strict=True))


@pytest.mark.parametrize("shift", [0, 4, 1024, 2**30, 2**45])
def test_b_under_a_kernel_that_is_only_conditionally_positive(shift):
    """Adding aᵢ + aⱼ to K = I leaves α = 1 and f = ∓1, and moves b by α·(a₀ − a₁)."""
    a = np.array([0, shift])
    K = np.eye(2) + a[:, None] + a
    problem = svmqp.KernelDual(K, [0, 1], C=2, kernel=svmqp.Precomputed())
    assert proof_from(problem, "1 1").b == (-shift, -shift)
    proof = proof_from(problem, "1/2 1/2")
    assert holds(proof.b, -shift)
    assert all(map(holds, proof.decision, [-1, 1], strict=True))
    assert math.isfinite(proof.b[1]) == (shift < 2**45)


def test_one_class_under_a_kernel_that_is_only_conditionally_positive():
    """K = I − 2 makes uᵀKu negative, but differences of feasible u have a positive one."""
    problem = svmqp.OneClass(np.eye(2) - 2, nu=0.5, kernel=svmqp.Precomputed())
    assert proof_from(problem, "1/2 1/2").exact.objective == Fraction(3, 4)
    assert holds(proof_from(problem, "1/4 3/4").objective, Fraction(3, 4))


# Worked examples.


def test_exact_kernel_with_a_free_intercept():
    problem = svmqp.KernelDual([[-1], [2], [4]], [0, 1, 1], C=3)
    proof = proof_from(problem, "1/5 1/5 0")
    w, b, slack = 0.6, -0.3, 0.1
    lower, upper = 0.4 - w**2 / 2, w**2 / 2 + 3 * 2 * slack
    w_error = math.sqrt(2 * (upper - lower))
    assert_spans(proof.objective, lower, upper)
    assert_spans((0, proof.w_error), 0, w_error)
    assert_around(proof.w, [w], w_error)
    assert_around(proof.b_interval, [-0.4, -0.2], 4 * w_error)
    assert_around(proof.decision, [b - w, b + 2 * w, b + 4 * w], 2 * 4 * w_error)
    assert proof.b == (proof.b_interval[0][0], proof.b_interval[1][1])
    assert proof.exact is None


@pytest.mark.parametrize("loss", ["plain", "squared"])
def test_rounded_kernel_with_a_free_intercept(loss):
    problem = svmqp.KernelDual([[0], [1]], [0, 1], C=3, loss=loss, kernel=NARROW)
    proof, alpha = proof_from(problem, "3/4 3/4", BITS), 0.75
    noise, square = ERROR * 2 * alpha, 2 * alpha**2 + ERROR * (2 * alpha) ** 2
    slack = 1 - alpha + noise
    if loss == "plain":
        lower, upper, ends = 2 * alpha - square / 2, square / 2 + 3 * 2 * slack, [-0.25, 0.25]
    else:
        lower = 2 * alpha - square / 2 - 2 * alpha**2 / (4 * 3)
        upper, ends = square / 2 + 3 * 2 * slack**2, [0, 0]
    drift = noise + math.sqrt(2 * (upper - lower) * (1 + ERROR))
    assert_spans(proof.objective, lower, upper)
    assert_around(proof.b_interval, ends, drift)
    assert_around(proof.decision, [-alpha, alpha], 2 * drift)
    assert proof.w is None


def test_rounded_kernel_with_a_penalised_intercept():
    problem = svmqp.KernelDual(
        [[0], [1]], [0, 1], C=2, kernel=NARROW, intercept="penalised", intercept_scaling=3
    )
    proof = proof_from(problem, "1/2 5/8", BITS)
    size, b = 9 / 8, 3**2 / 8
    f = [b - 1 / 2, b + 5 / 8]
    noise, square = ERROR * size, 1 / 4 + 25 / 64 + (b / 3) ** 2 + ERROR * size**2
    lower, upper = size - square / 2, square / 2 + 2 * (1 + f[0] + noise)
    w_error = math.sqrt(2 * (upper - lower))
    assert_spans(proof.objective, lower, upper)
    assert_around(proof.b_interval, [b, b], 3 * w_error)
    assert_around(proof.decision, f, noise + w_error * math.sqrt(1 + ERROR + 3**2))


class TestBudgetWithRowsOfBothLabels:
    """Two such rows spend 2 each. The optimum gives the other two margins of ½, and is ¼."""

    rows, alpha = [[0], [0], [1], [1], [2], [3]], 3 / 5
    noise, square = ERROR * 2 * alpha, 2 * alpha**2 + ERROR * (2 * alpha) ** 2
    change = noise * math.sqrt(2 / 0.25)  # K exceeds I/4 on the two

    def proof(self, budget):
        problem = svmqp.SlackBudget(self.rows, [0, 1] * 3, budget=budget, kernel=NARROW)
        return proof_from(problem, ["3/5"] * 6, BITS)

    def test_w_is_lengthened_by_the_change_that_pins_them(self):
        lower = (6 - 5) * self.alpha - self.square / 2
        upper = (math.sqrt(self.square) + self.change) ** 2 / 2
        assert_spans(self.proof(5).objective, lower, upper)
        assert holds(self.proof(5).objective, 1 / 4)

    def test_the_other_rows_pay_for_that_change(self):
        error = self.noise + self.change * math.sqrt(1 + ERROR)
        spent = 4 + 2 * (1 - self.alpha + error)
        self.proof(spent + 1e-5).check()
        with refused("breaks a constraint"):
            self.proof(spent - 1e-5)


def test_a_budget_is_priced_at_the_largest_multiplier():
    """An exact kernel needs no room for the row with both labels."""
    problem = svmqp.SlackBudget([[-1], [1], [0], [0], [5]], [0, 1, 0, 1, 1], budget=3)
    proof = proof_from(problem, "1/4 1/4 1/4 1/4 0")
    assert proof.exact.objective == Fraction(1, 8)


def test_nu_prices_both_offsets():
    """w = 3/2 puts the classes at −3/2 and 3, so ρ = 9/4 and b = −3/4."""
    proof = proof_from(svmqp.NuClassification([[-1], [2]], [0, 1], nu=0.5), "1/2 1/2")
    assert proof.exact.objective == Fraction(9, 8) - Fraction(9, 4)
    assert proof.b == (Fraction(-3, 4),) * 2
    assert proof.decision == ((Fraction(-9, 4),) * 2, (Fraction(9, 4),) * 2)


def test_offsets_that_would_make_rho_negative_widen_the_bounds():
    """With w = ½, the offsets alone are best at 0 and −3/2, which is ρ = −¾. So ρ is kept at 0."""
    problem = svmqp.NuClassification([[3], [1], [0], [5]], [0, 0, 1, 1], nu=0.25)
    proof = proof_from(problem, "1/4 1/4 1/5 3/10")
    b, crossing, lower, upper = -3 / 4, 3 / 2, -1 / 8, 1 / 8 + 3 / 4 + 3 / 4
    drift = crossing + 5 * math.sqrt(2 * (upper - lower))
    assert_spans(proof.objective, lower, upper)
    assert_around(proof.b_interval, [b, b], drift)
    assert_around(proof.decision, [b + x / 2 for x in (3, 1, 0, 5)], 2 * drift)


def declared(objective, **constraints):
    program = svmqp.minimize(objective, **constraints)
    return SimpleNamespace(program=lambda: program)


def test_a_level_that_costs_more_than_it_saves_is_refused():
    def proof(price):
        w, b = svmqp.Function("w"), svmqp.Variable("b")
        xi, level = svmqp.Variable("xi", 2, nonneg=True), svmqp.Variable("e", nonneg=True)
        margin = [1, -1] * (w([[0], [0]]) + b) + level >= [2, -1] - xi
        problem = declared(svmqp.sum_squares(w) / 2 + xi.sum() + price * level, alpha=margin)
        return proof_from(problem, [price / 2] * 2)

    assert (proof(1).exact.objective, proof(1).exact.b) == fractions("1/2 3/2")
    with refused("costs more"):
        proof(2)


@pytest.mark.parametrize("loss", ["hard", "plain", "squared", "none"])
def test_rows_of_one_sign_leave_b_open_on_one_side(loss):
    w, b, xi = svmqp.Function("w"), svmqp.Variable("b"), svmqp.Variable("xi", 2, nonneg=True)
    cost = {"plain": xi.sum(), "squared": svmqp.sum_squares(xi)}.get(loss, 0)
    margin = w([[1], [2]]) - b >= [3, 1] - xi * (loss != "hard")
    proof = proof_from(declared(svmqp.sum_squares(w) / 2 + cost, alpha=margin), "0 0")
    assert proof.objective == (0, 0)
    assert proof.b == (-math.inf if loss == "none" else 3, math.inf)


@pytest.mark.parametrize("side", [1, -1])
def test_b_may_have_only_one_end(side):
    """At the largest ν, the margin may move past the smaller class's row at no cost."""
    problem = svmqp.NuClassification([[0], [1], [2], [5]], [-side] * 3 + [side], nu=0.5)
    proof = proof_from(problem, "0 0 1 1")
    assert proof.b_interval[::side] == ((-side * math.inf,) * 2, (-side * 9,) * 2)
    assert proof.exact.b == -side * 9


def test_b_may_have_no_end():
    proof = proof_from(svmqp.NuClassification([[0], [1]], [0, 1], nu=1), "1 1")
    assert (proof.b, proof.exact.b) == ((-math.inf, math.inf), 0)


def test_exact_optimum_of_a_regression():
    """The line touches the tube's edges at the first two rows, and the last is inside it."""
    problem = svmqp.EpsilonSVR([[0], [2], [1]], [1, 5, 3], C=1, epsilon=0.5)
    proof = proof_from(problem, "0 3/4 0 3/4 0 0")
    exact = proof.exact
    assert (exact.objective, *exact.w, exact.b) == fractions("9/8 3/2 3/2")
    assert (exact.alpha, exact.alpha_star) == (fractions("0 3/4 0"), fractions("3/4 0 0"))
    assert (proof.violating, proof.on_margin, proof.satisfied) == ((), (0, 1), (2,))


def test_exact_optimum_with_an_interval_of_intercepts():
    problem = svmqp.KernelDual([[0], [2]], [0, 1], C=0.125, kernel=svmqp.Polynomial(1, 1, 0))
    exact = proof_from(problem, "1/8 1/8").exact
    assert (*exact.b_interval, exact.b) == fractions("-1 1/2 -1/4")
    assert (exact.w, exact.alpha_star) == (None, None)


def test_a_row_is_placed_only_beyond_the_error_in_f():
    """The rows without weight leave w = 1 optimal. Here w is 0.1% more, and the last has f = 1."""
    rows = [[-1], [1], [0.5], [0.9], [1.1], [1.5], [1]]
    problem = svmqp.KernelDual(
        rows, [0] + [1] * 6, intercept="none", sample_weight=[1, 1, 0, 0, 0, 0, 0]
    )
    exact = proof_from(problem, "1/2 1/2 0 0 0 0 0")
    assert (exact.violating, exact.on_margin, exact.satisfied) == ((2, 3), (0, 1, 6), (4, 5))
    problem = replace(problem, X=[*rows[:-1], [1 - 2**-7]])
    loose = proof_from(problem, "64/127 64/127 0 0 0 0 0")
    assert (loose.violating, loose.on_margin, loose.satisfied) == ((2,), (), (5,))


def test_nothing_is_claimed_where_the_kernel_is_indefinite():
    K = np.array([[1, 0, 3], [0, 1, -3], [3, -3, 1]])
    problem = svmqp.KernelDual(K, [0, 1, 1], kernel=svmqp.Precomputed(), sample_weight=[1, 1, 0])
    proof = proof_from(problem, "1 1 0")
    assert proof.decision == ((-1, -1), (1, 1), None)
    assert (proof.violating, proof.on_margin, proof.satisfied) == ((), (0, 1), ())


# The parts.

ROWS, WEIGHTS = [[0], [1], [2], [3]], [1, 2, 3, 0]


@pytest.mark.parametrize(
    "problem",
    [
        svmqp.KernelDual(ROWS, [0, 1, 1, 0], C=2, sample_weight=WEIGHTS),
        svmqp.KernelDual(ROWS, [0, 0, 1, 1], C=0.125, sample_weight=WEIGHTS),
        svmqp.KernelDual(ROWS, [0, 1, 0, 1], C=2, loss="squared", sample_weight=WEIGHTS),
        svmqp.EpsilonSVR(ROWS, [1, 0, 2, 9], epsilon=1, loss="squared", sample_weight=WEIGHTS),
        svmqp.NuRegression(ROWS, [1, 0, 2, 9], nu=0.75, sample_weight=WEIGHTS),
        svmqp.OneClass(ROWS, nu=0.5, sample_weight=WEIGHTS),
    ],
    ids=["plain", "flat", "squared", "tube", "nu", "one-class"],
)
def test_optimal_offsets_are_where_the_cost_is_least(problem):
    statement, step = restate(problem), fmpq(1, 10**6)
    power = 2 if statement.loss == "squared" else 1

    def cost(values, group, offset):
        members = [c for c in statement.constraints if c.group == group]
        slacks = [(c, max(c.target - c.sign * (values[c.row] + offset), 0)) for c in members]
        return statement.totals[group] * offset + sum(c.price * s**power for c, s in slacks)

    groups = range(len(statement.totals))
    for group, values in itertools.product(groups, itertools.product([-3, 0, 2], repeat=4)):
        low, high = checker.optimal_offsets(statement, values, group)
        below, *least, above = (
            cost(values, group, c) for c in (low - step, low, high, high + step)
        )
        assert below > least[0] == least[1] < above


def test_optimal_offsets_of_a_hard_margin_keep_every_row_clear():
    """All but the last, which has no weight."""
    problem = svmqp.KernelDual(
        [*ROWS, [4]], [0, 0, 1, 1, 1], C=math.inf, sample_weight=[1] * 4 + [0]
    )
    assert checker.optimal_offsets(restate(problem), [-7, -4, 3, 5, 0], 0) == [-2, 3]


NUMBERS = [fmpq(p, q) * fmpq(2) ** k for p, q in [(1, 1), (2, 3), (7, 5)] for k in (-301, 0, 1, 80)]
#: Just above a square, where rounding down at any step would show.
NUMBERS.append(1 + fmpq(1, 2**100))


def test_roots_are_rounded_up_and_not_by_much():
    assert checker.root(fmpq(0)) == 0
    for x in NUMBERS:
        assert x <= checker.root(x) ** 2 <= x * fmpq(1001, 1000)


def test_intervals_are_rounded_outward_and_not_by_much():
    for x, error in itertools.product([fmpq(1, 3), fmpq(-22, 7)], [fmpq(0), *NUMBERS]):
        low, high = checker.around(x, error)
        low, high, x, error = as_fraction((low, high, x, error))
        assert error <= x - low <= error * Fraction(1001, 1000)
        assert error <= high - x <= error * Fraction(1001, 1000)
