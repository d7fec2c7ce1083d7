import math
import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, reject
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer

import svmqp
from benchmarks.datasets import load
from svmqp.analysis.proof import ProofError, limits, prove_not_separable, search
from svmqp.testing import corpus, plant
from svmqp.testing.strategies import INTERCEPTS, LOSSES, problems
from tests.hard_cases import CASES, build

SOLVABLE = {case["name"]: case for case in CASES if "error" not in case["expect"]}
INSEPARABLE = [case for case in CASES if case["expect"].get("error") == "NotSeparableError"]


def assert_tight(proof):
    low, high = proof.objective
    assert 0 <= (high - low) * 10**20 <= abs(low)


def lower(bounds):
    return [float(low) for low, _ in bounds]


@pytest.mark.parametrize("name", SOLVABLE)
def test_hard_cases_agree_with_answers_found_in_other_arithmetic(name):
    expect = SOLVABLE[name]["expect"]
    proof = build(SOLVABLE[name]).solve().prove()
    proof.check()
    assert_tight(proof)
    assert float(proof.objective[0]) == expect["objective"]
    assert_allclose(lower(proof.decision), expect["decision"], rtol=1e-15, atol=1e-30)
    assert_allclose(lower(proof.b_interval), expect["b_interval"], rtol=1e-15, atol=1e-30)
    if "w" in expect:
        assert_allclose(lower(proof.w), expect["w"], rtol=1e-15, atol=1e-30)


def test_exact_optimum_in_fractions():
    proof = svmqp.MaximalMargin([[0], [1], [4], [5]], [0, 0, 1, 1]).solve().prove()
    assert proof.exact.w == (Fraction(2, 3),)
    assert proof.exact.b == Fraction(-5, 3)
    assert proof.exact.alpha == (0, Fraction(2, 9), Fraction(2, 9), 0)
    assert (proof.violating, proof.on_margin, proof.satisfied) == ((), (1, 2), (0, 3))
    assert pickle.loads(pickle.dumps(proof)).exact == proof.exact


def test_inputs_are_the_floats_and_not_the_decimals():
    proof = svmqp.MaximalMargin([[0], [0.1]], [0, 1]).solve().prove()
    assert proof.exact.w == (2 / Fraction(0.1),)


def test_b_holds_every_optimal_intercept():
    proof = svmqp.KernelDual([[0], [2]], [0, 1], C=0.125).solve().prove()
    assert proof.b == (-1, Fraction(1, 2))
    assert proof.exact.b == Fraction(-1, 4)


def test_a_row_one_float_from_the_margin_is_placed():
    X = [[-1], [1], [math.nextafter(1, 2)], [math.nextafter(-1, -2)]]
    solution = svmqp.KernelDual(X, [0, 1, 1, 0], C=10).solve()
    assert len(solution.on_margin) == 4
    assert solution.prove().satisfied == (2, 3)


def test_gaussian_bounds_hold_the_closed_form():
    """Two rows at distance 1 have the objective 1/(1 − 1/e)."""
    series = sum(Fraction((-1) ** k, math.factorial(k)) for k in range(200))
    proof = svmqp.MaximalMargin([[0], [1]], [0, 1], kernel=svmqp.RBF(1)).solve().prove()
    assert proof.objective[0] < 1 / (1 - series) < proof.objective[1]
    assert proof.b[0] < 0 < proof.b[1]
    assert proof.exact is proof.w is None


def test_f_may_be_zero_on_every_row():
    proof = svmqp.OneClass([[0], [1], [3]], nu=0.25, kernel=svmqp.RBF(1)).solve().prove()
    assert all(low <= 0 <= high for low, high in proof.decision)


def test_sigmoid_kernel_where_it_is_convex():
    problem = svmqp.KernelDual([[-1], [2]], [0, 1], C=10, kernel=svmqp.Sigmoid(0.5, 0))
    distance = math.tanh(0.5) + math.tanh(2) + 2 * math.tanh(1)
    assert float(problem.solve().prove().objective[0]) == pytest.approx(2 / distance, rel=1e-14)


@pytest.mark.parametrize(
    "name", ["overlap-linear", "conflicts-rbf", "svr-wave-poly", "nu-wide", "budget-overlap-linear"]
)
@given(data=st.data())
def test_a_wrong_active_set_is_corrected(name, data):
    case = corpus()[name]
    alpha = case.solution.point.alpha.copy()
    for row in data.draw(st.lists(st.integers(0, alpha.size - 1), min_size=1, max_size=3)):
        alpha.flat[row] = 0 if alpha.flat[row] else alpha.max()
    proof = replace(case.solution, point=replace(case.solution.point, alpha=alpha)).prove()
    assert_tight(proof)
    assert proof.objective[0] <= case.proof.objective[1]
    assert proof.objective[1] >= case.proof.objective[0]
    assert (proof.violating, proof.satisfied) == (case.proof.violating, case.proof.satisfied)


@given(
    problems(
        kernels=("Linear", "Polynomial", "RBF"), losses=LOSSES, intercepts=INTERCEPTS, sparse=True
    )
)
def test_random_problems(problem):
    try:
        solution = problem.solve()
    except svmqp.NotSeparableError, svmqp.BudgetError, svmqp.InputError:
        reject()
    proof = solution.prove()
    proof.check()
    assert_tight(proof)
    assert solution.objective == pytest.approx(float(proof.objective[0]), rel=1e-9, abs=1e-20)


