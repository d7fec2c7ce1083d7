"""A matrix is called semidefinite only if it is, by each of the three ways to decide."""

import math

import numpy as np
import pytest
from flint import arb_mat
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from svmqp.analysis.proof import checker


def integers(rows):
    return np.array(rows, dtype=object).tolist()


@pytest.mark.parametrize("exact_rows", [150, 3])
@given(arrays(np.int64, (5, 3), elements=st.integers(-9, 9), fill=st.nothing()), st.integers(0, 4))
def test_semidefiniteness_is_decided_exactly(exact_rows, B, row):
    assume(np.linalg.matrix_rank(np.delete(B, row, axis=0)) == 3)
    K = (B @ B.T).astype(object) * 10**30
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checker, "EXACT_ROWS", exact_rows)
        assert checker.is_semidefinite(integers(K))
        assert checker.is_semidefinite(integers(K + np.eye(5, dtype=object) * 10**25))
        K[row, row] -= 1
        assert not checker.is_semidefinite(integers(K))


@pytest.mark.parametrize(
    ("K", "expected"),
    [
        ([[0, 0], [0, 0]], True),
        ([[0, 1], [1, 0]], False),
        ([[-1]], False),
        ([[0, 0], [0, -1]], False),
        ([[1, 0], [0, 0]], True),
    ],
)
def test_smallest_cases(K, expected):
    assert checker.is_semidefinite(integers(K)) == expected


@pytest.mark.parametrize("scale", [0, 1e-40, 0.5, 1])
@pytest.mark.parametrize(
    "K", [[[9, 10], [10, 9]], [[9, -10], [-10, 9]], [[9, 0], [0, -1]]], ids=str
)
def test_the_guess_at_a_factor_is_not_trusted(monkeypatch, K, scale):
    monkeypatch.setattr(checker, "_inverse_factor", lambda K: arb_mat([[scale, 0], [0, scale]]))
    assert not checker.is_semidefinite(integers(K))


def test_what_is_too_costly_to_decide_is_not_claimed(monkeypatch):
    """The quick test cannot tell this matrix from a singular one."""
    K = [[10**60 + 1, 10**60], [10**60, 10**60 + 1]]
    assert checker.is_semidefinite(integers(K))
    monkeypatch.setattr(checker, "EXACT_ROWS", 1)
    assert not checker.is_semidefinite(integers(K))


@pytest.mark.parametrize("rows", [1, 2, 3, 7, 12])
def test_the_quick_test_alone_decides_an_ill_conditioned_matrix(monkeypatch, rows):
    """Hilbert's matrix of 12 rows has a condition number of 1e16."""
    monkeypatch.setattr(checker, "EXACT_ROWS", 0)
    K = [[math.factorial(23) // (i + j + 1) for j in range(rows)] for i in range(rows)]
    assert checker.is_semidefinite(K)
