"""The Cholesky factor that rows enter and leave."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from svmqp.solvers.updating import Factor


@given(st.integers(0, 20), st.lists(st.integers(-60, 30), max_size=80))
def test_it_solves_for_the_rows_that_remain(first, moves):
    random = np.random.default_rng(0)
    A = random.normal(size=(100, 120))
    H, rows = A @ A.T, list(range(first))
    factor = Factor(np.linalg.cholesky(H[:first, :first]))
    for new, move in enumerate(moves, start=first):
        if move >= 0 and rows:
            factor.drop(move % len(rows))
            del rows[move % len(rows)]
        else:
            row = factor.forward(H[new, rows])
            factor.append(row, H[new, new] - row @ row)
            rows.append(new)
        x = random.normal(size=len(rows))
        assert_allclose(factor.solve(H[np.ix_(rows, rows)] @ x), x, atol=1e-10)
