"""The verdict is row by row: no far row, wild target or odd weight can hide an error."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import svm
from sklearn.preprocessing import scale

import svmqp
from svmqp.auditing import DEFAULT_TOL
from svmqp.auditing.adapters.liblinear import audit_liblinear_model
from svmqp.auditing.adapters.libsvm import audit_libsvm_model
from svmqp.io.liblinear_model import parse_liblinear_model
from svmqp.io.libsvm_model import parse_libsvm_model

LINE, SIGNS = [[0], [1], [3], [4], [2000]], [-1, -1, 1, 1, 1]
SEEDS = st.integers(0, 2**32 - 1)
FORMS = {
    "C": lambda X, y, **more: svmqp.KernelDual(X, y > 0, C=3, **more),
    "tiny C": lambda X, y, **more: svmqp.KernelDual(X, y > 0, C=1e-3, **more),
    "squared": lambda X, y, **more: svmqp.KernelDual(X, y > 0, loss="squared", **more),
    "SVR": lambda X, y, **more: svmqp.EpsilonSVR(X, y, epsilon=0.3, **more),
    "nu": lambda X, y, **more: svmqp.NuClassification(X, y > 0, nu=0.6, **more),
    "nu SVR": lambda X, y, **more: svmqp.NuRegression(X, y, **more),
    "one class": lambda X, y, **more: svmqp.OneClass(X + 4, nu=0.33, **more),
}


def verdict(problem, **answer):
    return svmqp.audit(problem, **answer, diagnose=False).verdict


def sample(seed, n=24):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 2))
    y = X @ [2, 1] + 0.5 * random.normal(size=n)
    return X, y - np.median(y), random


def spoiled(solution, random, size):
    """Answers that are off in b, in w and in the multipliers, with b and without it."""
    u, w, b = solution.dual_coef, solution.w, solution.b
    w_off = w * (1 + size * random.normal(size=len(w)))
    u_off = u * (1 + size * random.normal(size=len(u)))
    b_off = b + size * np.ptp(solution.fitted)
    return [
        {"w": w, "b": b_off},
        {"dual_coef": u, "b": b_off},
        {"w": w_off, "b": b},
        {"w": w_off},
        {"dual_coef": u_off, "b": b},
        {"dual_coef": u_off},
    ]


def worst(report):
    found = report.measures
    return max(found.decision_error, found.kkt or 0, *found.feasibility.values())


def test_a_far_row_does_not_hide_the_sign_of_b():
    problem = svmqp.KernelDual(LINE, SIGNS, C=10)
    assert verdict(problem, w=[1], b=-2) == "pass"
    assert svmqp.audit(problem, w=[1], b=2).causes == ("b_sign",)
    assert svmqp.audit(problem, alpha=[0, 0.5, 0.5, 0, 0], b=2).causes[0] == "b_sign"


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_long_tails_do_not_hide_a_wrong_intercept(kernel):
    X = scale(np.random.default_rng(0).lognormal(0, 2.5, (300, 3)))
    y = X[:, 0] + X[:, 1] > -0.15
    model = svm.SVC(kernel=kernel, C=10, coef0=1, tol=1e-6).fit(X, y)
    assert svmqp.audit_estimator(model, X, y).ok
    assert DEFAULT_TOL * np.ptp(model.decision_function(X)) > 0.1
    model.intercept_, model._intercept_ = model.intercept_ + 0.05, model._intercept_ - 0.05
    assert svmqp.audit_estimator(model, X, y).causes == ("wrong_b",)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("form", ["C", "squared", "SVR", "nu", "nu SVR", "one class"])
def test_five_percent_of_the_height_fails_whichever_way_it_comes(form, sign):
    X, y, _ = sample(0)
    X, y = np.vstack([X, [2e4, 1e4]]), np.append(y, 5e4)
    problem = FORMS[form](X, y)
    best = problem.solve()
    u, w, b = best.dual_coef, best.w, best.b
    height = np.median(np.abs(y - np.median(y))) if "SVR" in form else getattr(best, "rho", 1)
    near = np.abs(best.assessment.shortfall.max(axis=0)) <= 2 * height
    near[-1] = False
    error = sign * 0.05 * height
    factor = 1 + error / np.abs(X[near] @ w).max()
    assert verdict(problem, dual_coef=u, w=w, b=b) == "pass"
    assert verdict(problem, w=w, b=b + error) == "fail"
    assert verdict(problem, dual_coef=u, b=b + error) == "fail"
    assert verdict(problem, w=factor * w, b=b) == "fail"
    assert verdict(problem, dual_coef=factor * u, b=b) == "fail"


@pytest.mark.parametrize("intercept", ["free", "none", "penalised"])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_neither_an_outlier_nor_an_offset_loosens_regression(offset, intercept):
    x = np.append(np.arange(20.0), 1e5)
    X, y = np.c_[x, np.full(21, 1e6)], 2 * x + np.sin(x) + offset
    problem = svmqp.EpsilonSVR(X, y, C=10, intercept=intercept)
    best = problem.solve()
    step = np.array([0, 1e-6]) * np.median(np.abs(y - np.median(y)))
    assert verdict(problem, w=best.w + 0.01 * step, b=best.b) == "pass"
    assert verdict(problem, w=best.w + 0.05 * step, b=best.b) == "fail"


@pytest.mark.parametrize(("epsilon", "allowed"), [(0.1, 3e-4), (0, 3e-3)])
def test_equal_targets_are_not_their_own_unit(epsilon, allowed):
    problem = svmqp.EpsilonSVR([[0], [1], [2]], [1e6] * 3, epsilon=epsilon)
    assert verdict(problem, w=[0], b=1e6 + epsilon + 0.9 * allowed) == "pass"
    assert verdict(problem, w=[0], b=1e6 + epsilon + 1.1 * allowed) == "fail"


def test_a_far_row_does_not_stretch_the_spread_that_a_tiny_c_leaves():
    X, y, _ = sample(1)
    problem = FORMS["tiny C"](np.vstack([X, [2e5, 1e5]]), np.append(y, 1))
    best = problem.solve()
    spread = np.ptp(best.fitted[:-1])
    assert spread < 0.3 < np.ptp(best.fitted) * DEFAULT_TOL
    assert verdict(problem, w=best.w, b=best.b_interval[1] + 0.002 * spread) == "pass"
    assert verdict(problem, w=best.w, b=best.b_interval[1] + 0.02 * spread) == "fail"
    assert verdict(problem, w=1.05 * best.w) == "fail"


def test_a_far_row_may_be_off_in_proportion_and_does_not_choose_b():
    report = svmqp.audit(svmqp.KernelDual(LINE, SIGNS, C=10), w=[1.002])
    assert report.ok
    assert report.measures.b == pytest.approx(-2, abs=0.02)
    assert report.rows.unit.tolist() == pytest.approx([8, 8, 8, 8, 2000])


def test_a_far_row_does_not_excuse_a_part_of_w_that_it_alone_shows():
    problem = svmqp.KernelDual(np.c_[LINE, [0, 0, 0, 0, 1]], SIGNS, C=10)
    assert verdict(problem, w=[1, 5], b=-2) == "fail"


def test_a_huge_weight_does_not_excuse_the_other_multipliers():
    # Two heavy rows of opposite classes cancel in w, and leave the others' optimum alone.
    X, y = [[1], [1], [3], [2], [2]], [-1, -1, 1, -1, 1]
    problem = svmqp.KernelDual(X, y, C=10, sample_weight=[1, 1, 1, 1e6, 1e6])
    assert verdict(problem, alpha=[0.1, 0.4, 0.5, 1e7, 1e7], b=-2) == "pass"
    assert verdict(problem, alpha=[-0.1, 0.6, 0.5, 1e7, 1e7], b=-2) == "fail"


@pytest.mark.parametrize("given_as", ["matrix", "function"])
def test_a_far_row_without_weight_does_not_blur_a_users_kernel(given_as):
    X = np.array([*LINE[:4], [1e5]])
    rows, kernel = (X, lambda A, B: A @ B.T)
    if given_as == "matrix":
        rows, kernel = X @ X.T, svmqp.Precomputed()
    problem = svmqp.KernelDual(rows, SIGNS, C=10, kernel=kernel, sample_weight=[1, 1, 1, 1, 0])
    assert verdict(problem, alpha=[0, 0.5, 0.5, 0, 0], b=-2, tol=1e-12) == "pass"
    assert verdict(problem, alpha=[0, 0.5, 0.5, 0, 0], b=-2 + 1e-10, tol=1e-12) == "fail"


def test_without_an_optimum_a_far_row_does_not_hide_a_plain_error():
    problem = svmqp.KernelDual(LINE, SIGNS, C=10)
    assert verdict(problem, alpha=[0, 0.5, 0.5, 0, 0], b=2, time_limit=1e-12) == "fail"


@pytest.mark.parametrize("kind", [svm.SVC, svm.NuSVC])
def test_one_pair_of_many_classes_fails_the_model(kind):
    X, y = np.array([[0], [1], [3], [4], [6], [7], [2000.0]]), [0, 0, 1, 1, 2, 2, 2]
    model = kind(kernel="linear", tol=1e-8).fit(X, y)
    assert svmqp.audit_estimator(model, X, y).ok
    model.intercept_ = model._intercept_ = model.intercept_ + np.array([0, 0, 0.05])
    report = svmqp.audit_estimator(model, X, y, diagnose=False)
    assert [part.verdict for part in report.parts] == ["pass", "pass", "fail"]
    assert report.verdict == "fail"


@pytest.mark.parametrize(("error", "expected"), [(0, "pass"), (0.05, "fail")])
def test_model_files_are_judged_row_by_row(error, expected):
    head = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\n"
    text = f"{head}rho {2 + error}\nlabel 1 -1\nnr_sv 1 1\nSV\n0.5 1:3\n-0.5 1:1"
    assert audit_libsvm_model(parse_libsvm_model(text, "m"), LINE, SIGNS, C=10).verdict == expected
    head = "solver_type L2R_L1LOSS_SVC_DUAL\nnr_class 2\nlabel 1 -1\nnr_feature 2\nbias -1\nw\n"
    model = parse_liblinear_model(f"{head}{1 + error}\n1", "m")
    report = audit_liblinear_model(model, [[-1, 0], [0, 1], [0, 2000]], [-1, 1, 1], C=10)
    assert report.verdict == expected


def test_a_far_row_does_not_hide_a_models_own_predictions():
    class Shifted(svm.SVC):
        def decision_function(self, X):
            return super().decision_function(X) + 0.05

    model = Shifted(kernel="linear").fit(LINE, SIGNS)
    assert svmqp.audit_estimator(model, LINE, SIGNS).causes == ("own_predictions",)


def test_a_far_row_does_not_hide_that_the_data_is_other_data():
    X = np.array([*LINE[:4], [1e8]])
    model = svm.SVC(kernel="linear").fit(X, SIGNS)
    with pytest.raises(svmqp.InputError, match="not the rows"):
        svmqp.audit_estimator(model, X + 1, SIGNS)


@settings(max_examples=60)
@given(
    SEEDS,
    st.sampled_from(list(FORMS)),
    st.sampled_from([1e-6, DEFAULT_TOL, 0.05, 0.5]),
    st.floats(0.3, 4),
)
def test_an_error_of_tol_times_the_range_of_f_never_passes(seed, form, tol, size):
    X, y, random = sample(seed)
    problem = FORMS[form](X, y)
    best = problem.solve()
    low, high = best.b_interval
    for answer in spoiled(best, random, size * tol):
        report = svmqp.audit(problem, **answer, tol=tol, optimum=best, diagnose=False)
        # However the answer was read, this is its distance from the nearest optimal f.
        change = report.rows.f - best.fitted + best.b
        b = np.clip((change.max() + change.min()) / 2, low, high)
        share = np.abs(change - b).max() / np.ptp(best.fitted)
        assert report.measures.decision_error >= share - 1e-12
        assert report.verdict == "fail" or share <= tol + 1e-12


def with_odd_row(form, oddity, X, y, best, distance):
    """The problem with one more row, or a wilder target, and the same optimum."""
    if oddity == "wilder target":
        row = best.violating[0]
        y = y + distance * np.sign(best.dual_coef[row]) * (np.arange(len(y)) == row)
        return FORMS[form](X, y)
    far = distance * best.w / best.w_norm**2
    X, target = np.vstack([X, far]), far @ best.w + best.b
    if oddity == "far row":
        return FORMS[form](X, np.append(y, target))
    return FORMS[form](X, np.append(y, -target), sample_weight=np.append(np.ones(len(y)), 0))


@pytest.mark.parametrize(
    ("form", "oddity"),
    [(form, "far row") for form in ("C", "tiny C", "squared", "SVR")]
    + [(form, "no weight") for form in FORMS]
    + [(form, "wilder target") for form in ("SVR", "nu SVR")],
)
@settings(max_examples=8)
@given(seed=SEEDS, distance=st.sampled_from([1e2, 1e4, 1e7]))
def test_an_odd_row_changes_no_clear_verdict(form, oddity, seed, distance):
    X, y, random = sample(seed)
    problem = FORMS[form](X, y)
    best = problem.solve()
    assume(len(best.violating) or oddity != "wilder target")
    odd = with_odd_row(form, oddity, X, y, best, distance)

    def padded(answer):
        if "dual_coef" not in answer:
            return answer
        return {**answer, "dual_coef": np.pad(answer["dual_coef"], (0, odd.n - problem.n))}

    optimum = odd.solve()
    for answer in spoiled(best, random, 0):
        assert verdict(odd, **padded(answer), optimum=optimum) == "pass"
    for answer in spoiled(best, random, 0.05) + spoiled(best, random, 0.5):
        before = svmqp.audit(problem, **answer, optimum=best, diagnose=False)
        after = svmqp.audit(odd, **padded(answer), optimum=optimum, diagnose=False)
        assert after.verdict == "fail" or worst(before) < 10 * DEFAULT_TOL
        if oddity == "no weight":
            assert worst(after) == pytest.approx(worst(before), rel=1e-6, abs=1e-9)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from(list(FORMS)), st.booleans(), st.sampled_from([1e-3, 1e-2, 0.3]))
def test_row_order_never_matters(seed, form, repeated, size):
    X, y, random = sample(seed)
    if repeated:  # then α is not unique
        X, y = np.tile(X[:12], (2, 1)), np.tile(y[:12] - np.median(y[:12]), 2)
    problem, order = FORMS[form](X, y), random.permutation(len(y))
    labels = {"y": problem.y[order]} if form != "one class" else {}
    shuffled = replace(problem, X=problem.X[order], **labels)
    best, optimum = problem.solve(), shuffled.solve()
    for answer in spoiled(best, random, size):
        first = svmqp.audit(problem, **answer, optimum=best, diagnose=False)
        if "dual_coef" in answer:
            answer["dual_coef"] = answer["dual_coef"][order]
        second = svmqp.audit(shuffled, **answer, optimum=optimum, diagnose=False)
        assert second.verdict == first.verdict
        assert worst(second) == pytest.approx(worst(first), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(0.5), svmqp.Polynomial(2)])
def test_the_sums_of_the_solve_are_not_read(kernel):
    X, y, _ = sample(2)
    problem = FORMS["C"](X, y, kernel=kernel)
    best = problem.solve()
    corrupted = replace(best, assessment=replace(best.assessment, f=1e3 * best.assessment.f))
    report = svmqp.audit(problem, dual_coef=best.dual_coef, b=best.b, optimum=corrupted)
    assert report.ok
    assert report.rows.f == pytest.approx(kernel(X, X) @ best.dual_coef + best.b)
    assert verdict(problem, dual_coef=best.dual_coef, b=best.b + 0.05, optimum=corrupted) == "fail"
