"""A failed answer under diagnosis, and the one way in which a suspicion is verified."""

import time
from dataclasses import dataclass
from functools import cached_property

from svmqp.auditing.candidate import Candidate
from svmqp.auditing.evidence import Cause
from svmqp.auditing.measuring import Measurement, measure, measure_alone
from svmqp.auditing.reference import Reference, reference_of
from svmqp.auditing.scales import in_own_scale
from svmqp.auditing.verdict import infeasible, starting_point
from svmqp.core.errors import SVMQPError
from svmqp.core.space import Space
from svmqp.formulations.base import Problem
from svmqp.solution import Solution

#: An answer that only just fails would pass for many problems nearby. So a mistake must leave at
#: most this share of the error unexplained, and less if it has a parameter fitted to the answer.
EXPLAINED, EXPLAINED_IF_FITTED = 0.5, 0.05
#: Multipliers that miss a problem's KKT conditions by this many times tol are not worth a solve.
SCREEN = 10.0


class OutOfTime(Exception):
    """The diagnosis has used its time."""


@dataclass(frozen=True)
class Lead:
    """Causes that were verified together, and the error that is left once they are allowed for."""

    causes: tuple[Cause, ...]
    residual: float
    #: Whether it explains the multipliers but not b.
    partial: bool = False
    #: Whether it has a number that was read off the answer, and so may fit by chance.
    fitted: bool = False


@dataclass(frozen=True, eq=False)
class Case:
    """All that is known of a failed answer."""

    reference: Reference
    #: The answer as it was given. ``found.candidate`` is in the problem's own scale.
    candidate: Candidate
    found: Measurement
    tol: float
    #: On the clock of :func:`time.monotonic`.
    deadline: float

    @property
    def problem(self) -> Problem:
        return self.reference.problem

    @property
    def optimum(self) -> Solution:
        return self.reference.optimum

    @cached_property
    def only_b_is_off(self) -> bool:
        if self.candidate.b is None or self.problem.intercept != "free":
            return False
        return self.residual(self.candidate.with_b(None)) <= self.limit()

    def limit(self, fitted: bool = False) -> float:
        """The most error that an explanation may leave."""
        return min(self.tol, self.found.worst * (EXPLAINED_IF_FITTED if fitted else EXPLAINED))

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        return left

    def residual(self, candidate: Candidate, reference: Reference | None = None) -> float:
        """How far an answer is from passing, here or in another problem."""
        self.seconds_left()
        return self.measure(candidate, reference).worst

    def measure(self, candidate: Candidate, reference: Reference | None = None) -> Measurement:
        reference = reference or self.reference
        reading = in_own_scale(reference.problem, candidate, reference.optimum, self.tol)
        return measure(reference, reading, self.tol)

    def reference_of(self, problem: Problem, optimum: Solution) -> Reference:
        return reference_of(problem, self.space_of(problem), optimum)

    def mended(
        self, name: str, words: str, candidate: Candidate, fitted: bool = False
    ) -> list[Lead]:
        """The lead, if the answer passes once it is corrected in this way."""
        residual = self.residual(candidate)
        lead = Lead((Cause(name, words),), residual, fitted=fitted)
        return [lead] if residual <= self.limit(fitted) else []

    def solve(self, problem: Problem) -> Solution | None:
        """A neighbour's optimum. None if it has none, or if the answer is plainly not it."""
        try:
            reading = in_own_scale(problem, self.candidate.with_b(None), None, self.tol)
            if reading.candidate.alpha is not None:
                if infeasible(
                    problem, reading.candidate, SCREEN * self.tol
                ):  # no kernel sum needed
                    return None
                alone = measure_alone(problem, self.space_of(problem), reading)
                if alone.verdict(SCREEN * self.tol) == "fail":
                    return None
            start = starting_point(problem, reading.candidate)
            return problem.solve(start=start, time_limit=self.seconds_left())
        except SVMQPError:
            self.seconds_left()
            return None

    def space_of(self, problem: Problem) -> Space:
        """This problem's space serves every neighbour with the same kernel and intercept."""
        own = self.problem
        same = (problem.kernel, problem.intercept, problem.bias) == (
            own.kernel,
            own.intercept,
            own.bias,
        )
        return self.reference.space if same else problem.space()
