"""Fits at the edge of float64, which an estimator's tol lets through or a refusal explains."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_diabetes

import svmqp
from benchmarks import conditions
from svmqp.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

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
    assert not model.solutions_[0].certificate.failures(1e-6)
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
    assert conditions.violation(model, gram, targets) <= 2 * reached * unit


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
