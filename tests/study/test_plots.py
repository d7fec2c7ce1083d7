import io

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmqp
from svmqp import estimators, study
from svmqp.testing import corpus
from svmqp.testing.samples import blobs, rings, wave

XOR = svmqp.KernelDual([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
CASES = corpus(difficulty="medium")
IRIS, SPECIES = load_iris(return_X_y=True, as_frame=True)
PETALS = ["petal length (cm)", "petal width (cm)"]


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax, label):
    """The points of the artist with this label."""
    (artist,) = (a for a in [*ax.lines, *ax.collections] if a.get_label() == label)
    points = np.asarray(artist.get_xydata() if artist in ax.lines else artist.get_offsets())
    return points[np.isfinite(points[:, 0])]


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(0.5)], ids=repr)
def test_the_boundary_the_rings_and_the_slack_are_where_they_belong(ax, kernel):
    X, y = blobs(30, 2, 2.0) if kernel == svmqp.Linear() else rings(60, 0.25)
    solution = svmqp.KernelDual(X, y, kernel=kernel).solve()
    assert study.plot_solution(solution, ax) is ax
    assert solution.decision_function(drawn(ax, "boundary")) == pytest.approx(0, abs=1e-3)
    assert np.array_equal(drawn(ax, "support vector"), X[solution.support])
    slack = drawn(ax, "slack")
    assert np.array_equal(slack[::2], X[solution.violating])
    assert solution.decision_function(slack[1::2]) == pytest.approx(y[solution.violating], abs=1e-3)


def test_slack_in_regression_ends_on_the_tube(ax):
    solution = svmqp.EpsilonSVR(*wave(30, 0.25), kernel=svmqp.RBF(0.5)).solve()
    ends = drawn(study.plot_solution(solution, ax), "slack")[1::2]
    assert abs(ends[:, 1] - solution.predict(ends[:, :1])) == pytest.approx(0.1)


def test_hulls_apart_and_meeting(ax):
    study.plot_hulls(svmqp.MaximalMargin([[0, 0], [0, 2], [3, 1]], [0, 0, 1]), ax)
    assert drawn(ax, "nearest points").ravel() == pytest.approx([0, 1, 3, 1])
    assert drawn(study.plot_hulls(XOR, ax), "in both hulls").ravel() == pytest.approx([0.5, 0.5])


def test_an_audits_offenders_are_marked(ax):
    problem = svmqp.KernelDual([[0], [1], [3], [4]], [-1, -1, 1, 1], C=10)
    study.plot_kkt(svmqp.audit(problem, alpha=[0, 1, 1, 0], b=-4), ax)
    assert drawn(ax, "breaks them").tolist() == [[2, 1], [2, 1]]
    with pytest.raises(svmqp.InputError, match="multipliers"):
        study.plot_kkt(svmqp.audit(problem, w=[1]), ax)


@pytest.mark.parametrize("show", ["alpha", "budget", "margin"])
def test_the_path_has_a_tick_at_each_breakpoint(ax, show):
    path = svmqp.solution_path(svmqp.KernelDual(*blobs(12, 2, 2.0)), C_min=0, C_max=np.inf)
    study.plot_path(path, ax, show=show)
    assert np.array_equal(drawn(ax, "breakpoint")[:, 0], path.breakpoints)
    assert "no breakpoints" in study.plot_path(svmqp.solution_path(XOR), ax, show=show).get_title()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("xor-w-zero", "w = 0"),
        ("all-rows-equal", "w = 0"),
        ("svr-all-inside-tube", "no support vectors"),
        ("overlap-precomputed", "support vectors"),
        ("binary-features-rbf-sparse", "support vectors"),
        ("one-class-b-interval", "2 support vectors"),
    ],
)
def test_degenerate_solutions_are_drawn(ax, name, words):
    assert words in study.plot_solution(CASES[name].solution, ax).get_title()


def test_labels_are_not_read_as_maths(ax):
    study.plot_boundary(svmqp.KernelDual([[0], [1]], [r"$\oops$", "_b"]).solve(), ax)
    ax.figure.savefig(io.BytesIO(), dpi=20)
    assert r"class $\oops$" in [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("plot", "subject", "words"),
    [
        (study.plot_boundary, lambda: XOR, "Call solve"),
        (study.plot_boundary, lambda: CASES["wide-linear"].solution, "plot_kkt"),
        (study.plot_tube, XOR.solve, "no tube"),
        (study.plot_solution, svm.SVC, "Only plot_boundary"),
        (study.plot_hulls, lambda: CASES["overlap-rbf"].problem, "linear kernel"),
        (study.plot_path, XOR.solve, "solution_path"),
    ],
)
def test_the_wrong_picture_is_refused(ax, plot, subject, words):
    with pytest.raises(svmqp.InputError, match=words):
        plot(subject(), ax)


def labels(ax):
    return ax.get_legend_handles_labels()[1]


