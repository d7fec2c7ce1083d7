import pickle
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import svmqp
from svmqp.testing import corpus

X, Y = [[0, 0], [1, 2], [3, 1]], ["no", "no", "yes"]
EASY = corpus(difficulty="easy", large=False)
#: One case for each formulation, loss and intercept.
KINDS = {(type(c.problem), c.problem.loss, c.problem.intercept): name for name, c in EASY.items()}


def test_a_problem_prints_as_the_book_states_it():
    assert str(svmqp.PenalizedPrimal(X, Y, C=2)).splitlines()[2:] == [
        "minimise    ½‖w‖² + C Σξᵢ",
        "subject to  yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ",
        "            ξᵢ ≥ 0",
        "with        n = 3, C = 2",
    ]


@pytest.mark.parametrize(
    ("settings", "present", "absent"),
    [
        ({"C": np.inf}, "αᵢ ≥ 0", "≤ C"),
        ({"loss": "squared"}, "− Σαᵢ²/(4C)", "≤ C"),
        ({"intercept": "penalised", "intercept_scaling": 3}, "− 4.5(Σαᵢyᵢ)²", "Σαᵢyᵢ = 0"),
        ({"sample_weight": [1, 2, 3]}, "≤ Csᵢ", "k("),
    ],
)
def test_the_statement_follows_the_settings(settings, present, absent):
    text = str(svmqp.KernelDual(X, Y, **settings))
    assert present in text
    assert absent not in text


def test_a_small_qp_shows_its_numbers():
    rows = [line.split() for line in str(svmqp.MaximalMargin(X, Y).qp()).splitlines()]
    assert rows[2] == ["w[0]", "w[1]", "b"]
    assert rows[-1] == ["margin[2]", "-3", "-1", "-1", "≤", "-1"]


def test_a_large_qp_shows_its_blocks_and_stays_sparse():
    n = 100_000
    text = str(svmqp.PenalizedPrimal(sp.eye_array(n, 2 * n), [0, 1] * (n // 2), C=3).qp())
    assert text.splitlines()[-2].split()[-5:] == [f"({n}×{2 * n})", f"({n}×1)", "-I", "≤", "-1"]


@pytest.mark.parametrize("name", KINDS.values())
def test_every_kind_is_typeset_and_goes_to_cvxpy(name):
    problem, solution = EASY[name].problem, EASY[name].solution
    for latex in (problem._repr_latex_(), problem.qp()._repr_latex_()):
        assert latex.isascii()  # every symbol has its command
        assert latex.count("{") == latex.count("}")
    for form in ("primal", "dual")[type(problem.kernel) is not svmqp.Linear :]:
        program, qp = problem.to_cvxpy(form), problem.qp(form)
        assert program.var_dict.keys() == qp.variables.keys()
        assert [c.label for c in program.constraints] == [*qp.inequalities, *qp.equalities]
        assert program.solve(cp.CLARABEL) == pytest.approx(solution.objective, rel=1e-6, abs=1e-7)


def test_the_cvxpy_problem_can_be_changed():
    program = svmqp.MaximalMargin(X, Y).to_cvxpy()
    w = program.var_dict["w"]
    cp.Problem(program.objective, [*program.constraints, w >= 0]).solve(cp.CLARABEL)
    assert w.value == pytest.approx([1, 0], abs=1e-6)


def test_users_text_stays_text():
    class Kernel:
        __name__ = r"}$$\input{x}"

        def __call__(self, A, B):
            return A @ B.T

        def __repr__(self):
            return "<script>"

    problem = svmqp.KernelDual(X, Y, kernel=Kernel())
    assert r"\mathtt{????input?x?}" in problem._repr_latex_()
    assert "&lt;script&gt;" in problem.solve()._repr_html_()


def test_a_summary_says_what_is_not_unique():
    line = [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    assert "any from 0.0833333 to 0.25" in str(svmqp.SlackBudget(*line, budget=1).solve())
    solution = pickle.loads(pickle.dumps(svmqp.KernelDual(*line, C=0.01).solve()))
    assert "(any from -0.88 to 0.88)" in str(solution)


def test_a_summary_says_when_alpha_is_not_unique():
    square = [[0, 0], [0, 1], [2, 0], [2, 1]], [0, 0, 1, 1]
    assert "not unique" in str(svmqp.MaximalMargin(*square).solve())
    assert "alpha" not in str(svmqp.PenalizedPrimal(*square, C=1 / 4).solve())  # no room to move
    crowded = svmqp.MaximalMargin([[0], [1]] * 300, [0, 1] * 300).solve()
    assert "not examined" in str(crowded)
    assert not crowded.alpha_is_unique()


def test_the_quick_test_of_uniqueness_agrees_with_the_bounds():
    answers = {}
    for name, case in corpus(difficulty="medium").items():
        if isinstance(case.problem, svmqp.GeneralProblem):
            continue
        low, high = case.solution.alpha_bounds()
        answers[name] = case.solution.alpha_is_unique()
        assert answers[name] == np.array_equal(low, high), name
    assert set(answers.values()) == {True, False}


def test_a_dataframes_labels_stay_with_the_solution():
    frame = pd.DataFrame(X, pd.Index(["ann", "bo", "cy"], name="who"), ["age", "height"])
    problem = svmqp.PenalizedPrimal(frame, Y)
    frame.index.name = "changed later"
    solution = replace(pickle.loads(pickle.dumps(problem)), C=10).solve()
    table = solution.table()
    assert (table.index.name, table.loc["cy", "y"]) == ("who", "yes")
    assert solution.named_w.to_dict() == pytest.approx({"age": 0.8, "height": -0.4})
    assert "[age: 0.8, height: -0.4]" in str(solution)


def test_a_general_solutions_w_has_the_columns_and_the_classes():
    X = pd.DataFrame({"age": [-2, 2], "height": [-1, 1]})
    sparse = svmqp.L1Primal(X, ["no", "yes"]).solve().named_w
    assert sparse.to_dict() == pytest.approx({"age": 0.5, "height": 0})
    joint = svmqp.CrammerSinger(X, ["no", "yes"]).solve().named_w
    assert joint["yes"].to_dict() == pytest.approx({"age": 0.2, "height": 0.1})


def test_the_table_of_a_regression():
    problem = svmqp.EpsilonSVR(
        [[0], [0], [0]], [1000, 1001, 1009], epsilon=2, sample_weight=[3, 1, 1]
    )
    table = problem.solve().table()
    assert table["f"].tolist() == pytest.approx([1002] * 3)
    assert table["slack"].tolist() == pytest.approx([0, 0, 5])
    assert table["role"].tolist() == ["on margin", "satisfied", "violating"]
    assert (table["alpha"] - table["alpha_star"]).tolist() == pytest.approx([-1, 0, 1])
