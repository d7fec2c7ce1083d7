"""A problem keeps its own rows and their names, and hands out nothing that can be changed."""

import copy
import dataclasses
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.svm import SVC

import svmqp
from tests.core.support import blobs, name_of, one_of_each, values

X, Y, TARGET = blobs()
FRAME = pd.DataFrame(X, columns=["age", "mass", "length"])


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif sp.issparse(value):
        yield from (value.data, value.indices, value.indptr)
    elif dataclasses.is_dataclass(value):
        for part in vars(value).values():
            yield from arrays_in(part)


OTHERS = [
    svmqp.KernelDual(sp.csr_array(X), Y, kernel=svmqp.RBF(0.5), sample_weight=1 + X[:, 0] ** 2),
    svmqp.KernelDual(X @ X.T, Y, kernel=svmqp.Precomputed()),
    svmqp.KernelDual(X, Y, kernel=svmqp.repair_kernel(svmqp.Sigmoid(0.1), X)),
    svmqp.MaximalMargin([[0], [1], [1e-9]], [0, 1, 1], kernel=svmqp.RBF(1)),
]


@pytest.mark.parametrize(
    "problem", one_of_each(kernel=svmqp.RBF(0.5)) + one_of_each() + OTHERS, ids=name_of
)
def test_every_array_of_a_solution_is_read_only_also_in_a_copy(problem):
    solution = problem.solve()
    for held in (solution, pickle.loads(pickle.dumps(solution, 4)), copy.deepcopy(solution)):
        arrays = [*arrays_in(held), held.alpha, held.slack, held.dual_coef, held.fitted]
        assert len(arrays) > 15
        assert not any(array.flags.writeable for array in arrays)
        assert (values(held) == values(solution)).all()
        with pytest.raises(TypeError, match="read-only"):
            held.certificate.conditions["stationarity"] = 1
    for frozen, name in ((problem, "X"), (solution, "b")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(frozen, name, 0)


@pytest.mark.parametrize("writeable", [True, False])
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.Precomputed(), lambda A, B: A @ B.T])
def test_a_problem_shares_no_array_with_its_caller(kernel, writeable):
    given = [X @ X.T, TARGET.copy(), np.ones(len(Y))]
    for array in given:
        array.flags.writeable = writeable
    for build, y in ((svmqp.EpsilonSVR, given[1]), (svmqp.KernelDual, Y)):
        problem = build(given[0], y, kernel=kernel, sample_weight=given[2])
        assert not any(np.shares_memory(a, b) for a in arrays_in(problem) for b in [*given, Y])


def test_problems_share_rows_that_nobody_can_unlock():
    problem = svmqp.KernelDual(X, Y)
    assert np.shares_memory(replace(problem, C=2).X, problem.X)
    for held in (problem, pickle.loads(pickle.dumps(problem))):
        with pytest.raises(ValueError, match="WRITEABLE"):
            held.X.flags.writeable = True


@pytest.mark.parametrize("convert", [np.array, lambda images: [*map(np.ndarray.tolist, images)]])
def test_rows_that_are_objects_are_copied_too(convert):
    def kernel(A, B):
        return np.array([[np.vdot(a, b) for b in B] for a in A])

    images = convert(X[:, :, None])
    problem = svmqp.KernelDual(images, Y, kernel=kernel)
    for image in images:
        image[0][0] = 0
    assert problem.solve().objective == pytest.approx(svmqp.KernelDual(X, Y).solve().objective)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(0.5), lambda A, B: A @ B.T])
@pytest.mark.parametrize("names", [["age", "mass", "length"], [0, 1, 2], [("a", 1), ("a", 2), 7]])
def test_columns_are_matched_by_name(kernel, names):
    frame = pd.DataFrame(X, columns=pd.Index(names, tupleize_cols=False))
    solution = svmqp.KernelDual(frame, Y, kernel=kernel).solve()
    for rows in (frame, frame.iloc[:, [2, 0, 1]], X, pd.DataFrame(X)):
        assert (solution.decision_function(rows) == values(solution)).all()


def test_names_reach_every_solution_that_comes_from_the_problem():
    problem = svmqp.KernelDual(FRAME, Y)
    path = svmqp.solution_path(problem)
    for solution in (
        replace(problem, C=2).solve(),
        replace(pickle.loads(pickle.dumps(problem)), C=2).solve("cvxopt"),
        pickle.loads(pickle.dumps(problem.solve())),
        path.at(2),
        path.at(budget=path.budget(0.1)),
    ):
        assert (solution.function(FRAME[["mass", "length", "age"]]) == values(solution)).all()


def test_names_reach_the_optimum_of_an_audited_model():
    best = svmqp.audit_estimator(SVC().fit(FRAME, Y), FRAME, Y).optimum
    assert (best.function(FRAME.iloc[:, ::-1]) == values(best)).all()


def test_a_gram_matrix_and_a_table_of_text_are_matched_too():
    K = pd.DataFrame(X @ X.T, columns=[f"row {i}" for i in range(len(Y))])
    solution = svmqp.KernelDual(K, Y, kernel=svmqp.Precomputed()).solve()
    assert (solution.predict(K.iloc[:, ::-1]) == solution.predict(K)).all()

    def same_first(A, B):
        return np.array([[a[0] == b[0] for b in B] for a in A])

    words = pd.DataFrame({"first": list("aabb"), "second": list("baab")})
    problem = svmqp.KernelDual(words, [0, 0, 1, 1], kernel=same_first)
    assert replace(problem, C=2).solve().predict(words.iloc[:, ::-1]).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (FRAME[["age", "mass"]], "lacks column 'length'."),
        (FRAME.assign(id=1, label=0), "has the extra columns 'id', 'label'"),
        (FRAME.rename(columns={"age": "Age"}), "lacks column 'age' and has the extra column 'Age'"),
        (FRAME.rename(columns={"age": "mass"}), "lacks column 'age' and has the extra"),
    ],
)
def test_missing_and_extra_columns_are_named(rows, words):
    with pytest.raises(svmqp.InputError, match=words):
        svmqp.KernelDual(FRAME, Y).solve().predict(rows)


def test_numbered_columns_that_have_moved_on_are_named():
    solution = svmqp.KernelDual(pd.DataFrame(X), Y).solve()
    with pytest.raises(svmqp.InputError, match="lacks column 0 and has the extra column 3"):
        solution.predict(pd.DataFrame(X, columns=[1, 2, 3]))


def test_repeated_names_cannot_be_put_in_order():
    frame = pd.DataFrame(X, columns=["a", "a", "b"])
    with pytest.raises(svmqp.InputError, match="some names are repeated"):
        svmqp.KernelDual(frame, Y).solve().predict(frame.iloc[:, ::-1])
