"""What a printed problem has beside its declaration: its settings, and the book's own forms."""

import math
from typing import Any

from svmqp.kernels.functions import Linear
from svmqp.program.derivation import Derivation, as_statement, kernel_fact
from svmqp.program.typeset import Math, number, own

SYMBOLS = {"C": "C", "budget": "B", "epsilon": "ε", "nu": "ν", "quantile": "τ"}


def settings(problem: Any) -> list[Math]:
    """n, the parameters and the kernel."""
    values = {"n": problem.n} | {
        x: vars(problem).get(name, math.inf) for name, x in SYMBOLS.items()
    }
    facts = [own(f"{symbol} = ") + number(x) for symbol, x in values.items() if x < math.inf]
    return facts if type(problem.kernel) is Linear else [*facts, kernel_fact(0, problem.kernel)]


def maximise(problem: Any, objective: str, *constraints: str) -> Derivation:
    """A form that is no declaration: the book's, with ‖β‖ = 1."""
    lines = [own(constraint) for constraint in constraints]
    return as_statement("maximise", [own(objective)], lines, settings(problem))


def book_score(problem: Any) -> str:
    return f"β·{'xᵢ' if type(problem.kernel) is Linear else 'φ(xᵢ)'} + β₀"
