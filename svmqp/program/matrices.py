"""A form's two QPs, and the way between their answers and the form's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp.core import checks
from svmqp.core.arrays import EPS, Bools, Floats, Ints, Matrix, Sparse
from svmqp.core.qp import QPResult, QuadraticProgram
from svmqp.program.form import Answer, Block, Form, laid_out


def _members(blocks: Mapping[str, Block], chosen: Bools, label: str = "{}") -> dict[str, Ints]:
    """For each block that has any, its chosen positions."""
    found = {name: b.start + np.flatnonzero(chosen[b.span]) for name, b in blocks.items()}
    return {label.format(name): places for name, places in found.items() if places.size}


def spans(sizes: Mapping[str, int]) -> dict[str, slice]:
    blocks = laid_out({name: (size,) for name, size in sizes.items() if size})
    return {name: block.span for name, block in blocks.items()}


def _sizes(members: Mapping[str, Ints]) -> dict[str, int]:
    return {name: len(places) for name, places in members.items()}


def _identity_rows(chosen: Bools, before: int = 0) -> Sparse:
    size = before + len(chosen)
    return sp.eye_array(size, format="csr")[before + np.flatnonzero(chosen)]


@dataclass(frozen=True, eq=False)
class Primal:
    """The QP in x = (w, z), given explicit features for each function."""

    form: Form
    features: Sequence[Matrix]

    @property
    def widths(self) -> list[int]:
        return [F.shape[1] * p.outputs for p, F in zip(self.form.parts, self.features, strict=True)]

    def qp(self) -> QuadraticProgram:
        form, widths = self.form, self.widths
        lifted = [p.on_features(F) for p, F in zip(form.parts, self.features, strict=True)]
        M = sp.hstack([*(S for S, _ in lifted), form.E], format="csr")
        curvature = np.append(np.repeat([p.r for p in form.parts], widths), form.curvature)
        sizes = {part.name: width for part, width in zip(form.parts, widths, strict=True)}
        signs = _identity_rows(form.nonneg, sum(widths))
        return QuadraticProgram(
            P=sp.diags_array(curvature, format="csr"),
            q=np.concatenate([*(g for _, g in lifted), form.c]),
            G=-sp.vstack([M[~form.equal], signs], format="csr"),
            h=np.append(-form.t[~form.equal], np.zeros(signs.shape[0])) + 0.0,
            A=M[form.equal],
            b=form.t[form.equal],
            variables=spans(sizes | _sizes(_members(form.variables, np.ones(len(form.c), bool)))),
            inequalities=spans(
                _sizes(_members(form.constraints, ~form.equal))
                | _sizes(_members(form.variables, form.nonneg, "{} >= 0"))
            ),
            equalities=spans(_sizes(_members(form.constraints, form.equal))),
            form="primal",
            constant=form.constant,
            scalars=tuple(name for name, block in form.variables.items() if not block.shape),
        )

    def multipliers(self, ineq_dual: Floats, eq_dual: Floats) -> Floats:
        """α. The QP's Lagrangian adds an equality's term, where a form's takes it off."""
        equal, alpha = self.form.equal, np.empty(len(self.form.t))
        alpha[~equal], alpha[equal] = ineq_dual[: np.count_nonzero(~equal)], -eq_dual
        return alpha

    def answer(self, result: QPResult) -> Answer:
        *normals, z = np.split(result.x, np.cumsum(self.widths, dtype=int))
        w = (x.reshape(-1, part.outputs) for x, part in zip(normals, self.form.parts, strict=True))
        return Answer(z, self.multipliers(result.ineq_dual, result.eq_dual), tuple(w))


