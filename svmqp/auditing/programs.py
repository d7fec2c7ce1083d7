"""The audit of values by name against a declared program.

Every primal optimum meets the KKT conditions with every dual one. So the candidate's functions and
variables are judged beside the optimal multipliers, and its multipliers beside the optimal point.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.auditing.answers import flat_values
from svmqp.auditing.evidence import Cause, Measures
from svmqp.auditing.report import Report
from svmqp.auditing.slackness import Shares, slackness
from svmqp.auditing.units import HEIGHTS, Residual, worst_of
from svmqp.certificate import DEFAULT_TOL, Measured, reduced_costs
from svmqp.core import checks
from svmqp.core.arrays import Bools, Floats, Sparse, norm, typical
from svmqp.core.errors import (
    IndefiniteKernelError,
    InfeasibleError,
    InputError,
    NotCertifiedError,
    TooLargeError,
    UnboundedError,
)
from svmqp.core.evaluation import Evaluator
from svmqp.declared import Program, ProgramSolution, solving
from svmqp.kernels.functions import Linear
from svmqp.program.form import Answer, Block, Form, Part
from svmqp.qp import QP
from svmqp.scales import Units, of_program, units_of

#: ‖w − w*‖ is measured against this many times ‖w*‖, as w errs more than its values do.
LENGTHS = 16.0
#: ‖w*‖ serves as a unit once it is this many times the bound on its own error.
KNOWN_LENGTH = 100.0


@dataclass(frozen=True, eq=False)
class _Given:
    """What the candidate says. NaN stands for a variable that it leaves out."""

    w: dict[str, Floats]
    z: Floats
    alpha: Floats | None


@dataclass(frozen=True, eq=False)
class _Optimum:
    """The optimum, summed afresh, with a unit for each row, variable and multiplier."""

    form: Form
    solution: ProgramSolution
    found: Measured
    units: Units

    @property
    def row_unit(self) -> Floats:
        """As for a built-in formulation, about 8 heights near the margin and more on a far row."""
        return HEIGHTS * (self.units.room / 2 + np.abs(self.found.room.values))

    @property
    def z_unit(self) -> Floats:
        """The change in a variable that moves some row by its unit."""
        natural = self.units.common**2 / self.units.reduced_cost
        return _least_ratio(self.row_unit, self.form.E, natural + np.abs(self.solution.answer.z))

    @property
    def alpha_unit(self) -> Floats:
        """A multiplier's own optimal value, or a typical one of its constraint."""
        alpha = self.solution.answer.alpha
        unit = self.units.common**2 / self.units.room
        for block in self.form.constraints.values():
            if usual := typical(alpha[block.span]):
                unit[block.span] = usual
        return np.maximum(unit, np.abs(alpha))


def audit_program(
    program: Program,
    values: Mapping[str, Any],
    tol: float,
    solve: Callable[[], ProgramSolution],
) -> Report:
    blank, form = Report("fail", program.describe(), tol), program.form
    given, wild = _read(form, values)
    if wild:
        return replace(blank, findings=(f"It is not usable: {', '.join(wild)} is not finite.",))
    try:
        solution = solve()
        found = solving.measured(form, solution.answer)
        units = units_of(form, solution.answer, found)
        if (sizes := solution.row_sizes()) is not None:
            units = units._replace(room=np.minimum(units.room, sizes))
        best = _Optimum(form, solution, found, units)
        with np.errstate(all="ignore"):  # a wild answer fails, however it overflows
            tests = _primal_tests(best, given, tol)
            tests |= {} if given.alpha is None else _dual_tests(best, given.alpha)
    except (InfeasibleError, UnboundedError) as error:
        finding = "The program has no optimum, so no answer is right."
        return replace(blank, findings=(finding,), explanations=(Cause("no_optimum", str(error)),))
    except (IndefiniteKernelError, NotCertifiedError, TooLargeError) as error:
        cause = Cause("unsolved", f"There is no optimum to compare with. {error}")
        return replace(blank, verdict="undecided", explanations=(cause,))
    results = {name: Residual(np.append(shares, 0.0), 0.0) for name, shares in tests.items()}
    verdicts = {name: result.verdict(tol) for name, result in results.items()}
    return replace(
        blank,
        verdict=worst_of(list(verdicts.values())),
        findings=tuple(
            f"{name} by {results[name].size:.2g} of its unit."
            for name, verdict in verdicts.items()
            if verdict != "pass"
        ),
        measures=Measures(optimal_objective=solution.objective),
    )


