"""What to try when no answer can be certified, in terms of the settings that the problem has."""

import math

from svmqp.kernels.functions import RBF, Polynomial, Precomputed
from svmqp.protocols import Formulation


def remedy(problem: Formulation, working: Formulation | None) -> str:
    """``working`` is the problem with a larger ν, if one has been found to certify."""
    if type(problem.kernel) is Precomputed:
        scaling = "compute the Gram matrix from scaled features"
    else:
        scaling = "scale the features"
    if working is not None:
        return f"Choose nu = {vars(working)['nu']:g}, which works, or {scaling}"
    changes = _changes(problem)
    text = f"{scaling}, or choose {' or '.join(changes)}" if changes else scaling
    return text[0].upper() + text[1:]


def _changes(problem: Formulation) -> list[str]:
    """Those that shrink the multipliers, or the kernel's values beside their differences."""
    settings, kernel, changes = vars(problem), problem.kernel, []
    if "C" in settings:
        changes.append("a smaller C" if settings["C"] < math.inf else "a finite C")
    elif "budget" in settings:
        changes.append("a larger budget")
    if type(kernel) is RBF:
        changes.append("a larger gamma")
    elif type(kernel) is Polynomial and kernel.degree > 1:
        changes.append("a lower degree")
    return changes
