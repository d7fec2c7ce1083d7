"""Show the checker evidence that is written by hand, with no solver and no finder."""

from fractions import Fraction

import pytest

import svmqp
from svmqp.analysis.proof import Proof, ProofError
from svmqp.analysis.proof.checker import conclude
from svmqp.analysis.proof.gram import Gram
from svmqp.analysis.proof.numbers import rational
from svmqp.analysis.proof.statement import restate

#: On distinct whole numbers this kernel's matrix is the identity, to within e⁻¹⁰⁰.
NARROW = svmqp.RBF(100)
#: Less than any float could show.
HAIR = Fraction(1, 10**40)


def fractions(text):
    return tuple(map(Fraction, text.split()))


def proof_from(problem, alpha, bits=0):
    """All that the checker derives from these multipliers, optimal or not."""
    alpha = fractions(alpha) if isinstance(alpha, str) else tuple(map(Fraction, alpha))
    statement = restate(problem)
    gram = Gram(problem.X, problem.kernel, statement, bits)
    return Proof(problem, alpha, bits, **conclude(statement, gram, list(map(rational, alpha))))


def refused(requirement):
    return pytest.raises(ProofError, match=requirement)
