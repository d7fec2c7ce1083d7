"""The checker for a declared program: the certificate's argument, in exact numbers.

The evidence is multipliers α, and a point: the variables z, and each w as Σ uᵢφ(xᵢ).

1. If α has its signs and bounds the Lagrangian below, that least value is at most the optimum.
2. If the point is feasible, its objective is at least the optimum. Inexact kernel values leave
   equalities in doubt. But if their rows' Gram matrix exceeds σI, a move no longer than their
   total miss over √σ meets them exactly. Every other claim then allows for such a move.
3. The Lagrangian is its least value plus at least ½r‖w − ŵ‖², with ŵ the multipliers' own w. So
   ½r‖w* − ŵ‖² is at most the gap.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpq_mat

from svmqp.analysis.proof.checker import ZERO, around, fraction, root
from svmqp.analysis.proof.definite import is_semidefinite
from svmqp.analysis.proof.gram import Gram, is_rational, over_one_denominator
from svmqp.analysis.proof.numbers import Rational, Rationals, exact, rational, require
from svmqp.analysis.proof.records import Bounds, digits, rationals
from svmqp.analysis.proof.statement import Constraint, Statement
from svmqp.core.arrays import Ints, Sparse
from svmqp.program.form import Form, Part

#: The precision of kernel values that are not rational.
BITS = 768


class ExactMatrix:
    """A sparse matrix of rationals."""

    def __init__(self, M: Sparse) -> None:
        self.floats = sp.coo_array(M)
        self.entries = exact(self.floats.data.tolist())

    def dot(self, x: Rationals, *, absolute: bool = False) -> Rationals:
        entries = abs(self.entries) if absolute else self.entries
        return _sums(self.floats.row, entries * x[self.floats.col], self.floats.shape[0])

    def tdot(self, x: Rationals) -> Rationals:
        return _sums(self.floats.col, self.entries * x[self.floats.row], self.floats.shape[1])


def _sums(places: Ints, terms: Rationals, size: int) -> Rationals:
    sums = np.full(size, ZERO, dtype=object)
    np.add.at(sums, places, terms)
    return sums


def dense_block(M: Sparse) -> Any:
    return fmpq_mat(*M.shape, exact(M.toarray().ravel().tolist()).tolist())


class ExactPart:
    """One function, with its kernel matrix."""

    def __init__(self, part: Part) -> None:
        self.part, self.S, self.g, self.r = (
            part,
            ExactMatrix(part.S),
            exact(part.g),
            rational(part.r),
        )
        # K must be positive semidefinite on every row, as for a problem with no intercept.
        rows = [Constraint(row, 1, ZERO, fmpq(1), 0) for row in range(part.X.shape[0])]
        bits = 0 if is_rational(part.kernel) else BITS
        self.gram = Gram(part.X, part.kernel, Statement(rows, "hard", [], None, ZERO), bits)

    def coef(self, alpha: Rationals) -> Rationals:
        return (self.S.tdot(alpha) - self.g) / self.r

    def evaluate(self, u: Rationals) -> tuple[Rationals, Rationals, Rational]:
        """w(X), a bound on the error in each value, and an upper bound on ‖w‖²."""
        columns = u.reshape(-1, self.part.outputs).T
        values = np.array([self.gram.times(list(column)) for column in columns]).T.ravel()
        noise = np.tile(self.gram.error * abs(columns).sum(axis=1), self.gram.n)
        return values, noise, u @ values + abs(u) @ noise

    def products(self, rows: Ints) -> Any:
        """S K Sᵀ on some rows, with K as it was computed."""
        total = fmpq_mat(len(rows), len(rows))
        for k in range(self.part.outputs):
            S = self.part.S[rows][:, k :: self.part.outputs]
            if (used := np.unique(S.indices)).size:
                K = fmpq_mat(self.gram.block(used.tolist()).tolist()) / self.gram.denominator
                left = dense_block(S[:, used])
                total += left * K * left.transpose()
        return total


class ExactForm:
    """A form's floats, taken as exact numbers."""

    def __init__(self, form: Form) -> None:
        self.form, self.parts, self.E = (
            form,
            [ExactPart(p) for p in form.parts],
            ExactMatrix(form.E),
        )
        self.R, self.c, self.t = exact(form.curvature), exact(form.c), exact(form.t)
        self.constant = rational(form.constant)

    def room(self, z: Rationals, values: Iterable[Rationals]) -> Rationals:
        functions = (part.S.dot(f) for part, f in zip(self.parts, values, strict=True))
        return sum(functions, self.E.dot(z) - self.t)


@dataclass(frozen=True)
class Evidence:
    """All in fractions, and flat. ``u`` has one array for each function."""

    alpha: tuple[Fraction, ...]
    z: tuple[Fraction, ...]
    u: tuple[tuple[Fraction, ...], ...]
    sigma: Fraction


