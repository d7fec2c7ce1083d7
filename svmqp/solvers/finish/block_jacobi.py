"""A face that could be factorised, but may be so well conditioned that a few steps solve it."""

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Ints, Matrix, largest
from svmqp.solvers.finish.iterative import LEAST_DIAGONAL, IterativeFace
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.spaces.gram import StoredGram

#: A factorisation costs a step for every so many rows, of a stored block or of sparse features.
ROWS_PER_STEP, SPARSE_ROWS_PER_STEP = 45, 10
#: Steps after which the rate of progress is judged.
TRIAL = 8
#: Rows are neighbours if their kernel value is above a share of the diagonal: the first of these
#: that leaves no cluster with more than a tenth of the rows.
SIMILAR = (0.3, 0.5, 0.7, 0.9)
#: With more neighbours than this per row, the kernel is too wide to have clusters.
MAX_NEIGHBOURS = 30


class BlockJacobiFace(IterativeFace):
    """Under a narrow kernel, only clusters of close rows are nearly dependent.

    The preconditioner solves each cluster exactly, and keeps the equalities.
    """

    max_exchanges = 6

    def prepare(self) -> None:
        from scipy.sparse.linalg import splu

        space, free = self.block.space, self.free
        diagonal = self.box.D[free] + LEAST_DIAGONAL * largest(space.reach) ** 2
        if isinstance(space, StoredGram) and (within := _clustered(space, free)) is not None:
            blocks = sp.csc_array(within + sp.diags_array(diagonal))
            self.solve = splu(blocks, "NATURAL", diag_pivot_thresh=0.0).solve
        else:
            self.solve = lambda r: (r.T / (diagonal + space.reach[free] ** 2)).T
        self.sums = 1.0 * (self.box.group[free, None] == np.arange(len(self.box.totals)))
        self.pushes = self.solve(self.sums)
        self.inverse = np.linalg.inv(self.sums.T @ self.pushes)

    def precondition(self, r: Floats) -> tuple[Floats, Floats]:
        db = self.inverse @ (r @ self.pushes)
        return self.solve(r - self.sums @ db), db

    def is_hopeless(self, taken: int, idle: int, reached: float, goal: float) -> bool:
        stored = isinstance(self.block.space, StoredGram)
        budget = len(self.free) / (ROWS_PER_STEP if stored else SPARSE_ROWS_PER_STEP)
        if taken >= TRIAL and reached > goal ** (taken / budget):
            raise Stalled("conjugate gradients would take longer than factorising")
        return False


def _clustered(space: StoredGram, free: Ints) -> Matrix | None:
    """The block of the free rows, less the entries between clusters; or None if it has none."""
    from scipy.sparse.csgraph import connected_components

    K, size, count = space.K, float(np.median(space.diagonal)), len(free)
    sample = K[free[:: count // 32 + 1]]
    if size <= 0 or np.count_nonzero(sample > SIMILAR[0] * size) > MAX_NEIGHBOURS * len(sample):
        return None
    i, j = np.divmod(np.flatnonzero(K > SIMILAR[0] * size), len(K))
    links = sp.csr_array((K[i, j], (i, j)), K.shape)[free][:, free]
    for share in SIMILAR:
        labels = connected_components(links > share * size, directed=False)[1]
        if np.bincount(labels).max() <= count / 10:
            members = sp.csr_array((np.ones(count), (np.arange(count), labels)))
            pairs = (members @ members.T).tocoo()
            return sp.coo_array((K[free[pairs.row], free[pairs.col]], pairs.coords), pairs.shape)
    return None
