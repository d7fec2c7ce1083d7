import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import svmqp
from svmqp.io import write_answer, write_libsvm_data, write_problem

LINE = "x,side\n0,left\n1,left\n3,right\n4,right\n"


@pytest.fixture(autouse=True)
def _line(folder):
    Path("line.csv").write_text(LINE)


@pytest.mark.parametrize("formulation", ["maximal-margin", "PenalizedPrimal", "kernel_dual"])
def test_json_has_the_solutions_attributes(run, formulation):
    found = run(f"solve line.csv --formulation {formulation} --json")
    assert [*found["w"], found["b"], found["objective"]] == pytest.approx([1, -2, 0.5])
    assert (found["support"], found["problem"]["classes"]) == ([1, 2], ["left", "right"])
    solution = svmqp.KernelDual([[0], [1]], [0, 1]).solve()
    assert [key for key in found if not hasattr(solution, key)] == []


def test_infinity_is_null(run):
    Path("xor.csv").write_text("0,0,a\n1,1,a\n0,1,b\n1,0,b\n")
    assert run("solve xor.csv --json")["margin"] is None


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ("line.csv", "margin 1 total slack 0 b -2 w 'x' 1 training 4 of 4 right"),
        ("line.csv --formulation budget --budget 1", "same as C from 0.083333333 to 0.25"),
        ("line.csv --solver cvxopt", "objective 0.5"),
        ("line.csv --formulation one-class --drop side --kernel rbf", "OneClass(4 rows"),
        ("numbers --formulation svr --epsilon 0.3", "epsilon 0.3"),
        ("three --positive 0", "150 of 150 right"),
    ],
)
def test_the_summary(run, options, line):
    assert line in run(f"solve {options}")


def test_a_test_file_takes_the_training_files_scaling(run):
    Path("test.csv").write_text("side,x\nLEFT,1.9\nleft,1\nright,1.5\n")
    found = run("solve line.csv --standardise -C 100 --test test.csv --json")["test"]
    assert (found["predictions"], found["correct"]) == (["left"] * 3, 2)


@pytest.mark.parametrize(
    ("options", "w"), [("", -1), ("--positive ' SPAM'", 1), ("--positive Ham", -1)]
)
@pytest.mark.parametrize("last", ["Spam", "spam", "SPAM "])
def test_a_stray_capital_leaves_f_alone(run, last, options, w):
    Path("mail.csv").write_text(f"x,kind\n0,ham\n1,ham\n3,Spam\n4,Spam\n5,{last}\n")
    Path("test.csv").write_text("x,kind\n0,HAM\n6,spam\n")
    found = run(f"solve mail.csv {options} --test test.csv --json")
    assert (found["w"], found["test"]["correct"]) == (pytest.approx([w]), 2)


