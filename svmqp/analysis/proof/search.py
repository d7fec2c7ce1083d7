"""Find the multipliers that the checker needs, starting from floats. Part of the finder."""

from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from svmqp.analysis.proof import checker, limits
from svmqp.analysis.proof.algebra import exact_program
from svmqp.analysis.proof.checker import MAX_BITS, ZERO, Margins, Rational, rational
from svmqp.analysis.proof.exact import ProofError, checking, fractions
from svmqp.analysis.proof.face import Dual, cap
from svmqp.analysis.proof.merging import Merged, merged
from svmqp.analysis.proof.pivoting import Endless, Vertex, maximise, priced, spend
from svmqp.analysis.proof.records import Inseparability, Proof
from svmqp.core.arrays import EPS, Floats, Ints
from svmqp.core.errors import InputError, NotSeparableError

#: The precisions that are tried in turn. The first is enough unless K is nearly singular.
PRECISIONS = (256, 1024, MAX_BITS)
#: A proof's objective is at least this tight, and its decision values too, relative to their size.
TIGHTNESS = 10**20
#: Free multipliers up to which equations are solved exactly: for a rational kernel, and another.
#: The fractions' length grows with their number.
EXACT_FREE, EXACT_FREE_ROUNDED = 120, 30
#: A float multiplier above this share of its bound is at the bound, but for rounding.
AT_BOUND = 1 - 8 * EPS


def prove(solution: Any) -> Proof:
    """Prove bounds on the optimum of a solution's problem. This is ``solution.prove()``.

    Raises
    ------
    ProofError
        If the kernel is a user's own or is not provably convex, or if the problem, taken exactly,
        has no optimum.
    TooLargeError
        If the problem is past a size limit.
    """
    problem, point = solution.problem, solution.point
    alpha = np.zeros(point.alpha.size)
    alpha[problem.reduction.source] = np.abs(problem.reduction.to_variables(point.alpha))
    return prove_from(problem, alpha, np.abs(solution.assessment.shortfall).ravel())


def prove_from(problem: Any, alpha: Floats, distance: Floats) -> Proof:
    """Prove the optimum from a guess at α, and at each constraint's distance from the margin."""
    program, margins, place = _admit(problem)
    few = merged(margins, place)
    alpha, distance = few.total(alpha), distance[few.first]
    free, is_rational = _require_small(program, few, alpha), program.functions[0].kernel.is_rational
    exact = free <= (EXACT_FREE if is_rational else EXACT_FREE_ROUNDED)
    failure, gram = ProofError("No proof was found: the bounds stayed too far apart."), None
    for bits in (0,) if exact and is_rational else PRECISIONS:
        if gram is None or not is_rational:
            with checking():
                gram = margins.gram(program, bits)
        try:
            with checking():
                dual = Dual(few.margins, gram, 0 if exact else bits)
                pinned = checker.contested(margins, gram)
                found = few.shared(_optimum(dual, bits, pinned, alpha, distance))
                claims = checker.conclude_margins(program, margins, gram, found)
        except Endless:
            failure = ProofError(
                "Taken exactly, the classes appear not to be separable, so there is no optimum "
                "to prove. See prove_not_separable."
            )
        except ProofError as error:
            failure = error
        else:
            if _is_tight(claims, margins):
                claims = {name: fractions(claim) for name, claim in claims.items()}
                return Proof(problem, fractions(found), gram.bits, **claims)
    raise failure


def prove_not_separable(problem: Any) -> Inseparability:
    """Prove that a problem with a hard margin has no feasible point.

    Parameters
    ----------
    problem
        A ``MaximalMargin``, or a C form with ``C=inf``.

    Raises
    ------
    ProofError
        If the classes, taken exactly, are separable, by however thin a margin.

    Examples
    --------
    >>> problem = svmqp.MaximalMargin([[0], [1], [3]], [1, -1, 1])
    >>> print(*svmqp.prove_not_separable(problem).weights)
    2/3 1 1/3
    """
    program, margins, place = _admit(problem)
    if margins.loss != "hard":
        message = f"{problem!r} allows slack. Separability is a question for MaximalMargin."
        raise InputError(message, argument="problem")
    try:
        alpha = problem.solve().alpha
    except NotSeparableError as error:
        alpha = error.weights / max(error.margin_bound, EPS) ** 2  # far along the float ray
    few = merged(margins, place)
    _require_small(program, few, alpha := few.total(alpha))
    if program.functions[0].kernel.is_rational:
        with checking():
            weights = _meeting(Dual(few.margins, margins.gram(program, 0), 0), alpha)
    else:
        weights = _contested_pair(few.margins)
    if weights is None:
        raise ProofError("Taken exactly, the classes are separable, if only by a thin margin.")
    total = sum(weights)
    proof = Inseparability(problem, fractions(few.shared([2 * x / total for x in weights])))
    proof.check()
    return proof


def _meeting(dual: Dual, alpha: Floats) -> list[Rational] | None:
    try:
        maximise(dual, _start(dual, alpha, -alpha))
    except Endless as ray:
        return ray.direction
    return None


