from dataclasses import replace

import cvxopt
import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import svmqp
from svmqp.testing import corpus
from svmqp.testing.strategies import FORMULATIONS

X, Y = [[0, 0], [1, 2], [2, 1], [3, 1], [3, 3], [1, 1]], [-1, -1, -1, 1, 1, 1]
SOFT = svmqp.PenalizedPrimal(X, Y, C=2)


def primal(problem, half=0.5, nonnegative=True):
    n, d = problem.X.shape
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n)
    constraints = [cp.multiply(problem.y, problem.X @ w + b) >= 1 - xi] + [xi >= 0] * nonnegative
    return cp.Problem(cp.Minimize(half * cp.sum_squares(w) + problem.C * cp.sum(xi)), constraints)


def dual(problem, half=0.5, equality=True):
    n, y = problem.n, problem.y
    program = {
        "P": 2 * half * np.outer(y, y) * problem.kernel(problem.X, problem.X),
        "q": -np.ones(n),
        "G": np.vstack([-np.eye(n), np.eye(n)]),
        "h": np.r_[np.zeros(n), np.full(n, problem.C)],
    }
    return {"program": program | ({"A": y, "b": 0} if equality else {}), "alpha": slice(n)}


@pytest.mark.parametrize(
    ("build", "formulation", "settings"),
    [
        (primal, svmqp.PenalizedPrimal, {}),
        (dual, svmqp.KernelDual, {}),
        (dual, svmqp.KernelDual, {"kernel": svmqp.RBF(0.5)}),
        (dual, svmqp.KernelDual, {"C": np.inf}),
    ],
)
def test_correct_forms_have_no_counterexample(build, formulation, settings):
    assert svmqp.find_counterexample(build, formulation, trials=20, **settings) is None


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda p: dual(p, equality=False), id="no equality"),
        pytest.param(lambda p: dual(p, half=1), id="no half in the dual"),
        pytest.param(lambda p: {"program": primal(p, half=1)}, id="no half in the primal"),
        pytest.param(lambda p: {"program": primal(p, nonnegative=False)}, id="no xi >= 0"),
    ],
)
def test_mistakes_get_a_small_counterexample_that_reproduces(build):
    found = svmqp.find_counterexample(build, svmqp.KernelDual)
    assert found.problem.n <= 3
    names = {}
    exec(found.code, names)
    assert svmqp.verify(names["problem"], **build(names["problem"])).verdict == "fail"


@pytest.mark.parametrize("name", FORMULATIONS)
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_every_formulation_can_be_searched(name, form):
    formulation = getattr(svmqp, name)
    assert svmqp.find_counterexample(lambda p: p.to_cvxpy(form), formulation, trials=4) is None


def test_forgotten_weights_are_found_only_with_weights():
    assert svmqp.find_counterexample(primal, svmqp.PenalizedPrimal, trials=3) is None
    found = svmqp.find_counterexample(primal, svmqp.PenalizedPrimal, weighted=True)
    assert found.problem.sample_weight is not None


def test_a_fixed_setting_survives_shrinking():
    found = svmqp.find_counterexample(lambda p: dual(p, half=1), svmqp.KernelDual, C=2.345)
    assert found.problem.C == 2.345


def test_the_corpus_can_be_searched():
    cases = corpus(formulations="KernelDual", kernels="RBF", tags="b-interval")
    assert svmqp.find_counterexample(lambda p: p.qp(), cases) is None
    assert svmqp.find_counterexample(lambda p: p.qp(), [SOFT]) is None
    assert svmqp.find_counterexample(lambda p: primal(p, half=5), [SOFT]) is not None


def test_a_search_that_decided_nothing_says_so():
    with pytest.raises(svmqp.NotCertifiedError, match="0 problems had an optimum"):
        svmqp.find_counterexample(lambda p: p.qp(), svmqp.SlackBudget, budget=99, trials=2)


