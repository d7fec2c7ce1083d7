"""What callers may pass, and what they get back."""

import subprocess
import sys
from dataclasses import replace

import cvxopt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import svmqp
from svmqp.solvers.cvxopt import solve_cvxopt
from tests.core.support import (
    SOLVERS,
    assert_optimal_on_the_textbook_qps,
    assert_same_values,
    blobs,
    name_of,
    one_of_each,
    values,
)

X, Y, TARGET = blobs()


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        np.asfortranarray,
        sp.coo_matrix,
        sp.csc_array,
        np.int8,
        np.float32,
    ],
)
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(0.01), svmqp.Polynomial(2, 0.01)])
def test_any_container_gives_the_same_answer(convert, kernel):
    whole = np.round(4 * X) - 8
    expected = values(svmqp.KernelDual(whole, Y, kernel=kernel).solve())
    solution = svmqp.KernelDual(convert(whole), Y, kernel=kernel).solve()
    for rows in (whole, convert(whole), sp.csr_array(whole)):
        assert_same_values(solution.decision_function(rows), expected)
    assert solution.predict(whole[:0]).shape == (0,)


@pytest.mark.parametrize("names", [("cat", "dog"), (False, True), (2, 10)])
def test_the_label_that_sorts_last_is_positive(names):
    solution = svmqp.KernelDual(X, pd.Series([names[int(y > 0)] for y in Y])).solve()
    f = values(svmqp.KernelDual(X, Y).solve())
    assert solution.predict(X).tolist() == [names[int(value > 0)] for value in f]


@pytest.mark.parametrize("solver", [*SOLVERS, "cvxpy:SCS", "cvxpy:OSQP", solve_cvxopt])
def test_solvers_agree_in_silence_and_leave_options_alone(solver, capfd):
    problem, options = svmqp.KernelDual(X, Y, kernel=svmqp.RBF(0.5)), dict(cvxopt.solvers.options)
    solution = problem.solve(solver)
    assert_allclose(solution.alpha, problem.solve().alpha, rtol=1e-9)
    assert solution.raw.time > 0
    assert capfd.readouterr() == ("", "")
    assert cvxopt.solvers.options == options


def test_progress_goes_to_standard_error(capfd):
    svmqp.KernelDual(X, Y).solve(progress=True)
    out, err = capfd.readouterr()
    assert not out
    assert "steps" in err


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize(
    "fault",
    [
        lambda qp: svmqp.QPResult(0 * qp.q, 0 * qp.h, 0 * qp.b),
        lambda qp: svmqp.QPResult(np.nan * qp.q, qp.h, qp.b),
        lambda qp: svmqp.QPResult(None, None, None, "infeasible"),
        lambda qp: solve_cvxopt(replace(qp, P=2 * qp.P)),
        lambda qp: solve_cvxopt(replace(qp, h=2 * qp.h)),
        lambda qp: solve_cvxopt(replace(qp, q=2 * qp.q)),
    ],
)
@pytest.mark.parametrize(
    "problem", [svmqp.KernelDual(X, Y), svmqp.SlackBudget(X, Y, budget=25)], ids=name_of
)
def test_the_finish_does_not_rescue_a_wrong_answer(problem, fault, form):
    qp = problem.qp(form)
    answer = fault(qp)
    if answer.x is not None and len(answer.x) and qp.kkt(answer).worst < 1e-6:
        assert problem.solve(fault, form=form).objective == pytest.approx(problem.solve().objective)
        return  # that part of this QP is zero, so doubling it was no fault
    with pytest.raises(svmqp.NotCertifiedError, match="the solver"):
        problem.solve(fault, form=form)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("build", [svmqp.KernelDual, svmqp.EpsilonSVR, svmqp.OneClass])
def test_convexity_is_needed_only_along_the_equality(build, solver):
    K = -cdist(X, X)
    problem = build(*(K, Y)[: 1 + (build is not svmqp.OneClass)], kernel=svmqp.Precomputed())
    solution = problem.solve(solver)
    assert problem.qp().kkt(solution.qp_point()).worst < 1e-9
    assert_same_values(values(solution), K @ solution.dual_coef + solution.b)


