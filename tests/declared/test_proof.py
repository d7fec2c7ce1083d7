"""Proofs for declared programs, against known optima and against the eight formulations' own."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import svmqp
from svmqp import RBF, Function, Variable, minimize, sum_squares
from svmqp.testing.strategies import INTERCEPTS, problems
from tests.core.support import solved
from tests.declared.literature import each_case


@each_case
def test_the_literature_is_proven(declare, kernel, value):
    proof = declare(kernel).solve().prove()
    low, high = proof.objective
    assert float(low) == pytest.approx(value, rel=1e-10)
    assert (high - low) / low < 1e-20
    assert proof.w_error < 1e-10


@given(
    problems(
        ["KernelDual", "PenalizedPrimal"],
        ["Linear", "Polynomial", "RBF"],
        intercepts=INTERCEPTS,
        weighted=False,
    )
)
def test_two_searches_bound_the_same_optimum(problem):
    own, declared = solved(problem).prove(), problem.program().solve().prove()
    assert max(own.objective[0], declared.objective[0]) <= min(
        own.objective[1], declared.objective[1]
    )


def test_interpolation_is_proven_although_no_rounded_point_is_feasible():
    w = Function("w", RBF(1))
    proof = minimize(sum_squares(w), alpha=w([[0], [1], [3]]) == [1, -1, 2]).solve().prove()
    assert 0 < proof.objective[1] - proof.objective[0] < 1e-20
    proof.check()
    with pytest.raises(svmqp.ProofError, match="objective is not"):
        replace(proof, objective=(proof.objective[1],) * 2).check()


def test_a_tie_that_rounding_breaks_is_settled_exactly():
    x = Variable("x")
    low, high = minimize(x, first=x >= 0.1, second=10 * x >= 1).solve().prove().objective
    assert Fraction(1, 10) < low <= Fraction(0.1) <= high


def test_floats_are_no_evidence():
    x = Variable("x")
    proof = minimize(x, alpha=x >= 1).solve().prove()
    assert proof.multipliers == {"alpha": (1,)}
    with pytest.raises(svmqp.ProofError, match="not in fractions"):
        replace(proof, evidence=proof.evidence._replace(z=(1.0,))).check()


def with_two_intercepts(kernel, intercept):
    """A soft margin with rows scaled by s, and its second intercept c."""
    random = np.random.default_rng(0)
    X, s = random.normal(size=(12, 2)), random.choice([-1, 1], 12) * random.uniform(0.5, 2, 12)
    w, xi = Function("w", kernel), Variable("xi", 12, nonneg=True)
    margin = s * w(X) + intercept(s, Variable("b"), Variable("c"))
    return minimize(sum_squares(w) / 2 + xi.sum(), alpha=margin >= 1 - xi).solve()


@pytest.mark.parametrize("kernel", [svmqp.Linear(), RBF(0.5)], ids=repr)
@pytest.mark.parametrize("factor", [2, 0.3, 1 / 7])
def test_collinear_variables_stay_collinear(kernel, factor):
    single = with_two_intercepts(kernel, lambda s, b, c: s * b)
    proof = with_two_intercepts(kernel, lambda s, b, c: s * (b + factor * c)).prove()
    assert [float(x) for x in proof.objective] == pytest.approx([single.objective] * 2, rel=1e-12)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), RBF(0.5)], ids=repr)
def test_variables_that_were_rounded_out_of_line_are_refused(kernel):
    """NumPy rounds 0.3·s, and a c near 1e16 could use the difference as one more feature."""
    solution = with_two_intercepts(kernel, lambda s, b, c: s * b + (0.3 * s) * c)
    with pytest.raises(svmqp.ProofError, match="last digits of its data"):
        solution.prove()


def test_what_cannot_be_proven_says_why():
    f = (w := Function("w", RBF(1)))([[0]])
    with pytest.raises(svmqp.ProofError, match="as one equality"):
        minimize(sum_squares(w), low=f >= 1, high=f <= 1).solve().prove()
    v = Function("v", lambda A, B: A @ B.T)
    with pytest.raises(svmqp.ProofError, match="exact values of the kernel"):
        minimize(sum_squares(v), alpha=v([[1]]) >= 1).solve().prove()
