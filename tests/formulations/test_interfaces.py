"""Six formulations through the audit, the files, the kit and the estimators."""

import shutil
import subprocess
import tracemalloc
import warnings
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmqp
from svmqp import RBF, estimators, io, testing
from svmqp.auditing.adapters.liblinear import audit_liblinear_model
from svmqp.io.exchange import answer_of
from tests.declared.literature import R, W, X, kind, t, y
from tests.formulations.test_behaviour import each_of_six

twelve = pytest.mark.parametrize("problem", [*each_of_six(), *each_of_six(RBF(0.2))], ids=repr)
needs_liblinear = pytest.mark.skipif(not shutil.which("liblinear-train"), reason="no LIBLINEAR")


def neighbour(problem):
    name = next(name for name in ("quantile", "nu", "C") if hasattr(problem, name))
    return replace(problem, **{name: 0.7 * getattr(problem, name)})


@twelve
def test_the_optimum_passes_its_audit_and_a_neighbours_fails(problem):
    right, wrong = answer_of(problem.solve()), answer_of(neighbour(problem).solve())
    for left_out in ((), ("w",), ("alpha", "dual_coef"), ("b", "radius")):
        answers = [{k: x for k, x in a.items() if k not in left_out} for a in (right, wrong)]
        if answers[0].keys() & {"w", "alpha", "dual_coef"}:
            verdicts = [svmqp.audit(problem, **a, diagnose=False).verdict for a in answers]
            assert verdicts == ["pass", "fail"]


@twelve
def test_problems_and_answers_survive_their_files(problem, tmp_path):
    io.write_problem(tmp_path / "p", problem)
    io.write_answer(tmp_path / "a", solution := problem.solve())
    again = io.read_problem(tmp_path / "p")
    assert (repr(again), again.solve().objective) == (repr(problem), solution.objective)
    assert svmqp.audit(again, **io.read_answer(tmp_path / "a"), tol=1e-8).ok


def test_groups_and_text_labels_survive_a_file(tmp_path):
    ranking = svmqp.RankSVM(R, t, groups=np.array(list("abcdefgh")).repeat(10))
    for problem in (ranking, svmqp.CrammerSinger(W, np.array(list("zxy"))[kind])):
        io.write_problem(tmp_path / "p", problem)
        assert io.read_problem(tmp_path / "p").solve().objective == problem.solve().objective


def test_each_side_of_a_quantile_has_its_own_cap():
    problem = svmqp.QuantileSVR(R, t, quantile=0.8)
    for tau in (0.2, 0.5):
        report = svmqp.audit(problem, dual_coef=replace(problem, quantile=tau).solve().dual_coef)
        assert "α* is above its bound of 0.2" in str(report) or "out of its bounds" in str(report)
    low = replace(problem, quantile=0.1)
    assert svmqp.audit(low, dual_coef=low.solve(start=problem.solve()).dual_coef, tol=1e-8).ok


def test_what_an_answer_adds_to_the_declaration_is_judged_too():
    problem, ball = svmqp.CrammerSinger(W, kind), svmqp.SVDD(X, kernel=RBF(0.2)).solve()
    u, w = problem.solve().dual_coef, problem.solve().w
    assert svmqp.audit(problem, dual_coef=u, b=np.zeros(3)).ok
    assert "add up" in svmqp.audit(problem, dual_coef=u.clip(max=0)).findings[0]
    assert "no intercept" in svmqp.audit(problem, w=w, b=[0, 1, 0]).findings[0]
    assert not svmqp.audit(ball.problem, alpha=ball.alpha, radius=1.1 * ball.radius).ok
    assert not svmqp.audit(ball.problem, alpha=ball.alpha, radius=-ball.radius).ok
    with pytest.raises(svmqp.InputError, match=r"w needs the shape \(4, 3\)"):
        svmqp.audit(problem, w=w.T)


