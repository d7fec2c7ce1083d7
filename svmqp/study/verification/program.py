"""A hand-written program, whichever way it was given: how to solve it, and how to read it then."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats
from svmqp.core.errors import InputError, NotCertifiedError
from svmqp.core.qp import QuadraticProgram
from svmqp.program.foreign import Reduced, one_each
from svmqp.qp import QP

MATRICES = ("P", "q", "G", "h", "A", "b", "lb", "ub")
#: The variables that are found by their names, and all that a place may be given for.
PARTS = ("w", "b", "alpha", "alpha_star", "dual_coef")
PLACES = (*PARTS, "f", "beta", "beta0", "margin")
#: For a model with cones, which has no certificate.
CLARABEL = {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-13, "tol_feas": 1e-12}


@dataclass(frozen=True)
class Solved:
    """The values at the places that were asked for, and the program's optimal value."""

    values: dict[str, Any]
    objective: float
    certified: bool = True


@dataclass(frozen=True)
class UserProgram:
    """A program as its author wrote it."""

    #: It raises the errors of ``QP.solve``.
    solve: Callable[[], Solved]
    #: None for a model with cones.
    qp: QuadraticProgram | None
    #: From the QP's x to the value at each place, or to NaN if x does not hold it.
    readers: Mapping[str, Callable[[Floats], Any]]


def read_program(
    program: Any, places: Mapping[str, Any], names: Sequence[str] = PARTS
) -> UserProgram:
    """By default, the ``places`` are the program's variables that have one of the ``names``."""
    if type(program).__module__.startswith("cvxpy"):
        return _from_model(program, _or_by_name(places, names, getattr(program, "var_dict", {})))
    qp = program if isinstance(program, QP) else _from_matrices(program)
    blocks = program.variables if isinstance(program, QP) else {}
    places = _or_by_name(places, names, blocks)
    readers = {part: _from_x(part, place, blocks, len(qp.q)) for part, place in places.items()}

    def solve() -> Solved:
        best = qp.solve()
        return Solved({part: read(best.x) for part, read in readers.items()}, best.objective)

    return UserProgram(solve, qp, readers)


def _or_by_name(places: Mapping[str, Any], names: Sequence[str], named: Any) -> Mapping[str, Any]:
    places = places or {name: name for name in names if name in named}
    for part, place in places.items():
        if isinstance(place, str) and place not in named:
            known = ", ".join(named) or "none"
            raise _fault(f"The program has no variable {place!r}. Its names are: {known}.", part)
    if not places.keys() - ({"b"} if names is PARTS else set()):
        raise _fault(
            "Say where the program keeps w or α: for example w=slice(0, 2), b=2 for matrices, or "
            "alpha=a for a CVXPY variable."
        )
    return places


def _fault(message: str, argument: str = "program") -> InputError:
    return InputError(message, argument=argument)


def _from_x(part: str, place: Any, blocks: Mapping[str, slice], n: int) -> Callable[[Floats], Any]:
    if callable(place):
        return lambda x: place(x.copy())
    try:
        index = np.arange(n)[blocks[place] if isinstance(place, str) else place]
    except IndexError, TypeError:
        message = f"{part} must be an index or slice into the {n} variables, or a function"
        raise _fault(f"{message} of them, not {place!r}.", part) from None
    return lambda x: x[index]


def _from_matrices(program: Any) -> QP:
    if isinstance(program, tuple | list) and len(program) in (2, 4, 6, 8):
        program = dict(zip(MATRICES, program, strict=False))
    pairs = program.items() if isinstance(program, Mapping) else ()
    given = {name: value for name, value in pairs if value is not None}
    if not {"P", "q"} <= given.keys() <= set(MATRICES):
        raise _fault(
            "program must be a cvxpy.Problem, a svmqp.QP, a tuple (P, q, G, h, A, b), or a dict "
            f"with the keys P and q and any of {', '.join(MATRICES[2:])}."
        )
    qp = QP.from_matrices(*(given.get(name) for name in MATRICES[:6]))
    n, rows, sides = len(qp.q), [sp.csr_array(qp.G)], [qp.h]
    for name, sign in (("lb", -1), ("ub", 1)):
        if name in given:
            rows.append(sign * sp.eye_array(n))
            sides.append(sign * one_each(given[name], name, n, "variable"))
    return QP.from_matrices(qp.P, qp.q, sp.vstack(rows), np.concatenate(sides), qp.A, qp.b)


def _from_model(given: Any, places: Mapping[str, Any]) -> UserProgram:
    import cvxpy as cp

    if not isinstance(given, cp.Problem) or not given.is_dcp() or given.is_mixed_integer():
        raise _fault(
            "The program is not convex by CVXPY's rules, so its optimum cannot be found. State "
            "‖β‖ = 1 through w = β/M, and wrap a Gram matrix in cvxpy.psd_wrap."
        )
    readers = {part: _from_solved(part, place, given) for part, place in places.items()}
    reduced = Reduced(given) if given.is_qp() else None

    def solve() -> Solved:
        if reduced is not None:
            reduced.write(QP.of(reduced.qp).solve())
            value = reduced.model.value
        else:
            value = _solve_with_cones(cp.Problem(given.objective, given.constraints))
        return Solved({part: read() for part, read in readers.items()}, value, given.is_qp())

    if reduced is None:
        return UserProgram(solve, None, {})
    columns = {part: _columns(place, given, reduced.qp) for part, place in places.items()}
    return UserProgram(solve, reduced.qp, columns)


def _columns(place: Any, model: Any, qp: QuadraticProgram) -> Callable[[Floats], Any]:
    import cvxpy as cp

    place = model.var_dict[place] if isinstance(place, str) else place
    span = qp.variables.get(place.name()) if isinstance(place, cp.Variable) else None
    return lambda x: np.nan if span is None else x[span]


def _from_solved(part: str, place: Any, model: Any) -> Callable[[], Any]:
    import cvxpy as cp

    place = model.var_dict[place] if isinstance(place, str) else place
    # What belongs to another program would keep a stale value, and pass for this one's.
    if isinstance(place, cp.Constraint) and place.id in {c.id for c in model.constraints}:
        return lambda: place.dual_value
    own = {variable.id for variable in model.variables()}
    if isinstance(place, cp.Expression) and {v.id for v in place.variables()} <= own:
        return lambda: place.value
    message = f"{part} must be a variable, expression or constraint of this CVXPY problem."
    raise _fault(message, part)


def _solve_with_cones(model: Any) -> float:
    import cvxpy as cp

    with warnings.catch_warnings(), suppress(cp.SolverError):
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the audit judges that
        model.solve(solver=cp.CLARABEL, **CLARABEL)
    if not str(model.status).startswith("optimal"):
        cause = f"the model has cones, and Clarabel's status is {model.status or 'gave up'}"
        raise NotCertifiedError.because(cause, "State it as a QP")
    return float(model.value)
