"""What to try when no answer can be certified, in terms of the settings that the problem has."""

import math

import numpy as np

from svmqp.kernels.functions import RBF, Polynomial, Precomputed, is_built_in
from svmqp.protocols import Formulation

#: A column whose root mean square is within this factor of 1 gains little from scaling.
SCALED = 3.0


def remedy(problem: Formulation, working: Formulation | None) -> str:
    """``working`` is the problem with a larger ν, if one has been found to certify."""
    steps = [] if _is_scaled(problem) else [_scale(problem)]
    if working is not None:
        steps.insert(0, f"choose nu = {vars(working)['nu']:g}, which works")
    elif changes := _changes(problem):
        steps.append("choose " + ", ".join([*changes[:-2], " or ".join(changes[-2:])]))
    text = ", or ".join(steps) or _scale(problem)
    return text[0].upper() + text[1:]


def _scale(problem: Formulation) -> str:
    if type(problem.kernel) is Precomputed:
        return "compute the Gram matrix from scaled features"
    return "scale the features"


def _is_scaled(problem: Formulation) -> bool:
    """Whether every column in use is of about size 1 already."""
    if type(problem.kernel) is Precomputed or not is_built_in(problem.kernel):
        return False
    sizes = np.sqrt((problem.X * problem.X).mean(axis=0))
    return bool(((sizes == 0) | ((sizes > 1 / SCALED) & (sizes < SCALED))).all())


def _changes(problem: Formulation) -> list[str]:
    """Those that shrink the multipliers, or the kernel's values beside their differences."""
    settings, kernel, changes = vars(problem), problem.kernel, []
    if "C" in settings:
        changes.append("a smaller C" if settings["C"] < math.inf else "a finite C")
    elif "budget" in settings:
        changes.append("a larger budget")
    if type(kernel) is RBF:
        changes.append("a larger gamma")
    elif type(kernel) is Polynomial:
        if settings.get("C", math.inf) < math.inf:  # otherwise the multipliers grow to match
            changes.append("a smaller gamma")
        if kernel.degree > 1:
            changes.append("a lower degree")
    return changes
