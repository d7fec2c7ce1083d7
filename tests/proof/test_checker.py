"""The checker accepts nothing false, whatever it is shown."""

import math
from dataclasses import fields, replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmqp
from svmqp.analysis.proof import Proof, ProofError, prove_not_separable
from svmqp.testing import corpus
from tests.proof.evidence import proof_from

NAMES = [
    "nine-points",
    "b-interval-line",
    "xor-rbf",
    "svr-three-points",
    "svr-wave-poly",
    "margin-xor-poly",
    "budget-C-interval",
    "nu-all-bounded",
    "nu-svr-plane-linear",
    "one-class-b-interval",
    "row-of-zeros-squared-loss-free-b",
    "row-of-zeros-plain-loss-penalised-b",
]
cases = st.sampled_from(NAMES).map(lambda name: corpus()[name])
nudges = st.builds(
    lambda sign, digits: Fraction(sign, 10**digits), st.sampled_from([1, -1]), st.integers(0, 60)
)


@st.composite
def tampered(draw, value):
    """The value with one number changed, or with one item more or fewer."""
    if isinstance(value, tuple):
        place = draw(st.integers(0, len(value)))
        if place == len(value):
            return draw(st.sampled_from([(*value, 0), value[:-1]][: 1 + bool(value)]))
        return (*value[:place], draw(tampered(value[place])), *value[place + 1 :])
    if isinstance(value, Fraction):
        return value + draw(nudges)
    return value + draw(st.sampled_from([1, -1])) if isinstance(value, int) else Fraction(0)


@pytest.mark.parametrize("part", [field.name for field in fields(Proof)][1:])
@given(case=cases, data=st.data())
def test_tampering_with_any_part_is_rejected(part, case, data):
    changed = data.draw(tampered(getattr(case.proof, part)))
    with pytest.raises(ProofError):
        replace(case.proof, **{part: changed}).check()


@given(case=cases, data=st.data())
def test_a_proof_does_not_hold_for_other_data(case, data):
    X = case.problem.X.copy()
    row = data.draw(st.sampled_from(case.solution.support.tolist()))
    X[row] = np.nextafter(X[row], math.inf) + 1e-30
    with pytest.raises(ProofError):
        replace(case.proof, problem=replace(case.problem, X=X)).check()


@pytest.mark.parametrize(
    "change",
    [
        {"C": math.nextafter(1, 2)},
        {"kernel": svmqp.RBF(math.nextafter(0.5, 1))},
        {"loss": "squared"},
        {"intercept": "none"},
        {"y": -corpus()["overlap-rbf"].problem.y},
        {"sample_weight": np.full(30, 2.0)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_proof_does_not_hold_for_other_settings(change):
    case = corpus()["overlap-rbf"]
    with pytest.raises(ProofError):
        replace(case.proof, problem=replace(case.problem, **change)).check()


@given(st.data())
def test_tampering_with_inseparability_is_rejected(data):
    proof = prove_not_separable(svmqp.MaximalMargin([[0], [1], [3], [7]], [1, -1, 1, 1]))
    step = abs(data.draw(nudges)) / 10
    balanced = tuple(np.array(proof.weights) + step * np.array([-1, 0, 1, 0]))
    for weights in (data.draw(tampered(proof.weights)), balanced, (0, 0, 0, 0)):
        with pytest.raises(ProofError):
            replace(proof, weights=weights).check()


SOFT = [
    "overlap-linear",
    "overlap-rbf",
    "b-interval-overlap",
    "svr-plane-linear",
    "nu-overlap-linear",
    "nu-svr-plane-linear",
    "one-class-poly",
    "overlap-linear-squared-loss-free-b",
    "overlap-linear-plain-loss-penalised-b",
]


@pytest.mark.parametrize("name", SOFT)
@given(seed=st.integers(0, 100), digits=st.integers(0, 8))
def test_claims_from_multipliers_that_are_not_optimal_are_still_true(name, seed, digits):
    """Mixing with a shuffle among like constraints keeps the multipliers feasible."""
    truth, problem = corpus()[name].proof, corpus()[name].problem
    alpha, sides = np.array(truth.multipliers), problem.sides.ravel()
    shuffled, share = alpha.copy(), Fraction(1, 10**digits)
    for sign in (1, -1):
        shuffled[sides == sign] = np.random.default_rng(seed).permutation(alpha[sides == sign])
    loose = proof_from(problem, (1 - share) * alpha + share * shuffled, min(truth.bits, 24))

    def bounds(proof):
        return [proof.objective, *proof.b_interval, *proof.decision, *(proof.w or ())]

    for (low, high), (true_low, true_high) in zip(bounds(loose), bounds(truth), strict=True):
        assert low <= true_low <= true_high <= high
    assert set(loose.violating) <= set(truth.violating)
    assert set(loose.satisfied) <= set(truth.satisfied)
