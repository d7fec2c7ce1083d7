"""The checker for declared programs, on evidence whose bounds are worked out by hand."""

from fractions import Fraction
from math import sqrt

import numpy as np
import pytest

import svmqp
from svmqp.analysis.proof import checker, exact
from svmqp.analysis.proof.checker import Rejected
from tests.proof.evidence import function_of

HAIR = Fraction(1, 2**80)
#: The error in a Gaussian kernel's values at 4 bits.
ETA = 1 / 8


def numbers(values):
    return exact.rationals(list(map(Fraction, values)))


def part_of(X, S, r=1, g=None, outputs=1, kernel=None):
    """A function, with its coefficients in the constraints and in the objective."""
    return function_of(X, kernel, r, outputs), S, g or [0] * len(S[0])


def form_of(*parts, R=(), c=(), E=(), t=(), nonneg=(), equal=(), constant=0):
    """``nonneg`` and ``equal`` list places."""
    rows = np.hstack([np.reshape(E, (len(t), len(c))), *(S for _, S, _ in parts)]).tolist()
    constraints = [
        checker.Constraint({k: x for k, x in enumerate(numbers(row)) if x}, side, i in equal)
        for i, (row, side) in enumerate(zip(rows, numbers(t), strict=True))
    ]
    prices = numbers([*c, *(x for _, _, g in parts for x in g)])
    signs, functions = [k in nonneg for k in range(len(c))], [function for function, _, _ in parts]
    return checker.Program(functions, signs, numbers(R), prices, *numbers([constant]), constraints)


def claims(form, alpha=(), z=(), u=(), sigma=0):
    """``u`` has a list for each function."""
    bits = 0 if all(function.kernel.is_rational for function in form.functions) else 4
    flat = [x for coefficients in u for x in coefficients]
    evidence = checker.Evidence(bits, *map(numbers, (alpha, z, flat)), *numbers([sigma]))
    return {k: exact.fractions(x) for k, x in checker.conclude("optimum", form, evidence).items()}


def bounds(form, *numbers, **named):
    return tuple(map(float, claims(form, *numbers, **named)["objective"]))


def nearly(value):
    """Roots and bounds are rounded outward in their 16th bit."""
    return pytest.approx(value, rel=2e-4, abs=2e-4)


def gaussian(S, rows=1, **settings):
    """Its rows are so far apart that K is computed as I."""
    return part_of([[9 * row] for row in range(rows)], S, kernel=svmqp.RBF(1), **settings)


#: Minimise 7 + w² + 2z₀² + z₁ + 3z₂, where 2w ≥ 4, z₀ = −1, z₁ ≥ 5, and z₂ ≥ 0.
PLAIN = form_of(
    part_of([[2]], [[1], [0], [0]], r=2.0),
    R=[4, 0, 0],
    c=[0, 1, 3],
    E=[[0, 0, 0], [1, 0, 0], [0, 1, 0]],
    t=[4, -1, 5],
    nonneg=[2],
    equal=[1],
    constant=7.0,
)
BEST = {"alpha": [2, -4, 1], "z": [-1, 5, 0], "u": [[1]]}