def _read(form: Form, values: Mapping[str, Any]) -> tuple[_Given, list[str]]:
    """The candidate, and the names whose values are not finite."""
    functions = {part.name: part for part in form.parts}
    known = [*functions, *form.variables, *form.constraints]
    if not values or (unknown := [name for name in values if name not in known]):
        fault = f"The program has no {unknown[0]!r}" if values else "There is nothing to audit"
        raise InputError(f"{fault}. Its names are: {', '.join(known)}.")
    shapes = {name: block.shape for name, block in {**form.variables, **form.constraints}.items()}
    for name in functions.keys() & values.keys():
        if type(functions[name].kernel) is not Linear:
            message = (
                f"{name} has no entries under {functions[name].kernel!r}. Give the multipliers."
            )
            raise InputError(message, argument=name)
        shapes[name] = (functions[name].X.shape[1], *functions[name].shape)
    flat = {name: flat_values(value, name, shapes[name]) for name, value in values.items()}

    def vector(blocks: Mapping[str, Block]) -> Floats:
        parts = (flat.get(name, np.full(b.shape, np.nan).ravel()) for name, b in blocks.items())
        return np.concatenate([np.zeros(0), *parts])

    missing = [name for name in form.constraints if name not in values]
    if 0 < len(missing) < len(form.constraints):
        raise InputError(f"Give all the multipliers or none: {', '.join(missing)} is missing.")
    if missing and (absent := [name for name in functions if name not in values]):
        raise InputError(f"Nothing gives {', '.join(absent)}: pass it, or the multipliers.")
    w = {
        name: flat[name].reshape(-1, part.outputs)
        for name, part in functions.items()
        if name in flat
    }
    given = _Given(w, vector(form.variables), None if missing else vector(form.constraints))
    return given, [
        name for name, x in flat.items() if not (np.abs(x) <= checks.MAX_MAGNITUDE).all()
    ]


def _primal_tests(best: _Optimum, given: _Given, tol: float) -> dict[str, Floats]:
    form, tests, change = best.form, {}, np.zeros(len(best.form.t))
    for part, summed in zip(form.parts, best.found.functions, strict=True):
        distances = {}
        if given.alpha is not None:
            in_f, distance = _by_alpha(best, part, summed.evaluator, given.alpha)
            distances[f"The multipliers' {part.name}"] = distance
        if part.name in given.w:  # given both, w is what predicts
            step = given.w[part.name] - best.solution[part.name].w.reshape(-1, part.outputs)
            in_f, distances[part.name] = np.ravel(part.X @ step), norm(step.ravel())
        for name, distance in distances.items():
            tests[f"{name} is off"] = np.array([distance / (LENGTHS * _length(best, part))])
        change += part.S @ in_f

    known: Bools = ~np.isnan(given.z)
    moved: Floats = np.where(known, given.z - best.solution.answer.z, 0.0)
    rows = np.abs(change + form.E @ moved) / best.row_unit
    if rows.max(initial=0.0) > tol and (loose := ~_is_unique(best)).any():
        moved[loose] -= _nearest(best, loose, known, change + form.E @ moved)
        rows = np.abs(change + form.E @ moved) / best.row_unit
    strays = np.where(_is_unique(best), np.abs(moved), np.maximum(-given.z, 0.0) * form.nonneg)
    shares = np.where(known, strays / best.z_unit, 0.0)
    tests |= {f"A row of {name} is off": rows[b.span] for name, b in form.constraints.items()}
    return tests | {f"{name} is off": shares[b.span] for name, b in form.variables.items()}


