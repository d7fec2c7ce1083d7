"""Find the evidence for a declared program's proof, starting from floats. None of it is trusted.

A slight pull towards the float solution makes the KKT conditions a complementarity problem with
one solution, on any data. Pivots in high precision follow it from the float solution's face. The
multipliers and the point are then made exactly feasible, which costs the gap some 1e-36.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import arb_mat, fmpq, fmpq_mat, nmod_mat

from svmqp.analysis.proof import checker, limits
from svmqp.analysis.proof.algebra import exact_program
from svmqp.analysis.proof.checker import ZERO, Evidence, Rational, over_one_denominator, rational
from svmqp.analysis.proof.exact import ProofError, Rationals, checking, exact, fractions
from svmqp.analysis.proof.matrices import ExactForm
from svmqp.analysis.proof.records import ProgramProof
from svmqp.certificate import DEFAULT_TOL
from svmqp.core.arrays import EPS, Bools, Floats, Ints, largest
from svmqp.core.errors import SVMQPError
from svmqp.core.extended import flint_precision
from svmqp.declared import solving
from svmqp.kernels.functions import is_positive_by_construction
from svmqp.program.form import Answer
from svmqp.scales import units_of

#: The weight of the pull, the size below which a slack is a 0 that it has moved, and a grid.
PROXIMAL, TIED, GRID = (fmpq(1, 2**bits) for bits in (200, 150, 400))
#: The share of a strictly feasible point that is mixed in where kernel values are inexact.
SHARE = fmpq(1, 2**120)
#: The room that such a point is asked to have, in turn, as a share of each row's unit.
ROOMS = (1e-2, 1e-5, 1e-8)
PRECISION, PRIME = 1024, 2**61 - 1
MAX_SUPPORT, MAX_PIVOTS = 1000, 1000
#: The precision of kernel values that are not rational.
BITS = 768
#: The share of the objective's terms by which the exact optimum may differ from the certified one.
AGREEMENT = 1e-6


def prove(solution: Any) -> ProgramProof:
    form, answer = solution.program.form, solution.answer
    support = int(np.count_nonzero((answer.alpha != 0) | form.equal))
    limits.limit(support, MAX_SUPPORT, "multipliers that are not 0")
    for part in form.parts:
        place = limits.admit_rows(part.X, part.kernel)
        columns = len(np.unique(place[part.coef(answer.alpha).any(axis=1)]))
        positive, n = is_positive_by_construction(part.kernel), int(place.max()) + 1
        limits.admit_kernel_values(n * (columns if positive else n))
    with checking():
        program = ExactForm(form, exact_program(form, solution.program.written), BITS)
        evidence, claims = _search(program, answer)
    objective, w_error = fractions(claims["objective"]), fractions(claims["w_error"])
    _require_agreement(solution, *objective)
    return ProgramProof(solution.program, Evidence(*fractions(evidence)), objective, w_error)


def _search(program: ExactForm, answer: Answer) -> tuple[Evidence, dict[str, Any]]:
    alpha, z = _follow(program, answer)
    u, multipliers = program.coef(alpha), list(_dual_feasible(program, alpha))
    points = (
        _with_room(program, answer, z, u) if program.bits else [_primal_feasible(program, z, u)]
    )
    failure: Exception = ProofError(
        "No proof was found. With inexact kernel values, one needs a point that meets every "
        "inequality strictly. State a pair of opposite inequalities as one equality."
    )
    sigma = _sigma(program) if program.bits else ZERO
    for variables, coefficients in points:
        evidence = Evidence(program.bits, multipliers, list(variables), list(coefficients), sigma)
        try:
            return evidence, checker.conclude_optimum(program.program, program.grams, evidence)
        except checker.Rejected as fault:
            failure = fault
    raise failure


def _require_agreement(solution: Any, low: Fraction, high: Fraction) -> None:
    """Refuse to prove what is in effect another program than the one that was solved."""
    form, answer, certificate = solution.program.form, solution.answer, solution.certificate
    terms = abs(form.t) @ abs(answer.alpha) + abs(form.c) @ abs(answer.z) + abs(form.constant)
    allowed = AGREEMENT * (terms + abs(certificate.primal)) + abs(
        certificate.primal - certificate.dual
    )
    allowed += float(TIED) + EPS * largest(form.t) * largest(form.c)
    if not float(low) - allowed <= certificate.primal <= float(high) + allowed:
        raise ProofError(
            f"Taken exactly, the program's optimum is {float(low):.10g}, and not the certified "
            f"{certificate.primal:.10g}. It turns on the last digits of its data, as when one "
            "unknown's coefficients are a rounded multiple of another's. Leave out the redundant "
            "unknown, or write the factor inside the expression, as in s * (b + 0.3 * c)."
        )


def _follow(program: ExactForm, answer: Answer) -> tuple[Rationals, Rationals]:
    """α and z that solve the pulled conditions, by the pivots of the general finish."""
    form, centre = program.form, (exact(answer.alpha), exact(answer.z))
    fixed = np.append(form.equal, ~form.nonneg)
    basic = fixed | (np.append(answer.alpha, answer.z) != 0)

    def slacks(alpha: Rationals, z: Rationals) -> Floats:
        room = program.room(z, program.coef(alpha))
        reduced_cost = program.R * z + program.c - program.E.tdot(alpha)
        moves = np.append(alpha - centre[0], z - centre[1])
        others = np.append(room, reduced_cost) + moves * PROXIMAL
        return np.where(fixed, 0, np.where(basic, np.append(alpha, z), others)).astype(np.float64)

    now = np.maximum(slacks(*centre), 1e-18 * (1 + np.random.default_rng(0).random(len(basic))))
    for _ in range(MAX_PIVOTS):
        point = _solve_face(program, basic[: len(form.t)], basic[len(form.t) :], *centre)
        goal = slacks(*point)
        if not (wrong := np.flatnonzero(goal < -float(PROXIMAL) * 1e-20)).size:
            return point
        steps = now[wrong] / (now[wrong] - goal[wrong])
        now, first = np.maximum(now + steps.min() * (goal - now), 0.0), wrong[steps.argmin()]
        basic[first], now[first] = not basic[first], 0.0
    raise ProofError("No proof was found: the exact pivots did not settle.")


def _solve_face(
    program: ExactForm, tight: Bools, free: Bools, alpha_0: Rationals, z_0: Rationals
) -> tuple[Rationals, Rationals]:
    """Each free z follows from α, which leaves a positive definite system in the tight rows' α."""
    rows, alpha = np.flatnonzero(tight), 0 * alpha_0
    compliance = np.where(free, 1 / (program.R + PROXIMAL), ZERO)

    def variables() -> Rationals:
        return compliance * (program.E.tdot(alpha) - program.c + z_0 * PROXIMAL)

    if rows.size:
        room = program.room(variables(), program.coef(alpha))
        used = np.intersect1d(program.E.used(rows), np.flatnonzero(free))
        with flint_precision(PRECISION):
            left = arb_mat(program.E.block(rows, used))
            right = arb_mat(len(used), len(used))
            for k, i in enumerate(used):
                right[k, k] = compliance[i]
            H = left * right * left.transpose()
            for products, r in program.products(rows):
                H += arb_mat(products / r)
            for k in range(len(rows)):
                H[k, k] += PROXIMAL
            goal = arb_mat(len(rows), 1, list((alpha_0 * PROXIMAL - room)[rows]))
            solved = H.solve(goal, algorithm="approx").entries()
        alpha[rows] = [fmpq(m) * fmpq(2) ** e for m, e in (x.mid().man_exp() for x in solved)]
    return _rounded(alpha), _rounded(variables())


