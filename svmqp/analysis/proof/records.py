"""What a proof holds: its evidence, and the claims that the checker derives from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from svmqp.analysis.proof import checker
from svmqp.analysis.proof.checkable import Checkable
from svmqp.analysis.proof.checker import ZERO, Evidence, require
from svmqp.analysis.proof.exact import rationals

#: (lower, upper).
type Bounds = tuple[Fraction, Fraction]
#: The same for an end of b's interval, which is a float infinity if there is no end.
type End = tuple[Fraction | float, Fraction | float]

#: Any precision shows that a Gaussian kernel's equal rows cancel.
BITS_FOR_DUPLICATES = 256


@dataclass(frozen=True)
class ExactOptimum:
    """The optimum in fractions. Each attribute means what it does on a solution."""

    objective: Fraction
    #: None unless the kernel is linear.
    w: tuple[Fraction, ...] | None
    b_interval: End
    alpha: tuple[Fraction, ...]
    #: None but in regression.
    alpha_star: tuple[Fraction, ...] | None

    @property
    def b(self) -> Fraction:
        """The midpoint of ``b_interval``, or its finite end, or 0 if it has none."""
        ends = [end for end in self.b_interval if isinstance(end, Fraction)]
        return sum(ends, Fraction(0)) / max(len(ends), 1)


@dataclass(frozen=True, eq=False, repr=False)
class Proof(Checkable):
    """Bounds on the optimum of a problem whose float64 inputs are taken as exact numbers.

    Every bound is a pair of Fractions (lower, upper) that includes all rounding.

    Attributes
    ----------
    problem
        What the proof is about.
    multipliers : tuple of Fraction
        The evidence: α for each row, and in regression α* after it.
    bits : int
        The precision of the kernel's values, or 0 if they are exact.
    objective : bounds
        On the optimal value.
    w : tuple of bounds, or None
        On each entry of w, for the linear kernel.
    w_error : Fraction
        At least the distance in feature space from the multipliers' w to the optimal one.
    b_interval : pair of bounds
        On the lowest optimal b and on the highest. :attr:`b` spans both. A kernel that is only
        conditionally positive may let b move while w does not. Unless the proof is exact, the
        bounds are then infinite, though those on f are not.
    decision : tuple of bounds
        On f at each training row, with b at the middle of its interval, or at a point of it if it
        has no middle. None for a row without weight on which the kernel is indefinite.
    violating : tuple of int
        The rows that this f is proven to put strictly inside the margin, or outside the tube.
    on_margin : tuple of int
        The rows exactly on the margin or the tube's edge. Only an exact proof can put one there.
    satisfied : tuple of int
        The rows proven to be strictly outside the margin, or inside the tube.

    Examples
    --------
    >>> import svmqp
    >>> proof = svmqp.MaximalMargin([[0], [1], [4]], [-1, -1, 1]).solve().prove()
    >>> proof.objective
    (Fraction(2, 9), Fraction(2, 9))
    >>> print(*proof.exact.w, proof.exact.b)
    2/3 -5/3
    >>> proof.check()
    """

    _theorem = "margins"

    problem: Any
    multipliers: tuple[Fraction, ...]
    bits: int
    objective: Bounds
    w: tuple[Bounds, ...] | None
    w_error: Fraction
    b_interval: tuple[End, End]
    decision: tuple[Bounds | None, ...]
    violating: tuple[int, ...]
    on_margin: tuple[int, ...]
    satisfied: tuple[int, ...]

    @property
    def b(self) -> End:
        """Bounds that hold every optimal b."""
        return self.b_interval[0][0], self.b_interval[1][1]

    @property
    def exact(self) -> ExactOptimum | None:
        """The optimum itself if the bounds meet, and otherwise None."""
        if self.w_error:
            return None
        n = len(self.decision)
        w = None if self.w is None else tuple(low for low, _ in self.w)
        alpha, alpha_star = self.multipliers[:n], self.multipliers[n:] or None
        return ExactOptimum(self.objective[0], w, self.b, alpha, alpha_star)

    def _subject(self) -> tuple[Any, str]:
        return self.problem.program(), repr(self.problem)

    def _evidence(self, program: checker.Program) -> Evidence:
        require(type(self.bits) is int, "its precision is not a whole number")
        return Evidence(self.bits, rationals(self.multipliers), [], [], ZERO)

    def __repr__(self) -> str:
        return _summary(type(self.problem).__name__, *self.objective)


@dataclass(frozen=True, eq=False)
class Inseparability(Checkable):
    """A proof that no hyperplane in feature space separates the classes.

    Attributes
    ----------
    problem
        A problem with a hard margin.
    weights : tuple of Fraction
        One per row, adding up to 1 in each class, under which the classes have exactly the same
        mean in feature space. Without a free intercept they add up to 2 over both classes, and
        the signed mean is the origin. With no intercept at all, that rules out only hyperplanes
        through the origin.
    """

    _theorem = "not separable"

    problem: Any
    weights: tuple[Fraction, ...]

    def _subject(self) -> tuple[Any, str]:
        return self.problem.program(), repr(self.problem)

    def _evidence(self, program: checker.Program) -> Evidence:
        bits = 0 if program.functions[0].kernel.is_rational else BITS_FOR_DUPLICATES
        return Evidence(bits, rationals(self.weights), [], [], ZERO)


@dataclass(frozen=True, eq=False, repr=False)
class ProgramProof(Checkable):
    """Bounds on the optimum of a declared program, with all rounding included.

    It takes as exact each number that the program was given, and rounds no sum or product of them.

    Attributes
    ----------
    program : Program
        What the proof is about.
    objective : pair of Fraction
        The optimal value lies between them.
    w_error : Fraction
        For each function whose norm is in the objective, at least the distance in feature space
        from the w of ``multipliers`` to the optimal one.
    """

    _theorem = "optimum"

    program: Any
    #: The checker's record, in Fractions.
    evidence: Evidence
    objective: Bounds
    w_error: Fraction

    @property
    def multipliers(self) -> Mapping[str, tuple[Fraction, ...]]:
        """Each constraint's, flattened."""
        blocks = self.program.form.constraints
        return {name: tuple(self.evidence.alpha[block.span]) for name, block in blocks.items()}

    def _subject(self) -> tuple[Any, str]:
        return self.program, repr(self.program)

    def _evidence(self, program: checker.Program) -> Evidence:
        bits, alpha, z, u, sigma = self.evidence
        return Evidence(bits, rationals(alpha), rationals(z), rationals(u), *rationals([sigma]))

    def __repr__(self) -> str:
        return _summary("a program", *self.objective)


def _summary(subject: str, low: Fraction, high: Fraction) -> str:
    width = "exactly"
    if low != high:
        ratio = max(abs(low), abs(high)) / (high - low)
        digits = math.floor(math.log10(ratio.numerator) - math.log10(ratio.denominator))
        width = f"to {digits} digits"
    return f"<Proof for {subject}: objective {float(low):.10g}, {width}>"