def test_any_optimum_of_many_passes():
    joint = svmqp.WestonWatkins(W, kind).solve()
    assert svmqp.audit(joint.problem, w=joint.w, b=joint.b + 5).ok
    w, twice = svmqp.L1Primal(X, y).solve().w, svmqp.L1Primal(np.c_[X, X], y)
    assert svmqp.audit(twice, w=np.r_[0.3 * w, 0.7 * w]).ok
    assert not svmqp.audit(twice, w=np.r_[2 * w, -w]).ok


@pytest.mark.parametrize("problem", each_of_six(), ids=repr)
def test_the_kit_finds_and_shrinks_a_wrong_solver(problem):
    limits = {"formulations": type(problem), "intercepts": ["free", "none"], "kernels": "Linear"}
    assert testing.check_solver(lambda case: case.solve(), **limits).counts["pass"] >= 3
    with pytest.raises(AssertionError, match=f"problem = svmqp.{type(problem).__name__}"):
        testing.check_solver(lambda case: neighbour(case).solve(), **limits, shrink=False)
    small = testing.shrink(problem, lambda smaller: smaller.n > 7, max_trials=40)
    exec(testing.to_code(small), names := {})
    assert names["problem"].solve().objective == small.solve().objective


SETTINGS = [{"penalty": "l1"}, {"multi_class": "crammer_singer"}]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("data", [(X, y), (W, kind)], ids=["two", "three"])
@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False, "C": 0.1}, {"class_weight": {1: 3}, "intercept_scaling": 2}],
    ids=str,
)
def test_the_estimator_agrees_with_liblinear(settings, data, options):
    weights = 1.0 + np.arange(len(data[1])) % 2
    ours = estimators.LinearSVC(**settings, **options).fit(*data, weights)
    with warnings.catch_warnings(action="ignore"):
        theirs = svm.LinearSVC(**settings, **options, tol=1e-11, max_iter=10**5, random_state=0)
        theirs.fit(*data, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.decision_function(data[0]), theirs.decision_function(data[0]), atol=1e-5)
    if "penalty" in settings:
        assert ((ours.coef_ == 0) == (theirs.coef_ == 0)).all()
    assert svmqp.audit_estimator(theirs, *data, weights).ok
    assert svmqp.audit_estimator(ours, *data, weights, tol=1e-8).ok
    assert not svmqp.audit_estimator(theirs.set_params(C=2 * theirs.C), *data, weights).ok


@parametrize_with_checks([estimators.LinearSVC(**settings) for settings in SETTINGS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@needs_liblinear
@pytest.mark.parametrize("solver", ["4", "5"])
@pytest.mark.parametrize("data", [(X, y), (W, kind)], ids=["two", "three"])
def test_liblinears_models_are_audited(solver, data, tmp_path):
    io.write_libsvm_data(tmp_path / "d", *data)
    options = ["-s", solver, "-c", "0.5", "-B", "1", "-w1", "2", "-e", "1e-8", "-q"]
    subprocess.run(["liblinear-train", *options, "d", "m"], cwd=tmp_path, check=True)
    model = io.read_liblinear_model(tmp_path / "m")
    assert audit_liblinear_model(model, *data, C=0.5, class_weight={1: 2}).ok
    assert not audit_liblinear_model(model, *data, C=0.5).ok


@needs_liblinear
def test_liblinear_passes_the_kit():
    program = testing.Command(["liblinear-train", "-e", "1e-8"])
    card = testing.check_solver(program, formulations=["CrammerSinger", "L1Primal"])
    assert card.counts["pass"] >= 15


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_empty_columns_cost_an_estimator_nothing(settings):
    narrow = sp.csr_array(W)
    wide = sp.csr_array((narrow.data, 500_000 * narrow.indices, narrow.indptr), (len(W), 2**21))
    expected = estimators.LinearSVC(**settings).fit(narrow, kind)
    tracemalloc.start()
    model = estimators.LinearSVC(**settings).fit(wide, kind)
    f, peak = model.decision_function(wide), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
    assert_allclose(f, expected.decision_function(W), atol=1e-9)
    assert_allclose(model.coef_[:, ::500_000][:, :4], expected.coef_, atol=1e-9)