def _rounded(values: Rationals) -> Rationals:
    return np.array([(x / GRID).floor() * GRID for x in values], dtype=object)


def _cleared(values: Rationals) -> Rationals:
    return np.where(abs(values) < TIED, ZERO, values)


def _correction(A: Rationals, residual: Rationals) -> Rationals:
    """x with Ax = residual if there is one, in the first independent columns of A."""
    x = np.full(A.shape[1], ZERO, dtype=object)
    if any(residual) and (columns := _independent(A)):
        rows = _independent(A[:, columns].T)
        square = fmpq_mat(A[rows][:, columns].tolist())
        side = fmpq_mat(len(rows), 1, [*residual[rows]])
        x[columns] = square.solve(side).entries()
    return x


def _independent(A: Rationals) -> list[int]:
    """The first independent columns. Modulo a large prime they are all but surely the same."""
    integers = over_one_denominator(list(A.flat))[0]
    echelon, rank = nmod_mat(*A.shape, [int(x % PRIME) for x in integers], PRIME).rref()
    return [next(k for k, x in enumerate(row) if x) for row in echelon.tolist()[:rank]]


def _as_array(M: Any) -> Rationals:
    return np.array(M.entries(), dtype=object).reshape(M.nrows(), M.ncols())


def _dual_feasible(program: ExactForm, alpha: Rationals) -> Rationals:
    form, alpha = program.form, _cleared(alpha)
    force = program.E.tdot(alpha) - program.c
    tight = np.flatnonzero((program.R == 0) & (~form.nonneg | (force > -TIED)))
    moving = np.flatnonzero((alpha != 0) | form.equal)
    alpha[moving] -= _correction(_as_array(program.E.block(moving, tight)).T, force[tight])
    return alpha


