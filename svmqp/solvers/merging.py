"""Merge the variables of repeated rows, which only make a problem larger and degenerate."""

from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import Floats, Ints
from svmqp.core.canonical import Box, Canonical


@dataclass(frozen=True, eq=False)
class Merger:
    """``merged`` has one variable for each set of interchangeable ones in ``whole``."""

    whole: Canonical
    merged: Canonical
    #: Each variable's place in ``merged``.
    place: Ints | None = None

    def merge(self, v: Floats) -> Floats:
        if self.place is None:
            return v
        return self.merged.box.clip(np.bincount(self.place, v).astype(np.float64, copy=False))

    def split(self, v: Floats) -> Floats:
        """Share out each merged variable by weight. A bound is met by every sharer exactly."""
        if self.place is None:
            return v
        box, weights = self.whole.box, _weights(self.whole.box)
        shares = v[self.place] * (weights / np.bincount(self.place, weights)[self.place])
        capped = (v == self.merged.box.lo + self.merged.box.hi)[self.place]
        return np.where(capped, box.lo + box.hi, box.clip(shares))


def merge_duplicates(problem: Canonical) -> Merger:
    box, duplicates = problem.box, problem.space.duplicates
    if duplicates is None:
        return Merger(problem, problem)
    rows = duplicates[problem.rows]
    keys = np.array([box.t, box.hi > 0, rows])
    repeated = np.flatnonzero(np.bincount(rows)[rows] > 1)
    order = repeated[np.lexsort(keys[:, repeated])]
    starts = np.flatnonzero(np.diff(keys[:, order], prepend=np.inf).any(axis=0))
    leader = np.arange(len(box))
    leader[order] = np.repeat(order[starts], np.diff(starts, append=len(order)))
    leads = leader == np.arange(len(box))
    place = (np.cumsum(leads) - 1)[leader]
    lo, hi = (np.bincount(place, ends).astype(np.float64) for ends in (box.lo, box.hi))
    D = 1 / np.bincount(place, 1 / box.D) if box.D.any() else box.D[leads]
    merged = Box(box.t[leads], D, lo, hi, box.group[leads], box.totals)
    return Merger(problem, Canonical(problem.space, merged, problem.rows[leads]), place)


def _weights(box: Box) -> Floats:
    if box.D.any():
        return 1 / box.D
    return np.where(np.isfinite(box.cap), box.cap, 1.0)
