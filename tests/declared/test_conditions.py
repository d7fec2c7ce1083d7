"""The certificate of a declared program, on answers whose residuals are worked out by hand."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
import pytest
import scipy.sparse as sp

import svmqp
from svmqp import scales
from svmqp.certificate import certify, evaluate, measure
from svmqp.core.evaluation import Evaluation, Evaluator, Normals
from svmqp.program.blocks import BlockMatrix
from svmqp.program.form import Answer, Form, Part

EPS, SHARE = 2.0**-52, 2.0**-18


def exactly(value):
    return pytest.approx(value, rel=1e-13, abs=0)


def floats(values):
    return np.array(values, dtype=float)


def part_of(X, S, r=1.0, g=None, shape=(), kernel=None):
    S = BlockMatrix.of(sp.csr_array(floats(S)))
    g = np.zeros(S.shape[1]) if g is None else floats(g)
    return Part("f", kernel or svmqp.Linear(), floats(X), None, shape, r, g, S)


def form_of(*parts, R=(), c=(), E=(), t=(), nonneg=(), equal=(), constant=0.0):
    """R may be given by its diagonal. ``nonneg`` and ``equal`` list places."""
    R = np.diag(floats(R)) if np.ndim(R) == 1 else floats(R)
    R, E = (BlockMatrix.of(sp.csr_array(M)) for M in (R, floats(E).reshape(len(t), len(c))))
    nonneg, equal = np.isin(range(len(c)), nonneg), np.isin(range(len(t)), equal)
    return Form(parts, R, floats(c), constant, E, floats(t), nonneg, equal, {}, {})


@dataclass
class Plain(Evaluator):
    """The linear kernel, whose terms add up in size. Without a w, it shows no features."""

    X: np.ndarray
    convexity: str = "by construction"
    kernel_shift: float = 0.0

    def __call__(self, u, w):
        implied = u @ self.X
        normals = None if w is None else Normals(w, implied, abs(u) @ abs(self.X))
        w = implied if w is None else w
        terms = abs(self.X) @ abs(w)
        return Evaluation(None, self.X @ w, terms, 0.0, normals)

    def diagonal(self):
        return (self.X**2).sum(axis=1)


def certificate_of(form, z=(), alpha=(), w=None, evaluators=None):
    """All that these tests know of how the certificate is called. ``w`` is the only function's."""
    evaluators = evaluators or [Plain(part.X) for part in form.parts]
    normals = (None,) * len(form.parts) if w is None else (floats(w),)
    answer = Answer(floats(z), floats(alpha), normals)
    found = measure(form, evaluate(form, evaluators, answer.alpha, normals), answer)
    return certify(form, answer, found, scales.of_program(form, answer, found))


#: Minimise ½‖z‖² + z₃ − z₄ + ½w², where z₀ ≥ 1, z₁ ≥ −1, z₂ = −2, w ≥ 1, z₃ ≥ 0 and z₄ ≥ 0.
#: The constant is so large that the gap sees nothing.
APART = form_of(
    part_of([[1]], [[0], [0], [0], [1]]),
    R=np.ones(5),
    c=[0, 0, 0, 1, -1],
    E=np.eye(4, 5) * [1, 1, 1, 0, 0],
    t=[1, -1, -2, 1],
    nonneg=[3, 4],
    equal=[2],
    constant=1e15,
)


def failed(form, z_changes, alpha_changes):
    z, alpha = floats([1, 0, -2, 0, 1]), floats([1, 0, -2, 1])
    z[list(z_changes)] = list(z_changes.values())
    alpha[list(alpha_changes)] = list(alpha_changes.values())
    return set(certificate_of(form, z, alpha, [[1]]).failures())


def test_the_optimum_fails_nothing():
    assert failed(APART, {}, {}) == set()


