"""Several classes, and the other formulations that are solved as programs."""

from pathlib import Path

import pytest

import svmqp
from svmqp.io import read_libsvm_data


def test_several_classes_are_solved_jointly_by_default(run):
    found = run("solve three --json --test three --save-answer a")
    best = svmqp.WestonWatkins(*read_libsvm_data("three")).solve()
    assert found["objective"] == pytest.approx(best.objective)
    assert found["test"]["predictions"] == best.predict(best.problem.X).tolist()
    assert run("audit three a -C 1 --json")["verdict"] == "pass"
    assert run("audit three a -C 2 --json", 1)["verdict"] == "fail"


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("three --formulation crammer-singer --kernel rbf", "classes '0', '1', '2'"),
        ("three --formulation weston-watkins", "of 150 right"),
        ("two --formulation l1-primal -C 0.05", "w 0, 0,"),
        ("three --formulation svdd --nu 0.1", "radius"),
        ("gram --formulation svdd --kernel precomputed", "outliers"),
        ("numbers --formulation quantile-svr --quantile 0.9", "quantile=0.9"),
        ("numbers --formulation rank-svm -C 0.01", "Kendall's τ 0.8"),
    ],
)
def test_each_is_solved_saved_and_audited(run, arguments, shown):
    assert shown in run(f"solve {arguments} --save-answer a")
    data, options = arguments.split(maxsplit=1)
    price = "" if "svdd" in options or "-C" in options else "-C 1"
    assert run(f"audit {data} a {options} {price} --json")["verdict"] == "pass"
    assert run(f"solve {arguments} --json")["certificate"]["gap"] < 1e-9


@pytest.mark.parametrize(
    "rows",
    [
        ["0.5,yes", "1.5,no", "2.5,yes", "3.5,no", "4.5,yess"],
        [f"{k / 7},{k % 3 + 0.5}" for k in range(9)],
        [f"{k / 7},{k % 40}" for k in range(80)],
        [f"{k % 2},{k / 7},{k % 3}" for k in range(12)],
    ],
    ids=["a misspelt label", "measurements", "counts", "labels in the first column"],
)
def test_what_may_not_be_classes_is_not_solved_as_such(run, rows):
    Path("d.csv").write_text("\n".join(rows))
    assert "--formulation weston-watkins" in run("solve d.csv", 2)


def test_no_libsvm_model_is_written_for_a_joint_problem(run):
    assert "--save-answer" in run("solve three --save-model m", 2)
    assert not Path("m").exists()


def test_svm_predict_reads_a_quantile(run, peer):
    found = run("solve numbers --formulation quantile-svr --test numbers --save-model m --json")
    peer("svm-predict numbers m out")
    predicted = list(map(float, Path("out").read_text().split()))
    assert predicted == pytest.approx(found["test"]["predictions"], abs=1e-5)


def test_a_joint_problem_is_proven(run):
    Path("d").write_text("0 1:0\n0 1:1\n1 1:3\n1 1:4\n2 1:6\n2 1:7\n")
    run("prove d --save p")
    run("check-proof p")
