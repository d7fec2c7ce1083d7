"""Whatever is declared has a certified and proven optimum, or a witness that it has none."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import assume, given, settings
from numpy.testing import assert_allclose

import svmqp
from tests.declared.drawing import programs

more = settings(max_examples=5 * settings().max_examples)


def solved(program):
    try:
        return program.solve()
    except svmqp.InfeasibleError, svmqp.UnboundedError:
        assume(False)


def flat(blocks, values):
    parts = [np.ravel(values.get(name, np.zeros(block.shape))) for name, block in blocks.items()]
    return np.concatenate([np.zeros(0), *parts])


def assert_infeasible(form, weights):
    """Σ α·room is negative for every allowed point."""
    alpha = flat(form.constraints, weights)
    force = form.E.T @ alpha
    assert (alpha[~form.equal] >= 0).all()
    assert (np.where(form.nonneg, force, abs(force)) <= 1e-9).all()
    for part in form.parts:
        u = (part.S.T @ alpha).reshape(-1, part.outputs)
        assert_allclose(part.kernel(part.X, part.X) @ u, 0, atol=1e-9)
    assert form.t @ alpha > 1e-3


def assert_unbounded(form, direction):
    d = flat(form.variables, direction)
    change = form.E @ d
    assert (np.where(form.equal, -abs(change), change) >= -1e-9).all()
    assert (d[form.nonneg] >= -1e-9).all()
    assert_allclose(form.R @ d, 0, atol=1e-9)
    assert form.c @ d == pytest.approx(-1)


@more
@given(programs)
def test_every_outcome_is_an_optimum_or_a_witness(twins):
    value, form = twins.model.solve(cp.CLARABEL), twins.program.form
    try:
        solution = twins.program.solve()
    except svmqp.InfeasibleError as error:
        assert_infeasible(form, error.weights)
    except svmqp.UnboundedError as error:
        assert_unbounded(form, error.direction)
    else:
        assert solution.objective == pytest.approx(value, rel=1e-6, abs=1e-6)
        return
    assert np.isinf(value)


@more
@given(programs)
def test_the_derived_dual_has_the_primals_value(twins):
    best = solved(twins.program).objective
    assert twins.program.to_cvxpy("dual").solve(cp.CLARABEL) == pytest.approx(
        best, rel=1e-6, abs=1e-6
    )
    assert twins.program.qp("dual").solve().objective == pytest.approx(-best, rel=1e-9, abs=1e-9)


@more
@given(programs)
def test_the_optimum_passes_its_audit_and_a_proof_holds_it(twins):
    solution = solved(twins.program)
    form = twins.program.form
    values = {name: solution[name] for name in (*form.variables, *form.constraints)}
    svmqp.audit(twins.program, **values, tol=1e-8).assert_ok()
    try:
        low, high = solution.prove().objective
    except svmqp.ProofError:
        # Inexact kernel values need room in every inequality, and independent equalities.
        assert any(isinstance(part.kernel, svmqp.RBF) for part in form.parts)
        assume(False)
    assert high - low < 1e-20
    assert float(low) == pytest.approx(solution.objective, rel=1e-9, abs=1e-9)
