"""A kernel on text and DNA that counts the subsequences two strings share."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints
from svmqp.core.errors import InputError
from svmqp.core.jit import jit
from svmqp.core.monitor import checkpoint


@dataclass(frozen=True)
class StringKernel:
    """The gap-weighted subsequence kernel, on sequences of strings.

    A string has one feature for each possible run of ``length`` symbols. Every way to find those
    symbols in order, gaps allowed, adds ``decay`` to the power of the stretch that they span.
    One kernel value takes time in proportion to length · len(s) · len(t).

    Parameters
    ----------
    length : int
        The number of symbols in a subsequence. A shorter string has kernel value 0 with all.
    decay : float
        In (0, 1]. The smaller it is, the less a subsequence with gaps counts.
    normalise : bool
        Divide by √(k(s, s) k(t, t)), so that long strings do not dominate.
    words : bool
        Take the words between white space as the symbols, instead of the characters.

    Examples
    --------
    "cat" and "car" share only "ca", which spans two letters in each: 0.5² · 0.5².

    >>> svmqp.StringKernel(2, decay=0.5, normalise=False)(["cat"], ["car", "dog"])
    array([[0.0625, 0.    ]])
    """

    length: int = 3
    decay: float = 0.5
    _: KW_ONLY
    normalise: bool = True
    words: bool = False

    def __post_init__(self) -> None:
        length = checks.number(self.length, "length", at_least=1)
        if not length.is_integer():
            message = f"length must be a whole number, not {self.length!r}."
            raise InputError(message, argument="length", value=self.length)
        decay = checks.number(self.decay, "decay", above=0, at_most=1)
        self.__dict__.update(length=int(length), decay=decay)

    def __call__(self, A: Any, B: Any) -> Floats:
        left, right, alphabet = _texts(A), _texts(B), dict[str, int]()
        rows, columns = self._encode(left, alphabet), self._encode(right, alphabet)
        joined = np.concatenate([np.zeros(0, np.intp), *columns])
        starts = np.cumsum([0, *map(len, columns)], dtype=np.intp)
        K, symmetric = np.zeros((len(rows), len(columns))), left == right
        for i, s in enumerate(rows):
            checkpoint()
            needed = K[i, : i + 1] if symmetric else K[i]
            _count_shared(needed, s, joined, starts, self.length, self.decay)
        if symmetric:
            K += np.tril(K, -1).T
        if self.normalise:
            return np.asarray(self._bounded(K) / self._norms(rows)[:, None] / self._norms(columns))
        return self._bounded(K) * self.decay ** (2 * self.length)

    def _encode(self, texts: list[str], alphabet: dict[str, int]) -> list[Ints]:
        symbols = (text.split() if self.words else text for text in texts)
        return [
            np.array([alphabet.setdefault(x, len(alphabet)) for x in s], np.intp) for s in symbols
        ]

    def _norms(self, strings: list[Ints]) -> Floats:
        squares = np.zeros(len(strings))
        for i, s in enumerate(strings):
            ends = np.array([0, len(s)], np.intp)
            _count_shared(squares[i : i + 1], s, s, ends, self.length, self.decay)
        return np.sqrt(np.where(self._bounded(squares) > 0, squares, 1.0))

    def _bounded(self, counts: Floats) -> Floats:
        if not np.isfinite(counts).all():
            message = f"{self!r} overflows on these strings. Lower length or decay."
            raise InputError(message, argument="length", value=self.length)
        return counts


def _texts(rows: Any) -> list[str]:
    """One string per row. A table with a single column of text counts as that column."""
    items = checks.objects(rows)
    texts = [x[0] if isinstance(x, np.ndarray) and x.shape == (1,) else x for x in items]
    for text in texts:
        if not isinstance(text, str):
            message = f"StringKernel needs one string per row, but got {text!r:.60}."
            raise InputError(message, argument="X", value=text)
    return texts


@jit("Vout I I I i f")
def _count_shared(out: Floats, s: Ints, T: Ints, starts: Ints, length: int, decay: float) -> None:
    """outₖ ← the kernel of s with T[startsₖ : startsₖ₊₁], charging ``decay`` for gaps alone."""
    for k in range(len(out)):
        t = T[starts[k] : starts[k + 1]]
        if min(len(s), len(t)) < length:
            continue
        # partial[m, j]: the shared subsequences of m symbols in what has been read of s and in
        # t[:j], each decayed by its gaps and by all that follows it.
        partial = np.zeros((length, len(t) + 1))
        partial[0] = 1.0
        total = 0.0
        for symbol in s:
            for j in range(len(t)):
                total += partial[length - 1, j] * (t[j] == symbol)
            for m in range(length - 1, 0, -1):
                ending_here = 0.0
                for j in range(len(t)):
                    ending_here = decay * ending_here + partial[m - 1, j] * (t[j] == symbol)
                    partial[m, j + 1] = decay * partial[m, j + 1] + ending_here
        out[k] = total
