"""Find the evidence for a declared program's proof, starting from floats. None of it is trusted.

A slight pull towards the float solution makes the KKT conditions a complementarity problem with
one solution, on any data. Pivots in high precision follow it from the float solution's face. The
multipliers and the point are then made exactly feasible, which costs the gap some 1e-36.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import arb_mat, fmpq, fmpq_mat, nmod_mat

from svmqp.analysis.proof.checker import ZERO, fraction
from svmqp.analysis.proof.declared import (
    Evidence,
    ExactForm,
    ProgramProof,
    conclude,
    dense_block,
)
from svmqp.analysis.proof.gram import over_one_denominator
from svmqp.analysis.proof.numbers import ProofError, Rational, Rationals, exact, rational
from svmqp.analysis.proof.search import MAX_KERNEL_VALUES, admit_rows, limit
from svmqp.certificate import DEFAULT_TOL
from svmqp.core.arrays import Bools, Floats, Ints
from svmqp.core.errors import SVMQPError
from svmqp.core.extended import flint_precision
from svmqp.declared import solving
from svmqp.program.form import Answer, Form
from svmqp.scales import units_of

#: The weight of the pull, the size below which a slack is a 0 that it has moved, and a grid.
PROXIMAL, TIED, GRID = (fmpq(1, 2**bits) for bits in (200, 150, 400))
#: The share of a strictly feasible point that is mixed in where kernel values are inexact.
SHARE = fmpq(1, 2**120)
#: The room that such a point is asked to have, in turn, as a share of each row's unit.
ROOMS = (1e-2, 1e-5, 1e-8)
PRECISION, PRIME = 1024, 2**61 - 1
MAX_SUPPORT, MAX_PIVOTS = 1000, 1000


def prove(form: Form, answer: Answer) -> ProgramProof:
    support = int(np.count_nonzero((answer.alpha != 0) | form.equal))
    limit(support, MAX_SUPPORT, "multipliers that are not 0")
    for part in form.parts:
        admit_rows(part.X, part.kernel)
        columns = np.count_nonzero(part.coef(answer.alpha).any(axis=1))
        limit(part.X.shape[0] * columns, MAX_KERNEL_VALUES, "kernel values to compute")
    program = ExactForm(form)
    alpha, z = _follow(program, answer)
    u = [part.coef(alpha) for part in program.parts]
    multipliers = tuple(map(fraction, _dual_feasible(program, alpha)))
    inexact = any(part.gram.error for part in program.parts)
    points = _with_room(program, answer, z, u) if inexact else [_primal_feasible(program, z, u)]
    failure = ProofError(
        "No proof was found. With inexact kernel values, one needs a point that meets every "
        "inequality strictly. State a pair of opposite inequalities as one equality."
    )
    sigma = fraction(_sigma(program) if inexact else ZERO)
    for variables, coefficients in points:
        z_given, *u_given = (tuple(map(fraction, x)) for x in (variables, *coefficients))
        evidence = Evidence(multipliers, z_given, tuple(u_given), sigma)
        try:
            return ProgramProof(form, evidence, **conclude(program, evidence))
        except ProofError as error:
            failure = error
    raise failure


def _room(program: ExactForm, z: Rationals, u: list[Rationals]) -> Rationals:
    return program.room(z, (p.evaluate(x)[0] for p, x in zip(program.parts, u, strict=True)))


def _follow(program: ExactForm, answer: Answer) -> tuple[Rationals, Rationals]:
    """α and z that solve the pulled conditions, by the pivots of the general finish."""
    form, centre = program.form, (exact(answer.alpha), exact(answer.z))
    fixed = np.append(form.equal, ~form.nonneg)
    basic = fixed | (np.append(answer.alpha, answer.z) != 0)

    def slacks(alpha: Rationals, z: Rationals) -> Floats:
        room = _room(program, z, [part.coef(alpha) for part in program.parts])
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
        room = _room(program, variables(), [part.coef(alpha) for part in program.parts])
        E = program.form.E[rows]
        used = np.intersect1d(E.indices, np.flatnonzero(free))
        with flint_precision(PRECISION):
            left = arb_mat(dense_block(E[:, used]))
            right = arb_mat(len(used), len(used))
            for k, i in enumerate(used):
                right[k, k] = compliance[i]
            H = left * right * left.transpose()
            for part in program.parts:
                H += arb_mat(part.products(rows) / part.r)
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
    integers = over_one_denominator(A.flat)[0] % PRIME
    echelon, rank = nmod_mat(*A.shape, [int(x) for x in integers], PRIME).rref()
    return [next(k for k, x in enumerate(row) if x) for row in echelon.tolist()[:rank]]


def _as_array(M: Any) -> Rationals:
    return np.array(M.entries(), dtype=object).reshape(M.nrows(), M.ncols())


def _dual_feasible(program: ExactForm, alpha: Rationals) -> Rationals:
    form, alpha = program.form, _cleared(alpha)
    force = program.E.tdot(alpha) - program.c
    tight = np.flatnonzero((form.curvature == 0) & (~form.nonneg | (force > -TIED)))
    moving = np.flatnonzero((alpha != 0) | form.equal)
    alpha[moving] -= _correction(_as_array(dense_block(form.E[moving][:, tight].T)), force[tight])
    return alpha


def _primal_feasible(
    program: ExactForm, z: Rationals, u: list[Rationals]
) -> tuple[Rationals, list[Rationals]]:
    """With exact kernel values, the tight rows can be met exactly."""
    form, z = program.form, _cleared(z)
    room = _room(program, z, u)
    tight: Ints = np.flatnonzero(form.equal | (room < TIED))
    moving = np.flatnonzero((z != 0) | ~form.nonneg)
    entries = np.diff(form.E.tocsc().indptr)[moving]
    moving = moving[np.argsort(entries, kind="stable")]  # slack first
    Q = sum((part.products(tight) for part in program.parts), fmpq_mat(len(tight), len(tight)))
    effects = np.hstack([_as_array(dense_block(form.E[tight][:, moving])), _as_array(Q)])
    step, along = _correction(effects, room[tight]), 0 * room
    z[moving], along[tight] = z[moving] - step[: len(moving)], step[len(moving) :]
    return z, [x - part.S.tdot(along) for part, x in zip(program.parts, u, strict=True)]


def _with_room(
    program: ExactForm, answer: Answer, z: Rationals, u: list[Rationals]
) -> Iterator[tuple[Rationals, list[Rationals]]]:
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
        inner_u = (exact(part.coef(inner.alpha).ravel()) for part in form.parts)
        mixed = [x + (y - x) * SHARE for x, y in zip(u, inner_u, strict=True)]
        yield z + (exact(inner.z + room * z_unit) - z) * SHARE, mixed


def _sigma(program: ExactForm) -> Rational:
    """Half of the least eigenvalue of the equalities' Gram matrix, as floats see it."""
    if not (rows := np.flatnonzero(program.form.equal)).size:
        return ZERO
    E = program.form.E[rows]
    H = (E @ E.T).toarray()
    for part in program.parts:
        H += _as_array(part.products(rows)).astype(np.float64)
    values = np.linalg.eigvalsh(H)
    return rational(values[0] / 2) if values[0] > 1e-14 * values[-1] else ZERO
