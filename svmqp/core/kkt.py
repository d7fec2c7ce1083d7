"""The KKT conditions of any convex QP, each residual on the scale of its own row."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, largest
from svmqp.core.matrices import Matrices
from svmqp.core.units import own_sizes, units, widened


@dataclass(frozen=True)
class KKTResiduals:
    """The four KKT conditions, each as its worst residual on the scale of that residual's row."""

    stationarity: float
    primal_feasibility: float
    dual_feasibility: float
    complementarity: float

    @property
    def worst(self) -> float:
        return float(np.max(list(vars(self).values())))


def residuals(qp: Matrices, x: Floats, z: Floats, nu: Floats) -> KKTResiduals:
    M = sp.vstack([sp.csr_array(qp.G), sp.csr_array(qp.A)], format="coo")
    M.eliminate_zeros()
    right, multipliers, magnitudes = np.append(qp.h, qp.b), np.append(z, nu), abs(M)
    q_sizes, right_sizes = own_sizes(qp.q), own_sizes(right)
    gradient_unit, row_unit, _ = units(qp.P.diagonal(), q_sizes, magnitudes, right_sizes)

    gradient, room = qp.P @ x + qp.q + multipliers @ M, right - M.tocsr() @ x
    gradient_terms = abs(qp.P) @ abs(x) + abs(multipliers) @ magnitudes
    gradient_unit = widened(gradient_unit + q_sizes, gradient_terms)
    row_unit = widened(row_unit + right_sizes + abs(room), magnitudes.tocsr() @ abs(x))
    # A multiplier counts by the most that it does to any variable's stationarity.
    effect = np.zeros(len(right))
    np.fmax.at(effect, M.row, magnitudes.data / gradient_unit[M.col])
    effect[effect == 0] = 1.0
    scaled_z = z * effect[: len(z)]
    room, misses = np.split(room / row_unit, [len(z)])
    return KKTResiduals(
        stationarity=largest(gradient / gradient_unit),
        primal_feasibility=largest(np.append(np.minimum(room, 0.0), misses)),
        dual_feasibility=largest(np.minimum(scaled_z, 0.0)),
        complementarity=largest(np.minimum(abs(scaled_z), 1.0) * room),
    )
