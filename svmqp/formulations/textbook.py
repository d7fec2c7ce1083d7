"""A formulation's derived QP, with its rows named and ordered as the book has them."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from svmqp.certificate import reduced_costs
from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, dense
from svmqp.core.point import Point
from svmqp.core.qp import QPResult
from svmqp.kernels import convexity
from svmqp.kernels.functions import is_positive_by_construction
from svmqp.kernels.tiling import Tiling
from svmqp.program.form import Answer, Form
from svmqp.program.matrices import Dual, Primal, spans
from svmqp.qp import QP
from svmqp.solvers.reduction import Reduction


class Textbook:
    """It leaves out what says nothing, such as the slack that a hard row does not use."""

    def __init__(self, form: Form, reduction: Reduction, which: str, loss: str) -> None:
        self.form, self.margins = form, reduction.margins
        self.reader: Primal | Dual
        if which == "primal":
            self.reader = Primal(form, [self.margins.part.X])
            self.derived, names = self.reader.qp(), self._primal_rows(loss)
        else:
            K, self.means = _gram(reduction)
            self.reader = Dual(self._uncentring(reduction.rows))
            self.derived, names = self.reader.qp([K]), self._dual_rows()
        self.qp = self._arranged(names)

    def _primal_rows(self, loss: str) -> dict[str, str]:
        """The book's name for each block that it has, in its order."""
        form, margins = self.form, self.margins
        sides = ["margin"] if len(margins.slope) == 1 else ["above", "below"]
        names = dict(zip(form.constraints, sides, strict=False))
        if loss == "plain":  # a squared slack is never negative at the optimum
            names |= {f"{name} >= 0": f"{name} >= 0" for name in form.variables}
        return names | ({list(form.constraints)[-1]: "budget"} if margins.budget else {})

    def _dual_rows(self) -> dict[str, str]:
        form, margins, names = self.form, self.margins, {}
        variables = {block.start: name for name, block in form.variables.items()}
        slacks = {slack.rows.start: variables[slack.columns.start] for slack in margins.slacks}
        for name, block in form.constraints.items():
            if block.start < margins.size:
                names[f"{name} >= 0"] = f"{name} >= 0"
            if block.start in slacks:
                names[slacks[block.start]] = f"{name} <= C"
        return names | ({variables[margins.level.column]: "nu"} if margins.level else {})

    def _uncentring(self, used: Ints) -> Form:
        """Where Σu is not 0, a linear term puts back what centring K took from the objective."""
        restored = self.margins.total * (self.means - self.means[used].mean())
        return replace(self.form, t=self.form.t - self.margins.part.S_blocks.dot(restored))

    def _arranged(self, names: dict[str, str]) -> QP:
        qp, used = self.derived, np.ones(len(self.derived.q), dtype=bool)
        if qp.form == "primal":
            for slack in self.margins.slacks:
                used[len(used) - len(self.form.c) :][slack.columns] = slack.coef != 0
        G = sp.csr_array(qp.G[:, used])
        telling = (np.diff(G.indptr) > 0) | (qp.h != 0)
        blocks = {
            name: span.start + np.flatnonzero(telling[span])
            for old, name in names.items()
            if (span := qp.inequalities.get(old))
        }
        self.columns, self.rows = used, np.concatenate([*blocks.values()])
        # Σα = νn reads better than its negative.
        self.sign = -1.0 if (qp.b < 0).any() else 1.0
        return QP(
            qp.P if used.all() else qp.P[used][:, used],
            qp.q[used],
            G[self.rows],
            qp.h[self.rows],
            self.sign * dense(qp.A[:, used]) + 0.0,
            self.sign * qp.b,
            spans({name: int(used[span].sum()) for name, span in qp.variables.items()}),
            spans({name: len(rows) for name, rows in blocks.items()}),
            spans({"balance": len(qp.b)}),
            qp.form,
            scalars=qp.scalars,
        )

    def point(self, result: QPResult) -> Point:
        """What a solver's answer to the QP says."""
        x, z = np.zeros(len(self.columns)), np.zeros(len(self.derived.h))
        x[self.columns], z[self.rows] = result.x, result.ineq_dual
        return self.margins.point(self.reader.answer(QPResult(x, z, self.sign * result.eq_dual)))

    def result(self, answer: Answer, room: Floats) -> QPResult:
        """An optimum as an answer to the QP, given the room of each margin."""
        form, z, alpha = self.form, answer.z, answer.alpha
        if isinstance(self.reader, Primal):
            x, nu = np.append(answer.w[0], z), np.zeros(0)  # type: ignore[arg-type]
            partners = np.where(z == 0, np.maximum(reduced_costs(form, answer), 0.0), 0.0)
            multipliers = np.append(alpha, partners[form.nonneg])
        else:
            x, flat, b = alpha, ~self.reader.curved, self.margins.intercept
            room = np.append(np.maximum(room, 0.0), np.zeros(len(alpha) - len(room)))
            multipliers = np.append(np.where(alpha == 0, room, 0.0), z[flat & form.nonneg])
            centring = self.means @ self.margins.part.coef(alpha).ravel() / (b.factor if b else 1.0)
            nu = self.sign * (z[flat & ~form.nonneg] + centring)
        return QPResult(x[self.columns], multipliers[self.rows], nu, "certified")


def _gram(reduction: Reduction) -> tuple[Floats, Floats]:
    """The dual's kernel matrix, and the means m that centring took out of it (usually zeros).

    A general solver needs K positive semidefinite everywhere. If it is so only along Σu = 0,
    it is doubly centred, which leaves u the same and adds m·u to the equality's multiplier.
    """
    margins, part = reduction.margins, reduction.margins.part
    route = "Solve with solver='native', which never forms this matrix"
    checks.fits_in_memory(margins.size, margins.size, "The dual QP's matrix P", route)
    everyone, means = np.arange(len(part.g)), np.zeros(len(part.g))
    if is_positive_by_construction(part.kernel):
        return Tiling(part.kernel).square(part.X), means
    K = reduction.space().block(everyone, everyone)  # raises if the dual is not convex
    if not convexity.is_convex(K, affine=False):
        used = np.unique(reduction.rows)
        block = K[np.ix_(used, used)]
        if margins.affine:
            means[used] = centre = block.mean(axis=0)
            block = block - (centre[:, None] + centre) + centre.mean()
        K[:] = 0.0  # rows without weight were never tested, and play no part
        K[np.ix_(used, used)] = block
    return K - margins.bias**2, means  # the space has a penalised b's constant, as the dual will
