"""The forms of an answer besides one multiplier for each row."""

import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

import svmqp
from svmqp.auditing.candidate import Candidate
from svmqp.auditing.measuring import DECISION, measure_alone
from svmqp.auditing.scales import Reading
from svmqp.auditing.verdict import judge

random = np.random.default_rng(0)
X = random.normal(size=(40, 2))
Y = np.sign(X[:, 0] + 0.5 + random.normal(size=40))
TARGET = X[:, 0] * X[:, 1] + X[:, 0]
RBF = {"kernel": svmqp.RBF(0.5)}
LINE = svmqp.KernelDual([[0], [1], [3], [4]], [-1, -1, 1, 1], C=10)
SOFT = svmqp.PenalizedPrimal(X, Y, C=2)
#: Each of 20 rows three times, and not always with the same label or target.
THRICE = np.tile(np.arange(20), 3)
MODELS = {
    "classes": (SVC(C=2), svmqp.KernelDual(X, Y, C=2, **RBF)),
    "sparse": (SVC(C=2), svmqp.KernelDual(sp.csr_array(X * (X > -0.5)), Y, C=2, **RBF)),
    "linear": (SVC(C=2, kernel="linear"), SOFT),
    "nu": (NuSVC(nu=0.4), svmqp.NuClassification(X, Y, nu=0.4, **RBF)),
    "regression": (SVR(), svmqp.EpsilonSVR(X, TARGET + 50, **RBF)),
    "one class": (OneClassSVM(nu=0.3), svmqp.OneClass(X, nu=0.3, **RBF)),
    "repeated rows": (SVC(), svmqp.KernelDual(X[THRICE], np.r_[Y[:20], Y], **RBF)),
    "repeated targets": (SVR(), svmqp.EpsilonSVR(X[THRICE], np.r_[TARGET[:20], TARGET], **RBF)),
}


def forms(model, problem):
    model = model.set_params(gamma=0.5, tol=1e-8).fit(problem.X, getattr(problem, "y", None))
    rest, vectors = {"dual_coef": model.dual_coef_, "b": model.intercept_}, model.support_vectors_
    return {
        "support": {"support": model.support_, **rest},
        "vectors": {"support_vectors": vectors, **rest},
        "float32": {"support_vectors": vectors.astype(np.float32), **rest},
        "f": {"f": getattr(model, "decision_function", model.predict)(problem.X)},
    }


@pytest.mark.parametrize("name", MODELS)
def test_each_form_passes_if_it_is_right_and_fails_if_not(name, tmp_path):
    model, problem = MODELS[name]
    for form, answer in forms(model, problem).items():
        svmqp.io.write_answer(tmp_path / form, answer)
        assert json.loads((tmp_path / form).read_text())["version"] == 2
        for given in (answer, svmqp.io.read_answer(tmp_path / form)):
            svmqp.audit(problem, **given, tol=1e-4).assert_ok()
        scaled, moved = ("f", "f") if form == "f" else ("dual_coef", "b")
        for spoiled in ({scaled: answer[scaled] * 1.3}, {moved: answer[moved] + 0.3}):
            assert svmqp.audit(problem, **answer | spoiled, diagnose=False).verdict == "fail"


def test_an_answer_that_version_1_can_hold_is_written_in_it(tmp_path):
    svmqp.io.write_answer(tmp_path / "answer", LINE.solve())
    assert json.loads((tmp_path / "answer").read_text())["version"] == 1


@pytest.mark.parametrize(
    "answer",
    [
        {"support": [2, 1], "alpha": [0.5, 0.5]},
        {"support": [[1.0], [2.0]], "dual_coef": [[-0.5, 0.5]], "w": [1]},
        {"support": [False, True, True, False], "dual_coef": [-0.5, 0.5]},
        {"support": [1, 2, 2], "alpha": [0.5, 0.2, 0.3]},
        {"support_vectors": [[3], [1], [3], [4]], "dual_coef": [0.7, -0.5, -0.2, 0]},
    ],
)
def test_ways_to_list_the_support(answer):
    assert svmqp.audit(LINE, **answer, b=-2).rows.alpha == pytest.approx([0, 0.5, 0.5, 0])


def test_an_empty_support():
    wide = svmqp.EpsilonSVR(X, TARGET, epsilon=100)
    for key in ("support", "support_vectors"):
        assert svmqp.audit(wide, **{key: []}, dual_coef=[], b=0).ok
        assert svmqp.audit(LINE, **{key: []}, dual_coef=[], b=0).verdict == "fail"


def test_one_vector_may_stand_for_equal_rows_but_not_exceed_their_bounds():
    problem = svmqp.KernelDual([[0], [0], [0], [1]], [-1, -1, 1, 1], C=0.1)
    answer = {"support_vectors": [[0], [0], [1]], "dual_coef": [-0.2, 0.1, 0.1]}
    assert svmqp.audit(problem, **answer).ok
    assert svmqp.audit(problem, **answer | {"dual_coef": [-0.3, 0.2, 0.1]}).verdict == "fail"


