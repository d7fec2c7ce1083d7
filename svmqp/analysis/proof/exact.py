"""Between the checker and the rest of svmqp: its numbers, and its refusals."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from svmqp.analysis.proof.checker import GUARD_BITS, Rational, Rejected, rational, require
from svmqp.core.errors import SVMQPError
from svmqp.core.extended import flint_precision

#: A NumPy array of python-flint's ``fmpq``.
type Rationals = Any


class ProofError(SVMQPError):
    """No proof can be given, or the checker rejects the one that it was shown."""


@contextmanager
def checking() -> Iterator[None]:
    """Run the checker, whose refusals become ``ProofError``.

    It sets python-flint's precision, which all threads share, so it runs under the lock on that.
    """
    try:
        with flint_precision(GUARD_BITS):
            yield
    except Rejected as fault:
        raise ProofError(f"The proof does not hold: {fault}.") from None


def exact(values: Iterable[Any]) -> Rationals:
    return np.array([rational(x) for x in values], dtype=object)


def rationals(numbers: Iterable[Fraction]) -> list[Rational]:
    require(all(type(x) in (Fraction, int) for x in numbers), "its evidence is not in fractions")
    return [rational(x) for x in numbers]


def fractions(value: Any) -> Any:
    """A number or nested sequences of them, in Python's own fractions and tuples."""
    if isinstance(value, fmpq):
        return Fraction(int(value.p), int(value.q))
    return tuple(map(fractions, value)) if isinstance(value, tuple | list) else value
