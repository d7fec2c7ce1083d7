"""Sums over the kernel. Each is made afresh from X, and none reads or fills a cache."""

import math

import numpy as np

from svmqp.core.arrays import EPS, Floats, Ints, column_offsets, norm, shifted, squared_norms
from svmqp.core.extended import exact_parts
from svmqp.core.space import Space
from svmqp.formulations.base import Problem
from svmqp.kernels.evaluators import FormulaEvaluator
from svmqp.kernels.functions import Linear, is_positive_by_construction


def kernel_values(problem: Problem, space: Space, u: Floats) -> Floats:
    """Ku with the kernel as stated, and with the shift that a rounded one needs."""
    if type(problem.kernel) is Linear:
        return np.asarray(problem.X @ normal_of(problem, u))
    evaluator, values = space.evaluator, space.evaluator(u, None).values
    if isinstance(evaluator, FormulaEvaluator):  # it may add a constant, to keep more digits
        return values - evaluator.tiling.constant * math.fsum(exact_parts(u))
    return values


def kernel_terms(problem: Problem, space: Space, u: Floats) -> Floats:
    """Per row, the size of the terms of Ku."""
    if type(problem.kernel) is Linear:
        return np.asarray(np.sqrt(squared_norms(problem.X)) * norm(space.reach * u))
    if is_positive_by_construction(problem.kernel):
        return space.terms(u, None)
    return space.evaluator(u, None).terms


def normal_of(problem: Problem, u: Floats, size: float | None = None) -> Floats:
    """w = Σ uᵢxᵢ. A Σu that is only the rounding of multipliers of this total size counts as 0."""
    shift, total = column_offsets(problem.X), float(u.sum())
    size = float(np.abs(u).sum()) if size is None else size
    if problem.margins.movable and abs(total) <= 4 * EPS * size:
        total = 0.0
    return np.asarray(u @ shifted(problem.X, shift) + total * shift)


def spread_over(rows: Ints, most: int) -> Ints:
    """At most this many of the rows, evenly spaced."""
    return rows[:: -(-len(rows) // most) or 1]
