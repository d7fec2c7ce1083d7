"""Fits at the edge of float64, which an estimator's tol lets through or a refusal explains."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_diabetes

import svmqp
from benchmarks import conditions, sweep
from svmqp.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from svmqp.solvers.general import route

X, y = load_breast_cancer(return_X_y=True)


def test_a_raw_gram_matrix_with_a_large_C_is_certified_to_tol():
    model = SVC(kernel="precomputed", C=100).fit(X @ X.T, y)
    exact, (kept,) = SVC(kernel="linear", C=100).fit(X, y), model.solutions_
    reached = max(kept.certificate.failures().values())
    assert 1e-9 < reached < 1e-4
    assert kept.objective == pytest.approx(exact.solutions_[0].objective, rel=reached)
    assert conditions.violation(model, X @ X.T, y) <= reached


def test_solve_stays_strict_and_names_the_tol_that_would_do():
    problem = svmqp.KernelDual(X @ X.T, y, C=100, kernel=svmqp.Precomputed())
    with pytest.raises(svmqp.NotCertifiedError, match="With tol=") as caught:
        problem.solve()
    tol = float(re.search(r"With tol=(.*),", str(caught.value))[1])
    assert problem.solve(tol=tol).certificate.failures(tol / 10)
    with pytest.raises(svmqp.NotCertifiedError):
        SVC(kernel="precomputed", C=100, tol=tol / 10).fit(X @ X.T, y)


def test_a_near_miss_is_returned():
    model = SVC(kernel="poly", degree=2, gamma=2**-13, coef0=1, C=2048).fit(X, y)
    assert not model.solutions_[0].certificate.failures(2e-6)
    assert conditions.violation(model, X, y) < 1e-6


def test_a_loose_tol_still_goes_to_rounding_level_where_it_can():
    rows, labels = X[::4, :4], y[::4]
    loose = SVC(kernel="precomputed").fit(svmqp.Polynomial(2, 0.1)(rows, rows), labels)
    assert loose.solutions_[0].certificate.failures()
    model = SVC(kernel="poly", degree=2, gamma=0.1, coef0=1).fit(rows, labels)
    assert not model.solutions_[0].certificate.failures()


def test_a_tiny_tol_asks_for_no_more_than_the_default_one():
    assert not SVC(tol=1e-30).fit(X, y).solutions_[0].certificate.failures()


@pytest.mark.parametrize("C", 10.0 ** np.arange(4, 9))
def test_a_loose_certificate_bounds_the_error_of_every_row(C):
    """The allowance for rounding must not grow with tol."""
    rows, targets = load_diabetes(return_X_y=True, scaled=False)
    gram, targets = rows[:150] @ rows[:150].T, targets[:150]
    model = SVR(kernel="precomputed", C=C, tol=0.5).fit(gram, targets)
    reached = max(model.solutions_[0].certificate.failures().values())
    unit = np.median(np.abs(targets - np.median(targets)))
    assert conditions.violation(model, gram, targets) <= reached * unit


@pytest.mark.parametrize("seed", range(12))
def test_a_loose_certificate_counts_a_residual_and_its_rounding_together(seed):
    rows = np.random.default_rng(seed).permutation(120)
    gram, labels = (X[rows, :8] @ X[rows, :8].T / 4096 + 1) ** 3, y[rows]
    model = NuSVC(kernel="precomputed", nu=0.1, tol=0.5).fit(gram, labels)
    reached = max(model.solutions_[0].certificate.failures().values())
    assert conditions.violation(model, gram, labels) <= reached
    assert np.abs(model.decision_function(gram)[model.support_[_free(model)]]) == pytest.approx(
        1, abs=reached
    )


def _free(model):
    alpha = np.abs(model.dual_coef_[0])
    return alpha < 0.999 * alpha.max()


@pytest.mark.parametrize("as_qp", [False, True])
def test_a_loose_tol_does_not_multiply_a_programs_allowance_for_rounding(as_qp, monkeypatch):
    """The terms of x₀ − x₁ are a billion times its bound, and the answer misses it by a tenth."""
    x = svmqp.Variable("x", 2)
    program = svmqp.minimize(
        svmqp.sum_squares(x) / 2, apart=x[0] - x[1] >= 1, far=x[0] + x[1] >= 2e9
    )
    problem, candidates = program.qp("primal") if as_qp else program, route.candidates
    assert not problem.solve(tol=1e-3).certificate.failures()
    monkeypatch.setattr(
        route,
        "candidates",
        lambda qp: (replace(found, x=found.x - [0.05, -0.05]) for found in candidates(qp)),
    )
    with pytest.raises(svmqp.NotCertifiedError, match="primal feasibility"):
        problem.solve(tol=1e-3)


def test_rows_on_a_loose_one_class_boundary_are_inliers():
    rows = X[:200] - X[:200].mean(axis=0) + 1e-3
    gram = rows @ rows.T + 1e-4
    model = OneClassSVM(kernel="precomputed", nu=0.2).fit(gram)
    assert model.solutions_[0].certificate.failures()
    assert (model.predict(gram)[model.support_[model.dual_coef_[0] < 1]] == 1).all()


def test_nu_svc_names_a_nu_that_works():
    signs = np.arange(400) % 2 * 2 - 1
    rows = np.random.default_rng(0).normal(size=(400, 2)) + signs[:, None] / 8**0.5
    with pytest.raises(svmqp.NotCertifiedError, match=r"nu = [\d.]+, which works") as caught:
        NuSVC(nu=0.2, gamma=0.05).fit(rows, signs)
    assert " C" not in caught.value.remedy
    nu = float(re.search(r"nu = ([\d.]+)", caught.value.remedy)[1])
    assert conditions.violation(NuSVC(nu=nu, gamma=0.05).fit(rows, signs), rows, signs) < 1e-3


@pytest.mark.parametrize("target", [0.0, 3.0])
@pytest.mark.parametrize("size", [0.0, 1.0])
def test_many_rows_with_nothing_to_learn(target, size):
    rows, targets = size * np.random.default_rng(0).normal(size=(2000, 3)), np.full(2000, target)
    for model in (
        LinearSVR(),
        LinearSVR(loss="squared_epsilon_insensitive"),
        SVR(kernel="linear", epsilon=0),
        SVR(kernel="poly", degree=2, epsilon=0),
        SVR(epsilon=0),
        NuSVR(kernel="linear"),
    ):
        # LIBLINEAR's problem penalises b, which a squared loss lets shrink by 1 / (2Cn + 1).
        shrinkage = 1e-3 if "squared" in getattr(model, "loss", "") else 0.0
        assert_allclose(model.fit(rows, targets).predict(rows), target, shrinkage, atol=1e-9)


def test_many_rows_of_zeros_in_a_nu_form():
    rows = np.zeros((2000, 3))
    weights = np.linspace(1, 2, 2000)
    with pytest.raises(svmqp.InputError, match="w = 0"):
        NuSVC(kernel="linear").fit(rows, np.arange(2000) % 2, weights)
    assert not svmqp.OneClass(rows, kernel=svmqp.Linear()).solve().w.any()


def test_no_row_near_the_margin():
    A = np.random.default_rng(0).normal(size=(1000, 5))
    signs = np.sign(A[:, 0])
    assert_allclose(LinearSVR().fit(A, 2e5 + A[:, 0]).coef_, A.sum(axis=0))
    assert_allclose(LinearSVC(loss="hinge", C=1e-5).fit(A, signs).coef_[0], 1e-5 * signs @ A)
    for loss in ("epsilon_insensitive", "squared_epsilon_insensitive"):
        assert not LinearSVR(epsilon=100, loss=loss).fit(A, A[:, 0]).coef_.any()


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("ours", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_the_sweeps_kkt_check_tells_right_from_wrong(ours, kernel):
    rows = X[:120, :4] / X[:, :4].max(axis=0)
    targets = X[:120, 9] * 30 if ours in (SVR, NuSVR) else y[:120]
    settings = {"kernel": kernel, "gamma": 2.0}
    model = ours(**settings).fit(rows, targets)
    assert conditions.passes(model, rows, targets, 1e-9)
    early = getattr(svm, ours.__name__)(**settings, tol=1e3).fit(rows, targets)
    assert not conditions.passes(early, rows, targets, 1e-3)
    model.intercept_ += 0.2
    assert not conditions.passes(model, rows, targets, 1e-3)


@pytest.mark.parametrize(
    "model", [LinearSVC(), LinearSVC(loss="hinge"), LinearSVR(epsilon=0.1)], ids=repr
)
def test_the_sweeps_kkt_check_of_a_linear_model(model):
    rows = X[:120, :4] / X[:, :4].max(axis=0)
    assert conditions.passes(model.fit(rows, y[:120]), rows, y[:120], 1e-9)
    model.coef_ *= 1.05
    assert not conditions.passes(model, rows, y[:120], 1e-4)


@pytest.mark.parametrize("ours", [SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR])
def test_the_sweep_takes_no_certificate_on_trust(ours):
    rows = X[:120, :4] / X[:, :4].max(axis=0)
    model = ours(**{"gamma": 2.0} if hasattr(ours, "gamma") else {}).fit(rows, y[:120])
    assert sweep.judge_answer(model, rows, y[:120])[0] == "rounding level"
    model.intercept_ += 1e-3
    assert sweep.judge_answer(model, rows, y[:120])[0] == "false certificate"


def test_the_sweep_checks_that_a_kernel_is_indefinite():
    rows, model = X[:50, :4] / X[:, :4].max(axis=0), SVC(kernel="sigmoid", gamma=2.0)
    with pytest.raises(svmqp.IndefiniteKernelError) as caught:
        model.fit(rows, y[:50])
    assert sweep.has_no_optimum(caught.value, model, rows)
    assert not sweep.has_no_optimum(caught.value, model.set_params(gamma=1e-4), rows)
