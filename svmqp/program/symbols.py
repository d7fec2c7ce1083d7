"""Formulas in index notation, and the algebra that a derivation does on them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

#: A letter, a fixed position, or an entry of an array of positions.
type Index = str | int | Symbol
type Factor = Symbol | Applied | Norm | Feature | Inner | Group
type Sum = tuple[Product, ...]


class Letter(str):
    """An index that is summed, which knows how many values it takes."""

    size: int

    @staticmethod
    def over(size: int, name: str) -> Letter:
        letter = Letter(name)
        letter.size = size
        return letter


@dataclass(frozen=True)
class Symbol:
    name: str
    indices: tuple[Index, ...] = ()
    unknown: bool = False


@dataclass(frozen=True)
class Feature:
    """φ(x), for the kernel with this number; or x itself for the linear one, which is None."""

    row: Symbol
    kernel: int | None


@dataclass(frozen=True)
class Applied:
    """w·φ(x)."""

    function: Symbol
    feature: Feature


@dataclass(frozen=True)
class Inner:
    """k(x, x′)."""

    first: Feature
    second: Feature


@dataclass(frozen=True)
class Norm:
    """‖w‖²."""

    function: Symbol


@dataclass(frozen=True)
class Group:
    """A sum in brackets, to the power 1, 2 or −1."""

    terms: Sum
    power: int = 1


@dataclass(frozen=True)
class Product:
    """number × factors, summed over the letters ``over`` where each pair in ``where`` is equal."""

    number: float = 1.0
    factors: tuple[Factor, ...] = ()
    over: tuple[Letter, ...] = ()
    where: tuple[tuple[Index, Index], ...] = ()

    def without(self, factor: Factor) -> Product:
        return replace(self, factors=tuple(f for f in self.factors if f is not factor))

    def __mul__(self, other: Product) -> Product:
        over, where = self.over + other.over, self.where + other.where
        return Product(self.number * other.number, self.factors + other.factors, over, where)


def single(*factors: Factor) -> Sum:
    return (Product(1.0, factors),)


def scaled(terms: Sum, number: float) -> Sum:
    return tuple(Product(number) * term for term in terms)


def as_product(terms: Sum) -> Product:
    return terms[0] if len(terms) == 1 else Product(1.0, (Group(terms),)) if terms else Product(0.0)


def reciprocal(terms: Sum) -> Product:
    product = as_product(terms)
    if product.over or product.where:
        return Product(1.0, (Group(terms, -1),))
    inverses = (
        Group(f.terms, -f.power) if isinstance(f, Group) and f.power != 2 else Group(single(f), -1)
        for f in product.factors
    )
    return Product(1 / product.number, tuple(inverses))


def collected(terms: Iterable[Product]) -> Sum:
    """With terms that differ only in their number added up, and zeros left out."""
    numbers: dict[Product, float] = {}
    for term in terms:
        key = replace(term, number=1.0)
        numbers[key] = numbers.get(key, 0.0) + term.number
    return tuple(replace(key, number=number) for key, number in numbers.items() if number)


def letters(taken: Iterable[str] = ()) -> Iterator[str]:
    """Names for indices, the usual ones first."""
    avoided = set(taken)
    return (x for x in chain("ijklmn", (f"i{k}" for k in count(1))) if x not in avoided)


def letters_over(sizes: Iterable[int], taken: Iterable[str] = ()) -> tuple[Letter, ...]:
    return tuple(map(Letter.over, sizes, letters(taken), strict=False))


def symbols_in(part: object) -> Iterator[Symbol]:
    """Every symbol, at any depth."""
    if isinstance(part, Symbol):
        yield part
    if not isinstance(part, str | int | float | None):
        for child in part if isinstance(part, tuple) else vars(part).values():
            yield from symbols_in(child)


def has_unknown(part: object) -> bool:
    return any(symbol.unknown for symbol in symbols_in(part))


def letters_in(part: object) -> set[str]:
    return {x for symbol in symbols_in(part) for x in symbol.indices if isinstance(x, str)}


def renamed(term: Product, names: Mapping[str, Index]) -> Product:
    """With other indices for some letters. The sums over those letters are the caller's to mend."""

    def index(x: Index) -> Index:
        found: Index = names.get(x, x) if isinstance(x, str) else visit(x)
        return found

    def visit(part: Any) -> Any:
        if isinstance(part, Symbol):
            return replace(part, indices=tuple(map(index, part.indices)))
        if isinstance(part, Product):
            where = tuple((index(a), index(b)) for a, b in part.where)
            over = tuple(Letter.over(x.size, str(index(x))) for x in part.over)
            return Product(part.number, visit(part.factors), over, where)
        if isinstance(part, tuple):
            return tuple(map(visit, part))
        if isinstance(part, int | None):
            return part
        return type(part)(*map(visit, vars(part).values()))

    result: Product = visit(term)
    return result


def expanded(terms: Sum) -> Sum:
    """With the brackets around unknowns multiplied out, so that each term has one at most."""
    out: list[Product] = []
    for term in terms:
        opened = (f for f in term.factors if isinstance(f, Group) and f.power == 1)
        if (group := next(filter(has_unknown, opened), None)) is None:
            out.append(term)
        else:
            rest = term.without(group)
            out += expanded(tuple(rest * inner for inner in group.terms))
    return tuple(out)


def coefficient(
    terms: Sum, indices_of: Callable[[Factor], tuple[Index, ...] | None], target: tuple[str, ...]
) -> Sum:
    """The derivative of expanded terms by one entry of an unknown.

    ``indices_of`` gives a factor's indices if it is that unknown. Setting them equal to the
    ``target`` removes a sum where an index is its letter, and otherwise restricts the sum.
    """
    out = []
    for term in terms:
        term = apart(term, "_")
        for factor in term.factors:
            if indices_of(factor) is None:
                continue
            found: dict[str, Index] = {}
            where = term.where
            for index, letter in zip(indices_of(factor) or (), target, strict=True):
                if isinstance(index, str) and index not in found:
                    found[index] = letter
                else:
                    where += ((index, letter),)
            others = tuple(f for f in term.factors if f is not factor)
            over = tuple(letter for letter in term.over if letter not in found)
            out.append(tidied(renamed(Product(term.number, others, over, where), found), target))
    return collected(out)


def _bound(part: object) -> list[str]:
    """The letters of every sum, the outermost first."""
    if isinstance(part, str | int | float | None):
        return []
    children = part if isinstance(part, tuple) else vars(part).values()
    own: list[str] = list(part.over) if isinstance(part, Product) else []
    return list(dict.fromkeys(own + [letter for child in children for letter in _bound(child)]))


def apart(term: Product, mark: str) -> Product:
    """With summed letters that no other formula has."""
    return renamed(term, {letter: mark + letter for letter in _bound(term)})


def tidied(term: Product, free: Iterable[str] = ()) -> Product:
    """With the first letters that are not ``free`` for its sums, and sums of a constant done."""
    used = letters_in(term) | {x for pair in term.where for x in pair if isinstance(x, str)}
    idle = math.prod(x.size for x in term.over if x not in used)
    term = replace(term, number=idle * term.number, over=tuple(x for x in term.over if x in used))
    return renamed(term, dict(zip(_bound(term), letters(free), strict=False)))


@dataclass(frozen=True)
class Relation:
    """It holds for each value of the letters ``at``."""

    left: Sum
    sign: str
    right: Sum
    at: tuple[Letter, ...] = ()
