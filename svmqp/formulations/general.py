"""The formulations that are solved as any declared program is, and their solutions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from svmqp.certificate import DEFAULT_TOL
from svmqp.core.arrays import Floats, Ints, Matrix, column_offsets, dense, freeze, shifted, typical
from svmqp.core.errors import InputError
from svmqp.core.ownership import seal
from svmqp.core.printing import printable
from svmqp.declared import Program, ProgramSolution
from svmqp.formulations.stated import Stated
from svmqp.kernels.decision import new_rows
from svmqp.kernels.functions import Linear
from svmqp.kernels.rows import OwnRows
from svmqp.qp import QP

if TYPE_CHECKING:
    import pandas as pd

#: A column is far from 0 if its offset is this many times its spread.
FAR = 2.0**8
#: About what one constraint costs a solve.
CONSTRAINT_BYTES = 500


@dataclass(frozen=True, eq=False, repr=False)
class GeneralSolution(ProgramSolution):
    """The certified optimum of a :class:`GeneralProblem`: a program's solution that predicts.

    Attributes
    ----------
    problem
        The problem that was solved.
    """

    problem: Any

    @property
    def w(self) -> Floats:
        """The normal vector, or a column for each class. It exists for the linear kernel only."""
        return self.functions["w"].w

    @property
    def named_w(self) -> pd.Series | pd.DataFrame:
        """w by the columns of the DataFrame that the problem was stated on, and by class."""
        import pandas as pd

        w, names = self.w, self.problem.feature_names
        if w.ndim == 2:
            return pd.DataFrame(w, names, self.problem.classes, copy=True)
        return pd.Series(w, names, name="w", copy=True)

    @property
    def b(self) -> Any:
        """An optimal intercept, or one for each class; 0 where the problem has none."""
        origin = self.problem.origin
        return self._b - origin @ self.w if origin.any() else self._b

    @property
    def _b(self) -> Any:
        """The declaration's, which goes with the moved rows."""
        return self["b"] if "b" in self else np.zeros(self.dual_coef.shape[1:])[()]

    @property
    def alpha(self) -> Floats:
        """One multiplier for each margin constraint."""
        return np.asarray(self["alpha"])

    @property
    def dual_coef(self) -> Floats:
        """u with w = Σ uᵢφ(xᵢ), with a column for each class if there are several."""
        return np.asarray(self.functions["w"].coef)

    @property
    def support(self) -> Ints:
        """The rows with a ``dual_coef`` that is not 0."""
        return np.flatnonzero(self.dual_coef.reshape(self.problem.n, -1).any(axis=1))

    @cached_property
    def fitted(self) -> Floats:
        """f on the problem's own rows."""
        return np.asarray(freeze(self.decision_function(self.problem.X)))

    def decision_function(self, X: Any) -> Floats:
        """f on new rows, with a column for each class if the problem has a function for each."""
        return np.asarray(self.functions["w"](self._moved(X)) + self._b)

    def _moved(self, X: Any) -> Matrix:
        problem = self.problem
        width = problem.X.shape[1] if problem.X.ndim == 2 else None
        return shifted(new_rows(X, problem.X, width, problem.feature_names), problem.origin)

    def predict(self, X: Any) -> NDArray[Any]:
        """The caller's labels for classes, and the scores f for a ranking."""
        return np.asarray(self.problem.label(self.decision_function(X)))

    def keywords(self) -> dict[str, Any]:
        """This optimum as the keywords of :func:`svmqp.audit`."""
        w = {"w": self.w} if hasattr(self, "w") else {}
        return {"alpha": self.alpha, **w} | (
            {} if self.problem.intercept == "none" else {"b": self.b}
        )

    @printable
    def __str__(self) -> str:
        return f"Solution of {self.problem.describe()}\n\n{super().__str__()}"

    def _title(self) -> str:
        return type(self.problem).__name__


class GeneralProblem(Stated):
    """Base of the formulations that have no single margin for each row."""

    solution_type: ClassVar[type[GeneralSolution]] = GeneralSolution

    def qp(self, form: str | None = None) -> QP:
        """The quadratic program, as ``"primal"`` or ``"dual"``. See :meth:`svmqp.Program.qp`."""
        return self.declared.qp(form)

    def solve(
        self,
        solver: Any = "native",
        *,
        form: str | None = None,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        progress: bool = False,
    ) -> GeneralSolution:
        """Return the certified optimum, or raise. See :meth:`svmqp.Program.solve`."""
        found = self.declared.solve(
            solver, form=form, tol=tol, time_limit=time_limit, progress=progress
        )
        self.require_resolved(found.objective, tol)
        return self.solution_type(**vars(found), problem=self)

    def require_resolved(self, objective: float, tol: float) -> None:
        """Raise if rounding in the declaration itself leaves this optimum in doubt."""

    @property
    def movable(self) -> bool:
        """Whether adding one vector to every row leaves the problem the same."""
        return self.intercept == "free"

    @cached_property
    def origin(self) -> Floats:
        """What the declaration takes off each row, so that no digits are lost.

        It is 0, except in a linear problem's columns that lie far from 0, such as timestamps.
        A solution's ``w``, ``b`` and predictions allow for it; its values by name do not.
        """
        if type(self.kernel) is not Linear:
            return np.zeros(0)
        offsets = column_offsets(self.X) if self.movable else np.zeros(self.X.shape[1])
        for j in np.flatnonzero(offsets):
            if abs(offsets[j]) <= FAR * (typical(dense(self.X[:, [j]]) - offsets[j]) or 1.0):
                offsets[j] = 0.0
        return offsets

    @cached_property
    def moved(self) -> OwnRows:
        """The rows less ``origin``."""
        return (
            OwnRows(seal(shifted(self.X, self.origin)), self.feature_names)
            if self.origin.any()
            else self.rows
        )

    @cached_property
    def declared(self) -> Program:
        """:meth:`program`, made once."""
        return self.program()

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if name not in ("declared", "moved")}

    def answer_shapes(self) -> dict[str, tuple[int, ...]]:
        """The terms that a solution has beside the declaration's names."""
        return {"dual_coef": (self.n,), "w": self.X.shape[1:], "b": ()}

    def by_name(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        """An answer in those terms and shapes, under the names of the declaration."""
        named = dict(answer)
        if "dual_coef" in named:
            if "alpha" in named:
                raise InputError("Give alpha or dual_coef, not both.", argument="dual_coef")
            named["alpha"] = self.multipliers(named.pop("dual_coef"))
        if "b" in named and self.origin.any() and "w" in named:
            named["b"] = named["b"] + self.origin @ named["w"]
        elif "b" in named and self.origin.any():
            message = "These rows lie far from 0, so that only w gives the digits that b needs."
            raise InputError(f"{message} Give w too, or leave b out.", argument="b")
        return named

    def multipliers(self, dual_coef: Floats) -> Floats:
        """α from ``dual_coef``."""
        message = f"dual_coef does not determine the multipliers of {type(self).__name__}."
        raise InputError(f"{message} Give alpha or w.", argument="dual_coef")
