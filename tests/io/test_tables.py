import numpy as np
import pytest

from svmqp import InputError, TooLargeError
from svmqp.io import files, read_data

ROWS = "1.5,60.25,yes\n-1.7,70,no\n0.1,80.5,yes\n1.6,55,no\n"
CLEAN = "height,weight,label\n" + ROWS
X = [[1.5, 60.25], [-1.7, 70], [0.1, 80.5], [1.6, 55]]
Y = ["yes", "no", "yes", "no"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark on a number": "\ufeff" + ROWS,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces as separator": CLEAN.replace(",", "   "),
    "spaces around cells": CLEAN.replace(",", " , "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and no header": GERMAN.partition("\n")[2],
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Survey of 2024\n\n" + CLEAN,
    "title with commas": "Survey, first wave\n" + GERMAN,
    "padded title": "Survey,,\nRows,4,\n,,\n" + CLEAN,
    "title and no header": "Survey\n" + ROWS,
    "no header": ROWS,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows only": "height,weight,label\n" + ROWS.replace("\n", ",\n"),
    "a label in capitals": CLEAN.replace("80.5,yes", "80.5,YES"),
    "a label with a full stop": CLEAN.replace("80.5,yes", "80.5,yes."),
    "everything": "\ufeffSurvey;;\r\n;;\r\n" + GERMAN.replace(";", " ; ").replace("\n", "\r\n\r\n"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_files_as_people_save_them(saved, text):
    data = read_data(saved(text))
    assert data.X.tolist() == X
    assert data.y.tolist() == Y


COUNTED = "".join(f"{i},{i % 3}.5,{i % 2}\n" for i in range(1, 13))
REFUSED = {
    "missing": (CLEAN.replace("70", "NA"), "'weight'.* line 3: pass --missing drop"),
    "missing label": (CLEAN.replace("70,no", "70,"), "'label'.*targets too"),
    "text": ("c,y\nred,1\nblue,0\n", "text in 'c': pass --one-hot, or --drop c"),
    "unnamed row names": (",a,y\n7,1,1\n9,2,0\n", "row names in column 1: pass --drop 1"),
    "R's row names": ("a y\n7 1 1\n9 2 0\n", "row names in column 1"),
    "id": ("a,Patient ID,y\n7,1,1\n9,2,0\n", "pass --drop 'Patient ID'"),
    "counter": (COUNTED, "row names in column 1"),
    "unit": (CLEAN.replace("70", "70 kg"), "line 3: '70 kg' in 'weight'"),
    "underscore": (CLEAN.replace("70", "7_0"), "line 3: '7_0'"),
    "infinity": (CLEAN.replace("70", "1e999"), "line 3: '1e999'"),
    "slip in the first row": (CLEAN.replace("1.5", "l.5"), "line 2: 'l.5'"),
    "slip in the first line": (ROWS.replace("1.5", "l.5"), "line 1: .*--header"),
    "slip in the only feature": ("l.5,a\n2,b\n3,a\n", "line 1: .*--header"),
    "pandas' column numbers": ("0,1,2\n" + "1.5,2.5,1\n3.5,1.5,0\n", "line 1: .*--header"),
    "thousands or decimals": ("a;y\n1,250;1\n17;0\n", "line 2: '1,250' .*--decimal ,"),
    "thousands points": ("a;y\n1.250;1\n17;0\n", "line 2: '1.250' .*--decimal ."),
    "points among commas": (GERMAN.replace("70", "1.070"), "line 3: '1.070'"),
    "short row": (CLEAN.replace("-1.7,", ""), "line 3: there are 2 cell"),
    "long row": (CLEAN.replace("70", "7,0"), "line 3: there are 4 cell"),
    "open quote": (CLEAN.replace("70,no", '70,"no'), "line 3: .*quot"),
    "totals": ("name,a,y\np,1,2\nq,2,3\nTotal,3,5\n", "line 4: 'Total'"),
    "target first": ("class,a,b\n1,2,0\n0,3,1\n", "'class' or the last column.*--target"),
    "header only": ("a,b,y\n", "no rows"),
    "empty": (" \n", "is empty"),
    "UTF-16": (CLEAN.encode("utf-16"), "not UTF-8"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_doubt_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_data(saved(text))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;y\n1,250;1\n17;0\n", {"decimal": ","}, [[1.25], [17]]),
        ("a;y\n1,250;1\n0,125;0\n", {}, [[1.25], [0.125]]),
        ("0,1,2\n5,6,1\n", {"header": 1}, [[5, 6]]),
        ("0,1,2\n5,6,1\n", {"header": 0}, [[0, 1], [5, 6]]),
        ("a|y\n1|0\n2|1\n", {"separator": "|"}, [[1], [2]]),
        ("id,a,y\n7,1,1\n9,2,0\n", {"drop": ("ID",)}, [[1], [2]]),
        ("id,a,y\n7,1,1\n9,2,0\n", {"keep": ("1",)}, [[7, 1], [9, 2]]),
        ("y,a\n1,5\n0,6\n", {"target": "y"}, [[5], [6]]),
        ("x,y,kind\n1,5,a\n0,6,b\n", {}, [[1, 5], [0, 6]]),
        ("a,y\n1,1\n?,0\n3,0\n", {"missing": "drop"}, [[1], [3]]),
        ("a,y\n1,1\n?,0\n3,0\n", {"missing": "mean"}, [[1], [2], [3]]),
        ("c,y\nred,1\nblue,0\nRed,0\n", {"one_hot": True}, [[0, 1], [1, 0], [0, 1]]),
        ("c,y\n2,1\n5+,0\n2.0,0\n", {"categorical": ("c",)}, [[1, 0], [0, 1], [1, 0]]),
        ("c,d\ng,+\nt,-\ng,+\nt,-\n", {"one_hot": True}, [[1, 0], [0, 1]] * 2),
        ("g,+\nt,-\ng,+\nt,-\n", {"one_hot": True}, [[1, 0], [0, 1]] * 2),
        ("a,b\n1,2\n3,4\n", {"y": "none"}, [[1, 2], [3, 4]]),
        ("a,b,y\n1,0.1,1\n3,0.1,0\n", {"standardise": True}, [[-1, 0], [1, 0]]),
    ],
)
def test_options(saved, text, options, expected):
    assert read_data(saved(text), **options).X.tolist() == expected


def test_a_slip_does_not_make_a_column_of_categories(saved):
    with pytest.raises(InputError, match="line 3: '7o'"):
        read_data(saved(CLEAN.replace("70", "7o")), one_hot=True)


def test_numbers_are_exact_and_rows_know_their_lines(saved):
    values = np.random.default_rng(0).normal(size=(2500, 2)) * 1e-7
    data = read_data(saved("a,b\n\n" + "".join(f"{a!r},{b!r}\n" for a, b in values.tolist())))
    assert (np.c_[data.X, data.y] == values).all()
    assert data.lines.tolist() == list(range(3, 2503))


def test_a_test_file_is_encoded_like_its_training_file(saved):
    options = {"one_hot": True, "missing": "mean", "standardise": True}
    training = read_data(saved("a,c,kind\n1,p,No\n3,q,Yes\n"), **options)
    test = read_data(saved("KIND,c,a\nyes,Q,5\nno,r,\n", "test.csv"), like=training, **options)
    assert test.X.tolist() == [[3, -1, 1], [0, -1, -1]]
    assert test.y.tolist() == ["Yes", "No"]
    assert "1 new value(s) in 'c' were encoded as zeros." in test.notes
    with pytest.raises(InputError, match="line 2: the training file has no label 'maybe'"):
        read_data(saved("a,c,kind\n1,p,maybe\n", "test.csv"), like=training, **options)


def test_the_size_limit(saved, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", len(CLEAN) - 1)
    with pytest.raises(TooLargeError, match="limit"):
        read_data(saved(CLEAN))
