"""The warm search is ``GridSearchCV`` in everything but where its solves start."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib import parallel_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import svmqp
from svmqp.estimators import SVC, SVR, LinearSVC, NuSVC, OneClassSVM, WarmGridSearchCV
from svmqp.solvers.reduction import Reduction
from tests.estimators.samples import data_for, real

ROWS = 60
WEIGHTS, GROUPS = np.arange(ROWS) % 4, np.arange(ROWS) // 10
CS = {"C": [10, 0.1, 1]}


def doubled_in_place(X):
    X *= 2
    return X


def mean_f(model, X, y=None):
    return model.decision_function(X).std()


def two_scores(model, X, y):
    return {"score": model.score(X, y), "f": mean_f(model, X)}


def fails_at_one(model, X, y):
    return model.score(X, y) / int(model.C != 1)


def assert_same_search(model, grid, options=(), given=()):
    X, y = data_for(model, ROWS)
    X = X @ X.T if getattr(model, "kernel", None) == "precomputed" else X
    y = None if isinstance(model, OneClassSVM) else y
    searches, warned = [], []
    for make in (WarmGridSearchCV, GridSearchCV):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            search = make(model, grid, **{"cv": 3, **dict(options)})
            searches.append(search.fit(X.copy(), y, **dict(given)))
        warned.append([warning.category for warning in caught])
    ours, theirs = searches
    pd.testing.assert_frame_equal(
        *(pd.DataFrame(s.cv_results_).filter(regex="^(?!.*_time)") for s in searches), rtol=1e-9
    )
    assert warned[0] == warned[1]
    assert vars(ours).keys() == vars(theirs).keys()
    assert ours.multimetric_ == theirs.multimetric_
    assert getattr(ours, "best_index_", None) == getattr(theirs, "best_index_", None)
    if ours.refit:
        assert ours.predict(X.copy()) == pytest.approx(theirs.predict(X.copy()))


SEARCHES = {
    "grid": (SVC(), {**CS, "gamma": np.array([0.01, 0.3])}),
    "pipeline": (make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.1, 1]}, {"refit": False}),
    "in place": (
        make_pipeline(FunctionTransformer(doubled_in_place), SVR(gamma=0.02)),
        {"svr__C": [0.1, 1, 10]},
    ),
    "steps as candidates": (
        Pipeline([("last", SVC())]),
        [{"last": [LinearSVC(), SVC()], "last__C": [1, 0.1]}, {"last": [RidgeClassifier()]}],
    ),
    "wrapped": (OneVsRestClassifier(SVC()), {"estimator__C": [1, 0.1]}, {"scoring": mean_f}),
    "probabilities": (SVC(probability=True), {"C": [2, 1]}, {"scoring": "neg_log_loss", "cv": 2}),
    "several grids": (
        SVR(),
        [{"C": [0.1, 1], "kernel": ["linear"]}, {"gamma": [0.1, "scale"]}],
        {"return_train_score": True},
    ),
    "several scores": (
        NuSVC(),
        {"nu": [0.1, 0.3]},
        {"scoring": ["accuracy", "f1_macro"], "refit": "f1_macro"},
    ),
    "one named score": (SVC(), CS, {"scoring": {"score": "accuracy", "f": mean_f}, "refit": "f"}),
    "a callable's scores": (SVC(), CS, {"scoring": two_scores, "refit": False}),
    "callable refit": (SVC(), CS, {"refit": lambda results: 1}),
    "precomputed": (SVC(kernel="precomputed"), {"C": [0.001, 1]}),
    "no y": (OneClassSVM(), {"nu": [0.5, 0.2]}, {"scoring": mean_f}),
    "failed fits": (NuSVC(), {"nu": [0.99, 0.2, 0.3]}, {"error_score": -1}),
    "bad values": (SVC(), {"C": [1, None, "high", -1, 2]}, {"return_train_score": True}),
    "failed scores": (SVC(), CS, {"scoring": fails_at_one}),
    "weights and groups": (
        SVC(),
        CS,
        {"cv": GroupKFold(3)},
        {"sample_weight": WEIGHTS, "groups": GROUPS},
    ),
    "one weight for all": (SVC(), CS, {"scoring": mean_f}, {"sample_weight": 2.0}),
    "a step's weights": (
        make_pipeline(SVC()),
        {"svc__C": [1, 2]},
        {},
        {"svc__sample_weight": WEIGHTS},
    ),
    "a scorer without weights": (SVC(), CS, {"scoring": mean_f}, {"sample_weight": WEIGHTS}),
}


@pytest.mark.parametrize("case", SEARCHES)
def test_the_warm_search_equals_the_ordinary_one(case):
    assert_same_search(*SEARCHES[case])


def test_metadata_is_routed():
    with sklearn.config_context(enable_metadata_routing=True):
        model = SVC().set_fit_request(sample_weight="for_fit")
        scorer = make_scorer(recall_score, average="micro").set_score_request(sample_weight=True)
        given = {"for_fit": WEIGHTS, "sample_weight": WEIGHTS[::-1] ** 3, "groups": GROUPS}
        with parallel_config(backend="threading"):  # workers need the configuration too
            options = {"scoring": scorer, "cv": GroupKFold(3), "n_jobs": 2}
            assert_same_search(model, CS, options, given)


@pytest.mark.parametrize(
    ("grid", "options", "error", "words"),
    [
        ({"nu": [0.99, 0.2]}, {"error_score": "raise"}, svmqp.InputError, "infeasible"),
        ({"nu": [0.99]}, {}, ValueError, "All the 5 fits failed"),
        ({"nu": [0.2]}, {"scoring": ["accuracy"]}, ValueError, "refit must be set"),
        ([], {}, ValueError, "No fits were performed"),
    ],
)
def test_it_raises_what_the_ordinary_one_does(grid, options, error, words):
    for make in (WarmGridSearchCV, GridSearchCV):
        with pytest.raises(error, match=words):
            make(NuSVC(), grid, **options).fit(*real("breast_cancer", ROWS))


@pytest.fixture
def solves(monkeypatch):
    """Each solve's problem, and the problem of its start."""
    seen, solve = [], svmqp.Problem.solve

    def spy(problem, start, **options):
        seen.append((start and start.problem, problem))
        return solve(problem, start=start, **options)

    monkeypatch.setattr(svmqp.Problem, "solve", spy)
    return seen


