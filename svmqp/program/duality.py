"""The dual in symbols: set the Lagrangian's derivative in each unknown to 0, and put that back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from svmqp.program.form import Form, Part
from svmqp.program.matrices import Dual
from svmqp.program.spelling import Speller
from svmqp.program.symbols import (
    Applied,
    Factor,
    Feature,
    Group,
    Index,
    Inner,
    Letter,
    Norm,
    Product,
    Relation,
    Sum,
    Symbol,
    apart,
    as_product,
    coefficient,
    collected,
    expanded,
    has_unknown,
    letters_over,
    reciprocal,
    renamed,
    scaled,
    single,
    tidied,
)
from svmqp.program.syntax import Shape, Written


@dataclass(frozen=True)
class Row:
    """A constraint and its multiplier."""

    multiplier: Symbol
    relation: Relation

    @property
    def room(self) -> Sum:
        high, low = self.relation.left, self.relation.right
        if self.relation.sign == "≤":
            high, low = low, high
        return collected(high + scaled(low, -1))

    @property
    def weighted(self) -> Product:
        """α times the room."""
        return Product(1.0, (self.multiplier,)) * as_product(self.room)

    @property
    def sign(self) -> Relation:
        return Relation(single(self.multiplier), "≥", (), self.relation.at)


@dataclass(frozen=True)
class Stationarity:
    """The condition on one unknown, and what it gives the dual."""

    condition: Relation
    objective: Sum = ()
    constraint: Relation | None = None
    #: Names for the coefficients of a function, where they are sums.
    definitions: tuple[Relation, ...] = ()


class Lagrangian:
    """A program in index notation, with a multiplier for each constraint and for each sign."""

    def __init__(self, form: Form, written: Written) -> None:
        self.form, self.functions = form, {p.name: p for p in (*form.parts, *form.flat)}
        self.variables = {k: b for k, b in form.variables.items() if k not in self.functions}
        names = [*self.functions, *self.variables, *form.constraints, *written.constants()]
        self.speller = speller = Speller(names)
        self.objective = speller.spell(written.objective, ())
        self.constraints = []
        for name, (left, sign, right) in written.constraints.items():
            at, varying = _indices(form.constraints[name].shape)
            sides = speller.spell(left, at), speller.spell(right, at)
            relation = Relation(sides[0], sign, sides[1], varying)
            self.constraints.append(Row(Symbol(name, varying), relation))
        self.signs = {}
        for name, block in self.variables.items():
            if form.nonneg[block.span].any():
                at, star = _indices(block.shape)[1], "_star" if name.endswith("_star") else ""
                mu = speller.fresh(*(letter + star for letter in ("mu", "lambda", "kappa")))
                positive = Relation(single(Symbol(name, at, unknown=True)), "≥", (), at)
                self.signs[name] = Row(Symbol(mu, at), positive)
        self.rows = [*self.constraints, *self.signs.values()]

    @property
    def terms(self) -> Sum:
        weighted = (Product(-1.0, over=row.relation.at) * row.weighted for row in self.rows)
        return (*self.objective, *weighted)

    @cached_property
    def prices(self) -> Sum:
        """The objective, term by term."""
        return expanded(self.objective)

    @cached_property
    def pulls(self) -> Sum:
        """Σ α·room over the constraints, term by term."""
        return tuple(
            Product(1.0, (row.multiplier,), row.relation.at) * term
            for row in self.constraints
            for term in expanded(row.room)
        )

    @cached_property
    def stationarity(self) -> dict[str, Stationarity]:
        found = {name: _function(self, part) for name, part in self.functions.items()}
        return found | {name: _variable(self, name) for name in self.variables}

    @property
    def dual_objective(self) -> Sum:
        terms = (*self.prices, *scaled(self.pulls, -1))
        constants = collected(tidied(term) for term in terms if not has_unknown(term))
        return constants + tuple(t for found in self.stationarity.values() for t in found.objective)


def _variable(lagrangian: Lagrangian, name: str) -> Stationarity:
    """R·z + price = pull + μ, where R is twice the weight of z's square."""
    block, dual = lagrangian.variables[name], Dual(lagrangian.form)
    at, sign = _indices(block.shape)[1], lagrangian.signs.get(name)

    def indices_of(factor: Factor) -> tuple[Index, ...] | None:
        if isinstance(factor, Symbol) and factor.unknown and factor.name == name:
            return factor.indices
        return None

    price = coefficient(lagrangian.prices, indices_of, at)
    pull = coefficient(lagrangian.pulls, indices_of, at)
    mu, curved = single(sign.multiplier) if sign else (), dual.curved[block.span]
    if not curved.any():
        condition = _upright(Relation(pull + mu, "=", price, at))
        limit = _upright(Relation(pull, "≤", price, at))
        return Stationarity(condition, constraint=limit if sign else condition)

    R = coefficient(tuple(_slopes_of_squares(lagrangian.prices)), indices_of, at)
    z = single(Symbol(name, at, unknown=True))
    Rz, half = as_product(R) * z[0], Product(-0.5, over=at)
    condition = Relation((Rz,), "=", pull + mu + scaled(price, -1), at)
    if not curved.all():  # there is no dividing by R, so z stays in the dual
        limit = _upright(Relation(pull, "≤", (Rz, *price), at))
        return Stationarity(
            condition, (half * as_product(R) * _squared(z),), limit if sign else condition
        )
    # The best μ is 0, unless that could make z negative.
    kept = sign if dual.with_mu[block.span].any() else None
    force = pull + (mu if kept else ()) + scaled(price, -1)
    square = (half * _squared(force) * reciprocal(R),) if force else ()
    return Stationarity(condition, square, kept.sign if kept else None)