def test_the_optimum_is_proven_exactly():
    assert claims(PLAIN, **BEST) == {"objective": (18, 18), "w_error": 0}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"alpha": [2, -4]}, "one multiplier per"),
        ({"alpha": [2, -4, 1, 0]}, "one multiplier per"),
        ({"z": [-1, 5], "u": [[0, 1]]}, "does not fit"),
        ({"z": [-1, 5, 0, 1], "u": []}, "does not fit"),
        ({"z": [-1, 5, 0, 0]}, "does not fit"),
        ({"u": []}, "does not fit"),
        ({"u": [[1, 0]]}, "does not fit"),
        ({"alpha": [-HAIR, -4, 1]}, "a multiplier is negative"),
        ({"alpha": [2, -4, 1 + HAIR]}, "the dual's constraints"),
        ({"alpha": [2, -4, 1 - HAIR]}, "the dual's constraints"),
        ({"z": [-1 + HAIR, 5, 0]}, "too nearly dependent"),
        ({"z": [-1 - HAIR, 5, 0], "sigma": -1}, "too nearly dependent"),
        ({"z": [-1 - HAIR, 5, 0], "sigma": 1 + HAIR}, "too nearly dependent"),
        ({"z": [-1, 5, -HAIR]}, "a variable is negative"),
        ({"z": [-1, 5 - HAIR, 0]}, "breaks a constraint"),
        ({"u": [[1 - HAIR]]}, "breaks a constraint"),
    ],
)
def test_each_requirement_fails_alone(change, fault):
    with pytest.raises(Rejected, match=fault):
        claims(PLAIN, **BEST | change)


def test_the_number_of_equalities_is_limited(monkeypatch):
    form = form_of(R=[1] * 3, c=[0] * 3, E=np.eye(3), t=[1] * 3, equal=[0, 1, 2])
    monkeypatch.setattr(checker, "MAX_KERNEL_VALUES", 9)
    assert bounds(form, [0] * 3, [0] * 3, sigma=1)[0] == nearly(0)
    monkeypatch.setattr(checker, "MAX_KERNEL_VALUES", 8)
    with pytest.raises(Rejected, match="too many equalities"):
        claims(form, [0] * 3, [0] * 3, sigma=1)


def test_a_multiplier_may_not_pass_the_price_of_a_signed_variable():
    form = form_of(R=[0], c=[3], E=[1], t=[2], nonneg=[0])
    assert claims(form, [3], [2]) == {"objective": (6, 6), "w_error": 0}
    assert bounds(form, [0], [2]) == nearly((0, 6))
    with pytest.raises(Rejected, match="the dual's constraints"):
        claims(form, [3 + HAIR], [2])


@pytest.mark.parametrize(
    ("X", "kernel"),
    [
        pytest.param([[-1, -2], [-2, -1]], svmqp.Precomputed(), id="only where the sum is 0"),
        pytest.param([[2], [0]], svmqp.Polynomial(1, gamma=1, coef0=-1), id="only on the used row"),
    ],
)
def test_a_kernel_must_be_positive_on_every_row(X, kernel):
    form = form_of(part_of(X, [[1, 0]], kernel=kernel), t=[0])
    with pytest.raises(Rejected, match="positive semidefinite"):
        claims(form, [0], u=[[0, 0]])


def test_the_multipliers_w_balances_the_objectives_own_term():
    """Minimise ½w² + 3w where −2w ≥ 10. At α = 1, w is −2 − 3."""
    form = form_of(part_of([[1]], [[-2]], g=[3]), t=[10])
    assert claims(form, [1], u=[[-5]]) == {"objective": (-2.5, -2.5), "w_error": 0}


def test_w_error_is_that_of_the_least_penalised_function():
    form = form_of(part_of([[1]], [[1]], r=8.0), part_of([[1]], [[0]], r=0.5), t=[0])
    found = claims(form, [0], u=[[3], [0]])
    assert float(found["w_error"]) == nearly(sqrt(2 * 36 / 0.5))


def test_both_bounds_allow_for_the_error_in_the_kernel():
    """The multiplier's u is (−1, 2) and the point's is (−3, 2), so f errs by 5η there."""
    form = form_of(gaussian([[-1, 0]], rows=2, r=2.0, g=[0, -4]), t=[1])
    lower, upper = 2 - (5 + 9 * ETA), (13 + 25 * ETA) - 8 + 4 * 5 * ETA
    assert bounds(form, [2], u=[[-3, 2]]) == nearly((lower, upper))


