"""``qp.kkt`` on points whose residuals are known."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_breast_cancer

import svmqp
from svmqp.core.units import own_sizes, raised, units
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


#: The share of a residual's terms that is added to its unit.
SHARE = 2.0**-18


def exactly(value):
    return pytest.approx(value, rel=1e-13, abs=0)


def kkt(curvature, q, x, G=(), h=(), z=(), A=(), b=(), nu=()):
    """The residuals of a point in a QP whose P is diagonal."""
    G, A = (np.array(M, dtype=float).reshape(-1, len(q)) for M in (G, A))
    curvature, q, h, b = (np.array(v, dtype=float) for v in (curvature, q, h, b))
    qp = svmqp.QP(np.diag(curvature), q, G, h, A, b, {}, {}, {}, "")
    return qp.kkt(svmqp.QPResult(x, z, nu))


def test_a_gradient_is_measured_against_its_unit_and_its_parts():
    """The unit is |q| = 6, and Px = −8."""
    assert kkt([4], [-6], x=[-2]).stationarity == exactly(14 / (6 + 6 + SHARE * 8))


def test_each_residual_of_a_point_that_breaks_them_all():
    """Minimise 2x² where 3x ≥ 6. At x = 2 the gradient is 8, so the units are 8 and 6."""
    found = kkt([4], [0], x=[-1], G=[[-3]], h=[-6], z=[-2])
    force, length = 8 + SHARE * (4 + 6), 6 + 9 + 6 + SHARE * 3
    assert found.stationarity == exactly(2 / force)
    assert found.primal_feasibility == exactly(9 / length)
    assert found.dual_feasibility == found.worst == exactly(6 / force)
    assert found.complementarity == exactly(6 / force * 9 / length)


@pytest.mark.parametrize("z", [100, -100])
def test_a_huge_multiplier_counts_as_1_in_complementarity(z):
    found = kkt([4], [0], x=[3], G=[[-3]], h=[-6], z=[z])
    assert found.complementarity == exactly(3 / (6 + 3 + 6 + SHARE * 9))


def test_a_multiplier_of_an_empty_row_is_its_own_measure():
    assert kkt([1], [-1], x=[1], G=[[0]], h=[0], z=[-0.25]).dual_feasibility == 0.25


def test_an_empty_row_takes_the_common_unit():
    found = kkt([1], [-2], x=[2], G=[[0]], h=[-3], z=[0])
    assert found.primal_feasibility == exactly(3 / (2 + 3 + 3))


def test_the_terms_of_a_gradient_count_even_where_they_cancel():
    P, none = np.array([[1.0, -1], [-1, 1]]), (np.zeros((0, 2)), np.zeros(0))
    qp = svmqp.QP(P, np.array([3.0, -3]), *none, *none, {}, {}, {}, "")
    found = qp.kkt(svmqp.QPResult([50, 50], [], []))
    assert found.stationarity == exactly(3 / (3 + 3 + SHARE * 100))


def test_a_stored_zero_changes_no_unit():
    G = sp.csr_array(([0.0, 3.0], [0, 1], [0, 2]))
    none = (np.zeros((0, 2)), np.zeros(0))
    qp = svmqp.QP(np.eye(2), np.ones(2), G, np.array([-6.0]), *none, {}, {}, {}, "")
    assert qp.kkt(svmqp.QPResult([0, 0], [0], [])).primal_feasibility == exactly(6 / (3 + 6 + 6))


def test_terms_that_cancel_widen_a_unit_at_most_1000_times():
    found = kkt([1, 1], [0, 0], x=[2.0**40, 2.0**40], A=[[1, -1]], b=[3], nu=[0])
    assert found.primal_feasibility == exactly(3 / (1001 * (3 + 3 + 3)))


def unit_of(variable, curvature, q, G, h):
    """The unit of one variable's gradient, read off the sign of a multiplier of its bound."""
    bound = np.eye(len(q))[variable]
    z = np.append(np.zeros(len(h)), -(2.0**-40))
    found = kkt(curvature, q, x=np.zeros(len(q)), G=[*G, bound], h=[*h, 0], z=z)
    return 2.0**-40 / found.dual_feasibility - abs(q[variable])


@pytest.mark.parametrize(
    ("q", "h", "unit"), [(6, 50, 6), (6, 0.5, 2), (0, 50, 200), (6, 0, 6), (0, 0, 2)]
)
def test_the_common_unit_comes_from_the_smaller_side_that_is_not_0(q, h, unit):
    """The gradient is q at 0, and changes by 4h on the way to the bound."""
    assert unit_of(0, [4], [q], [[1]], [h]) == exactly(unit)


