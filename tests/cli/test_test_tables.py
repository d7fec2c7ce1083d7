"""The columns of a ``--test`` table are matched by name, or the table is refused."""

import itertools
from pathlib import Path

import pytest

#: y = u + 10 v.
ROWS = "0,0,0\n1,0,1\n0,1,10\n2,3,32\n"
COMMAND = "solve train.csv --formulation svr --epsilon 0 -C 1e4 --header 1 --test test.csv"


def write(training_header, test):
    Path("train.csv").write_text(f"{training_header}\n{ROWS}")
    Path("test.csv").write_text(test)


@pytest.mark.parametrize("names", [("u", "v", "y"), ("a", "A", "y"), ("2", "1", "3")])
def test_columns_in_any_order(run, names):
    for columns in itertools.permutations(zip(names, ("5", "7", "75"), strict=True)):
        write(",".join(names), "\n".join(map(",".join, zip(*columns, strict=True))))
        assert run(f"{COMMAND} --json")["test"]["predictions"] == pytest.approx([75])


@pytest.mark.parametrize(
    ("header", "test", "options"),
    [
        ("u,v,y", "Y, V ,U\n75,7,5", ""),
        ("u,u,y", "u,u,y\n5,7,75", ""),
        (",v,y", ",v,y\n5,7,75", "--keep 1"),
    ],
)
def test_headers_that_leave_no_doubt(run, header, test, options):
    write(header, test)
    assert run(f"{COMMAND} {options} --json")["test"]["predictions"] == pytest.approx([75])


def test_an_extra_column_is_left_out_and_named(run):
    write("u,v,y", "note,v,u,y\nfine,7,5,75")
    found = run(f"{COMMAND} --json")["test"]
    assert found["predictions"] == pytest.approx([75])
    assert "Left out 'note', which the training file lacks." in found["notes"]


@pytest.mark.parametrize(
    ("header", "test", "options", "message"),
    [
        ("u,v,y", "u,w,y\n5,7,75", "", "lacks the training file's 'v'. It has 'u', 'w', 'y'"),
        ("u,v,y", "v,z\n7,75", "", "lacks the training file's 'u', 'y'"),
        ("1,2,y", "2,3,y\n7,5,75", "", "lacks the training file's '1'"),
        ("u,v,y", "u,v,u,y\n5,7,6,75", "", "'u' has no name of its own"),
        ("u,u,y", "y,u,u\n75,5,7", "", "'u' has no name of its own"),
        ("u,u,y", "u,y\n5,75", "--drop 1", "'u' has no name of its own"),
        ("a,A,y", "a,b,y\n5,7,75", "", "'A' has no name of its own"),
        (",v,y", "v,,y\n7,5,75", "--keep 1", "column 1 has no name of its own"),
    ],
)
def test_columns_that_cannot_be_found(run, header, test, options, message):
    write(header, test)
    assert message in run(f"{COMMAND} {options}", 2)


def test_a_table_without_a_header_is_read_by_position(run):
    command = COMMAND.replace("--header 1", "")
    write("u,v,y", "5,7,75")
    assert run(f"{command} --json")["test"]["predictions"] == pytest.approx([75])
    write("u,v,y", "5,7,6,75")
    assert "has 4 columns, but the training file has 3" in run(command, 2)
