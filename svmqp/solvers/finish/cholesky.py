"""Solve a face from inner products, with a Cholesky factor that is updated at each pivot."""

import numpy as np
from scipy.linalg import blas

from svmqp.core.arrays import EPS, TINY, Floats, Ints
from svmqp.kernels.features import Features
from svmqp.solvers.finish.face import PivotingFace, Ray, relative_residual
from svmqp.solvers.normal_equations import cholesky, cholesky_solve
from svmqp.solvers.spaces.gram import pivoted_cholesky
from svmqp.solvers.updating import vacate

#: A first factorisation leaves out pivots below this share of their terms. They can enter later.
SAFE_PIVOT = 1e-11
#: With d features at most d members are independent, so only this many times d are tried.
CANDIDATES = 6
#: Room in the factor for this many more members.
SPARE = 16


class CholeskyFace(PivotingFace):
    """L factors H, the inner products of φ(member) − φ(its anchor), with D on the diagonal.

    Members hold the rows ``slots`` of L. Its other rows are the identity's, so that members
    come and go without a copy.
    """

    def _products(self, rows: Ints, cols: Ints) -> Floats:
        """Those rows of H, which must be the last of the columns."""
        box, space, anchors = self.box, self.block.space, self.anchors
        H = space.block(rows, cols)
        if len(anchors):
            own = space.block(anchors, np.concatenate([rows, cols, anchors]))
            corner = own[:, -len(anchors) :] + np.diag(box.D[anchors])
            across = own[:, len(rows) : -len(anchors)] - corner[:, box.group[cols]]
            down = own[:, : len(rows)]
            # H −= [each row's anchor against the columns] + [the rows against each column's].
            groups = np.arange(len(anchors))[:, None]
            left = np.concatenate([box.group[rows] == groups, down])
            right = np.concatenate([across, box.group[cols] == groups])
            H = blas.dgemm(-1.0, right.T, left.T, 1.0, H.T, trans_b=1, overwrite_c=1).T
        if box.D.any():
            H[np.arange(-len(rows), 0), np.arange(-len(rows), 0)] += box.D[rows]
        return H

    def _sizes(self, indices: Ints) -> Floats:
        """The size of the terms in each diagonal entry of H."""
        sizes = self.block.space.reach**2 + self.box.D
        return (sizes + self.box.spread(sizes[self.anchors]))[indices] + TINY

    def factor(self) -> None:
        space = self.block.space
        rank = space.d if isinstance(space, Features) and not self.box.D.any() else len(self.box)
        if len(self.members) > CANDIDATES * rank:
            order = np.argsort(-self.room[self.members], kind="stable")
            self.members = self.members[order[: CANDIDATES * rank]]
        members, k = self.members, len(self.members)
        self.L, self.slots, sizes = np.eye(0), np.arange(k), self._sizes(members)
        if 0 < k <= rank:
            padded = np.concatenate([members, members[:1].repeat(SPARE)])
            H = self._products(padded, padded)
            H[k:], H[:, k:] = 0.0, 0.0
            H[k:, k:] = np.eye(SPARE)
            L = cholesky(H)
            if L is not None and (L.diagonal()[:k] ** 2 >= SAFE_PIVOT * sizes).all():
                self.L = L
                return
        if k:
            H, scale = self._products(members, members), self.preference() / np.sqrt(sizes)
            H *= scale
            H *= scale[:, None]
            L, order = pivoted_cholesky(H, SAFE_PIVOT)
            kept = order[: L.shape[1]]
            self.members = members[kept]
            self._adopt(L[: len(kept)] / scale[kept, None])

    def _adopt(self, L: Floats) -> None:
        self.L, self.slots = np.eye(len(L) + SPARE, order="F"), np.arange(len(L))
        self.L[: len(L), : len(L)] = L

    def _placed(self, values: Floats) -> Floats:
        padded = np.zeros(len(self.L))
        padded[self.slots] = values
        return padded

    def newton(self, v: Floats) -> Floats:
        block = self.block
        missing = block.missing(v)
        balanced = v.copy()
        balanced[self.anchors] += missing
        values = block.values + block.space.dot(balanced - block.start)
        r = relative_residual(self.box, balanced, values, self.anchors)[0]
        return self.expand(
            cholesky_solve(self.L, self._placed(r[self.members]))[self.slots], missing
        )

    def add(self, j: int) -> Ray | None:
        k, grown = len(self.members), np.append(self.members, j)
        if self.slots.max(initial=-1) + 1 == len(self.L):
            self._adopt(self.L.T[self.slots][:, self.slots].T)
        column = self._products(grown[k:], grown)[0]
        row = blas.dtrsv(self.L, self._placed(column[:k]), lower=1)
        weights = blas.dtrsv(self.L, row, lower=1, trans=1)[self.slots]
        curvature = float(column[k] - row @ row)
        steps = np.append(-weights, 1.0)
        members, self.members = self.members, grown
        if curvature <= 32 * EPS * (self._sizes(grown) @ steps**2):
            direction = self.expand(steps)
            self.members = members
            return Ray(direction, curvature)
        slot = self.slots.max(initial=-1) + 1
        self.L[slot, :slot], self.L[slot, slot] = row[:slot], np.sqrt(curvature)
        self.slots = np.append(self.slots, slot)
        return None

    def drop(self, position: int) -> None:
        vacate(self.L, self.slots[position])
        self.members, self.slots = (np.delete(a, position) for a in (self.members, self.slots))