@pytest.mark.parametrize(
    ("curvature", "G", "stiffness"),
    [
        pytest.param([0.25, 0], [[1, 3]], 0.25 * 9, id="from a neighbour"),
        pytest.param([4, 0, 0], [[1, 3, 0], [0, 1, 5]], 4 * 9 * 25, id="from its neighbour"),
        pytest.param([4, 0, 0, 0], [[1, 3, 0, 0], [0, 1, 5, 0], [0, 0, 1, 7]], 36, id="no further"),
        pytest.param([1, 1, 1, 0], [[7, 2, 1, 6]], 36 / 4, id="the median"),
        pytest.param([1, 1, 1, 1, 0], [[7, 2, 1, 5, 6]], 36 / 4, id="the lower median"),
        pytest.param([4, 9, 25, 0], [], 9, id="a typical one"),
        pytest.param([0, 0], [[1, 3], [2, 6]], 9, id="a linear program"),
        pytest.param([4, 9, 0.25], [], 0.25, id="its own"),
    ],
)
def test_a_variable_without_curvature_takes_it_from_its_constraints(curvature, G, stiffness):
    """Where q and h are 0, the unit is the root of the stiffness."""
    found = unit_of(-1, curvature, np.zeros(len(curvature)), G, np.zeros(len(G)))
    assert found == exactly(stiffness**0.5)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("offset", [1e6, 1.7e9])
def test_an_offset_in_the_targets_hides_no_error(offset, form):
    X, _, target = blobs()
    problem = svmqp.EpsilonSVR(X, target + offset)
    right, wrong = (replace(problem, epsilon=e).solve().qp_point(form) for e in (0.1, 1))
    assert problem.qp(form).kkt(right).worst < 1e-8
    assert problem.qp(form).kkt(wrong).worst > 1e-4


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("constants", "sizes"),
    [
        pytest.param([99, 100, 103], [2, 1, 4], id="the spread and the distance"),
        pytest.param([99, 100, 103, 0, -0.5], [2, 1, 4, 0, 0.5], id="only its own sign"),
        pytest.param([1, 100, 103], [1, 3, 6], id="never more than its size"),
        pytest.param([99, 100], [99, 100], id="two show no offset"),
        pytest.param([1e12 - 2, 1e12, 1e12 + 2], [4, 2, 4], id="just apart"),
        pytest.param([1e12 - 1, 1e12, 1e12 + 1], [1e12 - 1, 1e12, 1e12 + 1], id="one number"),
    ],
)
def test_a_constants_size_leaves_out_a_shared_offset(constants, sizes, sign):
    for scale in (1, 2.0**-10):
        assert list(own_sizes(sign * scale * np.array(constants, float)) / scale) == sizes


def test_softness_stands_in_for_curvature():
    """The first row's compliance of 4 gives the variable a stiffness of 36/4."""
    M, softness = sp.coo_array([[6.0], [15.0]]), np.array([4.0, 0])
    force, length, unit = units(np.zeros(1), np.zeros(1), M, np.zeros(2), softness)
    assert (list(force), list(length), unit) == ([3], [2, 5], 1)


def test_what_nothing_reaches_takes_a_typical_value_or_else_1():
    """The only variable is in the only row without compliance, so neither passes anything on."""
    M, outside = sp.coo_array([[0.0], [0.0], [0.0], [7.0]]), np.array([0.25, 4, 9, 0])
    of_variables, of_rows, unit = units(np.zeros(1), np.zeros(1), M, np.zeros(4), outside)
    assert (list(of_variables), list(of_rows), unit) == ([1], [0.5, 2, 3, 2], 1)


def factor_for(x, y, unit=2.0):
    """By how much all units are raised, where a variable's is 3 units and a row's is 5."""
    force, length = np.full(len(x), 3 * unit), np.full(len(y), 5 * unit)
    found = raised(force, length, unit, np.array(x, float), np.array(y, float))
    factor = found[2] / unit
    assert (found[0], found[1]) == (exactly(factor * force), exactly(factor * length))
    return factor


@pytest.mark.parametrize(
    ("x", "y", "factor"), [(4e3, 1e9, 6), (1e9, 4e3, 10), (1, 1e9, 1), (1e9, 1, 1)]
)
def test_units_rise_to_a_thousandth_of_the_smaller_of_answer_and_multipliers(x, y, factor):
    assert factor_for([x] * 3, [y] * 3) == exactly(factor)


@pytest.mark.parametrize(
    ("x", "decile"),
    [
        pytest.param(range(1, 101), 91, id="the upper decile"),
        pytest.param([-7, 1e6, -1e6], 7, id="not the largest two"),
        pytest.param([5, 6, 7, 1e6, 1e6] + [0] * 95, 7, id="not counting zeros"),
    ],
)
def test_units_rise_with_the_larger_entries(x, decile):
    assert factor_for(2e3 * np.array(x), [1e15] * 3) == exactly(3 * decile)


def test_two_wild_entries_raise_no_unit():
    assert factor_for([1e9, 1e9, 0], [1e9] * 3, unit=1e-9) == 1
