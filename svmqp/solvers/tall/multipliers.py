"""The set in which slack variables confine the multipliers, and the projection on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Bools, Columns, Floats, Ints, Sparse, csr_parts
from svmqp.core.jit import jit


class Projected(NamedTuple):
    alpha: Floats
    #: The groups whose sum is at its cap.
    full: Bools


class Jacobian(NamedTuple):
    """The multipliers that follow the projected point. On them its derivative is I − TᵀT."""

    free: Ints
    #: T, with a row for each full group that has several of them: they keep their sum.
    tied: Sparse


@dataclass(frozen=True, eq=False)
class Multipliers:
    """lo ≤ α ≤ hi, and a cap on the sum of each group.

    The groups are disjoint, and their members have the bounds 0 and ∞.
    """

    lo: Floats
    hi: Floats
    #: A row of ones for each group.
    groups: Sparse
    caps: Floats

    def project(self, point: Floats) -> Projected:
        alpha, shifts = np.minimum(np.maximum(point, self.lo), self.hi), np.zeros(len(self.caps))
        if len(self.caps):
            _cap_groups(alpha, shifts, self.caps, *csr_parts(self.groups)[1:])
        return Projected(alpha, shifts > 0)

    def around(self, chosen: Bools) -> tuple[Ints, Multipliers]:
        """The chosen multipliers with the rest of their groups, and the set of those alone."""
        touched, chosen = self.groups @ chosen > 0, chosen.copy()
        groups = self.groups[touched]
        chosen[groups.indices] = True
        rows = np.flatnonzero(chosen)
        return rows, Multipliers(self.lo[rows], self.hi[rows], groups[:, rows], self.caps[touched])

    def jacobian(self, at: Projected) -> Jacobian:
        rows = np.flatnonzero((at.alpha > self.lo) & (at.alpha < self.hi))
        if not at.full.any():
            return Jacobian(rows, sp.csr_array((0, len(rows))))
        members = self._memberships[rows]
        counts = np.bincount(members.indices, minlength=len(self.caps)) * at.full
        moving, tied = members @ (counts == 1) == 0, counts > 1
        T = sp.diags_array(counts[tied] ** -0.5) @ members[moving].T.tocsr()[tied]
        return Jacobian(rows[moving], T)

    @cached_property
    def _memberships(self) -> Sparse:
        return sp.csr_array(self.groups.T)


@jit("Vout Vout V J I")
def _cap_groups(
    alpha: Floats, shifts: Floats, caps: Floats, members: Columns, starts: Ints
) -> None:
    """Lower each group that exceeds its cap by one shift, but none below 0 (Michelot, 1986)."""
    for g in range(len(caps)):
        own, shift, before = members[starts[g] : starts[g + 1]], 0.0, -1
        while True:
            total, count = 0.0, 0
            for j in own:
                if alpha[j] > shift:
                    total, count = total + alpha[j], count + 1
            if count == before or count == 0 or total <= caps[g]:
                break
            shift, before = max((total - caps[g]) / count, shift), count
        if shift > 0:
            shifts[g] = shift
            for j in own:
                kept = caps[g] if count == 1 else alpha[j] - shift
                alpha[j] = kept if alpha[j] > shift else 0.0
