"""Packed files, ARFF, parts of a Gram matrix, dummy labels, and files that are written together."""

import csv
from compression import bz2, gzip, lzma, zstd
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmqp import InputError, TooLargeError
from svmqp.core.files import write_together
from svmqp.io import files, read_data
from svmqp.io.records import cells_of, records
from tests.io.test_tables import CLEAN, X, Y

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
PACKERS["zst"] = partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1})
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


@pytest.mark.parametrize("suffix", PACKERS)
def test_every_stream_of_a_packed_file_is_read_or_the_file_is_refused(saved, suffix):
    """pbzip2, bgzip and cat write several streams."""
    numbers = np.random.default_rng(0).random(6000).tolist()
    rows = [f"{x},{k % 2}\n".encode() for k, x in enumerate(numbers)]
    first, second = (PACKERS[suffix](b"".join(half)) for half in (rows[:3000], rows[3000:]))
    for padding in (b"", bytes(4)):
        assert read_data(saved(first + padding + second + padding)).X.ravel().tolist() == numbers
    for damaged in (b"x" + second[1:], second[:20] + b"damage" + second[26:], second[:3]):
        with pytest.raises(InputError, match="cannot be unpacked"):
            read_data(saved(first + damaged))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("60.25,yes", "60.25,yes % checked"),
        ("60.25,yes", "60.25,yes%checked, twice"),
        ("1.5,60.25,yes", "1.5\t60.25\tyes"),
        ("1.5,60.25,yes", "1.5 60.25 yes,"),
        ("0.1,80.5,", "'0.1',80.5,"),
        ("'no'}", "'no'} % the {class}"),
        ("REAL", "real [0, 3]"),
    ],
)
def test_arff_as_weka_reads_it(saved, old, new):
    data = read_data(saved(ARFF.replace(old, new), "data.arff"))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("written", "label"),
    [("NA", "NA"), ("null", "null"), (r'"5\" %"', '5" %'), (r"'it\'s {a}, b'", "it's {a}, b")],
)
def test_an_arff_value_is_what_is_declared(saved, written, label):
    data = read_data(saved(ARFF.replace('"yes"', "yes").replace("yes", written)), missing="drop")
    assert data.y.tolist() == [label, "no", label, "no"]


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
        ("1.6,55,no", "1.6,55,no,{2}", "line 12: .*a weight"),
        ("1.6,55,no", "1.6,55,no {2}", "line 12: .*a weight"),
        ("1.6,55,no", "1.6,,no", "line 12: there are 2 cell"),
        ("1.6,55,no", "1.6,55,maybe", "line 12: 'maybe' is not among the values of 'class'"),
        ("@DATA\n", "@DATA ", "line 7: .*not @data"),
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
        ("0,'a\\b'\n3,'ab'\n4,ab\n", ["a\\b", "ab", "ab"]),
        ("0,TRUE\n3,false\n4,TRUE\n", ["TRUE", "false", "TRUE"]),
    ],
)
def test_quotes_and_spellings_of_labels(saved, rows, labels):
    assert read_data(saved("x,y\n" + rows)).y.tolist() == labels


def test_rows_know_their_lines_after_a_cell_of_two_lines(saved):
    data = read_data(saved('x,y\n1,"big\noak"\n2,elm\n'))
    assert (data.y.tolist(), data.lines.tolist()) == (["big oak", "elm"], [2, 4])


@pytest.mark.parametrize(
    "rows", ['1,"big,a\n2,"big,b\n', '1,"big,a\n2,small,b\n3,12",a\n'], ids=["opened", "closed"]
)
def test_two_stray_quotes_do_not_swallow_rows(saved, rows):
    with pytest.raises(InputError, match=r"line 2: .*may be unclosed"):
        read_data(saved(f"x,remark,y\n{rows}4,small,b\n"), drop=("remark",))


@given(st.text('a ,"', max_size=12))
def test_double_quotes_are_read_as_the_csv_module_reads_them(line):
    cells, *more = csv.reader([f"x,{line}", "next"], skipinitialspace=True)
    if more:  # its quotes are closed
        ((_, record),) = records([f"x,{line}"], "file", ",")
        assert cells_of(record) == [cell.strip() for cell in cells]


def test_a_control_character_does_not_separate_cells(saved):
    with pytest.raises(InputError, match="line 3: there is a control character"):
        read_data(saved("a,b,y\n1,2,0\n1\x1f5,1\n"))


@pytest.mark.parametrize(("name", "rows"), [("Class", 4), ("variety", 12)])
def test_a_header_of_wavelengths_is_not_taken_for_a_row(saved, name, rows):
    body = "".join(f"0.{k},0.5,{'ab'[k % 2]}\n" for k in range(rows))
    with pytest.raises(InputError, match="line 1: this could be column names"):
        read_data(path := saved(f"400,402,{name}\n{body}"))
    assert read_data(path, header=1).features == ("400", "402")
    assert len(read_data(path, header=0).y) == len(read_data(saved(f"1,2,A\n{body}")).y) == rows + 1


def test_the_header_that_numpy_writes(tmp_path):
    np.savetxt(path := tmp_path / "data.txt", [[1, 2, 1], [3, 4, -1]], header="a b label")
    data = read_data(path)
    assert (data.features, data.X.tolist()) == (("a", "b"), [[1, 2], [3, 4]])


def test_text_in_the_first_column_may_be_the_labels(saved):
    with pytest.raises(InputError, match="or --target 1 if it has the labels"):
        read_data(saved("A,2,8\nB,5,9\nA,4,9\nB,4,8\n"))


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
@pytest.mark.parametrize("dummy", ["0", "?", "", "unknown"])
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
