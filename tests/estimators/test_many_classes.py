"""Memory follows the data, and not the number of pairs of classes."""

import pickle
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from svmqp.core.arrays import dense
from svmqp.estimators import SVC, LinearSVC, NuSVC, base, normals
from tests.estimators.samples import real
from tests.memory import peak_bytes


def hashed(rows, columns, words=20):
    random = np.random.default_rng(0)
    places = np.repeat(np.arange(rows), words), random.integers(0, columns, rows * words)
    return sp.csr_matrix((random.random(rows * words), places), (rows, columns))


@pytest.mark.parametrize("model", [SVC(kernel="linear"), LinearSVC(multi_class="ovo")], ids=repr)
def test_wide_sparse_rows_keep_no_dense_w_for_each_pair(model):
    X, y = hashed(80, 2**18), np.arange(80) % 10
    model.fit(X[:20], y[:20] % 2).predict(X)  # so that compiling is not counted
    all_w = 45 * 8 * X.shape[1]
    assert peak_bytes(lambda: model.fit(X, y).predict(X)) < all_w / 4
    assert_array_equal(model.predict(X), y)
    assert len(pickle.dumps(model)) < all_w / 40


def far_column(X):
    return sp.hstack([X, 1e6 * (1 + np.arange(X.shape[0])[:, None] % 7)], format="csr")


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
@pytest.mark.parametrize(
    ("make", "form"),
    [*product([SVC, LinearSVC], [dense, sp.csr_matrix, far_column]), (NuSVC, sp.csr_matrix)],
)
def test_how_w_is_stored_changes_nothing(make, scheme, form, monkeypatch):
    X, y = form(hashed(36, 2000, words=8)), np.arange(36) % 10
    settings = {} if make is LinearSVC else {"kernel": "linear"}
    settings |= {"multi_class": scheme} | ({"nu": 0.1} if make is NuSVC else {})
    plain = make(**settings).fit(X, y)
    monkeypatch.setattr(normals, "DENSE_ENTRIES", 0)
    lean = pickle.loads(pickle.dumps(make(**settings).fit(X, y)))
    if scheme == "ovo" and sp.issparse(X):
        assert len(pickle.dumps(lean)) < len(pickle.dumps(plain)) / 4
    for rows in (X[:1], X, dense(X), sp.csr_array(X)):
        assert_allclose(lean._values(rows), plain._values(rows), rtol=0, atol=1e-9)
    assert type(lean.coef_) is type(plain.coef_)
    assert_allclose(dense(lean.coef_), dense(plain.coef_), rtol=1e-9, atol=1e-12)
    for kept, whole in zip(lean.solutions_, plain.solutions_, strict=True):
        assert_allclose(kept.w, whole.w, rtol=1e-9, atol=1e-12)


def test_prediction_holds_a_page_of_the_pairs_values(monkeypatch):
    random, y = np.random.default_rng(0), np.arange(20).repeat(5)
    X = 3 * random.normal(size=(20, 10))[y] + random.normal(size=(100, 10))
    model, new = SVC().fit(X, y), np.tile(X, (100, 1))
    monkeypatch.setattr(base, "PAGE", 2**15)
    assert peak_bytes(lambda: model.predict(new)) < 8 * len(new) * len(model.solutions_) / 4


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_pages_change_no_answer(form, monkeypatch):
    X, y = real("wine", 50)
    X, model = form(X), SVC(probability=True).fit(form(X), y)
    methods = model.predict, model.decision_function, model.predict_proba
    whole = [method(X) for method in methods]
    monkeypatch.setattr(base, "PAGE", 20)
    for method, expected in zip(methods, whole, strict=True):
        assert_allclose(method(X), expected, rtol=0, atol=1e-12)