@pytest.mark.parametrize(("kernel", "expected"), [("linear", 1), ("rbf --gamma 1", math.exp(-1))])
def test_a_feature_that_only_the_test_file_has(run, kernel, expected):
    Path("train").write_text("1 1:1\n-1 1:-1\n")
    Path("test").write_text("1 1:1 2:1\n")
    options = f"--formulation svr --epsilon 0 -C 10 --kernel {kernel} --test test --json"
    assert run(f"solve train {options}")["test"]["predictions"] == pytest.approx([expected])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("absent", "absent cannot be read"),
        ("three --formulation kernel-dual", "--positive LABEL"),
        ("two --test three", "the training file has no label '0'"),
        ("two --test line.csv", "not in the format of the training file"),
        ("two --target 2", "--target is for tables"),
        ("two --formulation maximal-margin", "separ"),
        ("line.csv --formulation lasso", "must be one of"),
        ("line.csv --formulation svr", "line 2: 'left'"),
        ("line.csv --gamma 2", "the linear kernel takes no gamma"),
        ("line.csv -C -1", "C must be"),
        ("line.csv -C 2 --options '-c 3'", "disagree on C"),
        ("two --options '-w7 3'", "class 7"),
        ("line.csv --target y", "no column 'y'"),
        ("line.csv --save-answer ./line.csv", "would destroy"),
        ("line.csv --save-answer out --save-model out", "would destroy"),
        ("line.csv --save-answer out --save-model no/model", "folder does not exist"),
        ("line.csv --save-answer out --plot out.doc", "must end in"),
        ("line.csv --save-model out --standardise", "--save-scaling"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(run, options, message):
    assert message in run(f"solve {options}", 2)
    assert (Path("line.csv").read_text(), Path("out").exists()) == (LINE, False)


def test_running_out_of_time_is_undecided(run):
    assert "time limit" in run("solve two --kernel rbf --time-limit 1e-9", 3)


def test_our_own_answer_passes_and_another_problem_fails_it(run):
    run("solve two --kernel rbf -C 2 --standardise --save-answer answer")
    assert run("audit two answer --kernel rbf -C 2 --standardise").startswith("PASS")
    assert run("audit two answer --kernel rbf -C 1 --standardise", 1).startswith("FAIL")


@pytest.mark.parametrize(
    ("answer", "code", "causes"),
    [
        ({"alpha": [0, 0.5, 0.5, 0]}, 0, []),
        ({"w": [1], "b": 2}, 1, ["b_sign"]),
        ({"w": [None], "b": 2}, 1, ["not_finite"]),
    ],
)
def test_answers_from_any_language(run, answer, code, causes):
    Path("answer").write_text(json.dumps({"format": "svmqp-answer", "version": 1, **answer}))
    assert run("audit line.csv answer -C 10 --json", code)["causes"] == causes


def test_an_audit_without_the_optimum_is_undecided(run):
    run("solve two --kernel rbf --save-answer answer")
    assert run("audit two answer --kernel rbf -C 1 --time-limit 1e-9", 3).startswith("UNDECIDED")


def test_problem_files(run):
    write_problem("problem", svmqp.KernelDual([[0], [1], [3], [4]], list("aabb"), C=10))
    write_answer("answer", {"w": [1], "b": -2})
    assert run("solve problem --save-model model --json")["b"] == pytest.approx(-2)
    assert [run(f"audit problem {name}")[:4] for name in ("answer", "model")] == ["PASS"] * 2
    assert "takes no such options" in run("audit problem answer -C 1", 2)


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml")])
def test_plot(run, name, start):
    pytest.importorskip("matplotlib")
    run(f"solve line.csv --plot {name}")
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ("three --formulation weston-watkins", "there are 4. Leave the others out with --drop"),
        ("two --formulation l1-primal", "--drop"),
        ("one --formulation crammer-singer", "3 classes on two features, and there is one"),
        ("one --formulation rank-svm", "a ranking has none"),
        ("gram --kernel precomputed --formulation svdd", "a Gram matrix has none"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_refused_before_solving(run, problem, message):
    pytest.importorskip("matplotlib")
    Path("one").write_text("0 1:1\n1 1:2\n2 1:3\n")
    # A solve would end at this time limit, with another exit code.
    assert message in run(f"solve {problem} --plot a.png --time-limit 1e-9", 2)


def test_only_whole_words_of_a_remedy_become_flags(run, monkeypatch):
    def refuse(*args, **options):
        raise svmqp.NotCertifiedError.because("it stalled", "Lower C. Centre X by degrees")

    monkeypatch.setattr(svmqp.Problem, "solve", refuse)
    assert run("solve two", 3).endswith("Lower -C. Centre X by degrees.")


def test_the_demo_has_a_failed_audit_and_ends_with_a_declaration(run):
    audit, _, declared = run("demo").partition("EpsilonSVR")[2].partition("return minimize(")
    assert "FAIL SVC as KernelDual(569 rows" in audit
    assert "Σαᵢ = 0 from b" in declared
    assert "certificate" in declared


@pytest.mark.parametrize(
    ("command", "needed"),
    [("--help", set()), ("solve two", {"numba"}), ("solve line.csv", {"numba", "pandas"})],
)
def test_a_command_imports_only_what_it_needs(folder, command, needed):
    heavy = {"cvxopt", "cvxpy", "flint", "hypothesis", "matplotlib", "numba", "pandas", "sklearn"}
    words = [sys.executable, "-X", "importtime", "-m", "svmqp", *command.split()]
    loaded = subprocess.run(words, capture_output=True, check=True).stderr
    assert heavy & set(loaded.decode().split()) <= needed


def test_rows_on_a_one_class_boundary_are_inliers(run):
    found = run("solve three --formulation one-class --nu 0.05 --kernel rbf --test three --json")
    outliers = [row for row, label in enumerate(found["test"]["predictions"]) if label < 0]
    assert len(found["on_margin"]) > 5
    assert outliers == found["violating"]


def test_a_time_limit_is_named_as_the_option(run):
    assert "Raise --time-limit" in run("solve two --time-limit 1e-9", 3)


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("Heart.csv", "--drop 1 --one-hot --missing drop", 297),
        ("housing.csv", "--target 9 --formulation svr --one-hot --missing drop", 20433),
        ("promotergene.csv", "--target Class --one-hot", 106),
        ("spambase.data", "", 4601),
    ],
)
def test_public_files_as_they_are(run, data_folder, name, options, rows):
    found = run(f"solve '{data_folder / name}' {options} --standardise --json")
    assert len(found["alpha"]) == rows
    assert found["certificate"]["gap"] <= 1e-9


def test_advice_is_in_flags(run):
    rows = np.random.default_rng(0).normal(size=(500, 4))
    write_libsvm_data("noise", 10 * rows[:, :3], rows[:, 3] > 0)
    message = run("solve noise --kernel rbf --gamma 1e-5 -C 1e12", 3)
    assert "with --standardise, or choose a smaller -C or a larger --gamma." in message
    message = run("solve noise --kernel rbf --gamma 1e-3 -C 1e12 --standardise", 3)
    assert message.endswith(". Choose a smaller -C or a larger --gamma.")
    message = run("solve gram2 --kernel precomputed -C 1e9", 3)
    assert message.endswith("from scaled features, or choose a smaller -C.")


def test_an_indefinite_kernel_is_repaired_on_request(run):
    problem = "signs --kernel sigmoid --gamma 0.05"
    assert "--repair clip" in run(f"solve {problem}", 2)
    found = run(f"solve {problem} --repair flip --test signs --save-answer answer --json")
    assert (found["problem"]["kernel"], found["problem"]["repair"]) == ("sigmoid", "flip")
    assert found["test"]["accuracy"] > 0.8
    assert "PASS" in run(f"audit {problem} answer --repair flip -C 1")
    assert "indefinite" in run(f"audit {problem} answer -C 1", 3)
    assert "cannot hold" in run(f"solve {problem} --repair clip --save-model model", 2)
    assert "repair must be one of" in run(f"solve {problem} --repair mend", 2)


def test_the_summary_says_when_one_class_has_no_w(run):
    assert "w = 0" in run("solve signs --formulation one-class --standardise")
    assert "w = 0" not in run("solve signs --formulation one-class")
