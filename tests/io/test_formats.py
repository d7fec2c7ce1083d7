import json
import math

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

import svmqp
from svmqp import InputError, TooLargeError, io
from svmqp.core.arrays import dense
from svmqp.core.files import write_atomically

X, Y = [[0.1, 0], [1, 0], [3, 0], [1 / 3, 0]], [-1, -1, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        "+1 1:0.5 3:-2\n-1\n-1 2:1e-3\n",
        "\ufeff1\t3:-2  1:.5 \r\n\r\n-1 # nothing\r\n-1.0 2:0.001",
    ],
)
def test_libsvm_data(saved, text):
    data = io.read_data(saved(text, "data"))
    assert dense(data.X).tolist() == [[0.5, 0, -2], [0, 0, 0], [0, 0.001, 0]]
    assert data.y.tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 0:1", "--index-base 0"),
        ("1 1:1 1:2", "given twice"),
        ("1 1:0,5", "'1:0,5' is not index:value"),
        ("1 1:nan", "'1:nan'"),
        ("1 1:1e200", "beyond the limit"),
        ("1 qid:3 1:1", "'qid:3'"),
        ("spam 1:1", "starts with 'spam'"),
        ("nan 1:1", "label is missing"),
    ],
)
def test_bad_libsvm_data(saved, line, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        io.read_data(saved(f"1 1:1\n{line}\n", "data"))


def test_the_index_base_is_never_guessed(saved):
    path = saved("1 1:5\n", "data")
    assert dense(io.read_data(path).X).tolist() == [[5]]
    assert dense(io.read_data(path, index_base=0).X).tolist() == [[0, 5]]


@pytest.mark.parametrize("index", [2**22 + 1, 2**31, 10**30])
def test_a_huge_index_is_refused(saved, index):
    with pytest.raises(TooLargeError, match="columns"):
        io.read_data(saved(f"1 {index}:1\n", "data"))


def test_standardising_does_not_fill_in_very_sparse_data(saved):
    with pytest.raises(TooLargeError, match="sparse"):
        io.read_data(saved("1 4000000:1\n" * 9, "data"), standardise=True)


def test_written_data_is_exact_for_another_reader(tmp_path):
    io.write_libsvm_data(tmp_path / "data", X, Y)
    rows, labels = load_svmlight_file(tmp_path / "data")
    assert (rows.toarray().tolist(), labels.tolist()) == (X, Y)


@pytest.mark.parametrize(
    "problem",
    [
        svmqp.KernelDual(X, Y, C=math.inf, kernel=svmqp.RBF(0.3)),
        svmqp.PenalizedPrimal(sp.csr_array(X), Y, sample_weight=[1, 0, 2, 3], loss="squared"),
        svmqp.NuRegression(X, Y, nu=0.3, kernel=svmqp.Polynomial(2, coef0=0.5)),
        svmqp.OneClass(X, nu=0.3),
    ],
    ids=repr,
)
def test_problem_and_answer_files_come_back_whole(tmp_path, problem):
    solution = problem.solve()
    io.write_problem(tmp_path / "problem", problem)
    io.write_answer(tmp_path / "answer", solution)
    copy, answer = io.read_problem(tmp_path / "problem"), io.read_answer(tmp_path / "answer")
    assert repr(copy) == repr(problem)
    assert copy.solve().objective == solution.objective
    assert (answer["dual_coef"].tolist(), answer["b"]) == (solution.dual_coef.tolist(), solution.b)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "this svmqp reads 1 and 2"),
        ({"support_vectors": [[1], [2, 3]]}, "equally long rows"),
        ({"support_vectors": {"data": [1]}}, 'a sparse "support_vectors" needs'),
        ({"format": "other"}, '"format": "svmqp-answer"'),
        ({"rho": 1}, "unknown key 'rho'"),
        ({"w": ["1"]}, "where a number belongs"),
        ({"w": None}, "no answer in it"),
    ],
)
def test_bad_answers(saved, changes, message):
    contents = {"format": "svmqp-answer", "version": 1, "w": [1], **changes}
    with pytest.raises(InputError, match=message):
        io.read_answer(saved(json.dumps(contents)))


def test_null_in_an_answer_is_nan(saved):
    answer = io.read_answer(saved('{"format": "svmqp-answer", "version": 1, "w": [null, NaN]}'))
    assert np.isnan(answer["w"]).tolist() == [True, True]


@pytest.mark.parametrize("options", ["-c", "-c x", "-s 7", "-v 5", "data.txt"])
def test_bad_option_strings(options):
    with pytest.raises(InputError, match="svm-train options"):
        io.parse_libsvm_options(options)


def test_a_failed_write_keeps_the_old_file(saved, monkeypatch):
    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    path = saved("old")
    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(path, "new")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
