"""What we write for svm-predict and svm-scale predicts as we do, or is refused."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

import svmqp
from svmqp.io import read_libsvm_data, read_libsvm_model, write_libsvm_data, write_libsvm_model

SCALED = "--standardise --save-scaling scaling"
KERNELS = ["linear", "poly", "rbf"]


@pytest.fixture
def both(run, peer):
    """Our predictions for a test file, and those of LIBSVM's programs from our files."""

    def predict(data, test, options):
        found = run(f"solve {data} {options} --test {test} --save-model model --json")
        if SCALED in options:
            Path("scaled").write_text(peer(f"svm-scale -r scaling {test}"))
            test = "scaled"
        peer(f"svm-predict {test} model predicted")
        return found["test"]["predictions"], np.loadtxt("predicted", ndmin=1).tolist()

    return predict


@pytest.fixture
def refusal(run):
    """The message with which a model is refused, once it is seen that no file was touched."""

    def solve(options):
        Path("model").write_text("old")
        message = run(f"solve {options} --save-model model", 2)
        assert (Path("model").read_text(), Path("scaling").exists()) == ("old", False)
        return message

    return solve


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("two", "-C 1"),
        ("signs", "--kernel poly -C 1"),
        ("two", "--formulation nu-svc --kernel rbf"),
        ("numbers", "--formulation svr --kernel rbf -C 1"),
        ("numbers", "--formulation svr --kernel rbf -C 1 --epsilon 9"),
        ("numbers", "--formulation nu-svr -C 1"),
        ("gram2", "--kernel precomputed -C 1"),
    ],
)
def test_svm_predict_reads_our_models(run, both, data, options):
    ours, theirs = both(data, data, options)
    assert theirs == pytest.approx(ours, abs=1e-5)
    assert run(f"audit {data} model {options} --json")["decision_error"] < 1e-9


@pytest.mark.parametrize("scaling", ["", SCALED])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("nu", [0.05, 0.5])
def test_rows_on_a_one_class_boundary(both, nu, kernel, scaling):
    options = f"--formulation one-class --nu {nu} --kernel {kernel} {scaling}"
    ours, theirs = both("three", "three", options)
    assert theirs == ours


def test_a_one_class_model_has_the_solutions_threshold(run, peer):
    solution = svmqp.OneClass(read_libsvm_data("two")[0], nu=0.05, kernel=svmqp.RBF(2)).solve()
    write_libsvm_model("model", solution)
    peer("svm-predict two model predicted")
    assert len(solution.on_margin) > 20
    assert np.loadtxt("predicted").tolist() == solution.predict(solution.problem.X).tolist()
    assert read_libsvm_model("model").machines[0].b == solution.b + solution.boundary_tolerance
    assert run("audit two model --nu 0.05").startswith("PASS")


@pytest.mark.parametrize("scaling", ["", SCALED])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("new", [1, 3], ids=["within", "after"])
def test_a_feature_that_only_the_test_file_has(both, new, kernel, scaling):
    random = np.random.default_rng(0)
    X, y = random.normal(1, 2, (30, 4)), random.normal(size=30)
    dump_svmlight_file(X, y, "test", zero_based=False)
    X[:, new] = 0
    dump_svmlight_file(X, y, "train", zero_based=False)
    ours, theirs = both("train", "test", f"--formulation svr --kernel {kernel} {scaling}")
    assert theirs == pytest.approx(ours, abs=1e-4)


