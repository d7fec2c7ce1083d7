"""Values by name, audited against a declared program."""

import numpy as np
import pytest
from sklearn.svm import SVC

import svmqp
from svmqp import RBF, Function, Linear, Variable, audit, minimize, sum_squares
from tests.declared import literature
from tests.declared.literature import each_case


def values_of(solution):
    form = solution.program.form
    return {name: solution[name] for name in (*form.variables, *form.constraints)}


@each_case
def test_another_solvers_optimum_passes_and_no_wrong_part_does(declare, kernel, value):
    program = declare(kernel)
    best, right = program.solve(), values_of(program.solve("cvxopt"))
    audit(program, **right, tol=1e-7, optimum=best).assert_ok()
    for name, x in right.items():
        wrong = x + 0.2 * np.cos(np.arange(np.size(x))).reshape(np.shape(x))
        assert audit(program, **right | {name: wrong}, optimum=best).verdict == "fail", name
        assert audit(program, **right | {name: wrong * np.nan}).verdict == "fail"


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.2)])
def test_scikit_learns_default_fit_passes(kernel):
    model = SVC(C=2, kernel="linear" if kernel == Linear() else "rbf", gamma=0.2)
    model.fit(literature.X, literature.y)
    alpha, program = np.zeros(90), literature.soft_margin(kernel)
    alpha[model.support_] = abs(model.dual_coef_)
    audit(program, alpha=alpha, b=model.intercept_).assert_ok()
    assert not audit(program, alpha=alpha, b=model.intercept_ + 0.05).ok


def test_every_optimal_b_passes_and_a_far_row_hides_no_other():
    program = svmqp.PenalizedPrimal(
        [[0], [1], [4], [7], [1e6]], [-1, -1, 1, 1, 1], C=0.01
    ).program()
    verdicts = [audit(program, w=[0.1], b=b).verdict for b in (-1.05, -1, 0, 0.3, 0.35)]
    assert verdicts == ["fail", "pass", "pass", "pass", "fail"]
    assert not audit(program, w=[0.11]).ok


def test_verify_takes_a_programs_names():
    program, wrong = literature.fair(Linear()), literature.soft_margin(Linear())
    for form in ("primal", "dual"):
        assert svmqp.verify(program, program.qp(form)).ok
        assert svmqp.verify(program, program.to_cvxpy(form)).ok
    assert svmqp.verify(program, wrong.qp(), w="w", b="b").verdict == "fail"


def test_no_answer_to_an_infeasible_program_is_right():
    x = Variable("x")
    assert audit(minimize(x, low=x >= 1, high=x <= 0), x=1).causes == ("no_optimum",)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "nothing to audit"),
        ({"theta": 1}, "no 'theta'"),
        ({"b": 1}, "Nothing gives w"),
        ({"w": [1]}, "Give the multipliers"),
        ({"alpha": [1, 1]}, "beta is missing"),
        ({"alpha": [1], "beta": 0}, r"needs the shape \(2,\)"),
    ],
)
def test_bad_input_is_named(values, words):
    w, b = Function("w", RBF(1)), Variable("b")
    program = minimize(sum_squares(w), alpha=w([[0], [1]]) + b >= 1, beta=b <= 0)
    with pytest.raises(svmqp.InputError, match=words):
        audit(program, **values)


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "pass"), (0, "fail"), (-1, "fail"), (2, "fail")]
)
def test_a_short_w_is_held_to_its_own_length(factor, verdict):
    w, xi = Function("w"), Variable("xi", nonneg=True)
    program = minimize(sum_squares(w) / 2 + 1e-7 * xi, margin=w([[1, 2], [2, 1]]) >= 1 - xi)
    best = program.solve()
    assert audit(program, w=factor * best["w"].w, xi=best["xi"]).verdict == verdict