def test_w_and_beta_say_why_they_do_not_exist():
    with pytest.raises(AttributeError, match="linear kernel"):
        _ = svmqp.KernelDual(X, Y, kernel=svmqp.RBF(1)).solve().w
    xor = svmqp.PenalizedPrimal([[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 1, 1]).solve()
    assert xor.margin == np.inf
    with pytest.raises(AttributeError, match="w = 0"):
        _ = xor.beta


def test_alpha_bounds_span_all_optima():
    rows = [[-1, 0], [-1, 1], [-1, 2], [1, 0], [1, 1], [1, 2], [5, 0]]
    low, high = svmqp.KernelDual(rows, [0, 0, 0, 1, 1, 1, 1], C=0.2).solve().alpha_bounds()
    assert_allclose(low, [0.1] * 6 + [0])
    assert_allclose(high, [0.2] * 6 + [0])
    unique = svmqp.KernelDual(X, Y, kernel=svmqp.RBF(0.5)).solve()
    assert all((end == unique.alpha).all() for end in unique.alpha_bounds())


def test_heavy_rows_elsewhere_leave_the_bounds_on_alpha_alone():
    rows = [[-1, 0], [-1, 1], [-1, 2], [1, 0], [1, 1], [1, 2], [0, 0], [0, 0]]
    y, weights = [0, 0, 0, 1, 1, 1, 0, 1], [1] * 6 + [2.0**40] * 2
    low, high = svmqp.KernelDual(rows, y, C=0.2, sample_weight=weights).solve().alpha_bounds()
    assert_allclose([low[:6], high[:6]], [[0.1] * 6, [0.2] * 6])


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("odd", ["wild target", "weightless row", "heavy rows"])
def test_an_odd_row_does_not_get_a_wrong_answer_admitted(odd, form):
    rows, target, weights = np.vstack([X, X[:1], X[:1]]), np.append(TARGET, [50, -50]), np.ones(42)
    if odd == "wild target":
        target[-1] = -1e9
    elif odd == "weightless row":
        rows[-1], target[-1], weights[-1] = 1e6, 1e9, 0
    else:
        weights[-2:] = 1e4
    problem = svmqp.EpsilonSVR(rows, target, sample_weight=weights)
    right, wrong = (replace(problem, epsilon=e).solve().qp_point(form) for e in (0.1, 0.5))
    assert_same_values(problem.solve(lambda qp: right, form=form).w, problem.solve().w)
    with pytest.raises(svmqp.NotCertifiedError, match="misses the margin conditions"):
        problem.solve(lambda qp: wrong, form=form)


def test_a_tiny_C_still_ranks_the_rows():
    small, tiny = (svmqp.PenalizedPrimal(X, Y, C=C).solve() for C in (1e-4, 1e-18))
    assert_allclose(tiny.w / 1e-18, small.w / 1e-4, rtol=1e-9)


def test_a_budget_just_below_its_limit_keeps_the_margins_digits():
    shortfall = 2.0**-30
    solution = svmqp.SlackBudget([[-2], [-1], [1], [2]], [0, 0, 1, 1], budget=4 - shortfall).solve()
    assert solution.margin == pytest.approx(6 / shortfall, rel=1e-9)


@pytest.mark.parametrize("problem", one_of_each(kernel=svmqp.RBF(0.5)), ids=name_of)
def test_a_warm_start_changes_only_the_time(problem):
    start = problem.solve()
    rows = {name: getattr(problem, name)[:0:-1] for name in ("X", "y") if hasattr(problem, name)}
    for nearby in (replace(problem, kernel=svmqp.RBF(0.6)), replace(problem, **rows)):
        warm = nearby.solve(start=start)
        assert_optimal_on_the_textbook_qps(warm)
        assert_same_values(values(warm), values(nearby.solve()))
    assert problem.solve(start=start).raw.iterations == 0


def test_import_loads_nothing_heavy():
    heavy = {"cvxopt", "cvxpy", "flint", "matplotlib", "numba", "pandas", "sklearn", "tqdm"}
    heavy |= {"scipy.optimize", "scipy.stats"}
    code = "import sys, svmqp; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "svmqp" in loaded.stdout.split()
    assert not heavy & set(loaded.stdout.split())