def test_each_output_has_an_error_of_its_own():
    """The outputs' u are (1, 3) and (−2, 0)."""
    form = form_of(gaussian([[0, 0, 0, 0]], rows=2, outputs=2), t=[0])
    assert bounds(form, [0], u=[[1, -2, 3, 0]]) == nearly((0, (14 + (16 + 4) * ETA) / 2))


def test_a_constraint_must_hold_whatever_the_error_in_the_kernel():
    form = form_of(gaussian([[-2]]), t=[2 * (1 - ETA)])
    assert bounds(form, [0], u=[[-1]]) == nearly((0, (1 + ETA) / 2))
    with pytest.raises(Rejected, match="breaks a constraint"):
        claims(form, [0], u=[[-1 + HAIR]])


@pytest.mark.parametrize("miss", [-1, 1])
def test_the_objective_allows_for_the_move_that_meets_the_equalities(miss):
    """With σ = ¼, w and z₀ move by twice the miss and the error in f. z₁ stays."""
    part = gaussian([[1]], r=4.0, g=[-3])
    form = form_of(part, R=[6, 2], c=[-5, 1], E=[-1, 0], t=[5 - miss], equal=[0])
    move = 2 * (1 + 2 * ETA)
    of_z = 5 * (3 + move) + 3 * (3 + move) ** 2 + 1 + 1
    of_w = -3 * 2 + 3 * (2 * ETA + move * sqrt(1 + ETA)) + 2 * (2 * sqrt(1 + ETA) + move) ** 2
    assert bounds(form, [0], [-3, 1], [[2]], sigma=0.25)[1] == nearly(of_z + of_w)


@pytest.mark.parametrize(
    ("z", "t", "fault"),
    [(1.01, -8.1, None), (0.99, -8.1, "a variable is negative"), (1.01, -8, "breaks a constraint")],
)
def test_signs_and_constraints_must_outlast_the_move(z, t, fault):
    """The move is 1. It may take 2 from −2z, and 4 from −2f(2), where f is 0."""
    part = part_of([[2]], [[0], [-2]])
    form = form_of(part, R=[0], c=[0], E=[1, -2], t=[z + 1, t], nonneg=[0], equal=[0])
    if fault:
        with pytest.raises(Rejected, match=fault):
            claims(form, [0, 0], [z], [[0]], sigma=1)
    else:
        assert bounds(form, [0, 0], [z], [[0]], sigma=1) == nearly((0, 0.5))


@pytest.mark.parametrize(
    ("form", "least"),
    [
        (form_of(R=[1, 1], c=[0, 0], E=[[2, 1], [1, 2]], t=[1, 1], equal=[0, 1]), 1),
        (form_of(part_of([[0.5]], [[3]]), R=[1], c=[0], E=[2], t=[1], equal=[0]), 9 / 4 + 4),
        (form_of(part_of([[1], [3]], [[0, 1, 2, 0]], outputs=2), t=[1], equal=[0]), 1 + 36),
        (form_of(part_of([[1]], [[0, 3]], outputs=2), t=[1], equal=[0]), 9),
        (form_of(gaussian([[2, -1]], rows=2), t=[1], equal=[0]), 5 - 9 * ETA),
        (form_of(gaussian([[2]]), R=[1], c=[0], E=[3], t=[1], equal=[0]), 13 - 4 * ETA),
    ],
    ids=["variables", "both", "outputs", "one output", "inexact", "inexact beside a variable"],
)
def test_sigma_may_reach_the_least_eigenvalue_and_no_further(form, least):
    zeros = [0] * len(form.constraints), [0] * len(form.R), [[0] * (len(form.c) - len(form.R))]
    move = sqrt(len(form.constraints) / least)
    moved = len(form.R) + sum(function.outputs for function in form.functions)
    assert bounds(form, *zeros, sigma=least) == nearly((0, moved * move**2 / 2))
    with pytest.raises(Rejected, match="too nearly dependent"):
        claims(form, *zeros, sigma=Fraction(least) + HAIR)
