"""Find the table in a CSV or TSV file: its separator, its header and its rows."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from svmqp.core.arrays import Ints
from svmqp.core.errors import InputError
from svmqp.core.files import FilePath, fault
from svmqp.io.cells import MISSING, TARGET_NAMES, folded, is_missing, looks_numeric
from svmqp.io.files import listed, quoted
from svmqp.io.records import UNIT, cells_of, fitted, records
from svmqp.io.table_header import Row, find_header, unclear

#: In order of preference: a comma may be a decimal mark, and a tab never is.
SEPARATORS = ("\t", ";", ",")
#: The layout is read from this many rows.
SAMPLE_ROWS = 60
#: In fewer rows, a column that counts up, or a word that does not recur, may well be data.
ROWS_TO_TELL = 10
SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


@dataclass(frozen=True, eq=False)
class Table:
    path: FilePath
    separator: str
    #: None if there is no header.
    names: tuple[str, ...] | None
    width: int
    records: list[str]
    #: Each row's line number.
    lines: Ints
    #: The number of title rows that were passed over.
    titles: int = 0
    #: The columns that the file declares to be text.
    nominal: frozenset[int] = frozenset()
    #: The cells that stand for no value, in lower case.
    missing: frozenset[str] = MISSING

    def cell(self, row: int | np.intp, column: int) -> str:
        return self.records[row].split(UNIT)[column].strip()

    def column(self, column: int) -> Iterator[str]:
        return (self.cell(row, column) for row in range(len(self.records)))

    def title(self, column: int) -> str:
        """A column as messages name it."""
        name = self.names[column] if self.names else ""
        return quoted(name) if name else f"column {column + 1}"

    def find(self, wanted: str) -> int:
        """The column with this name, in any case, or else with this number, counting from 1."""
        names, width = self.names or (), self.width
        found = columns_called(wanted, names)
        if len(found) > 1:
            raise fault(self.path, f"has several columns called {quoted(wanted)}. Give a number.")
        if found:
            return found[0]
        if wanted.isdecimal() and 1 <= float(wanted) <= width:
            return int(wanted) - 1
        known = f"{listed(map(quoted, names), 20)}, or by number " if names else "numbered "
        complaint = f"has no column {quoted(wanted)}. Its columns are {known}1 to {width}."
        raise fault(self.path, complaint)


def columns_called(wanted: str, names: tuple[str, ...]) -> list[int]:
    """The positions of this name, spelled exactly so or else in any case."""
    exact = [j for j, name in enumerate(names) if name == wanted]
    return exact or [j for j, name in enumerate(names) if folded(name) == folded(wanted)]


def parse_table(text: str, path: FilePath, separator: str | None, header: int | None) -> Table:
    """``header`` is the line with the column names, or 0 for none. None finds it."""
    lines = text.split("\n")
    separator = separator or _separator(lines, path)
    if len(separator) != 1 or separator in "'\"\r\n":
        raise InputError(f"{quoted(separator)} cannot separate cells.", argument="separator")
    if separator != UNIT and UNIT in text:
        line = text.count("\n", 0, text.index(UNIT)) + 1
        raise fault(path, f"there is a control character, {quoted(UNIT)}. Delete it.", line)
    rows = list(records(lines, path, separator, header or 1))
    if not rows:
        raise fault(path, f"has no rows from line {header or 1} on.")
    sample = list(_head(iter(rows)))
    width = _usual_width(sample)
    titles, named = find_header(sample, width, path) if header is None else (0, header > 0)
    names = _names(sample[titles], sample[titles + 1 :], width, path) if named else None
    table = table_of(rows[titles + named :], path, separator, names, width)
    if header is None and not named and _first_row_may_be_names(table):
        raise unclear(path, table.lines[0])
    for j, cell in enumerate(cells_of(table.records[-1])):
        if folded(cell).rstrip(":") in SUMMARIES and list(table.column(j)).count(cell) == 1:
            complaint = f"{quoted(cell)} marks a summary, not a row. Delete it."
            raise fault(path, complaint, table.lines[-1])
    # A separator at the end of each line leaves a column with no name and no values.
    while width > 1 and not (names and names[width - 1]) and not any(table.column(width - 1)):
        width -= 1
    return replace(table, names=names and names[:width], width=width, titles=titles)


def _first_row_may_be_names(table: Table) -> bool:
    """Whether its only word is a target's name, or is alone in its column in not recurring.

    The other names may be numbers, such as years or wavelengths.
    """
    first = cells_of(table.records[0])
    words = [j for j, cell in enumerate(first) if not (looks_numeric(cell) or is_missing(cell))]
    if len(words) != 1:
        return False
    word, below = folded(first[words[0]]), Counter[str]()
    for cell in islice(table.column(words[0]), 1, None):
        if cell not in below and folded(cell) == word:
            return False
        below[cell] += 1
    named = word in TARGET_NAMES - {"y"}  # which may be short for yes
    return named or (below.total() >= ROWS_TO_TELL and min(below.values()) > 1)


def table_of(
    rows: list[tuple[int, str]],
    path: FilePath,
    separator: str,
    names: tuple[str, ...] | None,
    width: int,
) -> Table:
    """The table of these numbered records, which must all have this many cells."""
    if not rows:
        raise fault(path, "has column names, but no rows.")
    body = [fitted(record, width, path, line) for line, record in rows]
    return Table(path, separator, names, width, body, np.array([line for line, _ in rows]))


def _head(rows: Iterator[tuple[int, str]]) -> Iterator[Row]:
    return ((line, cells_of(record)) for line, record in islice(rows, SAMPLE_ROWS))


def _usual_width(sample: list[Row]) -> int:
    counts = Counter(len(row) for _, row in sample)
    return max(counts, key=lambda width: (counts[width], width))


def _separator(lines: list[str], path: FilePath) -> str:
    """The separator that gives a table with the most numbers in it, or else spaces."""
    scores = {}
    for separator in SEPARATORS:
        sample: list[Row] = []
        with suppress(InputError):  # a fault is reported once the separator is known
            for row in _head(records(lines, path, separator)):
                sample.append(row)
        if sample and (width := _usual_width(sample)) > 1:
            cells = (cell for _, row in sample if len(row) == width for cell in row)
            scores[separator] = sum(bool(looks_numeric(cell)) for cell in cells)
    return max(scores, key=scores.__getitem__, default=" ")


def _names(header: Row, body: list[Row], width: int, path: FilePath) -> tuple[str, ...]:
    line, names = header
    if len(names) < width and not any(cell for _, row in body for cell in row[len(names) :]):
        names = names + [""] * (width - len(names))
    elif len(names) == width - 1 and len({row[0] for _, row in body}) == len(body):
        names = ["", *names]  # R's write.table gives its row names no heading
    elif len(names) == width + 1 and names[0] == "#":
        names = names[1:]  # as NumPy's savetxt writes a header
    return tuple(cells_of(fitted(UNIT.join(names), width, path, line)))
