"""``qp.kkt`` on points whose residuals are known."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import svmqp
from tests.core.support import blobs


@pytest.mark.parametrize("form", ["primal", "dual"])
def test_kkt_tells_right_from_wrong_on_raw_data(form):
    problem = svmqp.KernelDual(*load_breast_cancer(return_X_y=True))
    qp, best = problem.qp(form), problem.solve().qp_point(form)
    assert qp.kkt(best).worst < 1e-9
    assert qp.kkt(replace(problem, C=0.9).solve().qp_point(form)).worst > 1e-4
    assert qp.kkt(svmqp.QPResult(best.x, -best.ineq_dual, -best.eq_dual)).worst > 1e-4


@pytest.mark.parametrize("far", [1, 1e12])
@pytest.mark.parametrize(
    ("x", "z", "nu", "name"),
    [
        ([1, 0, 2], [1, 0], [-2], None),
        ([1, 0, 2], [1, 0], [-2.001], "stationarity"),
        ([0.999, 0, 2], [0, 0], [-2], "stationarity"),
        ([1, 0, 2.001], [1, 0], [-2.001], "primal_feasibility"),
        ([2, 0, 2], [0, 0], [-2], "primal_feasibility"),
        ([1, 0.001, 2], [1, -0.001], [-2], "dual_feasibility"),
        ([0.999, 0, 2], [1.001, 0], [-2], "complementarity"),
    ],
)
def test_each_of_kkts_residuals_fails_by_name(x, z, nu, name, far):
    """The last variable stands apart, and may be huge."""
    G, A = np.array([[1.0, 0, 0, 0], [0, 1, 0, 0]]), np.array([[0.0, 0, 1, 0]])
    h = np.array([1, 0.001])
    qp = svmqp.QP(np.eye(4), np.array([-2, 0, 0, -far]), G, h, A, np.array([2.0]), {}, {}, {}, "")
    found = vars(qp.kkt(svmqp.QPResult(np.append(x, far), z, nu)))
    assert {key for key, value in found.items() if value > 1e-9} == {name} - {None}


def test_kkt_passes_nothing_that_rounding_hides():
    X, y, _ = blobs()
    problem = svmqp.KernelDual(X + 1e9, y)
    wrong = replace(problem, C=0.5).solve().qp_point("dual")
    assert problem.qp("dual").kkt(wrong).worst > 1e-5
