"""The certified optimum of a declared program."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.certificate import Certificate, Measured
from svmqp.core.arrays import Floats
from svmqp.core.evaluation import Expansion
from svmqp.core.printing import printable
from svmqp.core.typesetting import aligned, as_html
from svmqp.kernels.decision import DecisionFunction, FittedFunction
from svmqp.kernels.features import LinearExpansion
from svmqp.program.form import Answer, Form, Part

if TYPE_CHECKING:
    from svmqp.analysis.proof import ProgramProof


@dataclass(frozen=True, eq=False, repr=False)
class ProgramSolution:
    """The certified optimum of a :class:`Program`.

    ``solution[name]`` is a variable's or a multiplier's value in its shape, or a
    :class:`FittedFunction`. Zeros are exactly 0, and bounds are met exactly. Where the optimum
    is not unique, it is one of them.

    Attributes
    ----------
    program : Program
    certificate : Certificate
    route : str
        "native" or "general", or the name of the solver that was asked.
    """

    program: Any
    certificate: Certificate
    route: str
    answer: Answer
    functions: Mapping[str, FittedFunction]

    @property
    def objective(self) -> float:
        """The optimal value."""
        return self.certificate.primal

    def keys(self) -> list[str]:
        """The names of the functions, the variables and the multipliers."""
        return list(self.program.form.names())

    def __getitem__(self, name: str) -> Any:
        return self.functions.get(name) or self.program.form.value(self.answer, name)

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def __iter__(self) -> Any:
        return iter(self.keys())

    def prove(self) -> "ProgramProof":
        """Bounds on the optimum that include rounding, for built-in kernels."""
        from svmqp.declared.proving import prove

        return prove(self)

    def row_sizes(self) -> Floats | None:
        """For an audit, what each constraint's error is a share of, if its constant misleads."""
        return None

    def _facts(self) -> list[tuple[str, str]]:
        certificate = self.certificate
        return [
            ("objective", f"{self.objective:.10g}"),
            *((name, _summary(self[name])) for name in self.keys()),
            ("route", self.route),
            ("certificate", f"gap {certificate.gap:.1e}, KKT residual {certificate.kkt:.1e}"),
        ]

    @printable
    def __str__(self) -> str:
        return aligned(self._facts(), left=2)

    def _repr_html_(self) -> str:
        return as_html(self._facts())

    def _title(self) -> str:
        return "a program"

    def __repr__(self) -> str:
        gap = self.certificate.gap
        return f"<Solution of {self._title()}: objective {self.objective:.10g}, gap {gap:.1e}>"


def fitted_functions(form: Form, answer: Answer, found: Measured) -> dict[str, FittedFunction]:
    """The very functions that the certificate measured."""
    fitted = {}
    for part, summed in zip(form.parts, found.functions, strict=True):
        outputs = summed.outputs
        coef = part.coef(answer.alpha).reshape(-1, *part.shape) + 0.0
        normals = [f.w for f in outputs if f.w is not None]
        w = np.column_stack(normals).reshape(-1, *part.shape) if normals else None
        fitted[part.name] = _fitted(part, coef, [(f.function, -f.intercept) for f in outputs], w)
    for part in form.flat:
        w = form.variables[part.name].of(answer.z)
        columns = w.reshape(len(w), -1).T
        fitted[part.name] = _fitted(
            part, None, [(LinearExpansion(c, np.zeros(0), 0.0), 0.0) for c in columns], w
        )
    return fitted


def _fitted(
    part: Part, coef: Floats | None, sums: list[tuple[Expansion, float]], w: Floats | None
) -> FittedFunction:
    width = part.X.shape[1] if part.X.ndim == 2 else None
    outputs = tuple(DecisionFunction(f, shift, 0.0, width, part.columns) for f, shift in sums)
    return FittedFunction(part.X, coef, outputs, part.shape, w)


def _summary(value: Any) -> str:
    if isinstance(value, FittedFunction):
        return "linear" if value.coef is None else f"{len(value.support)} support vectors"
    if np.size(value) <= 4:
        return ", ".join(f"{x + 0.0:.6g}" for x in np.ravel(value))
    span = f"from {value.min() + 0.0:.6g} to {value.max() + 0.0:.6g}"
    return f"{np.count_nonzero(value)} of {value.size} are not 0, {span}"
