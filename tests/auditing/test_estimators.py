import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, SGDClassifier, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder, scale
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

import svmqp
from svmqp.auditing.adapters.liblinear import audit_liblinear_model
from svmqp.io.liblinear_model import parse_liblinear_model
from svmqp.io.libsvm_options import parse_liblinear_options

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

_flowers, _species = load_iris(return_X_y=True)
_order = np.random.default_rng(0).permutation(150)[:130]
X, Y = scale(_flowers)[_order], np.array(["c", "a", "b"])[_species[_order]]
TARGET = X[:, 0] * X[:, 1] + X[:, 2]
WEIGHTS = np.arange(130) % 4 * 0.7
TIGHT = {"tol": 1e-9, "max_iter": 10**6}
CLASSIFIERS = [
    SVC(C=3, **TIGHT),
    SVC(kernel="poly", degree=2, coef0=1, gamma="auto", class_weight="balanced", **TIGHT),
    SVC(kernel="linear", break_ties=True, **TIGHT),
    NuSVC(nu=0.3, gamma=0.4, **TIGHT),
    LinearSVC(class_weight="balanced", **TIGHT),
    LinearSVC(loss="hinge", intercept_scaling=3, C=0.2, random_state=0, **TIGHT),
    LinearSVC(fit_intercept=False, dual=True, random_state=0, **TIGHT),
]
OTHERS = [
    SVR(C=2, epsilon=0.3, **TIGHT),
    SVR(epsilon=100),
    NuSVR(nu=0.3, kernel="linear", **TIGHT),
    OneClassSVM(nu=0.2, **TIGHT),
    LinearSVR(epsilon=0.2, C=0.3, random_state=0, **TIGHT),
    LinearSVR(loss="squared_epsilon_insensitive", dual=False, intercept_scaling=2, **TIGHT),
]


def audited(model, X, y, weights=None, **options):
    return svmqp.audit_estimator(
        clone(model).fit(X, y, sample_weight=weights), X, y, weights, **options
    )


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(
    ("model", "y"),
    [(m, y) for m in CLASSIFIERS for y in (Y, Y == "a")] + [(m, TARGET) for m in OTHERS],
    ids=lambda value: type(value).__name__,
)
def test_a_tight_fit_passes_a_tight_audit(model, y, form, weights):
    report = audited(model, form(X), y, weights, tol=1e-4)
    report.assert_ok()
    assert len(report.parts) == (3 if y is Y else 0)


def test_precomputed_and_callable_kernels():
    audited(SVC(kernel="precomputed"), X @ X.T, Y).assert_ok()
    words = ["a" * (k % 7) + "b" * (k % 5) for k in range(30)]

    def shared_letters(A, B):
        counts = [np.array([[s.count("a"), s.count("b")] for s in S]) for S in (A, B)]
        return counts[0] @ counts[1].T

    audited(SVC(kernel=shared_letters), words, [len(s) > 4 for s in words]).assert_ok()


def test_pipelines_searches_and_data_frames():
    frame = pd.DataFrame(X, columns=list("pqrs"), index=_order)
    inner = make_pipeline(PCA(3), "passthrough", SVC())
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), inner)
    for model in (SVC(), pipeline, GridSearchCV(pipeline, {"pipeline__svc__C": [1, 2]}, cv=2)):
        svmqp.audit_estimator(model.fit(frame, pd.Series(Y)), frame, pd.Series(Y)).assert_ok()


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (SGDClassifier(class_weight="balanced"), Y == "a"),
        (SGDClassifier(class_weight={"a": 2}, loss="squared_hinge", fit_intercept=False), Y),
        (SGDRegressor(loss="epsilon_insensitive"), TARGET),
    ],
)
def test_sgd_passes_only_after_many_epochs(model, y):
    model = clone(model).set_params(alpha=0.5, random_state=0, tol=None, learning_rate="optimal")
    assert audited(model.set_params(max_iter=2), X, y, WEIGHTS).causes == ("stopped_early",)
    audited(model.set_params(max_iter=30_000), X, y, WEIGHTS).assert_ok()


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR"])
def test_intelex_is_read_like_scikit_learn(name):
    model = getattr(pytest.importorskip("sklearnex.svm"), name)(tol=1e-7)
    for y in (Y, Y == "a") if "SVC" in name else (TARGET,):
        audited(model, X, y).assert_ok()


