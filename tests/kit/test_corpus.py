import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import settings
from numpy.testing import assert_allclose

import svmqp
from svmqp.io import read_answer, read_libsvm_data, read_problem
from svmqp.testing import TAGS, Case, check_solver, corpus, export_corpus
from svmqp.testing.cases import DIFFICULTIES, FORMULATIONS
from svmqp.testing.variations import INTERCEPTS, entries

RESTATED = [name for name in corpus() if "-loss-" in name]
#: The long profile takes every case. The quick one takes a ninth of the restated ones.
LEFT_OUT = set(RESTATED) - set(RESTATED[::9]) if settings().max_examples < 100 else set()
SAMPLE = {name: case for name, case in corpus().items() if name not in LEFT_OUT}


@pytest.mark.parametrize("name", [name for name in SAMPLE if not SAMPLE[name].has("large")])
def test_every_answer_is_proven(name):
    solution, proof = corpus()[name].solution, corpus()[name].proof
    assert solution.objective == pytest.approx(float(proof.objective[0]), rel=1e-9, abs=0)
    if isinstance(solution, svmqp.GeneralSolution):
        return
    f = np.array([float(low) for low, _ in proof.decision])
    size = max(np.abs(f).max(), abs(solution.b))
    assert_allclose(solution.decision_function(solution.problem.X), f, rtol=0, atol=1e-8 * size)
    assert_allclose(solution.b_interval, np.array(proof.b, float), rtol=0, atol=1e-8 * size)


def test_the_certified_optimum_passes_every_case():
    assert check_solver(lambda problem: problem.solve(), cases=SAMPLE).counts["pass"] >= 200


def test_the_corpus_covers_every_tag_difficulty_and_formulation():
    cases = SAMPLE.values()
    assert len(corpus()) == len(list(entries()))
    seen = Counter(
        word for c in cases for word in (*c.tags, c.difficulty, type(c.problem).__name__)
    )
    assert all(seen[word] >= 4 for word in (*TAGS, *DIFFICULTIES))
    assert all(seen[name] for name in FORMULATIONS)


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("two-points", ()),
        ("b-interval-line", ("b-interval",)),
        ("all-bounded-unique-b", ()),
        ("parallel-rails", ("non-unique-alpha",)),
        ("svr-all-inside-tube", ("b-interval", "empty-support", "w-zero")),
        ("shifted-by-1e5", ("bad-scaling",)),
        ("overlap-C-1e10", ("extreme-C",)),
        ("large-rbf", ("large",)),
        ("far-row-linear", ("far-rows",)),
        ("wide-linear", ("wide",)),
        ("overlap-rbf-zero-weights", ("weights", "zero-weights")),
    ],
)
def test_tags(name, tags):
    assert corpus()[name].tags == tags


def test_every_intercept_has_the_same_cases():
    def names(intercept):
        chosen = corpus(formulations="PenalizedPrimal", losses="plain", intercepts=intercept)
        return {name.partition("-plain-loss")[0] for name in chosen}

    assert names("free") == names("none") == names("penalised")
    for intercept in INTERCEPTS:
        limits = {"losses": "plain", "intercepts": intercept, "difficulty": "medium"}
        cases = corpus(kernels="Linear", **limits).values()
        assert sum(case.difficulty == "medium" for case in cases) >= 30


def test_limits():
    chosen = corpus(formulations=svmqp.PenalizedPrimal, losses="Squared", difficulty="easy")
    assert len(chosen) > 5
    for case in chosen.values():
        assert type(case.problem) is svmqp.PenalizedPrimal
        assert (case.problem.loss, case.difficulty) == ("squared", "easy")
    with pytest.raises(svmqp.InputError, match="laplacian"):
        corpus(kernels="laplacian")


def test_export_reads_back(tmp_path):
    export_corpus(tmp_path / "new", SAMPLE)
    index = json.loads((tmp_path / "new" / "index.json").read_text())
    assert [entry["name"] for entry in index["cases"]] == list(SAMPLE)
    for entry in index["cases"]:
        problem = read_problem(tmp_path / "new" / entry["problem"])
        assert svmqp.audit(problem, **read_answer(tmp_path / "new" / entry["answer"])).ok
        assert entry["objective"] == corpus()[entry["name"]].solution.objective
    X, y = read_libsvm_data(tmp_path / "new" / "two-points.libsvm")
    assert (X.toarray().tolist(), y.tolist()) == ([[0], [2]], [-1, 1])


def test_export_overwrites_nothing_and_leaves_no_part(tmp_path):
    good = corpus()["two-points"]
    (tmp_path / "index.json").write_text("mine")
    with pytest.raises(svmqp.InputError, match="not an empty folder"):
        export_corpus(tmp_path, good)
    assert (tmp_path / "index.json").read_text() == "mine"
    with pytest.raises(svmqp.InputError, match="not a file name"):
        export_corpus(tmp_path / "new", Case("../outside", good.problem))
    with pytest.raises(svmqp.NotSeparableError):
        export_corpus(tmp_path / "new", [good, svmqp.MaximalMargin([[0], [0]], [0, 1])])
    assert not list(tmp_path.glob("new/*"))
