"""Weka's ARFF: a list of attributes, and then a table with no header."""

import re
from dataclasses import replace

from svmqp.core.files import FilePath, fault
from svmqp.io.cells import folded
from svmqp.io.files import quoted
from svmqp.io.records import UNIT
from svmqp.io.table import Table, table_of

is_arff = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE).match
#: As in Weka, commas and white space both separate words, and a comment may end any line.
_words = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}]|[^\s,{}%]++""").findall
_is_plain = re.compile(r"""[^'"%{}]*+""").fullmatch
#: Any other word is a value, even NA.
MISSING = frozenset({"", "?"})


def parse_arff(text: str, path: FilePath) -> Table:
    """The table, in which every attribute that is not numeric is text, even if it has digits."""
    lines = ((n, words) for n, line in enumerate(text.split("\n"), 1) if (words := _split(line)))
    names, nominal, declared = list[str](), set(), {}
    for line, words in lines:
        match [word.lower() for word in words]:
            case ["@relation", *_]:
                continue
            case ["@data"]:
                break
            case ["@attribute", _, "numeric" | "real" | "integer", *_]:
                pass
            case ["@attribute", _, "string" | "date", *_]:
                nominal.add(len(names))
            case ["@attribute", _, "{", *_, "}"]:
                nominal.add(len(names))
                declared[len(names)] = _distinct(words[3:-1], path, line)
            case _:
                complaint = "is no numeric, nominal, string or date @attribute, and not @data."
                raise fault(path, f"{quoted(' '.join(words))} {complaint}", line)
        names.append(_unquoted(words[1]))
    if not names:
        raise fault(path, "has no @attribute before @data.")
    rows = [(line, _record(words, names, declared, path, line)) for line, words in lines]
    table = table_of(rows, path, ",", tuple(names), len(names))
    return replace(table, nominal=frozenset(nominal), missing=MISSING)


def _split(line: str) -> list[str]:
    if _is_plain(line):
        return line.replace(",", " ").split()
    return [word for word in _words(line) if not word.startswith("%")]


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] in "'\"":
        return re.sub(r"""\\(['"%\\])""", r"\1", word[1:-1]).replace(UNIT, " ").strip()
    return word


def _distinct(words: list[str], path: FilePath, line: int) -> set[str]:
    """A table's reader takes a and A for one value, which is wrong if both are declared."""
    values = set(map(_unquoted, words))
    if len(set(map(folded, values))) < len(values):
        complaint = "two values differ only in capitals, spaces or a full stop. Rename one."
        raise fault(path, complaint, line)
    return set(map(folded, values)) | values | MISSING


def _record(
    words: list[str], names: list[str], declared: dict[int, set[str]], path: FilePath, line: int
) -> str:
    if words[0] == "{":
        raise fault(path, "this is a row of sparse ARFF. Save the file in LIBSVM's format.", line)
    if "{" in words:
        raise fault(path, "this row has a weight in braces, which cannot be used.", line)
    cells = [_unquoted(word) if word[0] in "'\"" else word for word in words]
    for j, values in declared.items() if len(cells) == len(names) else ():
        if cells[j] not in values and folded(cells[j]) not in values:
            complaint = f"{quoted(cells[j])} is not among the values of {quoted(names[j])}."
            raise fault(path, complaint, line)
    return UNIT.join(cells)
