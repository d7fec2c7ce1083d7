"""Text that prints on any stream. Where the encoding lacks a symbol, the symbol is spelt out."""

import codecs
import sys
import unicodedata
from collections.abc import Callable
from functools import wraps
from typing import cast

from svmqp.core.typesetting import GREEK

#: The name of the error handler, for ``str.encode`` and for streams.
SPELL_OUT = "svmqp-spell-out"

_WORDS = GREEK | {"ε": "epsilon", "Σ": "sum", "½": "0.5"}
_SIGNS = {"‖": "||", "−": "-", "≤": "<=", "≥": ">=", "·": ".", "×": "x", "±": "+/-", "…": "..."}
_SIGNS |= {"′": "'", "″": "''"}
_SCRIPTS = {"<sub>": "_", "<super>": "^"}


def printable[T](describe: Callable[[T], str]) -> Callable[[T], str]:
    """Make a ``__str__`` or ``__repr__`` fit the encoding of standard output."""

    @wraps(describe)
    def fitted(self: T) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return describe(self).encode(encoding, SPELL_OUT).decode(encoding)

    return fitted


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """The spelling of the first symbol that failed, set apart from the letters beside it."""
    failure = cast(UnicodeEncodeError, error)
    text, at = failure.object, failure.start
    before, symbol, after = text[at - 1 : at], text[at], text[at + 1 : at + 2]
    if script := _script(symbol):
        plain = unicodedata.normalize("NFKC", symbol)
        spelling = _SIGNS.get(plain, plain)
        if _script(before) != script:
            spelling = script + spelling
    elif symbol in _WORDS:
        spelling = _WORDS[symbol]
        if before.isascii() and before.isalnum():
            spelling = f" {spelling}"
    else:
        return _SIGNS.get(symbol) or ascii(symbol)[1:-1], at + 1
    if after.isalnum() and not _script(after):
        spelling += " "
    return spelling.encode("ascii", "backslashreplace").decode(), at + 1


def _script(symbol: str) -> str:
    """The mark of a subscript or a superscript, and nothing for any other symbol."""
    return _SCRIPTS.get(unicodedata.decomposition(symbol).split(" ")[0], "") if symbol else ""


codecs.register_error(SPELL_OUT, _spell_out)
