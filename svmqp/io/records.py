"""Split a table's text into records: a string for each row, with no quotes and one separator.

So each row knows its line and its number of cells, which pandas does not tell.
"""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, tee

from svmqp.core.files import FilePath, fault
from svmqp.io.files import quoted

#: What stands between a record's cells: ASCII's unit separator, which Python counts as a space.
UNIT = "\x1f"
#: An extra last line, which an unclosed quote swallows with the rest. No file holds a NUL.
END = "\0"


def records(
    lines: list[str], path: FilePath, separator: str, first: int = 1
) -> Iterator[tuple[int, str]]:
    """The line number and record of each row that holds anything, from line ``first`` on."""
    between = re.escape(separator)
    # A single quote may be an apostrophe, so it counts only around a whole cell.
    opening = rf"""(?:^|{between}) *("|'(?=(?:[^'\\]|\\.|'')*+' *(?:{between}|$)))"""
    first_quote = re.compile(opening).search
    # The usual quotes, around whole cells that hold no separator, can just be deleted.
    needless = rf'(?:[^"]*+(?<![^{between}])"[^"{between}]*+"(?![^{between}]))*+[^"]*+'
    has_only_needless_quotes = re.compile(needless).fullmatch
    numbered = enumerate(lines[first - 1 :], first)
    for number, text in numbered:
        line = re.sub("[ \t]+", " ", text).strip() if separator == " " else text
        if "'" in line and (found := first_quote(line)) and found[1] == "'":
            record = _unquoted(iter([line]), separator, "'", path, number)
        elif '"' in line and not has_only_needless_quotes(line):
            rest = (f" {more}" for _, more in numbered)  # a cell in double quotes may go on
            record = _unquoted(chain([line], rest, [END]), separator, '"', path, number)
        else:
            record = line.replace('"', "").replace(separator, UNIT)
        if record and not record.isspace():
            yield number, record


def _unquoted(source: Iterator[str], separator: str, quote: str, path: FilePath, line: int) -> str:
    source, copy = tee(source)
    taken = [next(copy)]
    escape = "\\" if quote == "'" and "\\'" in taken[0] else None  # as Weka and Python write
    parse = partial(
        csv.reader, delimiter=separator, quotechar=quote, escapechar=escape, skipinitialspace=True
    )
    try:
        cells = next(reader := parse(source))
        if cells[-1].endswith(END):
            raise csv.Error("the file ends inside quotes")
        if reader.line_num > 1:  # two stray quotes would make one cell of the rows between them
            taken += islice(copy, reader.line_num - 1)
            next(parse(map(str.rstrip, taken), strict=True))
            if len(taken) > 2 and all(text.count(separator) == len(cells) - 1 for text in taken):
                raise csv.Error(f"one quoted cell holds what look like {len(taken) - 1} more rows")
    except csv.Error as error:
        raise fault(path, f"{error}. A quotation mark may be unclosed.", line) from None
    return UNIT.join(cells)


def cells_of(record: str) -> list[str]:
    return [cell.strip() for cell in record.split(UNIT)]


def fitted(record: str, width: int, path: FilePath, line: int) -> str:
    """The record with exactly this many cells. Only empty ones may be cut off."""
    if record.count(UNIT) == width - 1:
        return record
    cells = cells_of(record)
    if len(cells) < width or any(cells[width:]):
        complaint = f"there are {len(cells)} cell(s), from {quoted(cells[0])} on, but the table"
        raise fault(path, f"{complaint} has {width} columns.", line)
    return UNIT.join(cells[:width])
