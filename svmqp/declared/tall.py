"""Take the slack variables out of a linear program, solve for the rest, and put them back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import EPS, Bools, Floats, Ints, Matrix, Sparse
from svmqp.declared.lowering import Lowered
from svmqp.program.form import Answer
from svmqp.solvers.tall import descent, newton
from svmqp.solvers.tall.design import Design, Lifted
from svmqp.solvers.tall.multipliers import Multipliers, Projected
from svmqp.solvers.tall.problem import Tall


class Slacks(NamedTuple):
    """Entries of z, each with one coefficient in all of its rows."""

    columns: Ints
    #: For each, a 1 in those rows.
    rows: Sparse
    coef: Floats


def by_newton(lowered: Lowered, features: Sequence[Matrix]) -> Answer:
    return _solved(lowered, features, _slacks(lowered, _is_shared(lowered)), newton.solve)


def by_descent(lowered: Lowered, features: Sequence[Matrix]) -> Answer:
    """It keeps a shared slack as a variable, unless that is free of charge."""
    idle = _slacks(lowered, _is_shared(lowered) & (lowered.form.c == 0))
    return _solved(lowered, features, idle, descent.solve)


def _solved(
    lowered: Lowered,
    features: Sequence[Matrix],
    shared: Slacks,
    solve: Callable[[Tall], tuple[Floats, Projected]],
) -> Answer:
    form, squared = lowered.form, _slacks(lowered, _is_squared(lowered))
    gives = squared.coef / form.curvature[squared.columns]  # the slack for a multiplier of 1
    priced = lowered.slacks[lowered.bounds.entry != 0]
    kept = np.setdiff1d(np.arange(len(form.c)), np.r_[squared.columns, shared.columns, priced])
    pairs = list(zip(form.parts, features, strict=True))
    A = Design([Lifted(part.S, X, part.outputs) for part, X in pairs], form.E[:, kept])
    prices = (X.T @ part.g.reshape(-1, part.outputs) for part, X in pairs)
    caps = form.c[shared.columns] / shared.coef
    hi = np.where((caps == 0) @ shared.rows, 0.0, lowered.bounds.hi)
    problem = Tall(
        A,
        P=np.append(np.repeat([part.r for part in form.parts], A.widths), form.curvature[kept]),
        c=np.concatenate([*map(np.ravel, prices), form.c[kept]]),
        t=form.t,
        nonneg=np.append(np.zeros(sum(A.widths), dtype=bool), form.nonneg[kept]),
        allowed=Multipliers(lowered.lo, hi, shared.rows, caps),
        softness=(squared.coef * gives) @ squared.rows,
    )
    x, (alpha, full) = solve(problem)

    z, room = np.zeros(len(form.c)), problem.room(x, alpha)
    room[np.abs(room) <= 16 * EPS * np.abs(form.t)] = 0.0
    normals, z[kept] = A.split(x)
    z[squared.columns] = gives * (squared.rows @ alpha)
    z[lowered.slacks] += lowered.bounds.multipliers(alpha, room)
    worst = (shared.rows * np.maximum(-room, 0.0)).max(axis=1).toarray()
    z[shared.columns] = (full | (caps == 0)) * worst / shared.coef
    return Answer(lowered.on_bounds(z, alpha), alpha, tuple(normals))


def _slacks(lowered: Lowered, chosen: Bools) -> Slacks:
    rows = lowered.columns[chosen]
    ones = sp.csr_array((np.ones(rows.nnz), rows.indices, rows.indptr), rows.shape)
    return Slacks(np.flatnonzero(chosen), ones, rows.data[rows.indptr[:-1]])


def _is_squared(lowered: Lowered) -> Bools:
    """In one row, with its square as its only price. Its sign, if it has one, never binds."""
    lone = np.diff(lowered.columns.indptr) == 1
    return np.asarray(lone & lowered.dual.curved & ~lowered.dual.with_mu & (lowered.form.c == 0))


def _is_shared(lowered: Lowered) -> Bools:
    """The only slack of several rows, as Crammer and Singer's ξ is."""
    form, M = lowered.form, lowered.columns
    hard = (lowered.lo == 0) & np.isinf(lowered.bounds.hi)
    hard[M[_is_squared(lowered)].indices] = False
    lengths = np.diff(M.indptr)
    owner = np.repeat(np.arange(len(lengths)), lengths)
    fits = hard[M.indices] & (M.data > 0) & (M.data == M.data[M.indptr[owner]])
    chosen = form.nonneg & ~lowered.dual.curved & (form.c >= 0) & (lengths > 1)
    chosen[owner[~fits]] = False
    claims = np.bincount(M.indices, chosen[owner], len(hard))
    chosen[owner[claims[M.indices] > 1]] = False
    return np.asarray(chosen)