def test_many_free_multipliers_are_solved_in_finite_precision(monkeypatch):
    solution = plant(60, 20, free=15, bounded=10).problem.solve()
    exact = solution.prove().exact
    monkeypatch.setattr(search, "EXACT_FREE", 5)
    proof = solution.prove()
    assert proof.exact is None
    assert_tight(proof)
    assert all(low <= x <= high for x, (low, high) in zip(exact.w, proof.w, strict=True))


def test_raw_breast_cancer():
    solution = svmqp.KernelDual(*load_breast_cancer(return_X_y=True)).solve()
    proof = solution.prove()
    assert proof.violating == tuple(solution.violating)
    assert_allclose(solution.w, lower(proof.w), rtol=1e-8)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(1 / 13)])
def test_heart_scale(data_folder, kernel):
    assert_tight(svmqp.KernelDual(*load(data_folder, "heart_scale"), kernel=kernel).solve().prove())


@pytest.mark.parametrize("case", INSEPARABLE, ids=lambda case: case["name"])
def test_the_hulls_meet_exactly(case):
    problem = build(case)
    weights = np.array(prove_not_separable(problem).weights)
    X, y = np.vectorize(Fraction)(problem.X), problem.signs.astype(int)
    assert min(weights) >= 0
    assert weights[y > 0].sum() == weights[y < 0].sum() == 1
    assert not ((weights * y) @ X).any()


def test_a_gaussian_kernel_separates_all_but_conflicting_rows():
    rbf = svmqp.RBF(1)
    conflict = svmqp.MaximalMargin([[0], [1], [1]], [0, 0, 1], kernel=rbf)
    assert prove_not_separable(conflict).weights == (0, 1, 1)
    with pytest.raises(ProofError, match="are separable"):
        prove_not_separable(svmqp.MaximalMargin([[0], [1], [2]], [0, 1, 0], kernel=rbf))


def test_classes_one_float_apart_are_not_called_inseparable():
    X = [[0, 0], [1, 1], [0.5, math.nextafter(0.5, 1)], [0, 1]]
    with pytest.raises(ProofError, match="are separable"):
        prove_not_separable(svmqp.MaximalMargin(X, [0, 0, 1, 1]))


def test_separability_is_asked_of_a_hard_margin():
    soft = svmqp.KernelDual([[0], [1]], [0, 1])
    with pytest.raises(svmqp.InputError, match="allows slack"):
        prove_not_separable(soft)
    with pytest.raises(svmqp.InputError, match="must be a formulation"):
        prove_not_separable(soft.solve())
    with pytest.raises(svmqp.InputError, match="a margin for each row, not SVDD"):
        prove_not_separable(svmqp.SVDD([[0], [1]]))


def test_a_users_kernel_is_refused():
    solution = svmqp.KernelDual([[0], [1]], [0, 1], kernel=lambda A, B: A @ B.T).solve()
    with pytest.raises(ProofError, match="Precomputed"):
        solution.prove()


def test_a_gram_matrix_that_rounding_made_indefinite_is_refused():
    X = np.linspace(0.1, 1.7, 9)[:, None]
    problem = svmqp.KernelDual(X @ X.T, X[:, 0] > 1, kernel=svmqp.Precomputed())
    with pytest.raises(ProofError, match="semidefinite"):
        problem.solve().prove()


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("MAX_ROWS", "rows"),
        ("MAX_NONZEROS", "non-zero"),
        ("MAX_FREE", "free support vectors"),
        ("MAX_EVALUATIONS", "kernel values"),
        ("MAX_DEGREE", "degree"),
    ],
)
def test_size_limits(monkeypatch, limit, words):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(svmqp.TooLargeError, match=words):
        corpus()["overlap-poly"].solution.prove()


def repeated(rows):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (rows, 3))
    return X, random.random(rows) < 0.1 + 0.8 * X[:, 0]


@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": svmqp.RBF(0.25)},
        {"kernel": svmqp.Polynomial(2), "loss": "squared", "sample_weight": np.arange(200) % 3 / 7},
        {"kernel": svmqp.RBF(0.25), "budget": 60},
        {"budget": 60},
        {"nu": 0.4},
    ],
    ids=["gaussian", "weighted", "gaussian budget", "budget", "nu"],
)
def test_repeated_rows_do_not_count_against_the_limits(monkeypatch, settings):
    """There are 8 distinct rows, with 12 non-zero entries and at most two labels each."""
    small = {"MAX_ROWS": 8, "MAX_NONZEROS": 12, "MAX_FREE": 16, "MAX_EVALUATIONS": 64}
    for name, value in (small | {"COPIES": 40}).items():
        monkeypatch.setattr(limits, name, value)
    kinds = {"budget": svmqp.SlackBudget, "nu": svmqp.NuClassification}
    kind = next((kinds[key] for key in settings if key in kinds), svmqp.KernelDual)
    solution = kind(*repeated(200), **settings).solve()
    proof = solution.prove()
    proof.check()
    assert float(proof.objective[0]) == pytest.approx(solution.objective, rel=1e-9)
    monkeypatch.setattr(limits, "COPIES", 24)
    with pytest.raises(svmqp.TooLargeError, match="with their repeats"):
        solution.prove()


def test_thousands_of_repeated_rows():
    svmqp.KernelDual(*repeated(3000), kernel=svmqp.RBF(0.25)).solve().prove().check()


def test_too_many_columns_are_refused():
    X = sp.csr_array(([1.0, 2.0], ([0, 1], [0, 0])), shape=(2, limits.MAX_COLUMNS + 1))
    with pytest.raises(svmqp.TooLargeError, match="columns"):
        prove_not_separable(svmqp.MaximalMargin(X, [0, 1]))
