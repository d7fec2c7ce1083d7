"""Each requirement of the checker refuses, by name, evidence that meets all the others.

Most tests first show the nearest evidence that is accepted. The kernel's own requirements are in
test_gram.py.
"""

import math
from dataclasses import fields, replace
from fractions import Fraction
from types import SimpleNamespace

import pytest

import svmqp
from svmqp.analysis.proof import Inseparability, Proof, checker
from tests.proof.evidence import HAIR, NARROW, fractions, program_of, proof_from, refused, restate

X, y = [[-1], [1], [2]], [0, 1, 1]
SOFT = svmqp.KernelDual(X, y, C=1)


@pytest.mark.parametrize("alpha", ["1 1", "1 1 0 0"])
def test_one_multiplier_per_constraint(alpha):
    with refused("one multiplier per constraint"):
        proof_from(SOFT, alpha)
    with refused("one multiplier per constraint"):  # the budget's own is derived, and not given
        proof_from(svmqp.SlackBudget(X, y, budget=1), alpha)


@pytest.mark.parametrize("loss", ["plain", "squared"])
def test_no_multiplier_is_negative(loss):
    problem = replace(SOFT, loss=loss)
    proof_from(problem, "1/2 1/2 0").check()
    with refused("a multiplier is negative"):
        proof_from(problem, [0.5, Fraction(1, 2) + HAIR, -HAIR])


def test_no_multiplier_exceeds_its_rows_price():
    problem = replace(SOFT, C=2, sample_weight=[3, 0.25, 1])
    proof_from(problem, "1 1/2 1/2").check()
    with refused("the dual's constraints"):
        proof_from(problem, [1, Fraction(1, 2) + HAIR, Fraction(1, 2) - HAIR])


@pytest.mark.parametrize("settings", [{}, {"loss": "squared"}, {"C": math.inf}], ids=str)
def test_a_row_without_weight_has_no_multiplier(settings):
    problem = replace(SOFT, sample_weight=[1, 1, 0], **settings)
    proof_from(problem, "1 1 0").check()
    with refused("the dual's constraints"):
        proof_from(problem, [1, 1 - HAIR, HAIR])


@pytest.mark.parametrize(
    "problem",
    [
        replace(SOFT, loss="squared"),
        svmqp.MaximalMargin(X, y),
        svmqp.SlackBudget(X, y, budget=0.25),
    ],
    ids=["squared", "hard", "budget"],
)
def test_only_the_plain_loss_caps_a_multiplier(problem):
    halved = replace(problem, X=problem.X / 2)
    proof_from(halved, "2 2 0").check()


@pytest.mark.parametrize("excess", [HAIR, -HAIR])
def test_the_classes_multipliers_balance(excess):
    alpha = [0.5, Fraction(1, 2) + excess, 0]
    proof_from(replace(SOFT, intercept="none"), alpha).check()
    with refused("the dual's constraints"):
        proof_from(SOFT, alpha)


@pytest.mark.parametrize("row", [0, 1], ids=["negative class", "positive class"])
@pytest.mark.parametrize("excess", [HAIR, -HAIR])
def test_each_class_has_its_share_of_nu(row, excess):
    problem, alpha = svmqp.NuClassification(X, y, nu=0.5), list(fractions("3/4 3/4 0"))
    proof_from(problem, alpha).check()
    alpha[row] += excess
    with refused("the dual's constraints"):
        proof_from(problem, alpha)


def test_the_classes_have_no_more_than_their_share_of_nu():
    with refused("miss their total"):
        proof_from(svmqp.NuClassification(X, y, nu=0.5), "1 1 0")


def test_no_row_is_inside_a_hard_margin():
    problem = svmqp.MaximalMargin(X, y)
    proof_from(problem, "1/2 1/2 0").check()
    with refused("breaks a constraint"):
        proof_from(problem, [Fraction(1, 2) - HAIR] * 2 + [0])


def test_a_hard_margin_leaves_room_for_the_kernels_error():
    """With K = I each margin is α, and at 8 bits it is known to within 2α/128."""
    problem, least = svmqp.MaximalMargin([[0], [1]], [0, 1], kernel=NARROW), Fraction(64, 63)
    proof_from(problem, [least] * 2, bits=8).check()
    with refused("breaks a constraint"):
        proof_from(problem, [least - HAIR] * 2, bits=8)


def test_the_slack_keeps_within_the_budget():
    """The third row is clear of the margin, and earns the others no credit."""
    problem = svmqp.SlackBudget([[-1], [1], [9]], y, budget=1)
    assert proof_from(problem, "1/4 1/4 0").exact.objective == Fraction(1, 8)
    with refused("breaks a constraint"):
        proof_from(problem, [Fraction(1, 4) - HAIR] * 2 + [0])


def test_a_budget_leaves_room_for_the_kernels_error():
    problem = svmqp.SlackBudget([[0], [1]], [0, 1], budget=1, kernel=NARROW)
    least = Fraction(32, 63)
    proof_from(problem, [least] * 2, bits=8).check()
    with refused("breaks a constraint"):
        proof_from(problem, [least - HAIR] * 2, bits=8)


def test_a_budget_must_be_shown_to_need_some_w():
    """The dual objective is α − 2α²."""
    problem = svmqp.SlackBudget([[-1], [1]], [0, 1], budget=1)
    proof_from(problem, [Fraction(1, 2) - HAIR] * 2).check()
    with refused("margin may be unbounded"):
        proof_from(problem, "1/2 1/2")


