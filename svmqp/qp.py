"""Any convex QP, solved to a certified optimum by the general route."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp import scales
from svmqp.certificate import DEFAULT_TOL, Certificate, certify, measure
from svmqp.core import checks
from svmqp.core.arrays import Floats, Frozen
from svmqp.core.errors import InfeasibleError, NotCertifiedError, SVMQPError, UnboundedError
from svmqp.core.monitor import watching
from svmqp.core.qp import QPResult, QuadraticProgram
from svmqp.program import foreign
from svmqp.program.blocks import BlockMatrix
from svmqp.program.form import Answer, Form
from svmqp.solvers.general import route, witness

REMEDY = "Scale the data, so that the unknowns and the constraints are of like sizes"


@dataclass(frozen=True, eq=False, kw_only=True)
class QPSolution(QPResult, Frozen):
    """The certified optimum of a :class:`QP`: a :class:`QPResult` with exact zeros and bounds.

    Attributes
    ----------
    objective : float
        The optimal value. For a CVXPY model it is the model's, also if that is maximised.
    certificate : Certificate
    """

    objective: float
    certificate: Certificate


@dataclass(frozen=True, eq=False, repr=False)
class QP(QuadraticProgram):
    """minimise ½xᵀPx + qᵀx + constant subject to Gx ≤ h and Ax = b.

    Attributes
    ----------
    P : ndarray or sparse array
        The objective's quadratic term, ½xᵀPx. Each matrix is sparse where it has structure.
    q : ndarray
        The objective's linear term, qᵀx.
    G : ndarray or sparse array
        The left side of Gx ≤ h.
    h : ndarray
        The right side of Gx ≤ h.
    A : ndarray or sparse array
        The left side of Ax = b.
    b : ndarray
        The right side of Ax = b. It is not the intercept.
    variables : dict of str to slice
        The named blocks of x.
    inequalities : dict of str to slice
        The named blocks of the rows of G.
    equalities : dict of str to slice
        The named blocks of the rows of A.
    form : {"primal", "dual"}
        A dual is stated as a minimisation, so its optimum is minus the primal's.
    constant : float
    """

    #: Whether it stands for a model that maximises minus this objective.
    maximised: bool = False

    @classmethod
    def of(cls, matrices: QuadraticProgram) -> QP:
        return cls(**vars(matrices))

    @classmethod
    def from_matrices(
        cls, P: Any, q: Any, G: Any = None, h: Any = None, A: Any = None, b: Any = None
    ) -> QP:
        """A QP from checked copies of dense, SciPy sparse or CVXOPT matrices.

        P is symmetric and positive semidefinite, or None for a linear program. An entry of h may
        be infinite, which leaves its row without effect.

        Examples
        --------
        >>> import svmqp
        >>> solution = svmqp.QP.from_matrices([[1, 0], [0, 1]], [0, 0], [[-1, -1]], [-2]).solve()
        >>> solution.x, solution.ineq_dual, solution.objective
        (array([1., 1.]), array([1.]), 1.0)
        """
        return cls.of(foreign.from_matrices(P, q, G, h, A, b))

    @classmethod
    def from_cvxpy(cls, model: Any) -> QP:
        """The QP that CVXPY makes of a linear or quadratic model.

        ``variables`` has the model's names, beside those of any variables that CVXPY adds. A
        matrix is flattened column by column.
        """
        reduced = foreign.Reduced(model)
        return cls(**vars(reduced.qp), maximised=reduced.maximised)

    def solve(self, *, tol: float = DEFAULT_TOL, time_limit: float | None = None) -> QPSolution:
        """Return the certified optimum, or raise. Where it is not unique, it is one of them.

        Raises
        ------
        InfeasibleError, UnboundedError
            If there is no optimum. Each carries its witness.
        InputError
            If P is not positive semidefinite.
        NotCertifiedError
            If no answer could be certified.
        """
        tol, last, within_tol = checks.number(tol, "tol", above=0), None, None
        with watching(checks.time_limit(time_limit), False):
            qp = foreign.from_matrices(self.P, self.q, self.G, self.h, self.A, self.b)
            form = _as_form(qp, self.constant)
            for result in route.candidates(qp):
                answer = Answer(result.x, np.append(result.ineq_dual, result.eq_dual))
                found = measure(form, [], answer)
                last = certify(form, answer, found, scales.of_program(form, answer, found))
                if not last.failures(min(tol, DEFAULT_TOL)):
                    return self._solution(result, last)
                loose = scales.of_program(form, answer, found, loose=True)
                if not (last := certify(form, answer, found, loose)).failures(tol):
                    within_tol = self._solution(result, last)
            if within_tol:
                return within_tol
            raise no_optimum(qp, self._weights, self._direction) or uncertified(last, tol)

    def _solution(self, result: QPResult, certificate: Certificate) -> QPSolution:
        value = -certificate.primal if self.maximised else certificate.primal
        parts = result.x, result.ineq_dual, result.eq_dual
        return QPSolution(*parts, "certified", objective=value, certificate=certificate)

    def _weights(self, y: Floats) -> dict[str, Floats]:
        z, nu = np.split(y, [len(self.h)])
        return _named(self.inequalities or {"G": slice(None)}, z) | _named(
            self.equalities or {"A": slice(None)}, -nu
        )

    def _direction(self, d: Floats) -> dict[str, Floats]:
        return _named(self.variables or {"x": slice(None)}, d)


def _named(blocks: Mapping[str, slice], vector: Floats) -> dict[str, Floats]:
    return {name: vector[span] for name, span in blocks.items()}


def _as_form(qp: QuadraticProgram, constant: float) -> Form:
    """A QP is a program without functions, whose rows are h − Gx ≥ 0 and b − Ax = 0."""
    E = -sp.vstack([sp.csr_array(qp.G), sp.csr_array(qp.A)], format="csr")
    E.eliminate_zeros()
    free, equal = np.zeros(len(qp.q), dtype=bool), np.arange(E.shape[0]) >= len(qp.h)
    R, E = BlockMatrix.of(qp.P), BlockMatrix.of(E)
    return Form((), R, qp.q, constant, E, -np.append(qp.h, qp.b), free, equal, {}, {})


def no_optimum(
    qp: QuadraticProgram,
    weights: Callable[[Floats], dict[str, Floats]],
    direction: Callable[[Floats], dict[str, Floats]],
) -> SVMQPError | None:
    """The error for a QP that is shown to have no optimum. The functions name a witness's parts."""
    if (y := witness.farkas_weights(qp)) is not None:
        involved = {name: part + 0.0 for name, part in weights(y).items() if part.any()}
        return InfeasibleError(
            f"No point meets the constraints: rows of {', '.join(involved)} contradict one "
            "another or the unknowns' signs. Loosen one, or give it slack.",
            weights=involved,
        )
    if (d := witness.descent_ray(qp)) is not None:
        involved = {name: part + 0.0 for name, part in direction(d).items() if part.any()}
        return UnboundedError(
            f"The objective has no least value: a change in {', '.join(involved)} lowers it "
            "without end, and no constraint stops that. Look for a missing constraint, sign or "
            "square.",
            direction=involved,
        )
    return None


def uncertified(last: Certificate | None, tol: float) -> NotCertifiedError:
    cause = "the finish did not settle on a face" if last is None else last.shortcoming(tol)
    return NotCertifiedError.because(cause, REMEDY)