def look_alike(model, without=None, **changes):
    """Another package's model of the same name, with this one's public attributes."""
    names = [name for name in dir(model) if name[0] != "_" and name != without]
    found = {name: getattr(model, name) for name in names if hasattr(model, name)}
    twin = type(type(model).__name__, (), {})()
    vars(twin).update(found | changes)
    return twin


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_two_classes_may_list_their_support_in_row_order():
    model = SVC(**TIGHT).fit(X, Y == "a")
    order = np.argsort(model.support_)
    listed = {name: getattr(model, name)[order] for name in ("support_", "support_vectors_")}
    twin = look_alike(model, dual_coef_=model.dual_coef_[:, order], **listed)
    svmqp.audit_estimator(twin, X, Y == "a").assert_ok()
    with pytest.raises(svmqp.InputError, match="other labels"):
        svmqp.audit_estimator(twin, X, Y == "b")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (SVC, "C gamma kernel classes_ class_weight_ support_ support_vectors_ dual_coef_"),
        (SVC, "intercept_ decision_function predict"),
        (LinearSVC, "C loss coef_ classes_ class_weight fit_intercept decision_function"),
        (SVR, "epsilon predict"),
        (OneClassSVM, "nu decision_function"),
    ],
)
def test_a_look_alike_that_lacks_an_attribute_is_told_which(kind, names):
    y = 1.0 * (Y == "a")
    model = kind(**TIGHT).fit(X, y)
    for name in names.split():
        with pytest.raises(svmqp.InputError, match=f"has no {name}[,.]"):
            svmqp.audit_estimator(look_alike(model, name), X, y)


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, OneVsOneClassifier])
def test_a_wrapper_for_several_classes(wrapper):
    class Contrary(wrapper):
        def predict(self, X):
            return np.roll(super().predict(X), 1)

    def report(model, rows=X, y=Y):
        return svmqp.audit_estimator(model.fit(rows, y), rows, y)

    scaled = make_pipeline(StandardScaler(), LinearSVC(**TIGHT))
    for inner, rows in (
        (SVC(), X),
        (SVC(kernel="precomputed"), X @ X.T),
        (scaled, pd.DataFrame(X)),
    ):
        for y, parts in ((Y, 3), (Y == "a", 0)):
            found = report(wrapper(inner), rows, y)
            assert (found.verdict, len(found.parts)) == ("pass", parts)
    assert report(Contrary(SVC())).causes == ("own_predictions",)
    last = report(wrapper(SVC(max_iter=3))).parts[2]
    assert (last.verdict, last.causes) == ("fail", ("stopped_early",))
    if wrapper is OneVsOneClassifier:
        assert last.title.startswith("b vs c")
        assert {Y[offender.row] for offender in last.offenders} <= {"b", "c"}
    else:
        assert report(wrapper(SVC()), X, np.c_[Y == "a", X[:, 1] > 0] * 1).ok
    with pytest.raises(svmqp.InputError, match="not fitted"):
        svmqp.audit_estimator(wrapper(SVC()), X, Y)
    with pytest.raises(svmqp.InputError, match="LogisticRegression cannot"):
        report(wrapper(LogisticRegression()))


def test_a_liblinear_model_whose_intercept_was_not_penalised():
    y = np.where(Y == "a", 1, -1)
    best = svmqp.PenalizedPrimal(X + 3, y, loss="squared").solve()
    head = "solver_type L2R_L2LOSS_SVC\nnr_class 2\nlabel 1 -1\nnr_feature 4\nbias 1\nw\n"
    model = parse_liblinear_model(head + "\n".join(map(str, [*best.w, best.b])), "model")
    for options, causes in (("-s 2 -R -B 1 -c 1", ()), ("-s 2 -B 1 -c 1", ("free_intercept",))):
        report = audit_liblinear_model(model, X + 3, y, **parse_liblinear_options(options))
        assert (report.ok, report.causes) == (not causes, causes)
    with pytest.raises(svmqp.InputError, match="-R needs -B 1"):
        parse_liblinear_options("-s 2 -R")


