"""Exact numbers, and the error for a proof that fails. Part of the checker."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from svmqp.core.errors import SVMQPError

#: python-flint's ``fmpq``, for which no types are checked, and a NumPy array of them.
Rational: TypeAlias = Any
Rationals: TypeAlias = Any


class ProofError(SVMQPError):
    """No proof can be given, or the checker rejects the one that it was shown."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ProofError(f"The proof does not hold: {fault}.")


def rational(x: Any) -> Rational:
    """The number that a float or a Fraction is, with no rounding."""
    return fmpq(*x.as_integer_ratio())


def exact(values: Iterable[Any]) -> Rationals:
    return np.array([rational(x) for x in values], dtype=object)