@pytest.mark.parametrize(
    "model",
    [
        estimators.SVC(gamma=0.5),
        estimators.NuSVC(nu=0.3, gamma=0.5),
        svm.SVC(gamma=0.5),
        make_pipeline(StandardScaler(), estimators.SVC(gamma=0.2)),
        GridSearchCV(make_pipeline(svm.SVC(gamma=0.5)), {"svc__C": [1]}, cv=2),
    ],
    ids=["SVC", "NuSVC", "scikit-learn", "pipeline", "search"],
)
@pytest.mark.filterwarnings("error")
def test_an_estimator_is_drawn_on_its_rows(ax, model):
    X, y = IRIS[PETALS][50:], SPECIES[50:]
    study.plot_boundary(model.fit(X, y), ax, X=X, y=y)
    for label, level in (("boundary", 0), ("margin", 1)):
        f = model.decision_function(pd.DataFrame(drawn(ax, label), columns=PETALS))
        assert f == pytest.approx(level, abs=2e-3)
    signs = np.where(y == 2, 1, -1)
    inside = X[signs * model.decision_function(X) < 0.999].to_numpy()
    assert np.array_equal(drawn(ax, "slack")[::2], inside)
    assert set(map(tuple, inside)) < set(map(tuple, drawn(ax, "support vector")))
    assert [ax.get_xlabel(), ax.get_ylabel()] == PETALS


@pytest.mark.parametrize(
    ("model", "is_svm"),
    [
        (LogisticRegression(), False),
        (OneVsRestClassifier(LogisticRegression()), False),
        (OneVsRestClassifier(svm.SVC()), True),
        (svm.LinearSVC(), True),
        (estimators.LinearSVC(), True),
    ],
    ids=str,
)
def test_only_an_svm_has_margins_and_slack(ax, model, is_svm):
    X, y = blobs(30, 2, 2.0)
    study.plot_boundary(model.fit(X, y), ax, X=X, y=y)
    assert model.decision_function(drawn(ax, "boundary")) == pytest.approx(0, abs=1e-3)
    assert ["margin" in labels(ax), "slack" in labels(ax)] == [is_svm, is_svm]


def test_a_kernel_that_is_narrower_than_the_grid_is_not_called_constant(ax):
    (X, y), kernel = blobs(30, 2, 2.0), svmqp.RBF(1e12)
    study.plot_boundary(svmqp.KernelDual(X, y, kernel=kernel).solve(), ax)
    assert "too close around the rows" in ax.get_title()
    ax.clear()
    study.plot_boundary(svmqp.KernelDual(X[:, :1], y, kernel=kernel).solve(), ax)
    assert np.ptp(drawn(ax, "f")[:, 1]) == pytest.approx(2)
    ax.clear()
    study.plot_tube(svmqp.EpsilonSVR(X[:, :1], y, kernel=kernel).solve(), ax)
    assert np.ptp(drawn(ax, "f")[:, 1]) == pytest.approx(1.8)


def test_slack_goes_the_way_that_looks_shortest_on_stretched_axes(ax):
    X, y = blobs(30, 2, 2.0)
    model = make_pipeline(StandardScaler(), svm.SVC(kernel="linear"))
    ends = []
    for stretch in ([1, 100], [1, 1e4]):
        study.plot_boundary(model.fit(X * stretch, y), ax, X=X * stretch, y=y)
        ends.append(drawn(ax, "slack") / stretch)
        ax.clear()
    assert ends[0] == pytest.approx(ends[1])
    assert np.abs(ends[0][::2] - ends[0][1::2]).mean(axis=0).min() > 0.1


def test_columns_with_two_levels_of_names_can_be_chosen(ax):
    X = IRIS[50:].set_axis(pd.MultiIndex.from_product([["sepal", "petal"], [*"lw"]]), axis=1)
    solution = svmqp.KernelDual(X, SPECIES[50:]).solve()
    study.plot_boundary(solution, ax, features=[("petal", "l"), ("petal", "w")])
    assert np.array_equal(drawn(ax, "class 1"), IRIS[PETALS][50:100])


def test_no_ring_is_put_on_rows_that_the_estimator_was_not_fitted_on(ax):
    X, y = blobs(30, 2, 2.0)
    study.plot_boundary(estimators.SVC().fit(X, y), ax, X=X[::-1], y=y[::-1])
    assert "support" not in " ".join([*labels(ax), ax.get_title()])


def test_an_estimator_of_one_class_and_of_three(ax):
    X = IRIS[PETALS].to_numpy()
    model = estimators.OneClassSVM(nu=0.1, gamma=1.0).fit(X)
    study.plot_boundary(model, ax, X=X)
    assert model.decision_function(drawn(ax, "boundary")) == pytest.approx(0, abs=1e-2)
    ax.clear()
    study.plot_boundary(estimators.SVC().fit(X, SPECIES), ax, X=X, y=SPECIES)
    regions = [artist.get_paths()[0] for artist in ax.collections[-3:]]
    for species, region in enumerate(regions):
        centres = IRIS[PETALS].groupby(SPECIES).mean().to_numpy()
        assert np.flatnonzero(region.contains_points(centres)).tolist() == [species]


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(0.2)], ids=repr)
def test_a_slice_holds_the_other_columns_at_their_means_or_where_asked(ax, kernel):
    X = IRIS[50:]
    solution = svmqp.KernelDual(X, SPECIES[50:], kernel=kernel).solve()
    study.plot_boundary(solution, ax, features=[3, PETALS[0]], at={"sepal width (cm)": 2.2})
    width, length = drawn(ax, "boundary").T
    rows = np.column_stack(np.broadcast_arrays(X.iloc[:, 0].mean(), 2.2, length, width))
    assert solution.decision_function(rows) == pytest.approx(0, abs=1e-3)
    assert [ax.get_ylabel(), ax.get_xlabel()] == PETALS
    assert "sepal width (cm) = 2.2" in ax.get_title()
    assert "slack" not in labels(ax)