def test_every_way_to_give_matrices():
    qp, w = SOFT.qp(), slice(2)
    parts = [cvxopt.matrix(part) for part in (qp.P.toarray(), qp.q, qp.G.toarray(), qp.h)]
    assert svmqp.verify(SOFT, qp)
    assert svmqp.verify(SOFT, parts, w=w, b=2)
    assert svmqp.verify(SOFT, (cvxopt.sparse(parts[0]), *parts[1:], None, None), w=[0, 1])
    assert svmqp.verify(SOFT, parts, w=w, b=lambda x: -x[2]).verdict == "fail"
    qp = SOFT.qp("dual")
    bounded = {"P": qp.P, "q": qp.q, "A": qp.A, "b": qp.b, "lb": 0, "ub": 2}
    assert svmqp.verify(SOFT, bounded, dual_coef=lambda x: x * Y)


def test_a_constraint_stands_for_its_multipliers():
    program = primal(SOFT)
    assert svmqp.verify(SOFT, program, alpha=program.constraints[0], b="b")
    assert svmqp.verify(SOFT, program, alpha=program.constraints[1]).verdict == "fail"


def test_a_program_without_an_optimum_fails():
    report = svmqp.verify(SOFT, svmqp.MaximalMargin(X, Y).qp())
    assert report.findings == ("The program is infeasible, but the problem has an optimum.",)


@pytest.mark.parametrize(("height", "verdict"), [(1, "pass"), (1.005, "undecided"), (2, "fail")])
def test_a_model_with_cones_has_no_certificate_and_fails_only_grossly(height, verdict):
    problem, w, b = svmqp.MaximalMargin([[0, 0], [2, 1]], [-1, 1]), cp.Variable(2), cp.Variable()
    margins = cp.multiply(problem.y, problem.X @ w + b)
    report = svmqp.verify(
        problem, cp.Problem(cp.Minimize(cp.norm(w)), [margins >= height]), w=w, b=b
    )
    assert report.verdict == verdict
    assert "without a certificate" in str(report)


def test_a_badly_scaled_program_is_judged_to_the_last_digits():
    problem = svmqp.PenalizedPrimal(*load_breast_cancer(return_X_y=True))
    assert svmqp.verify(problem, problem.qp(), tol=1e-9).ok
    assert svmqp.verify(problem, replace(problem, C=1.001).qp(), tol=1e-6).verdict == "fail"


def test_a_far_row_does_not_hide_a_wrong_margin():
    problem = svmqp.MaximalMargin([[0], [1], [3], [4], [1e4]], [-1, -1, 1, 1, 1])
    qp = problem.qp()
    assert svmqp.verify(problem, (qp.P, qp.q, qp.G, qp.h), w=[0], b=1).verdict == "pass"
    report = svmqp.verify(problem, (qp.P, qp.q, qp.G, qp.h - 0.05 * problem.y), w=[0], b=1)
    assert report.verdict == "fail"


@pytest.mark.parametrize(
    ("program", "places", "words"),
    [
        ("text", {}, "program must be"),
        ((np.eye(2), [0, 0]), {}, "Say where"),
        ((-np.eye(2), [0, 0]), {"w": [0, 1]}, "not convex"),
        ((np.diag([1e12, -1]), [0, 0]), {"w": [0, 1]}, "not convex"),
        (([[1e12, 0, 0], [0, 1, 2], [0, 2, 1]], [0] * 3), {"w": [0, 1]}, "not convex"),
        (([[1e12, 0, 0], [0, 1, 1], [0, 0, 1]], [0] * 3), {"w": [0, 1]}, "symmetric"),
        (([[1, 1], [0, 1]], [0, 0]), {"w": [0, 1]}, "symmetric"),
        ((np.eye(2), [0, np.nan]), {"w": [0, 1]}, "q has nan"),
        ((np.eye(2), [0, 0], np.eye(3), [0] * 3), {"w": [0, 1]}, "G needs 2 columns"),
        ((np.eye(2), [0, 0], np.eye(2), [0] * 3), {"w": [0, 1]}, "one per row of G"),
        ((np.eye(2), [0, 0], np.eye(2), None), {"w": [0, 1]}, "given together"),
        ((np.eye(2), [0, 0]), {"w": [0, 5]}, "into the 2 variables"),
        (primal(SOFT), {"w": "beta"}, "no variable 'beta'"),
        (primal(SOFT), {"w": cp.Variable(2)}, "of this CVXPY problem"),
        (primal(SOFT, half=-1), {}, "not convex"),
    ],
)
def test_bad_programs_are_named(program, places, words):
    with pytest.raises(svmqp.InputError, match=words):
        svmqp.verify(SOFT, program, **places)


