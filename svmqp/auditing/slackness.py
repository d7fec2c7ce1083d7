"""Complementary slackness for multipliers that need not be exact.

Another solver's α is seldom exactly 0 or exactly C, and no threshold can say which it meant. So of
the certificate's pairs, a multiplier with its room and a variable with its reduced cost, each is
off by the smaller of its two sizes. Each size is a share of its own unit.
"""

from typing import NamedTuple

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.program.form import Form


class Shares(NamedTuple):
    alpha: Floats
    room: Floats
    z: Floats
    reduced_cost: Floats


def slackness(form: Form, shares: Shares) -> tuple[Floats, Floats]:
    """By what share each row breaks it, and each variable breaks it or stationarity."""
    rows = np.where(form.equal, 0.0, np.minimum(np.abs(shares.alpha), shares.room.clip(0)))
    cost = np.abs(shares.reduced_cost)
    # A square pushes its variable off 0, so a sign excuses only a positive reduced cost there.
    paired = form.nonneg & ((form.curvature == 0) | (shares.reduced_cost > 0))
    return rows, np.where(paired, np.minimum(cost, shares.z), cost)
