"""The comparison of a hand-written program's matrices with ours."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import svmqp
from svmqp.study.verification.matrices import differences
from svmqp.study.verification.program import read_program
from tests.study import students
from tests.study.students import GAUSSIAN, HARD, SOFT, STUDENTS, TUBE, C, K, X, d, eye, n, ones, y
from tests.study.students import dual as wrong_dual
from tests.study.students import primal as wrong_primal

WEIGHTS = 0.5 + np.arange(n) % 3
TWICE = np.tile(np.arange(n // 2), 2)
RIGHT = [
    SOFT,
    HARD,
    TUBE,
    replace(SOFT, sample_weight=WEIGHTS),
    replace(SOFT, sample_weight=np.arange(n) % 3),
    replace(SOFT, X=X[TWICE], y=y[TWICE], sample_weight=1.0 + np.arange(n)),
    replace(SOFT, X=X[TWICE], y=y[TWICE], sample_weight=1.0 + np.arange(n), loss="squared"),
    replace(SOFT, X=sp.csr_array(X * (X > 0.5))),
    replace(SOFT, X=X * (X > 0.5), intercept="none"),
    replace(SOFT, X=X * [1e3, 1e-2] + 100),
    replace(SOFT, y=np.where(y > 0, 5, 2)),
    replace(SOFT, loss="squared"),
    replace(SOFT, intercept="penalised", intercept_scaling=3),
    replace(TUBE, loss="squared", sample_weight=WEIGHTS),
    replace(TUBE, intercept="none", epsilon=0),
    replace(TUBE, y=TUBE.y + 1000),
]
#: A change of scale can move the blame among these, which all describe one ratio.
RATIO = {"P_scale", "q_scale", "C_scale"}


def named(problem, program, places):
    written = read_program(program, places)
    return {cause.name for cause in differences(problem, written.qp, written.readers)}


def disguised(program, places, seed):
    """The same program with its objective scaled, and its rows and variables scaled and mixed."""
    written, random = read_program(program, places), np.random.default_rng(seed)
    qp = written.qp

    def mixing(size):
        return np.diag(10 ** random.uniform(-1, 1, size))[random.permutation(size)]

    T, of_G, of_A = mixing(len(qp.q)), mixing(len(qp.h)), -mixing(len(qp.b))
    G, h, A, b = of_G @ qp.G @ T, of_G @ qp.h, of_A @ qp.A @ T, of_A @ qp.b
    readers = {name: lambda x, f=read: f(T @ x) for name, read in written.readers.items()}
    return (7 * T.T @ qp.P @ T, 7 * qp.q @ T, G, h, A, b), readers


@pytest.mark.parametrize(
    ("bound", "words"),
    [(C / n, ", which is C/n,"), (1 / (n * C), ", which is 1/(nC),"), (0.37, " is 0.37, where")],
)
def test_a_bound_is_named_by_the_audits_conventions_for_C(bound, words):
    problem, program, places = wrong_dual(h=np.r_[0 * ones, bound * ones])
    assert words in svmqp.verify(problem, program, **places).diagnosis


@pytest.mark.parametrize("mistake", STUDENTS)
def test_a_students_mistake_is_named_and_nothing_else_is(mistake):
    true, (problem, program, places) = STUDENTS[mistake]
    report = svmqp.verify(problem, program, **places)
    assert (report.verdict, set(report.causes)) == ("fail", true), report
    found = named(problem, *disguised(program, places, seed=0))
    assert len(found) == 1
    assert found <= (RATIO if true <= RATIO else true)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("problem", RIGHT, ids=repr)
def test_a_right_program_in_any_guise_is_accused_of_nothing(problem, form):
    for program in (problem.qp(form), problem.to_cvxpy(form)):
        assert not named(problem, program, {})
        assert not named(problem, *disguised(program, {}, seed=1))


def other_right_programs():
    centred, signed = X - X.mean(axis=0), y[:, None] * X
    yield wrong_dual(gram=centred @ centred.T)
    yield wrong_dual(gram=K + 1 + 1e-9 * eye, q=3 * y - ones)
    yield wrong_dual(G=None, h=None, lb=0, ub=C)
    yield wrong_dual(G=[y, -y, ones], h=[0, 0, 1e6], A=None, b=None, lb=0, ub=C)
    yield wrong_dual(HARD, students.apart, G=None, h=None, lb=0, ub=1e8)
    yield *wrong_dual()[:2], {"w": lambda a: a @ signed}
    box = {"lb": np.minimum(C * y, 0), "ub": np.maximum(C * y, 0)}
    yield SOFT, {"P": K, "q": -y, "A": ones, "b": 0, **box}, {"dual_coef": slice(n)}
    yield wrong_primal(lb=np.r_[[-np.inf] * (d + 1), 0 * ones], ub=1e6)
    yield *wrong_primal(y[:, None] * np.c_[X, -ones])[:2], {"w": slice(d), "b": lambda x: -x[d]}
    yield *wrong_primal()[:2], {"w": slice(d)}
    yield students.modelled(cp.sum)

    a, w, b, xi = cp.Variable(n, nonneg=True), cp.Variable(d), cp.Variable(), cp.Variable(n)
    objective = cp.Maximize(2 * cp.sum(a) - cp.sum_squares(signed.T @ a))
    yield SOFT, cp.Problem(objective, [a <= C, y @ a == 0]), {"alpha": a}
    negative = [cp.multiply(y, X @ w + b) >= 1 + xi, xi <= 0]
    objective = cp.Minimize(cp.sum_squares(w) / 2 - C * cp.sum(xi))
    yield SOFT, cp.Problem(objective, negative), {"w": w, "b": b}
    miss = TUBE.y - X @ w - b
    shared = [miss <= TUBE.epsilon + xi, -miss <= TUBE.epsilon + xi, xi >= 0]
    objective = cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi))
    yield TUBE, cp.Problem(objective, shared), {"w": w, "b": b}
    loss = cp.sum(cp.pos(cp.abs(miss) - TUBE.epsilon))
    yield TUBE, cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss)), {"w": w, "b": b}
    unsigned = [cp.multiply(y, X @ w + b) >= 1 - xi]
    objective = cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum_squares(xi))
    yield replace(SOFT, loss="squared"), cp.Problem(objective, unsigned), {"w": w, "b": b}


@pytest.mark.parametrize(("problem", "program", "places"), list(other_right_programs()))
def test_a_right_program_that_is_written_another_way(problem, program, places):
    assert svmqp.verify(problem, program, **places).ok
    assert not named(problem, program, places)


def against(problem, student):
    return problem, *student[1:]


def ours(problem, form, **settings):
    return problem, replace(problem, **settings).qp(form), {}


def read_at(student, **places):
    return *student[:2], places


def with_margins(constraints, slack=n):
    w, b, xi = cp.Variable(d), cp.Variable(), cp.Variable(slack, nonneg=True)
    objective = cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi))
    program = cp.Problem(objective, constraints(cp.multiply(y, X @ w + b), xi))
    return SOFT, program, {"w": w, "b": b}


def one_edge_of_the_tube():
    w, b = cp.Variable(d), cp.Variable()
    loss = cp.sum(cp.pos(TUBE.y - X @ w - b - TUBE.epsilon))
    return TUBE, cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss)), {"w": w, "b": b}


WEIGHTED, SQUARED = replace(SOFT, sample_weight=WEIGHTS), replace(SOFT, loss="squared")
MORE = [
    ({"P_scale", "q_sign", "no_equality"}, wrong_dual(gram=2 * K, q=ones, A=None, b=None)),
    ({"q_scale"}, wrong_dual(q=-2 * ones)),
    ({"q_differs"}, wrong_dual(q=-y)),
    ({"P_differs"}, wrong_dual(gram=K**2)),
    ({"P_kernel"}, wrong_dual(GAUSSIAN)),
    ({"P_scale"}, (*wrong_dual(gram=K / 2)[:2], {"w": lambda a: (a * y) @ X})),
    ({"labels_as_given"}, wrong_dual(replace(SOFT, y=(y + 3) / 2), labels=(y + 3) / 2)),
    ({"equality_loose"}, wrong_dual(G=y, h=0, A=None, b=None, lb=0, ub=C)),
    ({"inequality_reversed"}, wrong_dual(G=np.r_[eye, -eye], h=np.r_[0 * ones, -C * ones])),
    ({"A_differs"}, wrong_dual(A=np.diag(y), b=0 * ones)),
    ({"bounds_differ"}, wrong_dual(lb=0.1)),
    ({"upper_bound"}, wrong_dual(HARD, students.apart, ub=0.1)),
    ({"ignored_weights"}, wrong_dual(WEIGHTED)),
    ({"P_diagonal", "no_upper_bound"}, ours(SOFT, "dual", loss="squared")),
    ({"penalised_intercept", "no_equality"}, ours(SOFT, "dual", intercept="penalised")),
    ({"free_intercept"}, wrong_dual(replace(SOFT, intercept="none"))),
    ({"coefficient_sign"}, ours(TUBE, "dual", y=-TUBE.y)),
    ({"q_sign"}, students.tube(-TUBE.qp("dual").q)),
    ({"P_scale"}, wrong_primal(P=np.diag(np.r_[0.1, 0.1, 0, 0 * ones]))),
    ({"penalised_intercept", "squared_loss"}, wrong_primal(P=np.eye(d + 1 + n))),
    ({"q_sign"}, wrong_primal(q=np.r_[0, 0, 0, -C * ones])),
    ({"G_sign"}, wrong_primal(-y[:, None] * np.c_[X, ones])),
    ({"G_labels"}, wrong_primal(np.c_[X, ones])),
    ({"b_sign"}, wrong_primal(y[:, None] * np.c_[X, -ones])),
    ({"slack_sign"}, wrong_primal(slack=-np.diag(y))),
    ({"margin_height"}, wrong_primal(h=np.zeros(2 * n))),
    ({"ignored_weights"}, against(WEIGHTED, wrong_primal())),
    ({"plain_loss"}, against(SQUARED, wrong_primal())),
    ({"no_equality"}, ours(SOFT, "primal", intercept="none")),
    ({"no_slack"}, ours(SOFT, "primal", C=np.inf)),
    ({"soft_margin"}, (HARD, replace(SOFT, y=HARD.y, C=0.1).qp("primal"), {})),
    ({"epsilon"}, ours(TUBE, "primal", epsilon=0)),
    ({"signed_alpha"}, read_at(wrong_dual(), dual_coef=slice(n))),
    ({"misread"}, read_at(wrong_dual(), w=lambda a: a @ X)),
    ({"misread"}, read_at(wrong_primal(), w=slice(1, 3), b=0)),
    ({"margins_equal"}, with_margins(lambda margins, xi: [margins == 1 - xi])),
    ({"shared_slack"}, with_margins(lambda margins, xi: [margins >= 1 - xi], slack=())),
    ({"upper_bound"}, with_margins(lambda margins, xi: [margins >= 1 - xi, xi <= 1])),
    ({"margins_missing"}, with_margins(lambda margins, xi: [(margins + xi)[5:] >= 1])),
    ({"margins_missing"}, one_edge_of_the_tube()),
]


@pytest.mark.parametrize(("true", "student"), MORE, ids=["+".join(sorted(m[0])) for m in MORE])
def test_each_other_difference_is_named_too(true, student):
    problem, program, places = student
    report = svmqp.verify(problem, program, **places)
    assert (report.verdict, set(report.causes)) == ("fail", true), report


@pytest.mark.parametrize("sign", [1, -1])
def test_the_matrices_are_compared_though_b_is_not_pointed_out(sign):
    left, q = y[:, None] * np.c_[X, sign * ones], np.r_[0, 0, 0, ones]
    report = svmqp.verify(*wrong_primal(left, q=q)[:2], w=slice(d))
    assert report.diagnosis == "Beside ½‖w‖², the price of slack is 1, where C is 3."


def test_right_matrices_leave_the_blame_to_the_answer():
    problem, program, places = wrong_dual()
    b = SOFT.solve().b
    assert svmqp.verify(problem, program, **places, b=lambda x: -b).causes[0] == "b_sign"


def test_a_program_that_we_solved_never_stopped_early():
    w, b = cp.Variable(d), cp.Variable()
    loss = cp.sum(cp.huber(cp.pos(1 - cp.multiply(y, X @ w + b)), 0.3))
    report = svmqp.verify(SOFT, cp.Problem(cp.Minimize(cp.sum_squares(w) + loss)), w=w, b=b)
    assert svmqp.audit(SOFT, w=w.value, b=b.value).causes == ("stopped_early",)
    assert report.causes == ("unknown",)
    assert "stopped" not in str(report)


def test_the_books_program_and_decision_values():
    beta, beta0, M = cp.Variable(d), cp.Variable(), cp.Variable()
    margins = cp.multiply(HARD.y, X @ beta + beta0) >= M
    for radius, causes in ((1, ()), (2, ("beta_length",))):
        program = cp.Problem(cp.Maximize(M), [margins, cp.norm(beta) <= radius])
        report = svmqp.verify(HARD, program, beta=beta, beta0=beta0, margin=M)
        assert (report.ok, report.causes) == (not causes, causes)
    problem, program, places = students.modelled(cp.sum)
    assert svmqp.verify(problem, program, f=X @ places["w"] + places["b"]).ok
