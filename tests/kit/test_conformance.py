import json
import sys

import joblib
import pytest

import svmqp
from svmqp.testing import check_solver, corpus, parametrize_with_cases, score

CASE = corpus()["nine-points"]


def exact(problem):
    solution = problem.solve()
    return {"dual_coef": solution.dual_coef, "b": solution.b}


def raising(error):
    def fit(problem):
        raise error

    return fit


@pytest.mark.parametrize(
    ("fit", "outcome", "verdict"),
    [
        (exact, "pass", "pass"),
        (lambda p: exact(p) | {"warning": "unsure"}, "pass", "pass"),
        (lambda p: exact(p) | {"b": 9}, "wrong", "fail"),
        (lambda p: exact(p) | {"b": float("nan")}, "wrong", "fail"),
        (lambda p: exact(p) | {"b": 9, "warning": "unsure"}, "warned", "fail"),
        (raising(TimeoutError()), "timed out", "fail"),
        (raising(ZeroDivisionError()), "crashed", "fail"),
        (lambda p: sys.exit(0), "crashed", "fail"),
        (lambda p: None, "unreadable", "fail"),
        (lambda p: {"alpha": [1.0]}, "unreadable", "fail"),
        (lambda p: exact(p) | {"b": 9, "tol": 1e9}, "unreadable", "fail"),
        (raising(NotImplementedError()), "unsupported", "undecided"),
    ],
)
def test_outcomes(fit, outcome, verdict):
    card = score(fit, CASE)
    assert (card.results[0].outcome, card.verdict) == (outcome, verdict)
    assert json.loads(json.dumps(card.to_dict()))["counts"][outcome] == 1
    if verdict != "pass":
        with pytest.raises(AssertionError, match=f"1 {outcome}"):
            check_solver(fit, cases=CASE)


def test_ctrl_c_is_not_an_outcome():
    with pytest.raises(KeyboardInterrupt):
        score(raising(KeyboardInterrupt()), CASE)


def test_tol_is_the_audits():
    def fit(problem):
        return exact(problem) | {"b": problem.solve().b + 1e-5}

    assert score(fit, CASE).verdict == "pass"
    assert score(fit, CASE, tol=1e-8).verdict == "fail"


def careless_of_width(problem):
    return exact(problem) | ({"b": 99} if problem.X.shape[1] > problem.n else {})


def test_expected_failures_by_tag_and_by_name():
    cases = [corpus()[name] for name in ("two-points", "wide-linear", "wide-rbf")]
    expected = {"wide": "no room", "two-points": "stale"}
    card = check_solver(careless_of_width, cases=cases, expected_failures=expected)
    assert [result.expected for result in card.results] == ["stale", "no room", "no room"]
    assert "Expected to fail, but passed: two-points" in str(card)
    card = score(careless_of_width, cases, expected_failures={"wide-rbf": "no room"})
    assert [result.case.name for result in card.failures] == ["wide-linear"]


def test_a_solver_that_answers_with_w_gets_the_linear_kernel():
    def fit(problem):
        solution = svmqp.PenalizedPrimal(problem.X, problem.y, C=problem.C).solve()
        return {"w": solution.w, "b": solution.b}

    card = check_solver(fit, difficulty="easy")
    assert {result.case.problem.kernel for result in card.results} == {svmqp.Linear()}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kernel": "RBF"}, "no option 'kernel'"),
        ({"kernels": "Precomputed", "tags": "empty-support"}, "nothing would be tested"),
        ({"expected_failures": {"two-point": "a typo"}}, "two-point"),
        ({"expected_failures": ["two-points"]}, "must be a dict"),
        ({"cases": CASE, "kernels": "RBF"}, "not both"),
        ({"cases": "two-points"}, "cases or problems"),
        ({"tol": -1}, "tol"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(svmqp.InputError, match=words):
        check_solver(exact, **options)


def test_a_problem_without_an_optimum_is_not_blamed_on_the_solver():
    with pytest.raises(svmqp.NotSeparableError):
        check_solver(exact, cases=svmqp.MaximalMargin([[0], [0]], [0, 1]))


def test_jobs_change_no_result():
    cases = corpus(formulations="KernelDual", tags="wide", losses="plain", intercepts="free")
    with joblib.parallel_config("threading"):  # processes take seconds to start
        serial, parallel = (score(careless_of_width, cases, n_jobs=n).to_dict() for n in (1, 2))
    for case in (*serial["cases"], *parallel["cases"]):
        del case["seconds"]
    assert serial == parallel
    assert serial["counts"]["wrong"] == len(cases)


@parametrize_with_cases(exact, formulations="OneClass", kernels="RBF")
def test_the_parametriser_under_pytest(check):
    check()


def test_the_parametriser_fails_skips_and_marks():
    def parameters(fit, **options):
        return parametrize_with_cases(fit, tags="wide", **options).args[1]

    first, second = parameters(careless_of_width, expected_failures={"wide-rbf": "no room"})
    assert (first.id, list(first.marks)) == ("wide-linear", [])
    assert second.marks[0].kwargs["reason"] == "no room"
    with pytest.raises(AssertionError, match="To repeat it"):
        first.values[0]()
    with pytest.raises(pytest.skip.Exception):
        parameters(raising(NotImplementedError()))[0].values[0]()


def test_a_solver_that_answers_with_beta_gets_the_linear_kernel():
    def fit(problem):
        best = svmqp.PenalizedPrimal(problem.X, problem.y, C=problem.C).solve()
        return {"beta": best.beta, "beta0": best.beta0, "margin": best.margin}

    assert check_solver(fit, tags="far-rows").verdict == "pass"


@pytest.mark.parametrize("formulation", ["SVDD", "RankSVM"])
def test_a_formulation_without_b_needs_no_choice_of_intercept(formulation):
    card = check_solver(lambda problem: problem.solve(), formulations=formulation)
    assert card.counts["pass"] == 6