def test_rows_with_both_labels_are_far_enough_apart():
    """At 8 bits their matrix must exceed I/4, so their kernel value must be below 3/4."""

    def proof(kernel_value):
        apart = math.sqrt(-math.log(kernel_value) / NARROW.gamma)
        rows = [[0], [0], [apart], [apart], [2], [3]]
        problem = svmqp.SlackBudget(rows, [0, 1] * 3, budget=5, kernel=NARROW)
        return proof_from(problem, ["3/5"] * 6, bits=8)

    proof(0.73).check()
    with refused("too nearly dependent"):
        proof(0.75)


@pytest.mark.parametrize(
    "problem",
    [
        svmqp.KernelDual([[0], [0], [1]], [0, 1, 1], kernel=NARROW),
        svmqp.SlackBudget([[0], [0], [1]], [0, 1, 1], budget=2),
    ],
    ids=["no budget", "exact kernel"],
)
def test_only_a_budget_under_the_gaussian_kernel_holds_rows_still(problem):
    margins = restate(problem)
    assert not checker.contested(margins, margins.gram(program_of(problem.program()), 8))


def test_every_margin_of_an_inseparable_problem_has_height():
    """f = 0 meets margins of the heights 1 and −1 with b = 1."""
    program = program_of(svmqp.MaximalMargin([[0], [0]], [1, 0]).program())
    program.constraints[1] = program.constraints[1]._replace(t=-checker.ONE)
    with refused("no height"):
        evidence = checker.Evidence(0, [checker.ONE] * 2, [], [], checker.ZERO)
        checker.conclude("not separable", program, evidence)


@pytest.mark.parametrize("claim", [field.name for field in fields(Proof)][3:])
def test_each_claim_is_what_the_multipliers_give(claim):
    problem = svmqp.KernelDual([*X, [0.5]], [*y, 1], intercept="none", sample_weight=[1, 1, 1, 0])
    proof = proof_from(problem, "1/2 1/2 0 0")
    proof.check()
    true = getattr(proof, claim)
    for forged in (true - HAIR, true + HAIR) if claim == "w_error" else (true[:-1], (*true, 0)):
        with refused(f"{claim} is not what the multipliers give"):
            replace(proof, **{claim: forged}).check()


def test_evidence_is_in_fractions():
    proof = proof_from(SOFT, "1/2 1/2 0")
    replace(proof, multipliers=(*proof.multipliers[:2], 0)).check()
    with refused("not in fractions"):
        replace(proof, multipliers=(*proof.multipliers[:2], 0.0)).check()


def test_precision_is_a_whole_number():
    with refused("not a whole number"):
        replace(proof_from(SOFT, "1/2 1/2 0"), bits=0.0).check()


class TestInseparability:
    """The negative row, at 1, is the mean of the rows at 0 and 2."""

    problem = svmqp.MaximalMargin([[0], [1], [2], [3]], [1, 0, 1, 1])
    weights = fractions("1/2 1 1/2 0")

    def test_the_true_weights_are_accepted(self):
        Inseparability(self.problem, self.weights).check()

    def test_the_margin_is_hard(self):
        with refused("allows slack"):
            Inseparability(svmqp.KernelDual(self.problem.X, self.problem.y), self.weights).check()

    def test_no_weight_is_negative(self):
        with refused("a multiplier is negative"):
            Inseparability(self.problem, fractions("0 1 2 -1")).check()

    def test_the_classes_weigh_the_same(self):
        with refused("the dual's constraints"):
            Inseparability(self.problem, fractions("2 0 0 0")).check()

    @pytest.mark.parametrize("scale", [0, 1 - HAIR, 1 + HAIR])
    def test_the_weights_add_up_to_two(self, scale):
        with refused("add up to 2"):
            Inseparability(self.problem, tuple(scale * x for x in self.weights)).check()

    def test_the_means_are_equal(self):
        weights = (Fraction(1, 2) + HAIR, 1, Fraction(1, 2) - HAIR, 0)
        with refused("means differ"):
            Inseparability(self.problem, weights).check()

    def test_a_penalised_intercept_is_a_feature_too(self):
        problem = svmqp.KernelDual([[1], [3]], [0, 1], C=math.inf, intercept="none")
        Inseparability(problem, fractions("3/2 1/2")).check()
        with refused("means differ"):
            Inseparability(replace(problem, intercept="penalised"), fractions("3/2 1/2")).check()

    def test_a_budget_of_0_is_a_hard_margin(self):
        problem = svmqp.SlackBudget(self.problem.X, self.problem.y, budget=0)
        Inseparability(problem, self.weights).check()

    @pytest.mark.parametrize("height", [0, -1])
    def test_every_margin_has_a_height(self, height):
        def proof(height):
            w = svmqp.Function("w")
            program = svmqp.minimize(svmqp.sum_squares(w) / 2, alpha=w([[1], [-1]]) >= height)
            return Inseparability(SimpleNamespace(program=lambda: program), (1, 1))

        proof(0.5).check()
        with refused("no height"):
            proof(height).check()

    def test_rows_that_the_gaussian_kernel_rounds_together_are_not_equal(self):
        equal = svmqp.MaximalMargin([[0], [0]], [0, 1], kernel=svmqp.RBF(1))
        Inseparability(equal, (1, 1)).check()
        with refused("means differ"):
            Inseparability(replace(equal, X=[[0], [1e-200]]), (1, 1)).check()
