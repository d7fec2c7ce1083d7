"""Ku for a u that keeps changing, on rows that are asked for now and then."""

from collections.abc import Callable

import numpy as np

from svmqp.core.arrays import EPS, Floats, Ints

#: (u, rows) ↦ K[rows] @ u, in time proportional to the non-zero entries of u.
type Product = Callable[[Floats, Ints], Floats]

#: Rounding grows with the squares of the terms summed. A row starts afresh once its updates add
#: up to this many times the squares of a fresh sum.
MAX_VARIANCE = 16.0
#: Rescaling a sum adds about this share of its own squares to the variance of its rounding.
RESCALING_VARIANCE = 0.25


class RunningProduct:
    """Each row remembers the u that it last saw, and pays only for the entries changed since."""

    def __init__(self, n: int) -> None:
        self.values, self.variance = np.zeros(n), np.zeros(n)
        self.seen = np.zeros(n, dtype=np.intp)
        self.history = {0: np.zeros(n)}

    def at(self, u: Floats, rows: Ints, product: Product) -> Floats:
        """K[rows] @ u."""
        distinct = np.flatnonzero(np.bincount(rows))
        seen, now = self.seen[distinct], max(self.history) + 1
        self.history[now] = u.copy()
        for version in np.flatnonzero(np.bincount(seen)).tolist():
            group = distinct[seen == version]
            self._update(group, self.history[version], u, product)
            self.seen[group] = now
        in_use = np.bincount(self.seen, minlength=now + 1)
        self.history = {version: old for version, old in self.history.items() if in_use[version]}
        return self.values[rows]

    def _update(self, rows: Ints, old: Floats, u: Floats, product: Product) -> None:
        scale, change = _as_multiple(u, old)
        fresh = float(u @ u)
        variance = (
            scale**2 * self.variance[rows]
            + change @ change
            + RESCALING_VARIANCE * fresh * (scale != 1)
        )
        if (
            np.count_nonzero(change) < np.count_nonzero(u)
            and variance.max() <= MAX_VARIANCE * fresh < np.inf
        ):
            self.values[rows] = scale * self.values[rows] + product(change, rows)
            self.variance[rows] = variance
        else:
            self.values[rows], self.variance[rows] = product(u, rows), fresh


def _as_multiple(u: Floats, old: Floats) -> tuple[float, Floats]:
    """u = scale·old + change, with a sparse change: a new C scales every bounded multiplier."""
    change = u - old
    both = np.flatnonzero((old != 0) & (u != 0))
    if 2 * np.count_nonzero(change[both]) <= len(both):
        return 1.0, change
    sample = both[:: len(both) // 64 + 1]
    scale = float(np.sort(u[sample] / old[sample])[len(sample) // 2])
    rest = u - scale * old
    rest[np.abs(rest) <= 2 * EPS * np.abs(u)] = 0.0
    return (scale, rest) if 2 * np.count_nonzero(rest) < np.count_nonzero(change) else (1.0, change)
