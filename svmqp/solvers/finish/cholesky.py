"""Solve a face from inner products, with a Cholesky factor that is updated at each pivot."""

import numpy as np
from scipy.linalg import blas

from svmqp.core.arrays import EPS, TINY, Floats, Ints
from svmqp.core.cholesky import cholesky, pivoted_cholesky
from svmqp.kernels.features import Features
from svmqp.solvers.finish.face import PivotingFace, Ray, relative_residual
from svmqp.solvers.updating import Factor

#: A first factorisation leaves out pivots below this share of their terms. They can enter later.
SAFE_PIVOT = 1e-11
#: With d features at most d members are independent, so only this many times d are tried.
CANDIDATES = 6


class CholeskyFace(PivotingFace):
    """H has the inner products of φ(member) − φ(its reference), with D on the diagonal."""

    def _products(self, rows: Ints, cols: Ints) -> Floats:
        """Those rows of H, which must be the last of the columns."""
        box, space, references = self.box, self.block.space, self.references
        H = space.block(rows, cols)
        if len(references):
            own = space.block(references, np.concatenate([rows, cols, references]))
            corner = own[:, -len(references) :] + np.diag(box.D[references])
            across = own[:, len(rows) : -len(references)] - corner[:, box.group[cols]]
            down = own[:, : len(rows)]
            # H −= [each row's reference against the columns] + [the rows against each column's].
            groups = np.arange(len(references))[:, None]
            left = np.concatenate([box.group[rows] == groups, down])
            right = np.concatenate([across, box.group[cols] == groups])
            H = blas.dgemm(-1.0, right.T, left.T, 1.0, H.T, trans_b=1, overwrite_c=1).T
        if box.D.any():
            H[np.arange(-len(rows), 0), np.arange(-len(rows), 0)] += box.D[rows]
        return H

    def _sizes(self, indices: Ints) -> Floats:
        """The size of the terms in each diagonal entry of H."""
        sizes = self.block.space.reach**2 + self.box.D
        return (sizes + self.box.spread(sizes[self.references]))[indices] + TINY

    def factor(self) -> None:
        space = self.block.space
        rank = space.d if isinstance(space, Features) and not self.box.D.any() else len(self.box)
        if len(self.members) > CANDIDATES * rank:
            order = np.argsort(-self.room[self.members], kind="stable")
            self.members = self.members[order[: CANDIDATES * rank]]
        members, k = self.members, len(self.members)
        self.H, sizes = Factor(np.eye(0)), self._sizes(members)
        if 0 < k <= rank:
            L = cholesky(self._products(members, members))
            if L is not None and (L.diagonal() ** 2 >= SAFE_PIVOT * sizes).all():
                self.H = Factor(L)
                return
        if k:
            H, scale = self._products(members, members), self.preference() / np.sqrt(sizes)
            H *= scale
            H *= scale[:, None]
            L, order = pivoted_cholesky(H, SAFE_PIVOT)
            kept = order[: L.shape[1]]
            self.members = members[kept]
            self.H = Factor(L[: len(kept)] / scale[kept, None])

    def newton(self, v: Floats) -> Floats:
        block = self.block
        missing = block.missing(v)
        balanced = v.copy()
        balanced[self.references] += missing
        values = block.values + block.space.dot(balanced - block.start)
        r = relative_residual(self.box, balanced, values, self.references)[0]
        return self.expand(self.H.solve(r[self.members]), missing)

    def add(self, j: int) -> Ray | None:
        k, grown = len(self.members), np.append(self.members, j)
        column = self._products(grown[k:], grown)[0]
        row = self.H.forward(column[:k])
        weights = self.H.backward(row)
        curvature = float(column[k] - row @ row)
        steps = np.append(-weights, 1.0)
        members, self.members = self.members, grown
        if curvature <= 32 * EPS * (self._sizes(grown) @ steps**2):
            direction = self.expand(steps)
            self.members = members
            return Ray(direction, curvature)
        self.H.append(row, curvature)
        return None

    def drop(self, position: int) -> None:
        self.H.drop(position)
        self.members = np.delete(self.members, position)
