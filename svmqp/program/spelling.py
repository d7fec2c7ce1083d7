"""Turn what the user wrote into index notation, with names for the arrays that have none."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from svmqp.core.arrays import equal, is_sparse
from svmqp.kernels.functions import Linear, is_built_in
from svmqp.program.symbols import (
    Applied,
    Feature,
    Group,
    Index,
    Letter,
    Norm,
    Product,
    Sum,
    Symbol,
    as_product,
    collected,
    letters_in,
    letters_over,
    reciprocal,
    scaled,
    single,
)
from svmqp.program.syntax import Node, Shape

#: The names that arrays get, by their role, if the user has not taken them.
POOLS = {"rows": ("x", "x′", "x″"), "signs": ("y",), "places": "pqr", "numbers": "acdghtuv"}


class Speller:
    """It remembers the names that it gave, so that equal arrays keep one name throughout."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.taken = set(taken)
        #: Each name's role and values, in order of appearance.
        self.data: dict[str, tuple[str, Any]] = {}
        self.kernels: list[Any] = []

    def fresh(self, *wishes: str) -> str:
        spare = (f"{wishes[0]}{k}" for k in count(2))
        name = next(x for x in chain(wishes, spare) if x not in self.taken)
        self.taken.add(name)
        return name

    def spell(self, node: Node, at: tuple[Index, ...]) -> Sum:
        """The entry of a node at these indices."""
        return self._spell(node, _broadcast(at, node.shape), {x for x in at if isinstance(x, str)})

    def _spell(self, node: Node, at: tuple[Index, ...], used: set[str]) -> Sum:
        def child(part: Node, indices: tuple[Index, ...] = at, more: Sequence[str] = ()) -> Sum:
            return self._spell(part, _broadcast(indices, part.shape), used | set(more))

        def summed(sizes: Iterable[int]) -> tuple[Letter, ...]:
            return letters_over(sizes, used)

        first, last = node.operands[0], node.operands[-1]
        match node.operation:
            case "data":
                return self._data(first, last, at)
            case "variable":
                return single(Symbol(first, _varying(at, node.shape), unknown=True))
            case "apply":
                rows = Symbol(self._name(last.operands[0], last.operands[1], "rows"), at[:1])
                function = Symbol(first.name, at[1:], unknown=True)
                return single(Applied(function, Feature(rows, self._kernel(first.kernel))))
            case "norm":
                over = summed(first.shape)
                return (Product(1.0, (Norm(Symbol(first.name, over, unknown=True)),), over),)
            case "squares":
                over = summed(first.shape)
                square = Product(1.0, (Group(child(first, over, over), 2),), over)
                weighted = len(node.operands) == 2
                return (as_product(child(last, over, over)) * square if weighted else square,)
            case "add":
                return collected(term for part in node.operands for term in child(part))
            case "negate":
                return (Product(-1.0) * as_product(child(first)),)
            case "multiply":
                factor = as_product(child(first))
                return (factor * as_product(child(last, at, factor.over)),)
            case "divide":
                return (as_product(child(first)) * reciprocal(child(last)),)
            case "index":
                return child(first, self._places(first.shape, last, at))
            case "matmul":
                (k,), split = summed(first.shape[-1:]), len(first.shape) - 1
                left = as_product(child(first, (*at[:split], k), [k]))
                right = as_product(child(last, (k, *at[split:]), [k, *left.over]))
                ordered = right * left if letters_in(left) and _is_unknown(left) else left * right
                return (Product(over=(k,)) * ordered,)
            case "sum" | "mean":
                over, kept = summed(first.shape[k] for k in last), iter(at)
                axes = range(len(first.shape))
                indices = tuple(over[last.index(k)] if k in last else next(kept) for k in axes)
                share = (
                    1 / math.prod(first.shape[k] for k in last) if node.operation == "mean" else 1
                )
                return scaled(
                    (Product(over=over) * as_product(child(first, indices, over)),), share
                )

    def _data(self, values: Any, name: str | None, at: tuple[Index, ...]) -> Sum:
        if name is None and not is_sparse(values) and values.size and np.ptp(values) == 0:
            return (Product(float(values.flat[0])),)
        signs = not is_sparse(values) and bool((np.abs(values) == 1).all())
        name = self._name(values, name, "signs" if signs else "numbers")
        return single(Symbol(name, _varying(at, values.shape)))

    def _places(self, shape: Shape, key: Any, at: tuple[Index, ...]) -> tuple[Index, ...]:
        """For each axis that is indexed, the position that the key takes there."""
        return tuple(
            self._place(grid[key], size, at)
            for grid, size in zip(_grids(shape), shape, strict=True)
        )

    def _place(self, positions: Any, size: int, at: tuple[Index, ...]) -> Index:
        positions = np.asarray(positions)
        axes = [k for k in range(positions.ndim) if positions.size and np.ptp(positions, k).any()]
        if not axes:
            return int(positions.flat[0]) if positions.size else 0
        varying = positions[tuple(slice(None) if k in axes else 0 for k in range(positions.ndim))]
        if np.array_equal(varying, np.arange(size)):
            return at[axes[0]]
        return Symbol(self._name(varying, None, "places"), tuple(at[k] for k in axes))

    def _name(self, values: Any, name: str | None, role: str) -> str:
        if name is None:
            known = (
                x for x, (kind, old) in self.data.items() if kind == role and _alike(old, values)
            )
            name = next(known, None) or self.fresh(*POOLS[role], *POOLS["numbers"])
        self.data.setdefault(name, (role, values))
        return name

    def _kernel(self, kernel: Any) -> int | None:
        if type(kernel) is Linear:
            return None
        for number, known in enumerate(self.kernels):
            if known is kernel or (is_built_in(kernel) and known == kernel):
                return number
        self.kernels.append(kernel)
        return len(self.kernels) - 1


def _is_unknown(term: Product) -> bool:
    return any(isinstance(f, Applied) or getattr(f, "unknown", False) for f in term.factors)


def _alike(A: Any, B: Any) -> bool:
    if A.dtype == object or B.dtype == object:
        return A.shape == B.shape and all(a is b for a, b in zip(A.flat, B.flat, strict=True))
    return equal(A, B)


def _grids(shape: Shape) -> Iterator[Any]:
    return (np.broadcast_to(axis, shape) for axis in np.indices(shape, sparse=True))


def _broadcast(at: tuple[Index, ...], shape: Shape) -> tuple[Index, ...]:
    """The indices that reach an operand of this shape."""
    own = at[len(at) - len(shape) :]
    return tuple(0 if size == 1 else index for index, size in zip(own, shape, strict=True))


def _varying(at: tuple[Index, ...], shape: Shape) -> tuple[Index, ...]:
    """An axis of length 1 needs no index."""
    return tuple(index for index, size in zip(at, shape, strict=True) if size != 1)
