"""The checker restates each formulation as the problem that it is."""

import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

import svmqp
from svmqp import Function, Variable, minimize, sum_squares
from svmqp.analysis.proof import checker
from svmqp.analysis.proof.exact import fractions as fraction
from tests.proof.evidence import program_of, refused, restate

X, LABELS, TARGETS, WEIGHTS = [[0], [1]], ["yes", "no"], [2, -5], [3, 4]
#: A constraint is (row, sign, target, price, group).
UNIT_MARGIN = [(0, 1, 1, 1, 0), (1, -1, 1, 1, 0)]
WEIGHTED_MARGIN = [(0, 1, 1, 6, 0), (1, -1, 1, 8, 0)]
#: What a statement has unless its case says otherwise.
USUAL = {"loss": "plain", "totals": [0], "budget": None, "bias_squared": 0}

CASES = {
    "C": (
        svmqp.KernelDual(X, LABELS, C=2, sample_weight=WEIGHTS),
        {"constraints": WEIGHTED_MARGIN},
    ),
    "penalised intercept": (
        svmqp.PenalizedPrimal(
            X, LABELS, C=1, loss="squared", intercept="penalised", intercept_scaling=3
        ),
        {"constraints": UNIT_MARGIN, "loss": "squared", "totals": [], "bias_squared": 9},
    ),
    "no intercept": (
        svmqp.KernelDual(X, LABELS, C=1, intercept="none"),
        {"constraints": UNIT_MARGIN, "totals": []},
    ),
    "infinite C": (
        svmqp.KernelDual(X, LABELS, C=math.inf),
        {"constraints": UNIT_MARGIN, "loss": "hard"},
    ),
    "maximal margin": (
        svmqp.MaximalMargin(X, LABELS),
        {"constraints": UNIT_MARGIN, "loss": "hard"},
    ),
    "budget": (
        svmqp.SlackBudget(X, LABELS, budget=0.5),
        {"constraints": UNIT_MARGIN, "budget": 0.5},
    ),
    "no budget": (
        svmqp.SlackBudget(X, LABELS, budget=0),
        {"constraints": UNIT_MARGIN, "loss": "hard"},
    ),
    "nu": (
        svmqp.NuClassification(X, LABELS, nu=0.25, sample_weight=WEIGHTS),
        {"constraints": [(0, 1, 0, 3, 0), (1, -1, 0, 4, 1)], "totals": [7 / 8, -7 / 8]},
    ),
    "one class": (
        svmqp.OneClass(X, nu=0.25, sample_weight=WEIGHTS),
        {"constraints": [(0, 1, 0, 3, 0), (1, 1, 0, 4, 0)], "totals": [7 / 4]},
    ),
    "epsilon regression": (
        svmqp.EpsilonSVR(X, TARGETS, C=2, epsilon=3),
        {"constraints": [(0, 1, -1, 2, 0), (1, 1, -8, 2, 0), (0, -1, -5, 2, 0), (1, -1, 2, 2, 0)]},
    ),
    "nu regression": (
        svmqp.NuRegression(X, TARGETS, C=3, nu=0.25),
        {
            "constraints": [(0, 1, 2, 3, 0), (1, 1, -5, 3, 0), (0, -1, -2, 3, 1), (1, -1, 5, 3, 1)],
            "totals": [3 / 4, -3 / 4],
        },
    ),
}


def exactly(value):
    """The same structure, with Fractions for its numbers."""
    if isinstance(value, list | tuple):
        return [exactly(item) for item in value]
    if isinstance(value, int | float):
        return Fraction(value)
    return value if value is None or isinstance(value, str) else fraction(value)


@pytest.mark.parametrize("name", CASES)
def test_each_formulation(name):
    problem, expected = CASES[name]
    statement = restate(problem)
    for field, value in (USUAL | expected).items():
        assert exactly(getattr(statement, field)) == exactly(value), field


def soft_margin(**changes):
    """A stand-in for a formulation, with some parts of the soft margin's declaration changed."""
    parts = SimpleNamespace(w=Function("w"), b=Variable("b"), xi=Variable("xi", 2, nonneg=True))
    parts.rho, parts.other, parts.signed = (
        Variable("rho", nonneg=True),
        Variable("other"),
        Variable("s", nonneg=True),
    )
    parts.free, parts.f, parts.y = Variable("free", 2), parts.w(X), np.array([1.0, -1.0])
    parts.g = Function("g")
    usual = {
        "norm": lambda v: sum_squares(v.w) / 2,
        "loss": lambda v: v.xi.sum(),
        "alpha": lambda v: v.y * (v.f + v.b) >= 1 - v.xi,
    }
    made = {name: make(parts) for name, make in (usual | changes).items()}
    program = minimize(made.pop("norm") + made.pop("loss"), **made)
    return SimpleNamespace(program=lambda: program)


