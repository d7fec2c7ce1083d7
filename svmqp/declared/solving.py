"""What a program's ``solve()`` does: lower, propose, finish, certify; or show why it cannot."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from svmqp import scales
from svmqp.certificate import DEFAULT_TOL, Measured, certify, evaluate, measure
from svmqp.core.arrays import Floats, Sparse, largest
from svmqp.core.errors import InputError, NotCertifiedError, TooLargeError
from svmqp.core.qp import QPResult, QPSolver
from svmqp.core.space import Space
from svmqp.core.threads import serial_blas
from svmqp.declared.judging import Judged, judge
from svmqp.declared.lowering import Lowered
from svmqp.declared.methods import LARGE_DUAL, is_large, native_methods
from svmqp.declared.native import Route, Start, Stopped
from svmqp.kernels.features import LinearFeatures
from svmqp.kernels.functions import Linear
from svmqp.program.form import Answer, Form
from svmqp.program.margins import read_margins
from svmqp.program.matrices import Dual, Primal
from svmqp.qp import QP, REMEDY, no_optimum, uncertified
from svmqp.solvers import backends
from svmqp.solvers.finish import Unbounded
from svmqp.solvers.general import route
from svmqp.solvers.normal_equations import Stalled
from svmqp.solvers.reduction import Reduction, snapped
from svmqp.solvers.spaces.build import build_space

#: The share of the largest coordinate below which one is rounding.
ROUNDED_COORDINATE = 1e-12


def spaces_of(form: Form) -> list[Space]:
    """Raises if a kernel is not positive semidefinite on its rows."""
    settings = {"affine": False, "movable": False, "bias": 0.0}
    return [build_space(p.X, p.kernel, np.arange(p.X.shape[0]), **settings) for p in form.parts]  # type: ignore[arg-type]


def stated(form: Form, which: str | None, spaces: Sequence[Space] = ()) -> tuple[Primal | Dual, QP]:
    """One of the two QPs, and what reads an answer to it."""
    if not (len(form.t) or form.is_linear):
        message = "With a non-linear kernel and no constraint, there is no QP to state."
        raise InputError(f"{message} Call solve() without a solver.", argument="form", value=which)
    if which == "primal" or (which is None and form.is_linear):
        for part in form.parts:
            if type(part.kernel) is not Linear:
                message = (
                    f"The primal QP needs the linear kernel, and {part.name} has {part.kernel!r}."
                )
                raise InputError(f"{message} Use the dual.", argument="form", value=which)
        primal = Primal(form, [part.X for part in form.parts])
        return primal, QP.of(primal.qp())
    dual = Dual(form)
    if not len(dual.signed):
        raise InputError("Without constraints, the dual has no unknown.", argument="form")
    if form.parts:
        dual.require_small()
    everyone = [(space, np.arange(space.n)) for space in spaces or spaces_of(form)]
    return dual, QP.of(dual.qp([space.block(rows, rows) for space, rows in everyone]))


def solve(
    form: Form, solver: QPSolver | None, name: str, which: str | None, tol: float
) -> tuple[str, Judged]:
    """The first answer that certifies, after the name of the route that gave it."""
    with serial_blas():
        if solver is None and (judged := _by_the_engine(form, tol)):
            return "native", judged
        spaces, lowered = spaces_of(form), Lowered(form)
    evaluators, last = [space.evaluator for space in spaces], None
    within_tol = list[tuple[str, Judged]]()
    try:
        if solver is None:
            answers = _own_answers(lowered, spaces)
        else:
            answers = _asked(lowered, spaces, solver, name, which)
        with serial_blas():
            for way, answer in answers:
                functions = evaluate(form, evaluators, answer.alpha, answer.w)
                judged = judge(form, functions, answer, partial(scales.of_program, form))
                if not (last := judged.certificate).failures(min(tol, DEFAULT_TOL)):
                    return way, judged
                loose = scales.of_program(form, answer, judged.found, loose=True)
                if not (last := certify(form, answer, judged.found, loose)).failures(tol):
                    within_tol.append((way, judged._replace(scales=loose, certificate=last)))
        raise uncertified(last, tol)
    except NotCertifiedError, TooLargeError:
        if within_tol:
            return min(within_tol, key=lambda x: max(x[1].certificate.failures(0.0).values()))
        _require_an_optimum(form, spaces)  # if there is none, that is the real cause
        raise


def _by_the_engine(form: Form, tol: float) -> Judged | None:
    """The certified optimum, if the program has margins and the engine reaches it.

    Its answer is in the program's own coordinates, and its functions in those that were judged.
    """
    margins = read_margins(form)
    if margins is None or not (reduction := Reduction(margins)).is_possible():
        return None
    engine = Route(reduction, reduction.search, partial(scales.of_program, form))
    result = engine.best(reduction.space(definite=True), Start(), tol)
    if isinstance(result, Stopped) or result.judged.certificate.failures(tol):
        return None
    # The space may have moved the origin, and high precision has its own coordinates for w.
    judged, z, b = result.judged, result.judged.answer.z.copy(), margins.intercept
    (f,) = judged.found.functions[0].outputs
    if b is not None:
        z[b.column] += f.intercept / b.factor
    features = None if f.w is None else LinearFeatures(margins.part.X, movable=False, bias=0.0)
    w = None if features is None else features.enter(f.w, 0.0)[:, None]  # type: ignore[arg-type]
    return judged._replace(answer=Answer(z, judged.answer.alpha, (w,)))


def measured(form: Form, answer: Answer) -> Measured:
    """An answer summed afresh, in the coordinates in which the program was stated."""
    evaluators = [space.evaluator for space in spaces_of(form)]
    return measure(form, evaluate(form, evaluators, answer.alpha, answer.w), answer)


def _own_answers(lowered: Lowered, spaces: Sequence[Space]) -> Iterator[tuple[str, Answer]]:
    form = lowered.form
    if not len(form.t) and not form.is_linear:  # stationarity alone gives each w
        yield "native", lowered.answer(np.zeros(0), np.zeros(0), np.zeros(0))
        return
    methods, stop = native_methods(lowered, spaces), None
    for method in methods:
        try:
            with np.errstate(all="ignore"):  # the answer is judged, however the method overflows
                answer, stop = method(), None
        except (Stalled, Unbounded) as reason:
            stop = reason
        else:
            yield "native", answer
    if methods and is_large(form):
        if stop:
            raise NotCertifiedError.because(str(stop), REMEDY)
        return
    reader, qp = stated(form, None, spaces)
    for result in route.candidates(qp):
        yield "general", _read(lowered, spaces, reader, result)


def _asked(
    lowered: Lowered, spaces: Sequence[Space], solver: QPSolver, name: str, which: str | None
) -> Iterator[tuple[str, Answer]]:
    """A general solver's answer, finished if it is near the optimum."""
    reader, qp = stated(lowered.form, which, spaces)
    result = backends.usable(qp, solver(qp), name)
    with np.errstate(all="ignore"):  # a wild answer is refused, however it overflows
        residuals = vars(qp.kkt(result))
    backends.require_small({key.replace("_", " "): x for key, x in residuals.items()}, name)
    try:
        result = route.finished(qp, result)
    except Stalled as stop:
        raise backends.refusal(name, f"gave an answer from which {stop}") from None
    return iter([(name, _read(lowered, spaces, reader, result))])


