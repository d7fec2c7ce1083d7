"""The ``key value ...`` lines with which LIBSVM's and LIBLINEAR's model files begin."""

from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.files import FilePath, fault
from svmqp.io.files import quoted


@dataclass(frozen=True)
class Header:
    path: FilePath
    #: For each key, its line number and the words after it.
    entries: dict[str, tuple[int, list[str]]]
    #: The lines after the header, and the number of the first.
    body: list[str]
    body_line: int

    def words(self, key: str, count: int) -> list[str]:
        if key not in self.entries:
            raise fault(self.path, f"has no {key} line.")
        line, words = self.entries[key]
        if len(words) != count:
            raise fault(self.path, f"{key} has {len(words)} values, and needs {count}.", line)
        return words

    def numbers(self, key: str, count: int = 1) -> Floats:
        words = self.words(key, count)
        try:
            return np.array(words, dtype=np.float64)
        except ValueError:
            complaint = f"{key} needs numbers, not {quoted(' '.join(words))}."
            raise fault(self.path, complaint, self.entries[key][0]) from None

    def integers(self, key: str, count: int = 1, *, least: int = 0) -> list[int]:
        values = self.numbers(key, count)
        if not ((values == values.round()) & (least <= values) & (values < 2**31)).all():
            complaint = f"{key} needs 32-bit whole numbers, from {least} up."
            raise fault(self.path, complaint, self.entries[key][0])
        return [int(value) for value in values]

    def labels(self, count: int) -> tuple[int, ...]:
        labels = tuple(self.integers("label", count, least=-(2**31)))
        if len(set(labels)) < count:
            raise fault(self.path, "a label is listed twice.", self.entries["label"][0])
        return labels


def split_header(text: str, path: FilePath, end: str) -> Header:
    """Split a model file at the line that holds only ``end``."""
    lines = text.split("\n")
    entries: dict[str, tuple[int, list[str]]] = {}
    for number, line in enumerate(lines, 1):
        key, *words = line.split() or [""]
        if key == end:
            return Header(path, entries, lines[number:], number + 1)
        if key and key in entries:
            raise fault(path, f"{quoted(key)} is given twice.", number)
        entries[key] = number, words
    raise fault(path, f"has no {end} line, so it is cut short or is no model file.")
