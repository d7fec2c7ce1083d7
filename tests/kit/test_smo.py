"""The kit passes the tutorial's SMO, and catches each bug that is written into its source."""

from pathlib import Path

import numpy as np
import pytest

import svmqp
from svmqp.testing import check_solver, corpus

SOURCE = (Path(__file__).parents[2] / "examples" / "smo.py").read_text("utf-8")
RETURN = "return y * u, intercept(rising, falling)"
GRAM = "K = problem.kernel(problem.X, problem.X)"
BUGS = {
    "b has the wrong sign": (RETURN, "return y * u, -intercept(rising, falling)"),
    "b is the mean over all support vectors": (RETURN, "return y * u, r[u != 0].mean()"),
    "b is 0 without a free support vector": (
        RETURN,
        "return y * u, np.median(r[(u > low) & (u < high)].tolist() or 0)",
    ),
    "b comes from the first support vector": (RETURN, "return y * u, r[np.flatnonzero(u)[0]]"),
    "alpha keeps the label's sign": (RETURN, "return u, intercept(rising, falling)"),
    "small multipliers are dropped": (RETURN, RETURN.replace("y * u", "y * u * (y * u > 1e-5)")),
    "the tolerance is loose": ("TOLERANCE = 1e-9", "TOLERANCE = 0.1"),
    "it stops early in silence": ("<= TOLERANCE:", "<= TOLERANCE or _ == 50:"),
    "a short step is taken for convergence": (
        "        # Rounding may",
        f"        if step < 1e-5:\n            {RETURN}\n        # Rounding may",
    ),
    "it stops at a pair without curvature": (
        "        # Rounding may",
        f"        if (K[i] == K[j]).all():\n            {RETURN}\n        # Rounding may",
    ),
    "the second multiplier is clipped alone": ("high[i] - u[i], u[j] - low[j])", "high[i] - u[i])"),
    "C is divided by n": ("problem.C * problem.weights", "problem.C * problem.weights / problem.n"),
    "weights are ignored": ("problem.C * problem.weights", "problem.C"),
    "zero weights count as one": (
        "* problem.weights",
        "* (problem.weights + (problem.weights == 0))",
    ),
    "the kernel is always linear": (GRAM, "K = problem.X @ problem.X.T"),
    "a ridge is added to K": (GRAM, GRAM + " + 1e-4 * np.eye(problem.n)"),
    "the features are standardised": (
        GRAM,
        "K = problem.kernel(*[problem.X / (problem.X.std(axis=0) + 1e-9)] * 2)",
    ),
    "K is in half precision": (GRAM, GRAM + ".clip(-6e4, 6e4).astype(np.float16).astype(float)"),
}


def variant(*edits):
    source = SOURCE
    for old, new in edits:
        assert source.count(old) == 1
        source = source.replace(old, new)
    namespace = {"__name__": "variant"}
    exec(source, namespace)
    return namespace["fit"]


def test_the_tutorial_passes():
    card = check_solver(variant(), weighted=True, large=False)
    assert card.counts["pass"] == len(card.results) > 60


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("bug", BUGS)
def test_each_bug_is_caught_as_a_wrong_answer(bug, monkeypatch):
    audit = svmqp.audit  # a diagnosis of every failure would take most of the time
    monkeypatch.setattr(svmqp, "audit", lambda *a, **k: audit(*a, **k | {"diagnose": False}))
    fit = variant(BUGS[bug], ("MAX_STEPS = 100_000", "MAX_STEPS = 500"))
    with pytest.raises(AssertionError) as failure:
        check_solver(fit, weighted=True, large=False, shrink=False)
    assert failure.value.scorecard.counts["wrong"]


