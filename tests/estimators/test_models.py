"""Several classes, and what a fitted model holds."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import NotFittedError
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

import svmqp
from svmqp import estimators
from svmqp.estimators import SVC, SVR, LinearSVC, NuSVC, OneClassSVM
from svmqp.kernels.sweeps import TILE_AREA
from tests.estimators.samples import NAMES, data_for, real, values


@pytest.mark.parametrize("make", [SVC, NuSVC, LinearSVC])
@pytest.mark.parametrize(
    ("scheme", "wrapper"), [("ovo", OneVsOneClassifier), ("ovr", OneVsRestClassifier)]
)
def test_schemes_equal_the_generic_wrappers(make, scheme, wrapper):
    X, y = real("wine", 90)
    settings = {} if make is LinearSVC else {"gamma": 0.1}
    model = make(**settings, multi_class=scheme).fit(X, y)
    expected = wrapper(make(**settings)).fit(X, y)
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-9)


def test_tied_votes_go_to_the_highest_score():
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(60, 2)), np.arange(60) % 5, rng.normal(size=(1500, 2))
    model = SVC().fit(X, y)
    scores, predicted = model.decision_function(new), model.predict(new)
    votes = np.sort(np.rint(scores), axis=1)
    assert (votes[:, -1] == votes[:, -2]).sum() > 10
    assert_array_equal(predicted, scores.argmax(axis=1))
    assert_array_equal(predicted, svm.SVC(break_ties=True, tol=1e-9).fit(X, y).predict(new))
    assert_array_equal(predicted, model.set_params(decision_function_shape="ovo").predict(new))


def test_a_row_on_the_boundary_gets_the_first_class():
    assert SVC(kernel="linear").fit([[-1], [1]], ["b", "a"]).predict([[0]]) == ["a"]


def test_prediction_evaluates_each_kernel_value_once():
    X, y = real("digits", 60)
    counted = []

    def kernel(A, B):
        counted.append(len(A) * len(B))
        return A @ B.T

    model = SVC(kernel=kernel).fit(X, y)
    counted.clear()
    model.predict(X)
    assert sum(counted) == len(X) * len(model.support_)


@pytest.mark.parametrize("fitted", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "poly", lambda A, B: (A @ B.T) * 0.5])
def test_prediction_is_the_same_across_blocks(kernel, fitted):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(700, 3)), np.arange(700) % 4
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(fitted(X), y)
    assert len(model.support_) * len(X) > TILE_AREA
    expected = np.array([-problem.solve().decision_function(X) for problem in model.problems(X, y)])
    for form in (np.asarray, sp.csr_matrix):
        for rows in (1, 700):
            f = model.decision_function(form(X[:rows]))
            assert_allclose(f.T, expected[:, :rows], rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_solutions_are_those_of_the_problems(name):
    model = getattr(estimators, name)()
    X, y = data_for(model, 50)
    problems = model.problems(X, y)
    assert not hasattr(model, "n_features_in_")
    for kept, problem in zip(model.fit(X, y).solutions_, problems, strict=True):
        assert kept.objective == pytest.approx(problem.solve("cvxopt").objective, rel=1e-9)


@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), LinearSVC(), SVR(epsilon=0.5)])
def test_a_fitted_model_drops_the_training_data(model):
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(size=(900, 20)) + 8 * y[:, None]
    assert len(pickle.dumps(model.fit(X, y))) < X.nbytes / 4


@pytest.mark.parametrize(
    ("model", "shift"), [(SVC(kernel="linear"), 2.0**40), (SVC(gamma=1e-11, C=1e11), 0.0)]
)
def test_predictions_keep_the_digits_of_the_solutions(model, shift):
    X, y = real("iris", 45)
    X = np.rint(16 * X) / 16 + shift
    model.set_params(decision_function_shape="ovo").fit(X, y)
    expected = [-problem.solve().decision_function(X) for problem in model.problems(X, y)]
    assert_allclose(model.decision_function(X).T, expected, rtol=0, atol=1e-9)


def test_a_failed_hard_margin_names_its_classes_and_changes_nothing():
    model = SVC(kernel="linear", C=np.inf)
    with pytest.raises(svmqp.NotSeparableError, match="1 against 2"):
        model.fit(*real("iris"))
    with pytest.raises(NotFittedError):
        model.predict([[0]])
    model.fit([[0], [4]], ["a", "b"])
    with pytest.raises(svmqp.NotSeparableError):
        model.fit(*real("iris"))
    assert model.solutions_[0].margin == pytest.approx(2)
    assert model.predict([[1], [3]]).tolist() == ["a", "b"]


def test_an_infeasible_nu_is_refused_even_if_it_is_the_default():
    X, y = np.arange(12.0)[:, None], np.repeat([0, 1, 2], [6, 5, 1])
    with pytest.raises(svmqp.InputError, match="infeasible for 2 of the 3"):
        NuSVC().fit(X, y)
    with pytest.raises(svmqp.InputError, match="infeasible for 1 of the 3"):
        NuSVC(multi_class="ovr").problems(X, y)
    for nu, labels in ((0.95, y), (0.4, y), (0.5, y == 2)):
        with pytest.raises(svmqp.InputError, match="is infeasible"):
            NuSVC(nu=nu).fit(X, labels)
    with pytest.raises(svmqp.InputError, match=f"Any nu up to {2 / 7} is"):
        NuSVC(nu=0.3).fit(X, y)
    assert [problem.nu for problem in NuSVC(nu=2 / 7).problems(X, y)] == [2 / 7] * 3


@pytest.mark.parametrize("sizes", [(18, 6), (18, 6, 12)])
def test_calibration_folds_take_the_given_nu_or_name_the_largest(sizes, monkeypatch):
    y = np.repeat(range(len(sizes)), sizes)
    X = 3.0 * y[:, None] + np.random.default_rng(0).normal(size=(len(y), 2))
    with pytest.raises(svmqp.InputError, match="calibration folds") as caught:
        NuSVC(probability=True).fit(X, y)  # 0.5 is just feasible on all rows
    largest, seen, solve = caught.value.largest, set(), svmqp.Problem.solve
    monkeypatch.setattr(
        svmqp.Problem,
        "solve",
        lambda self, start, tol: seen.add(self.nu) or solve(self, start=start),
    )
    NuSVC(nu=largest, probability=True).fit(X, y)
    assert seen == {largest} == {2 * 4 / 18}


def test_at_most_nu_of_the_training_rows_are_outliers():
    X = real("wine")[0]
    model = OneClassSVM(nu=0.05).fit(X)
    free = model.support_[model.dual_coef_[0] < 1]
    assert len(free) > 10
    assert not model.decision_function(X[free]).any()
    assert (model.predict(X) < 0).mean() <= 0.05


def test_regression_without_support_vectors():
    model = SVR(epsilon=5).fit([[0], [1], [2]], [0, 1, 4])
    assert model.dual_coef_.shape == (1, 0)
    assert_allclose(model.predict([[7]]), [2])


@pytest.mark.parametrize("name", NAMES)
def test_a_warm_start_changes_no_answer(name):
    model = getattr(estimators, name)(warm_start=True)
    X, y = data_for(model, 60)
    expected = values(getattr(estimators, name)().fit(X, y), X)
    for other, labels in ((X[:40], y[:40]), (X[:, :3], y), (X, np.arange(60) % 2)):
        assert_allclose(values(model.fit(other, labels).fit(X, y), X), expected, atol=1e-9)