def _by_alpha(
    best: _Optimum, part: Part, evaluator: Evaluator, alpha: Floats
) -> tuple[Floats, float]:
    """The change in a function's values from the optimal multipliers to these, and its length."""
    step = part.coef(alpha) - part.coef(best.solution.answer.alpha)
    values = np.column_stack([evaluator(u.copy(), None).values for u in step.T])
    return values.ravel(), float(np.sqrt(abs((step * values).sum())))


def _length(best: _Optimum, part: Part) -> float:
    """‖w*‖, or where that may be 0, the length that moves a typical row by its unit."""
    square = best.found.functions[best.form.parts.index(part)].square
    if (length := math.sqrt(abs(square))) > KNOWN_LENGTH * best.solution.certificate.w_error:
        return length
    return max(length, best.units.common / math.sqrt(part.r))


def _is_unique(best: _Optimum) -> Bools:
    """The variables that have curvature, or that a positive reduced cost holds at 0."""
    scales = of_program(best.form, best.solution.answer, best.found)
    held = best.found.reduced_cost.values > DEFAULT_TOL * scales.reduced_cost
    return np.asarray((best.form.curvature > 0) | held)


def _nearest(best: _Optimum, loose: Bools, known: Bools, change: Floats) -> Floats:
    """The move within the optimal set that best follows this change in the rows.

    A variable that was left out moves with the others, and explains nothing itself.
    """
    form, answer, room = best.form, best.solution.answer, best.found.room
    E, signed = form.E[:, loose], form.nonneg[loose]
    seen = sp.diags_array(1 / best.row_unit) @ E @ sp.diags_array(1.0 * known[loose])
    if not seen.count_nonzero():
        return np.zeros(np.count_nonzero(loose))
    tight = form.equal | (answer.alpha != 0)
    G = -sp.vstack([E[~tight], sp.eye_array(len(signed), format="csr")[signed]])
    # Rounding errors in place of zeros would set the QP's units.
    spare = np.where(room.values > DEFAULT_TOL * best.units.room, room.values, 0.0)
    h = np.append(spare[~tight], answer.z[loose][signed])
    shares = np.round(change / best.row_unit, 12)
    qp = QP.from_matrices(seen.T @ seen, -shares @ seen, G, h, E[tight], 0.0)
    return np.asarray(qp.solve().x * known[loose])


def _dual_tests(best: _Optimum, alpha: Floats) -> dict[str, Floats]:
    form, z, unit = best.form, best.solution.answer.z, best.alpha_unit
    usual = _least_ratio(unit, form.E.power(-1), best.units.reduced_cost)
    shares = Shares(
        alpha / unit,
        best.found.room.values / (HEIGHTS * best.units.room / 2),
        z / best.z_unit,
        reduced_costs(form, Answer(z, alpha)) / np.maximum(usual, form.curvature * best.z_unit),
    )
    rows, entries = slackness(form, shares)
    rows = np.maximum(rows, -shares.alpha * ~form.equal)
    entries = np.maximum(entries, -shares.reduced_cost)
    tests = {
        f"{name} breaks its sign or slackness": rows[b.span] for name, b in form.constraints.items()
    }
    return tests | {
        f"The multipliers break the condition from {name}": entries[b.span]
        for name, b in form.variables.items()
    }


def _least_ratio(values: Floats, M: Sparse, otherwise: Floats) -> Floats:
    """For each column, the least value/abs(entry) over its rows."""
    entries, least = M.tocoo(), np.full(M.shape[1], np.inf)
    np.minimum.at(least, entries.col, values[entries.row] / np.abs(entries.data))
    return np.where(np.isfinite(least), least, otherwise)