def test_raw_breast_cancer_fails():
    X, y = load_breast_cancer(return_X_y=True)
    report = audited(SVC(kernel="linear"), X, y)
    assert (report.verdict, report.causes) == ("fail", ("float32_kernel",))
    assert report.measures.predictions_differ > 0


def test_four_shifted_points_fail():
    x = np.array([[0.1], [1.1], [3.1], [4.1]])
    assert audited(SVC(kernel="linear"), x, [0, 0, 1, 1]).ok
    assert audited(SVC(kernel="linear"), x + 1e5, [0, 0, 1, 1]).causes == ("float32_kernel",)


@pytest.mark.parametrize(("kind", "y"), [(SVC, Y), (SVC, Y == "a"), (SVR, TARGET)])
def test_a_precomputed_kernel_with_zero_weights_fails(kind, y):
    report = audited(kind(kernel="precomputed"), X @ X.T, y, WEIGHTS)
    assert (report.verdict, report.causes) == ("fail", ("renumbered_support",))


@pytest.mark.parametrize("epsilon", [0, 1e-7])
def test_tiny_targets_fail(epsilon):
    X, y = load_diabetes(return_X_y=True)
    report = audited(SVR(epsilon=epsilon), X[:100], scale(y)[:100] * 1e-6)
    assert (report.verdict, report.causes[0]) == ("fail", "stopped_early")
    assert "Scale the targets" in report.diagnosis


def test_float32_is_named_where_it_barely_shows_in_the_kkt_conditions():
    report = audited(SVR(C=10, kernel="poly"), _flowers[:, :3], _flowers[:, 3])
    assert report.measures.kkt < report.tol
    assert report.causes == ("float32_kernel",)


def test_a_nearly_constant_kernel_is_not_blamed_on_gamma():
    assert audited(OneClassSVM(gamma=1e-7, nu=0.33), X, None).causes == ("stopped_early",)


@pytest.mark.parametrize("y", [Y, Y == "a"])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "LinearSVC"])
def test_svmqps_own_classifiers_pass(name, y):
    model = getattr(svmqp.estimators, name)(class_weight=None if name == "NuSVC" else "balanced")
    audited(model, X, y, WEIGHTS, tol=1e-8).assert_ok()


@pytest.mark.parametrize("name", ["SVR", "NuSVR", "OneClassSVM", "LinearSVR"])
def test_svmqps_other_estimators_pass(name):
    audited(getattr(svmqp.estimators, name)(), X, TARGET, WEIGHTS, tol=1e-8).assert_ok()


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "LinearSVC"])
def test_svmqps_own_classifiers_pass_with_a_class_that_has_no_weight(name):
    make = getattr(svmqp.estimators, name)
    for model, weights in ((make(), WEIGHTS * (Y != "a")), (make(class_weight={"b": 0}), None)):
        report = audited(model, X, Y, weights, tol=1e-8)
        assert (report.verdict, report.parts) == ("pass", ())
    with pytest.raises(svmqp.InputError, match="not among the model's classes"):
        svmqp.audit_estimator(make().fit(X, Y, Y != "a"), X, Y)


def test_svmqps_own_kernel_objects_and_two_class_schemes_pass():
    ours = svmqp.estimators
    audited(ours.SVC(kernel=svmqp.Precomputed()), X @ X.T, Y, tol=1e-8).assert_ok()
    audited(ours.SVC(kernel=lambda A, B: A @ B.T), X.tolist(), Y, tol=1e-8).assert_ok()
    for model in (ours.SVC(multi_class="ovr"), ours.LinearSVC(multi_class="ovo")):
        audited(model, X, Y == "a", WEIGHTS, tol=1e-8).assert_ok()


def test_one_number_weights_every_row():
    model = LinearSVC(**TIGHT).fit(X, Y, sample_weight=3.0)
    assert svmqp.audit_estimator(model, X, Y, 3.0).ok
    assert not svmqp.audit_estimator(model, X, Y, diagnose=False).ok


