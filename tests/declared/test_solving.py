"""Formulations from the literature and our own eight, through every route."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import svmqp
from svmqp import RBF, Function, Linear, Variable, minimize, sum_squares
from svmqp.solvers import working_set
from svmqp.solvers.cvxopt import solve_cvxopt
from svmqp.testing.strategies import FORMULATIONS, INTERCEPTS, LOSSES, problems
from tests.core.support import assert_same_values, blobs, name_of, one_of_each, solved
from tests.declared import literature
from tests.declared.literature import each_case

X, Y, TARGET = blobs()


@each_case
def test_every_solver_reaches_the_known_optimum_in_every_form(declare, kernel, value):
    program = declare(kernel)
    assert program.solve().objective == pytest.approx(value, rel=1e-9)
    for form in ("primal", "dual") if kernel == Linear() else ("dual",):
        for solver in ("cvxopt", "cvxpy"):
            solution = program.solve(solver, form=form)
            assert (solution.route, solution.objective) == (solver, pytest.approx(value, rel=1e-9))


@pytest.mark.parametrize("declare", [f for f in literature.OBJECTIVES if f != literature.one_norm])
def test_the_native_route_needs_no_block_of_all_the_multipliers(declare, monkeypatch):
    whole = declare(RBF(0.2)).solve()
    monkeypatch.setattr(working_set, "BLOCK", 25)
    monkeypatch.setattr(working_set, "NEIGHBOURS", 2)
    paged = whole.program.solve()
    assert whole.route == paged.route == "native"
    assert paged.objective == pytest.approx(whole.objective, rel=1e-12)


@given(problems(FORMULATIONS, losses=LOSSES, intercepts=INTERCEPTS, sparse=True))
def test_a_formulations_declaration_has_its_optimum(problem):
    built_in = solved(problem)
    declared = problem.program().solve()
    assert declared.objective == pytest.approx(built_in.objective, rel=1e-9, abs=1e-12)
    assert_same_values(declared["w"](problem.X), built_in["w"](problem.X))


@pytest.mark.parametrize("problem", one_of_each(41), ids=name_of)
def test_a_built_in_solution_takes_its_declarations_names(problem):
    built_in, declared = problem.solve(), problem.program().solve()
    for name in declared:
        if name == "w":
            assert_allclose(built_in[name].w, declared[name].w, rtol=1e-8)
            assert built_in[name].support.tolist() == declared[name].support.tolist()
        elif name == "b":
            assert built_in.b_interval[0] - 1e-9 <= declared[name] <= built_in.b_interval[1] + 1e-9
            assert built_in[name] == built_in.b
        elif not name.startswith("xi") or built_in.b_interval[0] == built_in.b_interval[1]:
            assert_allclose(built_in[name], declared[name], rtol=1e-8, atol=1e-10)
    with pytest.raises(KeyError, match="Its names are"):
        built_in["theta"]


@pytest.mark.parametrize(
    ("solver", "form"), [("native", None), ("cvxopt", "primal"), ("cvxpy", "dual")]
)
def test_zeros_and_bounds_are_exact(solver, form):
    w, b, xi = Function("w"), Variable("b"), Variable("xi", 40, nonneg=True)
    program = minimize(sum_squares(w) / 2 + 0.3 * xi.sum(), alpha=Y * (w(X) + b) >= 1 - xi)
    solution, book = program.solve(solver, form=form), svmqp.KernelDual(X, Y, C=0.3).solve()
    for bound in (0, 0.3):
        assert ((solution["alpha"] == bound) == (book.alpha == bound)).all()
    assert np.flatnonzero(solution["xi"]).tolist() == book.violating.tolist()


def test_an_l1_penalty_gives_exact_zeros():
    w = literature.one_norm(None).solve()["w"]
    assert 0 < np.count_nonzero(w) == np.count_nonzero(abs(w) > 1e-3) < len(w)


def test_a_constraint_on_w_is_met():
    w, xi = Function("w"), Variable("xi", 40, nonneg=True)
    margin = Y * (w(X * [1, -1, 1]) + Variable("b")) >= 1 - xi
    solution = minimize(sum_squares(w) / 2 + xi.sum(), alpha=margin, mu=w(np.eye(3)) >= 0).solve()
    assert solution["w"].w[1] == 0 < solution["w"].w[[0, 2]].min()
    assert solution["w"].X.shape == (43, 3)


def test_a_linear_function_needs_no_norm():
    w, e = Function("w", outputs=2), Variable("e", (40, 2))
    targets = np.c_[TARGET, Y]
    solution = minimize(sum_squares(e), alpha=w(X) + e == targets).solve()
    assert_allclose(solution["w"](X), X @ np.linalg.lstsq(X, targets)[0])


def test_a_program_without_constraints():
    w = Function("w", RBF(1))
    assert_allclose(minimize(sum_squares(w) - w(X).mean()).solve()["w"].coef, 1 / 80)


@pytest.mark.parametrize("kind", ["precomputed", "callable", "strings"])
def test_any_kernel_serves(kind):
    rows, kernel = {
        "precomputed": (RBF(1)(X, X), svmqp.Precomputed()),
        "callable": (X, lambda A, B: RBF(1)(A, B)),
        "strings": ([f"{x:.9f}" for x in TARGET], svmqp.StringKernel(2)),
    }[kind]
    book = svmqp.KernelDual(rows, Y, kernel=kernel).solve()
    solution = book.problem.program().solve()
    assert_same_values(solution["w"](rows) + solution["b"], book.fitted)


def test_a_function_matches_columns_by_name():
    frame, w = pd.DataFrame(X, columns=list("abc")), Function("w", RBF(1))
    turned = frame.iloc[:, ::-1]
    program = minimize(sum_squares(w), alpha=w(frame) + w(turned) >= Y)
    fitted = pickle.loads(pickle.dumps(program.solve()))["w"]
    assert fitted.X.shape == X.shape
    assert (fitted(turned) == fitted(X)).all()


@pytest.mark.parametrize("solver", ["native", "cvxopt", "cvxpy"])
@pytest.mark.parametrize("kernel", [Linear(), RBF(1)])
def test_no_optimum_is_an_error_that_names_its_cause(kernel, solver):
    w, b = Function("w", kernel), Variable("b")
    f = w([[0], [1], [0]]) + b
    with pytest.raises(svmqp.InfeasibleError, match="rows of alpha contradict") as caught:
        minimize(sum_squares(w), alpha=[1, 1, -1] * f >= 1, idle=b <= 9).solve(solver)
    assert_allclose(caught.value.weights["alpha"], [0.5, 0, 0.5])
    with pytest.raises(svmqp.UnboundedError, match="a change in b lowers") as caught:
        minimize(sum_squares(w) - 2 * b, alpha=f >= 1).solve(solver)
    assert caught.value.direction == {"b": pytest.approx(0.5)}


@pytest.mark.parametrize("form", ["primal", "dual"])
def test_the_finish_does_not_rescue_a_wrong_answer(form):
    with pytest.raises(svmqp.NotCertifiedError, match="the solver"):
        literature.fair(Linear()).solve(lambda qp: solve_cvxopt(replace(qp, q=2 * qp.q)), form=form)


def test_a_subclass_cannot_change_the_problem():
    with pytest.raises(TypeError, match=r"overrides primal_qp.*svmqp\.minimize"):

        class Positive(svmqp.PenalizedPrimal):
            def primal_qp(self):
                return super().primal_qp()


def test_a_mixin_cannot_change_the_problem():
    mixin = type("Mixin", (), {"dual_qp": lambda self: None})
    with pytest.raises(TypeError, match="dual_qp"):
        type("Mine", (mixin, svmqp.KernelDual), {})


def test_large_unknowns_elsewhere_give_no_optimum_to_a_program_without_one():
    x, z = Variable("x", 3), Variable("z")
    with pytest.raises((svmqp.InfeasibleError, svmqp.NotCertifiedError)):
        minimize(sum_squares(x) + sum_squares(z), a=x == 1e8, b=z == 0.01, c=z == 0).solve()
    with pytest.raises((svmqp.UnboundedError, svmqp.NotCertifiedError)):
        minimize(sum_squares(x) / 2 + 1e6 * x.sum() - 1e-4 * z).solve()


@pytest.mark.parametrize("solver", ["native", "cvxopt"])
@pytest.mark.parametrize(("low", "high"), [(0.0, 9.0), (-0.03, 0.1)])
def test_bounds_are_exact_in_an_answer_from_the_dual(solver, low, high):
    random = np.random.default_rng(0)
    rows = random.normal(size=(30, 4))
    y = np.sign(rows[:, 0] + 0.7 * random.normal(size=30))
    w, b, z = Function("w", RBF(0.3)), Variable("b"), Variable("z", 4)
    xi = Variable("xi", 30, nonneg=True)
    solution = minimize(
        (sum_squares(w) + sum_squares(z)) / 2 + xi.sum(),
        margin=y * (w(rows) + rows @ z + b) >= 1 - xi,
        low=z >= low,
        high=z <= high,
    ).solve(solver)
    assert solution["low"].any()
    assert (solution["z"][solution["low"] > 0] == low).all()
    assert (solution["z"][solution["high"] > 0] == high).all()


def test_named_data_keeps_its_column_names():
    frame, w = pd.DataFrame([[1.0, 0.0], [0.0, 1.0]], columns=["a", "b"]), Function("w")
    f = minimize(sum_squares(w), fit=w(svmqp.Constant("X", frame)) == [1, 2]).solve()["w"]
    assert_allclose(f(frame[["b", "a"]]), [1, 2])


@pytest.mark.parametrize("form", [None, "primal", "dual"])
def test_a_kernel_program_without_constraints_has_no_qp(form):
    w = Function("w", RBF(1.0))
    with pytest.raises(svmqp.InputError, match="no QP"):
        minimize(sum_squares(w) + w(X).sum()).qp(form)


def test_a_coefficient_of_0_makes_no_bound():
    z = Variable("z", 2)
    solution = minimize(sum_squares(z), low=[0, 1] * z >= [0, 1], same=z[0] - z[0] == 0).solve()
    assert solution["z"].tolist() == [0, 1]


@pytest.mark.parametrize("C", [5, 10])
def test_intercepts_that_an_interior_point_lets_run_away_are_found(C):
    solution = svmqp.WestonWatkins([[-1], [0], [1]], [0, 1, 2], C=C).solve()
    assert solution.w.ravel() == pytest.approx([-2, 0, 2])
    assert solution.b - solution.b[0] == pytest.approx([0, 1, 0], abs=1e-9)
