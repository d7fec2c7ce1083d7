"""Solve a face from explicit features by QR, with w as an unknown of its own.

Householder QR with sorted rows and pivoted columns is accurate feature by feature, however
wildly they differ in scale. The one sum that cancels, w − Xᵀv, is refined in double-double.
"""

import numpy as np
from scipy.linalg import blas, lapack

from svmqp.core.arrays import (
    EPS,
    Bools,
    Floats,
    Ints,
    dense,
    is_sparse,
    largest,
    typical,
    without_empty_columns,
)
from svmqp.kernels.features import Features
from svmqp.solvers.finish.face import Block, PivotingFace, Ray
from svmqp.solvers.normal_equations import Stalled

#: With features and rows scaled to size 1, a row this near the span of the others is in it.
DEPENDENT = 32 * EPS
#: A first factorisation leaves out rows this near the span. They can enter later.
SAFE_DISTANCE = 1e-9
REFINEMENTS = 12
#: The share of its terms that double-double may leave of a sum that is 0.
CANCELLED = 1024 * EPS**2


class _QR:
    """A[rows][:, columns] = QR for a matrix with no more columns than rows."""

    def __init__(self, A: Floats) -> None:
        self.rows = np.argsort(-np.abs(A).max(axis=1), kind="stable")
        self.packed, columns, self.reflectors, *_ = lapack.dgeqp3(A[self.rows])
        self.columns = columns - 1
        self.R = np.asfortranarray(self.packed[: A.shape[1]])

    def _apply(self, x: Floats, transpose: str) -> Floats:
        product = lapack.dormqr("L", transpose, self.packed, self.reflectors, x[:, None], 64)[0]
        return np.asarray(product[:, 0])

    def solve(self, e: Floats, r: Floats) -> tuple[Floats, Floats]:
        """dw and δ with dw = e + Aδ and Aᵀdw = r."""
        k = len(r)
        rotated = self._apply(e[self.rows], "T")
        pinned = blas.dtrsv(self.R, r[self.columns], trans=1)
        delta, dw = np.empty(k), np.empty(len(e))
        delta[self.columns] = blas.dtrsv(self.R, pinned - rotated[:k])
        rotated[:k] = pinned
        dw[self.rows] = self._apply(rotated, "N")
        return dw, delta


def _levelled(A: Floats) -> tuple[Floats, Floats]:
    """A with each feature, then each row, scaled to size 1; and the rows' divisors."""
    peaks = np.abs(A).max(axis=0, initial=0.0)
    A = A[:, peaks > 0] / peaks[peaks > 0]
    lengths = np.linalg.norm(A, axis=1)
    lengths[lengths == 0] = 1.0
    return A / lengths[:, None], lengths


def _unless_rounding(w: Floats, terms: Floats) -> Floats:
    """w, or 0 if it is all the rounding of its sum. Pivots would follow that noise in circles."""
    cancelled = np.abs(w) <= CANCELLED * np.maximum(terms, typical(terms))
    return np.zeros_like(w) if cancelled.all() else w


class OrthogonalFace(PivotingFace):
    """D is carried as one more feature per variable, of size √D."""

    columns: Ints

    def __init__(self, block: Block, v: Floats, free: Bools) -> None:
        assert isinstance(block.space, Features)
        assert block.held is not None
        X, low = block.space.X, block.space.low
        # In a column that these rows do not use, w is just what the held variables give.
        X, self.columns = without_empty_columns(X) if is_sparse(X) else (X, np.arange(X.shape[1]))
        X, self.held, self.rest = (
            dense(X),
            block.held.take(self.columns, axis=1),
            block.held.sum(axis=0),
        )
        self.d = X.shape[1]
        if block.box.D.any():
            X = np.hstack([X, np.diag(np.sqrt(block.box.D))])
            self.held = np.pad(self.held, ((0, 0), (0, len(X))))
            low = None if low is None else np.pad(low, ((0, 0), (0, len(X))))
        self.features, self.magnitudes = Features(X, low), np.abs(X)
        super().__init__(block, v, free)

    def _differences(self, indices: Ints) -> Floats:
        X = self.features.X
        if not len(self.references):
            return np.asarray(X[indices])
        return np.asarray(X[indices] - X[self.references[self.box.group[indices]]])

    def factor(self) -> None:
        A = _levelled(self._differences(self.members))[0]
        kept = np.zeros(0, dtype=np.intp)
        if A.size:
            packed, order, *_ = lapack.dgeqp3(A.T * self.preference())
            kept = order[: np.count_nonzero(np.abs(packed.diagonal()) > SAFE_DISTANCE)] - 1
        self.members = self.members[kept]

    def newton(self, v: Floats) -> Floats:
        box, members, features = self.box, self.members, self.features
        missing = self.block.missing(v)
        total = features.add_rows(self.held.copy(), v)
        features.add_rows(total, self.expand(np.zeros(len(members)), missing))
        steps = np.zeros(len(members))
        # Double-double leaves an error of EPS² times the terms of Xᵀv, even where w is 0.
        terms = abs(v) @ self.magnitudes
        self.floor = EPS * min(self.block.unit, largest(self.magnitudes @ terms))
        if not members.size:
            return self._conclude(_unless_rounding(total.sum(axis=0), terms), steps, missing)

        A = self._differences(members)
        qr, w = _QR(A.T), np.zeros(features.d)
        gaps = (box.t - box.spread(box.t[self.references]))[members]
        # Each member's step is taken off its reference separately, so that no sum rounds.
        partners = self.references[box.group[members]] if len(self.references) else members[:0]
        pairs = features.restrict(np.concatenate([members, partners]))
        for _ in range(REFINEMENTS):
            dw, delta = qr.solve((total[0] - w) + total[1], gaps - A @ w)
            w, steps = w + dw, steps + delta
            pairs.add_rows(total, np.concatenate([delta, -delta[: len(partners)]]))
            change, size = (largest(self.magnitudes @ abs(x)) for x in (dw, w))
            if change <= 1e-12 * size + EPS * self.floor:
                break
        if not np.isfinite(change):
            raise Stalled("the rows on the margin are too nearly dependent")
        if not gaps.any() and not _unless_rounding(w, terms).any():
            return self._conclude(np.zeros_like(w), steps, missing)
        return self._conclude(w, steps, missing, change / (size + self.floor) if change else 0.0)

    def _conclude(self, w: Floats, steps: Floats, missing: Floats, drift: float = 0.0) -> Floats:
        self.extended, self.w, self.drift = w, self.rest.copy(), drift
        self.w[self.columns] = w[: self.d]
        return self.expand(steps, missing)

    def state(self, v: Floats) -> tuple[Floats, Floats]:
        # The extra features supply Dv, which the caller adds again.
        values = self.features.X @ self.extended - self.box.D * v
        return values, self.magnitudes @ abs(self.extended) + self.floor

    def add(self, j: int) -> Ray | None:
        k, grown = len(self.members), np.append(self.members, j)
        A, lengths = _levelled(self._differences(grown))
        weights, rest = np.zeros(k), A[k]
        if k:
            rest, weights = _QR(A[:k].T).solve(A[k], weights)
        members, self.members = self.members, grown
        if np.linalg.norm(rest) > DEPENDENT * (1 + np.abs(weights).sum()):
            return None
        weights[np.abs(weights) <= DEPENDENT * largest(weights)] = 0.0
        direction = self.expand(np.append(weights * lengths[k] / lengths[:k], 1.0))
        self.members = members
        return Ray(direction, 0.0)

    def drop(self, position: int) -> None:
        self.members = np.delete(self.members, position)