def _read(
    lowered: Lowered, spaces: Sequence[Space], reader: Primal | Dual, result: QPResult
) -> Answer:
    answer, normals = reader.answer(result), list[Floats | None]()
    for space, w in zip(spaces, answer.w, strict=True):
        normals.append(
            w[space.columns] if w is not None and isinstance(space, LinearFeatures) else w
        )
    alpha = snapped(answer.alpha, lowered.lo, lowered.bounds.hi)
    return Answer(lowered.on_bounds(answer.z, alpha), alpha, tuple(normals))


def _require_an_optimum(form: Form, spaces: Sequence[Space]) -> None:
    """Feasibility depends only on the linear dependences among each function's rows."""
    if is_large(form) if form.is_linear else any(space.n**2 > LARGE_DUAL for space in spaces):
        return
    primal = Primal(form, [space.coordinates(np.arange(space.n)) for space in spaces])
    qp = primal.qp()
    if not form.is_linear:
        qp = replace(
            qp, G=_denoised(qp.G, sum(primal.widths)), A=_denoised(qp.A, sum(primal.widths))
        )

    def weights(y: Floats) -> dict[str, Floats]:
        alpha = primal.multipliers(y[: len(qp.h)], y[len(qp.h) :])
        return {name: block.of(alpha) for name, block in form.constraints.items()}

    def direction(d: Floats) -> dict[str, Floats]:
        return {name: block.of(d[sum(primal.widths) :]) for name, block in form.variables.items()}

    if error := no_optimum(qp, weights, direction):
        raise error from None


def _denoised(M: Sparse, features: int) -> Sparse:
    """Coordinates that come from a kernel matrix have rounding errors where they should have 0."""
    on_features = M.indices < features
    noise = on_features & (np.abs(M.data) < ROUNDED_COORDINATE * largest(M.data[on_features]))
    return sp.csr_array((np.where(noise, 0.0, M.data), M.indices, M.indptr), M.shape)
