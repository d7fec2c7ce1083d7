"""The method of multipliers for linear programs, against the general route."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

import svmqp
from svmqp.declared import methods
from svmqp.solvers import working_set
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.tall import newton
from svmqp.solvers.tall.multipliers import Multipliers
from tests.declared import literature
from tests.declared.drawing import programs


@pytest.fixture
def _at_any_size(monkeypatch):
    monkeypatch.setattr(methods, "SMALL_PROGRAM", 0)


@pytest.mark.usefixtures("_at_any_size")
@pytest.mark.parametrize("declare", literature.OBJECTIVES)
def test_it_reaches_each_known_optimum(declare):
    solution = declare(svmqp.Linear()).solve()
    assert solution.route == "native"
    assert solution.objective == pytest.approx(literature.OBJECTIVES[declare][0], rel=1e-9)


def outcome(program):
    try:
        return pytest.approx(program.solve().objective, rel=1e-9, abs=1e-9)
    except (svmqp.InfeasibleError, svmqp.UnboundedError) as error:
        return type(error)


@given(programs.filter(lambda twins: twins.program.form.is_linear))
def test_it_changes_no_outcome(twins):
    expected = outcome(twins.program)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(methods, "SMALL_PROGRAM", 0)
        assert getattr(found := outcome(twins.program), "expected", found) == expected


@given(arrays(float, 5, elements=st.integers(-6, 6)), st.sampled_from([0, 0.5, 3, 40]))
def test_a_group_is_projected_on_its_capped_simplex(point, cap):
    allowed = Multipliers(
        np.zeros(5), np.full(5, np.inf), sp.csr_array(np.ones((1, 5))), np.array([cap * 1.0])
    )
    alpha = allowed.project(point).alpha
    assert alpha.min() >= 0
    assert alpha.sum() <= cap + 1e-12
    # No vertex lies at an acute angle to the point, seen from its projection.
    assert ((cap * np.eye(6, 5) - alpha) @ (point - alpha)).max() <= 1e-12


def test_a_failure_falls_back_unless_the_program_is_large(monkeypatch):
    def stall(_):
        raise Stalled("it was told to stop")

    problem = svmqp.CrammerSinger(
        *(np.repeat(x, 4, axis=0) for x in (literature.W, literature.kind))
    )
    best = problem.solve()
    monkeypatch.setattr(newton, "solve", stall)
    second = problem.solve()
    assert (best.route, second.route) == ("native", "general")
    assert_allclose(second.w, best.w, atol=1e-9)
    monkeypatch.setattr(methods, "LARGE_PRIMAL", 100)
    with pytest.raises(svmqp.NotCertifiedError, match="told to stop"):
        problem.solve()


@pytest.mark.usefixtures("_at_any_size")
@pytest.mark.parametrize("declare", literature.OBJECTIVES)
def test_conjugate_gradients_reach_them_too(declare, monkeypatch):
    monkeypatch.setattr(newton, "FACTORISED", 0)
    monkeypatch.setattr(newton, "FACTORISED_WITH_SIGNS", 0)
    solution = declare(svmqp.Linear()).solve()
    assert solution.route == "native"
    assert solution.objective == pytest.approx(literature.OBJECTIVES[declare][0], rel=1e-9)


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("intercept", ["free", "none", "penalised"])
@pytest.mark.parametrize("formulation", [svmqp.CrammerSinger, svmqp.WestonWatkins])
def test_coordinate_descent_alone_solves_wide_sparse_rows(formulation, intercept, C, monkeypatch):
    rows, classes = (
        sp.random_array((120, 900), density=0.03, rng=0, format="csr"),
        np.arange(120) % 4,
    )
    settings = {"C": C, "intercept": intercept, "sample_weight": np.arange(120) % 3}
    expected = formulation(rows.toarray(), classes, **settings).solve()
    monkeypatch.setattr(newton, "solve", lambda _: pytest.fail("it fell back"))
    monkeypatch.setattr(working_set, "solve", lambda _: pytest.fail("it fell back"))
    solution = formulation(rows, classes, **settings).solve()
    assert solution.route == "native"
    assert_allclose(solution.w, expected.w, atol=1e-9 * abs(expected.w).max())


def test_coordinate_descent_takes_pairs_of_rows(monkeypatch):
    rows, scores = sp.random_array((40, 2000), density=0.05, rng=0, format="csr"), np.arange(40) % 5
    expected = svmqp.RankSVM(rows.toarray(), scores).solve()
    monkeypatch.setattr(newton, "solve", lambda _: pytest.fail("it fell back"))
    monkeypatch.setattr(working_set, "solve", lambda _: pytest.fail("it fell back"))
    assert_allclose(svmqp.RankSVM(rows, scores).solve().w, expected.w, atol=1e-10)
