import itertools

import pytest

from svmqp.io import read_data

SLIPS = [
    str.upper,
    str.lower,
    str.title,
    str.swapcase,
    " {} ".format,
    "{}\xa0".format,
    "{}.".format,
]


def table(labels, header="x,kind\n"):
    return header + "".join(f"{row}.5,{label}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize("header", ["x,kind\n", ""])
@pytest.mark.parametrize(
    "classes", [("ham", "Spam"), ("ham", "spam"), ("Ham", "Spam"), ("Ham", "spam"), ("no", "YES")]
)
def test_a_slip_in_any_row_reads_as_the_clean_file(saved, classes, header):
    clean = [*classes] * 3
    for row, slip in itertools.product(range(len(clean)), SLIPS):
        labels = [*clean[:row], slip(clean[row]), *clean[row + 1 :]]
        assert read_data(saved(table(labels, header))).y.tolist() == clean


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Oak", "oak", "Elm"], {"Elm", "Oak"}),
        (["YES", "yes", "no"], {"no", "yes"}),
        (["No", "no", "Yes"], {"No", "Yes"}),
        (["No", "no", "Yes", "yes"], {"No", "Yes"}),
    ],
)
def test_a_tie_keeps_the_alphabetical_order_however_the_rows_come(saved, labels, classes):
    for shuffled in itertools.permutations(labels):
        assert set(read_data(saved(table(shuffled))).y) == classes


def test_a_test_file_takes_the_training_files_spellings(saved):
    training = read_data(saved(table(["ham", "Spam"])))
    path = saved(table(["spam", "spam ", "Ham"]), "test.csv")
    assert read_data(path, like=training).y.tolist() == ["Spam", "Spam", "ham"]
