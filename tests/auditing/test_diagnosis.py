from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC, LinearSVC, NuSVC

import svmqp
from tests.auditing import planted

TASKS = planted.tasks()
IRIS = TASKS["iris"]


def applies(task, bug):
    if "gamma" in bug:
        return TASKS[task].gamma is not None
    return "weights" not in bug or TASKS[task].weights is not None


@pytest.mark.parametrize(
    ("name", "bug"), [(task, bug) for task in TASKS for bug in planted.BUGS if applies(task, bug)]
)
def test_a_planted_bug_is_caught_and_named(name, bug):
    task, (cause, solver) = TASKS[name], planted.BUGS[bug]
    problem, answer = task.problem(), solver(task)
    optimum = problem.solve()
    f = optimum.decision_function(task.X)
    error = np.abs(task.gram() @ answer["dual_coef"] + answer["b"] - f)
    answers = [answer]
    if task.gamma is None and cause != "alpha_cut":
        answers.append({"w": answer["dual_coef"] @ task.X, "b": answer["b"]})
    for given in answers:
        report = svmqp.audit(problem, **given, optimum=optimum)
        assert np.abs(report.rows.error) * report.rows.unit == pytest.approx(error, abs=1e-6)
        if error.max() > report.tol * np.ptp(f) or not report.ok:
            assert report.causes[0] == cause, report


@pytest.mark.parametrize("name", TASKS)
def test_the_solver_without_a_bug_passes(name):
    report = svmqp.audit(TASKS[name].problem(), **planted.solve(TASKS[name]), tol=1e-5)
    report.assert_ok()
    assert (report.diagnosis, report.causes) == ("", ())


def test_the_diagnosis_gives_the_setting_that_was_used():
    problem = IRIS.problem()
    assert "C/n" in svmqp.audit(problem, **planted.BUGS["C over n"][1](IRIS)).diagnosis
    answer = planted.BUGS["C times 0.137"][1](IRIS)
    assert "0.137 times" in svmqp.audit(problem, **answer).diagnosis
    assert "0.137 times" in svmqp.audit(problem, w=answer["dual_coef"] @ IRIS.X).diagnosis
    scaled = svmqp.audit(problem, **planted.penalised_intercept(IRIS, bias=3.0))
    assert "constant feature of 3," in scaled.diagnosis


PAIRS = {
    ("penalised_intercept", "C_scale"): {"intercept": "penalised", "C": 0.02},
    ("no_equality", "C_scale"): {"intercept": "none", "C": 4.0},
    ("squared_loss", "C_scale"): {"loss": "squared", "C": 0.02},
    ("penalised_intercept", "squared_loss"): {"intercept": "penalised", "loss": "squared"},
}


@pytest.mark.parametrize("causes", PAIRS, ids="+".join)
def test_two_conventions_at_once_are_both_named(causes):
    problem = IRIS.problem()
    other = replace(problem, **PAIRS[causes]).solve()
    for answer in ({"w": other.w, "b": other.b}, {"alpha": other.alpha, "b": other.b}):
        report = svmqp.audit(problem, **answer)
        assert report.causes == causes, report
        assert "Possibly" not in report.diagnosis
    assert svmqp.audit(problem, f=other.fitted).causes == causes


def test_another_gamma_and_another_c_are_both_named():
    task = TASKS["wine-rbf"]
    answer = planted.solve(replace(task, gamma=task.gamma / 2, C=2 * task.C))
    assert svmqp.audit(task.problem(), **answer).causes == ("gamma", "C_scale")


@pytest.mark.parametrize("loss", ["plain", "squared"])
def test_the_intercepts_scaling_is_fitted_from_w_and_b(loss):
    other = replace(IRIS.problem(), intercept="penalised", intercept_scaling=3, loss=loss).solve()
    report = svmqp.audit(IRIS.problem(), w=other.w, b=other.b)
    assert set(report.causes) - {"squared_loss"} == {"penalised_intercept"}
    assert ("squared_loss" in report.causes) == (loss == "squared")
    assert report.diagnosis.startswith("Possibly")
    assert "constant feature of 3," in report.diagnosis


def test_only_a_fitted_factor_is_worded_as_a_possibility():
    problem = IRIS.problem()
    best = problem.solve()
    for factor, fitted in ((2, False), (0.01, False), (0.137, True)):
        other = replace(problem, C=factor * problem.C).solve()
        for answer in ({"w": other.w}, {"alpha": factor * best.alpha, "w": best.w}):
            assert svmqp.audit(problem, **answer).diagnosis.startswith("Possibly") == fitted


def test_named_conventions_come_before_a_factor_that_fits_by_chance():
    X, y = np.array([[50.0], [51], [53], [54]]), [-1, -1, 1, 1]
    model = LinearSVC(tol=1e-9).fit(X, y)
    report = svmqp.audit(svmqp.PenalizedPrimal(X, y), w=model.coef_[0], b=model.intercept_[0])
    assert report.causes == ("penalised_intercept", "squared_loss")


def test_a_multiplier_that_keeps_its_bounds_to_rounding_is_not_said_to_break_them():
    problem = svmqp.KernelDual([[0], [1], [3], [4]], [-1, -1, 1, 1], C=2)
    report = svmqp.audit(problem, alpha=[2 + 1e-13, -1e-13, -1e-13, 2 + 1e-13], b=-16)
    assert {row.condition for row in report.offenders if row.alpha > 1} == {
        "outside the margin, so α must be 0"
    }
    report = svmqp.audit(problem, alpha=[-1e-13, 0, 0, 0], b=0)
    assert {row.condition for row in report.offenders} == {"inside the margin, so α must be 2"}
    report = svmqp.audit(problem, alpha=[0, 2.5, 2.5, 0], b=-10)
    assert report.offenders[0].condition == "α is above its bound of 2"


