"""What the text in a table's cells means: a number, a missing value or a category."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core.arrays import Floats
from svmqp.io.libsvm_data import NUMBER

Cells: TypeAlias = NDArray[Any]

#: How R, pandas, spreadsheets, databases and the UCI repository write a missing value.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
#: Anything that a person would call a number, whether or not it can be read as one.
looks_numeric = re.compile(r"[-+−(]?[$€£]? ?[.,]?\d[\d.,'\s]*+([eE][-+]?\d+)?[-)%$€£]?").fullmatch
_is_number = re.compile(NUMBER).fullmatch


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def folded(text: str) -> str:
    """The text without what tells two spellings of one word apart, such as case or a full stop."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return re.sub(r"(?<=\d)\.0+$|(?<=.)\.$", "", " ".join(words))


def spellings(cells: Iterable[str]) -> dict[str, str]:
    """For each folded value, in order, its commonest spelling.

    The class that sorts last is +1, so neither a stray capital nor the order of the rows may
    change the choice. A tie goes to the spelling that keeps the values in alphabetical order.

    Examples
    --------
    >>> from svmqp.io.cells import spellings
    >>> spellings(["ham", "Spam", "spam", "Spam"])
    {'ham': 'ham', 'spam': 'Spam'}
    >>> spellings(["no", "YES", "yes"])
    {'no': 'no', 'yes': 'yes'}
    """
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in Counter(cells).items():
        variants[folded(cell)][cell] = count
    chosen, previous = {}, ""
    for key, counts in sorted(variants.items()):
        most = max(counts.values())
        tied = sorted(cell for cell in counts if counts[cell] == most)
        chosen[key] = previous = next((cell for cell in tied if cell > previous), tied[0])
    return chosen


def numbers(cells: Cells, decimal: str) -> Floats:
    """A column's values, with NaN wherever a cell is not a plain number."""
    if decimal == ",":  # a point is then a thousands separator, and must not be read
        cells = np.strings.replace(np.strings.replace(cells, ".", "_"), ",", ".")
    try:
        if (np.strings.find(cells, "_") < 0).all():  # Python reads 1_2 as 12
            with np.errstate(over="ignore"):
                return cells.astype(np.float64)
    except ValueError:
        pass
    return np.array([float(cell) if _is_number(cell) else np.nan for cell in cells.tolist()])


def decimal_evidence(cells: Cells, mark: str) -> tuple[bool, int | None]:
    """Whether a cell proves ``mark`` to be the decimal mark, and else one that leaves it open.

    1,5 and 0,125 prove it. 1,125 may as well be a thousand and more.
    """
    escaped, doubtful = re.escape(mark), None
    decimal = re.compile(rf"[-+]?\d*{escaped}\d+([eE][-+]?\d+)?").fullmatch
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}{escaped}\d{{3}}").fullmatch
    flat = cells.ravel()
    for place in np.flatnonzero(np.strings.find(flat, mark) >= 0):
        if grouped(flat[place]):
            doubtful = int(place) if doubtful is None else doubtful
        elif decimal(flat[place]):
            return True, None
    return False, doubtful
