"""Nothing that the caller does to the data after ``fit`` changes a model."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from svmqp import estimators
from svmqp.estimators import SVC, SVR
from tests.estimators.samples import NAMES, data_for, real, values

MODELS = [
    *(getattr(estimators, name)() for name in NAMES),
    SVC(kernel="precomputed"),
    SVC(kernel="precomputed", probability=True),
    SVR(kernel="precomputed", warm_start=True),
    SVC(kernel="linear", warm_start=True),
    SVR(kernel=lambda A, B: A @ B.T),
    SVC(gamma=1e-11, C=1e11),  # keeps the solutions' own functions
]


def locked(X):
    X.flags.writeable = False
    return X


FORMS = {
    "array": np.asarray,
    "read-only": locked,
    "sparse": sp.csr_array,
    "frame": lambda X: pd.DataFrame(X, copy=False),
}


def outputs(model, X):
    fitted = [value for name, value in sorted(vars(model).items()) if name.endswith("_")]
    arrays = [x.toarray() if sp.issparse(x) else x for x in fitted]
    answers = [model.predict(X), values(model, X), getattr(model, "predict_proba", np.shape)(X)]
    return [*answers, *(x.copy() for x in arrays if isinstance(x, np.ndarray))]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: str(model).split(" at ")[0])
def test_changing_the_data_changes_nothing(model, form):
    new, y = data_for(model, 30)
    new = new @ new.T if getattr(model, "kernel", None) == "precomputed" else new
    X, y, weights = new.copy(), y.copy(), np.ones(30)
    given = FORMS[form](X)
    before = outputs(model.fit(given, y, weights), new)
    X.flags.writeable = True
    for array in (given.data if sp.issparse(given) else X, y, weights):
        array += 5
    for found, expected in zip(outputs(model, new), before, strict=True):
        assert_array_equal(found, expected)


def test_a_stack_of_images_is_copied():
    X, y = real("iris", 30)
    images = X.reshape(30, 2, 2).copy()
    model = SVC(kernel=lambda A, B: [[(a * b).sum() for b in B] for a in A]).fit(images, y)
    new, before = images.copy(), model.decision_function(images)
    images *= -1
    assert_array_equal(model.decision_function(new), before)


@pytest.mark.parametrize("basket", [set, list, Counter, dict.fromkeys])
def test_containers_are_copied_and_the_objects_in_them_keep_their_identity(basket):
    tea, jam, saw, glue = (object() for _ in range(4))
    baskets = [basket(items) for items in ([tea], [tea, jam], [saw], [saw, glue])]
    model = SVC(kernel=lambda A, B: [[len({*a} & {*b}) for b in B] for a in A])
    model.fit(baskets, [0, 0, 1, 1])
    for items in baskets:
        items.clear()
    assert model.predict([{tea}, {saw}]).tolist() == [0, 1]
