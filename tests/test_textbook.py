"""Published results, and the statements that lecture notes often get backwards."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale

import svmqp
from benchmarks.datasets import load
from svmqp.estimators import SVC, SVR, LinearSVC


def test_islr_exercise_9_3():
    X, y = [[3, 4], [2, 2], [4, 4], [1, 4], [2, 1], [4, 3], [4, 1]], [1, 1, 1, 1, 0, 0, 0]
    model = SVC(kernel="linear", C=np.inf).fit(X, y)
    assert_allclose(np.append(model.intercept_, model.coef_) / model.coef_[0, 1], [0.5, -1, 1])
    assert_array_equal(svmqp.MaximalMargin(X, y).solve().on_margin + 1, [2, 3, 5, 6])


def test_heart_scale_in_the_libsvm_faq(data_folder):
    model = SVC(gamma=1 / 13).fit(*load(data_folder, "heart_scale"))
    assert round(model.solutions_[0].certificate.dual, 5) == 100.87729
    assert len(model.support_) == 132
    assert np.count_nonzero(abs(model.dual_coef_) == 1) == 107


def test_svmguide1_in_the_libsvm_guide(data_folder):
    train, test = load(data_folder, "svmguide1"), load(data_folder, "svmguide1.t")
    assert SVC(gamma=1 / 4).fit(*train).score(*test) == pytest.approx(0.66925)
    ours, stopped, converged = (
        make_pipeline(MinMaxScaler((-1, 1)), model).fit(*train)
        for model in (SVC(gamma=1 / 4), svm.SVC(gamma=1 / 4), svm.SVC(gamma=1 / 4, tol=1e-8))
    )
    # The published 96.15% is one row more than the optimum gets. That row has f = 0.0002, and
    # LIBSVM's default tolerance happens to put it on the right side.
    assert stopped.score(*test) == pytest.approx(0.9615)
    assert ours.score(*test) == converged.score(*test) == pytest.approx(0.96125)
    (row,) = np.flatnonzero(ours.predict(test[0]) != stopped.predict(test[0]))
    assert round(ours.decision_function(test[0][[row]])[0], 4) == 0.0002


def petals():
    X, y = load_iris(return_X_y=True)
    return X[:, 2:], y == 2


@pytest.mark.parametrize(
    ("model", "expected", "digits"),
    [
        (LinearSVC(), [0.6616381565, -0.2203576129], 10),
        (SVC(kernel="linear"), [0.83293232, -0.40504834], 8),
    ],
)
def test_iris_virginica(model, expected, digits):
    pipeline = make_pipeline(StandardScaler(), model).fit(*petals())
    assert pipeline.decision_function([[5.5, 1.7], [5.0, 1.5]]).round(digits).tolist() == expected


def test_the_scaling_lesson():
    X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    raw = SVC(gamma=1 / 30).fit(X, y)
    assert (round(raw.score(X, y), 2), round(raw.score(X_test, y_test), 2)) == (1.00, 0.63)
    scaled = make_pipeline(MinMaxScaler(), SVC(gamma=1 / 30)).fit(X, y)
    assert (round(scaled.score(X, y), 3), round(scaled.score(X_test, y_test), 3)) == (0.948, 0.951)


def test_raw_breast_cancer_where_svc_stops_short():
    X, y = load_breast_cancer(return_X_y=True)

    def objective(model):
        slack = np.maximum(1 - (2 * y - 1) * model.fit(X, y).decision_function(X), 0)
        return (model.coef_**2).sum() / 2 + slack.sum()

    assert round(objective(SVC(kernel="linear")), 6) == 48.875726
    peer = svm.SVC(kernel="linear")
    # Where it stops, 49.955 in the published run, depends on the machine's rounding.
    assert objective(peer) > 1.001 * 48.875726
    assert peer.fit_status_ == 0


def test_landmark_features():
    assert svmqp.RBF(0.3)([[-1]], [[-2], [1]]).round(2).tolist() == [[0.74, 0.30]]


def test_a_budget_widens_the_margin_and_a_penalty_narrows_it():
    X, y = petals()
    by_budget = [svmqp.SlackBudget(X, y, budget=B).solve().margin for B in (15, 30, 60)]
    by_penalty = [svmqp.PenalizedPrimal(X, y, C=C).solve().margin for C in (0.1, 1, 10)]
    assert (np.diff(by_budget) > 0).all()
    assert (np.diff(by_penalty) < 0).all()


def test_svr_rests_on_the_rows_outside_the_tube_and_more_as_it_narrows():
    X = np.linspace(-3, 3, 60)[:, None]
    y = np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.2, 60)
    models = [SVR(gamma=1.0, epsilon=epsilon).fit(X, y) for epsilon in (0.5, 0.2, 0.05)]
    for model in models:
        beyond = abs(y - model.predict(X)) - model.epsilon
        assert set(np.flatnonzero(beyond > 1e-9)) <= set(model.support_)
        assert beyond[model.support_].min() > -1e-9
    assert (np.diff([len(model.support_) for model in models]) > 0).all()
    assert (np.diff([model.solutions_[0].margin for model in models]) < 0).all()


def test_random_labels_separate_with_fewer_rows_than_features():
    X, y = np.random.default_rng(0).normal(size=(30, 40)), np.arange(30) % 2
    hard = SVC(kernel="linear", C=np.inf)
    assert hard.fit(X, y).score(X, y) == 1
    with pytest.raises(svmqp.NotSeparableError):
        hard.fit(X[:, :3], y)


def test_a_decision_value_is_a_distance_only_over_the_norm_of_w():
    model = SVC(kernel="linear", C=np.inf).fit([[-3, -4], [3, 4]], [0, 1])
    f = model.decision_function([[6, 8]])
    assert_allclose([f[0], f[0] / np.linalg.norm(model.coef_)], [2, 10])


def test_the_sigmoid_kernel_is_indefinite():
    X, y = petals()
    with pytest.raises(svmqp.IndefiniteKernelError):
        SVC(kernel="sigmoid").fit(scale(X), y)


@pytest.mark.parametrize(
    ("formulation", "settings", "expected"),
    [
        (svmqp.KernelDual, {"C": 3}, ([-1, 1], [-3, 0], [0, 3], [0], 0)),
        (
            svmqp.KernelDual,
            {"C": 0.25, "loss": "squared", "intercept": "none"},
            ([-1, 1], [-np.inf, 0], [0, np.inf], [], 2),
        ),
        (
            svmqp.EpsilonSVR,
            {"C": 3, "epsilon": 0.5},
            ([-1.5, 0.5, -0.5, 1.5], [0, 0, -3, -3], [3, 3, 0, 0], [0], 0),
        ),
        (svmqp.NuClassification, {"nu": 0.75}, ([0, 0], [0, -1], [1, 0], [0.75, -0.75], 0)),
        (
            svmqp.NuRegression,
            {"C": 10, "nu": 0.2},
            ([-1, 1, -1, 1], [0, 0, -10, -10], [10, 10, 0, 0], [2, -2], 0),
        ),
    ],
)
def test_the_engine_gets_the_canonical_problem_of_the_derivations(formulation, settings, expected):
    problem = formulation([[1], [3]], [-1, 1], **settings)
    box = problem.reduction.canonical(problem.space()).box
    found = box.t + problem.offset, box.lo, box.hi, box.totals, box.D
    for values, stated in zip(found, expected, strict=True):
        assert values == pytest.approx(stated)
