"""Show that a QP has no optimum. Linear programs find the witness, and it is checked here."""

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Bools, Floats, Matrix
from svmqp.core.monitor import checkpoint
from svmqp.core.qp import QuadraticProgram
from svmqp.core.units import units

#: A sum in a witness is 0 if it cancels to this share of its terms.
CANCELS = 1e-12
#: The sum that makes it a witness must keep this share of its terms.
REMAINS = 1e-9


def farkas_weights(qp: QuadraticProgram) -> Floats | None:
    """y = (z, η) with z ≥ 0, Gᵀz + Aᵀη = 0 and hᵀz + bᵀη = −1, so that no x is feasible."""
    M, right, signed = _rows(qp)
    return _ray(M.T, np.zeros(M.shape[1], dtype=bool), signed, right)


def descent_ray(qp: QuadraticProgram) -> Floats | None:
    """d with Pd = 0, Gd ≤ 0, Ad = 0 and qᵀd = −1. A QP that is feasible is then unbounded."""
    M, _, signed = _rows(qp)
    rows, capped = sp.vstack([M, sp.csr_array(qp.P)]), np.pad(signed, (0, len(qp.q)))
    return _ray(rows, capped, np.zeros(len(qp.q), dtype=bool), qp.q)


def _rows(qp: QuadraticProgram) -> tuple[Matrix, Floats, Bools]:
    M = sp.vstack([sp.csr_array(qp.G), sp.csr_array(qp.A)], format="csr")
    return M, np.append(qp.h, qp.b), np.arange(M.shape[0]) < len(qp.h)


def _ray(M: Matrix, capped: Bools, signed: Bools, price: Floats) -> Floats | None:
    """v with price·v = −1, v ≥ 0 where ``signed``, and Mv = 0, or ≤ 0 where ``capped``."""
    from scipy.optimize import linprog

    if not price.any():
        return None
    checkpoint("looking for a witness")
    M = sp.coo_array(M)
    M.eliminate_zeros()
    force, length, _ = units(np.zeros(len(price)), price, M, np.zeros(M.shape[0]))
    scaled = sp.csr_array(sp.diags_array(1 / length) @ M @ sp.diags_array(1 / force))
    found = linprog(
        signed * 1.0,  # few rows make a clearer witness
        scaled[capped],
        np.zeros(np.count_nonzero(capped)),
        sp.vstack([scaled[~capped], sp.csr_array([price / force])]),
        np.append(np.zeros(np.count_nonzero(~capped)), -1.0),
        np.column_stack([np.where(signed, 0.0, -np.inf), np.full(len(price), np.inf)]),
    )
    if found.x is None:
        return None
    v = np.where(np.abs(found.x) > CANCELS * np.abs(found.x).max(), found.x, 0.0) / force
    v = np.where(signed, np.maximum(v, 0.0), v)
    sums = M @ v
    holds = np.where(capped, sums, np.abs(sums)) <= CANCELS * (abs(M) @ np.abs(v))
    return (
        v / -(price @ v) if holds.all() and -price @ v > REMAINS * np.abs(price * v).sum() else None
    )