def test_the_statement_is_read_from_the_declaration_in_exact_numbers():
    problem = soft_margin(
        loss=lambda v: 0.1 * ([0.3, 3] * v.xi).sum() + 5 * v.b,
        alpha=lambda v: v.y * (v.f - v.b) + 0.1 >= 1 - v.xi,
    )
    statement = restate(problem)
    assert exactly(statement.constraints[0]) == [
        0,
        1,
        1 - Fraction(0.1),
        Fraction(0.1) * Fraction(0.3),
        0,
    ]
    assert statement.totals == [-5]


def test_the_level_may_come_before_the_intercept():
    rho, b, xi = Variable("rho", nonneg=True), Variable("b"), Variable("xi", 2, nonneg=True)
    w, y = Function("w"), np.array([1, -1])
    declared = minimize(sum_squares(w) / 2 + xi.sum() - rho, alpha=y * (w(X) + b) >= rho - xi)
    margins = checker.margins_of(program_of(declared))
    assert (margins.level, margins.intercept) == ((0, -1), (1, 1))


def test_the_last_margin_may_be_on_the_first_row():
    problem = soft_margin(loss=lambda v: 0, alpha=lambda v: v.f[::-1] >= 1)
    assert [c.row for c in restate(problem).constraints] == [1, 0]


def test_a_program_needs_a_margin():
    declared = program_of(soft_margin(loss=lambda v: 0, alpha=lambda v: v.f >= 1).program())
    with refused("no problem of margins"):
        checker.margins_of(declared._replace(constraints=[]))


@pytest.mark.parametrize("side", [1, -1])
def test_a_level_is_in_every_margin(side):
    problem = soft_margin(
        loss=lambda v: v.xi.sum() + v.signed + side * v.rho,
        alpha=with_level(-side),
        beta=lambda v: v.f[0] + v.b >= -v.signed,
    )
    with refused("no problem of margins"):
        restate(problem)


def with_level(column):
    return lambda v: v.y * (v.f + v.b) >= column * v.rho - v.xi


