"""The variables that the finish works on, and what every way of solving a face shares."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import EPS, Bools, Floats, Ints
from svmqp.core.canonical import Box
from svmqp.core.extended import exact_parts
from svmqp.core.space import Space

#: A residual within this many units of rounding in its terms is zero.
NOISE = 8 * EPS
#: Inner products serve while their rounding stays below this share of the decision values.
GRAM_ROUNDING = 2e-12


@dataclass(frozen=True, eq=False)
class Block:
    """The variables near the margin, with all the others held at their bounds."""

    box: Box
    #: One row per variable.
    space: Space
    start: Floats
    #: Ku on these rows at ``start``, the held variables' part included.
    values: Floats
    #: The held variables' Σ vᵢφ(xᵢ) in double-double, where features are explicit.
    held: Floats | None
    #: Per equality, floats whose exact sum is what these variables must sum to.
    totals: list[list[float]]
    #: The size of the decision values.
    unit: float

    def missing(self, v: Floats) -> Floats:
        """What each equality lacks, without rounding in the sum."""
        pairs = zip(self.totals, self.box.spans, strict=True)
        return np.array([math.fsum(parts + exact_parts(-v[span])) for parts, span in pairs])


@dataclass(frozen=True, eq=False)
class Ray:
    """A direction that keeps the equalities and barely changes f. The new variable rises by 1."""

    direction: Floats
    curvature: float


def relative_residual(
    box: Box, v: Floats, values: Floats, references: Ints
) -> tuple[Floats, Floats]:
    """t − f − Dv when b puts the references on the margin, and the size of its part from t.

    Subtracting t's first keeps the digits of a tiny Ku, which alone rank the rows at a tiny C.
    """
    pulled = values + box.D * v
    gaps = box.t - box.spread(box.t[references])
    return gaps - (pulled - box.spread(pulled[references])), np.abs(gaps) + np.abs(pulled)


class Face(ABC):
    """The linear KKT system of the basic variables.

    Each equality has one basic variable as its *reference*, the dependent variable of a reduced
    gradient. It absorbs what the other basic ones, the *members*, do to the sum. A reference may
    rest on a bound if nothing is free.
    """

    #: How often many variables may be exchanged at once before that is given up.
    max_exchanges = 40
    #: w at the last Newton point, where it is an unknown of its own.
    w: Floats | None = None
    #: The relative change in f at the last refinement of that point. Far from the optimum a
    #: rough point will do; the final one must have settled.
    drift = 0.0
    #: Whether that point was left unfinished, because the face looked wrong.
    interrupted = False

    def __init__(self, block: Block, v: Floats, free: Bools) -> None:
        self.block, self.box = block, block.box
        self.room = np.where(free, np.maximum(self.box.room(v), 0.0), -1.0)
        self.references = np.array(
            [self._reference(span, v) for span in self.box.spans], dtype=np.intp
        )
        candidates = free.copy()
        candidates[self.references] = False
        self.members = np.flatnonzero(candidates)
        self.factor()

    def _reference(self, span: slice, v: Floats) -> int:
        if self.room[span].max() >= 0:
            return int(span.start + np.argmax(self.room[span]))
        r = (self.box.t - self.block.values)[span]
        rising = v[span] < self.box.hi[span]
        return int(span.start + np.argmax(np.where(rising, r, -np.inf) if rising.any() else -r))

    @property
    def basic(self) -> Ints:
        return np.concatenate([self.members, self.references])

    def expand(self, steps: Floats, missing: Floats | None = None) -> Floats:
        """The members' steps as a step in all variables, balanced by the references."""
        dv = np.zeros(len(self.box))
        dv[self.members] = steps
        dv[self.references] = (0.0 if missing is None else missing) - self.box.sums(dv)
        return dv

    @abstractmethod
    def factor(self) -> None:
        """Factorise the system, dropping members that depend on the others."""

    @abstractmethod
    def newton(self, v: Floats) -> Floats:
        """The step in the basic variables that puts them all on the margin, bounds aside."""

    def state(self, v: Floats) -> tuple[Floats, Floats]:
        """Ku at the last Newton point v, and the size of its terms."""
        block = self.block
        moved = np.maximum(np.abs(v), np.abs(block.start))
        return block.values + block.space.dot(v - block.start), block.space.terms(moved, None)

    def residual(self, v: Floats) -> tuple[Floats, Floats]:
        """t − f − Dv at the last Newton point v, and the rounding error that it may hold."""
        values, terms = self.state(v)
        r, sizes = relative_residual(self.box, v, values, self.references)
        terms = terms + sizes
        return r, NOISE * (terms + self.box.spread(terms[self.references]))


class PivotingFace(Face):
    """A face that one variable at a time can enter or leave."""

    @abstractmethod
    def add(self, j: int) -> Ray | None:
        """Make j a member, or return the ray along which it depends on the basic variables."""

    @abstractmethod
    def drop(self, position: int) -> None:
        """Remove the member at this position."""

    def remove(self, i: int, v: Floats, successor: int | None = None) -> None:
        """Remove a basic variable. A reference with no member is followed by ``successor``."""
        if i not in self.references:
            self.drop(int(np.argmax(self.members == i)))
            return
        group = self.box.group[i]
        peers = self.members[self.box.group[self.members] == group]
        self.room = self.box.room(v)
        if peers.size:
            self.references[group] = peers[np.argmax(self.room[peers])]
            self.members = self.members[self.members != self.references[group]]
        elif successor is not None:
            self.references[group] = successor
        self.factor()

    def preference(self) -> Floats:
        """Weights that make a factorisation keep, of dependent members, those with most room."""
        room = self.room[self.members]
        return np.clip(room / (room.max(initial=0.0) or 1.0), 0.05, 1.0)