def test_compare_finds_the_same_function_in_three_forms():
    nu = svmqp.NuClassification(X, Y, nu=0.8).solve()
    penalised = svmqp.KernelDual(X, Y, C=1 / nu.rho).solve("cvxopt")
    budget = svmqp.SlackBudget(X, Y, budget=penalised.budget).solve()
    for other in (nu, budget):
        table = svmqp.compare(penalised, other)
        assert (
            table.loc[["w", "b", "f", "budget", "margin", "violating"], "difference"].max() < 1e-9
        )
    table = svmqp.compare(penalised, svmqp.KernelDual(X, Y, C=0.01).solve())
    assert table.loc["f", "difference"] > 0.1


def test_compare_takes_any_two_solutions():
    other = svmqp.EpsilonSVR([[0], [1]], [0, 1], kernel=svmqp.RBF(1)).solve()
    table = svmqp.compare(SOFT.solve(), other)
    assert "f" not in table.index
    assert table.loc["C"].tolist() == [2, 1, 1]
    with pytest.raises(svmqp.InputError, match="Call solve"):
        svmqp.compare(SOFT, other)


@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize(("order", "verdict"), [([0, 1], "pass"), ([1, 0], "fail")])
def test_the_l1_penalty_is_judged_by_w_which_its_declaration_lacks(order, verdict, by_name):
    problem = svmqp.L1Primal(X, Y, C=2)
    w, b = cp.Variable(2, name="w"), cp.Variable(name="b")
    hinge = cp.pos(1 - cp.multiply(Y, problem.X[:, order] @ w + b))  # either has the optimal b
    program = cp.Problem(cp.Minimize(cp.norm1(w) + 2 * cp.sum(hinge)))
    assert svmqp.verify(problem, program, **{} if by_name else {"w": w, "b": b}).verdict == verdict


def test_a_balls_centre_is_read_where_it_is_however_far_from_the_origin():
    problem = svmqp.SVDD(np.add(X, 1024), nu=0.5)
    alpha, centred = cp.Variable(6), np.array(X)
    objective = cp.Maximize((centred**2).sum(axis=1) @ alpha - cp.sum_squares(alpha @ centred))
    program = cp.Problem(objective, [alpha >= 0, alpha <= 1 / 3, cp.sum(alpha) == 1])
    assert svmqp.verify(problem, program, w=alpha @ problem.X).ok
    assert svmqp.verify(problem, problem.qp("primal")).ok


def test_a_float32_matrix_is_not_taken_for_a_maximised_dual():
    rows = np.random.default_rng(0).normal(size=(6, 2))
    with pytest.raises(svmqp.InputError, match="float32's rounding"):
        svmqp.verify(SOFT, ((rows @ rows.T).astype(np.float32), -np.ones(6)), alpha=slice(6))


@pytest.mark.parametrize("name", ["CrammerSinger", "WestonWatkins", "L1Primal", "SVDD", "RankSVM"])
def test_a_general_formulation_can_be_searched(name):
    def halved(problem):
        setting = "nu" if name == "SVDD" else "C"
        return replace(problem, **{setting: getattr(problem, setting) / 2}).qp("primal")

    formulation = getattr(svmqp, name)
    assert svmqp.find_counterexample(lambda p: p.qp("primal"), formulation, trials=4) is None
    assert svmqp.find_counterexample(halved, formulation).problem.n <= 4


def test_the_search_leaves_the_median_where_a_swapped_quantile_hides():
    def swapped(problem):
        return replace(problem, quantile=1 - problem.quantile).qp("primal")

    assert svmqp.find_counterexample(swapped, svmqp.QuantileSVR) is not None