@pytest.mark.parametrize(
    ("z", "alpha", "name"),
    [
        ({0: 0.999}, {0: 0.999}, "primal feasibility"),
        ({2: -2.001}, {2: -2.001}, "primal feasibility"),
        ({2: -1.999}, {2: -1.999}, "primal feasibility"),
        ({2: 0.001}, {2: 0.001}, "primal feasibility"),
        ({3: -1e-12}, {}, "primal feasibility"),
        ({4: 0.999}, {}, "dual feasibility"),
        ({1: -1e-12}, {1: -1e-12}, "dual feasibility"),
        ({1: 0.001}, {}, "stationarity"),
        ({1: -0.001}, {}, "stationarity"),
        ({}, {3: 1.001}, "stationarity"),
        ({0: 1.001}, {0: 1.001}, "complementary slackness"),
        ({1: 1e-12}, {1: 1e-12}, "complementary slackness"),
        ({4: 1.001}, {}, "complementary slackness"),
        ({3: 1e-12}, {}, "complementary slackness"),
    ],
)
def test_one_wrong_entry_fails_its_condition_alone(z, alpha, name):
    assert failed(APART, z, alpha) == {name}


@pytest.mark.parametrize("z", [1 - 1e-10, 1 + 1e-10])
def test_a_small_error_in_an_objective_of_0_fails_the_gap_alone(z):
    form = replace(APART, constant=-2.5)
    assert failed(form, {}, {}) == set()
    assert failed(form, {0: z}, {0: z}) == {"gap"}


@pytest.mark.parametrize(
    ("form", "z", "alpha"),
    [
        (form_of(R=[0, 0], c=[0, 0], E=[1, -1], t=[0]), [2.0**40] * 2, [0]),
        (form_of(R=[[1, -1], [-1, 1]], c=[0, 0]), [-(2.0**40)] * 2, []),
        (form_of(R=[0], c=[0], E=[1, -1], t=[0, 0], equal=[0, 1]), [0], [-(2.0**40)] * 2),
    ],
    ids=["Ez", "Rz", "multipliers"],
)
def test_terms_that_cancel_fail_rounding_alone(form, z, alpha):
    """They widen a unit of 1 by 1,000 at most."""
    assert certificate_of(form, z, alpha).failures() == {"rounding": exactly(EPS * 2**41 / 1001)}


def test_rounding_in_a_function_is_held_to_a_tenth_of_its_rows_unit():
    """The unit is ‖x‖ = 5, and f = −3 is what is left of two large terms."""
    form = form_of(part_of([[3, 4]], [[1]]), t=[0])
    found = certificate_of(form, alpha=[0], w=[[-(2.0**42) - 1], [3 * 2.0**40]])
    assert found.rounding == exactly(EPS * (24 * 2**40 + 3) / (5 + 3) / 10)


#: Minimise 2z² + 10z where −3z ≥ 6. At z = −2, Rz is −8. So with c and t the units are 18 and 12.
SINGLE = form_of(R=[4], c=[10], E=[-3], t=[6], constant=-100.0)


def test_each_measure_of_an_answer_without_functions():
    """The room is −3 − 6, and the reduced cost is 4 + 10 − 6. Their terms cap both scales."""
    found = certificate_of(SINGLE, [1], [-2])
    assert found.conditions == {
        "primal feasibility": exactly(9 / (3 + 6)),
        "dual feasibility": 1,
        "stationarity": exactly(8 / (10 + 10)),
        "complementary slackness": 0,
    }
    assert (found.primal, found.dual, found.gap) == (-88, -114, exactly(26 / 88))
    assert (found.w_error, found.kernel_shift, found.convexity) == (0, 0, "tested")


def test_a_room_whose_terms_cancel_is_measured_against_its_unit():
    """A second variable like the first changes no unit. The room is −153 + 150 − 6."""
    form = form_of(R=[4, 4], c=[10, 10], E=[-3, -3], t=[6])
    found, scale = certificate_of(form, [51, -50], [0]), 12 + 9 + SHARE * 303
    assert found.conditions["primal feasibility"] == exactly(9 / scale)


def test_a_reduced_cost_whose_terms_cancel_is_measured_against_its_unit():
    """It is 124 + 10 − 126."""
    found, scale = certificate_of(SINGLE, [31], [-42]), 18 + 8 + SHARE * 250
    assert found.conditions["stationarity"] == exactly(8 / scale)


def test_a_negative_constant_counts_in_the_cap_by_its_size():
    """The room is −3 + 6, and the reduced cost is 4 − 10."""
    found = certificate_of(form_of(R=[4], c=[-10], E=[-3], t=[-6], equal=[0]), [1], [0]).conditions
    assert found["primal feasibility"] == exactly(3 / (3 + 6))
    assert found["stationarity"] == exactly(6 / (4 + 10))


