"""Tell a table's titles and column names from its data, or say that it cannot be told."""

from collections import Counter

from svmqp.core.errors import InputError
from svmqp.core.files import FilePath, fault
from svmqp.io.cells import is_missing, looks_numeric

#: A row's line number, and its cells.
type Row = tuple[int, list[str]]


def find_header(sample: list[Row], width: int, path: FilePath) -> tuple[int, bool]:
    """How many title rows there are, and whether column names follow them."""
    tallies = [Counter(row[j] for _, row in sample if len(row) == width) for j in range(width)]
    usual = _usual_cells(tallies)
    candidates, first = [], len(sample)
    for place, (_, row) in enumerate(sample):
        present = [j for j, cell in enumerate(row[:width]) if not is_missing(cell)]
        fits = [row[j] in usual[j] for j in present if j in usual]
        if len(row) >= width and fits and all(fits):
            first = place
            break
        # One odd number could be a slip, so the other cells must then be new to their columns.
        repeats = len(usual) == 1 and any(tallies[j][row[j]] > 1 for j in present)
        if (fits or not usual) and not any(fits) and not repeats and len(present) >= min(2, width):
            candidates.append((-min(len(present), width - 1), place))
    if candidates:  # the fullest, since titles and units leave cells empty
        return min(candidates)[1], True

    for line, row in sample[:first]:
        if any(row[1:]) or is_missing(row[0]) or looks_numeric(row[0]):
            raise unclear(path, line)
    if first == len(sample) or _counts_columns(sample[first:]):
        raise unclear(path, sample[first % len(sample)][0])
    return first, False


def _usual_cells(tallies: list[Counter[str]]) -> dict[int, set[str]]:
    """For the columns that can tell names from data, the cells that look like data.

    Those are numbers. In a table without any, they are the values that recur.
    """
    for numeric in (True, False):
        usual = {}
        for j, tally in enumerate(tallies):
            present = {cell: count for cell, count in tally.items() if not is_missing(cell)}
            cells = {
                cell
                for cell, count in present.items()
                if (looks_numeric(cell) if numeric else count > 1)
            }
            if cells and 2 * sum(present[cell] for cell in cells) >= sum(present.values()):
                usual[j] = cells
        if usual:
            return usual
    return {}


def _counts_columns(rows: list[Row]) -> bool:
    """Whether the first row is 0, 1, 2, …, as pandas names columns that have no names."""
    cells = [cell for cell in rows[0][1] if cell]
    chance = len(cells) <= 2 and not all("." in row[0] for _, row in rows[1:])
    return cells == [str(j) for j in range(len(cells))] and not chance


def unclear(path: FilePath, line: int) -> InputError:
    complaint = (
        "this could be column names, a title or data. Pass --header with the number of the line "
        "that has the names, or --header 0 if every line is data."
    )
    return fault(path, complaint, line)