def _contested_pair(margins: Margins) -> list[Rational] | None:
    """K is definite on distinct rows, so the hulls meet only at a row with both labels."""
    seen = {(c.row, c.sign): k for k, c in enumerate(margins.constraints) if c.price}
    for (row, sign), k in seen.items():
        if (row, -sign) in seen:
            return [fmpq(int(j in (k, seen[row, -sign]))) for j in range(len(margins.constraints))]
    return None


def _optimum(
    dual: Dual, bits: int, pinned: set[int], alpha: Floats, distance: Floats
) -> list[Rational]:
    """Optimal multipliers. If anything is rounded, they leave hard constraints room for it."""
    margins = dual.margins
    room = fmpq(1, 2 ** (5 * bits // 8)) if bits else ZERO
    if margins.loss == "hard" or (margins.budget is not None and dual.gram.error):
        constraints = [
            c if c.row in pinned else c._replace(target=c.target + room)
            for c in margins.constraints
        ]
        dual = replace(dual, margins=margins._replace(constraints=constraints))
    if margins.budget is None:
        at = _start(dual, alpha, distance)
        maximise(dual, at)
    else:
        C = rational(float((alpha / _prices(margins)).max()) or 1.0)
        at = _start(priced(dual, C), alpha, distance)
        spend(dual, at, C, room if dual.bits else ZERO)
    return at.alpha


def _start(dual: Dual, guess: Floats, distance: Floats) -> Vertex:
    """Feasible multipliers near the guess, with a basis among those nearest the margin."""
    constraints, totals = dual.margins.constraints, dual.margins.totals
    alpha = [_snapped(x, dual.cap(k)) for k, x in enumerate(guess.tolist())]

    def is_free(k: int) -> bool:
        return bool(alpha[k] > 0 and alpha[k] != dual.cap(k))

    used = (k for k, c in enumerate(constraints) if c.price)
    order = sorted(used, key=lambda k: (not is_free(k), distance[k]))
    groups = [[k for k in order if constraints[k].group == g] for g in range(len(totals))]
    balances = dual.balances(dict(enumerate(alpha)))
    for members, total, balance in zip(groups, totals, balances, strict=True):
        missing = total - balance
        for k in members:
            moved, most = max(alpha[k] + constraints[k].sign * missing, ZERO), dual.cap(k)
            moved = moved if most is None else min(moved, most)
            missing -= constraints[k].sign * (moved - alpha[k])
            alpha[k] = moved
        if missing:
            raise ProofError(
                "Taken exactly, nu is just above twice the smaller class's share, so there is no "
                "optimum to prove. Use the next float below it."
            )
    references = [next(filter(is_free, members), members[0]) for members in groups]
    others = [k for k in order if is_free(k) and k not in references]
    return Vertex(alpha, dual.independent(references + others[: limits.MAX_FREE]))


def _snapped(x: float, most: Rational | None) -> Rational:
    """A float multiplier as a rational. One at its rounded bound goes to the exact bound."""
    return most if most is not None and x >= float(most) * AT_BOUND else rational(max(x, 0.0))


def _prices(margins: Margins) -> Floats:
    return np.array([float(c.price) for c in margins.constraints])


def _is_tight(claims: dict[str, Any], margins: Margins) -> bool:
    low, high = claims["objective"]
    decision = [bounds for bounds in claims["decision"] if bounds is not None]
    # f may be 0 on every row, as when all of them are on one class's boundary. Its terms are not.
    ends = [end for bounds in (*decision, *claims["b_interval"]) for end in bounds]
    terms = [end for end in ends if isinstance(end, fmpq)] + [c.target for c in margins.constraints]
    widest, size = max(upper - lower for lower, upper in decision), max(map(abs, terms))
    return bool((high - low) * TIGHTNESS <= min(abs(low), abs(high)) and widest * TIGHTNESS <= size)


def _admit(problem: Any) -> tuple[checker.Program, Margins, Ints]:
    """The problem in exact numbers, and which distinct row each is, unless it is refused."""
    if not hasattr(kind := type(problem), "margins"):
        message = f"problem must be a formulation with a margin for each row, not {kind.__name__}."
        raise InputError(message, argument="problem")
    place, declared = limits.admit_rows(problem.X, problem.kernel), problem.program()
    program = exact_program(declared.form, declared.written)
    with checking():
        return program, checker.margins_of(program), place


def _require_small(program: checker.Program, few: Merged, alpha: Floats) -> int:
    """Refuse a problem with too many support vectors. Returns the number of free ones."""
    margins, kernel = few.margins, program.functions[0].kernel
    caps = (cap(margins, c.price) for c in margins.constraints)
    most = np.array([np.inf if x is None else float(x) for x in caps])
    if margins.budget is not None:
        most = _prices(margins) * (alpha / _prices(margins)).max()
    free = int(((alpha > 0) & (alpha < most * AT_BOUND)).sum())
    n = 1 + max(c.row for c in margins.constraints)
    columns = free if kernel.name == "linear" else int(np.count_nonzero(alpha))
    limits.limit(free, limits.MAX_FREE, "free support vectors")
    limits.admit_kernel_values(n * min(columns if kernel.is_positive else n, n))
    return free