def conclude(program: ExactForm, evidence: Evidence) -> dict[str, Any]:
    """Every claim of a :class:`ProgramProof`. Raises if the evidence proves nothing."""
    sizes = [len(program.t), len(program.c), *(len(part.g) for part in program.parts)]
    given = [evidence.alpha, evidence.z, *evidence.u]
    require(list(map(len, given)) == sizes, "its evidence does not fit the program")
    alpha, z, *u = (np.array(rationals(numbers), dtype=object) for numbers in given)
    lower = _lower_bound(program, alpha)
    upper = _upper_bound(program, z, u, rationals((evidence.sigma,))[0])
    w_error = max((root(2 * (upper - lower) / part.r) for part in program.parts), default=ZERO)
    objective = around((lower + upper) / 2, (upper - lower) / 2)
    return {"objective": objective, "w_error": fraction(w_error)}


def _lower_bound(program: ExactForm, alpha: Rationals) -> Rational:
    """Step 1."""
    form, least = program.form, program.constant + program.t @ alpha
    require(all(a >= 0 for a in alpha[~form.equal]), "a multiplier is negative")
    forces = program.E.tdot(alpha) - program.c
    for force, R, nonneg in zip(forces, program.R, form.nonneg, strict=True):
        force = max(force, ZERO) if nonneg else force
        require(R or not force, "the multipliers do not meet the dual's constraints")
        least -= force**2 / (2 * R) if R else ZERO
    return least - sum(part.r * part.evaluate(part.coef(alpha))[2] / 2 for part in program.parts)


def _upper_bound(program: ExactForm, z: Rationals, u: list[Rationals], sigma: Rational) -> Rational:
    """Step 2."""
    form, parts = program.form, program.parts
    found = [part.evaluate(coef) for part, coef in zip(parts, u, strict=True)]
    room = program.room(z, (values for values, _, _ in found))
    blur = sum((p.S.dot(f[1], absolute=True) for p, f in zip(parts, found, strict=True)), 0 * room)
    miss = sum((abs(room) + blur)[form.equal])
    if miss:
        require(sigma > 0 and _exceeds(program, sigma), "its equalities are too nearly dependent")
    move = miss / _root_from_below(sigma) if miss else ZERO

    # Only the entries of z that stand in an equality move.
    z_move = np.where(abs(form.E[form.equal]).sum(axis=0) > 0, move, ZERO)
    blur = blur + program.E.dot(z_move, absolute=True)
    value = program.constant + program.c @ z + abs(program.c) @ z_move
    value += program.R @ (abs(z) + z_move) ** 2 / fmpq(2)
    for part, (values, noise, square) in zip(parts, found, strict=True):
        f_move = np.full(len(values), move * root(part.gram.reach_squared), dtype=object)
        blur = blur + part.S.dot(f_move, absolute=True)
        value += part.g @ values + abs(part.g) @ (noise + f_move)
        value += part.r * (square + 2 * move * root(square) + move**2) / 2
    require(all(x >= 0 for x in (z - z_move)[form.nonneg]), "a variable is negative")
    require(all(x >= 0 for x in (room - blur)[~form.equal]), "the point breaks a constraint")
    return value


def _root_from_below(x: Rational) -> Rational:
    return x / root(x)


def _exceeds(program: ExactForm, sigma: Rational) -> bool:
    """Whether the equalities' true Σ S K Sᵀ + EEᵀ exceeds σI."""
    rows = np.flatnonzero(program.form.equal)
    E = program.form.E[rows]
    E = dense_block(E[:, np.unique(E.indices)])
    H = sum((part.products(rows) for part in program.parts), E * E.transpose())
    # An error of η in each entry of K changes vᵀSKSᵀv by at most η (Σ abs(S))² vᵀv.
    doubt = sum(part.gram.error * abs(part.S.entries).sum() ** 2 for part in program.parts)
    for k in range(len(rows)):
        H[k, k] -= sigma + doubt
    return is_semidefinite(over_one_denominator(H.entries())[0].reshape(len(rows), -1))


@dataclass(frozen=True, eq=False, repr=False)
class ProgramProof:
    """Bounds on the optimum of a declared program, with all rounding included.

    It takes as exact the rows, and the coefficients as float64 arithmetic gave them while the
    program was written.

    Attributes
    ----------
    objective : pair of Fraction
        The optimal value lies between them.
    w_error : Fraction
        For each function whose norm is in the objective, at least the distance in feature space
        from the w of ``multipliers`` to the optimal one.
    """

    form: Form
    evidence: Evidence
    objective: Bounds
    w_error: Fraction

    @property
    def multipliers(self) -> Mapping[str, tuple[Fraction, ...]]:
        """Each constraint's, flattened."""
        return {name: self.evidence.alpha[b.span] for name, b in self.form.constraints.items()}

    def check(self) -> None:
        """Derive the claims again from the evidence, and raise ``ProofError`` if any differs."""
        for name, value in conclude(ExactForm(self.form), self.evidence).items():
            require(getattr(self, name) == value, f"{name} is not what the evidence gives")

    def __repr__(self) -> str:
        low, high = self.objective
        width = "exactly" if low == high else f"to {digits(low, high)} digits"
        return f"<Proof for a program: objective {float(low):.10g}, {width}>"
