"""A DataFrame's labels, and how its columns are matched with those of a problem."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from svmqp.core.errors import InputError

type Names = tuple[Hashable, ...]

#: The names that a message lists.
SHOWN = 8


def names_of(X: Any) -> Names | None:
    """The column names of a pandas, Polars or Arrow table."""
    names = getattr(X, "column_names", getattr(X, "columns", None))
    return None if names is None else tuple(names)


def index_of(X: Any) -> Any:
    """A copy of a pandas object's index, or None."""
    return X.index.copy(deep=True) if hasattr(X, "iloc") else None


def meaningful(names: Names | None) -> Names | None:
    """The names, unless they only count the columns."""
    return None if names is None or _are_default(names) else names


def in_order(X: Any, expected: Names | None) -> Any:
    """X with its columns as ``expected``."""
    order = matching(names_of(X), expected)
    return X if order is None else np.asarray(X)[:, order]


def matching(given: Names | None, expected: Names | None) -> list[int] | None:
    """Where each expected column is, or None if position counts, as it does without names."""
    if expected is None or given is None or given == expected:
        return None
    if len(set(given)) == len(given) and Counter(given) == Counter(expected):
        places = {name: place for place, name in enumerate(given)}
        return [places[name] for name in expected]
    if _are_default(given) or (_are_default(expected) and set(given).isdisjoint(expected)):
        return None
    missing, extra = Counter(expected) - Counter(given), Counter(given) - Counter(expected)
    faults = [f"lacks {_listed(missing)}"] if missing else []
    faults += [f"has the extra {_listed(extra)}"] if extra else []
    fault = " and ".join(faults) or "has them in another order, and some names are repeated"
    message = f"X must have the columns that the problem was stated on, but it {fault}."
    raise InputError(message, argument="X", value=(tuple(missing), tuple(extra)))


def _are_default(names: Names) -> bool:
    """Whether they are the 0, 1, 2, ... that pandas gives to a plain array."""
    return names == tuple(range(len(names)))


def _listed(names: Iterable[Hashable]) -> str:
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - SHOWN} more" if len(shown) > SHOWN else ""
    return f"column{'s' if len(shown) > 1 else ''} {', '.join(shown[:SHOWN])}{more}"
