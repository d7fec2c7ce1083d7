"""Proofs for declared programs, against known optima and against the eight formulations' own."""

from dataclasses import replace
from fractions import Fraction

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
def test_two_checkers_bound_the_same_optimum(problem):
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


def test_what_cannot_be_proven_says_why():
    f = (w := Function("w", RBF(1)))([[0]])
    with pytest.raises(svmqp.ProofError, match="as one equality"):
        minimize(sum_squares(w), low=f >= 1, high=f <= 1).solve().prove()
    v = Function("v", lambda A, B: A @ B.T)
    with pytest.raises(svmqp.ProofError, match="exact values of the kernel"):
        minimize(sum_squares(v), alpha=v([[1]]) >= 1).solve().prove()