def test_a_negative_reduced_cost_is_measured_by_its_size():
    """It is −20 + 10."""
    found = certificate_of(SINGLE, [-5], [0])
    assert found.conditions["stationarity"] == exactly(10 / (18 + 10 + SHARE * 20))


def test_the_gap_of_an_objective_of_0_is_measured_against_the_products():
    found = certificate_of(replace(SINGLE, constant=12.0), [-3], [-2])
    assert (found.primal, found.dual) == (0, -18)
    room, cost = 9 + 6, 18 + 8 + SHARE * 18  # the first is capped by its terms
    assert found.gap == exactly(18 / (SHARE * (2 * room + 3 * cost)))


def test_an_offset_that_the_constants_share_is_no_part_of_a_unit():
    """The sizes of 99, 100 and 101 are 2, 1 and 2, so the common unit is 2."""
    offset = [99, 100, 101]
    rows = form_of(R=[1], c=[0], E=[1, 1, 1], t=offset)
    found = certificate_of(rows, [100], [0, 0, 0]).conditions
    assert found["primal feasibility"] == exactly(1 / (2 + 2 + 1 + SHARE * 100))
    found = certificate_of(form_of(R=[1, 1, 1], c=offset), [-99, -100, -100]).conditions
    assert found["stationarity"] == exactly(1 / (2 + 2 + 1 + SHARE * 100))


#: Two outputs on two rows. The constraint is −2f₁(3) ≥ 6, and 2f₀(−1) is in the objective. With
#: α = 1, w is (½, −1½). Nothing cancels in the row, so its terms cap its scale.
PAIR = form_of(part_of([[3], [-1]], [[0, -2, 0, 0]], r=4.0, g=[0, 0, 2, 0], shape=(2,)), t=[6])


@pytest.mark.parametrize(
    ("w", "f", "primal"), [(None, 9, 2 * 2.5 - 1), ([[1, -2]], 12, 2 * 5 - 2)], ids=["sum", "given"]
)
def test_each_measure_of_a_function_with_two_outputs(w, f, primal):
    found, room = certificate_of(PAIR, alpha=[1], w=w), f - 6
    assert (found.primal, found.dual) == (primal, 6 - 2 * 2.5)
    assert found.conditions["complementary slackness"] == exactly(room / (f + 6))
    assert found.w_error == exactly(sqrt(2 * (primal - 1 + room) / 4))


@pytest.mark.parametrize(("t", "room", "unit"), [(6, 6, 6 + 6), (0, 12, 5)])
def test_an_output_whose_terms_cancel_is_measured_against_its_rows_unit(t, room, unit):
    """−2f₁ is −48 + 60. The unit is twice t, or without one √(S²k(x, x)/r) at the first x."""
    form = form_of(part_of([[3, 4], [-1, 0]], [[0, -2, 0, 0]], r=4.0, shape=(2,)), t=[t])
    found = certificate_of(form, alpha=[1], w=[[1, 8], [1, -7.5]]).conditions
    assert found["complementary slackness"] == exactly(room / (unit + room + SHARE * 108))


def test_a_function_lends_a_row_the_unit_of_its_kernel():
    """With no constants, that is √(S²k(x, x)/r) = 5. The room is 4, from terms of 100."""
    form = form_of(part_of([[3, 4]], [[2]], r=4.0), t=[0])
    found = certificate_of(form, alpha=[1], w=[[-8], [6.5]])
    assert found.conditions["complementary slackness"] == exactly(4 / (5 + 4 + SHARE * 100))


@pytest.mark.parametrize("wild", [3, 17])
def test_larger_unknowns_elsewhere_hide_no_broken_row(wild):
    t = np.r_[np.ones(20 - wild), np.full(wild, 1e12)]
    form, z = form_of(R=np.ones(20), c=np.zeros(20), E=np.eye(20), t=t), np.r_[0.5, t[1:]]
    assert certificate_of(form, z, z).failures() == {"primal feasibility": exactly(0.5 / 1.5)}


@pytest.mark.parametrize("size", [2.0**-20, 1, 2.0**20])
@pytest.mark.parametrize(("t", "fails"), [(4 * EPS, False), (5 * EPS, True)])
def test_only_a_constant_below_the_rounding_of_the_largest_may_stand_for_0(t, fails, size):
    form = form_of(R=np.ones(4), c=np.zeros(4), E=np.eye(4), t=size * floats([1, 1, 1, t]))
    z = size * floats([1, 1, 1, 0])
    assert bool(certificate_of(form, z, z).failures()) == fails


