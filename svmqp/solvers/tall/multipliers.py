"""The set in which slack variables confine the multipliers, and the projection on it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Bools, Columns, Floats, Ints, Sparse, csr_parts
from svmqp.core.jit import jit


class Projected(NamedTuple):
    alpha: Floats
    #: The groups whose sum is at its cap.
    full: Bools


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

    def face(self, at: Projected) -> tuple[Ints, Sparse]:
        """The multipliers that follow the point, and those of them that must keep their sums.

        The projection's derivative is the identity on the first, less the mean of each row of
        the second.
        """
        free = (at.alpha > self.lo) & (at.alpha < self.hi)
        counts = np.where(at.full, self.groups @ free, 0)
        free[self.groups[counts == 1].indices] = False
        tied = sp.csr_array(self.groups[counts > 1] * free)
        tied.eliminate_zeros()
        return np.flatnonzero(free), tied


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
