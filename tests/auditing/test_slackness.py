"""Each pair is off by the smaller of its two shares."""

import numpy as np
import pytest

from svmqp.auditing.slackness import Shares, slackness
from tests.declared.test_conditions import form_of


def broken(alpha=0.0, room=0.0, z=0.0, cost=0.0, R=0, **signs):
    form = form_of(R=[R], c=[0], E=[1], t=[0], **signs)
    rows, entries = slackness(form, Shares(*np.array([[alpha], [room], [z], [cost]])))
    return rows.item(), entries.item()


@pytest.mark.parametrize(("alpha", "room", "share"), [(2, 3, 2), (3, 2, 2), (-2, 3, 2), (2, -3, 0)])
def test_a_row(alpha, room, share):
    assert broken(alpha, room) == (share, 0)
    assert broken(alpha, room, equal=[0]) == (0, 0)


@pytest.mark.parametrize(
    ("R", "cost", "share"), [(0, 0.5, 0.25), (0, -0.5, 0.25), (1, 0.5, 0.25), (1, -0.5, 0.5)]
)
def test_a_variable(R, cost, share):
    assert broken(z=0.25, cost=cost, R=R, nonneg=[0]) == (0, share)
    assert broken(z=0.25, cost=cost, R=R) == (0, 0.5)
