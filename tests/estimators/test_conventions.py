"""The estimators are scikit-learn's in everything but the solver."""

import inspect

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from svmqp import estimators
from svmqp.core.arrays import dense
from tests.estimators.samples import NAMES, real, values


@pytest.mark.parametrize("name", NAMES)
def test_check_estimator(name):
    # Some of the checks' classes are too uneven for the default ν.
    model = estimators.NuSVC(nu=0.3) if name == "NuSVC" else getattr(estimators, name)()
    results = check_estimator(model, on_skip=None)
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert {result["check_name"] for result in results} - passed <= {"check_array_api_input"}
    assert {f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse")} <= passed
    check_dataframe_column_names_consistency(name, model)


@pytest.mark.parametrize("name", NAMES)
def test_parameters_have_the_same_names_kinds_and_defaults(name):
    ours = inspect.signature(getattr(estimators, name)).parameters
    for key, theirs in inspect.signature(getattr(svm, name)).parameters.items():
        assert ours[key].kind == theirs.kind
        assert ours[key].default == theirs.default or key == "probability"


KERNELS = [{}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1.0, "gamma": "auto"}]
CASES = [
    *(
        (name, data, settings)
        for name, sets in {
            "SVC": ["breast_cancer", "wine"],
            "NuSVC": ["breast_cancer", "wine"],
            "SVR": ["diabetes"],
            "NuSVR": ["diabetes"],
        }.items()
        for data in sets
        for settings in KERNELS
    ),
    ("SVC", "digits", {"decision_function_shape": "ovo"}),
    ("SVC", "wine", {"class_weight": "balanced", "C": 0.3}),
    ("SVC", "wine", {"class_weight": {0: 3.0}, "C": 0.3}),
    ("OneClassSVM", "wine", {"nu": 0.2}),
    ("OneClassSVM", "wine", KERNELS[2]),
    ("LinearSVC", "breast_cancer", {}),
    ("LinearSVC", "wine", {"loss": "hinge", "intercept_scaling": 3}),
    ("LinearSVC", "wine", {"class_weight": {0: 3.0}, "fit_intercept": False}),
    ("LinearSVR", "diabetes", {"epsilon": 0.2}),
    ("LinearSVR", "diabetes", {"loss": "squared_epsilon_insensitive"}),
]
#: LIBSVM caches the kernel in float32, which leaves an error of up to this share of f.
PEER_ERROR = 2e-5


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(("name", "data", "settings"), CASES)
def test_fitted_models_agree(name, data, settings, form):
    X, y = real(data)
    X, new, y = form(X[:120]), form(X[120:]), y[:120]
    ours = getattr(estimators, name)(**settings).fit(X, y)
    theirs = getattr(svm, name)(**settings, tol=1e-10, max_iter=10**7).fit(X, y)
    expected = values(theirs, new)
    assert_allclose(values(ours, new), expected, rtol=0, atol=PEER_ERROR * abs(expected).max())
    names = [key for key in [*vars(theirs), "coef_", "n_support_"] if key.endswith("_")]
    for key in (key for key in names if key[0] != "_" and hasattr(theirs, key)):
        mine, other = getattr(ours, key), getattr(theirs, key)
        assert np.shape(mine) == np.shape(other), key
        assert sp.issparse(mine) == sp.issparse(other), key
        mine, other = dense(mine), dense(other)
        if key == "coef_":
            mine, other = new @ mine.T, new @ other.T
        if key != "n_iter_":
            # w·x and b are terms of f, and share its scale. Multipliers are less well determined.
            size = abs(expected if key in ("coef_", "intercept_") else other).max()
            allowed = PEER_ERROR * size * (50 if key == "dual_coef_" else 1)
            assert_allclose(mine, other, rtol=0, atol=allowed, err_msg=key)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_precomputed_and_callable_kernels_equal_the_named_one(name):
    X, y = real("wine", 60)
    named = getattr(estimators, name)(gamma=0.1).fit(X[:40], y[:40])
    kernel, expected = named.kernel_, values(named, X[40:])
    given = getattr(estimators, name)(kernel="precomputed").fit(kernel(X[:40], X[:40]), y[:40])
    called = getattr(estimators, name)(kernel=lambda A, B: kernel(A, B)).fit(X[:40], y[:40])
    assert_allclose(values(given, kernel(X[40:], X[:40])), expected, atol=1e-10)
    assert_allclose(values(called, X[40:]), expected, atol=1e-10)
    assert_array_equal(given.support_, named.support_)