@pytest.mark.parametrize("constant", [0, 0.1, 7, 1.7e18])
def test_a_constant_column(both, constant):
    random = np.random.default_rng(0)
    X, y = random.normal([5, constant, -70], [1, 0, 30], (40, 3)), random.normal(size=40)
    write_libsvm_data("train", X, y)
    X[::2, 1] += 0.5 * max(1, np.spacing(constant) * 2)
    write_libsvm_data("test", X, y)
    ours, theirs = both("train", "test", f"--formulation svr --kernel rbf {SCALED}")
    assert theirs == pytest.approx(ours, abs=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
def test_zero_based_data(both, refusal, kernel):
    X, y = read_libsvm_data("numbers")
    dump_svmlight_file(X.toarray().clip(0), y, "zero", zero_based=True)
    options = f"--formulation svr --kernel {kernel} --index-base 0"
    ours, theirs = both("zero", "zero", options)
    assert theirs == pytest.approx(ours, abs=1e-5)
    assert "cannot standardise zero-based data" in refusal(f"zero {options} {SCALED}")


@pytest.mark.parametrize("scaling", ["", SCALED])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("labels", [(-1, 1), (7, 2)])
def test_a_row_midway_between_the_classes(both, labels, kernel, scaling):
    write_libsvm_data("train", [[0], [1], [3], [4]], np.repeat(labels, 2))
    write_libsvm_data("test", [[2 - 1e-3], [2], [2 + 1e-3]], [labels[0]] * 3)
    ours, theirs = both("train", "test", f"--kernel {kernel} {scaling}")
    assert theirs == ours


def test_a_row_that_svm_scale_rounds_across_the_boundary(both):
    write_libsvm_data("train", [[0], [1], [3], [4], [9]], [-1, -1, 1, 1, 1])
    for x in (2 - 1e-8, 2 + 1e-8):
        write_libsvm_data("test", [[x]], [1])
        assert both("train", "test", f"-C 100 {SCALED}") == ([np.sign(x - 2)],) * 2


def test_rows_that_svm_scale_cannot_tell_apart(refusal):
    write_libsvm_data("train", [[0], [1], [3], [4], [9]], [-1, -1, 1, 1, 1])
    write_libsvm_data("test", [[2 - 1e-8], [2 + 1e-8]], [-1, 1])
    assert "rounding decides their side" in refusal(f"train -C 100 --test test {SCALED}")


def test_a_margin_that_is_finer_than_svm_scales_digits(refusal):
    write_libsvm_data("fine", [[0], [1], [1.00001], [9]], [-1, -1, 1, 1])
    assert "svm-scale prints only 6 digits" in refusal(f"fine -C inf {SCALED}")


def test_a_spread_that_is_lost_beside_the_mean(refusal):
    write_libsvm_data("far", 2.0**60 + 256 * np.array([[0], [1], [3], [4]]), [-1, -1, 1, 1])
    assert "cannot standardise feature 1" in refusal(f"far {SCALED}")


@pytest.mark.parametrize("far", [[], [[1e16, 0]]], ids=["alone", "with a far row"])
@pytest.mark.parametrize("formulation", ["svc", "svr"])
def test_a_timestamp_column(both, refusal, formulation, far):
    random = np.random.default_rng(0)
    X = random.normal([1.7e9, 0], [100, 1], (40, 2))
    y = np.sign(X[:, 0] - 1.7e9 + random.normal(0, 50, 40))
    write_libsvm_data("stamps", X, y)
    write_libsvm_data("test", [*far, *X], [*[1] * len(far), *y])
    assert "cancels" in refusal(f"stamps --formulation {formulation} --test test")
    ours, theirs = both("stamps", "stamps", f"--formulation {formulation} {SCALED}")
    assert theirs == pytest.approx(ours, abs=1e-4)


def test_targets_far_from_0_do_not_excuse_an_error(refusal):
    random = np.random.default_rng(0)
    X = random.normal(1e8, 1, (40, 1))
    write_libsvm_data("far", X, 10 * X[:, 0] + random.normal(size=40))
    assert "cancels" in refusal("far --formulation svr")


def test_a_high_precision_solve_whose_coefficients_cannot_give_f(folder):
    X = 2.0**24 + np.array([[0], [1], [3], [4]])
    solution = svmqp.KernelDual(X, [0, 0, 1, 1], kernel=svmqp.Polynomial(2)).solve()
    with pytest.raises(svmqp.InputError, match="cancels"):
        write_libsvm_model("model", solution)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("1 0:1 1:1e17 2:1e17", "cancels"),
        ("1 0:1 2:1 # 1:0", "test, line 1: an entry is left out"),
        ("1 1:0 2:1", "test, line 1: an entry is left out"),
    ],
)
def test_kernel_values_that_svm_predict_would_get_wrong(run, refusal, test, message):
    Path("train").write_text("1 0:1 1:1 2:0\n-1 0:2 1:0 2:1\n")
    Path("test").write_text(test)
    assert run("solve train --kernel precomputed --test test").startswith("OPTIMAL")
    assert message in refusal("train --kernel precomputed --test test")


def test_a_gram_matrix_without_its_zeros(refusal):
    Path("train").write_text("1 0:1 1:1 2:0\n-1 0:2 2:1\n")
    assert "train, line 2: an entry is left out" in refusal("train --kernel precomputed")


@pytest.mark.parametrize("labels", [(-(2**31), 2**31 - 1), (1234567, 0)])
def test_whole_labels_are_kept(both, labels):
    write_libsvm_data("data", [[0], [1]], labels)
    assert both("data", "data", "") == (list(labels),) * 2


@pytest.mark.parametrize("labels", [(1, 1.5), (0, 2**31)])
def test_other_numbers_are_refused_as_labels(both, refusal, labels):
    write_libsvm_data("data", [[0], [1]], labels)
    assert f"cannot give the label '{labels[1]}'" in refusal("data")
    assert both("data", "data", f"--positive {labels[1]}") == ([-1, 1],) * 2


@pytest.mark.parametrize("labels", [("+1", "-1"), ("1", "2")])
def test_text_that_would_name_the_other_class_is_refused(folder, labels):
    with pytest.raises(svmqp.InputError, match="is the other class"):
        write_libsvm_model("model", svmqp.KernelDual([[0], [1]], labels).solve())
