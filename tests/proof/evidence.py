"""Show the checker evidence that is written by hand, with no solver and no finder."""

from fractions import Fraction

import pytest

import svmqp
from svmqp.analysis.proof import Proof, ProofError, checker, exact
from svmqp.analysis.proof.algebra import exact_program, kernel_of

#: On distinct whole numbers this kernel's matrix is the identity, to within e⁻¹⁰⁰.
NARROW = svmqp.RBF(100)
#: Less than any float could show.
HAIR = Fraction(1, 10**40)


def fractions(text):
    return tuple(map(Fraction, text.split()))


def program_of(declared):
    return exact_program(declared.form, declared.written)


def restate(problem):
    return checker.margins_of(program_of(problem.program()))


def proof_from(problem, alpha, bits=0):
    """All that the checker derives from these multipliers, optimal or not."""
    alpha = fractions(alpha) if isinstance(alpha, str) else tuple(map(Fraction, alpha))
    evidence = checker.Evidence(bits, exact.rationals(alpha), [], [], checker.ZERO)
    claims = checker.conclude("margins", program_of(problem.program()), evidence)
    return Proof(problem, alpha, bits, **{name: exact.fractions(x) for name, x in claims.items()})


def refused(requirement):
    return pytest.raises((ProofError, checker.Rejected), match=requirement)


def function_of(X, kernel=None, r=1, outputs=1):
    rows = [{j: float(x) for j, x in enumerate(row) if x} for row in X]
    kernel = kernel_of(kernel or svmqp.Linear())
    return checker.Function(kernel, checker.rational(r), outputs, len(X[0]), rows)
