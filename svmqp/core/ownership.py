"""Rows that no caller can change, which problems can therefore pass on without a copy."""

import copy
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from svmqp.core.arrays import Matrix, freeze, is_sparse
from svmqp.core.columns import Names


@dataclass(frozen=True, eq=False)
class _Owner:
    """The base of a sealed array. Through it, NumPy cannot make the array writable again."""

    array: NDArray[Any]
    names: Names | None
    index: Any

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self.array.__array_interface__


def seal(X: Matrix, names: Names | None = None, index: Any = None) -> Matrix:
    """A read-only view of X, which must be our own copy. It carries a DataFrame's labels along."""
    return freeze(X) if is_sparse(X) else np.asarray(_Owner(freeze(X), names, index))


def is_sealed(X: Any) -> bool:
    return isinstance(X, np.ndarray) and isinstance(getattr(X, "base", None), _Owner)


def sealed_names(X: Any) -> Names | None:
    return X.base.names if is_sealed(X) else None


def sealed_index(X: Any) -> Any:
    return X.base.index if is_sealed(X) else None


class ReadOnlyDict(dict[str, float]):
    """Unlike a ``MappingProxyType``, it pickles and goes into JSON."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("This mapping is read-only.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnlyDict, (dict(self),)


def detached(rows: Collection[Any]) -> NDArray[np.object_]:
    """A callable kernel's rows, beyond the reach of later changes to the caller's objects."""
    return np.fromiter(map(_detached, rows), dtype=object, count=len(rows))


def _detached(item: Any) -> Any:
    """Hashable objects are kept, at any depth of plain containers.

    Each is immutable or equal only to itself, and a kernel that looks it up would not know a copy.
    """
    if type(item) in (list, tuple):
        return type(item)(map(_detached, item))
    if type(item) is dict:
        return {key: _detached(value) for key, value in item.items()}
    try:
        hash(item)
    except TypeError:
        return copy.copy(item) if isinstance(item, set | Counter) else copy.deepcopy(item)
    return item
