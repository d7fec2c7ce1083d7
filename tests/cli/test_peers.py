"""svmqp against the real programs of LIBSVM and LIBLINEAR."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from svmqp.auditing.adapters.libsvm import audit_libsvm_model
from svmqp.io import read_libsvm_data, read_libsvm_model, write_libsvm_data


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("two", ""),
        ("signs", "-t 0 -c 10 -g 3"),
        ("two", "-t 1 -d 2 -r 1 -w1 3 -w2 0.5"),
        ("two", "-s 1 -n 0.3 -c 5 -w1 2"),
        ("two", "-s 2 -n 0.2"),
        ("numbers", "-s 3 -p 0.2 -c 2"),
        ("numbers", "-s 4 -n 0.4 -t 0"),
        ("three", "-b 1 -w0 2 -w2 0.3"),
        ("three", "-s 1"),
        ("gram", "-t 4"),
        ("gram2", "-t 4"),
    ],
)
def test_healthy_libsvm_models_pass(run, peer, data, options):
    peer(f"svm-train -e 1e-6 {options} {data} model")
    report = run(f"audit {data} model --options '{options}' --json")
    assert report["decision_error"] < 1e-4
    assert len(report["parts"]) == (3 if data in ("three", "gram") else 0)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("two", ""),
        ("signs", "-s 3 -B 2 -c 0.5"),
        ("two", "-s 2 -B 1 -w1 3 -w2 0.5"),
        ("two", "-s 2 -B 0"),
        ("three", "-s 2 -B 1 -w0 2 -w2 0.3"),
        ("numbers", "-s 11 -p 0.2"),
        ("numbers", "-s 12 -p 0.2 -B 1"),
        ("numbers", "-s 13 -c 0.1"),
    ],
)
def test_healthy_liblinear_models_pass(run, peer, data, options):
    peer(f"liblinear-train -e 1e-7 {options} {data} model")
    assert run(f"audit {data} model --options '{options}' --json")["decision_error"] < 1e-3


@pytest.mark.parametrize(
    ("training", "claim"),
    [
        ("svm-train -c 2 two", "two model -C 1"),
        ("svm-train -e 1.5 two", "two model -C 1"),
        ("svm-train -w2 5 three", "three model -C 1"),
        ("svm-train -s 1 -n 0.3 two", "two model --nu 0.5"),
        ("svm-train -s 3 -p 0.5 numbers", "numbers model -C 1"),
        ("liblinear-train -e 1e-6 -c 10 three", "three model -C 1"),
    ],
)
def test_wrong_models_fail(run, peer, training, claim):
    peer(f"{training} model")
    assert run(f"audit {claim} --json", 1)["verdict"] == "fail"


def test_another_nu_is_named(run, peer):
    peer("svm-train -s 1 -n 0.3 -e 1e-6 two model")
    assert "Possibly it is the optimum for ν = 0.3, not 0.5." in run("audit two model", 1)


def test_a_nu_model_whose_values_are_all_too_large_fails(run, peer):
    peer("svm-train -s 1 -e 1e-6 two model")
    run("audit two model")
    model, (X, y) = read_libsvm_model("model"), read_libsvm_data("two")
    machine = model.machines[0]
    doubled = replace(machine, coef=2 * machine.coef, b=2 * machine.b)
    assert audit_libsvm_model(replace(model, machines=(doubled,)), X, y).verdict == "fail"


def test_equal_rows_of_both_classes(run, peer):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (60, 2))
    write_libsvm_data("lattice", X, X.sum(axis=1) + rng.normal(size=60) > 2)
    peer("svm-train -e 1e-6 -w0 2 lattice model")
    assert run("audit lattice model --options '-w0 2' --json")["kkt"] < 1e-4


def test_a_file_that_has_lost_the_digits_of_its_vectors_fails(run, peer):
    write_libsvm_data("far", 1e6 + np.array([[0.14], [0.53], [1.36], [1.77]]), [-1, -1, 1, 1])
    peer("svm-train far model")
    assert "rounded_vectors" in run("audit far model -C 1 --json", 1)["causes"]


@pytest.mark.parametrize(
    ("training", "claim", "message"),
    [
        ("svm-train two", "two model", "does not say what C was"),
        ("svm-train two", "two model -C 1 --gamma 2", "disagree on gamma"),
        ("svm-train two", "two model -C 1 --epsilon 2", "takes no epsilon"),
        ("svm-train two", "two model -C 1 --standardise", "lacks"),
        ("svm-train two", "three model -C 1", "classes are 1, 2, but"),
        ("svm-train two", "model two -C 1", "The data comes first"),
        ("liblinear-train -s 6 two", "two model -C 1", "with an L1 penalty"),
        ("liblinear-train -s 0 two", "two model -C 1", "logistic regression"),
        ("liblinear-train -s 11 two", "numbers model -C 1", "has 4 features, but the data has 3"),
    ],
)
def test_what_cannot_be_audited_is_named(run, peer, training, claim, message):
    peer(f"{training} model")
    assert message in run(f"audit {claim}", 2)


@pytest.mark.parametrize("program", ["svm-train", "liblinear-train"])
def test_a_model_that_is_cut_short_is_bad_input(run, peer, program):
    peer(f"{program} two model")
    lines = Path("model").read_text().splitlines()
    for kept in (1, 3, len(lines) - 1):
        Path("model").write_text("\n".join(lines[:kept]))
        assert run("audit two model -C 1", 2).startswith("Error: model")


def test_an_option_string_means_what_it_means_to_svm_train(run, peer):
    options = "-t 1 -c 3 -w2 0.5"
    log = peer(f"svm-train -e 1e-8 {options} two model")
    theirs = -float(log.partition("obj = ")[2].partition(",")[0])
    assert run(f"solve two --options '{options}' --json")["objective"] == pytest.approx(theirs)


@pytest.mark.parametrize("options", ["", "-t 1", "-g 0", "-g 2"])
def test_gamma_on_zero_based_data_is_svm_trains(run, peer, options):
    dump_svmlight_file(*load_svmlight_file("two"), "zero", zero_based=True)
    peer(f"svm-train -e 1e-8 {options} zero model")
    stated = f"--index-base 0 --options '{options}' --json"
    ours = run(f"solve zero {stated} --save-answer answer")["problem"]["gamma"]
    assert ours == pytest.approx(read_libsvm_model("model", index_base=0).settings["gamma"])
    for name in ("model", "answer"):
        assert run(f"audit zero {name} {stated}")["decision_error"] < 1e-4


def test_svm_train_has_no_gamma_for_the_index_0_alone(run):
    Path("zero").write_text("1 0:1\n-1 0:2\n")
    assert "Pass --gamma" in run("solve zero --index-base 0 --options ''", 2)
    assert run("solve zero --index-base 0 --kernel rbf --json")["problem"]["gamma"] == 1
