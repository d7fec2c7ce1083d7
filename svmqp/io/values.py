"""The values in a table's columns, as pandas parses them."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core.arrays import Bools, Floats
from svmqp.core.files import fault
from svmqp.io.cells import MISSING
from svmqp.io.files import quoted
from svmqp.io.libsvm_data import NUMBER
from svmqp.io.records import UNIT, cells_of
from svmqp.io.table import Table

_is_number = re.compile(NUMBER).fullmatch
#: With a decimal comma the two marks trade places, so that 1.070 is not read as a number.
SWAPS: dict[str, dict[int, int]] = {".": {}, ",": str.maketrans(",.", ".,")}
#: The spellings that pandas is told of. A column with any other takes the slow way, as text.
USUAL_GAPS = (*MISSING, *map(str.upper, MISSING), "NaN")


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    """One column."""

    #: NaN wherever a cell is not a plain number.
    numbers: Floats
    missing: Bools
    #: Each cell's text. It is empty if the column has only numbers, and was not wanted as text.
    text: NDArray[Any]


def parse_columns(
    table: Table, columns: list[int], as_text: Collection[int], decimal: str | None
) -> dict[int, ParsedColumn]:
    import pandas as pd

    swap = SWAPS[decimal or _decimal_mark(table, columns)]
    body = "\n".join(table.records)
    first = cells_of(table.records[0].translate(swap))
    # Left to itself, pandas would take TRUE and false for Booleans, and lose their spelling.
    doubtful = {"true", "false", *table.missing}
    words = [j for j in columns if j in as_text or first[j].lower() in doubtful]
    frame = pd.read_csv(
        io.BytesIO((body.translate(swap) if swap else body).encode()),
        sep=UNIT,
        header=None,
        usecols=columns,
        dtype=dict.fromkeys(words, object),
        quoting=csv.QUOTE_NONE,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[word for word in USUAL_GAPS if word.lower() in table.missing],
        low_memory=False,
    )
    return {j: _values(frame[j], swap, table.missing) for j in columns}


def _values(column: Any, swap: dict[int, int], missing: Collection[str]) -> ParsedColumn:
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(float)
        return ParsedColumn(numbers, column.isna().to_numpy(), np.zeros(0, object))
    codes, distinct = column.factorize()
    cells = [*(str(cell).strip() for cell in distinct.tolist()), ""]  # the code −1 is a gap
    numbers = np.array([float(cell) if _is_number(cell) else np.nan for cell in cells])
    text = np.array([cell.translate(swap) for cell in cells], dtype=object)
    gaps = np.array([cell.lower() in missing for cell in cells])
    return ParsedColumn(numbers[codes], gaps[codes], text[codes])


def _decimal_mark(table: Table, columns: list[int]) -> str:
    """1,5 and 0,125 prove the comma to be the mark. 1,125 may as well be a thousand and more."""
    # Where cells end in semicolons, a point is as likely to separate thousands as a comma is.
    for mark in ",." if table.separator == ";" else ",":
        decimal = re.compile(rf"[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?").fullmatch
        grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}").fullmatch
        doubt = None
        for row, record in enumerate(table.records):
            cells = cells_of(record) if mark in record else None
            for cell in (cells[j] for j in columns) if cells else ():
                if grouped(cell):
                    doubt = doubt or (cell, table.lines[row])
                elif decimal(cell):
                    return mark
        if doubt:
            complaint = (
                f"{quoted(doubt[0])} may have a decimal mark or a thousands separator. Pass "
                f"--decimal {mark} for the first, or save the numbers without separators."
            )
            raise fault(table.path, complaint, doubt[1])
    return "."
