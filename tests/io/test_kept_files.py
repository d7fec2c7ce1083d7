"""Packed files, ARFF, parts of a Gram matrix, dummy labels, and files that are written together."""

import bz2
import gzip
import lzma
from pathlib import Path

import pytest

from svmqp import InputError, TooLargeError
from svmqp.core.files import write_together
from svmqp.io import files, read_data
from tests.io.test_tables import CLEAN, X, Y

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
ARFF = """% A survey
@RELATION 'a survey'

@attribute height REAL
@attribute 'body weight'\tnumeric
@attribute class{yes, 'no'}
@DATA
1.5,60.25,yes
% don't count this line
-1.7, 70, 'no'
0.1,80.5,"yes"
1.6,55,no
"""
NOMINAL = "@relation r\n@attribute a {1,2,3}\n@attribute y {-1,1}\n@data\n3,1\n1,-1\n"


@pytest.mark.parametrize("suffix", PACKERS)
def test_packed_files(saved, suffix, monkeypatch):
    packed = PACKERS[suffix](("\ufeff" + CLEAN.replace("\n", "\r\n") + "\n" * 5000).encode())
    path = saved(packed, f"data.csv.{suffix}")
    assert read_data(path).X.tolist() == X
    for damaged in (packed[:-9], packed[:30] + b"damage" + packed[36:]):
        with pytest.raises(InputError, match="cannot be unpacked"):
            read_data(saved(damaged, f"bad.{suffix}"))
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2 * len(packed))
    with pytest.raises(TooLargeError, match="limit"):
        read_data(path)


def test_arff(saved):
    data = read_data(saved(ARFF, "data.arff"))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    assert (data.features, data.lines.tolist()) == (("height", "body weight"), [8, 10, 11, 12])


def test_a_nominal_attribute_is_no_number_unless_it_is_kept_as_one(saved):
    path = saved(NOMINAL, "data.arff")
    with pytest.raises(InputError, match="text in 'a': pass --one-hot"):
        read_data(path)
    data = read_data(path, one_hot=True)
    assert (data.X.tolist(), data.y.tolist()) == ([[0, 1], [1, 0]], [1, -1])
    assert read_data(path, keep=("a",)).X.tolist() == [[3], [1]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.6,55,no", "{0 1.6,1 55,2 no}", "line 12: .*sparse ARFF"),
        ("1.6,55,no", "1.6,55,no,{2}", "line 12: there are 4 cell"),
        ("55", "?", "line 12: pass --missing"),
        ("REAL", "relational", "line 4: "),
        ("@DATA\n", "", "line 7: .*not @data"),
        ("{yes,", "{yes,YES,", "line 6: two values differ only"),
    ],
)
def test_bad_arff(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        read_data(saved(ARFF.replace(old, new), "data.arff"))


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("0,'-1'\n3,'1'\n4,1\n", [-1, 1, 1]),
        ("0,'a, b'\n3,'it\\'s'\n4,'it''s'\n", ["a, b", "it's", "it's"]),
        ("0,'90s\n3,'80s\n4,it's\n", ["'90s", "'80s", "it's"]),
        ("0,\"'a'\"\n3,a\n4,a\n", ["a", "a", "a"]),
        ("0,TRUE\n3,false\n4,TRUE\n", ["TRUE", "false", "TRUE"]),
    ],
)
def test_quotes_and_spellings_of_labels(saved, rows, labels):
    assert read_data(saved("x,y\n" + rows)).y.tolist() == labels


def test_rows_know_their_lines_after_a_cell_of_two_lines(saved):
    data = read_data(saved('x,y\n1,"big\noak"\n2,elm\n'))
    assert (data.y.tolist(), data.lines.tolist()) == (["big oak", "elm"], [2, 4])


def test_libsvm_lines_that_start_with_a_tab(saved):
    data = read_data(saved("\t1 1:2\n\t-1\t2:3\n", "data"))
    assert (data.X.toarray().tolist(), data.y.tolist()) == ([[2, 0], [0, 3]], [1, -1])


def test_some_rows_of_a_gram_matrix_in_any_order(saved):
    text = "1 0:3 1:3 2:6 3:9\n-1 0:1 1:1 2:2 3:3\n"
    training = read_data(saved(text, "train"), precomputed=True)
    assert training.X.toarray().tolist() == [[9, 3], [3, 1]]
    test = read_data(saved("1 0:0 1:2 2:4 3:6\n", "test"), precomputed=True, like=training)
    assert test.X.toarray().tolist() == [[6, 2]]
    with pytest.raises(InputError, match="needs 3 kernel values"):
        read_data(saved("1 0:0 1:6 2:2\n", "test"), precomputed=True, like=training)
    for serial, message in [("3", "earlier line"), ("4", "from 1 to 3"), ("1.5", "from 1 to 3")]:
        with pytest.raises(InputError, match=f"line 2: .*{message}"):
            read_data(saved(text.replace("0:1", f"0:{serial}"), "train"), precomputed=True)


@pytest.mark.parametrize("classes", [("a", "b"), ("-1", "1")])
@pytest.mark.parametrize("dummy", ["0", "?", ""])
def test_dummy_labels(saved, classes, dummy):
    training = read_data(saved("x,y\n1,{}\n2,{}\n".format(*classes)))
    test = read_data(saved(f"x,y\n3,{dummy}\n4,{dummy}\n", "test.csv"), like=training)
    assert (test.X.tolist(), test.y) == ([[3], [4]], None)
    real = read_data(saved(f"x,y\n3,{classes[1]}\n", "test.csv"), like=training)
    assert real.y.tolist() == training.y[1:].tolist()


@pytest.mark.parametrize("error", [PermissionError(13, "refused"), KeyboardInterrupt()])
def test_files_are_put_back_if_a_later_one_cannot_be_replaced(tmp_path, monkeypatch, error):
    old, new, last = (tmp_path / name for name in ("old", "new", "last"))
    old.write_text("kept")
    rename = Path.replace

    def refuse_the_last(self, target):
        if target == last:
            raise error
        return rename(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refuse_the_last)
        with pytest.raises((InputError, KeyboardInterrupt)):
            write_together({old: "1", new: "2", last: "3"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "kept"}
    write_together({old: "1", new: "2", last: b"3"})
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["1", "2", "3"]