def test_each_solve_starts_from_the_next_lower_C_and_shares_its_kernel_values(solves, monkeypatch):
    spaces, space = [], Reduction.space
    monkeypatch.setattr(Reduction, "space", lambda self: spaces.append(self) or space(self))
    grid = {**CS, "gamma": np.array([0.01, 0.1])}
    WarmGridSearchCV(SVC(), grid, cv=2, refit=False).fit(*real("breast_cancer", 40))
    assert [(old and old.C, new.C) for old, new in solves] == [(None, 0.1), (0.1, 1), (1, 10)] * 4
    assert spaces == [new.reduction for old, new in solves if old is None]


def test_inside_a_wrapper_each_fit_starts_from_its_counterpart(solves):
    model = CalibratedClassifierCV(make_pipeline(StandardScaler(), SVC()), cv=2)
    search = WarmGridSearchCV(model, {"estimator__svc__C": [2, 1]}, cv=2, refit=False)
    search.fit(*real("wine", ROWS))
    warm = [(old, new) for old, new in solves if new.C == 2]
    assert len(warm) == 2 * 2 * 3  # folds, calibration folds, pairs
    assert all(old.C == 1 and np.array_equal(old.X, new.X) for old, new in warm)


def test_starts_end_with_the_search(solves):
    X, y = real("breast_cancer", 40)
    search = WarmGridSearchCV(SVC(), CS, cv=2).fit(X, y)
    search.best_estimator_.fit(X, y)
    assert [old for old, _ in solves[-2:]] == [None, None]
