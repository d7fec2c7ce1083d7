"""Take the slack variables out of a linear program, and solve for the rest by Newton's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import EPS, Bools, Floats, Ints, Matrix, Sparse
from svmqp.declared.lowering import Lowered
from svmqp.program.form import Answer
from svmqp.solvers.tall import newton
from svmqp.solvers.tall.design import Design
from svmqp.solvers.tall.multipliers import Multipliers

#: The most unknowns that are in every Newton system: those of each w, and the free variables.
MAX_UNKNOWNS = 1200


class Slacks(NamedTuple):
    """Entries of z, each with one coefficient in all of its rows."""

    columns: Ints
    rows: Sparse
    coef: Floats


def by_newton(lowered: Lowered, features: Sequence[Matrix]) -> Answer | None:
    """The optimum, or None if too many unknowns are left for that method."""
    form = lowered.form
    squared = _squared_slacks(lowered)
    softness = (squared.coef**2 / form.curvature[squared.columns]) @ squared.rows
    shared = _shared_slacks(lowered, plain=(lowered.lo == 0) & (softness == 0))
    priced = lowered.slacks[lowered.bounds.entry != 0]
    kept = np.setdiff1d(np.arange(len(form.c)), np.r_[squared.columns, shared.columns, priced])
    A = Design(form.parts, features, form.E[:, kept])
    if sum(A.widths) + np.count_nonzero(~form.nonneg[kept]) > MAX_UNKNOWNS:
        return None

    caps = form.c[shared.columns] / shared.coef
    prices = (X.T @ part.g.reshape(-1, part.outputs) for part, X in A.pairs)
    problem = newton.Tall(
        A,
        P=np.append(np.repeat([part.r for part in form.parts], A.widths), form.curvature[kept]),
        c=np.concatenate([*map(np.ravel, prices), form.c[kept]]),
        t=form.t,
        nonneg=np.append(np.zeros(sum(A.widths), dtype=bool), form.nonneg[kept]),
        allowed=Multipliers(lowered.lo, lowered.bounds.hi, shared.rows, caps),
        softness=softness,
    )
    x, (alpha, full) = newton.solve(problem)

    z, (normals, own) = np.zeros(len(form.c)), A.split(x)
    z[kept], values = own, A.dot(x)
    z[squared.columns] = squared.coef * (squared.rows @ alpha) / form.curvature[squared.columns]
    room = values + softness * alpha - form.t
    room[np.abs(room) <= 16 * EPS * np.abs(values)] = 0.0
    z[lowered.slacks] += lowered.bounds.multipliers(alpha, room)
    z[shared.columns] = full * (shared.rows * np.maximum(-room, 0.0)).max(axis=1).toarray()
    z[shared.columns] /= shared.coef
    return Answer(lowered.on_bounds(z, alpha), alpha, tuple(normals))


def _slacks(lowered: Lowered, chosen: Bools) -> Slacks:
    rows = lowered.columns[chosen]
    ones = sp.csr_array((np.ones(rows.nnz), rows.indices, rows.indptr), rows.shape)
    return Slacks(np.flatnonzero(chosen), ones, rows.data[rows.indptr[:-1]])


def _squared_slacks(lowered: Lowered) -> Slacks:
    """Those in one row, whose only price is their square. Their sign, if any, never binds."""
    lone = np.diff(lowered.columns.indptr) == 1
    return _slacks(
        lowered, lone & lowered.dual.curved & ~lowered.dual.with_mu & ~(lowered.form.c != 0)
    )


def _shared_slacks(lowered: Lowered, plain: Bools) -> Slacks:
    """Those that have several rows to themselves, as Crammer and Singer's ξ has."""
    form, M = lowered.form, lowered.columns
    lengths = np.diff(M.indptr)
    owner = np.repeat(np.arange(len(lengths)), lengths)
    fits = plain[M.indices] & np.isinf(lowered.bounds.hi)[M.indices]
    fits &= (M.data > 0) & (M.data == M.data[M.indptr[owner]])
    chosen = form.nonneg & ~lowered.dual.curved & (form.c >= 0) & (lengths > 1)
    chosen[owner[~fits]] = False
    claims = np.bincount(M.indices, chosen[owner], len(plain))
    chosen[owner[claims[M.indices] > 1]] = False
    return _slacks(lowered, chosen)