class RowCache:
    """K, of which only a few hundred rows are kept. A broken one forgets what it has evicted."""

    def __init__(self, problem, broken):
        self.X, self.kernel, self.broken = problem.X, problem.kernel, broken
        self.rows, self.slots, self.owners, self.next = np.empty((256, problem.n)), {}, {}, 0
        blocks = np.array_split(self.X, problem.n // 100 + 1)
        self.own = np.concatenate([self.kernel(block, block).diagonal() for block in blocks])

    def diagonal(self):
        return self.own

    def __getitem__(self, i):
        if isinstance(i, tuple):
            return self[i[0]][i[1]]
        if i not in self.slots:
            slot, self.next = self.next, (self.next + 1) % len(self.rows)
            if slot in self.owners and not self.broken:
                del self.slots[self.owners[slot]]
            self.slots[i], self.owners[slot] = slot, i
            self.rows[slot] = self.kernel(self.X[[i]], self.X)[0]
        return self.rows[self.slots[i]].copy()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("fault", ["a silent limit of 1,000 steps", "a full cache"])
def test_only_the_large_cases_catch(fault, monkeypatch):
    def solver(limit=False, broken=False):
        edits = [("TOLERANCE = 1e-9", "TOLERANCE = 1e-6"), (GRAM, "K = cache(problem)")]
        edits += [("<= TOLERANCE:", "<= TOLERANCE or _ == 1000:")] if limit else []
        fit = variant(*edits, ("MAX_STEPS = 100_000", "MAX_STEPS = 10_000"))
        fit.__globals__["cache"] = lambda problem: RowCache(problem, broken)
        return fit

    audit = svmqp.audit
    monkeypatch.setattr(svmqp, "audit", lambda *a, **k: audit(*a, **k | {"diagnose": False}))
    with pytest.raises(AssertionError) as failure:
        check_solver(solver(limit="limit" in fault, broken="cache" in fault), kernels="RBF")
    failed = [result.case.name for result in failure.value.scorecard.failures]
    assert failed == ["large-rbf", "large-rare-class-rbf"]
    code, namespace = str(failure.value).partition("To repeat it:")[2], {"fit": solver()}
    exec(code, namespace)  # which the solver passes without its fault
    assert len(code) < 300
    assert namespace["problem"].n >= 2000


def test_a_failure_is_shrunk_to_code_that_repeats_it():
    fit = variant(BUGS["b is the mean over all support vectors"])
    with pytest.raises(AssertionError, match="shrunk from 30 rows") as failure:
        check_solver(fit, cases=corpus()["overlap-linear"])
    code, namespace = str(failure.value).partition("To repeat it:")[2], {"fit": fit}
    with pytest.raises(AssertionError, match="1 wrong"):
        exec(code, namespace)
    assert namespace["problem"].n <= 4
    exec(code, {"fit": variant()})


@pytest.mark.parametrize("end", [0, 1])
def test_either_end_of_the_interval_of_b_passes_and_beyond_it_fails(end):
    cases = corpus(formulations=("KernelDual", "EpsilonSVR"), losses="plain", tags="b-interval")

    def fit(problem, beyond=0.0):
        solution = problem.solve()
        spread = np.ptp(solution.decision_function(problem.X)) or 1.0
        b = solution.b_interval[end] + (2 * end - 1) * beyond * spread
        return {"dual_coef": solution.dual_coef, "b": b}

    assert check_solver(fit, cases=cases).counts["pass"] == len(cases) >= 10
    card = svmqp.testing.score(lambda problem: fit(problem, 0.1), cases)
    assert card.counts["wrong"] == len(cases)


def test_another_optimal_alpha_passes():
    smo, different = variant(), []

    def shared_among_equal_rows(problem):
        answer, rows = smo(problem), np.c_[problem.X, problem.y]
        equal = (rows[:, None] == rows).all(axis=2)
        alpha, ours = equal @ answer["alpha"] / equal.sum(axis=1), problem.solve().alpha
        different.append(np.abs(alpha - ours).max() > 0.1 * ours.max())
        return {"alpha": alpha, "b": answer["b"]}

    check_solver(shared_among_equal_rows, tags="non-unique-alpha")
    assert sum(different) >= 3