def test_float32_vectors_as_json_writers_print_them():
    best = SOFT.solve()
    printed = [[float(str(x)) for x in row] for row in X[best.support].astype(np.float32)]
    assert svmqp.audit(SOFT, support_vectors=printed, dual_coef=best.dual_coef[best.support]).ok


def test_vectors_that_are_rounded_too_coarsely_fail():
    problem = svmqp.KernelDual(X + 1e6, Y, **RBF)
    best = problem.solve()
    answer = {"dual_coef": best.dual_coef[best.support], "b": best.b}
    vectors = problem.X[best.support]
    assert svmqp.audit(problem, support_vectors=vectors, **answer).ok
    report = svmqp.audit(problem, support_vectors=vectors.astype(np.float32), **answer)
    assert (report.verdict, report.causes) == ("fail", ("rounded_vectors",))


def test_decision_values_are_judged_row_by_row_and_say_nothing_of_w():
    report = svmqp.audit(LINE, f=[-2, -1, 1.2, 2])
    assert report.rows.error * report.rows.unit == pytest.approx([0, 0, 0.2, 0])
    assert [offender.row for offender in report.offenders] == [2]
    assert (report.measures.b, report.measures.w_error, report.measures.objective) == (None,) * 3
    assert "nan" not in str(report)
    assert svmqp.audit(LINE, f=[-2, -1, np.nan, 2]).causes == ("not_finite",)


def test_decision_values_may_have_any_optimal_b():
    problem = replace(LINE, C=0.01)
    best = problem.solve()
    for b, verdict in zip((*best.b_interval, 1.5), ("pass", "pass", "fail"), strict=True):
        assert svmqp.audit(problem, f=problem.X @ best.w + b).verdict == verdict


@pytest.mark.parametrize(
    ("settings", "candidate", "noise"),
    [
        ({}, Candidate(None, None, 0.0, Y), "w_noise"),
        (RBF, Candidate(None, None, 0.0, Y), "alpha_noise"),
        ({}, Candidate(np.ones((1, 40)), None, 0.0), "alpha_noise"),
        ({}, Candidate(np.ones((1, 40)), np.ones(2), 0.0), "w_noise"),
    ],
)
def test_each_form_is_allowed_its_own_rounding(settings, candidate, noise):
    problem = svmqp.KernelDual(X, Y, **settings)
    _, (reference, found) = judge(problem, candidate, 1e-3, None, None)
    assert np.array_equal(found.tests[DECISION].noise, getattr(reference, noise) / found.units.f)


def test_the_scale_of_decision_values_is_told_from_the_rows_with_weight():
    weights = 1.0 * (np.arange(40) > 0)
    problem = svmqp.NuClassification(X, Y, nu=0.7, sample_weight=weights, **RBF)
    best = problem.solve()
    for scale in (1, 1 / best.rho, 1 / 39):
        assert svmqp.audit(problem, f=np.where(weights, scale * best.fitted, 1e6)).ok
    assert not svmqp.audit(problem, f=5 * best.fitted, diagnose=False).ok


def test_a_hyperplane_is_given_the_optimal_margin_and_the_report_says_so():
    report = svmqp.audit(replace(LINE, X=4 * LINE.X), beta=[5], beta0=-40)
    assert (report.ok, report.measures.b) == (True, -2)
    assert report.notes == ("No margin was given, so only the hyperplane was judged.",)
    assert svmqp.audit(LINE, beta=[1], beta0=-2, margin=1).notes == ()
    assert svmqp.audit(LINE, beta=[0], beta0=3, diagnose=False).measures.b == 3


def test_decision_values_without_an_optimum_are_undecided():
    problem = svmqp.KernelDual(X, Y, kernel=svmqp.Sigmoid(3))
    assert svmqp.audit(problem, f=Y).verdict == "undecided"
    alone = measure_alone(LINE, LINE.space(), Reading(Candidate(None, None, 0.0, LINE.signs)))
    assert alone.f.tolist() == [-1, -1, 1, 1]


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("swapped_labels", lambda s: -s.fitted),
        ("b_missing", lambda s: s.fitted - s.b),
        ("b_sign", lambda s: s.fitted - 2 * s.b),
        ("wrong_b", lambda s: s.fitted + 0.77),
        ("unknown", lambda s: np.sign(s.fitted)),
    ],
)
def test_spoiled_decision_values_are_diagnosed(cause, spoil):
    assert svmqp.audit(SOFT, f=spoil(SOFT.solve())).causes == (cause,)


@pytest.mark.parametrize(
    "problem",
    [
        svmqp.MaximalMargin(X, X[:, 0] > 0.3),
        svmqp.SlackBudget(X, Y, budget=26),
        svmqp.NuClassification(X, Y, nu=0.7),
        SOFT,
    ],
    ids=repr,
)
def test_the_books_beta_and_margin(problem):
    best = problem.solve()
    book = {"beta": best.beta, "beta0": best.beta0, "margin": best.margin}

    def verdict(**changes):
        return svmqp.audit(problem, **book | changes, diagnose=False).verdict

    assert verdict() == verdict(beta0=None) == verdict(margin=None) == "pass"
    assert verdict(beta=7 * best.beta, beta0=7 * best.beta0, margin=None) == "pass"
    assert verdict(margin=1.2 * best.margin) == verdict(margin=0) == "fail"
    assert verdict(beta0=best.beta0 + best.margin, margin=None) == "fail"
    assert verdict(beta=best.beta[::-1], margin=None) == verdict(beta=[0, 0], margin=None) == "fail"
    for factor, cause in ((2, "beta_length"), (-1, "margin_sign")):
        report = svmqp.audit(problem, **{name: factor * x for name, x in book.items()})
        assert (report.verdict, report.causes) == ("fail", (cause,))


