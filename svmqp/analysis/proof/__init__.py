"""Proofs of the optimum that include rounding.

The checker takes a problem and one rational multiplier per constraint, and derives every claim from
them. The finder (``search``, ``pivoting`` and ``face``) supplies the multipliers, and nothing that
it does needs to be trusted.
"""

from svmqp.analysis.proof.numbers import ProofError
from svmqp.analysis.proof.records import ExactOptimum, Inseparability, Proof
from svmqp.analysis.proof.search import prove, prove_not_separable

__all__ = [
    "ExactOptimum",
    "Inseparability",
    "Proof",
    "ProofError",
    "prove",
    "prove_not_separable",
]
