"""Find the multipliers that the checker needs, starting from floats. Part of the finder."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from svmqp.analysis.proof.checker import ZERO, conclude, contested, fraction
from svmqp.analysis.proof.face import Dual
from svmqp.analysis.proof.gram import MAX_BITS, Gram, is_rational
from svmqp.analysis.proof.numbers import ProofError, Rational, rational
from svmqp.analysis.proof.pivoting import Endless, Vertex, maximise, priced, spend
from svmqp.analysis.proof.records import BITS_FOR_DUPLICATES, Inseparability, Proof
from svmqp.analysis.proof.statement import Statement, restate
from svmqp.core.arrays import EPS, Floats, is_sparse
from svmqp.core.errors import InputError, NotSeparableError, TooLargeError
from svmqp.kernels.functions import Linear, Polynomial, is_positive_by_construction

#: The precisions that are tried in turn. The first is enough unless K is nearly singular.
PRECISIONS = (256, 1024, MAX_BITS)
#: A proof's objective is at least this tight, and its decision values too, relative to their size.
TIGHTNESS = 10**20
#: Free multipliers up to which equations are solved exactly: for a rational kernel, and another.
#: The fractions' length grows with their number.
EXACT_FREE, EXACT_FREE_ROUNDED = 120, 30
#: The size limits. Each keeps a proof to minutes and to about a gigabyte.
MAX_ROWS, MAX_NONZEROS, MAX_FREE, MAX_KERNEL_VALUES, MAX_DEGREE = 50_000, 10**6, 1000, 4 * 10**6, 20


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
    statement, exact_kernel = _admit(problem)
    free = _require_small(problem, statement, alpha)
    exact = free <= (EXACT_FREE if exact_kernel else EXACT_FREE_ROUNDED)
    failure = ProofError("No proof was found: the bounds stayed too far apart.")
    for dual, bits in _arithmetics(problem, statement, exact):
        try:
            found = _optimum(dual, bits, alpha, distance)
            claims = conclude(statement, dual.gram, found)
        except Endless:
            failure = ProofError(
                "Taken exactly, the classes appear not to be separable, so there is no optimum "
                "to prove. See prove_not_separable."
            )
        except ProofError as error:
            failure = error
        else:
            proof = Proof(problem, tuple(map(fraction, found)), dual.gram.bits, **claims)
            if _is_tight(proof, statement):
                return proof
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
    statement, exact_kernel = _admit(problem)
    if statement.loss != "hard":
        message = f"{problem!r} allows slack. Separability is a question for MaximalMargin."
        raise InputError(message, argument="problem")
    try:
        alpha = problem.solve().alpha
    except NotSeparableError as error:
        alpha = error.weights / max(error.margin_bound, EPS) ** 2  # far along the float ray
    _require_small(problem, statement, alpha)
    gram = Gram(problem.X, problem.kernel, statement, 0 if exact_kernel else BITS_FOR_DUPLICATES)
    weights = (
        _meeting(Dual(statement, gram, 0), alpha)
        if exact_kernel
        else _contested_pair(statement, gram)
    )
    if weights is None:
        raise ProofError("Taken exactly, the classes are separable, if only by a thin margin.")
    total = sum(weights)
    proof = Inseparability(problem, tuple(fraction(2 * x / total) for x in weights))
    proof.check()
    return proof


def _meeting(dual: Dual, alpha: Floats) -> list[Rational] | None:
    try:
        maximise(dual, _start(dual, alpha, -alpha))
    except Endless as ray:
        return ray.direction
    return None


def _contested_pair(statement: Statement, gram: Gram) -> list[Rational] | None:
    """K is definite on distinct rows, so the hulls meet only at a row with both labels."""
    seen = {(gram.first[c.row], c.sign): c.row for c in statement.constraints if c.price}
    for (point, sign), row in seen.items():
        if (point, -sign) in seen:
            return [fmpq(int(k in (row, seen[point, -sign]))) for k in range(gram.n)]
    return None


def _arithmetics(problem: Any, statement: Statement, exact: bool) -> Iterator[tuple[Dual, int]]:
    """Ever finer ways to solve the dual, each with the least precision of its parts, or 0."""
    if is_rational(problem.kernel):
        gram = Gram(problem.X, problem.kernel, statement, 0)
        yield from ((Dual(statement, gram, bits), bits) for bits in ((0,) if exact else PRECISIONS))
        return
    for bits in PRECISIONS:
        gram = Gram(problem.X, problem.kernel, statement, bits)
        yield Dual(statement, gram, 0 if exact else bits), bits


def _optimum(dual: Dual, bits: int, alpha: Floats, distance: Floats) -> list[Rational]:
    """Optimal multipliers. If anything is rounded, they leave hard constraints room for it."""
    statement = dual.statement
    room = fmpq(1, 2 ** (5 * bits // 8)) if bits else ZERO
    if statement.loss == "hard" or (statement.budget is not None and dual.gram.error):
        pinned = contested(statement, dual.gram) if statement.budget is not None else set()
        constraints = [
            c if dual.gram.first[c.row] in pinned else c._replace(target=c.target + room)
            for c in statement.constraints
        ]
        dual = replace(dual, statement=replace(statement, constraints=constraints))
    if statement.budget is None:
        at = _start(dual, alpha, distance)
        maximise(dual, at)
    else:
        C = rational(float(alpha.max()) or 1.0)
        at = _start(priced(dual, C), alpha, distance)
        spend(dual, at, C, room if dual.bits else ZERO)
    return at.alpha


def _start(dual: Dual, guess: Floats, distance: Floats) -> Vertex:
    """Feasible multipliers near the guess, with a basis among those nearest the margin."""
    constraints, totals = dual.statement.constraints, dual.statement.totals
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
            moved, cap = max(alpha[k] + constraints[k].sign * missing, ZERO), dual.cap(k)
            moved = moved if cap is None else min(moved, cap)
            missing -= constraints[k].sign * (moved - alpha[k])
            alpha[k] = moved
        if missing:
            raise ProofError(
                "Taken exactly, nu is just above twice the smaller class's share, so there is no "
                "optimum to prove. Use the next float below it."
            )
    references = [next(filter(is_free, members), members[0]) for members in groups]
    others = [k for k in order if is_free(k) and k not in references]
    return Vertex(alpha, dual.independent(references + others[:MAX_FREE]))


def _snapped(x: float, cap: Rational | None) -> Rational:
    """A float multiplier as a rational. One at its rounded bound goes to the exact bound."""
    return cap if cap is not None and x >= float(cap) * (1 - 4 * EPS) else rational(max(x, 0.0))


def _is_tight(proof: Proof, statement: Statement) -> bool:
    low, high = proof.objective
    decision = [bounds for bounds in proof.decision if bounds is not None]
    # f may be 0 on every row, as when all of them are on one class's boundary. Its terms are not.
    terms = [end for ends in [*decision, proof.b] for end in ends if isinstance(end, Fraction)]
    size = max(*map(abs, terms), fraction(max(abs(c.target) for c in statement.constraints)))
    widest = max(upper - lower for lower, upper in decision)
    return (high - low) * TIGHTNESS <= min(abs(low), abs(high)) and widest * TIGHTNESS <= size


def _admit(problem: Any) -> tuple[Statement, bool]:
    """The problem's statement and whether its kernel is rational, unless it is refused outright."""
    if not hasattr(problem, "kernel"):
        message = f"problem must be a formulation, not {type(problem).__name__}."
        raise InputError(message, argument="problem")
    exact_kernel = admit_rows(problem.X, problem.kernel)
    return restate(problem), exact_kernel