def test_no_hyperplane_is_right_where_w_is_0():
    problem = svmqp.KernelDual([[0], [1], [2]], [1, -1, 1])
    assert svmqp.audit(problem, beta=[1], diagnose=False).verdict == "fail"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"support": [2, 4], "alpha": [1, 1]}, "from 0 to 3, but it has 4. If they count from 1"),
        ({"support": [-1], "alpha": [1]}, "it has -1"),
        ({"support": [0.5], "alpha": [1]}, "it has 0.5"),
        ({"support": [True], "alpha": [1]}, "each of X's 4 rows"),
        ({"support": [1, 2], "alpha": [0, 1, 1, 0]}, "each of the 2 support vectors"),
        ({"support": [1, 2], "w": [1]}, "goes with alpha or dual_coef"),
        ({"support": [1], "support_vectors": [[1]], "dual_coef": [1]}, "not both"),
        ({"support_vectors": [[1]], "alpha": [1]}, "goes with dual_coef"),
        ({"support_vectors": [[1], [3.001]], "dual_coef": [-1, 1]}, "lacks 1 of the model's 2"),
        ({"support_vectors": [[1, 0]], "dual_coef": [1]}, "has 2 columns"),
        ({"f": [1, 2]}, "each of X's 4 rows"),
        ({"f": [1, 2, 3, 4], "b": 1}, "with f has no b"),
        ({"beta": [1], "b": 1}, "with beta has no b"),
        ({"w": [1], "margin": 1}, "margin goes with beta"),
    ],
)
def test_a_form_that_cannot_be_read_is_refused(answer, words):
    with pytest.raises(svmqp.InputError, match=words):
        svmqp.audit(LINE, **answer)


def test_a_form_that_the_problem_cannot_have_is_refused():
    gram = svmqp.KernelDual(X @ X.T, Y, kernel=svmqp.Precomputed())
    with pytest.raises(svmqp.InputError, match="row numbers as support"):
        svmqp.audit(gram, support_vectors=X[:1], dual_coef=[1])
    with pytest.raises(svmqp.InputError, match="linear kernel"):
        svmqp.audit(gram, beta=[1, 0])
    with pytest.raises(svmqp.InputError, match="two classes"):
        svmqp.audit(svmqp.EpsilonSVR(X, TARGET), beta=[1, 0])


@pytest.mark.parametrize(
    "problem",
    [
        svmqp.SVDD(X, nu=0.3, **RBF),
        svmqp.CrammerSinger(X, np.digitize(X[:, 0], [-0.5, 0.5])),
        svmqp.L1Primal(X, Y),
    ],
    ids=repr,
)
def test_a_general_problem_takes_its_support_and_names_what_it_does_not_take(problem):
    best = problem.solve()
    rows, coef = best.support, best.dual_coef[best.support]
    assert svmqp.audit(problem, support=rows, dual_coef=coef, optimum=best).ok
    assert not svmqp.audit(problem, support=rows[::-1], dual_coef=coef, optimum=best).ok
    with pytest.raises(svmqp.InputError, match="cannot have support_vectors"):
        svmqp.audit(problem, support_vectors=X[rows], dual_coef=coef)
    with pytest.raises(svmqp.InputError, match="nothing to audit"):
        svmqp.audit(problem, b=0)


def test_a_multiple_of_the_optimal_function_is_named():
    best = SOFT.solve()
    report = svmqp.audit(SOFT, w=best.beta, b=best.beta0)
    assert report.causes == ("f_scale",)
    assert "length 1" in report.diagnosis
    report = svmqp.audit(SOFT, beta=best.beta, beta0=best.beta0, margin=2 * best.margin)
    assert report.diagnosis.startswith("The answer's f is 0.5 times")
    report = svmqp.audit(SOFT, f=1.3 * best.decision_function(X))
    assert report.diagnosis.startswith("Possibly the answer's f is 1.3 times")


@pytest.mark.parametrize("name", ["classes", "regression"])
def test_c_is_fitted_to_decision_values(name):
    problem = MODELS[name][1]
    report = svmqp.audit(problem, f=replace(problem, C=7).solve().decision_function(X))
    assert report.diagnosis.startswith("Possibly it is the optimum for C = 7,")


def test_a_b_that_is_merely_near_a_wrong_rules_is_not_said_to_follow_it():
    best = SOFT.solve()
    b = np.mean((Y - X @ best.w)[best.support])
    for shift, cause in ((0, "b_from_bounded"), (0.02 * (b - best.b), "wrong_b")):
        assert svmqp.audit(SOFT, alpha=best.alpha, b=b + shift, tol=1e-3).causes == (cause,)
