"""The certified optimum, in the terms of the book and of the code."""

import html
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from svmqp.analysis.uniqueness import coefficient_range, is_unique
from svmqp.certificate import Assessment, Certificate
from svmqp.core.arrays import Bools, Floats, Frozen, Ints, freeze
from svmqp.core.canonical import Canonical
from svmqp.core.columns import meaningful
from svmqp.core.errors import NotCertifiedError
from svmqp.core.point import Point
from svmqp.core.printing import printable
from svmqp.core.qp import QPResult
from svmqp.core.typesetting import aligned, as_html
from svmqp.kernels.decision import DecisionFunction, FittedFunction
from svmqp.program.form import Answer
from svmqp.protocols import Formulation

if TYPE_CHECKING:
    import pandas as pd

    from svmqp.analysis.proof import Proof

#: What a row can be, by its margin or tube constraint.
ROLES = ("violating", "on margin", "satisfied")
#: The entries of w that a summary lists.
SHOWN_WEIGHTS = 6
#: The most rows on the margin for which a summary asks whether α is unique, at a cubic cost.
EXAMINED_ROWS = 500


@dataclass(frozen=True, eq=False, kw_only=True)
class Raw(QPResult, Frozen):
    """What the solver proposed, before the finish.

    For a QP solver this is its own answer to ``problem.qp(form)``. The native engine solves no
    QP: its ``form`` is None, ``x`` holds α (then α*), and the multipliers are empty. Where it
    searches for a C, they are those of the last trial.
    """

    solver: str
    form: str | None
    #: Seconds in the solver, without the finish and the certificate.
    time: float


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Frozen):
    """The certified optimum of a problem, with f(x) = w·φ(x) + b.

    Attributes
    ----------
    problem
        The problem that was solved.
    b : float
        An optimal b: the midpoint of ``b_interval``, if both of its ends are finite.
    b_interval : tuple of float
        The lowest and the highest optimal b. Ends within rounding of each other are made equal.
    function : DecisionFunction
        f alone. It holds no more than w or the support vectors.
    raw : Raw
        What the solver proposed before the finish.
    """

    problem: Formulation
    b: float
    b_interval: tuple[float, float]
    function: DecisionFunction
    raw: Raw
    point: Point
    assessment: Assessment
    _w: Floats | None
    _C_interval: tuple[float, float] | None

    @property
    def certificate(self) -> Certificate:
        """The evidence of optimality."""
        return self.assessment.certificate

    @property
    def objective(self) -> float:
        """The optimal primal value. For the two margin forms it is ½‖w‖²."""
        return self.certificate.primal

    @property
    def w(self) -> Floats:
        """The normal vector. It exists for the linear kernel only."""
        if self._w is None:
            raise AttributeError(
                f"w exists only for the linear kernel: with {self.problem.kernel!r} it lies in "
                "feature space. Use dual_coef or decision_function."
            )
        return _own(self._w)

    @property
    def named_w(self) -> "pd.Series":
        """w as a Series, indexed by the columns of the DataFrame that the problem was stated on."""
        import pandas as pd

        return pd.Series(self.w, self.problem.feature_names, name="w", copy=True)

    @property
    def alpha(self) -> Floats:
        """One multiplier per row, exactly 0 or exactly at its bound unless it is free.

        In regression, it is positive only where y lies above the tube or on its upper edge.
        """
        return _own(self.point.alpha[0])

    @property
    def alpha_star(self) -> Floats:
        """In regression, positive only where y lies below the tube or on its lower edge."""
        if len(self.point.alpha) < 2:
            raise AttributeError("alpha_star exists only in regression.")
        return _own(self.point.alpha[1])

    @property
    def dual_coef(self) -> Floats:
        """u with f(x) = Σ uᵢ k(xᵢ, x) + b: y·α for classes, and α − α* in regression."""
        return _own((self.problem.sides * self.point.alpha).sum(axis=0) + 0.0)

    @property
    def support(self) -> Ints:
        """The rows with ``dual_coef != 0``."""
        return np.flatnonzero(self.dual_coef)

    @property
    def fitted(self) -> Floats:
        """f on the problem's own rows."""
        return _own(self.assessment.f + self.problem.offset)

    @property
    def slack(self) -> Floats:
        """ξ: how far each row is inside the margin or outside the tube."""
        return _own(self.assessment.slack.sum(axis=0))

    @property
    def violating(self) -> Ints:
        """The rows inside the margin or outside the tube, by more than 1e-9 of its unit."""
        return np.flatnonzero(self._position() > 1)

    @property
    def on_margin(self) -> Ints:
        """The rows on the margin or on the tube's edge, to within 1e-9 of its unit."""
        return np.flatnonzero(np.abs(self._position()) <= 1)

    @property
    def satisfied(self) -> Ints:
        """The rows outside the margin or inside the tube, by more than 1e-9 of its unit."""
        return np.flatnonzero(self._position() < -1)

    @property
    def boundary_tolerance(self) -> float:
        """The widest tie on the margin. ``OneClass`` calls a row an outlier if f < −this."""
        ties = self.assessment.tie[self.on_margin]
        return float(ties[self.problem.weights[self.on_margin] > 0].max(initial=0.0))

    def _position(self) -> Floats:
        return np.asarray(self.assessment.shortfall.max(axis=0) / self.assessment.tie)

    @property
    def w_norm(self) -> float:
        """‖w‖ in feature space."""
        if self._w is not None:
            return float(np.linalg.norm(self._w))
        return math.sqrt(max(self.assessment.norm_squared, 0.0))

    @property
    def margin(self) -> float:
        """M, the distance from the boundary to the margin: 1/‖w‖, or ρ/‖w‖ in the ν forms."""
        return self.problem.margin_height(self) / self.w_norm if self.w_norm else math.inf

    @property
    def beta(self) -> Floats:
        """β = w/‖w‖, the book's unit normal."""
        return _own(self.w / self._length())

    @property
    def beta0(self) -> float:
        """β₀ = b/‖w‖, the book's intercept."""
        return self.b / self._length()

    def _length(self) -> float:
        if not self.w_norm:
            raise AttributeError("β and β₀ are undefined here: w = 0 has no direction.")
        return self.w_norm

    @property
    def budget(self) -> float:
        """Σξ, weighted: the budget under which ``SlackBudget`` has this same optimum."""
        return float(self.problem.weights @ self.slack)

    @property
    def C_interval(self) -> tuple[float, float]:
        """For a budget, the lowest and highest C with this optimum. α belongs to the lowest."""
        if self._C_interval is None:
            raise AttributeError("C_interval exists only for SlackBudget.")
        return self._C_interval

    @property
    def rho(self) -> float:
        """ρ: y·f on the margin of ``NuClassification``, or −b for ``OneClass``."""
        return self._named("rho")

    @property
    def epsilon(self) -> float:
        """In regression, the tube's half-width, which ``NuRegression`` finds for itself."""
        return self._named("epsilon")

    def _named(self, name: str) -> float:
        scalars = self.problem.scalars(self)
        if name not in scalars:
            raise AttributeError(f"{type(self.problem).__name__} has no {name}.")
        return scalars[name]

    @property
    def answer(self) -> Answer:
        """The optimum as values for the declaration's variables and multipliers."""
        point = replace(self.point, b=self.b, w=self._w)
        return self.problem.margins.with_slack(point, self.assessment.slack)

    def __getitem__(self, name: str) -> Any:
        """A value by the name that the declaration gives it. "w" is w·φ(x), without b."""
        form = self.problem.margins.form
        if name == "w":
            f = self.function
            without_b = replace(f, b=f.b - (self.b - f.offset), offset=0.0)
            return FittedFunction(self.problem.X, self.dual_coef, (without_b,), (), self._w)
        return form.value(self.answer, name)

    __iter__ = None

    def decision_function(self, X: Any) -> Floats:
        """f on new rows. Divide by ``w_norm`` for a signed distance.

        If the problem was stated on a DataFrame, a DataFrame's columns are matched by name.
        """
        return self.function(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The caller's labels for classes, f in regression, and ±1 for ``OneClass``."""
        return self.problem.predictions(self, self.function(X))

    def alpha_bounds(self) -> tuple[Floats, Floats]:
        """Per row, the least and the greatest α over all optima; in regression, α − α*."""
        problem, (low, high) = self.problem, coefficient_range(*self._canonical())
        if problem.target_kind == "numbers":
            return low, high
        negative = problem.sides[0] < 0
        return np.abs(np.where(negative, high, low)), np.abs(np.where(negative, low, high))

    def alpha_is_unique(self) -> bool:
        """Whether every optimum has this ``dual_coef``. It is quicker than ``alpha_bounds``."""
        return is_unique(*self._canonical())

    def _canonical(self) -> tuple[Canonical, Floats, Bools]:
        """The canonical problem, this optimum of it, and which of its constraints are tight."""
        reduction, assessment = self.problem.reduction, self.assessment
        canonical = reduction.canonical(reduction.space(), self.point.level)
        tied = (np.abs(assessment.shortfall) <= assessment.tie).ravel()[reduction.source]
        return canonical, reduction.to_variables(self.point.alpha), tied

    def prove(self) -> "Proof":
        """Bounds on the optimum that include rounding. See :class:`svmqp.analysis.proof.Proof`."""
        from svmqp.analysis.proof import prove

        return prove(self)

    def qp_point(self, form: str | None = None) -> QPResult:
        """This optimum as an answer to ``problem.qp(form)``."""
        return self.problem.qp_point(self, form)

    def table(self) -> "pd.DataFrame":
        """A row for each of the problem's, with its multiplier, its margin, its slack and its role.

        If X was a DataFrame, the table has its index.

        Examples
        --------
        >>> import svmqp
        >>> solution = svmqp.MaximalMargin([[-1], [0], [2]], ["no", "no", "yes"]).solve()
        >>> solution.table()  # doctest: +NORMALIZE_WHITESPACE
               y  alpha    f  y*f  slack       role
        row
        0     no    0.0 -2.0  2.0    0.0  satisfied
        1     no    0.5 -1.0  1.0    0.0  on margin
        2    yes    0.5  1.0  1.0    0.0  on margin
        """
        import pandas as pd

        f, y = self.fitted, getattr(self.problem, "y", None)
        columns: dict[str, Any]
        if y is None:
            columns = {"alpha": self.alpha, "f": f}
        elif self.problem.target_kind == "numbers":
            columns = {"y": y, "alpha": self.alpha, "alpha_star": self.alpha_star}
            columns |= {"f": f, "y-f": y - f}
        else:
            columns = {"y": y, "alpha": self.alpha, "f": f, "y*f": self.problem.sides[0] * f}
        if (self.problem.weights != 1).any():
            columns["weight"] = self.problem.weights
        roles = np.ones(len(f), dtype=int)
        roles[self.violating], roles[self.satisfied] = 0, 2
        columns |= {"slack": self.slack, "role": pd.Categorical.from_codes(roles, ROLES)}
        if (index := self.problem.row_index) is None:
            return pd.DataFrame(columns).rename_axis("row")
        return pd.DataFrame(columns, index.copy(deep=True))

    def _facts(self) -> list[tuple[str, str]]:
        certificate, (low, high) = self.certificate, self.b_interval
        facts = {"objective": f"{self.objective:.10g}"}
        if self.problem.target_kind != "numbers":
            facts["margin"] = f"{self.margin:.6g}" if self.w_norm else "infinite, as w = 0"
        if self._w is not None:
            facts["w"] = self._w_in_brief()
        facts["b"] = f"{self.b + 0.0:.6g}"
        if low < high:
            facts["b"] += f" (any from {low:.6g} to {high:.6g})"
        facts |= {name: f"{x + 0.0:.6g}" for name, x in self.problem.scalars(self).items()}
        if self._C_interval is not None and self._C_interval[0] < self._C_interval[1]:
            facts["C"] = "any from {:.6g} to {:.6g}".format(*self._C_interval)
        if remark := self._remark_on_alpha():
            facts["alpha"] = remark
        counts = map(len, (self.violating, self.on_margin, self.satisfied))
        facts["total slack"] = f"{self.budget:.6g}"
        facts["support vectors"] = str(len(self.support))
        facts["rows"] = ", ".join(f"{k} {role}" for k, role in zip(counts, ROLES, strict=True))
        facts["certificate"] = f"gap {certificate.gap:.1e}, KKT residual {certificate.kkt:.1e}"
        if certificate.kernel_shift:
            facts["kernel"] = f"{certificate.kernel_shift:.3g} was added to its rounded diagonal"
        elif certificate.convexity == "sampled":
            facts["kernel"] = "convex on the support, and sampled elsewhere"
        if caution := self.problem.caution(self):
            facts["warning"] = caution
        return list(facts.items())

    def _w_in_brief(self) -> str:
        shown = [f"{x + 0.0:.6g}" for x in self.w[:SHOWN_WEIGHTS]]
        if names := meaningful(self.problem.feature_names):
            shown = [f"{name}: {x}" for name, x in zip(names, shown, strict=False)]
        if len(self.w) > SHOWN_WEIGHTS:
            shown.append("...")
        return f"[{', '.join(shown)}]"

    def _remark_on_alpha(self) -> str:
        with suppress(NotCertifiedError):
            if len(self.on_margin) <= EXAMINED_ROWS:
                return "" if self.alpha_is_unique() else "not unique: see alpha_bounds()"
        return "not examined: see alpha_is_unique()"

    @printable
    def __str__(self) -> str:
        return f"Solution of {self.problem.describe()}\n\n{aligned(self._facts(), left=2)}"

    def _repr_html_(self) -> str:
        title = html.escape(self.problem.describe())
        return f"<p>Solution of <code>{title}</code></p>{as_html(self._facts())}"

    def __repr__(self) -> str:
        return (
            f"<Solution of {type(self.problem).__name__}: objective {self.objective:.10g}, "
            f"{len(self.support)} support vectors, gap {self.certificate.gap:.1e}>"
        )


def _own(values: Floats) -> Floats:
    """A read-only copy, so that no caller can change the solution through it."""
    copy: Floats = freeze(values.copy())
    return copy
