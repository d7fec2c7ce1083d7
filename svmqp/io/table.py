"""Find the table in a CSV or TSV file: its separator, its header and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from svmqp.core.arrays import Ints
from svmqp.core.errors import InputError
from svmqp.io.cells import Cells, folded, looks_numeric
from svmqp.io.files import FilePath, fault, listed, quoted
from svmqp.io.table_header import Row, find_header

#: In order of preference: a comma may be a decimal mark, and a tab never is.
SEPARATORS = ("\t", ";", ",")
#: The layout is read from this many rows.
SAMPLE_ROWS = 60
#: Rows are packed into arrays this many at a time, since Python's own strings take more room.
CHUNK_ROWS = 1024
#: An extra last line, which an unclosed quote swallows with the rest. No file holds a NUL.
END = "\0"
SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


@dataclass(frozen=True, eq=False)
class Table:
    path: FilePath
    separator: str
    #: None if there is no header.
    names: tuple[str, ...] | None
    cells: Cells
    #: Each row's line number.
    lines: Ints
    #: The number of title rows that were passed over.
    titles: int

    def title(self, column: int) -> str:
        """A column as messages name it."""
        name = self.names[column] if self.names else ""
        return quoted(name) if name else f"column {column + 1}"

    def find(self, wanted: str) -> int:
        """The column with this name, in any case, or else with this number, counting from 1."""
        names, width = self.names or (), self.cells.shape[1]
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
    separator = separator or _separator(text, path)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{quoted(separator)} cannot separate cells.", argument="separator")
    sample = list(_head(text, path, separator, header or 0))
    if not sample:
        raise fault(path, f"has no rows from line {header or 1} on.")
    width = _usual_width(sample)
    if header is None:
        titles, named = find_header(sample, width, path)
    else:
        titles, named = 0, header > 0
    names = _names(sample[titles], sample[titles + 1 :], width, path) if named else None

    rows = islice(_rows(text, path, separator, header or 0), titles + named, None)
    lines, chunks = list[int](), []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        lines += [line for line, _ in chunk]
        chunks.append(np.array([_fitted(row, width, path) for row in chunk], dtype="T"))
    if not lines:
        raise fault(path, "has column names, but no rows.")
    cells = np.strings.strip(np.concatenate(chunks))
    for j, cell in enumerate(cells[-1].tolist()):
        if folded(cell).rstrip(":") in SUMMARIES and (cells[:, j] == cell).sum() == 1:
            raise fault(path, f"{quoted(cell)} marks a summary, not a row. Delete it.", lines[-1])
    # A separator at the end of each line leaves a column with no name and no values.
    while width > 1 and not (names and names[width - 1]) and (cells[:, width - 1] == "").all():
        width -= 1
    names = names and names[:width]
    return Table(path, separator, names, cells[:, :width], np.array(lines), titles)


def _rows(text: str, path: FilePath, separator: str, first: int) -> Iterator[Row]:
    """The rows that hold anything, from line ``first`` on."""
    skipped = max(first - 1, 0)
    lines: Iterator[str] = (line[0] for line in islice(re.finditer(".*\n|.+", text), skipped, None))
    if separator == " ":
        lines = (line.expandtabs(1).strip() + "\n" for line in lines)
    lines = chain(lines, [END])
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), skipped + 1
    try:
        for row in reader:
            if row == [END]:
                return
            if row and row[-1].endswith(END):
                raise csv.Error("the file ends inside quotes")
            if any(map(str.strip, row)):
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise fault(path, f"{error}. A quotation mark may be unclosed.", line) from None


def _head(text: str, path: FilePath, separator: str, first: int = 0) -> Iterator[Row]:
    rows = islice(_rows(text, path, separator, first), SAMPLE_ROWS)
    return ((line, [cell.strip() for cell in row]) for line, row in rows)


def _usual_width(sample: list[Row]) -> int:
    counts = Counter(len(row) for _, row in sample)
    return max(counts, key=lambda width: (counts[width], width))


def _separator(text: str, path: FilePath) -> str:
    """The separator that gives a table with the most numbers in it, or else spaces."""
    scores = {}
    for separator in SEPARATORS:
        sample: list[Row] = []
        with suppress(InputError):  # a fault is reported once the separator is known
            for row in _head(text, path, separator):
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
    return tuple(_fitted((line, names), width, path))


def _fitted(row: Row, width: int, path: FilePath) -> list[str]:
    line, cells = row
    if len(cells) == width:
        return cells
    if len(cells) < width or any(map(str.strip, cells[width:])):
        complaint = f"there are {len(cells)} cell(s), from {quoted(cells[0])} on, but most rows"
        raise fault(path, f"{complaint} have {width}.", line)
    return cells[:width]
