from pathlib import Path

import pytest

FOUR_ROWS = "-1 1:0\n-1 1:1\n1 1:3\n1 1:4\n"


def test_part_of_a_gram_matrix_agrees_with_libsvm(run, peer):
    lines = Path("gram2").read_text().splitlines(keepends=True)
    Path("part").write_text("".join(lines[::-2]))
    found = run("solve part --kernel precomputed --test gram2 --save-model ours --json")
    peer("svm-predict gram2 ours predicted")
    assert list(map(int, Path("predicted").read_text().split())) == found["test"]["predictions"]
    peer("svm-train -t 4 -e 1e-8 part theirs")
    assert run("audit part theirs -C 1 --json")["ok"]
    Path("other").write_text("".join(lines[::2]))
    assert "support vectors" in run("audit other theirs -C 1", 2)


@pytest.mark.parametrize("options", ["", "--positive 1"])
def test_dummy_labels_get_predictions_and_no_score(run, options):
    Path("train").write_text(FOUR_ROWS)
    Path("test").write_text("0 1:5\n0 1:-1\n")
    found = run(f"solve train --test test {options} --json")["test"]
    assert (found["predictions"], "accuracy" in found) == ([1, -1], False)
    assert "2 rows predicted" in run(f"solve train --test test {options}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5,0.5\n1,6,1\n-1,2,2.5\n-1,3,0.2\n", "Pass --target 1, or --target 3"),
        ("kind,a,b\n1,5,7\n1,6,1\n2,2,3\n2,3,4\n", "Pass --target 1, or --target 3"),
        ("1,5,0\n1,6,1\n2,2,0\n2,3,1\n", "Pass --target 1, or --target 3"),
        ("1,5,0\n1,6,1\n2,2,0\n3,3,1\n", "Pass --target 1, or --target 3"),
        ("a,kind,b\n5,1,0.5\n6,1,1\n2,0,2.5\n3,0,0.2\n", "measurements, not classes"),
    ],
)
def test_positive_does_not_make_the_last_feature_a_target(run, text, message):
    Path("data.csv").write_text(text)
    assert message in run("solve data.csv --positive 1", 2)
    assert run("solve data.csv --positive 1 --target 3").startswith("OPTIMAL")


@pytest.mark.parametrize(
    "text",
    [
        "sex,age,ill\n1,5,0\n1,6,1\n0,2,0\n0,3,1\n",
        "a,b,class\n1,5,0\n1,6,1\n0,2,2\n",
        "0,-1\n1,-1\n3,1\n4,1\n",
    ],
)
def test_positive_takes_a_last_column_that_is_plainly_the_target(run, text):
    Path("data.csv").write_text(text)
    assert run("solve data.csv --positive 1").startswith("OPTIMAL")


def test_output_files_are_replaced_together(run):
    Path("data").write_text(FOUR_ROWS)
    Path("answer").write_text("old")
    Path("model").symlink_to("missing/model")
    assert "model cannot be written" in run("solve data --save-answer answer --save-model model", 2)
    assert Path("answer").read_text() == "old"
