"""The checker for declared programs, on evidence whose bounds are worked out by hand."""

from dataclasses import replace
from fractions import Fraction
from math import sqrt

import pytest
from flint import fmpq

import svmqp
from svmqp.analysis.proof import declared
from svmqp.analysis.proof.declared import Evidence, ExactForm, ProgramProof, conclude
from svmqp.analysis.proof.numbers import ProofError
from svmqp.program.form import Block
from tests.declared.test_conditions import form_of, part_of

HAIR = Fraction(1, 2**80)
#: The error in a Gaussian kernel's values at 4 bits.
ETA = 1 / 8


@pytest.fixture(autouse=True)
def coarse_kernel(monkeypatch):
    monkeypatch.setattr(declared, "BITS", 4)


def evidence(alpha=(), z=(), u=(), sigma=0):
    alpha, z, *u = (tuple(map(Fraction, numbers)) for numbers in (alpha, z, *u))
    return Evidence(alpha, z, tuple(u), Fraction(sigma))


def claims(form, *numbers, **named):
    return conclude(ExactForm(form), evidence(*numbers, **named))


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
        ({"alpha": [2, -4]}, "does not fit"),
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
    with pytest.raises(ProofError, match=fault):
        claims(PLAIN, **BEST | change)


@pytest.mark.parametrize("change", [{"alpha": (2.0, -4, 1)}, {"u": ((1.0,),)}, {"sigma": 0.5}])
def test_floats_are_no_evidence(change):
    with pytest.raises(ProofError, match="not in fractions"):
        conclude(ExactForm(PLAIN), replace(evidence(**BEST), **change))


def test_a_multiplier_may_not_pass_the_price_of_a_signed_variable():
    form = form_of(R=[0], c=[3], E=[1], t=[2], nonneg=[0])
    assert claims(form, [3], [2]) == {"objective": (6, 6), "w_error": 0}
    assert bounds(form, [0], [2]) == nearly((0, 6))
    with pytest.raises(ProofError, match="the dual's constraints"):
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
    with pytest.raises(ProofError, match="positive semidefinite"):
        ExactForm(form)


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
    form = form_of(gaussian([[0, 0, 0, 0]], rows=2, shape=(2,)), t=[0])
    assert bounds(form, [0], u=[[1, -2, 3, 0]]) == nearly((0, (14 + (16 + 4) * ETA) / 2))


def test_a_constraint_must_hold_whatever_the_error_in_the_kernel():
    form = form_of(gaussian([[-2]]), t=[2 * (1 - ETA)])
    assert bounds(form, [0], u=[[-1]]) == nearly((0, (1 + ETA) / 2))
    with pytest.raises(ProofError, match="breaks a constraint"):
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
        with pytest.raises(ProofError, match=fault):
            claims(form, [0, 0], [z], [[0]], sigma=1)
    else:
        assert bounds(form, [0, 0], [z], [[0]], sigma=1) == nearly((0, 0.5))


def test_the_move_is_rounded_up():
    assert 2 - fmpq(1, 1000) < declared._root_from_below(fmpq(2)) ** 2 <= 2


@pytest.mark.parametrize(
    ("form", "least"),
    [
        (form_of(R=[1, 1], c=[0, 0], E=[[2, 1], [1, 2]], t=[1, 1], equal=[0, 1]), 1),
        (form_of(part_of([[0.5]], [[3]]), R=[1], c=[0], E=[2], t=[1], equal=[0]), 9 / 4 + 4),
        (form_of(part_of([[1], [3]], [[0, 1, 2, 0]], shape=(2,)), t=[1], equal=[0]), 1 + 36),
        (form_of(part_of([[1]], [[0, 3]], shape=(2,)), t=[1], equal=[0]), 9),
        (form_of(gaussian([[2, -1]], rows=2), t=[1], equal=[0]), 5 - 9 * ETA),
    ],
    ids=["variables", "both", "outputs", "one output", "inexact"],
)
def test_sigma_may_reach_the_least_eigenvalue_and_no_further(form, least):
    zeros = [0] * len(form.t), [0] * len(form.c), [[0] * len(part.g) for part in form.parts]
    move = len(form.t) / sqrt(least)
    moved = len(form.c) + len(form.parts)
    assert bounds(form, *zeros, sigma=least) == nearly((0, moved * move**2 / 2))
    with pytest.raises(ProofError, match="too nearly dependent"):
        claims(form, *zeros, sigma=Fraction(least) + HAIR)


@pytest.mark.parametrize(
    "change", [{"objective": (17, 17)}, {"objective": (19, 19)}, {"w_error": -HAIR}]
)
def test_a_claim_must_be_what_the_evidence_gives(change):
    form = replace(PLAIN, constraints={"last": Block(slice(1, 3), (2,))})
    proof = ProgramProof(form, evidence(**BEST), (18, 18), 0)
    proof.check()
    assert proof.multipliers == {"last": (-4, 1)}
    with pytest.raises(ProofError, match=f"{next(iter(change))} is not what the evidence gives"):
        replace(proof, **change).check()
