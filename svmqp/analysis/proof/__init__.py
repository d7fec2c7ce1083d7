"""Proofs of the optimum that include rounding.

The checker, which is the one file ``checker.py``, takes a program and evidence in exact numbers,
and derives every claim from them. The search for evidence does not need to be trusted.
"""

from svmqp.analysis.proof.exact import ProofError
from svmqp.analysis.proof.records import ExactOptimum, Inseparability, ProgramProof, Proof
from svmqp.analysis.proof.search import prove, prove_not_separable

__all__ = [
    "ExactOptimum",
    "Inseparability",
    "ProgramProof",
    "Proof",
    "ProofError",
    "prove",
    "prove_not_separable",
]
