"""Programs for scikit-learn that must work when only the import changes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_val_score

import svmqp
from svmqp import estimators
from svmqp.estimators import SVC, LinearSVC, OneClassSVM, leave_one_out
from tests.estimators.samples import data_for, real, values

X, y = real("wine", 45)
GRAM = X @ X.T
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 6]}, index=100 + np.arange(45))
SIGMOID = svmqp.Sigmoid(0.2)


def doubling(A, B):
    A *= 2
    return A @ B.T


def by_name(A, B):
    return np.outer(A["a"], B["a"]) + 2 * np.outer(B["b"], A["b"]).T


def by_type(A, B):
    return by_name(A, B) + np.equal.outer(A["c"].cat.codes.values, B["c"].cat.codes.values)


def by_index(A, B):
    return GRAM[np.ix_(A.index - 100, B.index - 100)]


def by_number(A, B):
    return GRAM[np.ix_(A[:, 0], B[:, 0])]


def star(A, B):
    return (A * B.T).toarray()


KERNELS = {
    "writable rows": (chi2_kernel, np.abs(X)),
    "column names": (by_name, FRAME),
    "column types": (by_type, FRAME.assign(c=pd.Categorical(np.where(X[:, 1] > 0, "x", "y")))),
    "an index": (by_index, FRAME),
    "a Series": (by_index, FRAME["a"]),
    "integers": (by_number, np.arange(45)[:, None]),
    "a sparse matrix": (star, sp.csr_matrix(X)),
}


@pytest.mark.parametrize(("kernel", "rows"), KERNELS.values(), ids=KERNELS)
def test_a_kernel_gets_rows_that_it_can_use(kernel, rows):
    known, new = rows[:30], rows[30:]
    theirs = svm.SVC(kernel=kernel, tol=1e-10, decision_function_shape="ovo").fit(known, y[:30])
    model = SVC(kernel=kernel, decision_function_shape="ovo", probability=True).fit(known, y[:30])
    expected = theirs.decision_function(new)
    assert_allclose(pickle.loads(pickle.dumps(model)).decision_function(new), expected, atol=1e-4)
    assert model.predict_proba(new).shape == (15, 3)
    first = model.problems(known, y[:30])[0].solve()
    assert_allclose(-first.decision_function(new), expected[:, 0], atol=1e-4)
    svmqp.audit_estimator(model, known, y[:30]).assert_ok()
    repaired = model.set_params(repair="clip").fit(known, y[:30])
    assert_allclose(repaired.decision_function(new), expected, atol=1e-4)


def test_a_kernel_that_writes_to_its_rows_spoils_nothing():
    model = SVC(kernel=doubling).fit(X, y)
    expected = SVC(kernel="precomputed").fit(2 * GRAM, y).decision_function(2 * GRAM)
    for _ in range(2):
        assert_allclose(model.decision_function(X), expected, atol=1e-9)


def test_a_table_is_copied_and_matched_by_name():
    def by_position(A, B):
        return A.to_numpy() @ B.to_numpy().T

    table = FRAME.copy()
    model = SVC(kernel=by_position).fit(table, y)
    expected = model.decision_function(FRAME)
    table.iloc[:] = 0.0
    assert_array_equal(model.decision_function(FRAME[["b", "a"]]), expected)
    with pytest.raises(svmqp.InputError, match="lacks column 'b'"):
        model.predict(FRAME[["a"]])
    with pytest.raises(svmqp.InputError, match="named columns"):
        model.predict(FRAME.to_numpy())
    with pytest.raises(KeyError, match="c"):
        SVC(kernel=by_type).fit(FRAME, y)


def test_a_kernel_that_works_on_arrays_still_gets_them():
    seen = set()
    SVC(kernel=lambda A, B: seen.add(type(A)) or A @ B.T).fit(FRAME, y).predict(FRAME)
    assert seen == {np.ndarray}


@pytest.mark.parametrize("method", ["clip", "flip"])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_repair_is_that_of_the_fitted_rows(name, method):
    make = getattr(estimators, name)
    rows, target = data_for(make(), 60)
    known, new, target = rows[:40], rows[40:], None if target is None else target[:40]
    with pytest.raises(svmqp.IndefiniteKernelError, match='repair="clip"'):
        make(kernel="sigmoid", gamma=0.2).fit(known, target)
    kernel = svmqp.repair_kernel(SIGMOID, known, method=method)
    expected = values(make(kernel=kernel).fit(known, target), new)
    named = make(kernel="sigmoid", gamma=0.2, repair=method).fit(sp.csr_array(known), target)
    given = make(kernel="precomputed", repair=method).fit(SIGMOID(known, known), target)
    assert_allclose(values(named, new), expected, atol=1e-7)
    assert_allclose(values(given, SIGMOID(new, known)), expected, atol=1e-7)


def test_repair_works_in_cross_validation():
    named, given = (SVC(kernel=k, gamma=0.2, repair="flip") for k in ("sigmoid", "precomputed"))
    scores = cross_val_score(named, X, y, cv=3)
    assert scores.mean() > 0.85
    assert_array_equal(cross_val_score(given, SIGMOID(X, X), y, cv=3), scores)
    left_out = cross_val_predict(named, X[:20], y[:20], cv=LeaveOneOut())
    assert_array_equal(leave_one_out(named, X[:20], y[:20]).predictions, left_out)
    svmqp.audit_estimator(named.fit(X, y), X, y).assert_ok()
    svmqp.audit_estimator(given.fit(SIGMOID(X, X), y), SIGMOID(X, X), y).assert_ok()


def test_in_a_repair_a_weight_equals_repeating_the_row():
    weights = np.arange(45) % 3
    model = SVC(kernel="sigmoid", gamma=0.2, repair="clip")
    expected = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).decision_function(X)
    assert_allclose(model.fit(X, y, weights).decision_function(X), expected, atol=1e-7)


def test_repair_leaves_a_kernel_that_is_positive_by_construction():
    assert SVC(gamma=1, repair="clip").fit(X, y).kernel_ == svmqp.RBF(1)
    with pytest.raises(svmqp.InputError, match="repair must be one of 'clip', 'flip'"):
        SVC(repair=True).fit(X, y)


@pytest.mark.parametrize("labels", [y, y > 0], ids=["three classes", "two"])
def test_sparsify_and_densify_keep_the_predictions(labels):
    with pytest.raises(NotFittedError):
        LinearSVC().sparsify()
    model = LinearSVC().fit(X, labels)
    model.coef_[np.abs(model.coef_) < 0.1] = 0
    coef = model.coef_.copy()
    expected = (X @ coef.T + model.intercept_).squeeze()
    assert type(model.sparsify().coef_) is type(svm.LinearSVC().fit(X, labels).sparsify().coef_)
    assert model.coef_.nnz == np.count_nonzero(coef) < coef.size
    for rows in (X, sp.csr_matrix(X)):
        assert_allclose(model.decision_function(rows), expected)
    assert_array_equal(model.densify().coef_, coef)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("nu", [0.1, 1.0])
def test_one_class_says_when_w_is_zero(nu):
    centred = X - X.mean(axis=0)
    for kernel, rows in (("linear", centred), ("precomputed", centred @ centred.T)):
        with pytest.warns(UserWarning, match="w = 0") as caught:
            model = OneClassSVM(kernel=kernel, nu=nu).fit(rows)
        assert caught[0].filename == __file__
        assert "w = 0, so no row" in str(model.problems(rows)[0].solve())
    model = OneClassSVM(kernel="linear", nu=nu).fit(centred + 5)
    assert "w = 0" not in str(model.problems(centred + 5)[0].solve())


@pytest.mark.parametrize(
    ("make", "name"), [(SVC, "probability"), (SVC, "warm_start"), (LinearSVC, "fit_intercept")]
)
def test_text_is_no_switch(make, name):
    with pytest.raises(svmqp.InputError, match=f"{name} must be True or False, not 'False'"):
        make(**{name: "False"}).fit(X, y)
    make(**{name: np.False_}).fit(X, y)