#: Minimise w² + 4v² + ½z², where w = −1 and z = −3. The optimum is 5½, with α = (−2, −3).
TWO = form_of(
    part_of([[1]], [[1], [0]], r=2.0),
    part_of([[1]], [[0], [0]], r=8.0),
    R=[1],
    c=[0],
    E=[0, 1],
    t=[-1, -3],
    equal=[0, 1],
)


def test_w_error_at_the_optimum_is_what_rounding_may_hide():
    found = certificate_of(TWO, [-3], [-2, -3])
    assert found.w_error == exactly(sqrt(8 * EPS * 5.5 + 4 * EPS * (2 * 1 + 3 * 3 + 3 * 6)))


def test_w_error_charges_each_miss_at_its_price():
    """The second room is −1, and the reduced cost is −3."""
    found = certificate_of(TWO, [-4], [-2, -1])
    assert (found.primal, found.dual) == (9, -4)
    assert found.w_error == exactly(sqrt(13 + 1 * 1 + 4 * 3 + 1 * 3))


def test_w_error_counts_a_gap_of_either_sign():
    found = certificate_of(TWO, [0], [-2, -3])
    assert (found.primal, found.dual) == (1, 10)
    assert found.w_error == exactly(sqrt(9 + 3 * 3 + 3 * 5))


def test_the_least_that_is_known_of_any_kernel_is_reported():
    evaluators = [Plain(np.eye(1), "tested", 0.25), Plain(np.eye(1), "sampled")]
    found = certificate_of(TWO, [-3], [-2, -3], evaluators=evaluators)
    assert (found.kernel_shift, found.convexity) == (0.25, "sampled")


def test_a_huge_bound_that_is_never_reached_makes_no_row_noise():
    t, E = np.r_[np.ones(3), np.full(17, 1e12)], np.eye(20)
    form = form_of(R=np.ones(20), c=np.zeros(20), E=np.r_[E, E[-1:]], t=np.r_[t, -1e20])
    z = np.r_[0.5, t[1:]]
    assert set(certificate_of(form, z, np.r_[z, 0]).failures()) == {"primal feasibility"}


def test_huge_unknowns_under_small_constants_make_no_row_noise():
    z = np.r_[0.5, np.full(19, 1e20)]
    form = form_of(R=np.ones(20), c=np.r_[0, -z[1:]], E=np.eye(20), t=np.r_[1, np.zeros(19)])
    found = certificate_of(form, z, np.r_[0.5, np.zeros(19)])
    assert found.conditions["primal feasibility"] == exactly(0.5 / 1.5)


def test_rounding_counts_as_soon_as_a_scale_no_longer_allows_for_it():
    """The unit of 1 is widened to 1,001, which allows for terms of 1,001 · 2¹⁸."""
    form = form_of(R=[0, 0], c=[0, 0], E=[1, -1], t=[0])
    assert certificate_of(form, [1000 * 2.0**17] * 2, [0]).rounding == 0
    assert certificate_of(form, [1002 * 2.0**17] * 2, [0]).rounding == exactly(
        EPS * 1002 / 1001 / SHARE
    )


@pytest.mark.parametrize(("slope", "unit"), [(-0.5, 6 / 0.5 * 2), (0, 1)])
def test_the_unit_of_a_function_is_that_of_its_rows_over_their_slope(slope, unit):
    form = form_of(part_of([[1]], [[slope]]), t=[6])
    answer = Answer(floats([]), floats([0]), (None,))
    found = measure(form, evaluate(form, [Plain(np.eye(1))], answer.alpha, [None]), answer)
    assert scales.of_program(form, answer, found).unit == exactly(unit)


def test_a_loose_tolerance_gets_half_the_unit_and_no_allowance():
    form = form_of(R=[1], c=[0], E=[[1]], t=[2])
    answer = Answer(floats([3]), floats([3]))
    found = measure(form, [], answer)
    unit = scales.units_of(form, answer, found).room[0]
    assert scales.of_program(form, answer, found, loose=True).room[0] == exactly((unit + 1) / 2)
