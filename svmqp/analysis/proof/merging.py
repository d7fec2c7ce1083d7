"""Equal margins as one, whose price is the sum of theirs. Part of the finder."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmqp.analysis.proof.checker import ZERO, Margins, Rational
from svmqp.core.arrays import Floats, Ints


class Merged(NamedTuple):
    """A problem of margins on the distinct rows, and the way back to the one that it came from."""

    margins: Margins
    #: The margins that each merged one stands for, with their prices.
    members: list[dict[int, Rational]]

    @property
    def first(self) -> list[int]:
        return [next(iter(group)) for group in self.members]

    def total(self, alpha: Floats) -> Floats:
        return np.array([math.fsum(alpha[k] for k in group) for group in self.members])

    def shared(self, alpha: Sequence[Rational]) -> list[Rational]:
        """Each merged multiplier, shared out by price."""
        shares = [ZERO] * sum(map(len, self.members))
        for c, group, total in zip(self.margins.constraints, self.members, alpha, strict=True):
            for k, price in group.items() if total else ():
                shares[k] = total * (price / c.price)
        return shares


def merged(margins: Margins, place: Ints) -> Merged:
    """``place`` says which distinct row each row is."""
    groups: dict[Any, dict[int, Rational]] = {}
    rows = place.tolist()
    for k, c in enumerate(margins.constraints):
        groups.setdefault((rows[c.row], c.sign, c.target.p, c.target.q), {})[k] = c.price
    constraints = [
        margins.constraints[next(iter(group))]._replace(row=row, price=sum(group.values()))
        for (row, *_), group in groups.items()
    ]
    return Merged(margins._replace(constraints=constraints), list(groups.values()))
