"""The matrix from all the unknowns to the constraints, which is never formed whole."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix, Sparse, dense, is_sparse, squared_norms
from svmqp.core.monitor import checkpoint
from svmqp.core.threads import chunks
from svmqp.program.blocks import BlockMatrix
from svmqp.program.form import Part
from svmqp.solvers.normal_equations import moments

#: Entries of the matrix that are formed at a time, if its rows are full.
PAGE = 2**23
#: With more than this share of entries that are not 0, a matrix product beats a sparse one.
FULL = 0.15


class Design:
    """A, with Ax = Σ S w(X) + Ez for x = (each w flattened, z)."""

    def __init__(self, parts: Sequence[Part], features: Sequence[Matrix], E: Sparse) -> None:
        self.pairs, self.E = list(zip(parts, features, strict=True)), E
        self.widths = [X.shape[1] * part.outputs for part, X in self.pairs]

    def split(self, x: Floats) -> tuple[list[Floats], Floats]:
        """Each w in the shape (features, outputs), and z."""
        *normals, z = np.split(x, np.cumsum(self.widths, dtype=int))
        pairs = zip(normals, self.pairs, strict=True)
        return [w.reshape(-1, part.outputs) for w, (part, _) in pairs], z

    def dot(self, x: Floats) -> Floats:
        normals, z = self.split(x)
        total = self.E @ z
        for (part, X), w in zip(self.pairs, normals, strict=True):
            total += part.S @ np.ravel(X @ w)
        return np.asarray(total)

    def tdot(self, alpha: Floats) -> Floats:
        sums = (X.T @ (alpha @ part.S).reshape(-1, part.outputs) for part, X in self.pairs)
        return np.concatenate([*map(np.ravel, sums), self._columns.tdot(alpha)])

    @cached_property
    def _transposed(self) -> Sparse:
        return sp.csr_array(self.E.T)

    @cached_property
    def _columns(self) -> BlockMatrix:
        """E, for sums down its columns that keep their digits."""
        return BlockMatrix.of(self._transposed.T)

    @cached_property
    def mean_squares(self) -> Floats:
        """For each unknown, of its coefficients in E that are not 0; or 1."""
        counts = np.diff(self._transposed.indptr)
        means = np.where(counts, squared_norms(self._transposed), 1.0) / np.maximum(counts, 1)
        return np.append(np.ones(sum(self.widths)), means)

    @cached_property
    def _liftable(self) -> list[tuple[Part, Matrix]]:
        return [(part, X if part.outputs == 1 else sp.csr_array(X)) for part, X in self.pairs]

    def gram(self, added: Sparse, removed: Sparse, chosen: Ints) -> Floats:
        """Aᵀ(LᵀL − MᵀM)A for these L and M, in chosen unknowns that include all of each w."""
        start, size = sum(self.widths), len(chosen)
        E = sp.csr_array(self._transposed[chosen[start:] - start].T)
        total = np.zeros((size, size))
        for sign, L in ((1.0, added), (-1.0, removed)):
            for page in chunks(L.shape[0], PAGE // size + 1):
                checkpoint()
                picks = L[page]
                blocks = [_lifted(picks @ part.S, X, part.outputs) for part, X in self._liftable]
                rows = _side_by_side([*blocks, picks @ E])
                total += sign * moments(rows, np.ones(rows.shape[0]), slice(0, rows.shape[0]))[0]
        return total


def _lifted(S: Sparse, X: Matrix, outputs: int) -> Matrix:
    """S(X ⊗ I), from no more of X than S names."""
    if outputs == 1:
        return S @ X
    rows = X[S.indices // outputs]
    lengths = np.diff(rows.indptr)
    data = rows.data * np.repeat(S.data, lengths)
    columns = rows.indices * outputs + np.repeat(S.indices % outputs, lengths)
    return sp.csr_array((data, columns, rows.indptr[S.indptr]), (S.shape[0], X.shape[1] * outputs))


def _side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    blocks = [block for block in blocks if block.shape[1]] or blocks
    cells = blocks[0].shape[0] * sum(block.shape[1] for block in blocks)
    if sum(block.nnz if is_sparse(block) else block.size for block in blocks) > FULL * cells:
        return np.hstack([dense(block) for block in blocks])
    return sp.hstack([sp.csr_array(block) for block in blocks], format="csr")
