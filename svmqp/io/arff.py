"""Weka's ARFF: a list of attributes, and then a table with commas and no header."""

import re
from dataclasses import replace

from svmqp.io.cells import folded
from svmqp.io.files import FilePath, fault, quoted
from svmqp.io.records import cells_of, records
from svmqp.io.table import Table, table_of

is_arff = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE).match
_attribute = re.compile(
    r"""@attribute\s+('(?:[^'\\]|\\.)*+'|"[^"]*+"|[^\s{]++)\s*+"""
    r"(?:(?P<numeric>numeric|real|integer)\b|string\b|date\b|\{(?P<values>.*)\})",
    re.IGNORECASE,
).match


def parse_arff(text: str, path: FilePath) -> Table:
    """The table, in which every attribute that is not numeric is text, even if it has digits."""
    lines = ["" if line.lstrip().startswith("%") else line.strip() for line in text.split("\n")]
    names, nominal = list[str](), set()
    for number, line in enumerate(lines, 1):
        if line.lower().startswith("@data"):
            break
        if found := _attribute(line):
            if not found["numeric"]:
                nominal.add(len(names))
            _require_distinct(found["values"] or "", path, number)
            names.append(found[1][1:-1] if found[1][0] in "'\"" else found[1])
        elif line and not line.lower().startswith("@relation"):
            complaint = "is no numeric, nominal, string or date @attribute, and not @data."
            raise fault(path, f"{quoted(line)} {complaint}", number)
    if not names:
        raise fault(path, "has no @attribute before @data.")
    rows = list(records(lines, path, ",", number + 1))
    for place, record in rows:
        if record.startswith("{"):
            complaint = "is a row of sparse ARFF. Save the file in LIBSVM's format."
            raise fault(path, f"{quoted(cells_of(record)[0])} {complaint}", place)
    table = table_of(rows, path, ",", tuple(names), len(names))
    return replace(table, nominal=frozenset(nominal))


def _require_distinct(declared: str, path: FilePath, line: int) -> None:
    """A table's reader takes a and A for one value, which is wrong if both are declared."""
    for _, record in records([declared], path, ","):
        values = set(cells_of(record))
        if len(set(map(folded, values))) < len(values):
            complaint = "two values differ only in capitals, spaces or a full stop. Rename one."
            raise fault(path, complaint, line)