def test_a_slice_of_sparse_rows_along_one_column(ax):
    X = IRIS[50:].to_numpy()
    solution = svmqp.KernelDual(sp.csr_array(X), SPECIES[50:]).solve()
    x, f = drawn(study.plot_boundary(solution, ax, features=[2]), "f").T
    at_means = solution.decision_function([X.mean(axis=0)])
    assert f == pytest.approx(at_means + solution.w[2] * (x - X[:, 2].mean()))
    assert ax.get_xlabel() == "x₃"


def test_the_books_support_vectors_include_a_row_without_a_multiplier(ax):
    X, y = [[0, 0], [2, 0], [2, 1], [3, 0]], [0, 1, 1, 1]
    model = estimators.SVC(kernel="linear", C=10).fit(X, y)
    for subject, rows in ((svmqp.MaximalMargin(X, y).solve(), {}), (model, {"X": X, "y": y})):
        assert drawn(study.plot_boundary(subject, ax, **rows), "support vector").tolist() == X[:2]
        study.plot_boundary(subject, ax, rings="margin", **rows)
        assert drawn(ax, "on or inside the margin").tolist() == X[:3]
        ax.clear()


def test_slack_is_left_out_where_it_would_swamp_the_picture(ax):
    solution = svmqp.KernelDual(*blobs(200, 2, 1.0)).solve()
    assert "slack" not in labels(study.plot_boundary(solution, ax))
    study.plot_boundary(solution, ax, slack=True)
    assert len(drawn(ax, "slack")) == 2 * len(solution.violating)


def test_the_tube_and_the_hulls_have_a_dataframes_names(ax):
    tube = svmqp.EpsilonSVR(IRIS[PETALS[:1]], IRIS[PETALS[1]]).solve()
    assert study.plot_tube(tube, ax).get_xlabel() == PETALS[0]
    hulls = svmqp.MaximalMargin(IRIS[PETALS], SPECIES == 0)
    assert study.plot_hulls(hulls, ax).get_ylabel() == PETALS[1]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"X": None}, "does not keep its rows"),
        ({"y": SPECIES[1:]}, "149 labels"),
        ({"y": SPECIES + 1}, "the label 3"),
        ({"features": None}, "Choose two"),
        ({"features": [0, 0]}, "two different"),
        ({"features": ["height", 0]}, "'height' in features is not a column"),
        ({"features": [0]}, "on two features"),
        ({"at": {4: 1.0}}, "4 in at"),
        ({"at": {0: np.nan}}, "finite"),
        ({"at": [1, 2]}, "dict"),
        ({"rings": "margin"}, "no one margin"),
        ({"slack": True}, "on a slice"),
        ({"ax": IRIS}, "X=X, y=y"),
        ({"ax": Figure()}, "not Figure"),
        ({"features": [True, False]}, "True in features is not a column"),
    ],
)
def test_a_wrong_setting_is_named(ax, settings, words):
    sound = {"ax": ax, "X": IRIS, "y": SPECIES, "features": PETALS}
    with pytest.raises(svmqp.InputError, match=words):
        study.plot_boundary(svm.SVC().fit(IRIS, SPECIES), **sound | settings)


@pytest.mark.parametrize("formulation", [svmqp.L1Primal, svmqp.WestonWatkins, svmqp.SVDD])
def test_a_formulation_of_the_general_route_is_drawn(ax, formulation):
    X, y = blobs(30, 2, 2.0)
    solution = (formulation(X, nu=0.2) if formulation is svmqp.SVDD else formulation(X, y)).solve()
    f = solution.decision_function(drawn(study.plot_solution(solution, ax), "boundary"))
    assert (f if f.ndim == 1 else f[:, 1] - f[:, 0]) == pytest.approx(0, abs=1e-3)
    assert np.array_equal(drawn(ax, "support vector"), X[solution.support])
    assert set(map(tuple, drawn(ax, "slack")[::2])) < set(map(tuple, X[solution.support]))


def test_a_quantile_is_drawn_without_a_tube(ax):
    solution = svmqp.QuantileSVR(*wave(30, 0.25), quantile=0.8, kernel=svmqp.RBF(0.5)).solve()
    ends = drawn(study.plot_solution(solution, ax), "slack")[1::2]
    assert ends[:, 1] == pytest.approx(solution.predict(ends[:, :1]))
    assert "ε" not in ax.get_title()