def test_row_numbers_that_count_from_1():
    problem = replace(IRIS, X=IRIS.X[:95], y=IRIS.y[:95]).problem()
    best = problem.solve()
    for name in ("alpha", "dual_coef"):
        answer = {"support": best.support + 1, name: getattr(best, name)[best.support]}
        assert svmqp.audit(problem, **answer).causes == ("support_from_1",)


def test_alpha_cannot_tell_swapped_labels_from_the_sign_of_b():
    answer = planted.solve(replace(IRIS, y=-IRIS.y))
    report = svmqp.audit(IRIS.problem(), alpha=np.abs(answer["dual_coef"]), b=answer["b"])
    assert report.causes == ("b_sign", "swapped_labels")


def test_a_second_mistake_in_b_does_not_hide_the_first():
    answer = planted.solve(replace(IRIS, C=4.0))
    report = svmqp.audit(IRIS.problem(), dual_coef=answer["dual_coef"], b=-answer["b"])
    assert report.causes == ("C_scale",)
    assert "b is off even for that problem" in report.diagnosis


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("signed_alpha", lambda s: {"alpha": s.dual_coef, "b": s.b}),
        ("signed_alpha", lambda s: {"dual_coef": s.alpha, "b": s.b}),
        ("coefficient_sign", lambda s: {"w": -s.w, "b": s.b}),
        ("alpha_scale", lambda s: {"alpha": 2 * s.alpha, "w": s.w, "b": s.b}),
        ("b_missing", lambda s: {"alpha": s.alpha, "b": 0}),
        ("wrong_b", lambda s: {"alpha": s.alpha, "b": s.b + 0.77}),
        ("unknown", lambda s: {"alpha": np.roll(s.alpha, 7), "b": s.b}),
        ("unknown", lambda s: {"w": s.w[::-1], "b": s.b}),
    ],
)
def test_a_spoiled_optimum(cause, spoil):
    problem = IRIS.problem()
    assert svmqp.audit(problem, **spoil(problem.solve())).causes == (cause,)


def multipliers(model, n):
    u = np.zeros(n)
    u[model.support_] = model.dual_coef_[0]
    return {"dual_coef": u, "b": model.intercept_[0]}


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize("name", ["iris", "cancer", "wine-rbf", "cancer-rbf"])
@pytest.mark.parametrize("steps", [1, 3, 8, 14])
def test_an_early_stop_is_blamed_on_no_other_mistake(name, steps):
    task = TASKS[name]
    kernel = {"kernel": "linear"} if task.gamma is None else {"gamma": task.gamma}
    model = SVC(C=task.C, max_iter=steps, **kernel).fit(task.X, task.y, task.weights)
    report = svmqp.audit(task.problem(), **multipliers(model, len(task.y)))
    assert report.causes == ("stopped_early",), report


def test_a_kernel_rounded_to_float32():
    task = replace(IRIS, X=IRIS.X + 300)
    model = SVC(C=task.C, kernel="precomputed").fit(task.gram().astype(np.float32), task.y)
    assert svmqp.audit(task.problem(), **multipliers(model, 100)).causes == ("float32_kernel",)


def test_a_cut_is_found_where_alpha_is_not_unique():
    X, y = np.tile(IRIS.X, (3, 1)), np.tile(IRIS.y, 3)
    task = replace(IRIS, X=X, y=y)
    report = svmqp.audit(task.problem(), **planted.alpha_cut(task))
    assert (report.alpha_unique, report.causes) == (False, ("alpha_cut",))


def test_a_threshold_that_cuts_every_multiplier():
    report = svmqp.audit(replace(IRIS, C=1e-6).problem(), alpha=np.zeros(100))
    assert report.causes == ("stopped_early", "alpha_cut")


def test_mistakes_in_the_other_formulations():
    X, y = IRIS.X, IRIS.y
    budget = svmqp.audit(svmqp.SlackBudget(X, y, budget=8), **planted.solve(replace(IRIS, C=8.0)))
    assert budget.causes == ("budget_as_C",)
    answer = multipliers(NuSVC(nu=0.4, kernel="linear").fit(X, y), 100)
    assert svmqp.audit(svmqp.NuClassification(X, y, nu=0.2), **answer).causes == ("nu",)

    X, species = load_iris(return_X_y=True)
    apart = planted.Task(X[:100], 2.0 * species[:100] - 1, C=0.1)
    hard, answer = svmqp.MaximalMargin(apart.X, apart.y), planted.solve(apart)
    assert svmqp.audit(hard, **answer).causes == ("C_scale",)
    assert svmqp.audit(hard, w=answer["dual_coef"] @ apart.X, b=answer["b"]).causes == ("C_scale",)


def test_the_diagnosis_can_be_left_out_or_cut_short():
    problem, answer = IRIS.problem(), planted.b_sign(IRIS)
    assert svmqp.audit(problem, **answer, diagnose=False).causes == ()
    hurried = svmqp.audit(problem, **answer, optimum=problem.solve(), time_limit=1e-12)
    assert (hurried.verdict, hurried.causes) == ("fail", ("unknown",))
    assert "cut short" in hurried.diagnosis