def _upright(relation: Relation) -> Relation:
    """With both sides negated, if the left has only negative terms."""
    if not relation.left or any(term.number > 0 for term in relation.left):
        return relation
    sign = {"≤": "≥", "=": "="}[relation.sign]
    return Relation(scaled(relation.left, -1), sign, scaled(relation.right, -1), relation.at)


def _slopes_of_squares(terms: Sum) -> Iterator[Product]:
    """2c²z for each (cz)²."""
    for term in terms:
        for square in term.factors:
            if isinstance(square, Group) and square.power == 2:
                for inner in filter(has_unknown, expanded(square.terms)):
                    z = next(filter(has_unknown, inner.factors))
                    c_squared = _squared((inner.without(z),))
                    yield Product(2.0) * term.without(square) * c_squared * Product(1.0, (z,))


def _squared(terms: Sum) -> Product:
    term = as_product(terms)
    if len(term.factors) > 1 or term.over or term.where:
        return Product(term.number**2, (Group((replace(term, number=1.0),), 2),))
    inside = (f.terms if isinstance(f, Group) and f.power == 1 else single(f) for f in term.factors)
    return Product(term.number**2, tuple(Group(part, 2) for part in inside))


def _function(lagrangian: Lagrangian, part: Part) -> Stationarity:
    """r·w = Σ uᵢφ(xᵢ), where u is the force on each value of w and r twice the norm's weight."""
    outputs = tuple(Letter.over(size, "k") for size in part.shape)
    forces = lagrangian.pulls + scaled(lagrangian.prices, -1)
    uses = (f for term in forces for f in term.factors if isinstance(f, Applied))
    kernels = {f.feature.row.name: f.feature.kernel for f in uses if f.function.name == part.name}
    sums, definitions = [], []
    for rows, kernel in kernels.items():
        i = Letter.over(lagrangian.speller.data[rows][1].shape[0], "i")
        u = _force(forces, part.name, rows, (i, *outputs))
        if len(u) != 1 or u[0].over or u[0].where:
            named = single(Symbol(lagrangian.speller.fresh("u", "v", "u′"), (i, *outputs)))
            definitions.append(Relation(named, "=", u, (i, *outputs)))
            u = named
        sums.append(
            Product(over=(i,)) * u[0] * Product(1.0, (Feature(Symbol(rows, (i,)), kernel),))
        )
    if not part.r:
        condition = Relation(tuple(sums), "=", (), outputs)
        return Stationarity(condition, (), condition, tuple(definitions))
    r = _weight_of_norm(lagrangian.prices, part.name)
    rw = as_product(r) * Product(1.0, (Symbol(part.name, outputs, unknown=True),))
    pairs = [(a, b, 1 if a is b else 2) for k, a in enumerate(sums) for b in sums[k:]]
    norm = (
        Product(-times / 2, over=outputs) * _inner(a, b) * reciprocal(r) for a, b, times in pairs
    )
    condition = Relation((rw,), "=", tuple(sums), outputs)
    return Stationarity(condition, tuple(norm), None, tuple(definitions))


def _force(forces: Sum, function: str, rows: str, at: tuple[Letter, ...]) -> Sum:
    def indices_of(factor: Factor) -> tuple[Index, ...] | None:
        if not isinstance(factor, Applied):
            return None
        w, x = factor.function, factor.feature.row
        return x.indices + w.indices if (w.name, x.name) == (function, rows) else None

    return coefficient(forces, indices_of, at)


def _weight_of_norm(terms: Sum, name: str) -> Sum:
    """r, from each term of the form (r/2)‖w‖²."""
    weights = []
    for term in terms:
        for norm in (f for f in term.factors if isinstance(f, Norm) and f.function.name == name):
            over = tuple(x for x in term.over if x not in norm.function.indices)
            weight = Product(2.0) * replace(term.without(norm), over=over)
            weights.append(tidied(apart(weight, "_"), "ijk"))
    return collected(weights)


def _inner(first: Product, second: Product) -> Product:
    """ΣΣ uᵢuⱼ k(xᵢ, xⱼ) from two sums Σ uᵢφ(xᵢ), with like factors next to each other."""
    same = first is second
    first, second = (renamed(apart(x, "_"), {"_i": i}) for x, i in ((first, "i"), (second, "j")))
    (*u, phi), (*v, psi) = first.factors, second.factors
    assert isinstance(phi, Feature)
    assert isinstance(psi, Feature)
    factors = chain(*zip(u, v, strict=True)) if same else (*u, *v)
    both = Product(
        first.number * second.number, (*factors, Inner(phi, psi)), first.over + second.over
    )
    return tidied(both, "k")


def _indices(shape: Shape) -> tuple[tuple[Index, ...], tuple[Letter, ...]]:
    """An index for each axis, and the letters among them. An axis of length 1 needs none."""
    varying = letters_over(size for size in shape if size != 1)
    names = iter(varying)
    return tuple(0 if size == 1 else next(names) for size in shape), varying