def _primal_feasible(program: ExactForm, z: Rationals, u: Rationals) -> tuple[Rationals, Rationals]:
    """With exact kernel values, the tight rows can be met exactly."""
    form, z = program.form, _cleared(z)
    room = program.room(z, u)
    tight: Ints = np.flatnonzero(form.equal | (room < TIED))
    moving = np.flatnonzero((z != 0) | ~form.nonneg)
    entries = np.bincount(program.E.columns, minlength=len(z))[moving]
    moving = moving[np.argsort(entries, kind="stable")]  # slack first
    Q = sum((products for products, _ in program.products(tight)), fmpq_mat(len(tight), len(tight)))
    effects = np.hstack([_as_array(program.E.block(tight, moving)), _as_array(Q)])
    step, along = _correction(effects, room[tight]), 0 * room
    z[moving], along[tight] = z[moving] - step[: len(moving)], step[len(moving) :]
    return z, u - program.S.tdot(along)


def _with_room(
    program: ExactForm, answer: Answer, z: Rationals, u: Rationals
) -> Iterator[tuple[Rationals, Rationals]]:
    """The point, moved a little towards the optimum of a program with tighter inequalities."""
    form = program.form
    unit = units_of(form, answer, solving.measured(form, answer)).room
    peaks = abs(sp.diags_array(1 / unit) @ form.E).max(axis=0).toarray() if form.E.nnz else 0.0
    z_unit = form.nonneg / np.where(peaks, peaks, 1.0)
    for room in ROOMS:
        tighter = replace(form, t=form.t + room * (unit * ~form.equal - form.E @ z_unit))
        try:
            inner = solving.solve(tighter, None, "native", None, DEFAULT_TOL)[1].answer
        except SVMQPError:
            continue
        mixed = u + (program.coef(exact(inner.alpha)) - u) * SHARE
        yield z + (exact(inner.z + room * z_unit) - z) * SHARE, mixed


def _sigma(program: ExactForm) -> Rational:
    """Half of the least eigenvalue of the equalities' Gram matrix, as floats see it."""
    if not (rows := np.flatnonzero(program.form.equal)).size:
        return ZERO
    E = program.form.E[rows]
    H = (E @ E.T).toarray()
    for products, _ in program.products(rows):
        H += _as_array(products).astype(np.float64)
    values = np.linalg.eigvalsh(H)
    return rational(values[0] / 2) if values[0] > 1e-14 * values[-1] else ZERO