OTHERS = {
    "a heavier norm": {"norm": lambda v: sum_squares(v.w)},
    "a constant": {"loss": lambda v: v.xi.sum() + 1.0},
    "a price on f": {"loss": lambda v: v.xi.sum() + v.f.sum()},
    "a price on one f": {"loss": lambda v: v.xi.sum() + v.f[0]},
    "one equality": {
        "alpha": lambda v: v.f[0] >= 1 - v.xi[0],
        "beta": lambda v: v.f[1] == 1 - v.xi[1],
    },
    "twice b in one row": {"alpha": lambda v: v.y * (v.f + [1, 2] * v.b) >= 1 - v.xi},
    "b in the negative row": {"alpha": lambda v: v.y * (v.f + [0, 1] * v.b) >= 1 - v.xi},
    "two losses": {"loss": lambda v: v.xi.sum() + sum_squares(v.xi)},
    "a price on b beside squares": {"loss": lambda v: sum_squares(v.xi) + v.b},
    "an equality": {"alpha": lambda v: v.y * (v.f + v.b) == 1 - v.xi},
    "a steeper row": {"alpha": lambda v: [1, -2] * v.f >= 1 - v.xi},
    "a signed b": {"alpha": lambda v: v.y * (v.f + v.signed) >= 1 - v.xi},
    "twice b": {"alpha": lambda v: v.y * (v.f + 2 * v.b) >= 1 - v.xi},
    "b without y": {"alpha": lambda v: v.y * v.f + v.b >= 1 - v.xi},
    "twice the slack": {"alpha": lambda v: v.y * (v.f + v.b) >= 1 - 2 * v.xi},
    "a price on no slack": {"alpha": lambda v: v.y * (v.f + v.b) >= 1 - [0, 1] * v.xi},
    "negative slack": {"loss": lambda v: 0, "alpha": lambda v: v.y * v.f >= 1 + v.xi},
    "a free slack": {"loss": lambda v: v.free.sum(), "alpha": lambda v: v.y * v.f >= 1 - v.free},
    "a sum in a margin": {"alpha": lambda v: v.y * (v.f + v.b) >= 1 - v.xi.sum()},
    "one more constraint": {"more": lambda v: v.b <= 1},
    "a hard side": {"beta": lambda v: v.y * (v.f + v.b) >= 0},
    "a weighted budget": {"loss": lambda v: 0, "C": lambda v: ([1, 2] * v.xi).sum() <= 1},
    "a cap on each slack": {"loss": lambda v: 0, "C": lambda v: v.xi <= 1},
    "twice rho": {"loss": lambda v: v.xi.sum() - v.rho, "alpha": with_level(2)},
    "rho in one row": {"loss": lambda v: v.xi.sum() - v.rho, "alpha": with_level([1, 0])},
    "a price on b beside rho": {"loss": lambda v: v.xi.sum() - v.rho + v.b, "alpha": with_level(1)},
    "a square of b beside rho": {
        "loss": lambda v: v.xi.sum() - v.rho + sum_squares(v.b) / 2,
        "alpha": with_level(1),
    },
    "no price on rho": {"alpha": with_level(1)},
    "a lighter norm": {"norm": lambda v: sum_squares(v.w) / 4},
    "a flatter row": {"alpha": lambda v: [1, -0.5] * v.f >= 1 - v.xi},
    "an equality the other way": {"alpha": lambda v: 1 - v.xi == v.y * (v.f + v.b)},
    "a budget on some rows": {
        "loss": lambda v: 0,
        "alpha": lambda v: v.y * v.f >= 1 - [0, 1] * v.xi,
        "C": lambda v: v.xi.sum() <= 1,
    },
    "a sum of two unknowns": {"loss": lambda v: (v.xi + v.free).sum()},
    "a square of b beside a level without a price": {
        "loss": lambda v: v.xi.sum() + sum_squares(v.b) / 2,
        "alpha": with_level(1),
    },
    "two functions": {
        "norm": lambda v: (sum_squares(v.w) + sum_squares(v.g)) / 2,
        "beta": lambda v: v.g(X) >= 1 - v.xi,
    },
    "two values in a margin": {"alpha": lambda v: v.f + v.f[::-1] >= 1 - v.xi},
    "no value in a margin": {"alpha": lambda v: [0, 1] * v.f >= 1 - v.xi},
    "no margin": {"loss": lambda v: 0, "alpha": lambda v: 0 * v.f.sum() + v.signed <= 1},
    "two slacks in a margin": {"alpha": lambda v: v.f >= 1 - v.xi - [1, 0] * v.signed},
    "a negative price": {"loss": lambda v: ([1, -0.5] * v.xi).sum()},
    "a price on nothing": {"loss": lambda v: v.xi.sum() + v.signed},
    "a price on a penalised b": {"loss": lambda v: v.xi.sum() + sum_squares(v.b) + v.b},
    "a price on b beside a budget": {"loss": lambda v: v.b, "C": lambda v: v.xi.sum() <= 1},
    "a price and a budget": {"C": lambda v: v.xi.sum() <= 1},
    "squares and a budget": {"loss": lambda v: sum_squares(v.xi), "C": lambda v: v.xi.sum() <= 1},
    "a least total of slack": {"loss": lambda v: 0, "C": lambda v: v.xi.sum() >= 1},
    "a free level": {
        "loss": lambda v: v.xi.sum() - v.other,
        "alpha": lambda v: v.y * (v.f + v.b) >= v.other - v.xi,
    },
    "a square of rho": {
        "loss": lambda v: v.xi.sum() - v.rho + sum_squares(v.rho),
        "alpha": with_level(1),
    },
    "a price against rho": {"loss": lambda v: v.xi.sum() + v.rho, "alpha": with_level(1)},
    "b in one row": {"alpha": lambda v: v.y * (v.f + [1, 0] * v.b) >= 1 - v.xi},
    "three scalars": {"alpha": lambda v: v.y * (v.f + v.b) >= v.rho + v.other - v.xi},
}


@pytest.mark.parametrize("name", OTHERS)
def test_any_other_declaration_is_refused(name):
    with refused("no problem of margins"):
        restate(soft_margin(**OTHERS[name]))
