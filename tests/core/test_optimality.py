"""Every formulation on every backend, judged on the textbook QP's own matrices."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import svmqp
from svmqp.testing.strategies import FORMULATIONS, INTERCEPTS, LOSSES, features, labels, problems
from tests.core.support import (
    assert_optimal_on_the_textbook_qps,
    assert_same_values,
    forms,
    name_of,
    one_of_each,
    outcome,
    solved,
    values,
)


def variants(name, **options):
    return problems([name], losses=LOSSES, intercepts=INTERCEPTS, sparse=True, **options)


@pytest.mark.parametrize("name", FORMULATIONS)
@given(st.data())
def test_native_optimum_meets_kkt_and_strong_duality(name, data):
    solution = solved(data.draw(variants(name)))
    assert_optimal_on_the_textbook_qps(solution)
    rows = np.concatenate([solution.violating, solution.on_margin, solution.satisfied])
    assert sorted(rows) == list(range(solution.problem.n))
    assert not solution.dual_coef[solution.satisfied].any()


@pytest.mark.parametrize("solver", ["cvxopt", "cvxpy"])
@pytest.mark.parametrize("name", FORMULATIONS)
@given(st.data())
def test_general_solver_meets_kkt_and_agrees_with_native(name, solver, data):
    problem = data.draw(variants(name))
    form = data.draw(st.sampled_from(forms(problem)))
    native, general = outcome(problem), outcome(problem, solver, form=form)
    if isinstance(native, type):
        assert general is native
        return
    assert problem.qp(form).kkt(general.raw).worst <= 1e-4
    assert_optimal_on_the_textbook_qps(general)
    assert_same_values(values(general), values(native))
    assert general.b_interval == pytest.approx(native.b_interval, rel=1e-8, abs=1e-8)
    assert general.on_margin.tolist() == native.on_margin.tolist()
    assert general.violating.tolist() == native.violating.tolist()


@pytest.mark.parametrize("name", FORMULATIONS)
@given(st.data())
def test_extreme_problems_are_right_or_refused(name, data):
    problem = data.draw(variants(name, kernels=("Linear", "Polynomial", "RBF"), extreme=True))
    try:
        solution = solved(problem)
    except svmqp.NotCertifiedError:
        assume(False)
    low, high = solution.prove().objective
    size = max(
        abs(solution.objective), 2.0**-18 * solution.point.alpha.sum() * solution.assessment.unit
    )
    assert low - 1e-9 * size <= solution.objective <= high + 1e-9 * size


@given(st.data())
def test_budget_and_penalty_give_each_other(data):
    X = data.draw(features())
    y, C = data.draw(labels(len(X))), data.draw(st.sampled_from([0.01, 0.1, 1.0, 100.0]))
    penalised = svmqp.PenalizedPrimal(X, y, C=C).solve()
    assume(penalised.w.any())
    budgeted = svmqp.SlackBudget(X, y, budget=penalised.budget).solve()
    assert_same_values(values(budgeted), values(penalised))
    low, high = budgeted.C_interval
    assert low * (1 - 1e-8) <= C <= high * (1 + 1e-8)
    for inside in (low, min(high, 100 * low)):
        assert_same_values(values(replace(penalised.problem, C=inside).solve()), values(budgeted))
    for outside in {low * 0.99, high * 1.01} - {np.inf}:
        other = replace(penalised.problem, C=outside).solve()
        assert abs(other.w_norm - budgeted.w_norm) > 1e-10 * budgeted.w_norm


def test_small_integer_problems_all_certify():
    """Ties everywhere: 400 problems by default, and 10,000 under the long profile."""
    random = np.random.default_rng(0)
    kernels = [svmqp.Linear(), svmqp.Linear(), svmqp.Polynomial(2), svmqp.RBF(0.5)]
    count = certified = 0
    while certified < 20 * settings().max_examples:
        n, count = random.integers(2, 16), count + 1
        X = random.integers(-2, 3, (n, random.integers(1, 5)))
        y = random.permutation([0, 1, *random.integers(0, 2, n - 2)])
        C, kernel = 10.0 ** random.integers(-3, 4), kernels[random.integers(4)]
        problem = [
            svmqp.MaximalMargin(X, y, kernel=kernel),
            svmqp.SlackBudget(X, y, budget=random.integers(0, n), kernel=kernel),
            svmqp.PenalizedPrimal(X, y, C=C),
            svmqp.KernelDual(X, y, C=C, kernel=kernel, sample_weight=random.integers(1, 4, n)),
            svmqp.EpsilonSVR(X, y * X[:, 0], C=C, epsilon=random.integers(0, 3) / 2, kernel=kernel),
        ][count % 5]
        solution = outcome(problem)
        if isinstance(solution, type):
            assert solution in (svmqp.NotSeparableError, svmqp.BudgetError)
        else:
            if count % 7 == 0:  # all of them would take long
                assert_optimal_on_the_textbook_qps(solution)
            certified += 1


def mutants(qp):
    """The QP with the sign of one named block flipped, for each block that is not all zero."""

    def flipped(span, size):
        signs = np.ones(size)
        signs[span] = -1
        return signs

    for span in qp.variables.values():
        columns = flipped(span, len(qp.q))
        yield replace(qp, q=qp.q * columns)
        yield replace(qp, P=qp.P * columns[:, None])
        yield replace(qp, A=qp.A * columns)
        for rows in qp.inequalities.values():
            G = qp.G.toarray()
            G[rows, span] *= -1
            yield replace(qp, G=G)
    for rows in qp.inequalities.values():
        yield replace(qp, h=qp.h * flipped(rows, len(qp.h)))
    yield replace(qp, b=-qp.b)


def _swapped(problem, form, mutant):
    return lambda self, asked: mutant if asked == form else svmqp.Problem.qp(problem, asked)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("problem", one_of_each(15), ids=name_of)
def test_a_flipped_sign_in_any_block_fails_the_suite(problem, form, monkeypatch):
    solution, qp = problem.solve(), problem.qp(form)
    assert_optimal_on_the_textbook_qps(solution)
    changed = [
        m for m in mutants(qp) if any(abs(getattr(m, a) - getattr(qp, a)).sum() for a in "PqGhAb")
    ]
    assert len(changed) >= 4
    for mutant in changed:
        monkeypatch.setattr(type(problem), "qp", _swapped(problem, form, mutant))
        with pytest.raises(AssertionError):
            assert_optimal_on_the_textbook_qps(solution)