def admit_rows(X: Any, kernel: Any) -> bool:
    """Whether the kernel is rational. Raises if it is a user's, or the rows are too many."""
    exact_kernel = is_rational(kernel)
    limit(X.shape[0], MAX_ROWS, "rows")
    limit(X.nnz if is_sparse(X) else np.count_nonzero(X), MAX_NONZEROS, "non-zero entries in X")
    limit(X.shape[1], MAX_NONZEROS, "columns")
    limit(kernel.degree if type(kernel) is Polynomial else 1, MAX_DEGREE, "as its degree")
    return exact_kernel


def _require_small(problem: Any, statement: Statement, alpha: Floats) -> int:
    """Refuse a problem with too many support vectors. Returns the number of free ones."""
    kernel, n = problem.kernel, problem.X.shape[0]
    caps = map(statement.cap, statement.constraints)
    limits = np.array([np.inf if cap is None else float(cap) for cap in caps])
    if statement.budget is not None:
        limits[:] = alpha.max()
    free = int(((alpha > 0) & (alpha < limits * (1 - 4 * EPS))).sum())
    columns = free if type(kernel) is Linear else np.count_nonzero(alpha)
    values = n * (columns if is_positive_by_construction(kernel) else n)
    limit(free, MAX_FREE, "free support vectors")
    limit(values, MAX_KERNEL_VALUES, "kernel values to compute")
    return free


def limit(size: Any, most: int, name: str) -> None:
    if size > most:
        route = "solution.certificate, which is in floating point"
        message = f"Too large to prove: {size:,} {name}, and the limit is {most:,}."
        raise TooLargeError(f"{message} Use a smaller problem, or rely on {route}.", route=route)
