"""A far row, a row without weight or a wilder target changes no answer, and hides no error."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import svmqp
from svmqp.kernels.precise import PreciseExpansion
from svmqp.testing.strategies import INTERCEPTS, LOSSES, problems
from tests.core.support import assert_same_values, blobs, forms, solved, values
from tests.core.test_certificate import certificate_of

KERNELS = ("Linear", "Polynomial", "RBF")
WEIGHTED = ("KernelDual", "EpsilonSVR", "NuClassification", "NuRegression", "OneClass")
distances = st.sampled_from([1e3, 1e6, 1e9])


def with_row(problem, x, y, weight):
    X = np.vstack([x, problem.X])
    targets = {"y": np.append(y, problem.y)} if hasattr(problem, "y") else {}
    return replace(problem, X=X, sample_weight=np.append(weight, problem.weights), **targets)


@st.composite
def pairs(draw):
    """A solution, and a problem with one odd row that has the same optimum."""
    kind = draw(st.sampled_from(["weightless", "far", "wilder"]))
    names = {"far": ["KernelDual"], "wilder": ["EpsilonSVR"]}.get(kind, WEIGHTED)
    losses = ["plain"] if kind == "wilder" else LOSSES
    solution = solved(draw(problems(names, KERNELS, losses=losses, intercepts=INTERCEPTS)))
    problem, distance = solution.problem, draw(distances)
    x = distance * np.cos(np.arange(problem.X.shape[1]))
    if kind == "weightless":
        y = distance**2 if len(problem.sides) == 2 else getattr(problem, "y", [0])[0]
        return solution, with_row(problem, x, y, 0)
    assume(solution.b_interval[0] == solution.b_interval[1])  # or the odd row may move an end
    if kind == "far":
        assume(abs(solution.decision_function([x])[0]) > 2)
        return solution, with_row(problem, x, solution.predict([x]), 1)
    assume(len(solution.violating))
    y, row = problem.y.copy(), solution.violating[0]
    y[row] += np.sign(y[row] - solution.fitted[row]) * distance**2
    return solution, replace(problem, y=y)


@given(pairs())
def test_an_odd_row_changes_no_answer(pair):
    solution, odd = pair
    assert_same_values(odd.solve().decision_function(solution.problem.X), values(solution))


@given(pairs())
def test_an_odd_row_hides_no_error_from_the_certificate(pair):
    solution, odd = pair
    low, high = solution.b_interval
    assume(np.isfinite(high - low) and odd.intercept == "free")
    best, error = odd.solve().point, high - low + 1e-5 * solution.assessment.unit
    assume(type(odd.solve().function.expansion) is not PreciseExpansion)  # in other coordinates
    assert certificate_of(odd, replace(best, b=best.b + error)).kkt > 1e-7


@given(pairs())
def test_an_odd_row_hides_no_error_from_kkt(pair):
    solution, odd = pair
    assume(hasattr(odd, "C"))
    for form in forms(odd):
        plain, wrong = (
            problem.qp(form).kkt(replace(problem, C=odd.C / 2).solve().qp_point(form)).worst
            for problem in (solution.problem, odd)
        )
        assert wrong > 1e-4 or plain < 1e-2


@pytest.mark.parametrize("n", [270, 1500])
def test_a_wild_target_beside_a_far_row_without_weight(n):
    random = np.random.default_rng(0)
    x = random.integers(43, 97, (n, 1)).astype(float)
    y = (3.3 + 1.2 * np.tanh((x[:, 0] - 67) / 5) + random.normal(0, 0.35, n)).round(2)
    mild = svmqp.EpsilonSVR(x, np.append(100, y[1:]), kernel=svmqp.Polynomial(4))
    wild = with_row(replace(mild, y=np.append(1e12, y[1:])), [1e6], 0, 0)
    assert_allclose(wild.solve().predict(x[:9]), mild.solve().predict(x[:9]), rtol=1e-7)


@pytest.mark.parametrize("wild", [1, 2, 5])
def test_wild_targets_among_equal_ones_are_not_the_unit(wild):
    target = np.where(np.arange(12) < wild, 1e15, 0)
    problem = svmqp.EpsilonSVR(blobs(12)[0], target, kernel=svmqp.RBF(1))
    solution = problem.solve()
    assert not svmqp.audit(problem, dual_coef=solution.dual_coef, b=solution.b_interval[1] + 1).ok
    best = problem.solve().point
    assert certificate_of(problem, replace(best, b=best.b + 1e-6)).failures()


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(1e-3)])
def test_one_missing_timestamp_does_not_cost_the_others_their_digits(kernel):
    X, y, _ = blobs(800)
    X, offset = np.round(64 * X) / 64, np.array([2.0**40, 0, 0])
    near = svmqp.KernelDual(X, y, kernel=kernel)
    far = with_row(replace(near, X=X + offset), np.zeros(3), 1, 0)
    assert_same_values(far.solve().fitted[1:], near.solve().fitted)


def test_centring_on_one_cluster_does_not_round_another():
    X, y, _ = blobs(90)
    X[30:] = np.round(X[30:]) + 1e12
    solution = svmqp.KernelDual(X, y, kernel=svmqp.RBF(1)).solve()
    K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2))
    assert_allclose(solution.fitted, K @ solution.dual_coef + solution.b, atol=1e-12)


def test_a_far_outlier_does_not_move_a_one_class_boundary():
    X = blobs(50, 2)[0] + 3
    solution = svmqp.OneClass(np.vstack([X, [-20, -20], [1e12, 1e12]]), nu=0.3).solve()
    edge = solution.problem.X[solution.on_margin[0]]
    assert solution.predict([edge, edge * (1 - 1e-7)]).tolist() == [1, -1]


def test_a_wild_target_changes_no_path():
    problem = svmqp.EpsilonSVR(*blobs()[::2])
    mild, wild = (replace(problem, y=np.append(t, problem.y[1:])) for t in (1e3, 1e9))
    first, second = (svmqp.solution_path(p, C_min=0.01, C_max=10) for p in (mild, wild))
    assert_allclose(second.breakpoints, first.breakpoints, rtol=1e-8)
    assert_allclose(second.C_interval(second.budget(0.031)), 0.031, rtol=1e-5)
