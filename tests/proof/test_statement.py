"""The checker restates each formulation as the problem that it is."""

import math
from fractions import Fraction

import pytest

import svmqp
from svmqp.analysis.proof.checker import fraction
from svmqp.analysis.proof.statement import restate
from tests.proof.evidence import refused

X, LABELS, TARGETS, WEIGHTS = [[0], [1]], ["yes", "no"], [2, -5], [3, 4]
#: A constraint is (row, sign, target, price, group).
UNIT_MARGIN = [(0, 1, 1, 1, 0), (1, -1, 1, 1, 0)]
WEIGHTED_MARGIN = [(0, 1, 1, 6, 0), (1, -1, 1, 8, 0)]
#: What a statement has unless its case says otherwise.
USUAL = {"loss": "plain", "totals": [0], "budget": None, "bias": 0}

CASES = {
    "C": (
        svmqp.KernelDual(X, LABELS, C=2, sample_weight=WEIGHTS),
        {"constraints": WEIGHTED_MARGIN},
    ),
    "penalised intercept": (
        svmqp.PenalizedPrimal(
            X, LABELS, C=1, loss="squared", intercept="penalised", intercept_scaling=3
        ),
        {"constraints": UNIT_MARGIN, "loss": "squared", "totals": [], "bias": 3},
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


@pytest.mark.parametrize(
    ("name", "module"), [("KernelDual", "elsewhere"), ("Another", svmqp.KernelDual.__module__)]
)
def test_a_subclass_may_mean_another_problem(name, module):
    subclass = type(name, (svmqp.KernelDual,), {"__module__": module})
    with refused("own eight formulations"):
        restate(subclass(X, LABELS))
