"""Files that a release wrote open in every later one, and mean the same."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import svmqp
from svmqp.io import read_answer, read_problem

RELEASED = Path(__file__).parent / "data" / "released"


def files(suffix):
    paths = sorted(RELEASED.glob(f"*/*{suffix}"))
    cases = {
        f"{path.parent.name}-{path.name}": (path, path.name.removesuffix(suffix)) for path in paths
    }
    return pytest.mark.parametrize(("path", "name"), cases.values(), ids=cases)


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def fingerprint(qp):
    """Px, q, Gx, h, Ax and b at x = cos(0, 1, 2, …)."""
    x = np.cos(np.arange(len(qp.q)))
    return np.concatenate([qp.P @ x, qp.q, qp.G @ x, qp.h, qp.A @ x, qp.b])


@pytest.mark.parametrize("folder", sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def test_every_file_has_its_values_and_every_value_its_file(folder):
    values = expected(folder)
    problems = {f"{name}.{x}.json" for name in values["objective"] for x in ("problem", "answer")}
    models = {f"{name}.pickle" for name in values["values"]}
    assert {path.name for path in folder.iterdir()} == problems | models | {"expected.json"}
    assert {key.split()[0] for key in values["qp"]} == set(values["objective"])


@files(".problem.json")
def test_a_problem_has_the_same_optimum_and_qps(path, name):
    problem, values = read_problem(path), expected(path.parent)
    assert type(problem) is getattr(svmqp, name)
    assert problem.solve().objective == pytest.approx(values["objective"][name], rel=1e-9)
    for key, (variables, numbers) in values["qp"].items():
        formulation, form = key.split()
        if formulation == name:
            qp = problem.qp(form)
            assert list(qp.variables) == variables
            assert_allclose(fingerprint(qp), numbers, rtol=0, atol=1e-9)  # stored to 9 decimals


@files(".answer.json")
def test_an_answer_is_still_the_optimum(path, name):
    problem, answer = read_problem(path.with_name(f"{name}.problem.json")), read_answer(path)
    svmqp.audit(problem, **answer, tol=1e-8).assert_ok()
    assert answer["b"] == pytest.approx(problem.solve().b, abs=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@files(".pickle")
def test_a_pickled_estimator_predicts_the_same_and_can_be_fitted_again(path, name):
    model, values = pickle.loads(path.read_bytes()), expected(path.parent)
    method, numbers = values["values"][name]
    assert_allclose(getattr(model, method)(values["rows"]), numbers, rtol=1e-12, atol=1e-12)
    for solution in model.solutions_:
        assert solution.certificate.kkt < 1e-9
        assert "gap=" in repr(solution.certificate)  # which reads every field
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    assert_allclose(model.fit(X, y).predict(X), clone(model).fit(X, y).predict(X))
