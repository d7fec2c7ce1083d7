"""Arithmetic beyond float64: sums in double-double, and python-flint's working precision."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from svmqp.core.arrays import EPS, Columns, Floats, Ints, Matrix, csr_parts, is_sparse, largest
from svmqp.core.jit import jit

#: Veltkamp's constant. It splits a float64 into halves whose products are exact.
SPLIT = 2.0**27 + 1
#: Entries up to which a list of them is quicker to sum exactly than their parts are to find.
SHORT = 100

_NO_INDICES = np.zeros(0, dtype=np.uint32)
_flint_lock = threading.RLock()
#: The precisions that the lock's holder has yet to put back, the outermost first.
_outer_bits: list[int] = []


@contextmanager
def flint_precision(bits: int) -> Iterator[None]:
    """Set python-flint's precision, which all threads share, and put it back afterwards."""
    from flint import ctx

    with _flint_lock:
        _outer_bits.append(ctx.prec)
        try:
            with ctx.workprec(bits):
                yield
        finally:
            _outer_bits.pop()


def _release_lost_precision() -> None:
    """A child process has only the thread that forked. Undo the hold of any other."""
    global _flint_lock
    if _flint_lock.acquire(blocking=False):  # it is free, or this thread's own
        _flint_lock.release()
        return
    _flint_lock = threading.RLock()
    if _outer_bits:
        from flint import ctx

        ctx.prec = _outer_bits[0]
        _outer_bits.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_lost_precision)


def exact_parts(x: Floats) -> list[float]:
    """A few floats whose sum is that of x, to about 32 digits."""
    if len(x) <= SHORT:
        return list(x.tolist())
    # Rounded to a multiple of this step's last bit, any number of entries add up exactly.
    step = 2 * len(x) * largest(x)
    high = (x + step) - step
    low, step = x - high, 4 * len(x) * EPS * step
    middle = (low + step) - step
    return [float(high.sum()), float(middle.sum()), float((low - middle).sum())]


def accumulate(total: Floats, X: Matrix, u: Floats) -> Floats:
    """Add Xᵀu to ``total``, whose two rows are a high and a low part, with about 32 digits."""
    if is_sparse(X):
        _accumulate(total, *csr_parts(X), u)
    else:
        _accumulate(total, X.ravel(), _NO_INDICES, np.arange(len(u) + 1) * X.shape[1], u)
    return total


@jit("Mout V J I V")
def _accumulate(total: Floats, data: Floats, indices: Columns, starts: Ints, u: Floats) -> None:
    """Dekker's exact product and Knuth's exact sum. With no indices, rows are dense."""

    def add(high: Floats, low: Floats, j: int, x: float, a: float, a_high: float) -> None:
        x_high = SPLIT * x - (SPLIT * x - x)
        x_low, a_low = x - x_high, a - a_high
        product = a * x
        lost = ((a_high * x_high - product) + a_high * x_low + a_low * x_high) + a_low * x_low
        new = high[j] + product
        part = new - high[j]
        low[j] += ((high[j] - (new - part)) + (product - part)) + lost
        high[j] = new

    upper, lower = total[0], total[1]
    for i in range(len(u)):
        a = u[i]
        if a == 0.0:
            continue
        a_high = SPLIT * a - (SPLIT * a - a)
        row = data[starts[i] : starts[i + 1]]
        if len(indices):
            for k in range(len(row)):
                add(upper, lower, indices[starts[i] + k], row[k], a, a_high)
        else:
            for k in range(len(row)):
                add(upper, lower, k, row[k], a, a_high)
