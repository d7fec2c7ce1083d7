import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

import svmqp
from svmqp import estimators
from svmqp.estimators import SVC, LinearSVC, NuSVC
from tests.estimators.samples import NAMES, data_for, real, values


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("name", NAMES)
def test_integer_weights_equal_repeated_rows(name, form):
    model = getattr(estimators, name)()
    if is_classifier(model):
        model.set_params(class_weight="balanced")
    X, y = data_for(model, 60)
    X, weights = X * (X > 0), np.random.default_rng(1).integers(0, 4, len(y))
    weighted = values(model.fit(form(X), y, weights), X)
    repeated = values(model.fit(X.repeat(weights, axis=0), y.repeat(weights)), X)
    assert_allclose(weighted, repeated, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_support_counts_the_callers_rows(name):
    model = getattr(estimators, name)()
    X, y = data_for(model, 60)
    kept = np.flatnonzero(np.arange(60) % 3)
    expected = kept[model.fit(X[kept], y[kept]).support_]
    model.fit(X, y, np.arange(60) % 3 > 0)
    assert_array_equal(model.support_, expected)
    assert_array_equal(model.support_vectors_, X[expected])


@pytest.mark.parametrize("absent", [0, 1, 2])
@pytest.mark.parametrize("make", [SVC, NuSVC, LinearSVC])
def test_a_class_without_weight_is_absent(make, absent):
    X, y = real("wine", 60)
    expected = make().fit(X[y != absent], y[y != absent])
    for model in (make().fit(X, y, y != absent), make(class_weight={absent: 0}).fit(X, y)):
        assert_array_equal(model.classes_, expected.classes_)
        assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-9)


def test_class_weights_multiply_the_C_that_nu_picks():
    X, y = real("breast_cancer", 60)
    C = NuSVC(nu=0.4).fit(X, y).solutions_[0].scale
    weighted = NuSVC(nu=0.4, class_weight={0: 5}).fit(X, y)
    expected = SVC(C=C, class_weight={0: 5}).fit(X, y)
    assert_allclose(weighted.decision_function(X), expected.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_scale_is_exact_for_constant_and_shifted_data(form):
    y, X = [0, 1, 0], np.array([[0.0, 1], [2, 3], [5, 1]])
    assert SVC().fit(form(np.full((3, 2), 0.1)), y, [1, 2, 4]).kernel_.gamma == 1
    assert SVC().fit(form(X + 1e9), y).kernel_.gamma == pytest.approx(0.5 / X.var(), rel=1e-12)


@pytest.mark.parametrize("name", NAMES)
def test_wide_indices_and_data_frames(name):
    model = getattr(estimators, name)()
    X, y = data_for(model, 40)
    expected = values(model.fit(X, y), X)
    wide = sp.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    frame = pd.DataFrame(X, index=np.arange(40)[::-1]).add_prefix("x")
    assert_allclose(values(model, wide), expected, atol=1e-9)
    assert_allclose(values(model.fit(wide, y), wide), expected, atol=1e-9)
    assert_allclose(values(model.fit(frame, pd.Series(y, frame.index)), frame), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "weights", "cause"),
    [
        (SVC(), [1, -1, 1, 1], "negative at row 1"),
        (SVC(), [1, 1, 0, 0], "one class, 'a'"),
        (SVC(class_weight={"A": 2}), None, r"names \['A'\]"),
        (SVC(class_weight={"a": -2}), None, r"class_weight\['a'\]"),
        (SVC(class_weight="even"), None, "class_weight must be"),
        (SVC(kernel="gaussian"), None, "kernel must be one of"),
        (SVC(kernel="precomputed"), None, "must be square"),
        (SVC(gamma="wide"), None, "gamma must be one of"),
        (SVC(multi_class="ovr", decision_function_shape="ovo"), None, "decision_function_shape"),
        (LinearSVC("elasticnet"), None, "penalty must be one of 'l2', 'l1'"),
        (LinearSVC(multi_class="joint"), None, "crammer_singer"),
    ],
)
def test_bad_settings_are_named(model, weights, cause):
    with pytest.raises(svmqp.InputError, match=cause):
        model.fit([[0], [1], [2], [3]], list("aabb"), weights)


@pytest.mark.parametrize(
    "y",
    [
        ["a", "b", np.nan, "a"],
        ["a", "b", None, "a"],
        pd.Series(["a", "b", None, "a"]),
        np.array([0, 1, np.nan, 0]),
        np.ma.masked_equal([0, 1, 9, 0], 9),
    ],
)
def test_a_missing_label_is_not_a_class(y):
    with pytest.raises(svmqp.InputError, match="at row 2"):
        SVC().fit([[0], [1], [2], [3]], y)


def test_masked_features_are_refused():
    with pytest.raises(svmqp.InputError, match="masked"):
        SVC().fit(np.ma.masked_equal([[0], [9], [2]], 9), [0, 1, 0])
