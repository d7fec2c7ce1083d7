import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import RocCurveDisplay
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmqp
from svmqp.estimators import (
    SVC,
    SVR,
    LinearSVC,
    NuSVC,
    OneClassSVM,
    leave_one_out,
)
from tests.estimators.samples import data_for, real


@pytest.mark.parametrize(
    ("model", "shortcut"),
    [
        (SVC(kernel="linear"), True),
        (SVC(gamma=0.02, C=10, multi_class="ovr"), True),
        (LinearSVC(), True),
        (LinearSVC(penalty="l1"), False),
        (LinearSVC(multi_class="crammer_singer"), False),
        (SVR(gamma=0.05, epsilon=0.5), True),
        (SVR(epsilon=0.5), False),
        (SVC(kernel="linear", C=0.02, class_weight="balanced"), False),
        (NuSVC(nu=0.2, gamma=0.05), False),
    ],
)
def test_leave_one_out_equals_refitting_without_each_row(model, shortcut):
    X, y = data_for(model, 36)
    result = leave_one_out(model, X, y)
    expected = cross_val_predict(model, X, y, cv=LeaveOneOut())
    assert_allclose(result.predictions, expected, atol=1e-9)
    losses = expected != y if is_classifier(model) else (expected - y) ** 2
    assert result.error == pytest.approx(losses.mean())
    assert (len(result.refitted) < len(y)) == shortcut


def test_leave_one_out_refits_just_the_support_vectors():
    X, y = real("breast_cancer", 80)
    model = SVC(kernel="linear")
    assert_array_equal(leave_one_out(model, X, y).refitted, np.sort(model.fit(X, y).support_))


def test_leave_one_out_sees_rows_that_only_bound_the_intercept():
    # No row is a support vector, and b is the middle of the targets' range.
    result = leave_one_out(SVR(kernel="linear", epsilon=5), [[0], [1], [2]], [0, 1, 4])
    assert_allclose(result.predictions, [2.5, 2, 0.5])


def test_leave_one_out_names_what_it_cannot_do():
    with pytest.raises(svmqp.InputError, match="row 2 left out"):
        leave_one_out(SVC(), [[0], [1], [2]], [0, 0, 1])
    with pytest.raises(svmqp.InputError, match="classifier or regressor"):
        leave_one_out(OneClassSVM(), [[0], [1]], [0, 1])


def test_platt_probabilities_and_roc_curves_equal_scikit_learns():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    X, y = real("breast_cancer")
    ours, theirs = (
        CalibratedClassifierCV(make_pipeline(StandardScaler(), model), ensemble=False).fit(X, y)
        for model in (SVC(), svm.SVC(tol=1e-10))
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    curves = [
        RocCurveDisplay.from_estimator(model.fit(X[:50], y[:50]), X, y, ax=figure.add_subplot())
        for model in (SVC(), svm.SVC(tol=1e-10))
    ]
    assert curves[0].roc_auc == pytest.approx(curves[1].roc_auc)


def test_probability_gives_platt_probabilities_of_the_weighted_classes():
    X, y = real("wine", 90)
    assert not hasattr(SVC(), "predict_proba")
    model = SVC(probability=True).fit(X, y)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert (model.predict_log_proba(X).argmax(axis=1) == y).mean() > 0.95
    without = SVC(probability=True).fit(X[y != 1], y[y != 1]).predict_proba(X)
    assert_allclose(model.fit(X, y, y != 1).predict_proba(X), without, atol=1e-5)
