import pytest

import svmqp
from svmqp.solvers.native import decomposition, engine, stiff
from tests.core.support import blobs


@pytest.mark.parametrize("one_block", [10, 1000])
def test_a_rank_that_was_too_high_is_not_found_again(one_block, monkeypatch):
    attempts = []
    monkeypatch.setattr(stiff, "cholesky_features", lambda space, rank: attempts.append(rank))
    monkeypatch.setattr(stiff, "STIFF", -1.0)  # every problem is stiff
    monkeypatch.setattr(stiff, "STIFF_IF_STUCK", -1.0)
    monkeypatch.setattr(decomposition, "TARGET", -1.0)  # and no block settles it
    monkeypatch.setattr(decomposition, "ONE_BLOCK", one_block)
    problem = svmqp.KernelDual(*blobs(60, 3)[:2], kernel=svmqp.RBF(1.0))
    engine.propose(problem.reduction.canonical(problem.space()))
    assert len(attempts) == 1
