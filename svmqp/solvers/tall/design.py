"""The matrix from all the unknowns to the constraints, which is never formed whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix, Sparse, dense, is_sparse, squared_norms
from svmqp.core.monitor import checkpoint
from svmqp.core.threads import chunks
from svmqp.program.blocks import BlockMatrix
from svmqp.solvers.normal_equations import moments

#: Entries of the matrix that are formed at a time, if its rows are full.
PAGE = 2**23
#: With more than this share of entries that are not 0, a matrix product beats a sparse one.
FULL = 0.15


class Lifted(NamedTuple):
    """S(X ⊗ I): how one w, of the shape (features, outputs), enters the constraints."""

    S: Sparse
    X: Matrix
    outputs: int

    def rows(self, page: slice) -> Matrix:
        S, X, outputs = self.S[page], self.X, self.outputs
        if outputs == 1:
            return S @ X
        used, places = np.unique(S.indices // outputs, return_inverse=True)
        rows = sp.csr_array(X[used])[places]
        lengths = np.diff(rows.indptr)
        data = rows.data * np.repeat(S.data, lengths)
        columns = rows.indices * outputs + np.repeat(S.indices % outputs, lengths)
        shape = S.shape[0], X.shape[1] * outputs
        return sp.csr_array((data, columns, rows.indptr[S.indptr]), shape)


@dataclass(frozen=True, eq=False)
class Design:
    """A, with Ax = Σ S w(X) + Ez for x = (each w flattened, z)."""

    functions: Sequence[Lifted]
    E: Sparse

    @cached_property
    def widths(self) -> list[int]:
        return [X.shape[1] * outputs for _, X, outputs in self.functions]

    def split(self, x: Floats) -> tuple[list[Floats], Floats]:
        """Each w in the shape (features, outputs), and z."""
        *normals, z = np.split(x, np.cumsum(self.widths, dtype=int))
        return [w.reshape(-1, f.outputs) for w, f in zip(normals, self.functions, strict=True)], z

    def dot(self, x: Floats) -> Floats:
        normals, z = self.split(x)
        total = self.E @ z
        for (S, X, _), w in zip(self.functions, normals, strict=True):
            total += S @ np.ravel(X @ w)
        return np.asarray(total)

    def tdot(self, alpha: Floats) -> Floats:
        sums = (X.T @ (alpha @ S).reshape(-1, outputs) for S, X, outputs in self.functions)
        return np.concatenate([*map(np.ravel, sums), self._summed_pairwise.tdot(alpha)])

    @cached_property
    def _by_columns(self) -> Sparse:
        return sp.csc_array(self.E)

    @cached_property
    def _summed_pairwise(self) -> BlockMatrix:
        return BlockMatrix.of(self._by_columns)

    @cached_property
    def mean_squares(self) -> Floats:
        """For each entry of z, of its coefficients that are not 0; or 1."""
        counts = np.diff(self._by_columns.indptr)
        squares = np.where(counts, squared_norms(self._by_columns.T), 1.0)
        return np.asarray(squares / np.maximum(counts, 1))

    def narrowed(self, chosen: Ints) -> Design:
        """In the chosen unknowns, which include all of each w."""
        start = sum(self.widths)
        return Design(self.functions, sp.csr_array(self._by_columns[:, chosen[start:] - start]))

    def combined(self, L: Sparse) -> Design:
        """LA."""
        return Design([f._replace(S=L @ f.S) for f in self.functions], L @ self.E)

    def gram(self) -> Floats:
        """AᵀA."""
        size = sum(self.widths) + self.E.shape[1]
        total = np.zeros((size, size))
        for page in chunks(self.E.shape[0], PAGE // size + 1):
            checkpoint()
            rows = _side_by_side([*(f.rows(page) for f in self.functions), self.E[page]])
            total += moments(rows, np.ones(rows.shape[0]), slice(0, rows.shape[0]))[0]
        return total


def _side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    blocks = [block for block in blocks if block.shape[1]]
    cells = blocks[0].shape[0] * sum(block.shape[1] for block in blocks)
    if sum(block.nnz if is_sparse(block) else block.size for block in blocks) > FULL * cells:
        return np.hstack([dense(block) for block in blocks])
    return sp.hstack([sp.csr_array(block) for block in blocks], format="csr")
