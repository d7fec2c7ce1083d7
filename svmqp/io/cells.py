"""What the text in a table's cells means: a number, a missing value or a category."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

#: How R, pandas, spreadsheets, databases and the UCI repository write a missing value.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
TARGET_NAMES = frozenset({"label", "labels", "class", "target", "y"})
#: Anything that a person would call a number, whether or not it can be read as one.
looks_numeric = re.compile(r"[-+−(]?[$€£]? ?[.,]?\d[\d.,'\s]*+([eE][-+]?\d+)?[-)%$€£]?").fullmatch


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def folded(text: str) -> str:
    """The text without what tells two spellings of one word apart, such as case or a full stop."""
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"(?<=\d)\.0+$|(?<=.)\.$", "", re.sub("^'(.+)'$", r"\1", words))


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
