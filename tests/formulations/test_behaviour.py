"""What six formulations promise beyond their optimum."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import datasets

import svmqp
from svmqp import RBF, Linear, Precomputed
from svmqp.formulations import joint
from tests.declared import literature
from tests.declared.literature import R, W, X, kind, t, y


def each_of_six(kernel=Linear()):
    return [
        svmqp.CrammerSinger(W, kind, kernel=kernel),
        svmqp.WestonWatkins(W, kind, kernel=kernel),
        svmqp.L1Primal(X, y, C=0.3),
        svmqp.SVDD(X, nu=20 / 90, kernel=kernel),
        svmqp.QuantileSVR(R, t, C=3, quantile=0.8, kernel=kernel),
        svmqp.RankSVM(R[:20], t[:20], kernel=kernel),
    ]


six = pytest.mark.parametrize("problem", each_of_six(), ids=repr)


@pytest.mark.parametrize(("place", "kernel"), [(0, Linear()), (1, RBF(0.2))])
def test_the_known_optima_are_reached_and_proven(place, kernel):
    names = ["crammer_singer", "weston_watkins", "one_norm", "enclosing_ball", "quantile"]
    for problem, name in zip(each_of_six(kernel), names, strict=False):
        solution, value = problem.solve(), literature.OBJECTIVES[getattr(literature, name)][place]
        assert solution.objective == pytest.approx(value, rel=1e-9)
        assert float(solution.prove().objective[0]) == pytest.approx(value, rel=1e-9)


@six
def test_every_solver_and_form_agrees(problem):
    best = problem.solve()
    for solver, form in (("cvxopt", "primal"), ("cvxpy", "dual")):
        assert problem.solve(solver, form=form).objective == pytest.approx(best.objective, rel=1e-9)
    assert problem.to_cvxpy("dual").solve("CLARABEL") == pytest.approx(best.objective, rel=1e-6)
    best.prove().check()


@six
def test_frames_sparse_rows_and_pickles_predict_alike(problem):
    frame, expected = pd.DataFrame(problem.X).add_prefix("x"), problem.solve().fitted
    solution = pickle.loads(pickle.dumps(replace(problem, X=frame).solve()))
    assert_allclose(solution.decision_function(frame.iloc[:, ::-1]), expected, atol=1e-9)
    sparse = replace(problem, X=sp.csr_array(problem.X)).solve()
    assert_allclose(sparse.decision_function(sp.csr_array(problem.X)), expected, atol=1e-9)


@pytest.mark.parametrize("problem", each_of_six()[:5], ids=repr)
def test_a_weight_of_2_is_the_row_twice(problem):
    counts = np.arange(problem.n) % 3
    data = {x: getattr(problem, x).repeat(counts, axis=0) for x in "Xy" if hasattr(problem, x)}
    weighted, repeated = replace(problem, sample_weight=counts), replace(problem, **data)
    assert weighted.solve().objective == pytest.approx(repeated.solve().objective, rel=1e-9)


@pytest.mark.parametrize("formulation", [svmqp.CrammerSinger, svmqp.WestonWatkins])
def test_a_joint_problem_predicts_the_callers_classes(formulation):
    names = np.array(["wine", "beer", "cider"])[kind]
    solution = formulation(W, names, C=1e4, kernel=RBF(1)).solve()
    assert solution.problem.classes.tolist() == ["beer", "cider", "wine"]
    assert solution.predict(W).tolist() == names.tolist()


def test_two_classes_jointly_are_the_soft_margin_at_twice_the_C():
    both, plain = svmqp.WestonWatkins(X, y, C=0.5).solve(), svmqp.KernelDual(X, y, C=1).solve()
    assert_allclose(both.w @ [-1, 1], plain.w)


def test_a_gaussian_ball_has_the_outliers_of_one_class():
    ball, plane = (f(X, nu=0.2, kernel=RBF(0.1)).solve() for f in (svmqp.SVDD, svmqp.OneClass))
    assert_allclose(ball.alpha * 0.2 * len(X), plane.alpha, atol=1e-9)
    assert ball.predict(X).tolist() == plane.predict(X).tolist()


@pytest.mark.parametrize("offset", [30, 1e3, 2.0**30])
def test_a_ball_keeps_its_radius_far_from_the_origin(offset):
    rows = np.round(X * 64) / 64
    near, far = (svmqp.SVDD(rows + shift, nu=0.2).solve() for shift in (0, offset))
    assert far.radius == pytest.approx(near.radius, rel=1e-10)
    assert_allclose(far.centre, near.centre + offset, rtol=1e-13, atol=1e-10)
    assert far.predict(rows + offset).tolist() == near.predict(rows).tolist()


def test_a_precomputed_ball_needs_the_new_rows_own_values():
    ball, direct = svmqp.SVDD(X @ X.T, kernel=Precomputed()).solve(), svmqp.SVDD(X).solve()
    assert_allclose(ball.fitted, direct.fitted, atol=1e-9)
    new = 2 * X[:5]
    f = ball.decision_function(new @ X.T, diagonal=(new**2).sum(axis=1))
    assert_allclose(f, direct.decision_function(new))
    with pytest.raises(svmqp.InputError, match="diagonal"):
        ball.predict(new @ X.T)


def test_the_median_is_regression_without_a_tube():
    median, svr = svmqp.QuantileSVR(R, t, C=2).solve(), svmqp.EpsilonSVR(R, t, epsilon=0).solve()
    assert_allclose(median.w, svr.w)


@pytest.mark.parametrize("C", [2.0**-15, 1, 2.0**15])
def test_the_native_route_takes_unscaled_separable_classes(C):
    rows, labels = datasets.load_digits(return_X_y=True)
    rows, labels = rows[labels < 4][:200], labels[labels < 4][:200]
    assert svmqp.CrammerSinger(rows, labels, C=C).solve().route == "native"
    assert svmqp.L1Primal(rows, labels == 1, C=C).solve().route == "native"


def test_no_group_is_left_above_a_small_cap():
    rows, labels = datasets.load_wine(return_X_y=True)
    assert (
        svmqp.CrammerSinger(rows, labels, C=2.0**-9, kernel=RBF(1 / 16)).solve().route == "native"
    )


def test_many_classes_are_native_under_a_kernel():
    rows = np.random.default_rng(0).normal(size=(40, 3))
    assert svmqp.CrammerSinger(rows, np.arange(40) % 20, kernel=RBF(1)).solve().route == "native"


def test_few_of_very_many_columns_are_used():
    rows = sp.random_array((100, 50_000), density=0.002, rng=0, format="csr")
    solution = svmqp.L1Primal(rows, np.arange(100) % 2, C=4, loss="squared").solve()
    assert solution.route == "native"
    assert 0 < np.count_nonzero(solution.w) <= 100


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (lambda: svmqp.CrammerSinger(W, np.ones(60)), "one class"),
        (lambda: svmqp.WestonWatkins(W, np.where(kind, kind, np.nan)), "missing"),
        (lambda: svmqp.CrammerSinger(W, kind, sample_weight=kind), "every row of class 0"),
        (
            lambda: svmqp.io.write_libsvm_problem("d", svmqp.RankSVM(W, W[:, 0], groups=kind)),
            "groups",
        ),
        (lambda: svmqp.L1Primal(W, kind), "3 classes"),
        (lambda: svmqp.SVDD(X, nu=1.5), "nu"),
        (lambda: svmqp.QuantileSVR(R, t, quantile=0), "quantile"),
        (lambda: svmqp.QuantileSVR(R, t, quantile=1), "quantile"),
        (lambda: svmqp.RankSVM(R, t, groups=np.arange(80)), "no pair"),
        (lambda: svmqp.RankSVM(R, t, groups=[None] * 80), "groups has None at row 0"),
        (lambda: svmqp.RankSVM(R, t, groups=[1, 2]), "groups needs one value"),
    ],
)
def test_bad_input_is_named(state, cause):
    with pytest.raises(svmqp.InputError, match=cause):
        state()


def test_too_many_constraints_are_refused_before_they_are_made():
    rows, targets = np.zeros((200_000, 1)), np.arange(200_000)
    with pytest.raises(svmqp.TooLargeError, match="19,999,900,000 pairs"):
        svmqp.RankSVM(rows, targets)
    with pytest.raises(svmqp.TooLargeError, match=f"{joint.MAX_MARGINS:,}"):
        svmqp.CrammerSinger(rows, targets)


@pytest.mark.parametrize(
    "problem", [p for k, p in enumerate(each_of_six()) if k in (1, 2, 3, 5)], ids=repr
)
def test_a_column_of_timestamps_costs_no_digits(problem):
    rows, shift = np.round(problem.X * 64) / 64, np.eye(problem.X.shape[1])[0] * 2.0**31
    near, far = (replace(problem, X=rows + x).solve() for x in (0, shift))
    assert far.objective == pytest.approx(near.objective, rel=1e-9)
    assert_allclose(np.diff(far.fitted, axis=0), np.diff(near.fitted, axis=0), atol=1e-8)
    if not isinstance(problem, svmqp.SVDD):
        assert_allclose((rows + shift) @ far.w + far.b, far.fitted, atol=1e-4)
    assert svmqp.audit(far.problem, **far.keywords()).ok


@pytest.mark.parametrize("gamma", [1e-2, 1e-4, 1e-6])
def test_a_small_ball_is_audited_on_its_own_scale(gamma):
    ball = svmqp.SVDD(X, nu=0.1, kernel=RBF(gamma)).solve()
    assert svmqp.audit(ball.problem, **ball.keywords(), tol=1e-6).ok
    for wrong in ({"radius": 1.05 * ball.radius}, {"radius": 0}, {"alpha": ball.alpha[::-1]}):
        assert svmqp.audit(ball.problem, **ball.keywords() | wrong).verdict == "fail"


def test_a_ball_that_rounding_blurs_is_refused():
    with pytest.raises(svmqp.NotCertifiedError, match="larger gamma"):
        svmqp.SVDD(X, kernel=RBF(1e-15)).solve()
    assert svmqp.SVDD(X[[0, 0, 0]], kernel=RBF(1)).solve().radius < 1e-7


@pytest.mark.parametrize("problem", [p for k, p in enumerate(each_of_six()) if k != 2], ids=repr)
def test_a_kernel_may_need_a_frame(problem):
    def kernel(A, B):
        return A[["x0", "x1"]].to_numpy() @ B[["x0", "x1"]].to_numpy().T

    frame = pd.DataFrame(problem.X).add_prefix("x")
    f = replace(problem, X=frame, kernel=kernel).solve().decision_function(frame)
    assert_allclose(
        np.diff(f.T), np.diff(replace(problem, X=problem.X[:, :2]).solve().fitted.T), atol=1e-7
    )