def test_nu_svc_ignores_class_weights():
    assert audited(NuSVC(nu=0.3, class_weight={1: 3}), X, Y == "a").causes == ("ignored_weights",)


def test_a_model_that_does_not_predict_with_its_coefficients_fails():
    class Shifted(LinearSVC):
        def decision_function(self, X):
            return super().decision_function(X) + 0.5

    class Contrary(SVC):
        def predict(self, X):
            return np.roll(super().predict(X), 1)

    for model in (Shifted(), Contrary()):
        for y in (Y, Y == "a"):
            assert audited(model, X, y).causes == ("own_predictions",)


def test_a_failed_subproblem_names_the_callers_rows_and_keeps_labels_as_text():
    y = np.char.add("<i>", Y)
    report = audited(SVC(max_iter=3), X, y)
    assert "max_iter = 3" in report.diagnosis
    part = report.parts[2]
    assert part.title.startswith("<i>b vs <i>c")
    assert {y[offender.row] for offender in part.offenders} == {"<i>b", "<i>c"}
    assert "<i>" not in report._repr_html_()
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["parts"][2]["ok"] is False


def test_an_indefinite_kernel_is_undecided():
    assert audited(SVC(kernel="sigmoid"), X, Y == "a").verdict == "undecided"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SGDClassifier(loss="log_loss"), "log_loss"),
        (SGDClassifier(penalty="elasticnet"), "elasticnet"),
        (SGDClassifier(early_stopping=True), "held out rows"),
        (svmqp.estimators.SVC(multi_class="ovr"), "one pair of classes"),
        (svmqp.estimators.NuSVC(class_weight="balanced"), "weighted KernelDual"),
        (LogisticRegression(), "LogisticRegression cannot"),
        (make_pipeline(TargetEncoder(), LinearSVC()), "TargetEncoder"),
    ],
)
def test_a_model_that_cannot_be_audited_is_refused_by_name(model, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.audit_estimator(model.fit(X, Y), X, Y)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((X[:99], Y[:99]), "99 rows"),
        ((X[:, :3], Y), "3 columns"),
        ((X[::-1], Y[::-1]), "not the rows"),
        ((X, Y[:99]), "one label for each"),
        ((X, np.char.upper(Y)), "not among the model's classes"),
        ((X, np.roll(Y, 1)), "labels"),
        ((X, Y, 1.0 * (Y != "a")), "no row with any weight"),
        ((X,), "y is needed"),
    ],
)
def test_other_data_is_refused(data, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.audit_estimator(SVC().fit(X, Y), *data)


@pytest.mark.parametrize("model", [SVC(), make_pipeline(StandardScaler(), LinearSVC())])
def test_an_unfitted_model_is_refused(model):
    with pytest.raises(svmqp.InputError, match="not fitted"):
        svmqp.audit_estimator(model, X, Y)


@pytest.mark.parametrize("kind", ["linear", "sparse", "rbf", "precomputed"])
def test_the_rows_whose_predictions_are_checked_do_not_depend_on_their_order(kind):
    random = np.random.default_rng(0)
    rows = random.normal(size=(600, 2))

    def checked(rows):
        seen = []

        class Watched(LinearSVC if kind in ("linear", "sparse") else SVC):
            def decision_function(self, X):
                seen.append(np.asarray(X.sum(axis=1)).ravel())
                return super().decision_function(X)

        model = Watched(kernel=kind) if kind in ("rbf", "precomputed") else Watched()
        X = {"sparse": sp.csr_array(rows), "precomputed": rows @ rows.T}.get(kind, rows)
        audited(model, X, rows[:, 0] > 0)
        return np.sort(seen[0])

    first = checked(rows)
    assert len(first) == 200
    assert checked(random.permutation(rows)) == pytest.approx(first)


def test_a_regressor_inside_a_multiclass_wrapper_is_refused():
    rows, labels = [[0], [1], [2], [3]], [0, 1, 2, 2]
    with pytest.raises(svmqp.InputError, match="it is no classifier"):
        svmqp.audit_estimator(OneVsRestClassifier(SVR()).fit(rows, labels), rows, labels)
