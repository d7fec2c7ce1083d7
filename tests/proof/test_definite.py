"""A matrix is called semidefinite only if it is, by each of the three ways to decide."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from svmqp.analysis.proof import definite


def integers(rows):
    return np.array(rows, dtype=object)


@pytest.mark.parametrize("exact_rows", [150, 3])
@given(arrays(np.int64, (5, 3), elements=st.integers(-9, 9), fill=st.nothing()), st.integers(0, 4))
def test_semidefiniteness_is_decided_exactly(exact_rows, B, row):
    assume(np.linalg.matrix_rank(np.delete(B, row, axis=0)) == 3)
    K = (B @ B.T).astype(object) * 10**30
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(definite, "EXACT_ROWS", exact_rows)
        assert definite.is_semidefinite(K)
        assert definite.is_semidefinite(K + np.eye(5, dtype=object) * 10**25)
        K[row, row] -= 1
        assert not definite.is_semidefinite(K)


@pytest.mark.parametrize(
    ("K", "expected"),
    [
        ([[0, 0], [0, 0]], True),
        ([[0, 1], [1, 0]], False),
        ([[-1]], False),
        ([[1, 0], [0, 0]], True),
    ],
)
def test_smallest_cases(K, expected):
    assert definite.is_semidefinite(integers(K)) == expected


@pytest.mark.parametrize("scale", [1e-40, 0.5, 1])
@pytest.mark.parametrize(
    "K", [[[9, 10], [10, 9]], [[9, -10], [-10, 9]], [[9, 0], [0, -1]]], ids=str
)
def test_the_guess_at_a_factor_is_not_trusted(monkeypatch, K, scale):
    monkeypatch.setattr(np.linalg, "eigh", lambda K: (np.full(2, scale), np.eye(2)))
    assert not definite.is_semidefinite(integers(K))


def test_what_is_too_costly_to_decide_is_not_claimed(monkeypatch):
    """Floats cannot tell this matrix from a singular one."""
    K = integers([[1, 1], [1, 1]]) * 10**30 + integers([[1, 0], [0, 1]])
    assert definite.is_semidefinite(K)
    monkeypatch.setattr(definite, "EXACT_ROWS", 1)
    assert not definite.is_semidefinite(K)
