"""Sums over the kernel. Each is made afresh from X, and none reads or fills a cache."""

import numpy as np

from svmqp.core.arrays import EPS, Floats, Ints, exact_shift, norm, shifted, squared_norms
from svmqp.core.space import Space
from svmqp.formulations.base import Problem
from svmqp.kernels.functions import Linear, Precomputed, is_positive_by_construction
from svmqp.kernels.tiling import Tiling


def kernel_values(problem: Problem, space: Space, u: Floats) -> Floats:
    """Ku with the kernel as stated."""
    if type(problem.kernel) is Linear:
        return np.asarray(problem.X @ normal_of(problem, u))
    if type(problem.kernel) is Precomputed:
        return np.asarray(problem.X @ u)
    if not (support := np.flatnonzero(u)).size:
        return np.zeros(problem.n)
    # A space's kernel keeps more digits, and differs by a constant. The least row rounds least.
    values, least = space.expansion(u, None)(problem.X), np.argmin(space.reach, keepdims=True)
    stated = kernel_block(problem, least, support) @ u[support]
    return np.asarray(values + (stated - values[least]))


def kernel_terms(problem: Problem, space: Space, u: Floats) -> Floats:
    """Per row, the size of the terms of Ku."""
    X, support = problem.X, np.flatnonzero(u)
    if type(problem.kernel) is Linear:
        return np.asarray(np.sqrt(squared_norms(X)) * norm(space.reach * u))
    if is_positive_by_construction(problem.kernel) or not support.size:
        return space.terms(u, None)
    # Such a kernel has no bound but its largest values, which a far row would set for all rows.
    if type(problem.kernel) is Precomputed:
        return np.asarray(np.sqrt(np.einsum("ij,ij,j->i", X, X, u**2)))
    squares = Tiling(problem.kernel).tiles(X[support], X).then(np.square, 0)
    return np.asarray(np.sqrt(squares.apply(u[support] ** 2)))


def kernel_block(problem: Problem, rows: Ints, cols: Ints) -> Floats:
    """K[rows][:, cols], with the kernel exactly as it is stated."""
    if type(problem.kernel) is Precomputed:
        return np.asarray(problem.X[np.ix_(rows, cols)])
    return Tiling(problem.kernel).block(problem.X[rows], problem.X[cols])


def normal_of(problem: Problem, u: Floats, size: float | None = None) -> Floats:
    """w = Σ uᵢxᵢ. A Σu that is only the rounding of multipliers of this total size counts as 0."""
    shift, total = exact_shift(problem.X), float(u.sum())
    size = float(np.abs(u).sum()) if size is None else size
    if problem.movable and abs(total) <= 4 * EPS * size:
        total = 0.0
    return np.asarray(u @ shifted(problem.X, shift) + total * shift)


def spread_over(rows: Ints, most: int) -> Ints:
    """At most this many of the rows, evenly spaced."""
    return rows[:: -(-len(rows) // most) or 1]
