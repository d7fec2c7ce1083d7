"""A user's program in CVXPY, whichever way it was given, and the way from it to w, b and α."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.auditing.units import low_quantile
from svmqp.core import checks
from svmqp.core.arrays import Floats, Matrix, dense
from svmqp.core.errors import InputError
from svmqp.core.qp import QP

MATRICES = ("P", "q", "G", "h", "A", "b", "lb", "ub")
PARTS = ("w", "b", "alpha", "alpha_star", "dual_coef")
#: Asymmetry or negative curvature below this share of the variables' own curvature is rounding.
ROUNDING = 1e-10


@dataclass(frozen=True)
class Program:
    """A ``cvxpy.Problem``, and for each of the audit's keywords a way to read it once solved."""

    model: Any
    readers: Mapping[str, Callable[[], Any]]

    def answer(self) -> dict[str, Any]:
        return {name: read() for name, read in self.readers.items()}


def read_program(program: Any, places: Mapping[str, Any]) -> Program:
    import cvxpy as cp

    if isinstance(program, cp.Problem):
        model, x, named = cp.Problem(program.objective, program.constraints), None, program.var_dict
        if not model.is_dcp() or model.is_mixed_integer():
            raise _fault(
                "The program is not convex by CVXPY's rules, so its optimum cannot be found. State "
                "‖β‖ = 1 through w = β/M, and wrap a Gram matrix in cvxpy.psd_wrap."
            )
    else:
        model, x = _from_matrices(_by_name(program))
        blocks = program.variables if isinstance(program, QP) else {}
        named = {name: x[span] for name, span in blocks.items()}
    places = places or {name: name for name in PARTS if name in named}
    if not places.keys() - {"b"}:
        raise _fault(
            "Say where the program keeps w or α: for example w=slice(0, 2), b=2 for matrices, or "
            "alpha=a for a CVXPY variable."
        )
    return Program(model, {part: _reader(part, at, model, x, named) for part, at in places.items()})


def _fault(message: str, argument: str = "program") -> InputError:
    return InputError(message, argument=argument)


def _reader(part: str, place: Any, model: Any, x: Any, named: Any) -> Callable[[], Any]:
    import cvxpy as cp

    if isinstance(place, str):
        if place not in named:
            known = ", ".join(named) or "none"
            raise _fault(f"The program has no variable {place!r}. Its names are: {known}.", part)
        return lambda: named[place].value
    if x is not None:
        if callable(place):
            return lambda: place(x.value)
        try:
            index = np.arange(x.size)[place]
        except (IndexError, TypeError):
            message = f"{part} must be an index or slice into the {x.size} variables, or a function"
            raise _fault(f"{message} of them, not {place!r}.", part) from None
        return lambda: x.value[index]
    # What belongs to another program would keep a stale value, and pass for this one's.
    if isinstance(place, cp.Constraint) and place.id in {c.id for c in model.constraints}:
        return lambda: place.dual_value
    own = {variable.id for variable in model.variables()}
    if isinstance(place, cp.Expression) and {v.id for v in place.variables()} <= own:
        return lambda: place.value
    message = f"{part} must be a variable, expression or constraint of this CVXPY problem."
    raise _fault(message, part)


def _by_name(program: Any) -> dict[str, Any]:
    if isinstance(program, QP):
        program = [getattr(program, name) for name in MATRICES[:6]]
    if isinstance(program, tuple | list) and len(program) in (2, 4, 6, 8):
        program = dict(zip(MATRICES, program, strict=False))
    pairs = program.items() if isinstance(program, Mapping) else ()
    given = {name: value for name, value in pairs if value is not None}
    if not {"P", "q"} <= given.keys() <= set(MATRICES):
        raise _fault(
            "program must be a cvxpy.Problem, a svmqp.QP, a tuple (P, q, G, h, A, b), or a dict "
            f"with the keys P and q and any of {', '.join(MATRICES[2:])}."
        )
    return given


def _from_matrices(given: Mapping[str, Any]) -> tuple[Any, Any]:
    import cvxpy as cp

    q = checks.matrix(np.reshape(given["q"], (1, -1)), "q")[0]
    x, constraints = cp.Variable(len(q)), []
    for left, right in ("Gh", "Ab"):
        if (left in given) != (right in given):
            raise _fault(f"{left} and {right} must be given together.")
        if left in given:
            rows = _matrix(given[left], left, len(q))
            side = _vector(given[right], right, rows.shape[0], f"row of {left}")
            # Solvers refuse an infinite side, which is the usual way to write C = ∞.
            kept = (side != np.inf) | (left == "A")
            if kept.any():
                values, side = rows[kept] @ x, checks.vector(side[kept], right, int(kept.sum()))
                constraints.append(values <= side if left == "G" else values == side)
    for name, sign in (("lb", -1), ("ub", 1)):
        bound = sign * _vector(given.get(name, sign * np.inf), name, len(q), "variable")
        if (kept := np.flatnonzero(bound != np.inf)).size:
            constraints.append(sign * x[kept] <= checks.vector(bound[kept], name, kept.size))
    objective = cp.quad_form(x, cp.psd_wrap(_convex(given["P"], len(q)))) / 2 + q @ x
    return cp.Problem(cp.Minimize(objective), constraints), x


def _matrix(value: Any, name: str, columns: int) -> Matrix:
    if hasattr(value, "CCS"):  # CVXOPT's sparse matrix
        starts, rows, entries = (np.ravel(part) for part in value.CCS)
        value = sp.csc_array((entries, rows, starts), shape=value.size)
    elif not sp.issparse(value):
        value = np.atleast_2d(value)
    if value.shape[1] != columns:
        raise _fault(
            f"{name} needs {columns} columns, one per entry of q; its shape is {value.shape}.",
            name,
        )
    return checks.matrix(value, name, columns=columns)


def _vector(value: Any, name: str, size: int, per: str) -> Floats:
    try:
        return np.broadcast_to(np.ravel(value).astype(np.float64), size)
    except ValueError:
        raise _fault(f"{name} needs one number, or one per {per}: {size} in all.", name) from None


def _convex(value: Any, n: int) -> Matrix:
    P = _matrix(value, "P", n)
    lopsided = _fault("P must be square and symmetric, with both triangles filled in.", "P")
    if P.shape != (n, n):
        raise lopsided
    # Each variable is scaled by its own curvature, so that a far row's hides no other's.
    sizes = np.abs(P.diagonal())
    typical = low_quantile(sizes[sizes > 0], 0.5) if sizes.any() else float(abs(P).max()) or 1.0
    scaling = sp.diags_array(np.maximum(sizes, typical) ** -0.5)
    scaled = scaling @ P @ scaling
    if abs(scaled - scaled.T).max() > ROUNDING:
        raise lopsided
    # Only rows with an entry off the diagonal need the dense test.
    coupled = np.flatnonzero((P != 0).sum(axis=1) > (sizes != 0))
    checks.fits_in_memory(len(coupled), len(coupled), "P", "Verify on fewer rows")
    block = dense(scaled[coupled][:, coupled])
    lowest = np.append(scaled.diagonal(), np.linalg.eigvalsh((block + block.T) / 2)).min()
    if lowest < -ROUNDING * max(len(coupled), 1):
        raise _fault(
            f"P curves downward, by {-lowest:.3g} of its diagonal, so the program is not convex. "
            "The matrices state a minimisation: negate a dual that is maximised.",
            "P",
        )
    return (P + P.T) / 2
