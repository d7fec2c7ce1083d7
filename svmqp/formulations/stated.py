"""What every formulation shares: its data, its settings and its declaration."""

import dataclasses
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats, Frozen, Matrix
from svmqp.core.columns import Names
from svmqp.core.ownership import seal, sealed_index
from svmqp.core.printing import printable
from svmqp.declared import Program
from svmqp.formulations.statement import settings
from svmqp.kernels.functions import Kernel, Linear
from svmqp.kernels.rows import OwnRows, checked_kernel, own_rows
from svmqp.program.derivation import Derivation, statement
from svmqp.qp import QP

LOSSES = ("plain", "squared")
INTERCEPTS = ("free", "none", "penalised", "penalized")
#: Methods by which a subclass may try to state another problem. Most would never be called.
STATING = {"program", "margins", "reduction", "qp", "primal_qp", "dual_qp"}
STATING |= {"claim", "cost", "targets", "totals"}
#: Settings that a description has even at their defaults.
ALWAYS_SHOWN = ("C", "nu", "epsilon", "quantile")
#: Those with a value for each row, which it names by one word.
PER_ROW = {"sample_weight": "weighted", "groups": "grouped"}


class Stated(Frozen, ABC):
    """Base of all the formulations, which are frozen dataclasses.

    Its QPs, its solve, its certificate and its proof all follow from :meth:`program`.
    Use :func:`dataclasses.replace` to get the same problem with other settings.

    Attributes
    ----------
    X : ndarray or sparse array
        A read-only float64 copy of the rows.
    feature_names : tuple or None
        The column names, if X was a DataFrame.
    row_index : pandas.Index or None
        The index, if X was a DataFrame.
    weights : ndarray
        ``sample_weight``, or ones.
    """

    X: Matrix
    weights: Floats
    feature_names: Names | None = None
    row_index: Any = None
    # A formulation that does not offer one of these settings has it at this value.
    kernel: Kernel = Linear()
    sample_weight: Floats | None = None
    loss: str = "plain"
    intercept: str = "free"
    intercept_scaling: float = 1.0

    #: What y holds: ``"labels"``, ``"numbers"``, or ``"none"`` if the formulation takes no y.
    target_kind: ClassVar[str] = "labels"

    def __init_subclass__(cls) -> None:
        users = [c for c in cls.__mro__ if not c.__module__.startswith("svmqp.")]
        if changed := sorted(STATING & {name for c in users for name in vars(c)}):
            raise TypeError(
                f"{cls.__name__} overrides {', '.join(changed)}, but a formulation is not made by "
                "subclassing: the solver and the certificate would not see all of it. Declare it "
                "with svmqp.minimize."
            )

    def __post_init__(self) -> None:
        X, names = own_rows(self.X, checked_kernel(self.kernel))
        n = X.shape[0]
        sample_weight = checks.weights(self.sample_weight, n)
        self._set(
            X=X,
            feature_names=names,
            row_index=sealed_index(X),
            sample_weight=sample_weight,
            weights=np.ones(n) if sample_weight is None else sample_weight,
            loss=checks.choice(self.loss, "loss", LOSSES),
            intercept=checks.choice(self.intercept, "intercept", INTERCEPTS).replace(
                "ized", "ised"
            ),
            intercept_scaling=checks.number(self.intercept_scaling, "intercept_scaling", above=0),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._set(X=seal(self.X, self.feature_names, self.row_index))

    # What a formulation must state.

    @abstractmethod
    def program(self) -> Program:
        """The problem as a declaration."""

    @abstractmethod
    def label(self, f: Floats) -> NDArray[Any]:
        """Predictions from decision values."""

    @abstractmethod
    def qp(self, form: str | None = None) -> QP:
        """The quadratic program, as ``"primal"`` or ``"dual"``."""

    # What follows.

    @property
    def n(self) -> int:
        """The number of rows."""
        return int(self.X.shape[0])

    @property
    def rows(self) -> OwnRows:
        """X, which a function need not check or copy again."""
        return OwnRows(self.X, self.feature_names)

    @property
    def bias(self) -> float:
        """The constant feature that stands for a penalised intercept, or 0."""
        return self.intercept_scaling if self.intercept == "penalised" else 0.0

    def statement(self) -> Derivation:
        """The problem in the book's symbols."""
        program = self.program()
        return statement(program.form, program.written, settings(self))

    def describe(self) -> str:
        """The problem in one line."""
        settings = [f"{self.n} rows"]
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if field.name in PER_ROW:
                if value is not None:
                    settings.append(PER_ROW[field.name])
            elif field.kw_only and (field.name in ALWAYS_SHOWN or value != field.default):
                settings.append(f"{field.name}={value!r}")
        return f"{type(self).__name__}({', '.join(settings)})"

    def to_cvxpy(self, form: str | None = None) -> Any:
        """``qp(form)`` as a new ``cvxpy.Problem``, to read, solve or build on.

        Its variables are in ``var_dict`` under the names of the QP's blocks, and each constraint
        has its block's name as its ``label``. A dual is maximised, so the optimal value of either
        form is the solution's ``objective``.
        """
        return self.qp(form).to_cvxpy()

    @printable
    def __str__(self) -> str:
        return f"{self.describe()}\n\n{self.statement()}"

    def _repr_latex_(self) -> str:
        return self.statement()._repr_latex_()

    def __repr__(self) -> str:
        return self.describe()