@dataclass(frozen=True, eq=False)
class Dual:
    """The QP in the multipliers. What an entry of z gives depends on its sign and its curvature:

    ==========================  ==========================================
    with curvature R            the term (Eᵀα − c)² / 2R
    free                        the equality Eᵀα = c
    at least 0                  Eᵀα ≤ c, which is a bound if it has one α
    ==========================  ==========================================

    z is then the multiplier of what it gave. One with both a sign and curvature keeps its own
    multiplier μ as an unknown beside α, unless Eᵀα − c cannot be negative.
    """

    form: Form

    @property
    def curved(self) -> Bools:
        return np.asarray(self.form.curvature > 0)

    @property
    def with_mu(self) -> Bools:
        form = self.form
        may_fall = (form.E < 0).sum(axis=0) + (form.E[form.equal] != 0).sum(axis=0) + (form.c > 0)
        return np.asarray(self.curved & form.nonneg & (may_fall > 0))

    @property
    def J(self) -> Sparse:
        """Jx = Eᵀα + μ."""
        return sp.hstack([self.form.E.T, _identity_rows(self.with_mu).T], format="csr")

    @property
    def signed(self) -> Bools:
        """The entries of x that are at least 0."""
        return np.append(~self.form.equal, np.ones(np.count_nonzero(self.with_mu), dtype=bool))

    def own_terms(self) -> tuple[Sparse, Floats, float]:
        """P, q and the constant, without the functions' part."""
        form, curved = self.form, self.curved
        J, R, c = self.J[curved], form.curvature[curved], form.c[curved]
        t = np.pad(form.t, (0, J.shape[1] - len(form.t)))
        return (
            J.T @ (sp.diags_array(1 / R) @ J),
            -t - (c / R) @ J,
            float(c @ (c / R) / 2 - form.constant),
        )

    def require_small(self) -> None:
        size = max([len(self.signed), *(part.X.shape[0] for part in self.form.parts)])
        checks.fits_in_memory(size, size, "The dual QP's matrix P", "Use fewer rows")

    def qp(self, grams: Sequence[Floats]) -> QuadraticProgram:
        form, m, J = self.form, len(self.form.t), self.J
        P, q, constant = self.own_terms()
        P = P.toarray() if grams else sp.csr_array(P)
        for part, K in zip(form.parts, grams, strict=True):
            for k in range(part.outputs):
                S, g = part.S[:, k :: part.outputs], part.g[k :: part.outputs]
                SK = S @ K / part.r
                P[:m, :m] += S @ SK.T
                q[:m] -= SK @ g
                constant += float(g @ K @ g) / (2 * part.r)
        everyone = np.ones(m, dtype=bool)
        mu = _members(form.variables, self.with_mu, "mu({})")
        capping, fixing = ~self.curved & form.nonneg, ~self.curved & ~form.nonneg
        signs = _sizes(_members(form.constraints, ~form.equal, "{} >= 0"))
        signs |= {f"{name} >= 0": len(places) for name, places in mu.items()}
        return QuadraticProgram(
            P=(P + P.T) / 2,
            q=q,
            G=sp.vstack([-_identity_rows(self.signed), J[capping]], format="csr"),
            h=np.append(np.zeros(sum(signs.values())), form.c[capping]),
            A=J[fixing],
            b=form.c[fixing],
            variables=spans(_sizes(_members(form.constraints, everyone) | mu)),
            inequalities=spans(signs | _sizes(_members(form.variables, capping))),
            equalities=spans(_sizes(_members(form.variables, fixing))),
            form="dual",
            constant=float(constant),
            scalars=tuple(name for name, block in form.constraints.items() if not block.shape),
        )

    def curved_values(self, alpha: Floats) -> Floats:
        """(Eᵀα − c)/R for the variables with a square, and 0 where that is all rounding."""
        E, c = self.form.E[:, self.curved], self.form.c[self.curved]
        sums = alpha @ E - c
        sums[np.abs(sums) <= 16 * EPS * (np.abs(alpha) @ abs(E) + np.abs(c))] = 0.0
        return np.asarray(sums / self.form.curvature[self.curved])

    def answer(self, result: QPResult) -> Answer:
        form, curved, z = self.form, self.curved, np.zeros(len(self.form.c))
        z[~curved & form.nonneg] = result.ineq_dual[np.count_nonzero(self.signed) :]
        z[~curved & ~form.nonneg] = result.eq_dual
        alpha = result.x[: len(form.t)]
        z[curved] = self.curved_values(alpha)
        held = np.flatnonzero(self.with_mu)[result.x[len(form.t) :] > 0]
        z[held] = 0.0
        return Answer(
            np.where(form.nonneg, np.maximum(z, 0.0), z), alpha, (None,) * len(form.parts)
        )
