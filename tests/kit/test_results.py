"""The numbers in a result, the common cause, and the comparison with a baseline."""

import json

import numpy as np
import pandas as pd
import pytest

import svmqp
from svmqp.testing import OUTCOMES, Case, Command, check_solver, corpus, score
from svmqp.testing.baseline import RANKS
from tests.kit.test_conformance import CASE, exact, raising
from tests.kit.test_programs import SOLVER, WRITE, python, svmqp_command

FEW = [corpus()[f"{name}-linear"] for name in ("apart", "overlap", "five-features", "rare-class")]


def unbalanced(shift):
    """A w that is optimal, beside multipliers that are not."""

    def fit(problem):
        best = problem.solve()
        return {"w": best.w, "alpha": 2 * best.alpha, "b": best.b + shift}

    return fit


def off_by(shift):
    return lambda problem: exact(problem) | {"b": problem.solve().b + shift}


def test_a_result_has_its_report_all_its_findings_and_its_time(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])

    def fit(problem):
        clock[0] += 2.5
        return {"alpha": np.full(problem.n, 3.0), "b": 0}

    card = score(fit, CASE)
    (result,), (entry,) = card.results, json.loads(json.dumps(card.to_dict()))["cases"]
    assert len(result.report.findings) > 1
    assert all(finding in result.detail for finding in result.report.findings)
    assert entry["report"]["findings"] == list(result.report.findings)
    assert entry["report"]["decision_error"] == result.error > 1
    assert entry["seconds"] == result.seconds == 2.5


def test_a_crash_keeps_both_ends_of_the_output():
    code = "print('the cause'); [print('frame', i) for i in range(500)]; sys.exit('the end')"
    card = score(Command([*python(code)[:1], "-u", *python(code)[1:]]), CASE)
    (result,) = card.results
    lines = result.output.splitlines()
    assert (lines[0], lines[20], lines[-1]) == ("the cause", "... 462 more lines ...", "the end")
    assert "began: the cause" in result.detail
    assert result.detail.endswith("the end")
    assert card.to_dict()["cases"][0]["output"] == result.output


def test_a_functions_crash_keeps_its_traceback():
    def fit(problem):
        return 1 / 0

    with pytest.raises(AssertionError, match=r"(?s)Traceback.*return 1 / 0.*To repeat it"):
        check_solver(fit, cases=CASE)


@pytest.mark.parametrize("labels", [[0, 0, 1, 1], ["no", "no", "yes", "yes"], [1, 1, 2, 2]])
def test_fit_gets_signs_whatever_the_labels(labels):
    seen = []

    def fit(problem):
        seen.append((problem.y.tolist(), problem.feature_names))
        return {"w": [1.0], "b": -2.0}

    problem = svmqp.KernelDual(pd.DataFrame({"x": [0, 1, 3, 4]}), labels)
    check_solver(fit, cases=[problem, Case("named", problem)])
    assert seen == [([-1, -1, 1, 1], ("x",))] * 2


def test_the_common_cause_is_told_only_if_it_explains_most_failures():
    def flipped(problem):
        return exact(problem) | {"b": -problem.solve().b}

    def crashing(problem):
        raise IndexError(f"row {problem.n}")

    def either(problem):
        return flipped(problem) if problem.n < 40 else crashing(problem)

    assert "4 of the 4 failures have one diagnosis, b_sign." in str(score(flipped, FEW))
    assert "4 of the 4 failures end in the same way" in score(crashing, FEW).common_cause
    card = score(either, FEW)
    assert len(card.failures) == 4
    assert card.to_dict()["common_cause"] is None


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (exact, off_by(1e-4), "same"),
        (off_by(0.1), off_by(0.2), "same"),
        (off_by(0.1), off_by(5), "worse"),
        (off_by(5), off_by(0.1), "better"),
        (off_by(0.1), exact, "better"),
        (exact, off_by(0.1), "worse"),
        (off_by(0.1), off_by(np.nan), "worse"),
        (off_by(np.nan), off_by(0.1), "better"),
        (off_by(np.nan), off_by(np.nan), "same"),
        (unbalanced(0), unbalanced(1e-6), "same"),
        (unbalanced(1e-9), unbalanced(1e-6), "same"),
        (unbalanced(0), unbalanced(5), "worse"),
        (exact, raising(NotImplementedError()), "worse"),
        (raising(TimeoutError()), off_by(0.1), "worse"),
        (off_by(0.1), raising(TimeoutError()), "better"),
    ],
)
def test_a_baseline_fails_only_what_got_worse(tmp_path, old, new, change):
    score(old, CASE).save(tmp_path / "old.json")
    card = score(new, CASE, baseline=tmp_path / "old.json")
    assert card.to_dict()["cases"][0]["change"] == change
    assert card.verdict == ("fail" if change == "worse" else "pass")
    assert f"Against the baseline: 1 {change}." in str(card)


def test_a_new_case_is_shown_and_does_not_fail(tmp_path):
    score(off_by(1), FEW[:2]).save(tmp_path / "old.json")
    card = check_solver(off_by(1), cases=FEW[1:3], baseline=tmp_path / "old.json")
    assert "new: five-features-linear, wrong" in str(card)
    assert "1 same, 1 new, 1 not run." in str(card)
    assert RANKS.keys() == OUTCOMES.keys()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 2', "not a scorecard"),
        ('"outcome": "pass"', '"outcome": "fine"', "not a scorecard"),
        ("{", "[", "not a scorecard"),
        ("nine-points", "other", "none of this run's cases"),
        ('"tol": 0.003', '"tol": 0.1', "tolerance of 0.1"),
    ],
)
def test_a_baseline_that_cannot_be_compared_is_refused_before_the_run(tmp_path, old, new, words):
    path = tmp_path / "old.json"
    path.write_text(json.dumps(score(exact, CASE).to_dict()).replace(old, new, 1))
    with pytest.raises(svmqp.InputError, match=words):
        score(raising(KeyboardInterrupt()), CASE, baseline=path)


def test_a_baseline_on_the_command_line(tmp_path):
    def check(code, *options):
        return svmqp_command("check", "--case", "two-points", *options, "--", *python(code))

    good, bad, path = SOLVER + WRITE, SOLVER + "answer['b'] = 1\n" + WRITE, tmp_path / "old.json"
    path.write_text(check(bad, "--json").stdout)
    assert check(bad, "--baseline", path).exit_code == 0
    assert "better: two-points, from wrong (error" in check(good, "--baseline", path).stdout
    path.write_text(check(good, "--json").stdout)
    result = check(bad, "--baseline", path, "--no-shrink")
    assert result.exit_code == 1
    assert "worse: two-points, from pass to wrong" in result.stdout
